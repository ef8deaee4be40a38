"""Each entry of docs/pitfalls.md: the trap on the pinned ADK, then the fix.

After an upgrade, a failure here means that ADK has changed and the entry needs rewriting.
"""

import asyncio
import re
import time
from decimal import Decimal

import pytest
from google.adk import Agent, Context, Event, Workflow
from google.adk.events import RequestInput
from google.adk.models import Gemini
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.adk.workflow import DEFAULT_ROUTE, START, FunctionNode, JoinNode
from google.genai import errors, types
from pydantic import BaseModel, ValidationError

from harness import ROOT, Chat
from tutorial_kit import MODEL, user_message


class Yes(BaseModel):
    approved: bool


class Price(BaseModel):
    amount: Decimal


class Identity(BaseModel):
    name: str
    phone_number: str


def flow(*edges, name="w", **options):
    return Chat(Workflow(name=name, edges=list(edges)), **options)


def step(name, result=None, log=None):
    def run():
        if log is not None:
            log.append(name)
        return result.model_copy(deep=True) if isinstance(result, Event) else result

    return FunctionNode(name=name, func=run)


def pause():
    return RequestInput(message="OK?", response_schema=Yes)


def echo(node_input):
    return Event(output=node_input)


def agent(**options):
    return Agent(**{"name": "agent", "model": MODEL, "instruction": "Help.", **options})


def task():
    return agent(mode="task", output_schema=Identity)


async def crash(chat, after):
    """Stop the run dead once `after` is set, as a kill would."""
    running = asyncio.create_task(chat.say("go", invocation_id="run"))
    await after.wait()
    running.cancel()
    await asyncio.wait([running])


def test_every_entry_has_a_test():
    named = re.findall(r"`(test_\w+)`", (ROOT / "docs" / "pitfalls.md").read_text("utf-8"))
    here = [name for name in globals() if name.startswith("test_")]
    assert sorted(named) == sorted(set(here) - {"test_every_entry_has_a_test"})


async def test_only_route_routes():
    for result, reached in [
        ("True", False),
        (Event(route=True), False),
        (Event(route="True"), True),
    ]:
        run = await flow((START, step("a", result), {"True": step("b", 1)})).say("go")
        assert ("b" in run.nodes) is reached


async def test_default_key():
    for key, reached in [("default", False), (DEFAULT_ROUTE, True)]:
        run = await flow((START, step("a", Event(route="odd")), {key: step("b", 1)})).say("go")
        assert ("b" in run.nodes) is reached


async def test_endless_cycle():
    for bound in (600, 3):  # 600 is past ADK's only run-wide limit, 500 model calls

        def again(ctx: Context, bound=bound):
            return Event(route="again" if int(ctx.run_id) < bound else "stop")

        run = await flow((START, again, {"again": again, DEFAULT_ROUTE: step("end", 1)})).say("go")
        assert run.nodes.count("again") == bound


async def test_skipped_join():
    a, b, end = step("a", 1), step("b", 2), step("end", 3)
    routed = (START, step("pick", Event(route="a")), {"a": a, DEFAULT_ROUTE: b})
    assert (await flow(routed, ((a, b), JoinNode(name="j"), end)).say("go")).nodes == ["pick", "a"]
    assert (await flow(routed, ((a, b), end)).say("go")).output == 3


async def test_failing_branch():
    def raises():
        raise ConnectionError

    def fan_out(branch):
        return flow((START, (step("a", 1), branch), JoinNode(name="j"))).say("go")

    with pytest.raises(ConnectionError):
        await fan_out(raises)
    assert (await fan_out(step("b", "down"))).output == {"a": 1, "b": "down"}


async def test_blocking_def():
    log = []

    def blocking():
        log.append("start")
        time.sleep(0.05)
        log.append("end")

    async def awaiting():
        log.append("start")
        await asyncio.sleep(0.05)
        log.append("end")

    for func, second in [(blocking, "end"), (awaiting, "start")]:
        log.clear()
        await flow((START, tuple(FunctionNode(name=n, func=func) for n in "ab"))).say("go")
        assert log[1] == second


async def test_parallel_state():
    together = asyncio.Barrier(2)

    async def add(total: int = 0):
        await together.wait()
        return Event(output=1, state={"total": total + 1})

    def read(node_input: dict, total: int):
        return {"state": total, "outputs": sum(node_input.values())}

    adders = tuple(FunctionNode(name=name, func=add) for name in "ab")
    run = await flow((START, adders, JoinNode(name="j"), read)).say("go")
    assert run.output == {"state": 1, "outputs": 2}


async def test_parameter_names():
    def misnamed(text: str):
        return text

    with pytest.raises(Exception, match="not found in state"):
        await flow((START, step("a", "hi"), misnamed)).say("go")
    assert (await flow((START, step("a", "hi"), echo)).say("go")).output == "hi"


async def test_agent_sees_only_its_input(model):
    for output in ("facts", "facts and the ticket", None):
        await flow((START, step("a", output), agent())).say("the ticket")
    assert [call.input for call in model.calls] == ["facts", "facts and the ticket", "the ticket"]


async def test_state_outlives_the_run():
    def count(tries: int = 0):
        return Event(output=tries + 1, state={"tries": tries + 1})

    for first, second_run in [(echo, 2), (step("reset", Event(state={"tries": 0})), 1)]:
        chat = flow((START, first, count))
        await chat.say("one")
        assert (await chat.say("two")).output == second_run


async def test_braces_in_instructions(model):
    text = "I typed {oops}"
    with pytest.raises(KeyError):
        await flow((START, agent(instruction=f"Answer: {text}"))).say("go")
    keep = step("keep", Event(state={"text": text}))
    await flow((START, keep, agent(instruction="Answer: {text}{optional?}"))).say("go")
    assert model.calls[-1].instruction == f"Answer: {text}"


