"""Taking a stored run as far as it can go, from any process. Example 07 shows the steps by hand."""

from pathlib import Path
from typing import Any, NamedTuple

from filelock import AsyncFileLock
from google.adk import Event, Runner

from .pauses import Answer, answer_message, open_pauses
from .person import ask
from .text import UserError, checked_text
from .trace import show


class Progress(NamedTuple):
    output: Any  # the graph's, or None while it is paused
    too_late: bool  # an earlier answer stands, so this one was not used


async def carry_on(
    runner: Runner, user_id: str, session_id: str, answer: Answer | None, lock: Path
) -> Progress:
    """Finish what a crash cut short, then give the open pause `answer`, or ask at a terminal."""
    for name, value in (answer or {}).items():
        if isinstance(value, str) and value.strip():
            checked_text(value, f"`{name}`")

    async def stored() -> list[Event]:
        session = await runner.session_service.get_session(
            app_name=runner.app_name, user_id=user_id, session_id=session_id
        )
        if not session or not session.events:
            raise UserError("Nothing is waiting under that id.")
        return session.events

    async def run(**start: Any) -> list[Event]:
        async for event in runner.run_async(user_id=user_id, session_id=session_id, **start):
            show(event)
        return await stored()

    # With the lock, the second of two answers at once waits, and then sees the first.
    async with AsyncFileLock(lock):
        events = await stored()
        if not open_pauses(events) and _output(events) is None:
            events = await run(invocation_id=events[0].invocation_id)
        if not (waiting := open_pauses(events)):
            return Progress(_output(events), too_late=answer is not None)
        if answer:
            events = await run(new_message=answer_message(waiting[0], answer))
    if not answer and (typed := ask(events)):  # nobody else waits while a person thinks
        return await carry_on(runner, user_id, session_id, typed, lock)
    return Progress(_output(events), too_late=False)


def _output(events: list[Event]) -> Any:
    """The last node's output counts for the graph too, and only the graph's path has no slash."""
    ends = (e for e in events if any("/" not in path for path in e.node_info.output_for or ()))
    return next((event.output for event in ends), None)
