"""What an ADK event holds, in plain terms."""

import json
from collections.abc import Iterator
from typing import Any

from google.adk import Event
from google.adk.workflow import DEFAULT_ROUTE
from pydantic_core import to_jsonable_python

from .pauses import open_pauses
from .text import without_keys


def text_in(event: Event) -> str:
    parts = (event.content and event.content.parts) or []
    return "".join(part.text or "" for part in parts if not part.thought)


def is_model_reply(event: Event) -> bool:
    return not event.partial and bool(event.model_version or event.usage_metadata)


def tokens_in(event: Event) -> int:
    return (event.usage_metadata and event.usage_metadata.total_token_count) or 0


def channels(event: Event) -> Iterator[tuple[str, Any]]:
    """Each channel that a whole event uses, with what it carries."""
    text = text_in(event)
    if event.error_code:
        yield "error", without_keys(f"{event.error_code}: {event.error_message}")[:240]
        return
    if is_model_reply(event) and event.output is not None and not isinstance(event.output, str):
        yield "model", event.output
    elif is_model_reply(event) and (text or event.output):
        yield ("model", text) if text else ("draft", event.output)  # see HideDrafts
    else:
        if text:
            yield "message", text
        if event.output is not None:
            yield "output", event.output
    pauses = {pause.id: pause for pause in open_pauses([event])}
    for call in event.get_function_calls():
        if call.id in pauses:
            yield "paused", pauses[call.id].message
        else:
            yield "call", f"{call.name}({', '.join(fields(call.args or {}))})"
    for response in event.get_function_responses():
        yield "result", f"{response.name}: {', '.join(fields(response.response))}"
    if event.actions.state_delta:
        yield "state", event.actions.state_delta
    if (route := event.actions.route) is not None:
        for one in route if isinstance(route, list) else [route]:
            yield "route", "DEFAULT_ROUTE" if one == DEFAULT_ROUTE else one


def plain(value: Any) -> Any:
    """The value as JSON would hold it."""
    return to_jsonable_python(value, fallback=str, bytes_mode="base64")


def as_text(data: Any) -> str:
    return data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)


def fields(value: Any, *, nulls: bool = False) -> list[str]:
    """`name=value` for each field of a dict or model, or else the value alone."""
    if not isinstance(data := plain(value), dict):
        return [as_text(data)]
    return [
        f"{name}={as_text(field)}" for name, field in data.items() if nulls or field is not None
    ]
