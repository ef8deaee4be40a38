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
NOTE = "guard_pauses"  # the key in a message's `custom_metadata` for what the guard made of it

_CONFIRM_TOOL = "adk_request_confirmation"
_STOCK_HINT = "Please approve or reject the tool call"  # ADK's, for `require_confirmation=True`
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
    invocation_id: str = ""  # of the run that waits
    turn: str = ""  # the same for the pauses that one reply of a model led to

    def declared(self, name: str) -> Any:
        return self.payload.get(name) if isinstance(self.payload, dict) else None

    @property
    def answered_by(self) -> str | None:
        who = self.declared("answered_by")
        return who if isinstance(who, str) and who else None


def open_pauses(events: Iterable[Event]) -> list[Pause]:
    """The pauses that nothing has answered, oldest first. Any event may follow a pause."""
    return [pause for pause, held in unresumed(events) if held is None]


def oldest_turn(pauses: list[Pause]) -> list[Pause]:
    """The oldest pause, and those that must be answered in the same message."""
    return [pause for pause in pauses if pause.turn == pauses[0].turn]


def unresumed(events: Iterable[Event]) -> list[tuple[Pause, Answer | None]]:
    """The pauses that the graph waits at, each with the answer that the guard holds, if any."""
    pauses: dict[str | None, Pause] = {}
    held: dict[str, Answer] = {}
    turns: dict[tuple[str, str], str] = {}  # each agent's latest reply that called tools
    for event in get_active_events(list(events)):
        for call in event.get_function_calls():
            if call.id and call.id in (event.long_running_tool_ids or ()):
                pause = _pause(call.id, call.name or "", call.args or {})
                turn = _turn_of(event, turns)
                pauses[call.id] = pause._replace(invocation_id=event.invocation_id, turn=turn)
                held.pop(call.id, None)  # a graph may use an id again
            else:
                turns[event.invocation_id, event.node_info.path] = event.id
        for response in event.get_function_responses():
            pauses.pop(response.id, None)
        held |= note_on(event).get("held", {})
        if _withdraws(event):  # that closes the whole run's pauses
            pauses = {i: p for i, p in pauses.items() if p.invocation_id != event.invocation_id}
    return [(pause, held.get(pause.id)) for pause in pauses.values()]


def _pause(id_: str, name: str, args: dict[str, Any]) -> Pause:
    if name == _CONFIRM_TOOL:
        # A tool declares with `tool_context.request_confirmation(hint=..., payload=...)`.
        call, asked = args["originalFunctionCall"], args.get("toolConfirmation") or {}
        question, own = asked.get("hint"), asked.get("payload")
        if not question or question.startswith(_STOCK_HINT):
            arguments = ", ".join(f"{key}={value!r}" for key, value in call.get("args", {}).items())
            question = f"Allow {call['name']}({arguments})?"
        return Pause(id_, name, question, _CONFIRMED, call | own if isinstance(own, dict) else call)
    schema = args.get("response_schema") or {}
    return Pause(id_, name, args.get("message") or name, schema, args.get("payload"))


def _turn_of(event: Event, turns: dict[tuple[str, str], str]) -> str:
    """The model's reply whose tool call this event is part of, or else the event itself."""
    path = event.node_info.path.split("/")
    for depth in range(1, len(path) + 1):
        if turn := turns.get((event.invocation_id, "/".join(path[:depth]))):
            return turn
    return event.id


def note_on(event: Event) -> dict[str, Any]:
    """Empty, unless the event is a user's message that `GuardPauses` dealt with."""
    note: dict[str, Any] = (event.custom_metadata or {}).get(NOTE, {})
    return note if event.author == "user" else {}


def answer_message(pause: Pause, answer: Answer) -> types.Content:
    """The message that resumes a pause. Plain text never does."""
    return answers_message([(pause, answer)])


def answers_message(answers: Iterable[tuple[Pause, Answer]]) -> types.Content:
    """One message for several pauses. Given only some of a turn's answers, ADK goes on anyway."""
    responses = [types.FunctionResponse(id=p.id, name=p.name, response=a) for p, a in answers]
    return types.Content(role="user", parts=[types.Part(function_response=r) for r in responses])


def withdrawal(pause: Pause) -> Answer:
    """The answer that closes a pause whose request is withdrawn.

    The graph may go on with it only if the pause declares `if_withdrawn`.
    """
    return {**(pause.declared("if_withdrawn") or {}), WITHDRAWN: True}


def withdrawn(ctx: Context) -> bool:
    """Whether the user has withdrawn this run's request, which is not the same as a no."""
    return _is_withdrawn(ctx.invocation_id, ctx.session.events)


def why_closed(pause_id: str | None, events: list[Event]) -> str:
    for event in reversed(events):
        if any(call.id == pause_id for call in event.get_function_calls()):
            if _is_withdrawn(event.invocation_id, events):
                return "that question is closed, because the request was withdrawn"
            return "that question is closed, and the first answer stands"
    return "that question is closed"  # or it is older than the events that were loaded


def _is_withdrawn(invocation_id: str, events: list[Event]) -> bool:
    return any(_withdraws(event) for event in events if event.invocation_id == invocation_id)


def _withdraws(event: Event) -> bool:
    """The guard moves the mark from the answer to its note, because a strict schema refuses it."""
    if event.author != "user":
        return False
    answers = (answer.response or {} for answer in event.get_function_responses())
    return any(WITHDRAWN in marked for marked in [note_on(event), *answers])


def fault_in(answer: Answer, pause: Pause) -> str | None:
    """Why an answer does not fit the pause's schema, or None if it does."""
    from jsonschema import Draft202012Validator

    if WITHDRAWN in answer:
        return f"{WITHDRAWN} is not a field of this form"
    plain = "properties" not in pause.schema and answer.keys() == {"result"}  # such as a number
    value = answer["result"] if plain else answer
    if plain and isinstance(value, str) and pause.schema.get("type", "string") != "string":
        with suppress(ValueError, RecursionError):
            value = json.loads(value)  # as ADK does
    for error in Draft202012Validator(pause.schema).iter_errors(value):
        field = ".".join(map(str, error.path))
        return f"{field}: {error.message[:200]}" if field else error.message[:200]
    return None
