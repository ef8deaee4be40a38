"""The HTTP service against `adk api_server`, and graph_runs as its database grows."""

import asyncio
import json
import socket
import sqlite3
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median
from subprocess import DEVNULL
from typing import Any
from uuid import uuid4

import httpx
from google.adk import Event, Runner, Workflow
from google.adk.apps import App
from google.adk.events import RequestInput
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.adk.workflow import START
from google.genai import types

from graph_runs import Person, Runs
from report import Report, Row
from stand_in import StandIn
from tutorial_kit import catalog

NEXT_STEPS = catalog.find("http_service").parent
AT_ONCE, RUNS = 64, 640
ALICE, MARIA = Person("alice"), Person("maria", ["manager"])

Request = Callable[[str], tuple[str, dict[str, Any]]]  # a user's path and body


def _ours(user: str) -> tuple[str, dict[str, Any]]:
    return "/runs", {"text": "It crashes"}


def _theirs(user: str) -> tuple[str, dict[str, Any]]:
    message = {"role": "user", "parts": [{"text": "It crashes"}]}
    session = {"app_name": "visits", "user_id": user, "session_id": uuid4().hex}
    return "/run_sse", {**session, "new_message": message, "streaming": True}


@contextmanager
def _server(arguments: list[object], folder: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    folder.mkdir()
    command = [sys.executable, "-m", *map(str, arguments), "--port", str(port)]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, stdin=DEVNULL, stdout=log, stderr=log)
    try:
        while process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.terminate()
        process.wait()


async def _seconds_for(url: str, request: Request, runs: int) -> tuple[float, int]:
    """The time to take each run to its first pause, and how many failed."""
    left, failures = iter(range(runs)), []

    async def client(user: str, http: httpx.AsyncClient) -> None:
        async with http:
            for _ in left:
                path, body = request(user)
                response = await http.post(path, json=body)
                if "try this first" not in response.text or '"error"' in response.text:
                    failures.append(response.text)

    clients = {
        user: httpx.AsyncClient(
            base_url=url, timeout=120, verify=False, headers={"Authorization": f"Bearer {user}"}
        )
        for user in (f"user{n}" for n in range(AT_ONCE))
    }
    start = time.perf_counter()
    await asyncio.gather(*(client(user, http) for user, http in clients.items()))
    return time.perf_counter() - start, len(failures)


async def service(server: StandIn, folder: Path, report: Report) -> None:
    ours: list[object] = ["uvicorn", "--app-dir", NEXT_STEPS, "http_service:api"]
    theirs: list[object] = ["google.adk.cli", "api_server", NEXT_STEPS, "--auto_create_session"]
    theirs += ["--session_service_uri", "sqlite:///runs.db", "--artifact_service_uri", "memory://"]
    rounds = []
    for turn in range(3):
        what = f"The HTTP service, {RUNS} runs with {AT_ONCE} at once, against `adk api_server`"
        seconds = []
        for name, arguments, request in ("ours", ours, _ours), ("theirs", theirs, _theirs):
            with _server(arguments, folder / f"{name}{turn}") as url:
                await _seconds_for(url, request, 2)  # the first run imports the model's client
                server.requests.clear()
                taken, failed = await _seconds_for(url, request, RUNS)
            seconds.append(taken)
            if failed and name == "theirs":
                what += f" (which failed {failed})"
            elif failed or len(server.requests) != 2 * RUNS:
                raise RuntimeError(f"{name}: {failed} failed, {len(server.requests)} model calls")
        rounds.append(Row(what, seconds[0], seconds[1], "s"))
    report.rows.append(sorted(rounds, key=lambda row: row.ratio)[1])


def _echo(node_input: str) -> Event:
    return Event(message=f"You said: {node_input}", output=node_input, state={"last": node_input})


def _ask(node_input: str) -> RequestInput:
    return RequestInput(message=node_input, payload={"answered_by": "manager"})


def _app(chain: tuple[Any, ...] = (_echo,)) -> App:
    return App(name="bench", root_agent=Workflow(name="bench", edges=[(START, *chain)]))


