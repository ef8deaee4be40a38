import asyncio
import email
import email.policy
import json
import os
import random
import re
import resource
import shlex
import shutil
import signal
import subprocess
import sys
from decimal import Decimal
from pathlib import Path
from subprocess import PIPE
from uuid import uuid4

import pytest
import sqlalchemy as sa
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.genai import types

from harness import (
    BIN,
    ROOT,
    Chat,
    at_terminal,
    edited,
    find,
    free_port,
    needs,
    play,
    python,
    restore,
    script,
    serving,
    slow,
    wait_until,
)
from reviews.paperwork import FiledPaperwork, Paperwork, paperwork_for
from reviews.records import SYSTEM, Origin, Request
from reviews.rules import open_review, record, what_is_unclear
from storefront.records import Refund
from storefront.sample import sample_shop
from storefront.shop import Shop
from storefront.tables import orders
from tutorial_kit import converse, demo

FOLDER = Path("refund-review")
LOG = FOLDER / "audit.jsonl"
WAITS = ("RECEIVED", "REQUIRES_HUMAN_APPROVAL", None)
APPROVE = ("--approve", "--by", "Maria")
REJECT = ("--reject", "--by", "Omar")
APPROVED = ("REQUIRES_HUMAN_APPROVAL", "APPROVED", "Maria")


def chat(shop=None):
    recipe = script("refund_review")
    graph = recipe.build_workflow(shop or sample_shop(), FOLDER)
    app = recipe.app.model_copy(update={"root_agent": graph})
    return Chat(app, sessions=SqliteSessionService(f"{uuid4()}.db"))


def as_the_dev_ui_sends(pause, **typed):
    """Every field of the form, with a box unticked and a text blank unless it is given."""
    fields = pause.schema["properties"]
    assert typed.keys() <= fields.keys()
    return {n: False if f.get("type") == "boolean" else None for n, f in fields.items()} | typed


def request(amount, reason="Item defective", order_id="8492", **more):
    return json.dumps({"amount": amount, "reason": reason, "order_id": order_id, **more})


def audit():
    entries = map(json.loads, LOG.read_text().splitlines())
    return [(entry["previous"], entry["status"], entry["approver"]) for entry in entries]


def outbox():
    files = (FOLDER / "outbox").glob("*")
    return [email.message_from_bytes(f.read_bytes(), policy=email.policy.default) for f in files]


def review(*arguments):
    return play("refund_review", *arguments)


def stored_folder(version, database):
    """A folder as a release left it, without its outbox. Returns what its log holds."""
    FOLDER.mkdir()
    restore(f"refund-review-format-{version}.sql", FOLDER / database)
    shutil.copy(ROOT / "tests" / "fixtures" / f"refund-review-format-{version}.jsonl", LOG)
    return audit()


def paused():
    """The arguments that the script prints for resuming, less the decision."""
    screen = review("--amount", "750", "--reason", "Broken", "--order", "8492").stdout
    return shlex.split(next(line for line in screen.splitlines() if "--by NAME" in line))[2:-3]


@pytest.mark.parametrize(
    ("text", "what"),
    [
        (request("45"), "$45.00 on order 8492"),
        (request("49,90"), "$49.90 on order 8492"),
        (request(20, "Not urgent at all"), "$20.00 on order 8492"),
        (request(100), "$100.00 on order 8492"),
        (request(45.1, order_id=8117), "$45.10 on order 8117"),
        (request("$89", order_id="#8117"), "$89.00 on order 8117"),
    ],
)
async def test_a_small_refund_is_approved_audited_and_mailed(model, text, what):
    run = await chat().say(text)
    assert run.nodes == ["assess_risk", "auto_approve", "audit_outcome", "notify"]
    assert audit() == [("RECEIVED", "APPROVED", "SYSTEM_AUTO_RULES")]
    (mail,), (said,) = outbox(), run.said
    assert (mail["To"], f"approved: {what}" in mail.get_content()) == ("alice@example.com", True)
    assert (what in said, model.requests) == (True, [])


