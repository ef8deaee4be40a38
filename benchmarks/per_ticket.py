"""What one ticket costs, measured in a warm process."""

import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple
from uuid import uuid4

from google.adk import Event, Runner
from google.adk.sessions import InMemorySessionService
from google.genai import types

from report import Report, Row
from stand_in import StandIn, by_rule
from storefront.sample import sample_shop
from support_desk import database
from support_desk.desk import Desk
from support_desk.tickets import NewTicket, Tickets
from tool_agent import build_agent, play_ideal_model
from tutorial_kit import answer_message, catalog, user_message
from workload import prepare

REPEATS = 5
PATHS = {
    "Automatic refund": "Please refund $10, it came scratched.",
    "Refund for a manager": "I was charged twice and need a refund of $150.",
    "Billing question": "Why is there an extra fee on my invoice?",
    "Shipping": "Where is my package for order #8305?",
    "Technical, first step": "The application crashes every time I upload photos.",
    "General": "What are your opening hours?",
    "General, by the classifier": "Do you sell gift cards?",
}


class Cost(NamedTuple):
    calls: float
    bytes: float
    ms: float


async def _measure(server: StandIn, work: Awaitable[object]) -> Cost:
    calls, sent, start = len(server.requests), server.bytes, time.perf_counter()
    await work
    return Cost(
        len(server.requests) - calls, server.bytes - sent, 1000 * (time.perf_counter() - start)
    )


def _typical(costs: list[Cost]) -> Cost:
    return Cost(*map(median, zip(*costs, strict=True)))


def _runner(build: Callable[..., Any]) -> Runner:
    sessions = InMemorySessionService()
    return Runner(node=build(sample_shop()), session_service=sessions, auto_create_session=True)


def _graph() -> Runner:
    return _runner(catalog.load(catalog.find("09")).build_workflow)


async def _send(runner: Runner, message: types.Content, session: str = "") -> list[Event]:
    run = runner.run_async(user_id="bob", session_id=session or uuid4().hex, new_message=message)
    return [event async for event in run]


async def against_an_agent(server: StandIn, folder: Path, report: Report) -> None:
    server.respond = lambda request: (play_ideal_model if "tools" in request else by_rule)(request)
    for path, text in PATHS.items():
        runners = _graph(), _runner(build_agent)
        pairs = [
            [await _measure(server, _send(runner, user_message(text))) for runner in runners]
            for _ in range(REPEATS)
        ]
        ours, theirs = (_typical(list(side)) for side in zip(*pairs, strict=True))
        report.paths[path] = [Row("", a, b) for a, b in zip(ours, theirs, strict=True)]


async def resuming(server: StandIn, folder: Path, report: Report) -> None:
    resumed, rerun, message = [], [], user_message(PATHS["Refund for a manager"])
    for _ in range(REPEATS):
        runner = _graph()
        pause = min((await _send(runner, message, "s"))[-1].long_running_tool_ids or [""])
        rerun.append(await _measure(server, _send(runner, message)))
        answer = _send(runner, answer_message(pause, {"approved": True}), "s")
        resumed.append(await _measure(server, answer))
    ours, theirs = _typical(resumed), _typical(rerun)
    what = f"Resuming an approval ({ours.calls:.0f} model calls), against running the graph again"
    report.rows.append(Row(what, ours.ms, theirs.ms, "ms", target=10))


async def desk_overhead(server: StandIn, folder: Path, report: Report) -> None:
    tickets = Tickets(database.connect(str(prepare(folder / "one", REPEATS) / "desk.db")))
    desk, worst = Desk(tickets), 0.0

    async def submit(new: NewTicket) -> None:
        await desk.advance(tickets.accept([new])[new.id])

    for text in PATHS.values():
        new = [NewTicket(uuid4().hex, str(10_000 + n), text) for n in range(REPEATS)]
        cost = _typical([await _measure(server, submit(ticket)) for ticket in new])
        worst = max(worst, cost.ms - cost.calls * server.latency * 1000)
    report.limits.append(
        Row("One ticket through the desk, beyond its model time (worst path)", worst, 30, "ms")
    )
