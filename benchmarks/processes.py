"""Whole commands, timed from start to exit."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

import sqlalchemy as sa

from report import Report, Row
from stand_in import StandIn
from storefront.tables import ledger
from support_desk import database
from tutorial_kit import catalog
from workload import CONCURRENCY, prepare

HERE = Path(__file__).resolve().parent
BIN = Path(sys.executable).parent
DESK = BIN / "support-desk"
BATCH: list[object] = [DESK, "batch", "tickets.csv", "--concurrency", CONCURRENCY]


class Timing(NamedTuple):
    seconds: float
    megabytes: float
    output: bytes


def _time(command: list[object], folder: Path) -> Timing:
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=output)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if process.returncode:
            raise RuntimeError(f"{command} failed")
        output.seek(0)
        return Timing(
            seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3), output.read()
        )


def _alternate(commands: list[list[object]], folder: Path) -> list[float]:
    """Median milliseconds of each, taking turns so that they share the machine's moods."""
    rounds = [[_time(command, folder).seconds for command in commands] for _ in range(7)]
    return [1000 * median(column) for column in zip(*rounds, strict=True)]


def _batch(
    server: StandIn, folder: Path, size: int, command: list[object]
) -> tuple[Timing, object]:
    """Its timing, and the work that it did: model calls, refunds and dollars."""
    server.requests.clear()
    timing = _time(command, prepare(folder, size))
    with database.connect(str(folder / "desk.db")).connect() as db:
        paid = db.execute(sa.select(sa.func.count(), sa.func.sum(ledger.c.amount))).one()
    return timing, (len(server.requests), *paid)


async def batches(server: StandIn, folder: Path, report: Report) -> None:
    baselines = {
        "LangGraph with its SQLite checkpointer": ("on_langgraph.py", 1),
        "a plain Runner with SqliteSessionService": ("plain_runner.py", 2),
    }
    rounds: dict[str, list[Row]] = {name: [] for name in baselines}
    for turn in range(3):
        ours, work = _batch(server, folder / f"desk{turn}", 1000, BATCH)
        for name, (file, target) in baselines.items():
            command: list[object] = [sys.executable, HERE / file]
            theirs, their_work = _batch(server, folder / f"{file}{turn}", 1000, command)
            what = f"`batch` of 1,000, against {name}"
            if errors := sum(json.loads(theirs.output).values()):
                what += f" (which failed {errors})"
            elif their_work != work:
                raise RuntimeError(f"{name} did other work: {their_work}, not {work}")
            rounds[name].append(Row(what, ours.seconds, theirs.seconds, "s", target))
    report.rows += [sorted(rows, key=lambda row: row.ratio)[1] for rows in rounds.values()]


async def scale(server: StandIn, folder: Path, report: Report) -> None:
    sizes = {"before": 1000, "large": 10_000, "1000": 1000}
    before, large, after = (_batch(server, folder / k, n, BATCH)[0] for k, n in sizes.items())
    growth = large.seconds / 10 / mean([before.seconds, after.seconds])
    report.limits.append(
        Row("Time per ticket in a batch of 10,000, over that of 1,000", growth, 1.2, "×")
    )
    report.limits.append(Row("Memory for a batch of 10,000", large.megabytes, 400, "MB"))

    crowded = folder / "crowded.db"
    shutil.copy(folder / "1000" / "desk.db", crowded)
    with database.connect(str(crowded)).begin() as db:
        done = db.execute(
            sa.select(database.tickets).where(database.tickets.c.status == "resolved")
        ).first()
        assert done is not None
        copies = [done._asdict() | {"number": n, "id": f"old-{n}"} for n in range(2000, 101_000)]
        db.execute(database.tickets.insert(), copies)
    few, many = _alternate([[DESK, "pending"], [DESK, "pending", "--db", crowded]], folder / "1000")
    what = "`pending` with 100,000 stored, over 1,000 stored (the same tickets wait)"
    report.limits.append(Row(what, many / few, 1.2, "×"))


async def start_up(server: StandIn, folder: Path, report: Report) -> None:
    python, graphs = sys.executable, BIN / "adk-graphs"
    scripts: list[list[object]] = [
        [python, HERE / "bare_script.py"],
        [python, catalog.find("01")],
        [graphs, "run", "01"],
    ]
    bare, direct, launched = _alternate(scripts, folder)
    report.rows.append(
        Row("`python 01_sequential.py`, against a bare ADK script", direct, bare, "ms", 1 / 1.1)
    )
    report.rows.append(
        Row("`adk-graphs run 01`, against a bare ADK script", launched, bare, "ms", 1)
    )

    quick: dict[str, list[object]] = {
        "adk-graphs --help": [graphs, "--help"],
        "adk-graphs list": [graphs, "list"],
        "support-desk --help": [DESK, "--help"],
        "support-desk pending": [DESK, "pending"],
        "support-desk refunds": [DESK, "refunds"],
    }
    _batch(server, folder / "quick", 100, BATCH)
    importing: list[object] = [python, "-c", "from google.adk import Runner, Workflow"]
    adk, *times = _alternate([importing, *quick.values()], folder / "quick")
    for name, ms in zip(quick, times, strict=True):
        report.rows.append(Row(f"`{name}`, against importing ADK", ms, adk, "ms", 2))