@pytest.mark.parametrize(
    ("text", "why"), [(request("100.01"), "over the $100.00"), (request(501), "high risk")]
)
async def test_these_wait_for_a_manager(text, why):
    assert why in (await chat().say(text)).pause.message
    assert (audit(), outbox()) == ([WAITS], [])


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        ("45", "20", "already has a refund"),
        ("45", "20", "$44.00 left to refund; no refund paid yet"),
        ("45", "80", "order 8117 has $44.00 left"),
    ],
)
def test_earlier_reviews_of_the_order_count(first, second, words):
    review("--order", "8117", "--amount", first, "--reason", "Bent")
    assert words in review("--order", "8117", "--amount", second, "--reason", "Again").stdout
    assert "APPROVED by" in review("--order", "8492", "--amount", "5", "--reason", "New").stdout


def test_a_waiting_or_rejected_review_of_the_order_counts():
    small, arguments = ["--order", "8492", "--amount", "20", "--reason", "Again"], paused()
    assert "another request on the order is waiting" in review(*small).stdout
    review(*arguments, *REJECT)
    assert "was rejected" in review(*small).stdout


async def test_the_policy_sees_the_orders_status_and_its_other_requests():
    shop = sample_shop()
    with shop.engine.begin() as db:
        db.execute(orders.update().values(status="Refunded"))
    shop.add_request("other", "alice", Refund(order_id="8492", amount=Decimal(5)))
    question = (await chat(shop).say(request(5))).pause.message
    assert "not known to be paid; another request on the order is waiting" in question


async def test_more_than_the_order_has_left_is_refused():
    assert (await chat().say(request("1.299,01"))).output["status"] == "REFUSED"
    assert (len(audit()), len(outbox())) == (1, 1)


@pytest.mark.parametrize("amount", [0, -5, "NaN", 0.005, "1e2", "", "€5", "1.299", "4,9,0", 1e300])
async def test_an_unclear_amount_is_asked_for_and_mails_nobody(amount):
    run = await chat().say(request(amount))
    assert run.pause.message.startswith("The amount cannot be used: ")
    assert (run.pause.answered_by, FOLDER.exists()) == ("user", False)


async def test_an_order_is_asked_for_and_never_filled_in():
    session = chat()
    run = await session.say(request(20, "Dock is scratched, order 8117", None, id="R1"))
    assert "8492 (Pro Laptop), 8117 (USB-C Dock)" in run.pause.message
    for amount, cause in ("1.299", "thousands or cents"), ("some", "not a clear dollar amount"):
        run = await session.answer(run, order_id="8117", amount=amount, reason="Scratched")
        assert (cause in run.pause.message, FOLDER.exists()) == (True, False)
    run = await session.answer(run, order_id="8117", amount="20,50", reason="Scratched")
    assert run.said == [f"R1 APPROVED by `{SYSTEM}`: `$20.50 on order 8117`"]


def test_an_only_order_needs_no_naming():
    shop, unnamed = sample_shop(), Request(amount="5", reason="x")
    assert what_is_unclear(shop, "bob", unnamed) is None
    assert open_review(shop, Paperwork(), "bob", unnamed).order.id == "8305"
    assert open_review(shop, Paperwork(), "alice", unnamed).order is None


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--amount", "20"], "8492 (Pro Laptop), 8117 (USB-C Dock)"),
        (["--amount", "1.299", "--order", "8492"], "thousands or cents"),
    ],
)
def test_the_command_says_what_is_unclear_and_records_nothing(options, words):
    result = review(*options, "--reason", "Dock is scratched, order 8117")
    assert (result.returncode, words in result.stderr, result.stdout) == (1, True, "")
    assert (LOG.exists(), outbox()) == (False, [])


def test_an_approval_that_the_limit_refused_still_names_who_gave_it():
    first, second = paused(), paused()
    review(*first, "--approve", "--by", "Lena")
    for decision in APPROVE, REJECT:
        result = review(*second, *decision)
        assert "approved by `Maria`, but `order 8492 has $549.00 left`" in result.stdout
        assert result.returncode == 1


