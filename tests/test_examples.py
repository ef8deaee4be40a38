"""Examples 01 to 08, every branch, through the real Runner."""

import asyncio
import shlex

import pytest
from google.adk.sessions.sqlite_session_service import SqliteSessionService

from harness import Chat, at_terminal, play, python, script

AWKWARD = 'Ünï "quoted" {ticket} {nope}\\ \n second line'


def chat(name, **options):
    return Chat(script(name).root_agent, **options)


async def test_01_uses_three_channels_and_one_call(model):
    run = await chat("01").say(AWKWARD)
    first = run.events[0]
    assert run.nodes == ["extract_data", "format_prompt", "summarize_agent"]
    assert first.output.words == 6
    assert first.actions.state_delta == {"ticket": AWKWARD}
    assert run.said[0] == "Thanks, we are reading your ticket."
    assert [call.input["ticket"] for call in model.calls] == [AWKWARD]


async def test_01_asks_for_a_summary_of_a_long_question(model):
    await chat("01").say("word " * 50 + "?")
    assert model.calls[0].input["task"] == "Summarize the ticket in one sentence, then answer it."


@pytest.mark.parametrize(
    ("ticket", "agent"),
    [
        ("Where is my tracking number?", "shipping_agent"),
        ("I want a refund!", "billing_agent"),
        ("My charger is broken", "general_agent"),
        (AWKWARD, "general_agent"),
    ],
)
async def test_02_calls_one_specialist_with_the_ticket(model, ticket, agent):
    run = await chat("02").say(ticket)
    assert [(call.agent, call.input) for call in model.calls] == [(agent, ticket)]
    assert run.said


@pytest.mark.parametrize("name", ["01", "02", "04", "06", "08", "09"])
async def test_a_second_ticket_is_sent_as_if_it_were_the_first(model, name):
    second = "The app crashes when I log in"
    await chat(name).say(second)
    alone, model.calls = [call.everything for call in model.calls], []
    session = chat(name)
    await session.say("It happened again, the printer stopped working.")
    model.calls.clear()
    await session.say(second)
    assert [call.everything for call in model.calls] == alone


async def test_03_lookups_overlap(monkeypatch):
    everyone = asyncio.Barrier(3)  # passed only if all three are waiting at once
    monkeypatch.setattr(script("03").asyncio, "sleep", lambda seconds: everyone.wait())
    run = await asyncio.wait_for(chat("03").say("Show my account"), 30)
    assert run.said == ["Alice, Gold tier; 2 orders, latest #8492; account in good standing"]


async def test_03_retries_a_source_that_hangs():
    run = await chat("03").say("flaky")
    assert [e.error_code for e in run.events if e.error_code] == ["NodeTimeoutError"]
    assert "good standing" in run.said[-1]


async def test_03_reports_a_source_that_stays_down():
    run = await chat("03").say("outage")
    assert [e.error_code for e in run.events if e.error_code] == ["ConnectionError"] * 2
    assert run.said[-1].endswith("#8492; not available: the account service is down")


async def test_03_reports_a_source_that_always_hangs(monkeypatch):
    monkeypatch.setattr(script("03"), "account_service", lambda *_: asyncio.Event().wait())
    assert "timed out" in (await chat("03").say("hello")).said[-1]


@pytest.mark.parametrize(
    ("ticket", "agent"),
    [
        ("Why was I billed twice?", "billing_agent"),
        ("My laptop keeps freezing", "tech_agent"),
        ("Where is my parcel?", "general_agent"),
    ],
)
async def test_04_rules_need_no_classifier(model, ticket, agent):
    await chat("04").say(ticket)
    assert model.agents == [agent]
    assert model.calls[0].input["ticket"] == ticket
    assert "Pro Laptop" in model.calls[0].input["orders"][0]


@pytest.mark.parametrize("label", ["billing", "tech", "other"])
async def test_04_the_label_routes_and_the_ticket_survives(model, label):
    model.says({"topic": label}, "An answer.")
    ticket = "I need help with my laptop charge"
    run = await chat("04").say(ticket)
    assert model.agents == ["classifier_agent", f"{label.replace('other', 'general')}_agent"]
    assert [call.input["ticket"] for call in model.calls] == [ticket, ticket]
    assert run.said[-1] == "An answer."


@pytest.mark.parametrize(
    ("ticket", "branch", "reason"),
    [
        ("Refund $89 for order 8117", "accept", "it fits your order"),
        ("Refund $89.01 for order 8117", "decline", "order 8117 cost only $89.00"),
        ("Refund $5 for order 8305", "decline", "it must name one of your orders"),
        ("I don't want a refund of $5 on order 8117", "decline", "it does not ask for a refund"),
        ("Refund order 8117", "decline", "there is no dollar amount"),
    ],
)
async def test_05_child_branches_nested_and_alone(ticket, branch, reason):
    nested = await chat("05").say(ticket)
    alone = await Chat(script("05").refund_check).say(ticket)
    assert alone.nodes == ["read_request", "check_order", branch]
    assert nested.nodes == ["prepare", *alone.nodes, "finalize"]
    assert alone.output == {"eligible": branch == "accept", "reason": reason}
    assert reason in nested.said[-1]


