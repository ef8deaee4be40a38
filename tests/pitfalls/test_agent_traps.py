"""Agents and models"""

from uuid import uuid4

import pytest
from google.adk import Agent, Context, Event
from google.adk.apps import App
from google.adk.models import Gemini
from google.adk.models.llm_response import LlmResponse
from google.adk.tools import AgentTool, FunctionTool
from google.adk.workflow import START, RetryConfig
from google.genai import errors
from google.genai.types import HttpRetryOptions
from pydantic import BaseModel, PositiveInt, ValidationError

from harness import Chat
from traps import chat, echo, graph, pay, rules, run
from tutorial_kit import MODEL, Blocked, HideDrafts, ScriptedModel


class Identity(BaseModel):
    name: str


@pytest.fixture
def intake():
    return Agent(name="intake", model=MODEL, mode="task", output_schema=Identity)


async def test_blocked_reply(model):
    """The next node gets `None`, or half an answer

    To ADK, a reply that is blocked or cut short is not an error. Check it in a callback, or use
    the kit's `MODEL`, which raises.
    """
    blocked = LlmResponse(error_code="SAFETY", error_message="Blocked.")
    gemini = ScriptedModel(replies={"writer": [blocked, blocked]})

    # Wrong
    writer = Agent(name="writer", model=gemini)
    assert (await run([(START, writer, pay)])).output == "paid"

    # Right
    def refuse_bad_reply(callback_context, llm_response):
        if llm_response.error_code or llm_response.finish_reason not in (None, "STOP"):
            raise RuntimeError("The model gave no whole reply.")

    writer = Agent(name="writer", model=gemini, after_model_callback=refuse_bad_reply)
    with pytest.raises(RuntimeError, match="no whole reply"):
        await run([(START, writer, pay)])
    model.replies["writer"] = [blocked]
    with pytest.raises(Blocked):
        await run([(START, Agent(name="writer", model=MODEL), pay)])


async def test_drafts_are_chat(model):
    """The customer sees a draft that the code then rejects

    Every agent's reply goes to the client as chat, a schema's JSON too, and with streaming on it is
    streamed. The kit's `HideDrafts` plugin keeps it for the next node alone.
    """
    model.replies["drafter"] = ["A rude draft."] * 3
    drafter = Agent(name="drafter", model=MODEL)
    workflow = graph([(START, drafter, echo)])

    # The trap
    app = App(name="shop", root_agent=workflow)
    assert (await Chat(app).say("go")).said == ["A rude draft."]

    # The cure
    app = App(name="shop", root_agent=workflow, plugins=[HideDrafts(drafter)])
    assert (await Chat(app).say("go")).said == []
    assert (await Chat(app).say("go")).output == "A rude draft."


async def test_follow_up(model):
    """An agent forgets its own question, or takes "it" for the wrong order

    Each message starts a new run, and an agent is sent only its input. `include_contents="default"`
    adds the history, but sends the last message twice. Send the recent turns yourself, as in
    [Hold a conversation](next-steps.md#hold-a-conversation). If "it" is still unclear, ask.
    """
    model.replies["seller"] = ["Which colour?", "Ordered."] * 2

    def begin(node_input: str):
        return node_input

    async def sent_to(seller):
        session = chat([(START, begin, seller)])
        await session.say("A kettle")
        await session.say("Red")
        return [content.parts[0].text for content in model.requests[-1].contents]

    # The trap
    assert await sent_to(Agent(name="seller", model=MODEL)) == ["Red"]

    # The cure
    seller = Agent(name="seller", model=MODEL, include_contents="default")
    assert await sent_to(seller) == ["A kettle", "Which colour?", "Red", "Red"]


async def test_prose_for_a_schema():
    """The error "Invalid JSON", from an agent with tools and a schema

    The model answered in prose after its tool had acted, and ADK does not ask again. A retry starts
    afresh, so use one only with tools that are safe to repeat. The kit's `MODEL` asks again without
    repeating the tool: see [Models](models.md#tools-and-a-schema-together).
    """
    replies = [ScriptedModel.call("find_name"), "It is Ann."] * 2 + [{"name": "Ann"}]
    model = ScriptedModel(replies={"clerk": replies})

    def find_name():
        """Find the customer's name."""
        return "Ann"

    # Wrong
    clerk = Agent(name="clerk", model=model, tools=[find_name], output_schema=Identity)
    with pytest.raises(ValidationError, match="Invalid JSON"):
        await run([(START, clerk)])

    # Right
    retry = RetryConfig(max_attempts=2, initial_delay=0, exceptions=[ValidationError])
    clerk = Agent(
        name="clerk", model=model, tools=[find_name], output_schema=Identity, retry_config=retry
    )
    assert (await run([(START, clerk, echo)])).output == {"name": "Ann"}


async def test_run_node_in_a_tool(model):
    """A tool's second call returns the first call's result

    In a tool, each `ctx.run_node` gets the same run id, so ADK replays the stored output. Give each
    call its own. An id of digits alone raises "must contain non-numeric characters".
    """

    def look_up(node_input: int):
        return f"Order {node_input}"

    tracking = graph([(START, look_up)], name="tracking")

    async def results(track):
        calls = [ScriptedModel.call("track", number=number) for number in (1, 2)]
        model.replies["front"] = [*calls, "Done."]
        events = (await run([(START, Agent(name="front", model=MODEL, tools=[track]))])).events
        return [r.response["result"] for event in events for r in event.get_function_responses()]

    # Wrong
    async def track(ctx: Context, number: int):
        return await ctx.run_node(tracking, number)

    assert await results(track) == ["Order 1", "Order 1"]

    # Right
    async def track(ctx: Context, number: int):
        return await ctx.run_node(tracking, number, run_id=f"call-{ctx.function_call_id}")

    assert await results(track) == ["Order 1", "Order 2"]


