"""What a person sends to a graph: a ticket, or the answer to a pause."""

import json
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from google.adk import Event
from google.genai import types

from tutorial_kit.text import UserError, checked_text, printable

Answer = dict[str, Any]

scripted: deque[Answer] = deque()  # a sample's answers, put here by `launch`
unattended = False  # true while samples play


class Pause(NamedTuple):
    id: str
    message: str
    schema: dict[str, Any]
    payload: Any


def user_message(text: str) -> types.Content:
    return types.Content(role="user", parts=[types.Part(text=checked_text(text))])


def answer_message(pause_id: str, answer: Answer) -> types.Content:
    """Validate `answer` first: ADK stores a wrong one, and the pause is then lost."""
    response = types.FunctionResponse(id=pause_id, name="adk_request_input", response=answer)
    return types.Content(role="user", parts=[types.Part(function_response=response)])


def pause_in(event: Event) -> Pause | None:
    for call in event.get_function_calls():
        if call.id and call.args and call.id in (event.long_running_tool_ids or ()):
            message, schema = call.args.get("message"), call.args.get("response_schema")
            return Pause(call.id, message or "", schema or {}, call.args.get("payload"))
    return None


def ask(event: Event) -> Answer | None:
    """A sample's answer to a pause, or one typed at the terminal. None if nobody is there."""
    pause = pause_in(event)
    if pause is None or not (scripted or at_terminal()):
        return None
    try:
        answer = scripted.popleft() if scripted else _fill_in(pause.schema)
    except EOFError:
        print()
        return None
    print(f"answer  {printable(json.dumps(answer, ensure_ascii=False))}")
    return answer


def answer_pause(event: Event) -> types.Content | None:
    """The message that resumes a run which ended on `event`, if it paused and has an answer."""
    if (pause := pause_in(event)) is None:
        return None
    if (answer := ask(event)) is None:
        print("Paused, with nobody to answer. Run this at a terminal to go on.")
        return None
    return answer_message(pause.id, answer)


def turns(given: Iterable[str], more: Callable[[], bool]) -> Iterator[str]:
    """The given turns of a chat and then, at a terminal, typed ones for as long as `more()`."""
    for text in [checked_text(text) for text in given]:
        print(f"user    {printable(text, 300)}")
        yield text
    with suppress(EOFError):
        while more() and at_terminal() and (text := input("user    ").strip()):
            yield text


def at_terminal() -> bool:
    return not unattended and sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()


def _fill_in(schema: dict[str, Any]) -> Answer:
    """Ask until each field is valid."""
    required = schema.get("required", [])
    return {
        name: _yes_or_no(name) if field.get("type") == "boolean" else _text(name, name in required)
        for name, field in schema.get("properties", {}).items()
    }


def _yes_or_no(name: str) -> bool:
    while (typed := input(f"{name}? [y/n] ").strip().lower()) not in ("y", "yes", "n", "no"):
        print("Please type y or n.")
    return typed.startswith("y")


def _text(name: str, required: bool) -> str | None:
    while True:
        typed = input(f"{name}{'' if required else ' (optional)'}: ").strip()
        try:
            return checked_text(typed) if typed or required else None
        except UserError as error:
            print(error)
