"""Finding a session's open pauses, reading what they declare, and answering them.

ADK does not know who may answer a pause. A graph says so in the pause's payload:

    RequestInput(message=..., response_schema=Decision, payload={"answered_by": "manager"})

`answered_by`       "user" for the run's own user, or else the name of a role
`deadline_seconds`  how long to wait, under `graph_runs`
`at_deadline`       the answer to use then
`if_withdrawn`      the answer to use if the user withdraws, for a graph that has to tidy up
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from google.adk import Context, Event
from google.adk.events import get_active_events
from google.genai import types

Answer = dict[str, Any]

USER = "user"
WITHDRAWN = "adk_graphs_withdrawn"  # marks a withdrawal. Refuse it in a person's own answer

_CONFIRM_TOOL = "adk_request_confirmation"
_CONFIRMED = {
    "properties": {"confirmed": {"type": "boolean"}},
    "required": ["confirmed"],
    "propertyNames": {"enum": ["confirmed", "payload"]},
}


class Pause(NamedTuple):
    id: str
    name: str  # of the function call that stands for the pause; its answer must repeat it
    message: str
    schema: dict[str, Any]
    payload: Any

    def declared(self, name: str) -> Any:
        return self.payload.get(name) if isinstance(self.payload, dict) else None

    @property
    def answered_by(self) -> str | None:
        who = self.declared("answered_by")
        return who if isinstance(who, str) and who else None


def open_pauses(events: Iterable[Event]) -> list[Pause]:
    """The pauses that nothing has answered, oldest first. Any event may follow a pause."""
    pauses: dict[str | None, Pause] = {}
    for event in get_active_events(list(events)):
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
        # A tool declares with `tool_context.request_confirmation(payload=...)`.
        own = (args.get("toolConfirmation") or {}).get("payload")
        payload = call | own if isinstance(own, dict) else call
        return Pause(id_, name, f"Allow {call['name']}({arguments})?", _CONFIRMED, payload)
    schema = args.get("response_schema") or {}
    return Pause(id_, name, args.get("message") or name, schema, args.get("payload"))


def answer_message(pause: Pause, answer: Answer) -> types.Content:
    """The message that resumes a pause. Plain text never does."""
    response = types.FunctionResponse(id=pause.id, name=pause.name, response=answer)
    return types.Content(role="user", parts=[types.Part(function_response=response)])


def withdrawal(pause: Pause) -> Answer:
    """The answer that closes a pause whose request is withdrawn.

    The graph may go on with it only if the pause declares `if_withdrawn`.
    """
    return {**(pause.declared("if_withdrawn") or {}), WITHDRAWN: True}


def withdrawn(ctx: Context) -> bool:
    """Whether the user has withdrawn this run's request, which is not the same as a no."""
    own = (event for event in ctx.session.events if event.invocation_id == ctx.invocation_id)
    answers = (answer for event in own for answer in event.get_function_responses())
    return any(WITHDRAWN in (answer.response or {}) for answer in answers)


def fault_in(answer: Answer, pause: Pause) -> str | None:
    """Why an answer does not fit the pause's schema, or None if it does."""
    from jsonschema import Draft202012Validator

    if WITHDRAWN in answer:
        return f"{WITHDRAWN} is not a field of this form"
    plain = "properties" not in pause.schema and answer.keys() == {"result"}  # such as a number
    value = answer["result"] if plain else answer
    if plain and isinstance(value, str) and pause.schema.get("type", "string") != "string":
        with suppress(ValueError):
            value = json.loads(value)  # as ADK does
    for error in Draft202012Validator(pause.schema).iter_errors(value):
        field = ".".join(map(str, error.path))
        return f"{field}: {error.message[:200]}" if field else error.message[:200]
    return None
