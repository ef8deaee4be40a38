"""Each script in docs/features does what docs/features.md says, and has the trap that it names."""

import asyncio
import inspect
import re

import pytest
from google.adk import Agent, Context, Event, Runner, Workflow, workflow
from google.adk.agents import RunConfig
from google.adk.agents.config_agent_utils import from_config
from google.adk.agents.invocation_context import LlmCallsLimitExceededError
from google.adk.apps import App
from google.adk.events import RequestInput
from google.adk.runners import InMemoryRunner
from google.genai import types
from pydantic import ValidationError

from exercises import edited
from harness import ROOT, Chat, find
from playback import screen
from traps import ask, billing, graph, pay
from traps import run as run_edges
from tutorial_kit import MODEL, ScriptedModel

FEATURES = ROOT / "docs" / "features"
PAGE = ROOT / "docs" / "features.md"


def feature(name, edits=None):
    """The script's names, after any edits that make it fall into its trap."""
    names = {"__name__": name}
    exec(edited(FEATURES / f"{name}.py", edits or {}), names)
    return names


def chat(name, edits=None):
    names = feature(name, edits)
    return Chat(names.get("app") or names["root_agent"])


async def session_of(talk):
    service, app_name = talk.runner.session_service, talk.runner.app_name
    return await service.get_session(app_name=app_name, user_id=talk.user, session_id="s")


def test_every_script_is_on_the_page():
    shown = re.findall(r'feature\("(\w+)"', PAGE.read_text("utf-8"))
    assert sorted(shown) == sorted(path.stem for path in FEATURES.glob("*.py"))


def test_the_table_names_all_of_the_graph_api():
    table = PAGE.read_text("utf-8").partition("\n## ")[2].partition("\n## ")[0]
    named = set(re.findall(r"\w+", " ".join(re.findall(r"`(.*?)`", table))))
    api = {*workflow.__all__, *Workflow.model_fields, *RequestInput.model_fields}
    api |= {*workflow.RetryConfig.model_fields, *inspect.signature(workflow.node).parameters}
    api |= set(inspect.signature(Context.run_node).parameters)
    assert api - named - {"self", "node_like"} == set()


def test_a_script_that_the_table_points_to_uses_what_the_row_names():
    missing = []
    for api, link in re.findall(r"^\|.*\|(.*)\| \[(\d\d|\w+\.py)\]", PAGE.read_text("utf-8"), re.M):
        script = ROOT / "src" / "adk_graphs" / link if link == "draw.py" else find(link)
        source = script.read_text("utf-8")
        words = re.findall(r"\w+", " ".join(re.findall(r"`(.*?)`", api)))
        missing += [(link, word) for word in words if word not in source]
    assert missing == []


def test_the_page_names_all_that_an_agent_an_app_and_a_run_can_be_given():
    named = set(re.findall(r"\w+", PAGE.read_text("utf-8")))
    api = {*Agent.model_fields, *App.model_fields, *inspect.signature(Runner.run_async).parameters}
    transfers = {"parent_agent", "disallow_transfer_to_parent", "disallow_transfer_to_peers"}
    assert api - named - transfers - {"self", "plugins"} == set()


async def test_what_a_node_can_ask_ctx():
    seen = []

    @workflow.node(retry_config=workflow.RetryConfig(initial_delay=0, jitter=0))
    def look(ctx: Context):
        if ctx.attempt_count == 1:
            raise ConnectionError
        seen.append(ctx)

    talk = Chat(graph([("START", ask, look)]))
    paused = await talk.say("Hello", state_delta={"plan": "pro"}, invocation_id="job")
    await talk.answer(paused, approved=True)
    [ctx] = seen
    assert (ctx.state["plan"], ctx.user_content.parts[0].text) == ("pro", "Hello")
    assert (ctx.user_id, ctx.session.id, ctx.invocation_id) == ("alice", "s", "job")
    assert (ctx.node_path, ctx.run_id, ctx.attempt_count) == ("w@1/look@1", "1", 2)
    assert (await talk.say("Hi", yield_user_message=True)).events[0].author == "user"


