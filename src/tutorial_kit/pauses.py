"""Finding a session's open pauses, answering them, and a plugin that protects them."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from google.adk import Event
from google.adk.agents import InvocationContext
from google.adk.plugins import BasePlugin
from google.genai import types

Answer = dict[str, Any]

_CONFIRM_TOOL = "adk_request_confirmation"
_CONFIRMED = {
    "properties": {"confirmed": {"type": "boolean"}},
    "required": ["confirmed"],
    "propertyNames": {"enum": ["confirmed", "payload"]},
}
_NOT_USED = "That answer was not used: "


class Pause(NamedTuple):
    id: str
    name: str  # of the function call that stands for the pause; its answer must repeat it
    message: str
    schema: dict[str, Any]
    payload: Any


def open_pauses(events: Iterable[Event]) -> list[Pause]:
    """The pauses that nothing has answered, oldest first. Any event may follow a pause."""
    kept: list[Event] = []
    for event in events:
        if undone := event.actions.rewind_before_invocation_id:
            del kept[
                next((n for n, e in enumerate(kept) if e.invocation_id == undone), len(kept)) :
            ]
        kept.append(event)
    pauses: dict[str | None, Pause] = {}
    for event in kept:
        for call in event.get_function_calls():
            if call.id and call.id in (event.long_running_tool_ids or ()):
                pauses[call.id] = _pause(call.id, call.name or "", call.args or {})
        for response in event.get_function_responses():
            pauses.pop(response.id, None)
    return list(pauses.values())


def _pause(id_: str, name: str, args: dict[str, Any]) -> Pause:
    if name == _CONFIRM_TOOL:
        call = args["originalFunctionCall"]
        arguments = ", ".join(f"{key}={value!r}" for key, value in call.get("args", {}).items())
        return Pause(id_, name, f"Allow {call['name']}({arguments})?", _CONFIRMED, call)
    schema = args.get("response_schema") or {}
    return Pause(id_, name, args.get("message") or name, schema, args.get("payload"))


def answer_message(pause: Pause, answer: Answer) -> types.Content:
    """The message that resumes a pause. Plain text never does."""
    response = types.FunctionResponse(id=pause.id, name=pause.name, response=answer)
    return types.Content(role="user", parts=[types.Part(function_response=response)])


def fault_in(answer: Answer, pause: Pause) -> str | None:
    """Why an answer does not fit the pause's schema, or None if it does."""
    from jsonschema import Draft202012Validator

    plain = "properties" not in pause.schema and answer.keys() == {"result"}  # such as a number
    value = answer["result"] if plain else answer
    if plain and isinstance(value, str) and pause.schema.get("type", "string") != "string":
        with suppress(ValueError):
            value = json.loads(value)  # as ADK does
    for error in Draft202012Validator(pause.schema).iter_errors(value):
        field = ".".join(map(str, error.path))
        return f"{field}: {error.message[:200]}" if field else error.message[:200]
    return None


def _as_meant(answer: Answer, pause: Pause) -> Answer:
    """A form sends null for a blank field, and `adk run` sends a typed "yes" as `result`."""
    typed, required = str(answer.get("result")).strip().lower(), pause.schema.get("required", [])
    fields = pause.schema.get("properties", {})
    flags = [name for name in required if fields.get(name, {}).get("type") == "boolean"]
    if len(answer) == len(flags) == 1 and typed in ("yes", "no") and "result" not in required:
        return {flags[0]: typed == "yes"}
    return {name: value for name, value in answer.items() if value is not None}


class GuardPauses(BasePlugin):
    """Lets nothing but a valid first answer reach a session that is waiting for one.

    Left alone, ADK starts a second run when text arrives during a pause, and loses the pause for
    good when an answer has the wrong type.
    """

    def __init__(self) -> None:
        super().__init__(name="guard_pauses")

    async def on_user_message_callback(
        self, *, invocation_context: InvocationContext, user_message: types.Content
    ) -> types.Content | None:
        """ADK stores what this returns. A bad answer becomes text, which spoils nothing."""
        answers = [p.function_response for p in user_message.parts or [] if p.function_response]
        if not answers:
            return None
        waiting = {pause.id: pause for pause in open_pauses(invocation_context.session.events)}
        parts = []
        for answer in answers:
            if (pause := waiting.pop(answer.id or "", None)) is None:
                return types.UserContent(f"{_NOT_USED}the first answer stands.")
            filled = _as_meant(answer.response or {}, pause)
            if fault := fault_in(filled, pause):
                return types.UserContent(f"{_NOT_USED}{fault}.")
            parts += answer_message(pause, filled).parts or []
        return types.Content(role="user", parts=parts)

    async def before_run_callback(
        self, *, invocation_context: InvocationContext
    ) -> types.Content | None:
        """Content returned here ends the run before any node starts."""
        events = invocation_context.session.events
        if not events or events[-1].author != "user" or events[-1].get_function_responses():
            return None
        parts = (events[-1].content and events[-1].content.parts) or []
        lines = [part.text for part in parts if part.text and part.text.startswith(_NOT_USED)]
        lines += [f"Still waiting for an answer to this: {p.message}" for p in open_pauses(events)]
        return types.ModelContent("\n\n".join(lines)) if lines else None
