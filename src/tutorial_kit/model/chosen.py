"""`MODEL`: the model that every agent uses. It waits, retries and passes on only usable replies."""

import asyncio
import random
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from functools import cache

from google.adk.models import BaseLlm, Gemini, LlmCapabilities
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from pydantic import Field

from ..errors import http_status, is_passing, server_said
from ..settings import OFFLINE, load_env, model_name
from ..text import UserError
from .adapters import connect
from .exchange import ONE_PATH, Sent
from .quota import Line, read_refusal
from .refusals import refuse_schema
from .replies import Flaw, corrections_in_a_row, flaw_in
from .watching import ATTEMPTS_KEY, charge, on_request

ATTEMPTS = 4  # at reaching the server
FIRST_RETRY_SECONDS = 0.5
REPLIES = 3  # that are asked for, before the model counts as having none to give


class NoReply(Exception):
    """The model gave no usable reply: each was empty, cut short, malformed or broke its schema."""


class Blocked(NoReply):
    """A filter stopped the request or the reply, so asking again is no use."""


class ChosenModel(BaseLlm):
    """Connects at the first call, so importing a script never needs a key."""

    substitute: BaseLlm | None = Field(None, exclude=True)  # set by `with ScriptedModel(...)`
    line: Line = Field(default_factory=Line, exclude=True)

    @property
    def adapter(self) -> BaseLlm:
        """Where `MODEL` is scripted or offline, so is every model from `model_named`."""
        return MODEL.substitute or connect(OFFLINE if MODEL.model == OFFLINE else self.model)

    @property
    def capabilities(self) -> LlmCapabilities:
        return ONE_PATH

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        """A flawed reply never becomes an event, so asking again repeats no tool."""
        adapter, flaw = self.adapter, None
        must_finish = stream and isinstance(adapter, Gemini)
        if corrections_in_a_row(llm_request) >= REPLIES:
            raise NoReply(f"asked {REPLIES} times, and the reply calls a tool wrongly")
        if show_request := on_request.get():
            show_request(Sent.of(llm_request))
        for attempt in range(1, REPLIES + 1):
            whole = []
            async with aclosing(self._call(adapter, llm_request, stream, flaw)) as call:
                async for response in call:
                    if response.partial:
                        yield response
                    else:
                        whole.append(response)
            flaw = flaw_in(llm_request, whole, must_finish)
            if flaw is None:
                for response in whole:
                    metadata = response.custom_metadata or {}
                    response.custom_metadata = {**metadata, ATTEMPTS_KEY: attempt}
                    yield response
                return
            if not flaw.may_pass:
                raise (Blocked if flaw.blocked else NoReply)(flaw.reason)
            if attempt == REPLIES:
                raise NoReply(f"asked {REPLIES} times, and {flaw.reason}")

    async def _call(
        self, adapter: BaseLlm, request: LlmRequest, stream: bool, earlier: Flaw | None
    ) -> AsyncGenerator[LlmResponse, None]:
        """One reply, through any quota and outage: its pieces as they come, and then the whole."""
        failures = 0
        while True:
            sent_at, responses = await self.line.turn(), []
            sent = self._copy_for(adapter, request, earlier)
            try:
                async with aclosing(adapter.generate_content_async(sent, stream)) as call:
                    async for response in call:
                        response.model_version = response.model_version or adapter.model
                        responses.append(response)
                        if response.partial:
                            yield response
                break
            except Exception as error:
                if MODEL.substitute:  # a test's error is meant for the graph
                    if earlier:
                        error.add_note(f"MODEL was asking again, because {earlier.reason}.")
                    raise
                if refusal := read_refusal(error):
                    self.line.refused(refusal, sent_at)
                elif is_passing(error) and (failures := failures + 1) < ATTEMPTS:
                    await asyncio.sleep(FIRST_RETRY_SECONDS * 2**failures * random.uniform(0.5, 1))
                else:
                    _blame_the_schema(adapter, request, error)
                    raise
            finally:
                charge(responses)
        self.line.served()
        for response in responses:
            if not response.partial:
                yield response

    def _copy_for(self, adapter: BaseLlm, request: LlmRequest, earlier: Flaw | None) -> LlmRequest:
        """A fresh copy for each attempt, because adapters change the request that they get."""
        # The offline and scripted models are told which model they stand in for.
        stands_in = MODEL.substitute or adapter.model == OFFLINE
        copy = request.model_copy(
            update={
                "model": self.model if stands_in else adapter.model,
                "contents": list(request.contents),
                "config": request.config.model_copy(),
            }
        )
        if earlier:
            hint = f"Your last reply could not be used, because {earlier.reason}. Reply again."
            copy.append_instructions([hint])
        return copy


def _blame_the_schema(adapter: BaseLlm, request: LlmRequest, error: Exception) -> None:
    """Neither Gemini's client nor its server says which field it refuses, or what to write."""
    if not isinstance(adapter, Gemini):
        return
    if http_status(error) == 400:
        refuse_schema(request, f"The server said: {server_said(error)}")
    elif isinstance(error, TypeError | ValueError):
        refuse_schema(request)


@cache
def model_named(name: str) -> ChosenModel:
    """Another model, for one agent. It behaves as `MODEL` does, and has a quota of its own."""
    return ChosenModel(model=name)


def choose_for_demo() -> str:
    """From now on, the offline model answers if no other is set up. Returns the model's name."""
    load_env()
    MODEL.model = model_name(demo=True)
    return MODEL.model


with suppress(UserError):  # `connect` reports it, where a script can catch it
    load_env()
MODEL = ChosenModel(model=model_name())
