"""`ScriptedModel`: a model for tests, which says what it is told to and records what it is sent."""

import os
from collections.abc import AsyncGenerator
from contextlib import ExitStack, aclosing
from typing import Any, Self

from google.adk import Agent
from google.adk.models import BaseLlm, LlmCapabilities
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types
from pydantic import Field

from ..settings import OFFLINE, SCRIPTED
from .chosen import MODEL, ChosenModel
from .exchange import ONE_PATH, Sent, as_part, responses
from .refusals import rehearse

_LITELLM_STAYS_HOME = "LITELLM_LOCAL_MODEL_COST_MAP"  # without it, importing LiteLLM fetches a file


class ScriptedModel(BaseLlm):
    """Gives each agent its replies in order, and fails on any other call.

        with ScriptedModel(replies={"drafter": ["First draft.", "Second draft."]}) as model:
            ...  # run the graph: every agent now talks to this model, whichever it was given
        assert model.requests[0].input == ...

    A reply is text, a dict or pydantic model (sent as JSON), `ScriptedModel.call(...)`, an
    exception to raise, or a whole `LlmResponse`. The `with` block also fails if a reply is left
    over. You can pass the model straight to an agent instead: `Agent(model=ScriptedModel(...))`.

    Where it stands in for Gemini, it refuses the requests that Gemini would refuse.
    """

    model: str = SCRIPTED
    replies: dict[str, list[Any]] = Field(default_factory=dict)  # by the agent's name
    otherwise: BaseLlm | None = None  # answers the agents that are not in `replies`
    requests: list[Sent] = Field(default_factory=list)
    unexpected: list[str] = Field(default_factory=list)

    @staticmethod
    def call(tool: str, /, **arguments: Any) -> types.Part:
        """A reply that calls one of the agent's tools."""
        return types.Part.from_function_call(name=tool, args=arguments)

    @property
    def agents(self) -> list[str]:
        """Who has called, in order."""
        return [sent.agent for sent in self.requests]

    @property
    def capabilities(self) -> LlmCapabilities:
        return ONE_PATH

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        self.requests.append(sent := Sent.of(llm_request))
        if self.otherwise and sent.agent not in self.replies:
            async for response in self.otherwise.generate_content_async(llm_request, stream):
                yield response
            return
        await rehearse(llm_request)
        if not self.replies.get(sent.agent):
            self.unexpected.append(sent.agent)
            raise AssertionError(f"Unexpected model call from {sent.agent}: {sent.input!r}")
        reply = self.replies[sent.agent].pop(0)
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, LlmResponse):
            yield reply.model_copy()
            return
        for response in responses(as_part(reply, sent), self.model, stream):
            yield response

    def __enter__(self) -> Self:
        from unittest.mock import patch

        self._undo = undo = ExitStack()
        undo.callback(setattr, MODEL, "substitute", MODEL.substitute)
        MODEL.substitute = self
        # ADK reads an agent's model through these properties, from a name, an object or a default.
        for name in "canonical_model", "canonical_live_model":
            undo.enter_context(patch.object(Agent, name, _diverted(getattr(Agent, name))))
        if _LITELLM_STAYS_HOME not in os.environ:
            os.environ[_LITELLM_STAYS_HOME] = "True"
            undo.callback(os.environ.pop, _LITELLM_STAYS_HOME, None)
        return self

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        self._undo.close()
        if error is None and self.unexpected:  # the graph caught the error, or retried
            raise AssertionError(f"Unexpected model calls from {self.unexpected}")
        if error is None and (left := {name: r for name, r in self.replies.items() if r}):
            raise AssertionError(f"Replies that were never asked for: {left}")


class _Diverted(BaseLlm):
    """Takes the place of a model that is not the kit's. Like that model, it never asks again."""

    real: BaseLlm

    @property
    def capabilities(self) -> LlmCapabilities:
        return self.real.capabilities

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        async with aclosing(MODEL.adapter.generate_content_async(llm_request, stream)) as call:
            async for response in call:
                yield response


def _diverted(own_model: property) -> property:
    def model_of(agent: Agent) -> BaseLlm:
        model: BaseLlm = own_model.__get__(agent)
        if isinstance(model, ChosenModel | ScriptedModel | _Diverted) or model.model == OFFLINE:
            return model
        return _Diverted(model=model.model, real=model)

    return property(model_of)
