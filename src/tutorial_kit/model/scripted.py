"""`ScriptedModel`: a model for tests, which says what it is told to and records what it is sent."""

from collections.abc import AsyncGenerator
from typing import Any, Self

from google.adk.models import BaseLlm, LlmCapabilities
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types
from pydantic import Field

from .chosen import MODEL
from .exchange import Sent, as_part, responses


class ScriptedModel(BaseLlm):
    """Gives each agent its replies in order, and fails on any other call.

        with ScriptedModel(replies={"drafter": ["First draft.", "Second draft."]}) as model:
            ...  # run the graph: every agent that has `model=MODEL` now talks to this one
        assert model.requests[0].input == ...

    A reply is text, a dict or pydantic model (sent as JSON), `ScriptedModel.call(...)`, an
    exception to raise, or a whole `LlmResponse`. The `with` block also fails if a reply is left
    over. You can pass the model straight to an agent instead: `Agent(model=ScriptedModel(...))`.
    """

    model: str = "scripted"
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
        return LlmCapabilities(output_schema_and_tools=True)

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        self.requests.append(sent := Sent.of(llm_request))
        if self.otherwise and sent.agent not in self.replies:
            async for response in self.otherwise.generate_content_async(llm_request, stream):
                yield response
            return
        if not self.replies.get(sent.agent):
            self.unexpected.append(sent.agent)
            raise AssertionError(f"Unexpected model call from {sent.agent}: {sent.input!r}")
        reply = self.replies[sent.agent].pop(0)
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, LlmResponse):
            yield reply
            return
        for response in responses(as_part(reply), self.model, stream):
            yield response

    def __enter__(self) -> Self:
        self._outer, MODEL.substitute = MODEL.substitute, self
        return self

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        MODEL.substitute = self._outer
        if error is None and self.unexpected:  # the graph caught the error, or retried
            raise AssertionError(f"Unexpected model calls from {self.unexpected}")
        if error is None and (left := {name: r for name, r in self.replies.items() if r}):
            raise AssertionError(f"Replies that were never asked for: {left}")