@pytest.mark.parametrize("order", ["8305", "9999", "", "#", "811", "8117 or 8492"])
async def test_anothers_order_is_refused_like_one_that_does_not_exist(order):
    output = (await chat().say(request(5, order_id=order))).output
    assert (output["status"], output["note"]) == ("REFUSED", "there is no such order")
    assert output["order"] is None


@pytest.mark.parametrize(
    "text",
    [
        "Please refund $95 on order 8117",
        "Please refund $20 on order 8305",
        "45",
        '{"amount": 45}',
        request(None),
        request(True),
        request(45, order="8117"),
        request(45, id="../elsewhere"),
    ],
)
async def test_anything_but_a_request_gets_the_form_and_leaves_no_paperwork(text):
    run = await chat().say(text)
    assert run.pause.schema["required"] == ["order_id", "amount", "reason"]
    assert not FOLDER.exists()


async def test_the_form_is_asked_until_it_is_whole_and_may_lead_to_a_manager():
    session = chat()
    run = await session.say("Please refund $95 on order 8117")
    run = await session.answer(run, order_id=None, amount="95", reason="Broken")
    assert run.pause.message.startswith("`order_id` was left blank.")
    run = await session.answer(run, order_id="8117", amount="95", reason="Broken")
    assert run.output["note"] == "order 8117 has $89.00 left"
    run = await session.answer(await session.say("Again"), order_id=8492, amount=150.5, reason="x")
    assert run.pause.message.startswith("Refund $150.50 on order 8492?")
    assert (await session.answer(run, approved=True, by="Maria")).output["status"] == "APPROVED"


@pytest.mark.parametrize(("approved", "status"), [(True, "APPROVED"), (False, "REJECTED")])
async def test_the_manager_sees_the_history_and_is_named(approved, status):
    shop = sample_shop()
    shop.pay("old", "alice", Refund(order_id="8492", amount=Decimal(70)), automatic=True)
    session = chat(shop)
    run = await session.say(request("45", "Broken\nBcc: x@example.com ![a](b)"))
    assert "refunded $70.00 on order 8492" in run.pause.message
    assert "`Broken Bcc: x@example.com ![a](b)`" in run.pause.message
    for blank in (" ", None):
        run = await session.answer(run, approved=not approved, by=blank, note=None)
        assert run.pause.message.startswith("`by` was left blank. The audit log needs")
    run = await session.answer(run, approved=approved, by="Maria", note="suspicious")
    assert audit() == [WAITS, ("REQUIRES_HUMAN_APPROVAL", status, "Maria")]
    (mail,) = outbox()
    assert (status.lower() in mail["Subject"], mail["Bcc"]) == (True, None)
    assert "suspicious" in LOG.read_text()
    assert "suspicious" not in mail.as_string() + run.said[0]


@pytest.mark.parametrize(("approved", "status"), [(True, "APPROVED"), (False, "REJECTED")])
async def test_a_decision_without_a_name_is_kept_while_the_name_is_asked_for(approved, status):
    session = chat()
    run = await session.say(request(750))
    run = await session.answer(run, **as_the_dev_ui_sends(run.pause, approved=approved, note="Hm"))
    for name in None, "Maria":
        assert f"kept: approved `{'yes' if approved else 'no'}`, note `Hm`" in run.pause.message
        assert (run.pause.answered_by, audit()) == ("manager", [WAITS])
        run = await session.answer(run, **as_the_dev_ui_sends(run.pause, by=name))
    assert (run.output["status"], run.output["note"], len(outbox())) == (status, "Hm", 1)


@pytest.mark.parametrize("second", [{"by": None, "start_again": True}, {"by": "O", "approved": 7}])
async def test_a_form_that_was_sent_by_mistake_can_be_started_again(second):
    session = chat()
    run = await session.say(request(750))
    whole = run.pause.schema
    run = await session.answer(run, **as_the_dev_ui_sends(run.pause))
    run = await session.answer(run, **second)
    assert (run.pause.schema, audit()) == (whole, [WAITS])
    await session.answer(run, **as_the_dev_ui_sends(run.pause, approved=True, by="Maria"))
    assert audit() == [WAITS, APPROVED]