async def test_state_scopes(model):
    runner = InMemoryRunner(node=feature("state_scopes")["root_agent"])
    counts = []
    for user, session in [("ann", "1"), ("ann", "1"), ("ann", "2"), ("bob", "3")]:
        events = await runner.run_debug("Hi", user_id=user, session_id=session, quiet=True)
        counts.append(list(events[0].actions.state_delta.values()))
    assert counts == [[1, 1, 1], [2, 2, 2], [1, 3, 3], [1, 1, 4]]
    greeter = Agent(name="greeter", model=MODEL, instruction="Visit {user:visits}")
    await run_edges([("START", feature("state_scopes")["count_visits"], greeter)])
    assert model.requests[0].instruction == "Visit 1"


async def test_memory_holds_only_what_a_node_saved_and_only_for_that_user():
    async def recall(ctx: Context, node_input: str):
        found = await ctx.search_memory("kettle")
        if "remember" in node_input:
            await ctx.add_session_to_memory()
        return [memory.content.parts[0].text for memory in found.memories]

    runner = InMemoryRunner(node=graph([("START", recall)]))
    turns = [("ann", "a kettle"), ("ann", "remember my kettle"), ("ann", "hi"), ("bob", "hi")]
    found = []
    for number, (user, text) in enumerate(turns):
        events = await runner.run_debug(text, user_id=user, session_id=f"s{number}", quiet=True)
        found.append(events[-1].output)
    assert found == [[], [], ["remember my kettle"], []]


async def test_an_abort_cancels_the_node_and_raises_nothing():
    stop, seen = asyncio.Event(), []

    async def work(ctx: Context):
        stop.set()
        seen.append(ctx.is_aborted)
        await asyncio.Event().wait()

    stopped = await Chat(graph([("START", work, pay)])).say("Go", abort_signal=stop)
    assert [event.error_code for event in stopped.events] == ["INVOCATION_ABORTED"]
    assert seen == [True]


