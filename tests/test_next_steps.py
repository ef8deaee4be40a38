"""agent_tools.py and conversation.py, through the real Runner."""

import asyncio
import os
import re
import subprocess
from collections import deque

import pytest
from google.adk import Agent, Event, Workflow
from google.adk.apps import App
from google.adk.apps.app import EventsCompactionConfig
from google.adk.apps.llm_event_summarizer import LlmEventSummarizer
from google.adk.models.llm_response import LlmResponse
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.genai import types

from adk_graphs.web import ScriptLoader
from graph_runs import Person, Runs
from harness import ROOT, Chat, at_terminal, find, missing, play, script, slow
from tutorial_kit import MODEL, ScriptedModel, answer_pause, converse, demo
from tutorial_kit.person import sample_answers

CALLS = {"agent_tools": 9, "conversation": 7}  # by their samples
call = ScriptedModel.call


@pytest.fixture
def extras():
    """An environment with ADK's extra `mcp`. .ci/run makes it."""
    program = os.environ.get("TEST_EXTRAS_PYTHON") or missing("needs TEST_EXTRAS_PYTHON")
    env = os.environ | {"PYTHONPATH": str(ROOT / "src"), "HOME": os.getcwd()}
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
        ("conversation", "Hello, Ana."),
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
    assert (app.name, app.plugins[:-1]) == (name, script(name).app.plugins)
    assert converse(app, "1: It crashes").said


def test_a_rejected_draft_is_rewritten():
    with ScriptedModel(replies={"drafter": ["Dear [Name]", "Sorry."]}) as model:
        assert converse(demo.app("06"), "It broke").said == ["Sorry."]
    assert model.requests[1].input["draft"] == "Dear [Name]"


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
    assert said == ["On its way."]
    tools = model.requests[0].tools
    assert {name: list(schema.get("properties", [])) for name, schema in tools.items()} == {
        "list_orders": [],
        "track_parcel": ["number"],
        "cancel_order": ["number"],
    }
    assert model.requests[-1].tool_results == {
        "list_orders": {"8492": "shipped", "8493": "not shipped", "8494": "not shipped"},
        "track_parcel": {"result": "The parcel of order 8492 is at the local depot."},
    }


def test_nothing_is_cancelled_before_the_answer():
    with assistant(call("cancel_order", number="8493")):
        waiting = converse(script("agent_tools").app, "Cancel it")
    assert (waiting.waiting, waiting.said) == (["Cancel order 8493?"], [])
    assert not any(event.actions.state_delta for event in waiting.events)


@pytest.mark.parametrize(
    ("answer", "result", "receipt"),
    [
        ({"confirmed": True}, "is cancelled", ["Cancelled orders: 8493."]),
        ("yes", "is cancelled", ["Cancelled orders: 8493."]),
        ({"confirmed": False}, "stays as it is", []),
        ("no", "stays as it is", []),
        ("withdraw", "stays as it is", []),
    ],
)
def test_cancelling_takes_a_yes_whatever_the_model_says(answer, result, receipt):
    with assistant(call("cancel_order", number="8493"), "Done!") as model:
        said = converse(script("agent_tools").app, "Cancel it", answer).said
    assert said == ["Done!", *receipt]
    assert result in str(model.requests[-1].tool_results["cancel_order"])


@pytest.mark.parametrize(
    ("tool", "number", "words"),
    [
        ("cancel_order", "8492", "has not shipped"),
        ("cancel_order", "1", "of yours"),
        ("track_parcel", "1", "no order with that number"),
        ("track_parcel", "8493", "not shipped, so it has no parcel"),
    ],
)
def test_a_tool_refuses_what_cannot_be_done_and_asks_nobody(tool, number, words):
    with assistant(call(tool, number=number), "Sorry.") as model:
        chat = converse(script("agent_tools").app, "Please")
    assert (chat.said, chat.waiting) == (["Sorry."], [])
    assert words in model.requests[-1].tool_results[tool]["error"]


def at_once(*numbers):
    calls = [call("cancel_order", number=number) for number in numbers]
    return LlmResponse(content=types.ModelContent(calls))


YES, NO = {"confirmed": True}, {"confirmed": False}


@pytest.mark.parametrize(
    ("answers", "last"),
    [
        ((YES, YES), "Cancelled orders: 8493, 8494."),
        ((NO, YES), "Cancelled orders: 8494."),
        (("Why?", "yes", "Hm", "no"), "Cancelled orders: 8493."),
        (("no", YES), "Cancelled orders: 8494."),
        (("yes", "withdraw"), "Done!"),
    ],
)
def test_two_cancellations_in_one_turn_get_one_receipt(answers, last):
    with assistant(at_once("8493", "8494"), "Done!") as model:
        chat = converse(script("agent_tools").app, "Cancel both", *answers)
    assert (chat.said[-1], chat.waiting) == (last, [])
    assert model.requests[-1].texts == ["Cancel both"]  # and nothing that was typed meanwhile
    assert len(model.requests[-1].contents[-1].parts) == 2


