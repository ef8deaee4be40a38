"""The part of a process that runs graphs: those it is handed, and those that nobody is running."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from itertools import count

from google.adk import Event
from google.genai import types

from tutorial_kit.errors import explain
from tutorial_kit.model.watching import Cost
from tutorial_kit.pauses import answers_message, open_pauses

from . import progress, requests
from .database import UNAVAILABLE, Database, Row, Slot
from .driver import Driver, Job
from .progress import Claim, Ending, Overtaken, named_pauses
from .records import Said
from .rows import is_withdrawn, reply_in
from .views import cost_in

LOOK_EVERY = 0.5  # seconds between two looks for deadlines and for the runs of dead processes
AT_ONCE = 200  # a process takes over no runs while it has this many
SUSPECT = 2  # after so many crashes with no node finished, runs are tried one at a time
MOST_ATTEMPTS = 5

log = logging.getLogger("graph_runs")


class _StorageFailed(Exception):
    """Kept apart from a node's own database errors, which do fail the run."""


class Live:
    """A run in this process, with what it has said so far. A reply's number is its position."""

    def __init__(self) -> None:
        self.said: list[tuple[int, Said]] = []
        self.stop, self._news = asyncio.Event(), asyncio.Event()
        self.is_wanted, self.has_ended = True, False

    def tell(self, number: int, said: Said) -> None:
        self.said.append((number, said))
        self._news.set()

    def end(self) -> None:
        self.has_ended = True
        self._news.set()

    async def follow(self) -> AsyncIterator[tuple[int, Said]]:
        for position in count():
            while position == len(self.said):
                if self.has_ended:
                    return
                self._news.clear()
                await self._news.wait()
            yield self.said[position]


