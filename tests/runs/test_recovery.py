"""Failures, interruptions and deploys, in one process. test_two_servers.py kills real ones."""

import asyncio
import sys
import time
from contextlib import suppress
from types import ModuleType

import pytest
import sqlalchemy as sa
from google.adk import Context
from google.adk.workflow import node
from run_graphs import ALICE, MARIA, YES, Approval, app_of, paused, ran, until

from graph_runs import Runs
from graph_runs.worker import MOST_ATTEMPTS
from harness import new_postgres


async def test_a_failed_run_says_so_and_a_retry_repeats_no_finished_node(database):
    graph = Approval()
    graph.broken.add("pay")
    async with Runs(graph.app, database) as runs:
        run, pause = await paused(runs)
        failed = await runs.answer(MARIA, run, pause, YES)
        assert (failed.status, failed.error) == ("failed", "RuntimeError: pay is down")
        assert [(listed.user, listed.id) for listed in await runs.failed()] == [("alice", run)]
        graph.broken.clear()
        assert [(await runs.retry(ALICE, run)).status for _ in "12"] == ["done"] * 2
    assert graph.done == ["prepared x", "paid"]


async def interrupted(app, database, work):
    with suppress(asyncio.CancelledError):
        async with Runs(app, database) as runs:
            result = await work(runs)
            await asyncio.sleep(0.1)
            raise asyncio.CancelledError
    return result


async def test_an_interrupted_run_is_finished_unasked(database):
    graph = Approval()
    graph.gates["prepare"].clear()
    run = await interrupted(graph.app, database, lambda runs: runs.start(ALICE, "x"))
    graph.gates["prepare"].set()
    async with Runs(graph.app, database) as runs:
        assert (await runs.wait(ALICE, run)).replies == ["We are on it."]
    assert graph.done == ["prepared x"]


async def test_a_run_that_never_gets_past_a_step_is_given_up():
    graph = Approval()
    graph.gates["prepare"].clear()
    run = await interrupted(graph.app, None, lambda runs: runs.start(ALICE, "x"))
    for _ in range(MOST_ATTEMPTS - 1):
        await interrupted(graph.app, None, lambda runs: runs.read(ALICE, run))
    async with Runs(graph.app) as runs:
        assert "cut short 5 times" in (await until(runs, run, "failed")).error
        graph.gates["prepare"].set()
        assert (await runs.retry(ALICE, run)).status == "waiting"


@pytest.mark.parametrize("change", ["graph", "node", "removed"])
async def test_a_changed_graph_is_reported_and_the_old_one_still_finishes(change):
    graph = Approval()
    prepare, ask, pay = graph.nodes
    changed = {
        "graph": app_of(prepare, ask, pay, name="renamed"),
        "node": app_of(node(prepare, name="renamed"), ask, pay),
        "removed": app_of(ask, pay),
    }[change]
    async with Runs(graph.app) as runs:
        run, pause = await paused(runs)
    async with Runs(changed) as runs:
        assert (
            "The graph has changed at graph/" in (await runs.answer(MARIA, run, pause, YES)).error
        )
    async with Runs(app_of(prepare, ask, node(pay, name="new_after_the_pause"))) as runs:
        assert (await runs.retry(ALICE, run)).status == "done"
    assert graph.done == ["prepared x", "paid"]


async def test_a_renamed_child_of_a_dynamic_node_is_reported(monkeypatch):
    graph = Approval()
    monkeypatch.setitem(sys.modules, "their_graph", module := ModuleType("their_graph"))

    @node(rerun_on_resume=True)
    async def loop(ctx: Context, node_input: str):
        return await ctx.run_node(graph.nodes[1], await ctx.run_node(module.child, node_input))

    module.child = node(graph.nodes[0], name="old_child")
    async with Runs(app_of(loop)) as runs:
        run, pause = await paused(runs)
    module.child = node(graph.nodes[0], name="new_child")
    async with Runs(app_of(loop)) as runs:
        assert "at graph/loop/old_child" in (await runs.answer(MARIA, run, pause, YES)).error
    assert graph.done == ["prepared x"]


async def test_an_answer_from_a_machine_whose_clock_is_behind(monkeypatch):
    async with Runs(Approval().app) as runs:
        run, pause = await paused(runs)
        real = time.time
        monkeypatch.setattr("time.time", lambda: real() - 60)
        assert (await runs.answer(MARIA, run, pause, YES)).status == "done"


async def test_a_process_that_loses_its_connections_carries_on():
    graph = Approval()
    graph.gates["prepare"].clear()
    with new_postgres() as url:
        async with Runs(graph.app, url) as one, Runs(graph.app, url) as two:
            run = await one.start(ALICE, "x")
            await asyncio.sleep(0.1)
            with sa.create_engine(url, poolclass=sa.NullPool).connect() as db:
                db.exec_driver_sql(
                    "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
                    "WHERE datname = current_database() AND pid != pg_backend_pid()"
                )
            await asyncio.sleep(0.3)
            graph.gates["prepare"].set()
            assert (await two.wait(ALICE, run)).replies == ["We are on it."]
            assert (await ran(one)).status == "waiting"
