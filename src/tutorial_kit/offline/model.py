"""The offline model: a `BaseLlm` that answers from its request by rule. It reports no tokens."""

import json
from collections.abc import AsyncGenerator, Callable
from importlib import import_module
from pathlib import Path

from google.adk.models import BaseLlm, LlmCapabilities
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types

from ..model.exchange import ONE_PATH, Sent, as_part, responses
from ..model.refusals import rehearse
from ..settings import OFFLINE
from . import tickets
from .schemas import fill

# Any file in this folder may have `RULES`, by the agent's name. A rule returns text, a dict with
# the schema's fields, or a Part that calls a tool.
RULES: dict[str, Callable[[Sent], object]] = {
    agent: rule
    for file in sorted(Path(__file__).parent.glob("[a-z]*.py"))
    for agent, rule in getattr(import_module(f".{file.stem}", __package__), "RULES", {}).items()
}


class OfflineModel(BaseLlm):
    model: str = OFFLINE

    @property
    def capabilities(self) -> LlmCapabilities:
        return ONE_PATH

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        await rehearse(llm_request)
        for response in responses(answer(Sent.of(llm_request)), OFFLINE, stream):
            yield response


def answer(sent: Sent) -> types.Part:
    reply, text = RULES.get(sent.agent, _unknown)(sent), tickets.ticket_in(sent)
    if isinstance(reply, types.Part):
        return reply
    if sent.schema is None:
        return as_part(reply, sent)
    value = fill(sent.schema, text, reply if isinstance(reply, dict) else {})
    return as_part(json.dumps(value) if isinstance(value, str) else value, sent)


def _unknown(sent: Sent) -> object:
    text = sent.texts[-1] if sent.texts else ""
    if task := sent.tools.get("finish_task"):  # a `mode="task"` agent ends only with this call
        return types.Part.from_function_call(name="finish_task", args=fill(task, text, {}))
    return f"[The offline model has no rule for {sent.agent}. It was sent: {text}]"
