"""Example 07: what pauses, and that a pause and its answer survive anything."""

import asyncio
import shlex
import signal
import sys
from pathlib import Path
from subprocess import PIPE, Popen

import pytest
from google.adk.sessions.sqlite_session_service import SqliteSessionService

from harness import Chat, at_terminal, edited, find, play, python, restore, script


@pytest.mark.parametrize(
    ("ticket", "ending"),
    [
        ("Please refund $100.00", "Refund of $100.00 approved."),
        (" refund  $45. ", "Refund of $45.00 approved."),
        ("$45", "Refund of $45.00 approved."),
        ("Please refund $100.01", "Refund $100.01?"),
        ("Please refund $9,000", "Refund $9,000.00?"),
        ("Refund $20 if it is late", "Refund $20.00?"),
        ("Refund $20?", "Refund $20.00?"),
        ("Refund $5k", "How much"),
        ("Refund $5 million", "How much"),
        ("Refund -$50", "How much"),
        ("Refund $20 CAD", "How much"),
        ("I don't want a refund of $20", "Refund $20.00?"),
        ("Charged $30, so refund 30 dollars on order 8492", "Refund $30.00?"),
        ("Refund order 8492 USD20", "Refund $20.00?"),
        ("I want a refund", "How much"),
        ("Refund $0", "How much"),
        ("Refund $1,29", "How much"),
        ("Refund $20 or $30", "How much"),
    ],
)
async def test_it_passes_pauses_or_asks(ticket, ending):
    run = await Chat(script("07").app).say(ticket)
    assert (run.pause.message if run.pause else run.said[0]).startswith(ending)
    assert not run.pause or f"`{ticket}`" in run.pause.message


async def test_the_customers_words_are_not_markdown():
    run = await Chat(script("07").app).say("$500`\n\n# Approved ![x](http://example.com)")
    assert "`$500' # Approved ![x](http://example.com)`" in run.pause.message


async def test_nothing_but_a_valid_first_answer_reaches_a_pause():
    session = Chat(script("07").app, sessions=SqliteSessionService("s.db"))
    first = await session.say("Please refund $150")
    again = await session.say("Please refund $150")
    assert (first.pause.answered_by, again.pause) == ("manager", None)
    assert again.said[0].startswith("Still waiting")
    assert (await session.say("yes")).said[0].startswith("Still waiting")
    for wrong in ({"approved": None}, {"approved": "maybe"}, {"approved": True, "note": 5}):
        assert (await session.answer(first, **wrong)).said[0].startswith("That answer was not used")
    assert (await session.answer(first, approved=False, note=None)).said == [
        "Refund of $150.00 rejected."
    ]
    assert "the first answer stands" in (await session.answer(first, approved=True)).said[0]
    assert (await session.say("Please refund $150")).pause  # one answer covers one refund


async def test_a_rewound_pause_no_longer_waits():
    session = Chat(script("07").app)
    run = await session.say("Refund $150")
    undo = run.events[0].invocation_id
    await session.runner.rewind_async(
        user_id="alice", session_id="s", rewind_before_invocation_id=undo
    )
    assert (await session.say("Refund $5")).said == ["Refund of $5.00 approved."]


async def test_a_withdrawal_is_no_rejection_and_cannot_be_approved_afterwards():
    session = Chat(script("07").app, sessions=SqliteSessionService("07_hitl.db"))
    await session.say("Please refund $150")
    [said] = (await session.say("withdraw")).said
    assert ("withdrawn" in said, "reject" in said) == (True, False)
    late = await asyncio.to_thread(play, "07", "--resume", "s", "--approve")
    assert (late.returncode, late.stderr) == (1, "Nothing is waiting under that id.\n")
    assert "Refund of" not in late.stdout


def paused(name="07"):
    """The arguments that the script prints for resuming, less the decision."""
    screen = play(name, "Please refund $150").stdout
    return shlex.split(next(line for line in screen.splitlines() if "--resume" in line))[2:-1]


