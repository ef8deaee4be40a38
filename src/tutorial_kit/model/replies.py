"""Whether a model's reply can be used. ADK would pass on a bad one, or end the run on it."""

import json
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple, get_args, get_origin

from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types
from google.genai.types import BlockedReason, FinishReason
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from .exchange import ANSWER_TOOL, output_schema

_WHOLE = (None, FinishReason.STOP, FinishReason.FINISH_REASON_UNSPECIFIED)
_FILTERS = {
    *BlockedReason,
    *("RECITATION", "SPII", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION"),
} - {"OTHER"}


class Flaw(NamedTuple):
    """`reason` quotes nothing that the model wrote, because errors end up in logs and spans."""

    reason: str
    may_pass: bool = True  # if the model is asked again
    blocked: bool = False


def flaw_in(request: LlmRequest, reply: list[LlmResponse], must_finish: bool) -> Flaw | None:
    """With `must_finish`, a stream that names no reason for ending was cut off."""
    for response in reply:
        if flaw := _flaw_in_ending(response):
            return flaw
    parts = [part for each in reply if each.content for part in each.content.parts or []]
    calls = [part.function_call for part in parts if part.function_call]
    text = "".join(part.text or "" for part in parts if not part.thought).strip()
    if not calls and not text:
        return Flaw("the reply is empty")
    if must_finish and not any(response.finish_reason for response in reply):
        return Flaw("the stream stopped early")
    if schema := output_schema(request):
        return _flaw_in_calls(schema, calls) if calls else _flaw_in_text(request, schema, text)
    return None


def corrections_in_a_row(request: LlmRequest) -> int:
    """How many of the latest turns ADK has sent back: a wrong tool, or wrong arguments for one.

    ADK asks again for these itself, up to 500 times. A tool's own error is no correction.
    """
    turns = 0
    for content in reversed(request.contents):
        if content.role == "model":
            continue
        results = [part.function_response for part in content.parts or []]
        if not results or not all(result and is_correction(result) for result in results):
            break
        turns += 1
    return turns


def is_correction(result: types.FunctionResponse) -> bool:
    """ADK marks its own requests to mend a call only by how they begin."""
    error = str((result.response or {}).get("error"))
    return error.startswith((f"Invoking `{result.name}()` failed", "Validation Error found"))


def _flaw_in_ending(response: LlmResponse) -> Flaw | None:
    reason = response.error_code or response.finish_reason
    if reason in _WHOLE:
        return None
    name = getattr(reason, "value", reason)
    # A prompt that is blocked has no reply at all, and so no `finish_reason`.
    if response.finish_reason is None and reason in list(BlockedReason):
        return Flaw(f"the request was blocked for {name}", may_pass=False, blocked=True)
    if reason in _FILTERS:
        return Flaw(f"the reply was blocked for {name}", may_pass=False, blocked=True)
    return Flaw(f"the reply ended with {name}", may_pass=reason != FinishReason.MAX_TOKENS)


def _flaw_in_text(request: LlmRequest, schema: Any, text: str) -> Flaw | None:
    if text.startswith("```") and text.endswith("```"):  # ADK takes JSON out of a code fence
        text = text[3:-3].removeprefix("json").removeprefix("JSON")
    try:
        _adapter(schema).validate_json(text)
    except ValidationError as error:
        if error.errors()[0]["type"] != "json_invalid":
            return _breach(schema, error)
        if ANSWER_TOOL in request.tools_dict:
            return Flaw(f"the answer was given as text, and not by calling {ANSWER_TOOL}")
        return Flaw("the reply is not JSON, as its schema demands")
    return None


def _flaw_in_calls(schema: Any, calls: Sequence[types.FunctionCall]) -> Flaw | None:
    """ADK has the model mend a bad answer too, but up to 500 times."""
    for call in calls:
        if call.name != ANSWER_TOOL:
            continue
        answer: Any = call.args or {}
        if get_origin(schema) is list and _is_model(get_args(schema)[0]):
            answer = answer.get("items", [])
        elif not _is_model(schema):
            answer = answer.get("response")
        try:
            _adapter(schema).validate_python(answer, by_name=True)
        except ValidationError as error:
            return _breach(schema, error)
    return None


def _is_model(schema: Any) -> bool:
    return isinstance(schema, type) and issubclass(schema, BaseModel)


def _adapter(schema: Any) -> TypeAdapter[Any]:
    """ADK asks no more of a reply to a plain JSON schema than that it is JSON."""
    return _adapter_for(Any if isinstance(schema, dict | types.Schema) else schema)


_adapter_for = lru_cache(maxsize=256)(TypeAdapter)


def _breach(schema: Any, error: ValidationError) -> Flaw:
    described = json.dumps(_adapter(schema).json_schema(), ensure_ascii=False)
    faults = [_describe(details, described) for details in error.errors()[:3]]
    return Flaw(f"the reply does not fit its schema ({'; '.join(faults)})")


def _describe(details: ErrorDetails, schema: str) -> str:
    """In the schema's words alone. A key, or a validator's message, may quote the reply."""
    field = ".".join(str(name) for name in details["loc"] if f'"{name}": {{' in schema)
    is_pydantics_own = "url" in details and {"error", "tag"}.isdisjoint(details.get("ctx", {}))
    fault = details["msg"] if is_pydantics_own else "Input is not valid"
    return f"{field}: {fault}" if field else fault
