"""Starting runs, later messages, state, what is streamed, and what it cost."""

import asyncio
import sqlite3
from contextlib import closing

import pytest
from google.adk import Agent, Context, Event
from google.adk.agents.run_config import RunConfig, StreamingMode
from google.adk.apps import App
from google.adk.events import RequestInput
from google.adk.models.llm_response import LlmResponse
from google.genai import types
from pydantic import BaseModel
from run_graphs import ALICE, BOB, MARIA, YES, Approval, app_of, paused, ran

from graph_runs import Refused, Runs, Said
from tutorial_kit import MODEL, HideDrafts
from tutorial_kit.text import UserError


async def test_a_repeated_key_returns_the_first_run(database):
    graph = Approval()
    async with Runs(graph.app, database) as one, Runs(graph.app, database) as two:
        ids = await asyncio.gather(*(runs.start(ALICE, "x", key="k") for runs in [one, two] * 3))
        assert len(set(ids)) == 1
        assert await one.start(BOB, "y", key="k") not in ids
        for other in {"message": "y"}, {"message": "x", "after": await one.start(ALICE, "z")}:
            with pytest.raises(Refused, match="another message"):
                await one.start(ALICE, key="k", **other)
    assert sorted(graph.done) == ["prepared x", "prepared y", "prepared z"]


async def test_a_later_message_waits_until_the_earlier_run_has_ended(database):
    graph = Approval()
    graph.gates["prepare"].clear()
    async with Runs(graph.app, database) as one, Runs(graph.app, database) as two:
        first = await one.start(ALICE, "a")
        later = [await two.start(ALICE, text, after=first) for text in ("yes", "b", "c")]
        before = await two.read(ALICE, later[0])
        graph.gates["prepare"].set()
        held = await two.wait(ALICE, later[0])
        assert (before.status, held.status) == ("running", "waiting")
        assert held.waiting_for == ["another run"]
        assert (await two.cancel(ALICE, later[1])).status == "cancelled"
        for run in first, later[0], later[2]:
            await one.wait(ALICE, run)
            [question] = await one.inbox(MARIA)
            assert (await one.answer(MARIA, run, question.id, YES)).status == "done"
        with pytest.raises(Refused, match="no such run"):
            await one.start(BOB, "x", after=first)
    assert graph.done == ["prepared a", "paid", "prepared yes", "paid", "prepared c", "paid"]


async def test_state_has_adks_scopes_and_history_has_a_window(database):
    def count(ctx: Context):
        keys = ["own", "user:n", "app:n", "temp:n"]
        state = {key: ctx.state.get(key, 0) + 1 for key in keys}
        turns = sum(event.author == "user" for event in ctx.session.events)
        return Event(state=state, output=[*state.values(), turns])

    async with Runs(app_of(count), database, history=2) as runs:
        first = await ran(runs)
        outputs = [(await ran(runs, after=first.id)).output for _ in range(3)]
        assert outputs == [[2, 2, 2, 1, 2], [3, 3, 3, 1, 3], [4, 4, 4, 1, 3]]
        assert (await ran(runs)).output == [1, 5, 5, 1, 1]
        assert (await ran(runs, person=BOB)).output == [1, 1, 6, 1, 1]


async def test_a_field_that_is_none_survives_a_pause(database):
    class Claim(BaseModel):
        amount: int | None
        words: str

    def read():
        claim = Claim(amount=None, words="a\x00b")
        return Event(output=claim, state={"claim": claim})

    def ask(node_input: Claim):
        return RequestInput(payload={"answered_by": "user"})

    def end(claim: Claim):
        return Event(output=claim, message=claim.words)

    async with Runs(app_of(read, ask, end), database) as runs:
        run = await ran(runs)
        run = await runs.answer(ALICE, run.id, run.pauses[0].id, {"result": "ok"})
    assert (run.output, run.replies) == ({"amount": None, "words": "a\x00b"}, ["a\x00b"])


async def test_the_stream_has_pieces_and_no_draft_and_can_be_read_again(database, model):
    noter, writer = Agent(name="noter", model=MODEL), Agent(name="writer", model=MODEL)
    model.replies |= {"noter": ["A secret."], "writer": ["Restart it."]}
    app = app_of(noter, writer, plugins=[HideDrafts(noter)])
    streaming = RunConfig(streaming_mode=StreamingMode.SSE)
    async with Runs(app, database, config=streaming) as one, Runs(app, database) as two:
        run = await one.start(ALICE, "x")

        async def heard(runs):
            return [said async for said in runs.stream(ALICE, run)]

        here, elsewhere = await asyncio.gather(heard(one), heard(two))
        assert here == [Said("Restart ", True), Said("it.", True), Said("Restart it.")]
        assert elsewhere == await heard(one) == [Said("Restart it.")]