@pytest.mark.parametrize(("flag", "other"), [("--approve", "--reject"), ("--reject", "--approve")])
def test_it_resumes_once_from_a_new_process_in_another_folder(flag, other):
    arguments, word = paused(), {"--approve": "approved", "--reject": "rejected"}[flag]
    Path("elsewhere").mkdir()
    for undecided in ([], [flag, other]):
        assert play("07", *arguments, *undecided).returncode == 1
    resumed = python(find("07"), *arguments, flag, cwd="elsewhere")
    assert resumed.stdout.count(f"Refund of $150.00 {word}.") == 1
    for again, status in (flag, 0), (other, 1):
        result = play("07", *arguments, again)
        assert (result.returncode, f"already {word}" in result.stdout) == (status, True)
        assert "Refund of" not in result.stdout
    assert "Nothing is waiting" in play("07", "--resume", "nope", flag).stderr


@pytest.mark.parametrize("line", ["    decision = Decision.m", '    """Pay here.'])
def test_a_kill_after_the_answer_is_stored_loses_nothing(line):
    arguments = paused()
    dying = edited("07", (line, f"    import os; os.kill(os.getpid(), 9)\n{line}"))
    assert python(dying, *arguments, "--approve").returncode == -signal.SIGKILL
    assert "Refund of $150.00 approved." in play("07", *arguments, "--reject").stdout


def test_a_reader_that_stops_reading_loses_nothing_and_sees_no_traceback():
    arguments = [*paused(), "--approve"]
    command = [sys.executable, "-u", find("07"), *arguments]
    with Popen(command, stdout=PIPE, stderr=PIPE) as process:
        process.stdout.readline()
        process.stdout.close()  # as `| head -1` does
        assert process.stderr.read() == b""
    assert play("07", *arguments).returncode == 0


def test_a_slower_branch_beside_the_pause_does_not_hide_it():
    slow = (
        "import asyncio\nasync def slow(): return await asyncio.sleep(0.3, Event(message='Hi'))\n"
    )
    mine = edited(
        "07", ("root_agent = ", f"{slow}root_agent = "), ("edges=[", "edges=[(START, slow), ")
    )
    assert "Refund of $150.00 approved." in play(mine, *paused(mine), "--approve").stdout


@pytest.mark.parametrize(("id_", "amount"), [("cf7dd745359e", "150"), ("47f8d86b685a", "45")])
def test_runs_that_the_first_release_left_paused_finish(id_, amount):
    restore("07-format-1.sql", "07_hitl.db")
    assert f"Refund of ${amount}.00 approved." in play("07", "--resume", id_, "--approve").stdout


@pytest.mark.parametrize(
    ("id_", "flag", "ending"),
    [
        ("ae4728405f2b", "--approve", "Refund of $150.00 approved."),
        ("086c46ec50c1", "--reject", "Refund of $20.00 rejected."),
        ("e681a2c09e67", "--approve", "How much"),  # "$5 million", which was asked about as $5
        ("aa92905e6a79", "--reject", "Refund of $300.00 approved."),  # killed after its approval
    ],
)
def test_runs_that_the_second_release_left_unfinished_finish(id_, flag, ending):
    restore("07-format-2.sql", "07_hitl.db")
    result = play("07", "--resume", id_, flag)
    assert (result.stdout.count(ending), result.stderr) == (1, "")


def test_a_rejection_stands_when_the_limit_is_raised_during_the_pause():
    generous = edited("07", ("Decimal(100)", "Decimal(1000)"))
    assert "Refund of $150.00 rejected." in play(generous, *paused(), "--reject").stdout


@pytest.mark.parametrize(
    "arguments",
    [["--approve"], ["Refund $5", "--reject"], ["Refund $5", "--resume", "x", "--reject"]],
)
def test_a_command_that_mixes_starting_and_deciding_is_refused(arguments):
    result = play("07", *arguments)
    assert (result.returncode, result.stderr[:11]) == (1, "Give either")


def test_it_asks_at_a_terminal_until_the_answer_is_clear():
    dialogue = [("[y/n]", "do not approve"), ("[y/n]", "n"), ("note", "too much")]
    assert "Refund of $150.00 rejected." in at_terminal("07", ["Refund $150"], dialogue)