async def test_under_graph_runs_a_turn_is_answered_singly_or_cancelled_whole():
    alice = Person("alice")
    async with Runs(script("agent_tools").app) as runs:
        with assistant(at_once("8493", "8494"), "Kept.", at_once("8493", "8494"), "Done!"):
            run = await runs.wait(alice, await runs.start(alice, "Cancel both"))
            await runs.answer(alice, run.id, run.pauses[0].id, YES)
            cancelled = await runs.cancel(alice, run.id)
            run = await runs.wait(alice, await runs.start(alice, "Cancel both", after=run.id))
            for pause in run.pauses:
                done = await runs.answer(alice, run.id, pause.id, YES)
    assert (cancelled.status, cancelled.replies) == ("cancelled", ["Kept."])
    assert done.replies == ["Done!", "Cancelled orders: 8493, 8494."]


def test_converse_wants_every_answer_of_a_turn():
    with assistant(at_once("8493", "8494")), pytest.raises(AssertionError, match="order 8494"):
        converse(script("agent_tools").root_agent, "Cancel both", YES)


async def test_answer_pause_asks_a_turns_questions_and_sends_the_answers_together(capsys):
    chat = Chat(script("agent_tools").root_agent)  # with no plugin to hold an answer back
    with assistant(at_once("8493", "8494"), "Done!"):
        await chat.say("Cancel both")
        sample_answers.set(deque([YES]))
        assert await answer_pause(chat.runner, "alice", "s") is None
        sample_answers.set(deque([YES, YES]))
        done = await chat.send(await answer_pause(chat.runner, "alice", "s"))
    assert done.said == ["Done!", "Cancelled orders: 8493, 8494."]
    assert "asked   Cancel order 8494?" in capsys.readouterr().out


def test_a_withdrawal_still_gets_the_receipt_for_what_was_done_before_it():
    chat = converse(script("agent_tools").app, "Cancel 8493 and 8494", "yes", "withdraw")
    assert chat.said[-1] == "Cancelled orders: 8493."


@pytest.mark.parametrize("answer", [{"confirmed": "maybe"}, {"confirmed": True, "x": 1}, {"y": 1}])
async def test_a_malformed_confirmation_leaves_the_pause_answerable(answer):
    chat = Chat(script("agent_tools").app)
    asked = await chat.say("Please cancel order 8493")
    assert "was not used" in (await chat.answer(asked, **answer)).said[0]
    assert (await chat.answer(asked, confirmed=True)).said[-1] == "Cancelled orders: 8493."


def test_a_cancelled_order_stays_cancelled_and_gets_no_second_receipt():
    turns = "Cancel order 8493", "yes", "What have I ordered?", "Cancel order 8493"
    *_, listed, again = converse(script("agent_tools").app, *turns).said
    assert "Order 8493: cancelled." in listed
    assert again.startswith("Only an open order")


