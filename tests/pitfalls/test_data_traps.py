"""Data"""

import json
from decimal import Decimal

import pytest
from google.adk import Agent, Context, Event
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.adk.workflow import START, node
from google.genai import types
from pydantic import BaseModel, ValidationError

from harness import Chat
from traps import Order, ask, chat, graph, rules, run
from tutorial_kit import MODEL


def make_order():
    return Order(item="kettle")


def sign(callback_context):
    return types.ModelContent("Yours, the shop.")


async def test_parameter_names():
    """The error "It was not found in state"

    Every parameter other than `node_input` and `ctx` is read from state.
    """

    # Wrong
    def shout(text: str):
        return text.upper()

    with pytest.raises(Exception, match="not found in state"):
        await run([(START, shout)])
    assert rules([(START, shout)]) == {"unset-state"}

    # Right
    def shout(node_input: str):
        return node_input.upper()

    assert (await run([(START, shout)])).output == "GO"
    assert not rules([(START, shout)])


async def test_braces_in_instructions(model):
    """An agent raises `KeyError` on text with braces

    `{key}` in an instruction is filled from state, so never format a user's text into one. A value
    from state is not expanded again, and `{key?}` may be missing.
    """
    text = "I typed {oops}"

    # Wrong
    edges = [(START, Agent(name="reply", model=MODEL, instruction=f"Answer: {text}"))]
    with pytest.raises(KeyError):
        await run(edges)
    assert rules(edges) == {"unset-state"}

    # Right
    def keep(node_input: str):
        return Event(state={"text": node_input})

    edges = [(START, keep, Agent(name="reply", model=MODEL, instruction="Answer: {text}{tip?}"))]
    assert not rules(edges)
    await run(edges, text)
    assert model.requests[-1].instruction == f"Answer: {text}"


async def test_field_placeholder(model):
    """The model is sent `{Order.item}` as it stands

    Only whole state keys are filled in. `{Order.item}` and `<Order.item from make_order>` are in
    ADK's docs, but reach the model as plain text. It is sent its input as JSON anyway.
    """
    # Wrong
    describe = Agent(name="describe", model=MODEL, instruction="Describe {Order.item}.")
    assert rules([(START, make_order, describe)]) == {"unfilled-placeholder"}
    await run([(START, make_order, describe)])
    assert model.requests[-1].instruction == "Describe {Order.item}."
    describe.instruction = "Describe <Order.item from make_order>."
    await run([(START, make_order, describe)])
    assert model.requests[-1].instruction == describe.instruction

    # Right
    describe = Agent(name="describe", model=MODEL, instruction="Describe the order's item.")
    assert not rules([(START, make_order, describe)])
    await run([(START, make_order, describe)])
    assert model.requests[-1].input == {"item": "kettle"}


async def test_dollar_placeholder(model):
    """The model is sent `${amount}` as it stands

    ADK takes braces after a dollar sign for a sample of code. Write `{amount} dollars`.
    """

    def keep():
        return Event(state={"amount": 150})

    # The trap
    reply = Agent(name="reply", model=MODEL, instruction="Offer ${amount}.")
    assert rules([(START, keep, reply)]) == {"unfilled-placeholder"}
    await run([(START, keep, reply)])
    assert model.requests[-1].instruction == "Offer ${amount}."

    # The cure
    reply = Agent(name="reply", model=MODEL, instruction="Offer {amount} dollars.")
    assert not rules([(START, keep, reply)])
    await run([(START, keep, reply)])
    assert model.requests[-1].instruction == "Offer 150 dollars."


async def test_json_text_is_not_parsed(model):
    """An agent replies in JSON, and the next node still raises

    Only the user's first message is parsed from text. An agent hands on text, whatever it looks
    like, unless it has an `output_schema`. The same goes for what its `output_key` stores.
    """
    model.replies["read"] = ['{"item": "kettle"}'] * 4

    def ship(node_input: Order):
        return node_input.item

    # Wrong
    read = Agent(name="read", model=MODEL, instruction="Reply in JSON.")
    # The test
    read.output_key = "order"

    def ship_stored(order: Order):
        return order.item

    for taker in (ship, ship_stored, Agent(name="ship", model=MODEL, input_schema=Order)):
        with pytest.raises(ValidationError):
            await run([(START, read, taker)])
        assert rules([(START, read, taker)]) == {"output-mismatch"}

    # Right
    read = Agent(name="read", model=MODEL, output_schema=Order)
    assert (await run([(START, read, ship)])).output == "kettle"
    assert not rules([(START, read, ship)])