async def test_the_customers_form_keeps_what_was_filled_in():
    session = chat()
    run = await session.say("Hello")
    run = await session.answer(run, **as_the_dev_ui_sends(run.pause, amount="9", reason="Bent"))
    assert (run.pause.answered_by, run.pause.schema["required"]) == ("user", ["order_id"])
    run = await session.answer(run, **as_the_dev_ui_sends(run.pause, order_id="8117"))
    assert "APPROVED by `SYSTEM_AUTO_RULES`: `$9.00 on order 8117`" in run.said[0]


@pytest.mark.parametrize("paid_by_the_shop", [True, False])
async def test_the_limit_holds_at_the_decision(paid_by_the_shop):
    shop = sample_shop()
    if paid_by_the_shop:
        shop.pay("old", "alice", Refund(order_id="8492", amount=Decimal(750)), automatic=False)
    else:
        earlier = chat(shop)
        await earlier.answer(await earlier.say(request(750)), approved=True, by="Omar")
    waiting = [(session := chat(shop), await session.say(request(500))) for _ in range(2)]
    ends = await asyncio.gather(*(s.answer(run, approved=True, by="Maria") for s, run in waiting))
    assert sorted(run.output["status"] for run in ends) == ["APPROVED", "REFUSED"]
    assert audit()[-1] == ("REQUIRES_HUMAN_APPROVAL", "REFUSED", SYSTEM)
    assert sum("refused: order 8492 has $49.00 left" in m.get_content() for m in outbox()) == 1
    assert (await chat(shop).say(request(50))).output["note"] == "order 8492 has $49.00 left"


async def test_of_two_small_requests_at_once_only_one_is_automatic():
    shop = sample_shop()
    sessions = [Chat(chat(shop).runner.app) for _ in range(2)]  # in memory, they keep in step
    runs = await asyncio.gather(*(session.say(request(100)) for session in sessions))
    assert [run.nodes[:3] for run in runs] == [["assess_risk", "auto_approve", "audit_outcome"]] * 2
    assert audit() == [("RECEIVED", "APPROVED", SYSTEM), WAITS]
    assert "already has a refund" in runs[1].pause.message
    await sessions[1].answer(runs[1], approved=True, by="Maria")
    assert (audit()[2:], len(outbox())) == ([APPROVED], 2)


@pytest.mark.parametrize("seed", range(20))
def test_approvals_in_any_order_fill_an_order_and_never_overdraw_it(seed):
    rng, shop, papers = random.Random(seed), sample_shop(), Paperwork()
    amounts = [Decimal(rng.randint(1, 60_000)) / 100 for _ in range(8)]
    requests = [Request(order_id="8492", amount=str(amount), reason="x") for amount in amounts]
    reviews = [open_review(shop, papers, "alice", asked) for asked in requests]
    left = Decimal(1299)
    for number in rng.sample(range(8), 8):
        approval = reviews[number].to("REQUIRES_HUMAN_APPROVAL", None).to("APPROVED", "Maria")
        fits = amounts[number] <= left
        for _ in range(2):  # as after a crash
            status = record(shop, papers, Origin(f"run-{number}", "s", "alice"), approval).status
            assert status == ("APPROVED" if fits else "REFUSED")
        left -= amounts[number] * fits
        if fits and rng.random() < 0.5:
            refund = Refund(order_id="8492", amount=amounts[number])
            shop.pay(str(number), "alice", refund, automatic=False)
    assert len(papers.log) == 8