async def _seconds(work: Awaitable[object]) -> float:
    start = time.perf_counter()
    await work
    return time.perf_counter() - start


async def _turn(runs: Runs, after: str | None = None, person: Person = ALICE) -> str:
    return (await runs.wait(person, await runs.start(person, "Hello", after=after))).id


async def conversation(server: StandIn, folder: Path, report: Report) -> None:
    app, sessions = _app(), SqliteSessionService(str(folder / "plain.db"))
    runner = Runner(app=app, session_service=sessions, auto_create_session=True)

    async def plain(session: str) -> None:
        message = types.UserContent("Hello")
        async for _ in runner.run_async(user_id="alice", session_id=session, new_message=message):
            pass

    times: dict[str, list[list[float]]] = {"ours": [], "plain": []}
    async with Runs(app, folder / "turns.db") as runs:
        for _ in range(5):
            first = await _turn(runs)
            times["ours"].append([await _seconds(_turn(runs, first)) for _ in range(301)])
            times["plain"].append([await _seconds(plain(first)) for _ in range(302)][1:])
    ours, theirs = (
        median(t for turns in side for t in turns[296:301])
        / median(t for turns in side for t in turns[6:11])
        for side in times.values()
    )
    figure = f"{ours:.2f}× (plain ADK on SQLite: {theirs:.1f}×)"
    report.figures["`graph_runs`: turn 300 of a conversation, over turn 10"] = figure


def _copy_runs(path: Path, total: int) -> None:
    """Multiply the one stored run. Every tenth copy is still waiting."""
    with closing(sqlite3.connect(path)) as db, db:
        for table in "graph_runs", "graph_events", "graph_pauses":
            cursor = db.execute(f"SELECT * FROM {table}")
            names, rows = [column[0] for column in cursor.description], cursor.fetchall()
            for n in range(1, total):
                own = {"run": n, "conversation": n, "id": n, "user_id": n, "asked_at": n}
                own |= {"is_open": n % 10 == 0}
                ended = {"status": "done"} if n % 10 else {}
                copies = [
                    [(own | ended).get(k, v) for k, v in zip(names, row, strict=True)]
                    for row in rows
                ]
                db.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(names))})", copies)


async def inbox(server: StandIn, folder: Path, report: Report) -> None:
    app, paths = _app((_echo, _ask)), {size: folder / f"{size}.db" for size in (1000, 100_000)}
    for size, path in paths.items():
        async with Runs(app, path) as runs:
            await _turn(runs)
        _copy_runs(path, size)
    async with Runs(app, paths[1000]) as few, Runs(app, paths[100_000]) as many:
        assert len(await few.inbox(MARIA)) == len(await many.inbox(MARIA)) == 100
        rounds = [[await _seconds(runs.inbox(MARIA)) for runs in (few, many)] for _ in range(99)]
    small, large = map(median, zip(*rounds, strict=True))
    what = "`graph_runs`: a page of the inbox with 100,000 runs stored, over 1,000 (a tenth wait)"
    report.figures[what] = f"{large / small:.2f}×"


async def memory(server: StandIn, folder: Path, report: Report) -> None:
    command = [sys.executable, __file__, folder / "memory.db"]
    early, late = json.loads(subprocess.check_output(list(map(str, command))))
    what = "`graph_runs`: memory in use after 1,000 and after 10,000 finished runs"
    report.figures[what] = f"{early:.0f} MB and {late:.0f} MB"


async def _finish_many(database: str) -> list[float]:
    """In a process of its own. The figure is Linux's resident size."""
    megabytes = []
    async with Runs(_app(), database) as runs:
        for done in range(50, 10_001, 50):
            await asyncio.gather(*(_turn(runs, person=Person(f"{done}-{n}")) for n in range(50)))
            if done in (1000, 10_000):
                megabytes.append(int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6)
    return megabytes


if __name__ == "__main__":
    print(json.dumps(asyncio.run(_finish_many(sys.argv[1]))))