async def test_router_hands_on_nothing():
    """A `ValidationError` between two nodes

    A node's input is the last node's output, checked against its annotation. A router that sets
    only a route hands on `None`.
    """

    def ship(node_input: Order):
        return node_input.item

    # Wrong
    def pick(node_input: Order):
        return Event(route="ship")

    with pytest.raises(ValidationError):
        await run([(START, make_order, pick, {"ship": ship})])
    assert rules([(START, make_order, pick, {"ship": ship})]) == {"output-mismatch"}

    # Right
    def pick(node_input: Order):
        return Event(route="ship", output=node_input)

    assert (await run([(START, make_order, pick, {"ship": ship})])).output == "kettle"
    assert not rules([(START, make_order, pick, {"ship": ship})])


async def test_model_arrives_as_a_dict():
    """The error "'dict' object has no attribute"

    A model that a node returns, or an agent's `output_schema`, arrives as a dict. An annotation
    turns it back. After `START`, an input with no annotation is a `Content`, not text.
    """

    # Wrong
    def ship(node_input):
        return node_input.item

    with pytest.raises(AttributeError):
        await run([(START, make_order, ship)])
    assert rules([(START, make_order, ship)]) == {"input-misread"}

    # Right
    def ship(node_input: Order):
        return node_input.item

    assert (await run([(START, make_order, ship)])).output == "kettle"
    assert not rules([(START, make_order, ship)])


async def test_second_output(model):
    """The error "Output already set"

    A node may yield many messages, but only one output. Text that an `after_agent_callback`
    returns is a second output too. Change an agent's reply in the next node instead.
    """

    # Wrong
    def work():
        yield "Working"
        yield "done"

    with pytest.raises(ValueError, match="Output already set"):
        await run([(START, work)])
    signer = Agent(name="signer", model=MODEL, after_agent_callback=sign)
    with pytest.raises(ValueError, match="Output already set"):
        await run([(START, signer)])

    # Right
    def work():
        yield Event(message="Working", partial=True)
        yield "done"

    assert (await run([(START, work)])).output == "done"
    assert not rules([(START, work)])


async def test_unknown_keyword():
    """State that a node set is not there

    `Event`, `RequestInput` and `Workflow` drop keywords that they do not know, such as
    `state_delta=` on an Event and `prompt=` on a pause. Write `state=` and `message=`.
    """

    async def stored_by(keep):
        return [event.actions.state_delta for event in (await run([(START, keep)])).events]

    # The trap
    def keep():
        return Event(output="kept", state_delta={"plan": "pro"})

    assert await stored_by(keep) == [{}]
    assert rules([(START, keep)]) == {"bad-argument"}

    # The cure
    def keep():
        return Event(output="kept", state={"plan": "pro"})

    assert await stored_by(keep) == [{"plan": "pro"}]
    assert not rules([(START, keep)])


async def test_misspelt_optional_key(model):
    """An optional value from state is always missing

    `{adress?}`, `ctx.state.get("adress")` and a parameter with a default all hide a misspelt key.
    """

    def keep():
        return Event(state={"address": "1 Main Street"})

    # The trap
    reply = Agent(name="reply", model=MODEL, instruction="Ship to {adress?}.")
    await run([(START, keep, reply)])
    assert model.requests[-1].instruction == "Ship to ."
    assert rules([(START, keep, reply)]) == {"misspelt-state"}

    # The cure
    reply = Agent(name="reply", model=MODEL, instruction="Ship to {address?}.")
    await run([(START, keep, reply)])
    assert model.requests[-1].instruction == "Ship to 1 Main Street."
    assert not rules([(START, keep, reply)])


async def test_state_is_no_dict():
    """The error "'State' object has no attribute 'pop'"

    `ctx.state` is not a dict, and a key cannot be removed. Set it to `None`.
    """

    # The trap
    def forget(ctx: Context):
        ctx.state.pop("plan", None)

    with pytest.raises(AttributeError, match="'State' object has no attribute 'pop'"):
        await run([(START, forget)])
    assert rules([(START, forget)]) == {"unknown-attribute"}

    # The cure
    def forget(ctx: Context):
        ctx.state["plan"] = None

    assert (await run([(START, forget)])).events[0].actions.state_delta == {"plan": None}
    assert not rules([(START, forget)])


async def test_attachment():
    """An attachment disappears

    `node_input: str` keeps only the text of the user's message. Annotate it as `types.Content`, as
    in [Attachments and artifacts](features.md#attachments-and-artifacts).
    """
    photo = types.Part.from_bytes(data=b"x", mime_type="image/png")
    message = types.UserContent(["See this", photo])

    # The trap
    def read(node_input: str):
        return node_input

    assert (await chat([(START, read)]).send(message)).output == "See this"

    # The cure
    def read(node_input: types.Content):
        return [part.inline_data.mime_type for part in node_input.parts if part.inline_data]

    assert (await chat([(START, read)]).send(message)).output == ["image/png"]


