"""A model's request and reply in plain terms, for the models that are not language models."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from google.adk.models import LlmCapabilities
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types
from pydantic import TypeAdapter
from pydantic_core import to_json, to_jsonable_python

Schema = dict[str, Any]

# An agent with both tools and a schema gives its answer by calling this tool, which ADK adds.
# ADK leaves it out for some models, such as Gemini on Vertex AI. Ours all declare that they need
# it, so that a graph runs on the path that it was tested on.
ANSWER_TOOL = "set_model_response"
ONE_PATH = LlmCapabilities(output_schema_and_tools=False)


@dataclass
class Sent:
    """What an agent sent to its model."""

    agent: str
    instruction: str
    contents: list[types.Content]
    schema: Schema | None = None  # that the reply must fit
    tools: dict[str, Schema] = field(default_factory=dict)  # their parameters, by name

    @classmethod
    def of(cls, request: LlmRequest) -> "Sent":
        config = request.config
        wanted = output_schema(request) or config.response_json_schema
        return cls(
            agent=(config.labels or {}).get("adk_agent_name", ""),
            instruction=str(config.system_instruction or ""),
            contents=[content.model_copy(deep=True) for content in request.contents],
            schema=_json_schema(wanted) if wanted else None,
            tools={
                function.name: _json_schema(function.parameters_json_schema or function.parameters)
                for tool in config.tools or []
                for function in getattr(tool, "function_declarations", None) or []
            },
        )

    @property
    def texts(self) -> list[str]:
        """The user's turns. A graph's agent has one, its input, unless it chats."""
        users = (content for content in self.contents if content.role == "user")
        return [part.text for content in users for part in content.parts or [] if part.text]

    @property
    def input(self) -> Any:
        """The last of `texts`, parsed if it is a JSON object or list."""
        text = self.texts[-1] if self.texts else ""
        try:
            return json.loads(text) if text.startswith(("{", "[")) else text
        except (ValueError, RecursionError):
            return text

    @property
    def tool_results(self) -> dict[str, Any]:
        """What each tool last returned, by the tool's name."""
        parts = (part for content in self.contents for part in content.parts or [])
        return {r.name or "": r.response for part in parts if (r := part.function_response)}

    @property
    def everything(self) -> str:
        """The instruction and the whole conversation, to check that a secret is in neither."""
        return self.instruction + to_json(self.contents, exclude_none=True).decode()


def output_schema(request: LlmRequest) -> Any:
    """The agent's `output_schema`, on whichever path it is sent."""
    tool = request.tools_dict.get(ANSWER_TOOL)
    return request.config.response_schema or getattr(tool, "output_schema", None)


def _json_schema(wanted: Any) -> Schema:
    if isinstance(wanted, types.Schema):
        return wanted.model_dump(mode="json", by_alias=True, exclude_none=True)
    if wanted is None or isinstance(wanted, dict):
        return wanted or {"type": "object"}
    return TypeAdapter(wanted).json_schema()


def as_part(reply: object, sent: Sent) -> types.Part:
    """Text stays text. Any other value is given as a model would give it: as JSON, or by a call."""
    if isinstance(reply, types.Part):
        return reply.model_copy(deep=True)
    if isinstance(reply, str):
        return types.Part(text=reply)
    if ANSWER_TOOL not in sent.tools:
        return types.Part(text=to_json(reply).decode())
    arguments = to_jsonable_python(reply)
    parameters = list(sent.tools[ANSWER_TOOL].get("properties", {}))
    own_fields = list((sent.schema or {}).get("properties", {}))
    if parameters in (["items"], ["response"]) and parameters != own_fields:
        arguments = {parameters[0]: arguments}  # ADK wraps what is not a pydantic model
    elif not isinstance(arguments, dict):
        return types.Part(text=to_json(reply).decode())
    return types.Part.from_function_call(name=ANSWER_TOOL, args=arguments)


def responses(part: types.Part, model: str, stream: bool) -> Iterator[LlmResponse]:
    """As Gemini's adapter gives them: with `stream`, pieces first; then the whole reply."""
    for piece in re.findall(r"\S+\s*|\s+", part.text or "") if stream else []:
        yield LlmResponse(content=types.ModelContent(piece), partial=True, model_version=model)
    nothing = types.GenerateContentResponseUsageMetadata(
        prompt_token_count=0, candidates_token_count=0, total_token_count=0
    )
    content = types.Content(role="model", parts=[part])
    yield LlmResponse(content=content, model_version=model, usage_metadata=nothing)