async def test_a_graph_in_yaml(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(FEATURES)
    file = FEATURES / "yaml_graph" / "root_agent.yaml"
    talk = Chat(from_config(str(file)))
    assert (await talk.say("Help!")).said == ["We have paged an engineer."]
    assert (await talk.say("Hello")).said == ["Your ticket is in the queue."]
    (copy := tmp_path / "yaml_graph" / file.name).parent.mkdir()
    copy.write_text(file.read_text("utf-8").replace("urgent:", "yes:"), "utf-8")
    assert True in [edge.route for edge in from_config(str(copy)).graph.edges]


async def test_an_agents_retry_starts_afresh(model):
    def look_up():
        """Look it up."""
        return "found"

    model.replies["clerk"] = [ScriptedModel.call("look_up"), ConnectionError(), "Here."]
    retry = workflow.RetryConfig(initial_delay=0, jitter=0)
    clerk = Agent(name="clerk", model=MODEL, tools=[look_up], retry_config=retry)
    assert (await run_edges([("START", billing, clerk)])).said == ["Here."]
    assert (model.requests[-1].input, model.requests[-1].tool_results) == ("billing", {})


async def test_a_reply_from_before_agent_callback_skips_the_agent(model):
    def closed(callback_context):
        return types.ModelContent("Closed.")

    clerk = Agent(name="clerk", model=MODEL, before_agent_callback=closed)
    assert (await run_edges([("START", clerk)])).said == ["Closed."]
    assert model.requests == []


async def test_the_route_1_takes_the_edge_true():
    def one():
        return Event(route=1)

    assert (await run_edges([("START", one, {True: pay})])).output == "paid"


async def test_state_schema():
    assert (await chat("state_schema").say("one two")).said == ["2 words, in en"]
    with pytest.raises(Exception, match="'wrods'"):
        await chat("state_schema", {'{"words"': '{"wrods"'}).say("one")
    with pytest.raises(Exception, match="'words'"):
        await chat("state_schema", {"len(node_input.split())": '"many"'}).say("one")
    with pytest.raises(Exception, match="'wrods'"):
        feature("state_schema", {"report(words": "report(wrods"})
    with pytest.raises(Exception, match="language"):
        await chat("state_schema", {'language: str = "en")': "language: str)"}).say("one")


async def test_input_and_output_schemas():
    assert (await chat("input_schema").say('{"item": "a", "quantity": 3}')).output == "3 x a"
    for text in ("Two docks, please", '{"item": "a", "quantity": 0}'):
        with pytest.raises(ValidationError):
            await chat("input_schema").say(text)
    wrong = chat("input_schema", {"output_schema=str": "output_schema=int"})
    with pytest.raises(ValidationError):
        await wrong.say('{"item": "a", "quantity": 3}')
    as_dict = chat("input_schema", {"output_schema=str": 'output_schema={"type": "integer"}'})
    assert (await as_dict.say('{"item": "a", "quantity": 3}')).output == "3 x a"


async def test_output_key(model):
    model.replies = {"general_agent": ["On its way."]}
    run = await (talk := chat("output_key")).say("Where is it?")
    assert model.requests[0].input == "Where is it?"
    assert run.said[-1] == "Filed, 3 words: On its way."
    assert (await session_of(talk)).state == {"reply": "On its way."}


async def test_a_callback_changes_the_request_and_not_the_session(model):
    await (talk := chat("callbacks")).say("I am ann@example.com")
    assert model.requests[0].input == "I am [e-mail]"
    assert "ann@" not in model.requests[0].everything
    assert (await session_of(talk)).events[0].content.parts[0].text == "I am ann@example.com"


async def test_progress_is_sent_and_not_stored():
    run = await (talk := chat("progress")).say("a b")
    assert (run.said, run.output) == (["Converting a", "Converting b"], "2 files converted")
    assert "Converting" not in (await session_of(talk)).model_dump_json()


async def test_a_tool_as_a_node():
    assert (await chat("tool_node").say("8492")).said == ["That order is shipped."]
    assert (await chat("tool_node").say("1")).said == ["That order is not known."]
    misspelt = chat("tool_node", {'{"order_id"': '{"order"', ", reply)": ")"})
    assert "order_id" in (await misspelt.say("8492")).output["error"]


async def test_confirmation_is_asked_for_every_run():
    talk = chat("confirmation")
    for confirmed, said in [(True, "Published."), (False, "Nothing was published.")] * 2:
        paused = await talk.say("a.pdf")
        assert (paused.said, paused.pause.payload["args"]) == ([], {"node_input": "a.pdf"})
        assert (await talk.answer(paused, confirmed=confirmed)).said == [said]


async def test_an_auth_pause_leaves_the_token_in_the_session():
    paused = await (talk := chat("auth_pause")).say("Hello")
    assert (paused.said, paused.pause.name) == ([], "adk_request_credential")
    assert (await talk.answer(paused, result="s3cret")).said == ["Got a token of 6 characters."]
    assert "s3cret" in (await session_of(talk)).model_dump_json()


def test_an_attachment_is_kept():
    assert "We kept 17 bytes." in screen(FEATURES / "attachments.py")


async def test_an_attachment_needs_a_service_and_a_content_parameter():
    file = types.Part.from_bytes(data=b"12345", mime_type="text/plain")
    message = types.UserContent([types.Part(text="Here"), file])
    with pytest.raises(ValueError, match="Artifact service"):
        await chat("attachments").send(message)
    as_text = chat(
        "input_schema",
        {
            "input_schema=Order, ": "",
            "node_input: Order": "node_input: str",
            "{node_input.quantity} x {node_input.item}": "{node_input}",
        },
    )
    assert (await as_text.send(message)).output == "Here"


@pytest.mark.parametrize(("limit", "together"), [(1, 1), (2, 2), (None, 3)])
async def test_max_concurrency(limit, together):
    run = await chat("max_concurrency", {"concurrency=2": f"concurrency={limit}"}).say("dock")
    assert [bool(event.partial) for event in run.events].index(False) == together


async def test_a_workflows_timeout_cannot_interrupt_a_plain_function():
    with pytest.raises(workflow.NodeTimeoutError):
        await chat("workflow_timeout").say("Go")
    blocking = {
        "import asyncio": "&, time",
        "timeout=0.2": "timeout=0.01",
        "def collect() -> str:": "&\n    time.sleep(0.05)\n    finished.append(1)",
    }
    names = feature("workflow_timeout", blocking)
    names["finished"] = []
    with pytest.raises(workflow.NodeTimeoutError):
        await Chat(names["root_agent"]).say("Go")
    assert names["finished"] == [1]


def test_the_table_of_retry_settings_has_every_field():
    section = PAGE.read_text("utf-8").partition("### Retry settings")[2].partition("###")[0]
    rows = re.findall(r"^\| `(\w+)` \|", section, re.M)
    assert set(rows) == set(workflow.RetryConfig.model_fields)


async def test_max_llm_calls(model):
    with pytest.raises(LlmCallsLimitExceededError):
        await chat("max_llm_calls").say("Hello", run_config=RunConfig(max_llm_calls=3))
    assert model.agents == ["drafter"] * 3
    assert RunConfig().max_llm_calls == 500


@pytest.mark.parametrize("resumable", [True, False])
async def test_resuming_repeats_only_the_node_that_failed(resumable):
    edits = {
        "is_resumable=True": f"is_resumable={resumable}",
        "def pack(node_input: str) -> str:": "&\n    packed.append(1)",
    }
    names = feature("resuming", edits)
    names["packed"], talk = [], Chat(names["app"])
    with pytest.raises(ConnectionError):
        await talk.say("it", invocation_id="job")
    run = await talk.send(None, invocation_id="job")
    outputs = [event.output for event in run.events if event.output]
    assert outputs == ["packed it"] * resumable + ["packed it, and shipped it"]
    assert names["packed"] == [1]


def test_rewinding_undoes_one_run():
    assert "Basket: dock, cable" in screen(FEATURES / "rewind.py")


async def test_a_rewound_key_is_none():
    run = await (talk := chat("rewind")).say("dock")
    await talk.runner.rewind_async(
        user_id="alice", session_id="s", rewind_before_invocation_id=run.events[0].invocation_id
    )
    assert (await session_of(talk)).state == {"basket": None}
    assert (await talk.say("cable")).said == ["Basket: cable"]


async def test_edge_objects():
    for marks, last in enumerate(["queue", "queue", "page", "page", "page"]):
        assert (await chat("edge_objects").say("Help" + "!" * marks)).nodes[-1] == last
    as_text = chat("edge_objects", {"[2, 3]": '["2", "3"]'})
    assert (await as_text.say("Help!!")).nodes[-1] == "queue"
    with pytest.raises(ValidationError):
        feature("edge_objects", {"@node\ndef rate": "def rate"})


async def test_a_node_class_converts_nothing_without_a_schema():
    assert (await chat("node_class").say("a b c d e f")).output == "a b c d"
    with pytest.raises(AttributeError, match="Content"):
        await chat("node_class", {", input_schema=str": ""}).say("a b")


async def test_parameter_binding():
    assert (await chat("parameter_binding").say("12 cables")).output == "012 x cables"
    talk = chat("parameter_binding", {', "item": item': ""})
    with pytest.raises(Exception, match="item"):
        await talk.say("12 cables", state_delta={"item": "cables"})


async def test_wait_for_output():
    assert (await chat("wait_for_output").say("laptop")).said == ["Reserved in the north depot."]
    assert (await chat("wait_for_output").say("cable")).said == []
    both = chat("wait_for_output", {'== "laptop"': '== "dock"'})
    assert len((await both.say("dock")).said) == 2


async def test_use_as_output():
    assert (await chat("use_as_output").say("hi")).output == "HI (from Alice)"
    with pytest.raises(ValueError, match="non-numeric"):
        await chat("use_as_output", {'"loud"': '"8492"'}).say("hi")
    own_too = {
        'run_id="loud")': '&\n    return "mine"',
        "-> None:\n    await": "-> str:\n    await",
    }
    assert (await chat("use_as_output", own_too).say("hi")).output == "mine (from Alice)"
