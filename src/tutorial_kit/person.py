"""What a person sends to a graph: typed at a terminal, or played from a sample."""

import json
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from google.adk import Event, Runner
from google.genai import types

from .pauses import Answer, Pause, answers_message, oldest_turn, open_pauses
from .text import UserError, checked_text, printable

# While a sample plays, its answers stand in for the terminal.
sample_answers: ContextVar[deque[Answer] | None] = ContextVar("sample_answers", default=None)


def user_message(text: str) -> types.Content:
    return types.Content(role="user", parts=[types.Part(text=checked_text(text))])


def ask(events: Iterable[Event]) -> Answer | None:
    """A person's answer to the oldest open pause. None if there is none, or nobody is there."""
    pauses = open_pauses(events)
    return ask_about(pauses[0], repeat=len(pauses) > 1) if pauses else None


def ask_about(pause: Pause, repeat: bool = False) -> Answer | None:
    """A person's answer to one pause. With several open, `repeat` its question to say which."""
    if not (scripted := sample_answers.get()) and not _at_terminal():
        return None
    if repeat:
        print(f"asked   {printable(pause.message, 300)}")
    try:
        answer = scripted.popleft() if scripted else _fill_in(pause)
    except EOFError:
        print()
        return None
    print(f"answer  {printable(json.dumps(answer, ensure_ascii=False))}")
    return answer


async def answer_pause(runner: Runner, user_id: str, session_id: str) -> types.Content | None:
    """The message that resumes the session, if it has open pauses and somebody answers them."""
    session = await runner.session_service.get_session(
        app_name=runner.app_name, user_id=user_id, session_id=session_id
    )
    if not session or not (pauses := open_pauses(session.events)):
        return None
    answers = []
    for pause in oldest_turn(pauses):
        if (answer := ask_about(pause, repeat=len(pauses) > 1)) is None:
            print("Paused, with nobody to answer. To answer, run the same command at a terminal.")
            return None
        answers.append((pause, answer))
    return answers_message(answers)


def turns(given: Iterable[str], more: Callable[[], bool]) -> Iterator[str]:
    """The given turns of a chat and then, at a terminal, typed ones for as long as `more()`."""
    for text in [checked_text(text) for text in given]:
        print(f"user    {printable(text, 300)}")
        yield text
    with suppress(EOFError):
        while more() and _at_terminal() and (text := input("user    ").strip()):
            yield text


def _at_terminal() -> bool:
    attended = sample_answers.get() is None and sys.stdin is not None
    return attended and sys.stdin.isatty() and sys.stdout.isatty()


def _fill_in(pause: Pause) -> Answer:
    """Ask for each field of the pause's schema, until it is valid."""
    if "properties" not in pause.schema:
        return {"result": _field("answer", pause.schema, required=True)}
    required = pause.schema.get("required", [])
    fields = pause.schema["properties"].items()
    return {name: _field(name, schema, name in required) for name, schema in fields}


def _field(name: str, schema: dict[str, Any], required: bool) -> Any:
    kinds = {choice.get("type") for choice in schema.get("anyOf", [schema])}
    if "boolean" in kinds:
        while (typed := input(f"{name}? [y/n] ").strip().lower()) not in ("y", "yes", "n", "no"):
            print("Please type y or n.")
        return typed.startswith("y")
    while True:
        typed = input(f"{name}{'' if required else ' (optional)'}: ").strip()
        try:
            if not typed and not required:
                return None
            return checked_text(typed) if kinds & {"string", None} else json.loads(typed)
        except UserError as error:
            print(error)
        except ValueError:
            print(f"Please type a JSON {' or '.join(sorted(kinds - {'null'}))}.")
