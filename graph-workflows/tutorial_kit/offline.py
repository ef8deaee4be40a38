"""The offline model: a `BaseLlm` that answers from its request by rule. It reports no tokens."""

import json
from collections.abc import AsyncGenerator
from typing import Any

from google.adk.models import BaseLlm, LlmCapabilities
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types
from pydantic import TypeAdapter

from tutorial_kit import offline_recipes, offline_support
from tutorial_kit.settings import OFFLINE


class OfflineModel(BaseLlm):
    model: str = OFFLINE

    @property
    def capabilities(self) -> LlmCapabilities:
        return LlmCapabilities(output_schema_and_tools=True)

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        content = types.Content(role="model", parts=[_answer(llm_request)])
        nothing = types.GenerateContentResponseUsageMetadata(
            prompt_token_count=0, candidates_token_count=0, total_token_count=0
        )
        yield LlmResponse(content=content, model_version=OFFLINE, usage_metadata=nothing)


def _answer(request: LlmRequest) -> types.Part:
    turns = [
        part.text
        for content in request.contents
        for part in content.parts or []
        if content.role == "user" and part.text
    ]
    text = turns[-1] if turns else ""
    if task := _task_schema(request):
        known: dict[str, str] = {}
        if "phone_number" in task.get("properties", {}):
            known = offline_recipes.identify(turns)
            if question := offline_recipes.ask_for_the_rest(known):
                return types.Part(text=question)
        args = _fill(task, task, known, text)
        return types.Part.from_function_call(name="finish_task", args=args)
    if wording := offline_recipes.word_orders(str(request.config.system_instruction)):
        return types.Part(text=wording)
    wanted = request.config.response_schema
    schema = None if wanted is None else _json_schema(wanted)
    return types.Part(text=answer_text(text, schema))


def _task_schema(request: LlmRequest) -> dict[str, Any] | None:
    """What a `mode="task"` agent must hand to `finish_task`."""
    for tool in request.config.tools or []:
        for function in getattr(tool, "function_declarations", None) or []:
            if function.name == "finish_task":
                return _json_schema(function.parameters_json_schema or function.parameters)
    return None


def answer_text(text: str, schema: dict[str, Any] | None) -> str:
    """The reply to an agent's input: JSON if there is a schema, and prose if not."""
    brief = _as_brief(text)
    if schema is None:
        return offline_support.reply(brief)
    if "fixes" in schema.get("properties", {}) and '"similar":' in text:
        return json.dumps({"fixes": offline_recipes.mend_links(brief["links"])})
    known = offline_support.read(brief, schema.get("properties", {}))
    return json.dumps(_fill(schema, schema, known, brief["ticket"]))


def _as_brief(text: str) -> dict[str, Any]:
    """An agent's input as a dict with a "ticket", whether it came as JSON or as plain text."""
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        data = None
    brief = data if isinstance(data, dict) else {}
    return brief if isinstance(brief.get("ticket"), str) else {**brief, "ticket": text}


def _json_schema(wanted: Any) -> dict[str, Any]:
    if isinstance(wanted, types.Schema):
        return wanted.model_dump(mode="json", by_alias=True, exclude_none=True)
    return wanted if isinstance(wanted, dict) else TypeAdapter(wanted).json_schema()


def _fill(schema: dict[str, Any], root: dict[str, Any], known: dict[str, Any], text: str) -> Any:
    """A value that fits the schema: what the rules know, and the most neutral value elsewhere."""
    if "$ref" in schema:
        return _fill(root["$defs"][schema["$ref"].rsplit("/", 1)[1]], root, known, text)
    if "default" in schema or "const" in schema or schema.get("nullable"):
        return schema.get("default", schema.get("const"))
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return None if {"type": "null"} in choices else _fill(choices[0], root, known, text)
    if labels := schema.get("enum"):
        return offline_support.label(text, labels)
    match str(schema.get("type", "string")).lower():
        case "object":
            fields = schema.get("properties", {}).items()
            return {k: known[k] if k in known else _fill(v, root, {}, text) for k, v in fields}
        case "array":
            return [
                _fill(schema.get("items", {}), root, {}, text)
                for _ in range(schema.get("minItems", 0))
            ]
        case "boolean":
            return False
        case "integer" | "number":
            return schema.get("minimum", schema.get("exclusiveMinimum", -1) + 1)
    return text[: schema.get("maxLength", 200)]
