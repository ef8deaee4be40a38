"""Pauses"""

import asyncio

import pytest
from google.adk import Context, Event
from google.adk.apps import App
from google.adk.events import RequestInput
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.adk.workflow import DEFAULT_ROUTE, START, JoinNode, node

from harness import Chat
from traps import ask, billing, chat, echo, graph, pay, rules, run
from tutorial_kit import GuardPauses, open_pauses


async def test_code_after_yield():
    """It pays before anyone approves

    Code after `yield RequestInput(...)` runs at once. Effects belong in the next node, which is
    given the answer.
    """
    paid = []

    def send_money():
        paid.append(1)

    # Wrong
    def refund():
        yield RequestInput(message="Refund $150?")
        send_money()

    edges = [(START, refund)]
    assert (await run(edges)).pause and paid == [1]
    assert rules(edges) == {"effect-after-pause"}

    # Right
    def refund(node_input: dict):
        if node_input["approved"]:
            send_money()

    edges = [(START, ask, refund)]
    assert (await run(edges)).pause and paid == [1]
    assert not rules(edges)


async def test_run_node_needs_rerun():
    """`ctx.run_node` raises, or `ctx.resume_inputs` is never read

    Both need `rerun_on_resume=True`. Without it, a node does not run again after a pause, and the
    answer becomes its output.
    """

    # Wrong
    async def parent(ctx: Context):
        return await ctx.run_node(billing)

    with pytest.raises(ValueError, match="rerun_on_resume"):
        await run([(START, parent)])
    assert rules([(START, parent)]) == {"missing-rerun"}

    # Right
    @node(rerun_on_resume=True)
    async def parent(ctx: Context):
        return await ctx.run_node(billing)

    assert (await run([(START, parent)])).output == "billing"
    assert not rules([(START, parent)])


async def test_request_thrown_away():
    """The run does not pause

    Making a `RequestInput` or an `Event` does nothing until the node returns or yields it.
    Likewise, `ctx.run_node` does nothing until it is awaited.
    """

    # The trap
    def question():
        RequestInput(message="OK?")

    assert (await run([(START, question, pay)])).output == "paid"
    assert rules([(START, question, pay)]) == {"thrown-away"}

    # The cure
    def question():
        return RequestInput(message="OK?")

    assert (await run([(START, question, pay)])).nodes == ["question"]
    assert not rules([(START, question, pay)])


async def test_answer_under_another_id():
    """The same question comes back after every answer

    `ctx.resume_inputs` holds each answer under its pause's `interrupt_id`. Read the id that you
    asked with.
    """

    async def asks_again(review):
        session = chat([(START, review)])
        return bool((await session.answer(await session.say("go"), approved=True)).pause)

    # The trap
    @node(rerun_on_resume=True)
    def review(ctx: Context):
        if "approval" in ctx.resume_inputs:
            return "answered"
        return RequestInput(message="OK?", interrupt_id="review")

    assert await asks_again(review)
    assert rules([(START, review)]) == {"pause-id-mismatch"}

    # The cure
    @node(rerun_on_resume=True)
    def review(ctx: Context):
        if "review" in ctx.resume_inputs:
            return "answered"
        return RequestInput(message="OK?", interrupt_id="review")

    assert not await asks_again(review)
    assert not rules([(START, review)])


async def test_malformed_answer():
    """A pause can no longer be answered

    A wrongly typed answer, or the dev UI's `null` for a blank required field, is stored before it
    is validated. Validate first, as the kit's `GuardPauses` plugin does.
    """
    workflow = graph([(START, ask, echo)])

    # The trap
    app = App(name="shop", root_agent=workflow)
    session = Chat(app)
    paused = await session.say("go")
    for answer in ("perhaps", True):
        with pytest.raises(Exception, match="approved"):
            await session.answer(paused, approved=answer)

    # The cure
    app = App(name="shop", root_agent=workflow, plugins=[GuardPauses()])
    session = Chat(app)
    paused = await session.say("go")
    await session.answer(paused, approved="perhaps")
    assert (await session.answer(paused, approved=True)).output == {"approved": True}