@pytest.mark.parametrize("name_left_blank", [False, True])
async def test_a_withdrawal_is_no_rejection_and_leaves_nothing_waiting(name_left_blank):
    session = chat()
    run = await session.say(request(750))
    if name_left_blank:
        run = await session.answer(run, approved=True, by=None)
    assert "WITHDRAWN by `the customer`" in (await session.say("withdraw")).said[0]
    assert "was not used" in (await session.answer(run, approved=True, by="Maria")).said[0]
    assert audit() == [WAITS, ("REQUIRES_HUMAN_APPROVAL", "WITHDRAWN", "the customer")]
    assert ["was withdrawn: $750.00" in mail.get_content() for mail in outbox()] == [True]
    assert (await session.say(request(45))).output["approver"] == SYSTEM


async def test_a_withdrawn_form_leaves_no_paperwork():
    session = chat()
    await session.say("Hello")
    assert ("withdrawn" in (await session.say("cancel")).said[0], FOLDER.exists()) == (True, False)


def test_with_no_folder_the_paperwork_lasts_as_long_as_the_shop():
    first, restarted = demo.app("refund_review", "alice"), script("refund_review").build_workflow
    small = request(45, order_id="8117")
    assert "APPROVED" in converse(first, small).said[0]
    assert "order 8117 has $44.00 left" in converse(first, small).said[0]
    assert "APPROVED" in converse(restarted(sample_shop()), small).said[0]
    assert os.listdir() == []
    assert paperwork_for(Shop(sa.create_engine("sqlite:///shop.db")), None).folder == FOLDER


async def test_an_attached_request_is_read():
    file = types.Part.from_bytes(data=request(45).encode(), mime_type="application/json")
    assert (await chat().send(types.UserContent(file))).output["status"] == "APPROVED"


async def test_nothing_but_a_valid_first_answer_reaches_a_pause():
    session = chat()
    first = await session.say(request(750))
    for text in (request(750), request(5), "yes"):
        again = await session.say(text)
        [said] = again.said
        assert said.startswith("Still waiting for an answer from the manager")
        assert "Findings" not in said
    for wrong in (
        {"approved": None, "by": "Omar"},
        {"approved": True},
        {"approved": True, "by": 5},
    ):
        assert (await session.answer(first, **wrong)).said[0].startswith("That answer was not used")
    await session.answer(first, approved=True, by="Maria")
    assert "first answer stands" in (await session.answer(first, approved=False, by="O")).said[0]
    assert (audit(), len(outbox())) == ([WAITS, APPROVED], 1)


def test_the_first_decision_stands():
    arguments = paused()
    for wrong in (["--approve"], ["--approve", "--by", " "], [*APPROVE, "--reject"]):
        assert review(*arguments, *wrong).stderr.startswith("Give --")
    assert review(*arguments, *APPROVE, "--amount", "5").returncode == 1  # no partial approval
    assert "not UTF-8" in review(*arguments, "--approve", "--by", "\udcff").stderr
    assert "--by NAME" in review(*arguments).stdout
    assert review(*arguments, *APPROVE, "--note", "Checked").returncode == 0
    assert "outcome APPROVED by `Maria`" in review(*arguments).stdout
    for again, status in (APPROVE, 0), (REJECT, 1), (["--withdraw"], 1):
        result = review(*arguments, *again)
        assert (
            result.returncode,
            "that stands.\noutcome APPROVED by `Maria`" in result.stdout,
        ) == (
            status,
            True,
        )
    assert (audit(), len(outbox())) == ([WAITS, APPROVED], 1)
    assert "no such run" in review("--resume", "nope", *APPROVE).stderr


@pytest.mark.parametrize(
    "line",
    [
        "        reason = quoted(",
        '        if review.status == "RECEIVED":',
        "        approver, detail = ",
    ],
    ids=["after the answer", "after the audit line", "after the mail"],
)
@slow
def test_a_kill_loses_nothing_and_repeats_nothing(line):
    arguments = paused()
    dying = edited("refund_review", (line, f"        import os; os.kill(os.getpid(), 9)\n{line}"))
    assert python(dying, *arguments, *APPROVE).returncode == -signal.SIGKILL
    assert "APPROVED by `Maria`: " in review(*arguments, *REJECT).stdout
    assert (audit(), len(outbox())) == ([WAITS, APPROVED], 1)