def test_without_mcp_the_script_says_what_to_install(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    result = play("agent_tools", "--mcp", "Returns?")
    assert (result.returncode, "google-adk[mcp]" in result.stderr) == (1, True)


def test_a_tool_from_a_real_mcp_server(extras):
    result = extras(find("agent_tools"), "--mcp", "How do returns work?")
    assert (result.returncode, result.stderr) == (0, "")
    assert re.search(r"model +You can return an item within 30 days", result.stdout)


# conversation


def wish(*matches, action="buy", name=None):
    return {"action": action, "matches": list(matches), "customer_name": name}


def test_an_agent_is_sent_what_was_said_and_the_message_once():
    wishes = [
        wish("red kettle", "blue kettle"),
        wish(action="talk"),
        wish("red kettle"),
    ]
    with ScriptedModel(replies={"wish_reader": wishes, "shop_guide": ["Red is."]}) as model:
        turns = "A kettle", "Which is cheaper?", "That one", "yes"
        said = converse(script("conversation").app, *turns).said
    question = "Which would you like: the red kettle ($30) or the blue kettle ($35)?"
    assert said == [question, "Red is.", "You chose the red kettle.", "The red kettle is ordered."]
    assert model.requests[-1].input == {
        "customer_name": None,
        "earlier_turns": [
            {"customer": "A kettle", "shop": [question]},
            {"customer": "Which is cheaper?", "shop": ["Red is."]},
        ],
        "message": "That one",
    }
    for sent in model.requests:
        assert len(sent.contents) == 1
        assert sent.texts[0].count(sent.input["message"]) == 1
        assert "matches" not in sent.texts[0]


@pytest.mark.parametrize(
    ("turns", "last"),
    [
        (["I need a kettle", "The red one", "yes"], "The red kettle is ordered."),
        (["I need a toaster", "The red one", "no"], "The red toaster is not ordered."),
        (["Kettles please", "The second", YES], "The blue kettle is ordered."),
        (["The red one"], "Which would you like: the red kettle ($30) or the red toaster ($40)?"),
        (["A red kettle", "cancel", "The blue one", "yes"], "The blue kettle is ordered."),
    ],
)
def test_the_offline_model_follows_a_chat(turns, last):
    assert converse(script("conversation").app, *turns).said[-1] == last


def test_a_missing_product_is_asked_for_and_an_invented_name_is_not_kept():
    with ScriptedModel(replies={"wish_reader": [wish(name="red kettle: $30")]}):
        chat = converse(script("conversation").app, "One, please")
    assert (chat.said[0].count("$"), chat.waiting) == (4, [])
    assert not any(event.actions.state_delta for event in chat.events)


def test_a_question_during_the_pause_is_answered_and_orders_nothing(model):
    turns = "A red kettle", "How much is the blue one?", "Order a steel toaster too"
    chat = converse(script("conversation").app, *turns)
    assert chat.said[1].startswith("The blue kettle costs $35.")
    assert chat.waiting == ["Order the red kettle for $30?"]
    assert model.agents == ["wish_reader", "shop_guide", "shop_guide"]
    assert model.requests[-1].input["message"] == turns[-1]
    assert [turn["customer"] for turn in model.requests[-1].input["earlier_turns"]] == [*turns[:2]]


def test_what_is_sent_and_loaded_stops_growing(model, monkeypatch):
    loaded, get_session = [], SqliteSessionService.get_session

    async def counting(self, **which):
        session = await get_session(self, **which)
        loaded.append(len(session.events) if session else 0)
        return session

    monkeypatch.setattr(SqliteSessionService, "get_session", counting)
    assert play("conversation", *(f"Hello {n}" for n in range(10, 30))).returncode == 0
    sizes = [len(sent.everything) for sent in model.requests if sent.agent == "wish_reader"]
    assert (sizes[5] < sizes[6], set(sizes[6:])) == (True, {sizes[6]})
    assert (max(loaded), loaded[-5:]) == (60, [60] * 5)
    assert model.requests[-1].input["earlier_turns"][0]["customer"] == "Hello 23"


def test_the_name_outlives_the_session_and_is_this_users_alone():
    play("conversation", "My name is Ana", "I need a kettle")
    later = play("conversation", "Hello").stdout
    assert ("Hello, Ana." in later, "earlier_turns=[]" in later) == (True, True)
    bob = Chat(script("conversation").app, "bob", SqliteSessionService("conversation.db"))
    assert asyncio.run(bob.say("Hi")).said[0].startswith("Hello. ")


async def test_the_chat_works_under_graph_runs(model):
    alice = Person("alice")
    async with Runs(script("conversation").app) as runs:
        last = None
        for text in ["I am Ana", *["Hello"] * 11, "I need a kettle", "The red one"]:
            last = await runs.start(alice, text, after=last)
            run = await runs.wait(alice, last)
        assert len(model.requests[-1].input["earlier_turns"]) == 6
        done = await runs.answer(alice, last, run.pauses[0].id, YES)
        assert done.replies[-1] == "The red kettle is ordered."
        assert "Ana" in (await runs.wait(alice, await runs.start(alice, "Hi"))).replies[0]


@slow
def test_the_chat_goes_on_at_a_terminal():
    dialogue = [("Which would", "The blue one"), ("Order the", "yes"), ("is ordered", "")]
    assert "The blue kettle is ordered." in at_terminal("conversation", ["A kettle"], dialogue)


def test_include_contents_repeats_the_message_and_compaction_shortens_only_it():
    def greet(node_input: str):
        return Event(message="Welcome!", output=node_input)

    def last_request(**options):
        seller = Agent(name="seller", model=MODEL, **options)
        summaries = LlmEventSummarizer(ScriptedModel(replies={"": ["Summary."] * 9}))
        every_two = EventsCompactionConfig(
            summarizer=summaries, compaction_interval=2, overlap_size=0
        )
        graph = Workflow(name="shop", edges=[("START", greet, seller)])
        app = App(name="shop", root_agent=graph, events_compaction_config=every_two)
        with ScriptedModel(replies={"seller": ["Fine."] * 4}) as model:
            converse(app, "one", "two", "three", "four")
        return model.requests[-1].everything

    sent = last_request(include_contents="default")
    assert ("Summary." in sent, "two" in sent, "three" in sent) == (True, False, True)
    assert (sent.count("four"), "Welcome" in sent) == (2, False)
    assert "Summary." not in last_request()


def test_converse_sends_text_as_chat():
    said = converse(script("07").app, "Refund $150", "yes", {"approved": False}).said
    assert (said[0][:13], said[1:]) == ("Still waiting", ["Refund of $150.00 rejected."])