async def test_cost_counts_failed_replies_and_adds_up_over_a_retry(model):
    def reply(reason):
        usage = types.GenerateContentResponseUsageMetadata(
            prompt_token_count=10, candidates_token_count=3
        )
        words = types.ModelContent("Some words")
        return LlmResponse(
            content=words, finish_reason=reason, usage_metadata=usage, model_version="m"
        )

    model.replies["writer"] = [reply("SAFETY"), reply("STOP")]
    async with Runs(app_of(Agent(name="writer", model=MODEL))) as runs:
        failed = await ran(runs)
        done = await runs.retry(ALICE, failed.id)
    assert (failed.status, failed.replies, failed.cost["m"].calls) == ("failed", [], 1)
    assert (done.status, done.error) == ("done", None)
    assert vars(done.cost["m"]) == {"calls": 2, "input_tokens": 20, "output_tokens": 6}


async def test_a_chat_agent_and_a_task_agent_carry_on_over_several_messages(model):
    model.replies["chatter"] = ["Hello.", "Ana."]
    async with Runs(App(name="chat", root_agent=Agent(name="chatter", model=MODEL))) as runs:
        await ran(runs, "Who am I?", after=(await ran(runs, "I am Ana")).id)
    assert model.requests[-1].texts == ["I am Ana", "Who am I?"]

    class Name(BaseModel):
        name: str

    def first(node_input: str):
        return node_input

    def greet(node_input: Name):
        return Event(message=f"Hi {node_input.name}")

    model.replies["asker"] = ["Your name?", model.call("finish_task", name="Ana")]
    asker = Agent(name="asker", model=MODEL, mode="task", output_schema=Name)
    async with Runs(app_of(first, asker, greet)) as runs:
        run = await ran(runs, "Hello")
        assert (run.replies, (await ran(runs, "Ana", after=run.id)).replies) == (
            ["Your name?"],
            ["Hi Ana"],
        )


async def test_one_user_cannot_have_too_many_runs_in_flight(database):
    graph = Approval()
    graph.gates["prepare"].clear()
    async with Runs(graph.app, database, runs_per_user=3) as runs:
        started = (runs.start(ALICE, "x", key=str(n)) for n in range(6))
        results = await asyncio.gather(*started, return_exceptions=True)
        await runs.start(BOB, "x")
        graph.gates["prepare"].set()
        assert [r.status for r in results if isinstance(r, Refused)] == [429] * 3
        await runs.wait(ALICE, next(r for r in results if isinstance(r, str)))
        assert (await ran(runs)).status == "waiting"


async def test_deleting_a_conversation_leaves_no_row_of_it():
    def remember():
        return Event(output="x", state={"own": 1})

    async with Runs(app_of(remember, *Approval().nodes)) as runs:
        run, _ = await paused(runs)
        later = await runs.start(ALICE, "y", after=run)
        for person, words in (MARIA, "no such run"), (ALICE, "Cancel it first"):
            with pytest.raises(Refused, match=words):
                await runs.delete(person, run)
        await runs.cancel(ALICE, later)
        await runs.cancel(ALICE, run)
        await runs.delete(ALICE, later)
    with closing(sqlite3.connect("runs.db")) as db:
        for table in "runs", "events", "pauses", "state":
            assert db.execute(f"SELECT * FROM graph_{table}").fetchall() == []


async def test_two_apps_in_one_database_do_not_see_each_other():
    other = Approval().app.model_copy(update={"name": "other"})
    async with Runs(Approval().app) as one, Runs(other) as two:
        run, _ = await paused(one)
        assert await two.inbox(MARIA) == []
        with pytest.raises(Refused, match="no such run"):
            await two.read(ALICE, run)


async def test_database_url_is_used_and_a_wrong_database_is_refused(monkeypatch, tmp_path):
    monkeypatch.setenv("DATABASE_URL", "sqlite:///own.db")
    async with Runs(Approval().app):
        assert (tmp_path / "own.db").exists()
    with closing(sqlite3.connect("own.db")) as db, db:
        db.execute("UPDATE graph_format SET version = 99")
    for location, words in [("own.db", "format 99"), ("mysql://x/y", "SQLite file or")]:
        with pytest.raises(UserError, match=words):
            await Runs(Approval().app, location).__aenter__()
