"""The next step that counts calls and exports spans."""

import asyncio
import re

import pytest
from google.adk import Agent, Workflow
from google.adk.apps import App
from google.adk.tools import AgentTool
from opentelemetry import trace
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic import BaseModel

from harness import STREAMING, Chat, play, script
from tutorial_kit import MODEL, NoReply, ScriptedModel, converse


class Count(BaseModel):
    count: int


def metered(*nodes):
    root = Workflow(name="w", edges=[("START", *nodes)])
    return App(name="a", root_agent=root, plugins=[script("observe").Meter()])


@pytest.fixture
def spans():
    """Gives a function that records through a kind of processor, and returns what it has seen."""
    exporter = InMemorySpanExporter()
    play("observe")  # which sets the provider

    def record(processor):
        trace.get_tracer_provider().add_span_processor(processor(exporter))
        return lambda: "".join(span.to_json() for span in exporter.get_finished_spans())

    yield record
    exporter.shutdown()


def test_the_sample_prints_its_figures_and_a_span_for_every_step(live):
    result = play("observe")
    assert (result.returncode, result.stderr, len(live.requests)) == (0, "", 2)
    assert "model_calls=2, tokens=84, tool_calls=1, failed=False" in result.stdout
    for name in "invoke_workflow observed", "invoke_node tidy", "execute_tool list_orders":
        assert f"span    {name}" in result.stdout


def test_own_text_cannot_drive_the_terminal():
    result = play("observe", "zebra \x1b[2J\x9b\u202e {oops}")
    assert (result.returncode, "zebra" in result.stdout) == (0, True)
    assert not re.search("[\x1b\x9b\u202e]", result.stdout)


async def test_runs_at_the_same_time_are_counted_apart(live, capsys):
    app = script("observe").app
    await asyncio.gather(Chat(app).say("Orders?"), Chat(app).say("Orders?", run_config=STREAMING))
    line = "meter   model_calls=2, tokens=84, tool_calls=1, failed=False\n"
    assert (capsys.readouterr().out, app.plugins[0].runs) == (line * 2, {})


def test_a_cut_off_reply_is_counted_and_its_run_forgotten(live, capsys):
    app, live.finish = script("observe").app, "MAX_TOKENS"
    with pytest.raises(NoReply):
        converse(app, "Orders?")
    line = "meter   model_calls=1, tokens=42, tool_calls=0, failed=True\n"
    assert (capsys.readouterr().out, app.plugins[0].runs) == (line, {})


def test_a_discarded_reply_and_another_model_are_counted(live, capsys):
    replies = ["", "One.", "Two."]
    live.respond = lambda request: [{"text": replies.pop(0)}]
    converse(metered(Agent(name="a", model=MODEL), Agent(name="b", model="gemini-y")), "Hi")
    assert "model_calls=3, tokens=126" in capsys.readouterr().out


def test_an_agent_that_is_a_tool_is_counted_in_its_callers_run(capsys):
    helper = Agent(name="helper", model=MODEL)
    boss = Agent(name="boss", model=MODEL, tools=[AgentTool(helper)])
    replies = {"boss": [ScriptedModel.call("helper", request="Go"), "Done."], "helper": ["Yes."]}
    with ScriptedModel(replies=replies):
        converse(metered(boss), "Hi")
    assert "model_calls=3" in capsys.readouterr().out.splitlines()[-1]


def test_adks_spans_hold_no_content_even_when_a_reply_breaks_its_schema(spans, model):
    seen = spans(SimpleSpanProcessor)
    converse(script("observe").app, "My zebra?")
    model.replies["counter"] = ['{"count": "zebra"}'] * 3
    with pytest.raises(NoReply):
        converse(metered(Agent(name="counter", model=MODEL, output_schema=Count)), "Hi")
    assert ("list_orders" in seen(), "NoReply" in seen()) == (True, True)
    assert ("zebra" in seen(), "shipped" in seen()) == (False, False)


def test_no_other_error_is_quoted_in_an_exported_span(spans):
    def read_number(node_input: str):
        return int(node_input)

    seen = spans(script("observe").WithoutErrorText)
    with pytest.raises(ValueError, match="zebra"):
        converse(metered(read_number), "zebra")
    assert ('"ERROR"' in seen(), "ValueError" in seen(), "zebra" in seen()) == (True, True, False)
