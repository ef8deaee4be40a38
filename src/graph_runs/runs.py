"""`Runs`: what a program calls."""

import asyncio
import json
import os
from collections.abc import AsyncIterator, Callable
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from google.adk import Event
from google.adk.agents.run_config import RunConfig
from google.adk.apps import App
from google.adk.sessions import BaseSessionService
from google.genai import types

from tutorial_kit.pauses import Answer
from tutorial_kit.text import UserError, checked_text

from . import adopting, requests, tables, views
from .database import Transaction, connect
from .driver import Driver
from .records import Person, Question, Refused, Run, Said
from .worker import Worker

LONGEST_NAME = 500  # of a user, a key, a run or a pause
ASK_EVERY = 0.05  # seconds between two reads of a run that another process is running


class Runs:
    """An App's runs, in a database that any number of processes may share.

        async with Runs(app) as runs:
            run_id = await runs.start(Person("alice"), "It crashes")
            run = await runs.wait(Person("alice"), run_id)

    While the block is open, this process also fires deadlines and finishes the runs of processes
    that have died. `database` is a SQLite file or a postgresql:// URL; without it, DATABASE_URL or
    runs.db is used. A run sees the events of the `history` runs before it, and all of the state.
    `on_event` is given every event, internal ones too. `config` and `services` go to ADK's Runner.
    """

    def __init__(
        self,
        app: App,
        database: str | Path | None = None,
        *,
        runs_per_user: int = 20,
        history: int = 10,
        on_event: Callable[[Event], None] | None = None,
        config: RunConfig | None = None,
        **services: Any,
    ) -> None:
        self._app, self.database, self._limit = app, database, runs_per_user
        self._history, self._on_event = history, on_event
        self._driver = Driver(app, config, **services)

    async def __aenter__(self) -> Self:
        location = str(self.database or os.environ.get("DATABASE_URL") or "runs.db")
        self._db = connect(location, self._app.name)
        self.stored_in = self._db.name
        self._worker = Worker(self._driver, self._db, self._history, self._on_event)
        try:
            await self._db.write(_prepare)
            await self._worker.start()
        except BaseException:
            await self._db.close()
            raise
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        """Let this process's runs reach a pause or their end, unless it is being interrupted."""
        interrupted = isinstance(error, KeyboardInterrupt | asyncio.CancelledError)
        try:
            await self._worker.close(patiently=not interrupted)
        finally:
            await self._db.close()
            await self._driver.runner.close()

    async def start(
        self,
        person: Person,
        message: str | types.Content,
        *,
        key: str | None = None,
        after: str | None = None,
    ) -> str:
        """Store a message, and return the id of its run. A repeated `key` returns the first run.

        With `after`, the message joins that run's conversation, and waits until earlier runs end.
        """
        _check_names(person, key, after)
        stored = _as_stored(message)
        run_id, is_ours = await self._db.write(
            requests.start, person, stored, key, after, self._limit, self._worker.number
        )
        if is_ours:
            self._worker.take_up(run_id)
        return run_id

    async def read(self, person: Person, run_id: str) -> Run:
        _check_names(person, run_id)
        return await self._db.read(views.read, person, run_id)

    async def wait(self, person: Person, run_id: str) -> Run:
        """The run, once it has paused or ended."""
        while (run := await self.read(person, run_id)).status == "running":
            if live := self._worker.live.get(run_id):
                async for _ in live.follow():
                    pass
            else:
                await asyncio.sleep(ASK_EVERY)
        return run

    async def stream(self, person: Person, run_id: str) -> AsyncIterator[Said]:
        """The run's replies from the first, until it pauses or ends. They are for its own user.

        With streaming in `config`, a reply that this process is writing comes in pieces first.
        """
        _check_names(person, run_id)
        live, told = self._worker.live.get(run_id), 0  # before any wait, in which it could end
        is_own = await self._db.read(views.is_own, person, run_id)
        while True:
            if live and is_own:
                async for number, said in live.follow():
                    if number == told:
                        yield said
                        told += not said.is_piece
            run = await self.read(person, run_id)
            for reply in run.replies[told:]:
                yield Said(reply)
                told += 1
            if run.status != "running":
                return
            await asyncio.sleep(ASK_EVERY)
            live = self._worker.live.get(run_id)

    async def answer(self, person: Person, run_id: str, pause_id: str, answer: Answer) -> Run:
        """Answer a pause, and wait for the run. The first valid answer stands, and may be repeated.

        Repeating it also retries a run that has failed since.
        """
        _check_names(person, run_id, pause_id)
        return await self._ask(requests.answer, person, run_id, pause_id, _filled_in(answer))

    async def cancel(self, person: Person, run_id: str) -> Run:
        """Stop one's own run, or withdraw it if it is paused. Nodes that have run stay done."""
        _check_names(person, run_id)
        return await self._ask(requests.cancel, person, run_id)

    async def retry(self, person: Person, run_id: str) -> Run:
        """Take a failed run on from the node that failed, and wait for it."""
        _check_names(person, run_id)
        return await self._ask(requests.retry, person, run_id)

    async def _ask(
        self, request: Callable[..., str | None], person: Person, run_id: str, *args: Any
    ) -> Run:
        worker = self._worker
        worker.take_up(await self._db.write(request, person, run_id, *args, worker.number))
        return await self.wait(person, run_id)

    async def inbox(
        self, person: Person, after: datetime | None = None, limit: int = 100
    ) -> list[Question]:
        """What waits for the person's roles, oldest first. For more, give the last `asked_at`."""
        _check_names(person)
        return await self._db.read(views.inbox, person, after, limit)

    async def failed(self, limit: int = 100) -> list[Run]:
        """Everybody's failed runs, for an operator's program to retry or cancel as their user."""
        return await self._db.read(views.failed, limit)

    async def delete(self, person: Person, run_id: str) -> None:
        """Delete the run's whole conversation, once it has ended. `user:` state stays."""
        _check_names(person, run_id)
        await self._db.write(requests.delete, person, run_id)

    async def check_health(self) -> None:
        """Raise an error if the database does not answer."""
        await self._db.read(Transaction.run, "SELECT version FROM graph_format")

    async def adopt(self, sessions: BaseSessionService, terms: adopting.Terms) -> None:
        """Move the App's sessions here from one of ADK's services. Each must hold a single run.

        `terms` is for pauses that declare nothing: {"node_name": {"answered_by": "manager"}}.
        """
        for listed in (await sessions.list_sessions(app_name=self._app.name)).sessions:
            which: dict[str, Any] = {"user_id": listed.user_id, "session_id": listed.id}
            if session := await sessions.get_session(app_name=self._app.name, **which):
                await self._db.write(adopting.adopt, session, terms, self._driver)
                self._worker.take_up(session.id)
                await self.wait(Person(session.user_id), session.id)
                await sessions.delete_session(app_name=self._app.name, **which)


