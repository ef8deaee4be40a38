"""Joins, fan-outs and cycles"""

import asyncio
import time

import pytest
from google.adk import Agent, Context, Event
from google.adk.workflow import DEFAULT_ROUTE, START, JoinNode, node
from pydantic import BaseModel

from traps import billing, chat, general, pay, rules, run, shipping
from tutorial_kit import MODEL, ScriptedModel


async def test_skipped_join():
    """The run ends in silence before a join

    A `JoinNode` waits for every predecessor, even one that a route skipped. Alternatives should
    meet at an ordinary node.
    """

    def pick(node_input: str):
        return Event(route=node_input)

    # Wrong
    edges = [
        (START, pick, {"billing": billing, DEFAULT_ROUTE: general}),
        ((billing, general), JoinNode(name="join"), pay),
    ]
    assert (await run(edges)).nodes == ["pick", "general"]
    assert rules(edges) == {"starved-join"}

    # Right
    edges = [
        (START, pick, {"billing": billing, DEFAULT_ROUTE: general}),
        ((billing, general), pay),
    ]
    assert (await run(edges)).nodes == ["pick", "general", "pay"]
    assert not rules(edges)


async def test_fan_in_without_join():
    """A node runs twice

    An ordinary node runs once for each parallel branch that reaches it. The same goes for the
    branches of `route=["a", "b"]`.
    """
    # Wrong
    edges = [(START, (billing, shipping), pay)]
    assert (await run(edges)).nodes.count("pay") == 2
    assert rules(edges) == {"missing-join"}

    # Right
    edges = [(START, (billing, shipping), JoinNode(name="join"), pay)]
    assert (await run(edges)).nodes.count("pay") == 1
    assert not rules(edges)


async def test_two_last_outputs():
    """The error "multiple terminal nodes produced output"

    A graph has one output. ADK notices a second only at the end, after both nodes have acted.
    """
    # Wrong
    edges = [(START, (billing, shipping))]
    with pytest.raises(Exception, match="multiple terminal nodes"):
        await run(edges)

    # Right
    edges = [(START, (billing, shipping), JoinNode(name="join"))]
    assert (await run(edges)).output == {"billing": "billing", "shipping": "shipping"}


async def test_join_without_an_output():
    """A join's dict holds `None`

    A branch returned `Event(message=...)`, which is for the user. Return an `output` as well.
    """

    # The trap
    def look_up():
        return Event(message="In stock")

    assert (await run([(START, (look_up, pay), JoinNode(name="j"))])).output["look_up"] is None

    # The cure
    def look_up():
        return Event(output="In stock")

    assert (await run([(START, (look_up, pay), JoinNode(name="j"))])).output["look_up"]


async def test_chat_agent_with_successor(model):
    """The node after a chat agent never runs

    A `mode="chat"` agent keeps the conversation for good. A task agent hands on when it calls
    `finish_task`.
    """

    class Name(BaseModel):
        name: str

    model.replies["talk"] = ["Hello.", "Bye.", ScriptedModel.call("finish_task", name="Ann")]

    # Wrong
    edges = [(START, Agent(name="talk", model=MODEL, mode="chat"), pay)]
    assert rules(edges) == {"chat-agent-with-successor"}
    session = chat(edges)
    assert "pay" not in (await session.say("Hi")).nodes + (await session.say("Done")).nodes

    # Right
    edges = [(START, Agent(name="talk", model=MODEL, mode="task", output_schema=Name), pay)]
    assert (await run(edges)).output == "paid"
    assert not rules(edges)


async def test_endless_cycle():
    """A loop never ends

    ADK does not limit a routed cycle, unless an agent in it reaches `max_llm_calls` (500). Count
    the rounds, and route out.
    """
    rounds = []

    def draft():
        rounds.append(1)
        if len(rounds) == 510:
            raise TimeoutError

    # Wrong
    def review():
        return Event(route="again")

    edges = [(START, draft, review, {"again": draft})]
    with pytest.raises(TimeoutError):
        await run(edges)
    assert rules(edges) == {"endless-cycle"}

    # Right
    def review(ctx: Context):
        return Event(route="again" if int(ctx.run_id) < 3 else "stop")

    edges = [(START, draft, review, {"again": draft, "stop": general})]
    assert (await run(edges)).nodes.count("review") == 3
    assert not rules(edges)


async def test_unsaved_count():
    """A loop never reaches its limit

    A local variable is gone when the node returns. Store the count in state.
    """
    rounds = []

    def draft():
        rounds.append(1)
        if len(rounds) == 10:
            raise TimeoutError

    # Wrong
    def review(ctx: Context):
        tries = ctx.state.get("tries", 0) + 1
        return Event(route="again" if tries < 3 else "stop")

    edges = [(START, draft, review, {"again": draft, "stop": general})]
    with pytest.raises(TimeoutError):
        await run(edges)

    # Right
    def review(ctx: Context):
        tries = ctx.state.get("tries", 0) + 1
        return Event(route="again" if tries < 3 else "stop", state={"tries": tries})

    # The test
    edges = [(START, draft, review, {"again": draft, "stop": general})]
    assert (await run(edges)).nodes.count("review") == 3


async def test_blocking_call():
    """A fan-out is no faster

    Every node runs on the event loop, a plain `def` too. Use `async def`, with
    `asyncio.to_thread` for calls that block.
    """
    log = []

    def fan_out(fetch):
        log.clear()
        return [(START, (node(fetch, name="a"), node(fetch, name="b")), JoinNode(name="j"))]

    # Wrong
    def fetch():
        log.append("start")
        time.sleep(0.1)
        log.append("end")

    # The test
    await run(fan_out(fetch))
    assert log == ["start", "end", "start", "end"]

    # Right
    async def fetch():
        log.append("start")
        await asyncio.to_thread(time.sleep, 0.1)
        log.append("end")

    # The test
    await run(fan_out(fetch))
    assert log == ["start", "start", "end", "end"]


async def test_failing_branch():
    """One failed lookup loses the others

    A branch that raises cancels its siblings, and one failing item fails a whole
    `parallel_worker`. Catch the error in the node, and return it as data.
    """

    def call_carrier():
        raise ConnectionError

    # The trap
    def track():
        return call_carrier()

    with pytest.raises(ConnectionError):
        await run([(START, (pay, track), JoinNode(name="j"))])
    with pytest.raises(ConnectionError):
        await run([(START, node(track, parallel_worker=True))], "[1, 2]")

    # The cure
    def track():
        try:
            return call_carrier()
        except ConnectionError:
            return "unknown"

    assert (await run([(START, (pay, track), JoinNode(name="j"))])).output["pay"] == "paid"


async def test_parallel_state():
    """A total in state is too low

    Parallel writes to one key overwrite each other. Use outputs, and add them up after the join.
    """
    price = asyncio.Barrier(2).wait  # 0 for one branch and 1 for the other, once both have begun

    async def added(add, report):
        branches = (node(add, name="a"), node(add, name="b"))
        return (await run([(START, branches, JoinNode(name="j"), report)])).output

    # Wrong
    async def add(total: int = 0):
        return Event(state={"total": total + await price() + 1})

    def report(total: int):
        return total

    assert await added(add, report) < 3

    # Right
    async def add():
        return await price() + 1

    def report(node_input: dict):
        return sum(node_input.values())

    assert await added(add, report) == 3
