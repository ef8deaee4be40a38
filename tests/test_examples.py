"""Examples 01 to 08, every branch, through the real Runner."""

import ast
import asyncio
import sys

import pytest
from google.adk.sessions.sqlite_session_service import SqliteSessionService

from harness import STREAMING, Chat, at_terminal, find, play, script, slow

AWKWARD = 'Ünï "quoted" {ticket} {nope}\\ \n second line'


def chat(name, **options):
    return Chat(getattr(script(name), "app", script(name).root_agent), **options)


@pytest.mark.parametrize("name", [f"0{n}" for n in range(1, 9)])
def test_an_example_needs_nothing_of_ours_but_the_kit(name):
    imports = [n for n in ast.walk(ast.parse(find(name).read_text())) if hasattr(n, "names")]
    used = {(getattr(n, "module", None) or n.names[0].name).partition(".")[0] for n in imports}
    assert used - sys.stdlib_module_names <= {"google", "pydantic", "tutorial_kit"}
    assert "argparse" not in used


async def test_01_uses_three_channels_and_one_call(model):
    run = await chat("01").say(AWKWARD)
    first = run.events[0]
    assert run.nodes == ["extract_data", "format_prompt", "summarize_agent"]
    assert first.output.words == 6
    assert first.actions.state_delta == {"ticket": AWKWARD}
    assert run.said[0] == "Thanks, we are reading your ticket."
    assert [call.input["ticket"] for call in model.requests] == [AWKWARD]


async def test_01_asks_for_a_summary_of_a_long_question(model):
    await chat("01").say("word " * 50 + "?")
    task = "Summarize the ticket in one sentence. Answer the question."
    assert model.requests[0].input["task"] == task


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
    assert [(call.agent, call.input) for call in model.requests] == [(agent, ticket)]
    assert run.said


@pytest.mark.parametrize("name", ["01", "02", "04", "06"])
@pytest.mark.parametrize("ticket", ["Hmm", "My invoice", "My parcel", "It crashes"])
async def test_an_agent_that_will_get_no_answer_is_told_to_ask_nothing(model, name, ticket):
    await chat(name).say(ticket)
    assert "ask no questions" in model.requests[-1].instruction.lower()


@pytest.mark.parametrize("name", ["01", "02", "04", "06", "09"])
async def test_a_second_ticket_is_sent_as_if_it_were_the_first(model, name):
    second = "The app crashes when I log in"
    await chat(name).say(second)
    alone = [call.everything for call in model.requests]
    session = chat(name)
    await session.say("It happened again. Promise me money!")
    model.requests.clear()
    await session.say(second)
    assert [call.everything for call in model.requests] == alone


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
    assert [e.error_code for e in run.events if e.error_code] == ["ConnectionError"] * 3
    assert run.said[-1].endswith("#8492; not available: the account service did not answer")


async def test_03_reports_a_source_that_always_hangs(monkeypatch):
    monkeypatch.setattr(script("03").account_service, "timeout", 0.01)
    run = await chat("03").say("hello")
    assert [e.error_code for e in run.events if e.error_code] == ["NodeTimeoutError"] * 3
    assert run.said[-1].endswith("#8492; not available: the account service did not answer")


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
    assert model.requests[0].input["ticket"] == ticket
    assert "Pro Laptop" in model.requests[0].input["orders"][0]


@pytest.mark.parametrize("label", ["billing", "tech", "other"])
async def test_04_the_label_routes_and_the_ticket_survives(model, label):
    specialist = f"{label.replace('other', 'general')}_agent"
    model.replies = {"classifier_agent": [{"topic": label}], specialist: ["An answer."]}
    ticket = "I need help with my laptop charge"
    run = await chat("04").say(ticket)
    assert model.agents == ["classifier_agent", specialist]
    assert [call.input["ticket"] for call in model.requests] == [ticket, ticket]
    assert run.said == ["An answer."]


