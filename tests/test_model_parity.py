"""What passes with no key must pass with one: the offline, scripted and real paths agree."""

import asyncio
import re
from contextlib import nullcontext
from datetime import date
from decimal import Decimal
from enum import IntEnum
from typing import Annotated, Literal

import pytest
from google.adk import Agent, Workflow
from google.adk.apps import App
from google.adk.events import RequestInput
from google.adk.models import BaseLlm, Gemini
from google.genai import types
from pydantic import BaseModel, ConfigDict, Field, PositiveInt, create_model

from harness import ROOT, STREAMING, Chat
from stand_in import by_rule
from tutorial_kit import MODEL, HideDrafts, ScriptedModel, converse
from tutorial_kit.errors import NoModel, explain
from tutorial_kit.model import chosen
from tutorial_kit.model.chosen import model_named
from tutorial_kit.model.refusals import Refused, schema_faults, would_be_gemini

call = ScriptedModel.call


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")
    name: str


class Line(BaseModel):
    count: PositiveInt


class Nothing(BaseModel):
    pass


class Cat(BaseModel):
    kind: Literal["cat"]


class Dog(BaseModel):
    kind: Literal["dog"]


class Stock(BaseModel):
    count: int = Field(ge=1)
    note: str = ""


def ticket(kind):
    return create_model("Ticket", topic=str, urgency=kind)


def graph(model=MODEL, *after, **options):
    agent = Agent(name="clerk", model=model, instruction="Help.", **options)
    return Workflow(name="w", edges=[("START", agent, *after)])


def count_stock():
    """Count the kettles."""
    return 3


@pytest.fixture(params=["offline", "scripted", "live"])
def way(request):
    """Each of the three ways to run a graph, with the offline rules' replies."""
    if request.param != "offline":
        request.getfixturevalue("model" if request.param == "scripted" else "live")
    return request.param


REFUSED = [
    (PositiveInt, "`Ticket.urgency`: Gemini cannot take gt=", "Field(ge="),
    (Annotated[float, Field(lt=1)] | None, "`Ticket.urgency`", "Field(le="),
    (tuple[int, str], "`Ticket.urgency`: Gemini cannot take a tuple", "Write a list"),
    (set[str], "`Ticket.urgency`: Gemini cannot take a set", "Write a list"),
    (dict[str, int], "`Ticket.urgency`: Gemini cannot take a dict", "named fields"),
    (Literal[1, 2], "`Ticket.urgency`", 'Literal["1", "2"]'),
    (IntEnum("Level", "LOW HIGH"), "`Ticket.urgency`", 'Literal["1", "2"]'),
    (list[Line], "`Ticket.urgency.count`", "Field(ge="),
    (Annotated[Cat | Dog, Field(discriminator="kind")], "`Ticket.urgency`", "plain union"),
    (Strict, '`Ticket.urgency`: Gemini cannot take extra="forbid"', "Leave it out"),
]


@pytest.mark.parametrize(("kind", "field", "cure"), REFUSED)
async def test_a_refused_schema_is_refused_in_the_same_words_every_way(way, kind, field, cure):
    with pytest.raises(Refused) as caught:
        await Chat(graph(output_schema=ticket(kind))).say("Hello")
    first, fault, *server = explain(caught.value)
    assert len(server) == (way == "live" and kind is Strict)
    assert first == "Gemini would refuse the output_schema of clerk."
    assert (field in fault, cure in fault) == (True, True)


@pytest.mark.parametrize(
    "kind",
    [Annotated[int, Field(ge=1)], list[Stock], Literal["1", "2"], Cat | Dog, date, Decimal | None],
)
async def test_the_cures_and_ordinary_types_pass_every_way(way, kind):
    run = await Chat(graph(output_schema=ticket(kind))).say("Hello")
    assert run.output["topic"] == "Hello"


def test_every_fault_is_named_at_once():
    schema = create_model("Ticket", a=PositiveInt, b=set[int], c=Nothing, d=Literal["", "x"])
    assert [fault.split("`")[1] for fault in schema_faults(schema)] == [
        f"Ticket.{field}" for field in "abcd"
    ]
    assert "count" in schema_faults(list[Line])[0]
    plain = {"type": "object", "properties": {"n": {"type": "integer", "not": {}}}}
    assert "`output_schema.n`: Gemini cannot take JSON Schema's `not`" in schema_faults(plain)[0]


def test_vertex_takes_more_and_other_models_are_not_asked(monkeypatch):
    with monkeypatch.context() as vertex:
        vertex.setenv("GOOGLE_GENAI_USE_ENTERPRISE", "true")
        assert (schema_faults(ticket(dict[str, int])), schema_faults(Strict)) == ([], [])
        assert schema_faults(Line)
    monkeypatch.setattr(MODEL, "model", "openai:x")
    assert not would_be_gemini(MODEL)
    with ScriptedModel(replies={"clerk": [{"count": 2}]}):
        assert converse(graph(output_schema=Line), "Hello").said == ['{"count":2}']


def test_a_scripted_model_given_to_the_agent_refuses_too():
    with pytest.raises(Refused):
        converse(graph(ScriptedModel(replies={"clerk": ["{}"]}), output_schema=Line), "Hello")


async def test_a_setting_that_the_client_refuses_is_refused_offline():
    config = types.GenerateContentConfig(audio_timestamp=True)
    with pytest.raises(Refused, match="audio_timestamp"):
        await Chat(graph(generate_content_config=config)).say("Hello")