GOOD_DRAFT = "Sorry about that. We will send the right item."


async def test_06_redrafts_with_ticket_draft_and_feedback(model):
    model.says("We will refund you $500.", GOOD_DRAFT)
    run = await chat("06").say(AWKWARD)
    assert model.calls[1].input == {
        "ticket": AWKWARD,
        "draft": "We will refund you $500.",
        "feedback": [
            "Do not promise or announce money.",
            "Give only amounts that are in the facts.",
            "Apologise.",
        ],
    }
    assert (run.nodes[-1], run.said[-1]) == ("finalize", GOOD_DRAFT)


async def test_06_escalates_after_three_and_the_next_ticket_gets_three_more(model):
    model.says("No.", "No.", "No.", "No.", "No.", GOOD_DRAFT)
    session = chat("06")
    assert (await session.say("first")).nodes[-1] == "escalate"
    assert len(model.calls) == 3
    assert (await session.say("second")).nodes[-1] == "finalize"


@pytest.mark.parametrize(
    ("ticket", "last"),
    [
        ("Please refund $100.00", "process_approved"),
        ("Please refund $100.01", "check_refund"),
        ("Please refund $9,000", "check_refund"),
        ("Refund $20 if it is late", "check_refund"),
        ("I want a refund", "ask_customer"),
        ("Refund -$50", "ask_customer"),
        ("Refund $20 or $30", "ask_customer"),
        ("I don't want a refund of $20", "ask_customer"),
    ],
)
async def test_07_passes_pauses_or_asks(ticket, last):
    run = await chat("07").say(ticket)
    assert run.nodes[-1] == last
    assert bool(run.pause) == (last == "check_refund")


async def test_07_one_approval_covers_one_refund():
    session = chat("07", sessions=SqliteSessionService("s.db"))
    first = await session.say("Refund $150")
    second = await session.say("Refund $9,000")
    approved = await session.answer(first, approved=True, note=None)
    assert approved.said == ["Refund of $150.00 approved."]
    assert (await session.say("Refund $150")).pause
    rejected = await session.answer(second, approved=False, note="No")
    assert rejected.said == ["Refund of $9,000.00 rejected."]


@pytest.mark.parametrize(("flag", "word"), [("--approve", "approved"), ("--reject", "rejected")])
def test_07_resumes_once_from_a_new_process_in_another_folder(tmp_path, flag, word):
    paused = play("07", "Please refund $150")
    command = next(line for line in paused.stdout.splitlines() if "--resume" in line)
    arguments = shlex.split(command)[1:-1]
    (tmp_path / "elsewhere").mkdir()
    assert python(*arguments).returncode == 1  # no decision given, and none is guessed
    resumed = python(*arguments, flag, cwd="elsewhere")
    assert resumed.stdout.count(f"Refund of $150.00 {word}.") == 1
    again = python(*arguments, "--approve")
    assert (again.returncode, "already decided" in again.stderr) == (1, True)


def test_07_asks_at_a_terminal_until_the_answer_is_clear():
    dialogue = [("[y/n]", "do not approve"), ("[y/n]", "n"), ("note", "too much")]
    assert "Refund of $150.00 rejected." in at_terminal("07", ["Refund $150"], dialogue)


async def test_08_knows_what_was_tried_and_repeats_no_call(model):
    model.says("Step one.", "Step two.")
    session = chat("08", sessions=SqliteSessionService("s.db"))
    run = await session.say("My app keeps crashing when I upload photos")
    run = await session.answer(run, solved=False, details="Error 12")
    assert run.pause.message == "Step two. Did that work?"
    assert model.calls[1].input["tried"] == ["Step one. Result: Error 12"]
    assert (await session.answer(run, solved=True)).output == "solved"


async def test_08_escalates_after_three_steps(model):
    model.says("One.", "Two.", "Three.")
    session = chat("08")
    run = await session.say("It is broken")
    for _ in range(3):
        run = await session.answer(run, solved=False)
    assert (run.output, run.pause) == ("escalated", None)


async def test_08_caps_the_fan_out_and_hands_over_the_rest(model):
    problems = ["The app crashes", "I can't log in", "Notes won't sync", "The site is down"]
    session = chat("08")
    run = await session.say(ticket := ". ".join(problems))
    assert sorted(call.input["problem"] for call in model.calls) == sorted(problems[:3])
    assert {call.input["ticket"] for call in model.calls} == {ticket}
    for solved in (True, False, True, True):
        run = await session.answer(run, solved=solved)
    assert [call.input["problem"] for call in model.calls[3:]] == ["I can't log in"]
    assert run.said == ["An engineer will take over: The site is down"]


def test_08_asks_at_a_terminal_and_never_guesses_without_one():
    dialogue = [("[y/n]", "y"), ("details", "")]
    assert "Glad that it works" in at_terminal("08", ["The app crashes"], dialogue)
    assert "Paused, with nobody to answer" in play("08", "The app crashes").stdout
