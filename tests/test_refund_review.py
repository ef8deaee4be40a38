import email
import email.policy
import json
import shlex
from decimal import Decimal
from pathlib import Path

import pytest

from harness import Chat, at_terminal, play, python, script
from storefront.records import Refund
from storefront.sample import sample_shop
from storefront.tables import orders

FOLDER = Path("refund-review")


def chat(shop=None):
    return Chat(script("refund_review").build_workflow(shop or sample_shop(), FOLDER))


def request(amount, reason="Item defective", **more):
    return json.dumps({"id": "REQ-1", "amount": amount, "reason": reason, **more})


def audit():
    entries = map(json.loads, (FOLDER / "audit.jsonl").read_text().splitlines())
    return [(entry["previous"], entry["status"], entry["approver"]) for entry in entries]


def outbox():
    files = (FOLDER / "outbox").glob("*.eml")
    return [email.message_from_bytes(f.read_bytes(), policy=email.policy.default) for f in files]


@pytest.mark.parametrize("text", [request("45"), request("100.00"), "Please refund $45, it broke"])
async def test_a_small_refund_is_approved_audited_and_mailed(model, text):
    run = await chat().say(text)
    assert run.nodes == ["assess_risk", "auto_approve", "audit", "notify"]
    assert audit() == [("RECEIVED", "APPROVED", "SYSTEM_AUTO_RULES")]
    (mail,) = outbox()
    assert (mail["To"], "approved" in mail.get_content()) == ("alice@example.com", True)
    assert model.calls == []


@pytest.mark.parametrize("text", [request("100.01"), request("45", "Urgent"), "It cost $45"])
async def test_these_wait_for_a_manager(text):
    assert (await chat().say(text)).pause
    assert audit() == [("RECEIVED", "REQUIRES_HUMAN_APPROVAL", None)]
    assert outbox() == []


@pytest.mark.parametrize("amount", ["0", "-5", "NaN", "Infinity", "0.005", "1e2", "", "1299.01"])
async def test_these_are_refused(amount):
    assert (await chat().say(request(amount))).output["status"] == "REFUSED"
    assert (len(audit()), len(outbox())) == (1, 1)


async def test_an_order_may_be_written_with_its_hash():
    assert (await chat().say(request("5", order_id="#8117"))).output["order"]["id"] == "8117"


async def test_an_order_that_may_be_settled_elsewhere_waits_for_a_manager():
    shop = sample_shop()
    with shop.engine.begin() as db:
        db.execute(orders.update().values(status="Refunded"))
    assert "Refunded" in (await chat(shop).say(request("5"))).pause.message


async def test_anothers_order_is_refused():
    assert (await chat().say(request("5", order_id="8305"))).output["status"] == "REFUSED"


@pytest.mark.parametrize(("approved", "status"), [(True, "APPROVED"), (False, "REJECTED")])
async def test_the_manager_sees_the_history_and_is_named(approved, status):
    shop = sample_shop()
    shop.pay("old", "alice", Refund(order_id="8492", amount=Decimal(70)), automatic=True)
    session = chat(shop)
    run = await session.say(request("45", "Broken\nBcc: x@example.com"))
    assert "refunded $70.00 on order 8492" in run.pause.message
    run = await session.answer(run, approved=approved, by=" ")
    await session.answer(run, approved=approved, by="Maria", note="suspicious")
    assert audit()[1:] == [("REQUIRES_HUMAN_APPROVAL", status, "Maria")]
    (mail,) = outbox()
    assert status.lower() in mail["Subject"]
    assert "suspicious" not in mail.as_string()
    assert mail["Bcc"] is None


def test_a_pause_is_answered_once_from_a_new_process():
    paused = play("refund_review", "--amount", "750", "--reason", "Urgent refund needed")
    command = shlex.split(next(x for x in paused.stdout.splitlines() if "--resume" in x))[1:-1]
    assert "APPROVED ($750.00), approver Maria" in python(*command, "Maria").stdout
    assert python(*command, "Omar").returncode == 1
    assert len(audit()) == 2


def test_command_line_refusal_and_terminal():
    assert play("refund_review", "--amount", "NaN", "--reason", "x").returncode == 1
    dialogue = [("[y/n]", "n"), ("note", ""), ("by:", "Omar")]
    screen = at_terminal("refund_review", ["--amount", "750", "--reason", "x"], dialogue)
    assert "REJECTED ($750.00), approver Omar" in screen