@pytest.mark.parametrize(
    ("ticket", "branch", "eligible", "reason"),
    [
        ("Please refund $30 for order #8492", "check_age", True, "order 8492 is 3 days old"),
        ("Return 8117", "check_age", False, "order 8117 is 45 days old"),
        ("Return order 18492", "no_order", False, "it must name one of your orders"),
        ("Return 8117 or 8492", "no_order", False, "it must name one of your orders"),
    ],
)
async def test_05_child_branches_nested_and_alone(ticket, branch, eligible, reason):
    nested = await chat("05").say(ticket)
    alone = await Chat(script("05").refund_check).say(ticket)
    assert alone.nodes == ["find_order", branch]
    assert nested.nodes == ["prepare", *alone.nodes, "finalize"]
    assert alone.output == {"eligible": eligible, "reason": reason}
    assert reason in nested.said[-1]


GOOD_DRAFT = "Sorry about that. We will send the right item."
BAD_DRAFT = "Sorry about that. " * 10


@pytest.mark.parametrize("config", [None, STREAMING], ids=["whole", "streamed"])
async def test_06_redrafts_and_the_client_gets_only_the_reply(model, config):
    model.replies["drafter"] = [BAD_DRAFT, GOOD_DRAFT]
    run = await chat("06").say(AWKWARD, run_config=config)
    assert model.requests[1].input == {
        "ticket": AWKWARD,
        "draft": BAD_DRAFT,
        "feedback": ["Use at most 160 characters. This draft has 180."],
    }
    assert (run.nodes[-1], run.said) == ("finalize", [GOOD_DRAFT])


@pytest.mark.parametrize(
    ("draft", "faults"),
    [("x" * 160, 0), ("x" * 161, 1), ("Dear [Name], sorry.", 1), ("[" * 161, 2), ("No refund.", 0)],
)
def test_06_judges_form_and_not_meaning(draft, faults):
    assert len(script("06").judge(draft)) == faults


async def test_06_escalates_after_three_and_the_next_ticket_gets_three_more(model):
    model.replies["drafter"] = [BAD_DRAFT] * 5 + [GOOD_DRAFT]
    session = chat("06")
    assert (await session.say("first")).said == ["A colleague will answer your ticket personally."]
    assert len(model.requests) == 3
    assert (await session.say("second")).said == [GOOD_DRAFT]


async def test_08_knows_what_was_tried_and_repeats_no_call(model):
    model.replies["diagnose"] = ["Step one.", "Step two."]
    session = chat("08", sessions=SqliteSessionService("s.db"))
    run = await session.say("My app keeps crashing when I upload photos")
    assert run.pause.answered_by == "user"
    run = await session.answer(run, solved=False, details="Error 12")
    assert (run.pause.message.startswith("Step two.\n\nDid that work?"), run.said) == (True, [])
    assert model.requests[1].input["tried"] == ["Step one. Result: Error 12"]
    assert (await session.answer(run, solved=True)).output == "solved"


async def test_08_takes_a_typed_answer_from_its_user(model):
    model.replies["diagnose"] = ["One.", "Two."]
    session = chat("08")
    await session.say("It is broken")
    assert (await session.say("no")).pause.message.startswith("Two.")
    assert (await session.say("Yes!")).output == "solved"


async def test_08_escalates_after_three_steps(model):
    model.replies["diagnose"] = ["One.", "Two.", "Three."]
    session = chat("08")
    run = await session.say("It is broken")
    for _ in range(3):
        run = await session.answer(run, solved=False)
    assert (run.output, run.pause) == ("escalated", None)


@slow
def test_08_asks_at_a_terminal_and_never_guesses_without_one():
    dialogue = [("[y/n]", "y"), ("details", "")]
    assert "Glad that it works" in at_terminal("08", ["The app crashes"], dialogue)
    assert "Paused, with nobody to answer" in play("08", "The app crashes").stdout