def _prepare(db: Transaction) -> None:
    db.lock("")  # processes may start at the same time
    tables.prepare(db.connection)


def _checked(text: str, what: str) -> str:
    try:
        return checked_text(text, what)
    except UserError as error:
        raise Refused(422, str(error)) from None


def _check_names(person: Person, *names: str | None) -> None:
    for name in (person.id, *person.roles, *names):
        if name is not None and len(_checked(name, "A name or a key").encode()) > LONGEST_NAME:
            raise Refused(422, f"A name or a key is longer than {LONGEST_NAME} bytes.")


def _as_stored(message: str | types.Content) -> str:
    if isinstance(message, str):
        message = types.UserContent(_checked(message, "The text"))
    if not message.parts or any(part.function_response for part in message.parts):
        raise Refused(422, "A message must hold text or a file. To answer a pause, use `answer`.")
    return message.model_dump_json(exclude_none=True)


def _filled_in(answer: Answer) -> Answer:
    """The answer as it will be stored. A form sends null for a field that was left blank."""
    given = {name: value for name, value in answer.items() if value is not None}
    try:
        text = json.dumps(given, allow_nan=False, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError):
        raise Refused(422, "The answer is not plain JSON.") from None
    stored: Answer = json.loads(_checked(text, "The answer"))
    return stored
