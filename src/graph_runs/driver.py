"""Taking one run to its next pause or its end. Where the run is stored is the caller's affair."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from google.adk import Event, Runner
from google.adk.agents.run_config import RunConfig
from google.adk.apps import App
from google.adk.sessions import BaseSessionService, Session
from google.adk.sessions.base_session_service import ListSessionsResponse
from google.genai import types
from pydantic_core import to_jsonable_python

from tutorial_kit.guard import GuardPauses
from tutorial_kit.model.watching import Cost
from tutorial_kit.pauses import Pause, open_pauses
from tutorial_kit.text import UserError

from .shape import Shape, node_path
from .terms import mistake_in


@dataclass
class Job:
    """A run so far, and what to give it: its first message, an answer, or None after a crash."""

    user: str
    message: types.Content | None
    events: Sequence[Event] = ()  # the run's own
    marks: dict[str, str] = field(default_factory=dict)  # from `Driver.marks`, when it was saved
    invocation_id: str | None = None  # for a new run. With None, ADK chooses
    conversation: str = field(default_factory=lambda: uuid4().hex)
    earlier: Sequence[Event] = ()  # of the conversation's earlier runs
    state: dict[str, Any] | None = None  # with None, it is what `events` wrote
    keep: Callable[[Event], Awaitable[None]] | None = None  # awaited before the next node starts
    show: Callable[[Event], None] | None = None  # is also given the pieces of a streamed reply
    stop: asyncio.Event | None = None
    cost: Cost = field(default_factory=Cost)


@dataclass
class Stop:
    """Where a run stopped. It has ended if there is neither an error nor a pause."""

    events: list[Event]  # the new ones, from the job's message on
    pauses: list[Pause]
    output: Any
    cost: Cost
    error: Exception | None


class Driver:
    """`services` go to ADK's Runner: an `artifact_service`, for instance."""

    def __init__(self, app: App, config: RunConfig | None = None, **services: Any) -> None:
        if not any(isinstance(plugin, GuardPauses) for plugin in app.plugins):
            app = app.model_copy(update={"plugins": [GuardPauses(), *app.plugins]})
        self._shape, self._config = Shape(app.root_agent), config
        self._sessions = _Sessions()
        self.runner = Runner(app=app, session_service=self._sessions, **services)

    def marks(self, events: Sequence[Event]) -> dict[str, str]:
        """What to save beside a run's events, so that a change to the graph is noticed."""
        paths = {event.node_info.path for event in events if event.node_info.path}
        return {path: self._shape.mark(path) for path in sorted(paths)}

    async def advance(self, job: Job) -> Stop:
        """A failure is returned and not raised, because its events and its cost still count."""
        history = [*job.earlier, *job.events]
        state = state_of(job.events) if job.state is None else job.state
        session = Session(
            id=job.conversation, app_name=self.runner.app_name, user_id=job.user, state=state
        )
        session.events.extend(history)
        error = None
        try:
            self._check_graph(job.marks)
            await self._run(job, session)
        except Exception as failure:
            error = failure
        new = session.events[len(history) :]
        events = [*job.events, *new]
        pauses = open_pauses(events)
        return Stop(new, pauses, output_of(events), job.cost, error or mistake_in(pauses))

    def _check_graph(self, marks: dict[str, str]) -> None:
        for path, mark in marks.items():
            if not self._shape.fits(path, mark):
                raise UserError(
                    f"The graph has changed at {node_path(path)} since this run stopped. "
                    "Nothing was run. Try again with the graph that started it, or give it up."
                )

    async def _run(self, job: Job, session: Session) -> None:
        events = self.runner.run_async(
            user_id=job.user,
            session_id=session.id,
            invocation_id=job.events[0].invocation_id if job.events else job.invocation_id,
            new_message=job.message,
            run_config=self._config,
            abort_signal=job.stop,
        )
        key = job.user, session.id
        self._sessions.live[key] = session, job
        try:
            with job.cost:
                async with aclosing(events):
                    async for event in events:
                        if job.show:
                            job.show(event)
        finally:
            del self._sessions.live[key]


class _Sessions(BaseSessionService):
    """The sessions of the jobs in progress. Each new event goes to its job's `keep`."""

    def __init__(self) -> None:
        self.live: dict[tuple[str, str], tuple[Session, Job]] = {}

    async def get_session(self, *, user_id: str, session_id: str, **_: Any) -> Session | None:
        live = self.live.get((user_id, session_id))
        return live[0] if live else None

    async def append_event(self, session: Session, event: Event) -> Event:
        if event.partial:
            return event
        if session.events:  # ADK replays by time, and another machine's clock may be ahead
            event.timestamp = max(event.timestamp, session.events[-1].timestamp + 1e-6)
        event = await super().append_event(session, event)
        _, job = self.live[session.user_id, session.id]
        job.cost.add(event)
        # ADK seals a run whose task is cancelled. Unsealed, the next process can finish it.
        task = asyncio.current_task()
        if job.keep and not (task and task.cancelling()):
            await job.keep(event)
        return event

    async def create_session(self, **_: Any) -> Session:
        raise NotImplementedError("A node cannot create a session. Start a run instead.")

    async def list_sessions(self, **_: Any) -> ListSessionsResponse:
        raise NotImplementedError("A node sees its own conversation only.")

    async def delete_session(self, **_: Any) -> None:
        raise NotImplementedError("A node cannot delete a conversation.")


def state_of(events: Sequence[Event]) -> dict[str, Any]:
    state: dict[str, Any] = {}
    for event in events:
        state |= event.actions.state_delta
    return state


def output_of(events: Sequence[Event]) -> Any:
    """The last node's output counts for the graph too, and only the graph's path has no slash."""
    for event in reversed(events):
        if any("/" not in path for path in event.node_info.output_for or ()):
            return event.output
    return None


def as_json(event: Event) -> str:
    """An event for storage. Read it back with `Event.model_validate_json`."""
    # Left as models, outputs and state would lose their fields that are None.
    changes: dict[str, Any] = {"output": plain(event.output)}
    if delta := event.actions.state_delta:
        changes["actions"] = event.actions.model_copy(update={"state_delta": plain(delta)})
    return event.model_copy(update=changes).model_dump_json(exclude_none=True)


def plain(value: Any) -> Any:
    return to_jsonable_python(value, bytes_mode="base64", inf_nan_mode="null")