async def test_pause_in_an_agent_tool(model):
    """A confirmation inside an `AgentTool` is never asked

    An `AgentTool` cannot pause. The outer model is told of an error, and the graph goes on. A
    single-turn sub-agent is called in the same way, and can pause.
    """

    def cancel():
        """Cancel the order."""
        return "cancelled"

    tool = FunctionTool(cancel, require_confirmation=True)

    def script():
        model.replies["front"] = [ScriptedModel.call("clerk", request="Cancel it"), "Done."]
        model.replies["clerk"] = [ScriptedModel.call("cancel")]

    script()

    # Wrong
    clerk = Agent(name="clerk", model=MODEL, tools=[tool])
    front = Agent(name="front", model=MODEL, tools=[AgentTool(clerk)])
    # The test
    done = await run([(START, front, pay)])
    assert (done.pause, done.output) == (None, "paid")
    assert rules([(START, front, pay)]) == {"trapped-in-agent-tool"}
    script()

    # Right
    clerk = Agent(name="clerk", model=MODEL, tools=[tool], mode="single_turn")
    front = Agent(name="front", model=MODEL, sub_agents=[clerk])
    # The test
    session = chat([(START, front, pay)])
    paused = await session.say("go")
    assert "pay" not in paused.nodes
    model.replies["clerk"] = ["It is cancelled."]
    assert (await session.answer(paused, confirmed=True)).output == "paid"
    assert not rules([(START, front, pay)])


async def test_task_agent_after_start(model, intake):
    """A task agent forgets the first message

    This happens when it comes directly after `START`. Put a pass-through node before it.
    """
    model.replies["intake"] = ["And?"] * 4

    async def remembers(edges):
        session = chat(edges)
        await session.say("Jane Doe")
        await session.say("Just a moment")
        return "Jane Doe" in model.requests[-1].texts

    # Wrong
    edges = [(START, intake)]
    assert not await remembers(edges)

    # Right
    def begin(node_input: str):
        return node_input

    edges = [(START, begin, intake)]
    assert await remembers(edges)


async def test_task_agent_retry(model, intake):
    """On a retry edge, a task agent hands in the same answer

    It starts afresh and does not see a `message`. Pass the reason as `output`.
    """

    async def is_told(find):
        model.replies["intake"] = [ScriptedModel.call("finish_task", name="A"), "Again?"]
        await run([(START, pay, intake, find, {"retry": intake})])
        return "Not found" in model.requests[-1].everything

    # The trap
    def find():
        return Event(route="retry", message="Not found")

    assert not await is_told(find)

    # The cure
    def find():
        return Event(route="retry", output="Not found")

    assert await is_told(find)


async def test_task_agent_remembers(model, intake):
    """A task agent knows the previous user's details

    A second run in a session is sent the first one's chat. Use one session for each conversation.
    """
    model.replies["intake"] = ["Who?", ScriptedModel.call("finish_task", name="Jane"), "?", "?"]
    first = chat([(START, pay, intake)])
    await first.say("Hello")
    await first.say("Jane Doe")

    async def knows_jane(session_id):
        message = Event(message="Hello").content
        async for _ in first.runner.run_async(
            user_id="alice", session_id=session_id, new_message=message
        ):
            pass
        return "Jane" in model.requests[-1].everything

    last_session_id = "s"

    # The trap
    session_id = last_session_id
    assert await knows_jane(session_id)

    # The cure
    session_id = str(uuid4())
    assert not await knows_jane(session_id)


async def test_refused_schema(gemini, monkeypatch):
    """The error "Extra inputs are not permitted", before Gemini is called

    Gemini's client refuses some types in an `output_schema`, such as `PositiveInt`, `set` and
    `Literal[1, 2]`. Use plain types, and check the values in the next node.
    """
    for key, value in gemini.env.items():
        monkeypatch.setenv(key, value)

    # The trap
    class Strict(BaseModel):
        count: PositiveInt

    edges = [(START, Agent(name="counter", model=Gemini(), output_schema=Strict))]
    with pytest.raises(ValidationError, match="Extra inputs are not permitted"):
        await run(edges)
    assert gemini.requests == []
    assert rules(edges) == {"refused-schema"}

    # The cure
    class Plain(BaseModel):
        count: int

    edges = [(START, Agent(name="counter", model=Gemini(), output_schema=Plain))]
    await run(edges)
    assert len(gemini.requests) == 1
    assert not rules(edges)


async def test_no_retries(gemini, monkeypatch):
    """One 429 ends the run

    Nothing is retried by default. A node's `RetryConfig` retries every error, even a 400; the
    client's own option retries only those that may pass.
    """
    gemini.respond = lambda request: 429
    for key, value in gemini.env.items():
        monkeypatch.setenv(key, value)

    async def attempts(model):
        gemini.requests.clear()
        with pytest.raises(errors.ClientError):
            await run([(START, Agent(name="writer", model=model))])
        return len(gemini.requests)

    seconds = 0.01

    # Wrong
    model = Gemini()
    assert await attempts(model) == 1

    # Right
    retry = HttpRetryOptions(attempts=3, initial_delay=seconds, jitter=seconds)
    model = Gemini(retry_options=retry)
    assert await attempts(model) == 3