async def test_text_during_a_pause():
    """One request is approved and paid twice

    Plain text during a pause starts a second run, with a pause of its own. `GuardPauses` stops
    that: see [A pause in a chat](next-steps.md#a-pause-in-a-chat).
    """
    workflow = graph([(START, ask, pay)])

    async def payments(app):
        session = Chat(app)
        runs = [await session.say("Refund, please"), await session.say("Any news?")]
        ends = [await session.answer(one, approved=True) for one in runs if one.pause]
        return sum(end.nodes.count("pay") for end in ends)

    # The trap
    app = App(name="shop", root_agent=workflow)
    assert await payments(app) == 2

    # The cure
    app = App(name="shop", root_agent=workflow, plugins=[GuardPauses()])
    assert await payments(app) == 1


async def test_two_answers_at_once():
    """Two managers approve, and it pays twice

    An answer that arrives while the paying node runs starts that node again. Give the payment an
    [idempotency key](#an-effect-happens-twice-after-a-crash), and take answers one at a time, as
    [the service](service.md) does.
    """

    class Bank:
        def __init__(self):
            self.paid, self.first, self.second = set(), asyncio.Event(), asyncio.Event()

        async def send(self, amount, key=None):
            self.paid.add(key or object())
            (self.second if self.first.is_set() else self.first).set()
            await asyncio.wait_for(self.second.wait(), 10)

    async def payments(refund, file):
        bank.__init__()
        session = chat([(START, ask, refund)], sessions=SqliteSessionService(file))
        paused = await session.say("go")
        first = asyncio.create_task(session.answer(paused, approved=True))
        await bank.first.wait()
        await asyncio.gather(first, session.answer(paused, approved=True), return_exceptions=True)
        return len(bank.paid) if bank.second.is_set() else None

    bank = Bank()

    # The trap
    async def refund():
        await bank.send(150)

    assert await payments(refund, "wrong.db") == 2

    # The cure
    async def refund(ctx: Context):
        await bank.send(150, key=ctx.invocation_id)

    assert await payments(refund, "right.db") == 1


async def test_pause_is_not_the_last_event():
    """Your client misses a pause

    A slower parallel branch puts its events after the pause. The open pauses are the
    `long_running_tool_ids` that nothing has answered, which is what the kit's `open_pauses` finds.
    """

    async def slow():
        await asyncio.sleep(0.05)
        return "looked up"

    events = (await run([(START, (ask, slow), JoinNode(name="j"))])).events

    # The trap
    waiting = events[-1].long_running_tool_ids
    assert not waiting

    # The cure
    waiting = open_pauses(events)
    assert len(waiting) == 1


async def test_fixed_interrupt_id():
    """An older pause in the session cannot be answered

    A second run's pause with the same `interrupt_id` takes the answer. Leave the id out, or make a
    fresh one. Within one run, a loop may use the same id each round.
    """

    async def first_of_two(question):
        session = chat([(START, question, echo)])
        older, _ = await session.say("one"), await session.say("two")
        answered = await session.answer(older, result="yes")
        return answered.events[-1].invocation_id == older.events[-1].invocation_id

    # The trap
    def question():
        return RequestInput(message="OK?", interrupt_id="approval")

    assert not await first_of_two(question)

    # The cure
    def question():
        return RequestInput(message="OK?")

    assert await first_of_two(question)

    @node(rerun_on_resume=True)
    def review(ctx: Context):
        if "review" not in ctx.resume_inputs:
            return RequestInput(message="OK?", interrupt_id="review")
        return Event(route=ctx.resume_inputs["review"]["say"])

    session = chat([(START, billing, review, {"again": billing, DEFAULT_ROUTE: pay})])
    assert (await session.answer(await session.say("go"), say="again")).pause


async def test_rejected_confirmation():
    """The next node runs although the person said no

    A rejected `require_confirmation` skips only its own node, and hands on `{"error": ...}`. Check
    for that in the next node, as in [Confirming a node](features.md#confirming-a-node).
    """
    confirmed = node(pay, require_confirmation=True)

    async def said_after_a_no(edges):
        session = chat(edges)
        return (await session.answer(await session.say("go"), confirmed=False)).said

    # The trap
    def tell():
        return Event(message="Refunded.")

    assert await said_after_a_no([(START, confirmed, tell)]) == ["Refunded."]

    # The cure
    def tell(node_input):
        return Event(message="Refunded." if node_input == "paid" else "Not refunded.")

    assert await said_after_a_no([(START, confirmed, tell)]) == ["Not refunded."]