@slow
def test_a_disk_that_fills_in_the_middle_of_the_audit_line():
    arguments = paused()
    LOG.write_text(LOG.read_text().replace("{", "{" + " " * 1_000_000, 1))  # the largest file
    room = LOG.stat().st_size + 100
    failed = python(
        *(find("refund_review"), *arguments, *APPROVE),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert (failed.returncode, LOG.stat().st_size, outbox()) == (1, room, [])
    assert "Traceback" not in failed.stderr
    assert review(*arguments, *APPROVE).returncode == 0
    assert (audit(), len(outbox())) == ([WAITS, APPROVED], 1)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_an_automatic_approval_whose_mail_meets_a_full_disk():
    FOLDER.mkdir()
    (full := FOLDER / "outbox.tmp").symlink_to("/dev/full")
    failed = review("--amount", "45", "--reason", "Broken", "--order", "8117")
    assert (failed.returncode, "No space left" in failed.stderr, outbox()) == (1, True, [])
    full.unlink()
    assert review(*re.search(r"--resume \S+", failed.stderr)[0].split()).returncode == 0
    assert (len(audit()), len(outbox())) == (1, 1)


@pytest.mark.parametrize("old", ['{"run": "a"}', '{"run": "a"}\n', '{"run": "a"}\n{"run": "b", "'])
def test_the_log_drops_half_a_line_and_never_a_whole_one(old):
    FOLDER.mkdir()
    LOG.write_text(old)
    FiledPaperwork(FOLDER).append({"run": "b"})
    assert [json.loads(line)["run"] for line in LOG.read_text().splitlines()] == ["a", "b"]


@slow
def test_the_loser_of_two_decisions_at_once_is_told_who_won():
    arguments, line = paused(), "        run = await carry_on("
    meet = "        import time; Path(by).touch()\n"
    meet += f"        while not Path('go').exists(): time.sleep(0.001)\n{line}"
    command = [sys.executable, edited("refund_review", (line, meet)), *arguments]
    options = {"stdin": subprocess.DEVNULL, "stdout": PIPE, "stderr": PIPE, "text": True}
    both = [subprocess.Popen([*command, *words], **options) for words in (APPROVE, REJECT)]
    try:
        wait_until(lambda: Path("Maria").exists() and Path("Omar").exists())
    finally:
        Path("go").touch()
    ends = sorted((process.wait(60), *process.communicate()) for process in both)
    _, (_, status, by) = audit()
    assert [(code, errors) for code, _, errors in ends] == [(0, ""), (1, "")]
    assert re.search(f"that stands.*outcome {status} by `{by}`", ends[1][1], re.DOTALL)
    assert len(outbox()) == 1


@pytest.mark.parametrize(
    ("id_", "told", "lines"),
    [
        ("b3b0cdd9c8e0", "APPROVED by `Maria`: `$750.00 on order 8492`", [APPROVED]),
        ("73beb24ebed8", "APPROVED by `Maria`: `$45.00 on order 8117`", [APPROVED]),
        ("prose", "APPROVED by `Maria`: `$150.00 on order 8492`", [APPROVED]),
        ("d63f168ec6eb", "APPROVED by `Omar`: `$300.00 on order 8492`", []),
        ("be9c8530a036", "that stands.\noutcome REJECTED by `Omar`", []),
    ],
)
def test_a_folder_that_the_first_release_left(id_, told, lines):
    before = stored_folder(1, "paused.db")
    assert told in review("--resume", id_, *APPROVE).stdout
    # Whichever run is named, the one that was killed before its mail is finished too.
    assert (audit(), len(outbox())) == (before + lines, len(lines) + 1)


@pytest.mark.parametrize(
    ("version", "database", "ids"),
    [
        (2, "paused.db", ["111321fe42d4", "6ea786c5556a", "17d2528473ab", "c6ea1a34b770"]),
        (
            3,
            "runs.db",
            [
                "30344067-f8c6-4b6f-b058-24a8be1cef1d",
                "d5094355-2c31-47b1-9ca7-e273266bbbde",
                "66c27c6a-c4f1-409e-85e1-e8323a3303cc",
                "d4957b86-8713-4d32-9bee-e98a16be7b57",
            ],
        ),
    ],
)
def test_a_stored_folder_with_two_requests_that_do_not_both_fit(version, database, ids):
    before = stored_folder(version, database)
    done, first, second, killed = ids
    assert "outcome APPROVED by `Omar`" in review("--resume", done).stdout
    assert audit() == [*before, ("REQUIRES_HUMAN_APPROVAL", "REJECTED", "Lena")]  # the killed one
    assert review("--resume", killed, *APPROVE).returncode == 1
    assert "--by NAME" in review("--resume", first).stdout
    assert review("--resume", first, *APPROVE).returncode == 0
    refused = review("--resume", second, *APPROVE)
    assert (refused.returncode, "order 8492 has $49.00 left" in refused.stdout) == (1, True)
    assert (len(audit()), len(outbox())) == (len(before) + 3, 3)


@pytest.mark.parametrize("stored", [False, True])
def test_the_command_withdraws_a_request(stored):
    arguments = (
        ["--resume", "6ea786c5556a"] if stored and stored_folder(2, "paused.db") else paused()
    )
    for _ in range(2):
        result = review(*arguments, "--withdraw")
        assert (result.returncode, "outcome WITHDRAWN" in result.stdout) == (0, True)
    assert review(*arguments, *APPROVE).returncode == 1
    assert [entry[1] for entry in audit()].count("WITHDRAWN") == 1


def test_the_audit_log_holds_the_id_that_resumes_a_review():
    assert paused()[-1] == json.loads(LOG.read_text())["session"]


def test_options_and_exit_status():
    assert review("--amount", "NaN", "--reason", "x").returncode == 1
    assert review("--amount", "5", "--reason", "x", "--order", "8305").returncode == 1
    assert review("--amount", "5").stderr.startswith("Give --amount and --reason")
    done = review("--amount", "5", "--reason", "x", "--order", "8117", "--folder", "a/b")
    assert (done.returncode, "order 8117" in done.stdout) == (0, True)
    assert len(list(Path("a/b/outbox").iterdir())) == 1


@slow
def test_it_asks_at_a_terminal():
    dialogue = [("[y/n]", "n"), ("note", ""), ("by:", ""), ("empty", "Omar")]
    screen = at_terminal("refund_review", ["--amount=750", "--reason=x", "--order=8492"], dialogue)
    assert "REJECTED by `Omar`" in screen


@slow
def test_a_blank_field_in_the_dev_ui_gets_a_new_form(tmp_path):
    from playwright.sync_api import expect, sync_playwright

    port, env = free_port(), {**os.environ, "HOME": str(tmp_path)}
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-quic"]
    web = [BIN / "adk-graphs", "web", "--port", port]
    with serving(web, port, env=env), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=needs("chromium"), args=offline)
        page = browser.new_page()
        page.goto(f"http://127.0.0.1:{port}/dev-ui/?app=refund_review")
        page.get_by_role("button", name="No Thanks").click()
        page.get_by_placeholder("Type a message...").fill("Please refund $150")
        page.keyboard.press("Enter")
        form = page.locator("app-long-running-response")
        for question, values in [
            ("fill in these fields", ["", "150", "Broken"]),
            ("order_id was left blank", ["8492"]),
            ("Refund $150.00 on order 8492?", ["", ""]),
            ("by was left blank", ["Omar"]),
        ]:
            expect(form.get_by_text(question)).to_be_visible(timeout=30_000)
            for number, value in enumerate(values):
                # Typing would race with the UI, which takes the focus when a run ends.
                enter = "(box, text) => { box.value = text; box.dispatchEvent(new Event('input')) }"
                form.get_by_role("textbox").nth(number).evaluate(enter, value)
            if question.startswith("Refund"):
                form.get_by_role("checkbox").check()
            form.get_by_role("button", name="Submit").click()
        expect(page.get_by_text("APPROVED by Omar")).to_be_visible(timeout=30_000)
    assert not FOLDER.exists()
