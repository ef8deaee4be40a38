"""Who may answer a pause, until when, and what a second answer does."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest
from google.adk import Agent, Context, Event
from google.adk.events import RequestInput
from google.adk.models.llm_response import LlmResponse
from google.adk.workflow import JoinNode, node
from google.genai import types
from run_graphs import (
    ALICE,
    BOB,
    MARIA,
    NO,
    OMAR,
    YES,
    Approval,
    Decision,
    app_of,
    paused,
    ran,
    until,
)

from graph_runs import Person, Refused, Runs
from tutorial_kit import MODEL, withdrawn
from tutorial_kit.pauses import WITHDRAWN

OWN = {"answered_by": "user"}


async def refusal(request):
    with pytest.raises(Refused) as caught:
        await request
    return caught.value.status


async def test_only_the_role_reads_and_answers_its_pause(database):
    graph = Approval()
    async with Runs(graph.app, database) as runs:
        run, pause = await paused(runs)
        own = await runs.read(ALICE, run)
        assert (own.status, own.pauses, own.waiting_for) == ("waiting", [], ["manager"])
        assert "Secret" not in repr(own)
        for person in ALICE, BOB, Person("alice", ["manager"]), Person("bob", ["user", "man"]):
            assert await refusal(runs.answer(person, run, pause, YES)) == 404
            assert await runs.inbox(person) == []
        assert await refusal(runs.read(BOB, run)) == 404
        assert [said async for said in runs.stream(MARIA, run)] == []
        assert [q.message for q in await runs.inbox(MARIA)] == ["Secret: x?"]

        seen = await runs.answer(MARIA, run, pause, YES | {"note": "Secret too"})
        assert (seen.status, seen.replies, seen.output) == ("done", [], None)
        [record] = seen.answered
        assert (record.answerer, record.answer["approved"]) == ("maria", True)
        assert datetime.now(UTC) - record.answered_at < timedelta(minutes=5)
        own = await runs.read(ALICE, run)
        assert (own.replies, own.answered) == (["We are on it.", "paid"], [])
        assert await runs.inbox(MARIA) == []
    assert graph.done == ["prepared x", "paid"]


async def test_no_role_answers_the_users_own_pause():
    async with Runs(Approval(**OWN).app) as runs:
        run = await ran(runs)
        for person in MARIA, Person("bob", ["user"]):
            assert await refusal(runs.answer(person, run.id, run.pauses[0].id, YES)) == 404
        assert (await runs.answer(ALICE, run.id, run.pauses[0].id, YES)).replies[-1] == "paid"


def test_roles_given_as_one_string_are_refused():
    with pytest.raises(TypeError, match="list"):
        Person("maria", "manager")


@pytest.mark.parametrize(
    ("terms", "words"),
    [
        ({"answered_by": None}, 'payload={"answered_by": "user"}'),
        ({"deadline_seconds": 5}, "`at_deadline` must hold"),
        ({"at_deadline": NO}, "`deadline_seconds` must be"),
        ({"deadline_seconds": 5, "at_deadline": {"approved": "no"}}, "does not fit"),
        ({"if_withdrawn": {"choice": "x"}}, "`if_withdrawn` does not fit"),
        ({"if_withdrawm": NO}, "did not mean `if_withdrawn`"),
        ({"deadline": 1, "on_deadline": NO}, "did not mean `at_deadline`"),
        ({"answered_by": "User"}, "small letters"),
    ],
)
async def test_a_wrong_declaration_fails_the_run_and_says_what_to_write(terms, words):
    async with Runs(Approval(**terms).app) as runs:
        run = await ran(runs)
        assert (run.status, run.pauses, await runs.inbox(MARIA)) == ("failed", [], [])
        assert words in run.error
        # Its pause is still open in ADK's eyes, which must not block the conversation.
        assert (await ran(runs, after=run.id)).replies == ["We are on it."]


async def test_a_malformed_answer_spoils_nothing(database):
    async with Runs(Approval().app, database) as runs:
        run, pause = await paused(runs)
        notes = [float("nan"), "\ud800", "a" * 30_000, {1}]
        wrong = [{}, {"approved": "yes"}, {"approved": None}, YES | {WITHDRAWN: True}]
        for answer in wrong + [YES | {"note": note} for note in notes]:
            assert await refusal(runs.answer(MARIA, run, pause, answer)) == 422
        assert await refusal(runs.answer(MARIA, run, "a\x00", YES)) == 422
        assert (await runs.answer(MARIA, run, pause, YES | {"note": "a\x00"})).status == "done"


async def test_of_racing_answers_the_first_stands_and_may_be_repeated(database):
    graph = Approval()
    async with Runs(graph.app, database) as one, Runs(graph.app, database) as two:
        run, pause = await paused(one)
        tries = [(one, MARIA, YES), (two, OMAR, NO), (two, MARIA, YES), (one, OMAR, NO)]
        sent = (runs.answer(person, run, pause, answer) for runs, person, answer in tries)
        results = await asyncio.gather(*sent, return_exceptions=True)
    won = ["done", 409] if graph.done[1] == "paid" else [409, "done"]
    assert ([result.status for result in results], len(graph.done)) == (won * 2, 2)


async def test_an_answer_reaches_its_own_run_in_a_conversation_of_several():
    graph = Approval(**OWN)
    async with Runs(graph.app) as runs:
        first = await ran(runs, "a")
        await runs.answer(ALICE, first.id, first.pauses[0].id, NO)
        second = await ran(runs, "b", after=first.id)
        graph.broken.add("pay")
        assert (await runs.answer(ALICE, second.id, second.pauses[0].id, YES)).status == "failed"
        graph.broken.clear()
        assert (await runs.answer(ALICE, second.id, second.pauses[0].id, YES)).status == "done"
    assert graph.done == ["prepared a", "refused", "prepared b", "paid"]


async def test_an_old_answer_never_answers_a_new_question_with_the_same_id():
    def ask():
        return RequestInput(interrupt_id="id", response_schema=Decision, payload=OWN)

    def end(node_input: Decision):
        return node_input

    async with Runs(app_of(ask, node(ask, name="ask_again"), end)) as runs:
        run = await ran(runs)
        await runs.answer(ALICE, run.id, "id", YES)
        run = await runs.answer(ALICE, run.id, "id", YES)
        assert [pause.id for pause in run.pauses] == ["id~2"]
        assert (await runs.answer(ALICE, run.id, "id~2", NO)).output["approved"] is False


async def test_parallel_pauses_may_be_answered_at_once(database):
    def ask_user():
        return RequestInput(response_schema=Decision, payload=OWN)

    def ask_manager():
        return RequestInput(response_schema=Decision, payload={"answered_by": "manager"})

    def count(node_input: dict):
        return Event(message=f"{sum(d['approved'] for d in node_input.values())} said yes")

    async with Runs(
        app_of((ask_user, ask_manager), JoinNode(name="join"), count), database
    ) as runs:
        run = await ran(runs)
        [theirs] = await runs.inbox(MARIA)
        assert run.waiting_for == ["manager", "user"]
        await asyncio.gather(
            runs.answer(ALICE, run.id, run.pauses[0].id, YES),
            runs.answer(MARIA, run.id, theirs.id, YES),
        )
        assert (await runs.wait(ALICE, run.id)).replies == ["2 said yes"]


async def test_two_confirmations_of_one_turn_reach_the_graph_together(model):
    done = []

    def close(number: str, tool_context: Context) -> str:
        if tool_context.tool_confirmation is None:
            tool_context.request_confirmation(hint=f"Close {number}?", payload=OWN)
            tool_context.actions.skip_summarization = True
            return "asked"
        done.append((number, tool_context.tool_confirmation.confirmed))
        return "ok"

    calls = types.ModelContent([model.call("close", number=n) for n in "12"])
    model.replies["clerk"] = [LlmResponse(content=calls), "Done."]
    async with Runs(app_of(Agent(name="clerk", model=MODEL, tools=[close]))) as runs:
        run = await ran(runs)
        first, second = sorted(run.pauses, key=lambda pause: pause.message)
        half = await runs.answer(ALICE, run.id, first.id, {"confirmed": True})
        assert (half.status, half.pauses, done) == ("waiting", [second], [])
        assert (await runs.answer(ALICE, run.id, second.id, {"confirmed": False})).status == "done"
    assert sorted(done) == [("1", True), ("2", False)]


async def test_a_deadline_fires_once_after_a_restart_with_two_processes(database):
    graph = Approval(deadline_seconds=0.3, at_deadline=NO)
    async with Runs(graph.app, database) as runs:
        run = (await ran(runs)).id
    await asyncio.sleep(0.3)
    async with Runs(graph.app, database) as one, Runs(graph.app, database) as two:
        await until(one, run, "done")
        [record] = (await two.read(MARIA, run)).answered
        assert (record.answer, record.answerer) == (NO, None)
        with pytest.raises(Refused, match="deadline has passed"):
            await two.answer(MARIA, run, record.id, YES)
    assert graph.done == ["prepared x", "refused"]


async def test_an_answer_after_the_deadline_is_late_even_before_it_fires(monkeypatch):
    monkeypatch.setattr("graph_runs.worker.LOOK_EVERY", 3600)
    async with Runs(Approval(deadline_seconds=0, at_deadline=NO).app) as runs:
        run, pause = await paused(runs)
        assert await refusal(runs.answer(MARIA, run, pause, YES)) == 409


async def test_cancelling_a_paused_run_runs_nothing_more(database):
    graph = Approval()
    async with Runs(graph.app, database) as runs:
        run, pause = await paused(runs)
        assert await refusal(runs.cancel(MARIA, run)) == 404
        assert [(await runs.cancel(ALICE, run)).status for _ in "12"] == ["cancelled"] * 2
        with pytest.raises(Refused, match="was withdrawn"):
            await runs.answer(MARIA, run, pause, YES)
        assert await runs.inbox(MARIA) == []
        assert (await ran(runs, "y", after=run)).waiting_for == ["manager"]
    assert graph.done == ["prepared x", "prepared y"]


async def test_a_graph_can_tidy_up_after_a_withdrawal():
    def tidy(ctx: Context):
        return Event(message="withdrawn" if withdrawn(ctx) else "decided")

    async with Runs(app_of(*Approval(if_withdrawn=NO).nodes[:2], tidy)) as runs:
        run = await runs.cancel(ALICE, (await paused(runs))[0])
        assert (run.status, run.replies[-1]) == ("cancelled", "withdrawn")


async def test_another_process_can_cancel_a_running_run(database):
    graph = Approval()
    graph.gates["prepare"].clear()
    async with Runs(graph.app, database) as one, Runs(graph.app, database) as two:
        run = await one.start(ALICE, "x")
        await asyncio.sleep(0.05)
        assert (await two.cancel(ALICE, run)).status == "cancelled"
    assert graph.done == []


async def test_an_answer_is_carried_out_whole(database):
    graph = Approval()
    graph.gates["pay"].clear()
    async with Runs(graph.app, database) as runs:
        run, pause = await paused(runs)
        answering = asyncio.create_task(runs.answer(MARIA, run, pause, YES))
        await until(runs, run, "running")
        during = await refusal(runs.cancel(ALICE, run))
        graph.gates["pay"].set()
        assert (during, (await answering).status) == (409, "done")
        assert await refusal(runs.cancel(ALICE, run)) == 409


async def test_the_inbox_is_oldest_first_and_comes_in_pages(database):
    async with Runs(Approval().app, database) as runs:
        for text in "abc":
            await paused(runs, text)
        first = await runs.inbox(MARIA, limit=2)
        rest = await runs.inbox(MARIA, after=first[-1].asked_at)
    assert [[q.message[-2] for q in page] for page in (first, rest)] == [["a", "b"], ["c"]]