async def test_types_after_a_resume():
    def untyped(price):
        return type(price["amount"]).__name__

    def typed(price: Price):
        return type(price.amount).__name__

    keep = step("keep", Event(state={"price": Price(amount=Decimal("1.50"))}))
    for reader, seen in [(untyped, "str"), (typed, "Decimal")]:
        chat = flow((START, keep, pause, reader), sessions=SqliteSessionService(f"{seen}.db"))
        assert (await chat.answer(await chat.say("go"), approved=True)).output == seen


async def test_code_after_yield():
    paid = []

    def ask_and_pay():
        yield pause()
        paid.append("early")

    await flow((START, ask_and_pay)).say("go")
    await flow((START, pause, step("pay", 1, paid))).say("go")
    assert paid == ["early"]


async def test_malformed_answer():
    chat = flow((START, pause, echo))
    run = await chat.say("go")
    for answer in ("perhaps", True):
        with pytest.raises(Exception, match="approved"):
            await chat.answer(run, approved=answer)
    chat = flow((START, pause, echo))
    run = await chat.say("go")
    with pytest.raises(ValidationError):
        await chat.answer(run, **Yes(approved="perhaps").model_dump())
    assert (await chat.answer(run, approved=True)).output == {"approved": True}


async def test_text_during_a_pause():
    for impatient, payments in [(True, 2), (False, 1)]:
        paid = []
        chat = flow((START, pause, step("pay", 1, paid)))
        runs = [await chat.say("refund")] + ([await chat.say("any news?")] if impatient else [])
        for run in runs:
            await chat.answer(run, approved=True)
        assert len(paid) == payments


async def test_two_answers_at_once():
    keys, first_is_paying, second_is_paying = [], asyncio.Event(), asyncio.Event()

    async def pay(ctx: Context):
        keys.append(ctx.invocation_id)
        (second_is_paying if first_is_paying.is_set() else first_is_paying).set()
        await asyncio.wait_for(second_is_paying.wait(), 10)

    chat = flow((START, pause, pay), sessions=SqliteSessionService("s.db"))
    run = await chat.say("go")
    first = asyncio.create_task(chat.answer(run, approved=True))
    await first_is_paying.wait()
    await asyncio.gather(first, chat.answer(run, approved=True), return_exceptions=True)
    assert (len(keys), len(set(keys))) == (2, 1)  # it ran twice, under one idempotency key


async def test_crash_repeats_an_effect():
    keys, paying = [], asyncio.Event()

    async def pay(ctx: Context):
        keys.append(ctx.invocation_id)
        if not paying.is_set():
            paying.set()
            await asyncio.Event().wait()

    chat = flow((START, pay))
    await crash(chat, paying)
    await chat.send(user_message("go"), invocation_id="run")
    assert keys == ["run", "run"]


@pytest.mark.parametrize("partial", [False, True])
async def test_progress_message(partial):
    working = asyncio.Event()

    async def work():
        yield Event(message="Working", partial=partial)
        if not working.is_set():
            working.set()
            await asyncio.Event().wait()
        yield "done"

    chat = flow((START, work))
    await crash(chat, working)
    run = await chat.send(user_message("go"), invocation_id="run")
    assert (run.output == "done") is partial


async def test_silent_node():
    for result, runs in [(None, 2), ("sent", 1)]:
        log = []
        chat = flow((START, step("mail", result, log), pause, echo))
        await chat.answer(await chat.say("go"), approved=True)
        assert len(log) == runs


async def test_renamed_workflow():
    for name, runs in [("renamed", 2), ("w", 1)]:
        log = []
        edges = (START, step("fetch", 1, log), pause, echo)
        before = flow(edges)
        run = await before.say("go")
        after = flow(edges, name=name, sessions=before.runner.session_service)
        after.runner.app_name = before.runner.app_name
        await after.answer(run, approved=True)
        assert len(log) == runs


async def test_task_agent_after_start(model):
    def keep(node_input: str):
        return node_input

    for edges, remembered in [((START, task()), False), ((START, keep, task()), True)]:
        chat = flow(edges)
        await chat.say("Jane Doe")
        await chat.say("Just a moment")
        assert ("Jane Doe" in model.calls[-1].texts) is remembered


async def test_task_agent_retry(model):
    for channel, seen in [("message", False), ("output", True)]:
        intake = task()
        model.says(
            types.Part.from_function_call(
                name="finish_task", args={"name": "A", "phone_number": "1"}
            ),
            "Again?",
        )
        find = step("find", Event(route="retry", **{channel: "Not found"}))
        await flow((START, step("a", "Hi"), intake, find, {"retry": intake})).say("Hi")
        assert ("Not found" in model.calls[-1].everything) is seen


async def test_task_agent_remembers(model):
    edges = (START, step("a", "Hello"), task())
    chat = flow(edges)
    await chat.say("Hello")
    await chat.say("Jane Doe, 555-1234")
    await chat.say("Hello")
    await flow(edges).say("Hello")
    assert ["Jane" in call.everything for call in model.calls[-2:]] == [True, False]


async def test_no_retries(gemini, monkeypatch):
    gemini.respond = lambda request: 429
    for key, value in gemini.env.items():
        monkeypatch.setenv(key, value)
    retry = types.HttpRetryOptions(attempts=3, initial_delay=0.01, jitter=0.01)
    for options, calls in [(None, 1), (retry, 3)]:
        gemini.requests.clear()
        with pytest.raises(errors.ClientError):
            await flow((START, agent(model=Gemini(retry_options=options)))).say("go")
        assert len(gemini.requests) == calls
