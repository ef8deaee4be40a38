"""Crashes, upgrades and sessions

Running again with the same `invocation_id` repeats only the unfinished nodes.
"""

import asyncio

import pytest
from google.adk import Context, Event, Workflow
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.adk.workflow import START

from harness import Chat
from traps import after_a_crash, ask, chat, echo


class Bank:
    """Its first call never returns."""

    def __init__(self):
        self.paid, self.called = set(), asyncio.Event()

    async def send(self, amount, key=None):
        self.paid.add(key or object())
        if not self.called.is_set():
            self.called.set()
            await asyncio.Event().wait()
        return "sent"


async def test_crash_repeats_an_effect():
    """An effect happens twice after a crash

    The node died between the effect and its return, so it runs again. Use an idempotency key.
    """
    bank = Bank()

    # Wrong
    async def refund():
        return await bank.send(150)

    assert await after_a_crash([(START, refund)], bank.called) and len(bank.paid) == 2
    bank = Bank()

    # Right
    async def refund(ctx: Context):
        return await bank.send(150, key=ctx.invocation_id)

    assert await after_a_crash([(START, refund)], bank.called) and len(bank.paid) == 1


async def test_progress_message():
    """A node that died is skipped

    Its progress message counted as finishing. Send [progress](features.md#progress) with
    `partial=True`.
    """
    bank = Bank()

    # The trap
    async def refund():
        yield Event(message="Working")
        yield await bank.send(150)

    assert (await after_a_crash([(START, refund)], bank.called)).output != "sent"
    bank = Bank()

    # The cure
    async def refund():
        yield Event(message="Working", partial=True)
        yield await bank.send(150)

    assert (await after_a_crash([(START, refund)], bank.called)).output == "sent"


async def test_silent_node():
    """A node runs again at every resume

    It emitted nothing, so the history has no record of it. Return something.
    """
    outbox = []

    async def mails_sent(notify):
        outbox.clear()
        session = chat([(START, notify, ask, echo)])
        await session.answer(await session.say("go"), approved=True)
        return len(outbox)

    # Wrong
    def notify():
        outbox.append("We have your request.")

    assert await mails_sent(notify) == 2

    # Right
    def notify():
        outbox.append("We have your request.")
        return "sent"

    assert await mails_sent(notify) == 1


async def test_renamed_workflow():
    """After a deploy, a paused run starts over

    History is matched by the names of workflows and nodes. Renaming or removing a node before the
    pause raises instead. Keep the names until paused runs finish.
    """
    fetched = []

    def fetch():
        fetched.append(1)
        return "order"

    edges = [(START, fetch, ask, echo)]

    async def fetches(before, after):
        fetched.clear()
        old = Chat(before)
        paused = await old.say("go")
        new = Chat(after, sessions=old.runner.session_service)
        new.runner.app_name = old.runner.app_name
        await new.answer(paused, approved=True)
        return len(fetched)

    # The trap
    before = Workflow(name="refunds", edges=edges)
    after = Workflow(name="refunds_v2", edges=edges)
    assert await fetches(before, after) == 2

    # The cure
    after = Workflow(name="refunds", description="Version 2", edges=edges)
    assert await fetches(before, after) == 1


async def test_second_message():
    """`StaleSessionError`: "The last_update_time provided in the session object is earlier"

    A second message arrived during a run. In a SQL session the first run then fails, after its node
    has acted. In-memory sessions hide this. Let one message run at a time in each session, as
    [the service](service.md) does.
    """
    booked, begun, overtaken = [], asyncio.Event(), asyncio.Event()

    async def book(node_input: str):
        begun.set()
        if node_input == "Monday":
            await overtaken.wait()
        booked.append(node_input)
        return node_input

    # The trap
    session = chat([(START, book)], sessions=SqliteSessionService("runs.db"))
    first = asyncio.create_task(session.say("Monday"))
    await begun.wait()
    await session.say("Friday")
    overtaken.set()
    with pytest.raises(Exception, match="last_update_time provided in the session") as error:
        await first
    assert (error.typename, booked) == ("StaleSessionError", ["Friday", "Monday"])

    # The cure
    turn = asyncio.Lock()

    async def say(text):
        async with turn:
            return (await session.say(text)).output

    assert await asyncio.gather(say("Monday"), say("Friday")) == ["Monday", "Friday"]