async def test_agent_sees_only_its_input(model):
    """An agent ignores the ticket, or sees it when it should not

    An agent is sent its input alone: after a join no ticket, and in a loop no earlier draft. With
    no input, it is sent the user's message. Always give it an input, with all that it needs.
    """

    async def sent_after(before):
        await run([(START, before, Agent(name="reply", model=MODEL))], "Where is it?")
        return model.requests[-1].input

    def nothing():
        return None

    # Wrong
    def look_up(node_input: str):
        return {"status": "shipped"}

    assert await sent_after(look_up) == {"status": "shipped"}
    assert await sent_after(nothing) == "Where is it?"

    # Right
    def look_up(node_input: str):
        return {"status": "shipped", "ticket": node_input}

    assert (await sent_after(look_up))["ticket"] == "Where is it?"


async def test_state_outlives_the_run():
    """The second ticket inherits a count or an approval

    State belongs to the session, not the run. Reset it in the first node.
    """

    async def second_ticket(edges):
        session = chat(edges)
        await session.say("one")
        return (await session.say("two")).output

    # Wrong
    def count(tries: int = 0):
        return Event(output=tries + 1, state={"tries": tries + 1})

    edges = [(START, count)]
    assert await second_ticket(edges) == 2

    # Right
    def begin():
        return Event(state={"tries": 0})

    edges = [(START, begin, count)]
    assert await second_ticket(edges) == 1


async def test_state_schema_defaults():
    """A default in `state_schema` is not there

    The schema catches misspelt keys, but puts nothing in state. Give the parameter the default.
    """

    class State(BaseModel):
        tries: int = 0

    async def output_of(count):
        return (await Chat(graph([(START, count)], state_schema=State)).say("go")).output

    # The trap
    def count(tries: int):
        return tries + 1

    with pytest.raises(Exception, match="not found in state"):
        await output_of(count)

    # The cure
    def count(tries: int = 0):
        return tries + 1

    assert await output_of(count) == 1


async def test_types_after_a_resume():
    """A `Decimal` has become a string

    A SQL session stores JSON, and loses `temp:` keys. In-memory sessions hide this. Annotate the
    parameter with a pydantic model.
    """

    class Price(BaseModel):
        amount: Decimal

    def keep():
        return Event(state={"price": Price(amount=Decimal("1.50"))})

    async def resumed(double, file):
        session = chat([(START, keep, ask, double)], sessions=SqliteSessionService(file))
        return (await session.answer(await session.say("go"), approved=True)).output

    # Wrong
    def double(price):
        return price["amount"] * 2

    assert await resumed(double, "wrong.db") == "1.501.50"

    # Right
    def double(price: Price):
        return price.amount * 2

    assert await resumed(double, "right.db") == "3.00"


async def test_output_is_not_json(model):
    """The error "Object of type Decimal is not JSON serializable"

    The dict from an `output_schema` still holds Python values, such as a `Decimal` or a date.
    Annotate the input with the schema, and call its `model_dump_json()`.
    """

    class Price(BaseModel):
        amount: Decimal

    model.replies["quote"] = [{"amount": "9.50"}] * 2
    quote = Agent(name="quote", model=MODEL, output_schema=Price)

    # The trap
    def export(node_input: dict):
        return json.dumps(node_input)

    with pytest.raises(TypeError, match="Object of type Decimal is not JSON serializable"):
        await run([(START, quote, export)])

    # The cure
    def export(node_input: Price):
        return node_input.model_dump_json()

    assert (await run([(START, quote, export)])).output == '{"amount":"9.50"}'


async def test_wrapped_error():
    """`except KeyError` misses a child's error

    An error inside `ctx.run_node` arrives wrapped. The child's own is in `error`.
    """

    def look_up():
        raise KeyError("ORD-1")

    # Wrong
    @node(rerun_on_resume=True)
    async def parent(ctx: Context):
        try:
            return await ctx.run_node(look_up)
        except KeyError:
            return "no such order"

    with pytest.raises(KeyError):
        await run([(START, parent)])

    # Right
    @node(rerun_on_resume=True)
    async def parent(ctx: Context):
        try:
            return await ctx.run_node(look_up)
        except Exception as wrapper:
            if isinstance(getattr(wrapper, "error", None), KeyError):
                return "no such order"
            raise

    assert (await run([(START, parent)])).output == "no such order"