class Worker:
    def __init__(
        self, driver: Driver, db: Database, history: int, on_event: Callable[[Event], None] | None
    ) -> None:
        self._driver, self._db, self._history, self._on_event = driver, db, history, on_event
        self.live: dict[str, Live] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._suspect: str | None = None
        self._closing = asyncio.Event()

    async def start(self) -> None:
        self.number, self._slot = await self._take_a_slot()
        await self._look()
        self._looking = asyncio.create_task(self._keep_looking())

    async def close(self, patiently: bool) -> None:
        """Runs that are cut short here stay stored, and the next process finishes them."""
        self._closing.set()
        try:
            await asyncio.wait([self._looking])
            while patiently and self._tasks:
                if (await asyncio.wait(self._tasks, timeout=5))[1]:
                    log.warning("Waiting for %d run(s) to pause or end.", len(self._tasks))
        finally:
            await self._drop_runs()
            self._slot.release()

    def take_up(self, run_id: str | None) -> None:
        if run_id in self.live:
            self.live[run_id].is_wanted = True
        elif run_id is not None:
            self.live[run_id] = live = Live()
            task = asyncio.create_task(self._work_on(run_id, live))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def _work_on(self, run_id: str, live: Live) -> None:
        try:
            while live.is_wanted:
                live.is_wanted = False
                claim = await self._db.write(progress.claim, run_id, self.number, self._history)
                if claim:
                    self.take_up(await self._advance(claim, live))
        except Overtaken:
            log.warning("Run %s has been taken over by another process.", run_id)
        except Exception as error:  # the run is still marked as running, so `_look` finds it
            log.error("Run %s was cut short. %s", run_id, " ".join(explain(error)))
        finally:
            del self.live[run_id]
            live.end()

    async def _advance(self, claim: Claim, live: Live) -> str | None:
        run, cost = claim.run, Cost()
        cost.by_model = cost_in(run)
        if run.attempts > MOST_ATTEMPTS:
            ending = Ending({}, error=f"It was cut short {MOST_ATTEMPTS} times at the same step.")
        else:
            ending = await self._run_graph(claim, live, cost)
        if ending.error:
            log.error("Run %s failed. %s", run.id, ending.error)
        return await self._db.write(progress.settle, run, ending, cost, self.number)

    async def _run_graph(self, claim: Claim, live: Live, cost: Cost) -> Ending:
        run, events = claim.run, _events_in(claim.events)
        pauses = named_pauses(events)
        answers = progress.ready(pauses, claim.answers)
        can_stop = not is_withdrawn(claim.answers)  # after a withdrawal, the graph tidies up
        if run.cancelling and can_stop:
            return Ending(pauses, was_stopped=True)
        message = None  # after a crash, ADK needs only the run's events
        if answers:
            message = answers_message((pauses[name], answer) for name, answer in answers.items())
        elif not events:
            message = types.Content.model_validate_json(run.message)
        positions, replies = count(len(events)), sum(bool(row.reply) for row in claim.events)

        async def keep(event: Event) -> None:
            mark = self._driver.marks([event]).get(event.node_info.path)
            try:
                cancelling = await self._db.write(
                    progress.keep, run, next(positions), event, mark, cost
                )
            except UNAVAILABLE as error:
                raise _StorageFailed(error) from error
            if cancelling and not event.long_running_tool_ids:
                live.stop.set()

        def show(event: Event) -> None:
            nonlocal replies
            if self._on_event:
                self._on_event(event)
            if text := reply_in(event):
                live.tell(replies, Said(text, is_piece=bool(event.partial)))
                replies += not event.partial

        paths = (event.node_info.path for event in events)
        job = Job(
            run.user_id,
            message,
            events,
            marks={path: row.mark for path, row in zip(paths, claim.events, strict=True) if path},
            conversation=run.conversation,
            earlier=_without_open_pauses(_events_in(claim.earlier)),
            state=claim.state,
            keep=keep,
            show=show,
            stop=live.stop if can_stop else None,
            cost=cost,
        )
        stop = await self._driver.advance(job)
        if isinstance(stop.error, Overtaken | _StorageFailed):
            raise stop.error
        if stop.error:
            return Ending({}, error=" ".join(explain(stop.error)))
        pauses = named_pauses([*events, *stop.events]) if stop.pauses else {}
        if not pauses.keys().isdisjoint(answers):
            return Ending({}, error="One of the App's plugins refused a stored answer.")
        return Ending(pauses, stop.output, was_stopped=live.stop.is_set() and stop.output is None)

    async def _keep_looking(self) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closing.wait(), LOOK_EVERY)
                return
            try:
                if not await asyncio.to_thread(self._slot.is_held):
                    await self._drop_runs()  # others may be running them by now
                    self._slot.release()
                    self.number, self._slot = await self._take_a_slot()
                await self._look()
            except Exception as error:
                log.error("The database cannot be used. %s", " ".join(explain(error)))

    async def _look(self) -> None:
        running = await self._db.read(progress.running)
        dead = set()
        for number in {run.worker for run in running} - {None, self.number}:
            if slot := await self._inherit(number):
                slot.release()
                dead.add(number)
        for run in running:
            if run.id in self.live:
                if run.cancelling:
                    self.live[run.id].stop.set()
            elif run.worker in (None, self.number, *dead):
                self._recover(run)
        room = max(0, AT_ONCE - len(self.live))
        for pause in await self._db.read(progress.overdue, time.time(), room):
            self.take_up(await self._db.write(requests.time_out, pause.run, pause.id, self.number))

    def _recover(self, run: Row) -> None:
        if len(self.live) >= AT_ONCE:
            return
        # A run that kills its process must not take the blameless ones with it every time.
        if run.attempts >= SUSPECT:
            if self._suspect in self.live:
                return
            self._suspect = run.id
            log.warning("Run %s was cut short twice. Such runs go one at a time.", run.id)
        self.take_up(run.id)

    async def _take_a_slot(self) -> tuple[int, Slot]:
        number = 1
        while (slot := await self._inherit(number)) is None:
            number += 1
        return number, slot

    async def _inherit(self, number: int) -> Slot | None:
        """Take a slot if nobody holds it, and free the runs of the process that did."""
        slot = await asyncio.to_thread(self._db.try_slot, number)
        if slot:
            try:
                await self._db.write(progress.release, number)
            except BaseException:
                slot.release()
                raise
        return slot

    async def _drop_runs(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        while self.live:  # a task that had not begun has not removed itself
            self.live.popitem()[1].end()


def _events_in(stored: Sequence[Row]) -> list[Event]:
    return [Event.model_validate_json(row.event) for row in stored]


def _without_open_pauses(events: list[Event]) -> list[Event]:
    """An earlier run that failed may have left one, and nobody can answer it any more."""
    left = {pause.id for pause in open_pauses(events)}
    return [event for event in events if left.isdisjoint(event.long_running_tool_ids or ())]