async def test_the_clients_own_error_about_a_schema_points_to_the_checker(live):
    with pytest.raises(ValueError) as caught:
        await Chat(graph("gemini-x", output_schema=Line)).say("Hello")
    assert "adk-graphs check" in explain(caught.value)[0]


# Tools and a schema


@pytest.mark.parametrize("schema", [Stock, list[Stock], list[str], Line])
async def test_tools_and_a_schema_take_one_path(way, schema, gemini):
    gemini.respond = lambda request: by_rule(request) if schema not in (Stock, Line) else [answer]
    answer = {"functionCall": {"name": "set_model_response", "args": {"count": 1}}}
    run = await Chat(graph(output_schema=schema, tools=[count_stock])).say("Hello")
    calls = [each.name for event in run.events for each in event.get_function_calls()]
    assert calls == ["set_model_response"]
    assert run.output == [] or run.output["count"] == 1


@pytest.mark.parametrize(
    ("schema", "reply", "output"),
    [
        (Stock, Stock(count=3), {"count": 3, "note": ""}),
        (list[Stock], [{"count": 3}], [{"count": 3, "note": ""}]),
        (list[str], ["a"], ["a"]),
        (create_model("Basket", items=list[str]), {"items": ["a"]}, {"items": ["a"]}),
    ],
)
def test_a_scripted_answer_is_given_through_the_answer_tool(schema, reply, output):
    with ScriptedModel(replies={"clerk": [call("count_stock"), reply]}) as model:
        events = converse(graph(output_schema=schema, tools=[count_stock]), "Hello").events
    assert events[-1].output == output
    assert list(model.requests[0].tools) == ["set_model_response", "count_stock"]


@pytest.mark.parametrize("config", [None, STREAMING], ids=["whole", "streamed"])
@pytest.mark.parametrize(
    ("options", "reply"),
    [
        ({"tools": [count_stock]}, {"count": 3, "note": "SECRET"}),
        ({"mode": "task"}, call("finish_task", count=3, note="SECRET")),
    ],
)
async def test_a_draft_that_is_a_tool_call_is_hidden_and_survives_a_pause(options, reply, config):
    def ask(node_input: Stock, ctx):
        ctx.state["note"] = node_input.note
        return RequestInput(message="Send it?")

    def send(note: str):
        return len(note)

    clerk = Agent(name="clerk", model=MODEL, output_schema=Stock, **options)
    root = Workflow(name="w", edges=[("START", clerk, ask, send)])
    chat = Chat(App(name="a", root_agent=root, plugins=[HideDrafts(clerk)]))
    with ScriptedModel(replies={"clerk": [reply]}):
        run = await chat.say("Hello", run_config=config)
        assert (await chat.answer(run, ok=True)).output == len("SECRET")
    assert "SECRET" not in str([event.content for event in run.events])


# A second model


class OwnAdapter(BaseLlm):
    model: str = "mine"

    async def generate_content_async(self, llm_request, stream=False):
        raise AssertionError("This would have reached a server.")
        yield


@pytest.mark.parametrize(
    "other",
    [lambda: "gemini-y", lambda: "", Gemini, OwnAdapter, lambda: model_named("gemini-y")],
    ids=["name", "default", "object", "own adapter", "model_named"],
)
def test_no_agent_reaches_a_server_from_a_scripted_test(live, other):
    workflow = graph(other())
    with ScriptedModel(replies={"clerk": ["Scripted."]}):
        assert converse(workflow, "Hello").said == ["Scripted."]
    with pytest.raises(AssertionError, match="Unexpected model call from clerk"), ScriptedModel():
        converse(workflow, "Hello")
    assert live.requests == []


def test_a_diverted_model_is_checked_as_gemini_and_is_itself_again_afterwards(live):
    with pytest.raises(Refused), ScriptedModel():
        converse(graph("gemini-y", output_schema=Line), "Hello")
    converse(graph("gemini-y"), "Hello")
    assert "models/gemini-y:" in live.paths[0]


async def test_a_named_model_retries_and_has_its_own_quota(live):
    replies = [503, [{"text": ""}], [{"text": "Hi."}]]
    live.respond = lambda request: replies.pop(0)
    assert (await Chat(graph(model_named("gemini-y"))).say("Hello")).said == ["Hi."]
    assert ["models/gemini-y:" in path for path in live.paths] == [True] * 3
    live.per_day, live.respond = 1, by_rule
    with pytest.raises(NoModel, match="daily"):
        await Chat(graph(model_named("gemini-y"))).say("Hello")
    live.per_day = None
    assert (await Chat(graph()).say("Hello")).said


@pytest.mark.parametrize("offline", [True, False])
def test_a_named_model_is_offline_only_when_model_is(monkeypatch, offline):
    monkeypatch.setattr(chosen.MODEL, "model", "offline" if offline else "gemini-x")
    with nullcontext() if offline else pytest.raises(NoModel, match="gemini-z needs a key"):
        run = asyncio.run(Chat(graph(model_named("gemini-z"))).say("Hello"))
        assert "offline model" in run.said[0]


def test_the_code_on_the_models_page_runs():
    page = (ROOT / "docs" / "models.md").read_text("utf-8")
    blocks = re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)
    names = {}
    exec("\n".join(blocks), names)
    assert (names["reviewer"].model.model, names["cost"].calls) == ("gemini-3.8-flash", 2)
