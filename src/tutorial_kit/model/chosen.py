"""`MODEL`: the model that every agent uses. It waits, retries, and passes on only whole replies."""

import asyncio
import random
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from google.adk.models import BaseLlm, LlmCapabilities
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai.types import BlockedReason, FinishReason
from pydantic import Field

from ..errors import http_status, is_passing
from ..settings import load_env, model_name
from ..text import UserError
from .adapters import connect
from .exchange import Sent
from .quota import Line, read_refusal
from .watching import ATTEMPTS_KEY, charge, on_request

ATTEMPTS = 4
FIRST_RETRY_SECONDS = 0.5
_FILTERS = {
    *BlockedReason,
    *("RECITATION", "SPII", "IMAGE_PROHIBITED_CONTENT"),
} - {"OTHER"}


class NoReply(Exception):
    """The reply is empty, cut short or only thoughts. ADK itself would carry on with it."""


class Blocked(NoReply):
    """A filter stopped the request or the reply, so asking again is no use."""


class ChosenModel(BaseLlm):
    """Connects at the first call, so importing a script never needs a key."""

    substitute: BaseLlm | None = Field(None, exclude=True)  # set by `with ScriptedModel(...)`
    line: Line = Field(default_factory=Line, exclude=True)

    @property
    def adapter(self) -> BaseLlm:
        return self.substitute or connect(self.model)

    @property
    def capabilities(self) -> LlmCapabilities:
        return self.adapter.capabilities

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        adapter, failures = self.adapter, 0
        llm_request.model = adapter.model
        if show_request := on_request.get():
            show_request(Sent.of(llm_request))
        while True:
            sent_at, whole, seen = await self.line.turn(), [], []
            try:
                async with aclosing(adapter.generate_content_async(llm_request, stream)) as call:
                    async for response in call:
                        response.model_version = response.model_version or adapter.model
                        seen.append(response)
                        if response.partial:
                            yield response
                        else:
                            whole.append(response)
                break
            except Exception as error:
                if self.substitute:  # a test's error is meant for the graph
                    raise
                if http_status(error) == 429:
                    self.line.refused(read_refusal(error), sent_at)
                elif is_passing(error) and (failures := failures + 1) < ATTEMPTS:
                    await asyncio.sleep(FIRST_RETRY_SECONDS * 2**failures * random.uniform(0.5, 1))
                else:
                    raise
            finally:
                charge(seen)
        self.line.served()
        _check(whole, must_finish=stream and adapter.model.startswith("gemini"))
        for response in whole:
            response.custom_metadata = {**(response.custom_metadata or {}), ATTEMPTS_KEY: 1}
            yield response


def _check(responses: list[LlmResponse], must_finish: bool) -> None:
    """With `must_finish`, a stream that names no reason for ending was cut off."""
    for response in responses:
        reason = response.error_code or response.finish_reason or FinishReason.STOP
        if reason not in (FinishReason.STOP, FinishReason.FINISH_REASON_UNSPECIFIED):
            failure = Blocked if reason in _FILTERS else NoReply
            raise failure(f"the reply ended with {getattr(reason, 'value', reason)}")
    parts = [part for r in responses if r.content for part in r.content.parts or []]
    if not any(p.function_call or (p.text and p.text.strip() and not p.thought) for p in parts):
        raise NoReply("the reply is empty")
    if must_finish and not any(response.finish_reason for response in responses):
        raise NoReply("the stream stopped early")


def choose_for_demo() -> str:
    """From now on, the offline model answers if no other is set up. Returns the model's name."""
    load_env()
    MODEL.model = model_name(demo=True)
    return MODEL.model


with suppress(UserError):  # `connect` reports it, where a script can catch it
    load_env()
MODEL = ChosenModel(model=model_name())
