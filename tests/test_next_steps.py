"""agent_tools.py and conversation.py, through the real Runner."""

import os
import re
import subprocess

import pytest

from adk_graphs.web import ScriptLoader
from harness import Chat, find, missing, play, script
from tutorial_kit import ScriptedModel, converse, demo

CALLS = {"agent_tools": 8}  # by their samples
call = ScriptedModel.call


@pytest.fixture
def extras():
    """An environment with ADK's extras `eval` and `mcp`. .ci/run makes it."""
    program = os.environ.get("TEST_EXTRAS_PYTHON") or missing("needs TEST_EXTRAS_PYTHON")
    env = os.environ | {"PYTHONPATH": str(find("agent_tools").parents[1]), "HOME": os.getcwd()}
    options = {"capture_output": True, "text": True, "stdin": subprocess.DEVNULL, "timeout": 300}
    return lambda *args: subprocess.run([program, *args], env=env, **options)


@pytest.mark.parametrize("name", CALLS)
def test_samples_play_with_no_key(name, monkeypatch, recwarn):
    monkeypatch.delenv("ADK_MODEL")
    result = play(name)
    assert (result.returncode, result.stderr) == (0, "")
    assert (result.stdout.count("Offline model"), "no rule" in result.stdout) == (1, False)
    assert [str(w.message) for w in recwarn if w.category is UserWarning] == []
    assert f"python {name}.py" in play(name, "--help").stdout


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("agent_tools", "Cancelled orders: 8493."),
    ],
)
def test_samples_play_through_the_real_gemini_client(live, name, words):
    result = play(name)
    assert (result.returncode, result.stderr, "ffline" in result.stdout) == (0, "", False)
    assert (words in result.stdout, len(live.requests)) == (True, CALLS[name])


@pytest.mark.parametrize("name", CALLS)
def test_own_text_cannot_drive_the_terminal_and_bad_text_is_refused(name):
    result = play(name, "1: zebra \x1b[2J\x9b\u202e crashed {oops}\nno \x1b[2J stars")
    assert (result.returncode, "zebra" in result.stdout) == (0, True)
    assert not re.search("[\x1b\x9b\u202e]", result.stdout)
    assert "limit is 20,000" in play(name, "1: x\n" * 5000).stderr


@pytest.mark.parametrize("name", CALLS)
def test_the_dev_ui_gets_each_graph_with_its_plugins(name):
    app = ScriptLoader().load_agent(name)
    assert (app.name, app.plugins) == (name, script(name).app.plugins)
    assert converse(app, "1: It crashes").said


def test_a_rejected_draft_is_rewritten():
    with ScriptedModel(replies={"drafter": ["Have a refund.", "Sorry."]}) as model:
        assert converse(demo.app("06"), "It broke").said == ["Sorry."]
    assert model.requests[1].input["draft"] == "Have a refund."


def test_converse_takes_any_graph_and_only_answers_that_are_asked_for():
    assert converse(demo.app("09"), "Where is my order?").said
    with pytest.raises(AssertionError, match="No pause is waiting"):
        converse(demo.app("07"), "Refund $5", {"approved": True})
    assert converse(demo.app("07"), "Refund $500", {"approved": True}).waiting == []


# agent_tools


def assistant(*replies):
    return ScriptedModel(replies={"order_assistant": list(replies)})


def test_a_function_and_a_workflow_are_tools():
    replies = call("list_orders"), call("track_parcel", number="8492"), "On its way."
    with assistant(*replies) as model:
        said = converse(script("agent_tools").app, "Where is it?").said
    assert said == ["On its way.", "Cancelled orders: none."]
    tools = model.requests[0].tools
    assert {name: list(schema.get("properties", [])) for name, schema in tools.items()} == {
        "list_orders": [],
        "track_parcel": ["number"],
        "cancel_order": ["number"],
    }
    assert model.requests[-1].tool_results == {
        "list_orders": {"8492": "shipped", "8493": "not shipped"},
        "track_parcel": {"result": "The parcel is at the local depot."},
    }


def test_nothing_is_cancelled_before_the_answer():
    with assistant(call("cancel_order", number="8493")):
        waiting = converse(script("agent_tools").app, "Cancel it")
    assert (waiting.waiting, waiting.said) == (["Allow cancel_order(number='8493')?"], [])
    assert not any(event.actions.state_delta for event in waiting.events)


@pytest.mark.parametrize(
    ("number", "confirmed", "result", "cancelled"),
    [
        ("8493", True, "is cancelled", "8493"),
        ("8493", False, "rejected", "none"),
        ("8492", True, "has not shipped", "none"),
        ("1", True, "of yours", "none"),
    ],
)
def test_cancelling_takes_a_yes_and_the_rule(number, confirmed, result, cancelled):
    with assistant(call("cancel_order", number=number), "Done!") as model:
        said = converse(script("agent_tools").app, "Cancel it", {"confirmed": confirmed}).said
    assert said[-1] == f"Cancelled orders: {cancelled}."
    assert result in str(model.requests[-1].tool_results["cancel_order"])


@pytest.mark.parametrize("answer", [{"confirmed": "maybe"}, {"confirmed": True, "x": 1}, {"y": 1}])
async def test_a_malformed_confirmation_leaves_the_pause_answerable(answer):
    chat = Chat(script("agent_tools").app)
    asked = await chat.say("Please cancel order 8493")
    assert "was not used" in (await chat.answer(asked, **answer)).said[0]
    assert (await chat.answer(asked, confirmed=True)).said[-1] == "Cancelled orders: 8493."


async def test_a_cancelled_order_stays_cancelled_and_text_is_no_yes():
    chat = Chat(script("agent_tools").app)
    paused = await chat.say("Cancel order 8493")
    assert "Still waiting" in (await chat.say("yes")).said[0]
    await chat.answer(paused, confirmed=True)
    assert "Order 8493: cancelled." in (await chat.say("What have I ordered?")).said[0]
    again = await chat.answer(await chat.say("Cancel order 8493"), confirmed=True)
    assert again.said[0].startswith("That was not done.")


def test_without_mcp_the_script_says_what_to_install(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    result = play("agent_tools", "--mcp", "Returns?")
    assert (result.returncode, "google-adk[mcp]" in result.stderr) == (1, True)


def test_a_tool_from_a_real_mcp_server(extras):
    result = extras(find("agent_tools"), "--mcp", "How do returns work?")
    assert (result.returncode, result.stderr) == (0, "")
    assert re.search(r"model +You can return an item within 30 days", result.stdout)


def test_converse_sends_text_as_chat():
    said = converse(script("07").app, "Refund $150", "yes", {"approved": False}).said
    assert (said[0][:13], said[1:]) == ("Still waiting", ["Refund of $150.00 rejected."])
