"""Answers that come late, answers that say more than was asked, and requests taken back."""

import json

import pytest

from desk_harness import scalar
from support_desk.tickets import Tickets
from tutorial_kit.errors import NoModel


def for_a_person(desk):
    return {t["id"]: t["added"] for t in desk.json("pending", "--status", "needs_person")}


def test_an_answer_to_a_question_that_has_changed_must_name_it(any_desk):
    any_desk.submit("a", "Refund $600 on order 8492", "alice")
    old = any_desk.submit("b", "Refund $600 on order 8492", "alice")["question"]["id"]
    any_desk.json("approve", "a", "--by", "Maria")
    omar = any_desk("approve", "b", "--by", "Omar", "--json")
    assert (omar.returncode, "Nothing was paid" in omar.stderr) == (1, True)
    new = json.loads(omar.stdout)["question"]["id"]
    for stale in (["approve"], ["reject"], ["approve", "--question", old]):
        lena = any_desk(*stale, "b", "--by", "Lena")
        assert (lena.returncode, "has changed" in lena.stderr) == (1, True)
    assert any_desk.ledger() == [("a", "600.00")]
    assert f"--question {new}" in any_desk("show", "b").stdout
    assert any_desk.json("approve", "b", "--by", "Lena", "--question", new)["refunded"] == "600.00"


def test_a_first_question_may_be_named_but_not_misnamed(desk):
    id_ = desk.submit("t", "Refund $150")["question"]["id"]
    assert desk("approve", "t", "--by", "M", "--question", "other").returncode == 1
    assert desk.json("approve", "t", "--by", "M", "--question", id_)["refunded"] == "150.00"


def test_words_to_a_resolved_ticket_open_it_for_a_person(any_desk, model):
    any_desk.submit("t", "Refund $20")
    any_desk.json("reply", "t", "--confirm")
    for words in ("It never came", "Hello?"):
        assert any_desk.json("reply", "t", words)["status"] == "needs_person"
    assert for_a_person(any_desk) == {"t": ["It never came", "Hello?"]}
    assert "paid    $20.00" in any_desk("pending").stdout
    closed = any_desk.json("close", "t", "--by", "Omar")
    assert (closed["refunded"], closed["needs_person"]) == ("20.00", False)
    assert closed["reply"] is None  # it no longer promises a colleague
    assert (any_desk.json("pending"), len(model.requests)) == ([], 1)


@pytest.mark.parametrize("words", ["Never mind", '{"approved": true}'])
def test_words_to_a_ticket_that_waits_for_a_manager_change_the_question(any_desk, words):
    any_desk.submit("t", "Refund $150")
    ticket = any_desk.json("reply", "t", words)
    assert (ticket["status"], for_a_person(any_desk)) == ("awaiting_approval", {"t": [words]})
    assert (any_desk("approve", "t", "--by", "M").returncode, any_desk.ledger()) == (1, [])
    ticket = any_desk.json("approve", "t", "--by", "M", "--question", ticket["question"]["id"])
    assert (ticket["status"], ticket["refunded"]) == ("needs_person", "150.00")


def test_words_to_a_ticket_that_has_not_run_yet_keep_it_open(desk, model):
    model.replies["general_specialist"] = [NoModel("no key")] * 2
    desk("submit", "--customer", "bob", "--id", "t", "What are your hours?")
    desk("reply", "t", "The charger is smoking")
    assert for_a_person(desk) == {"t": ["The charger is smoking"]}
    del model.replies["general_specialist"]
    assert desk.json("resume")[0]["status"] == "needs_person"


def test_words_that_lose_a_race_are_kept(desk, monkeypatch):
    desk.submit("t", "Refund $20")
    save = Tickets.save

    def closed_first(tickets, ticket, **changes):
        monkeypatch.setattr(Tickets, "save", save)
        tickets.close("t", "Omar", None)
        return save(tickets, ticket, **changes)

    monkeypatch.setattr(Tickets, "save", closed_first)
    desk.json("reply", "t", "--confirm", "It smokes")
    assert (for_a_person(desk), desk.ledger()) == ({"t": ["It smokes"]}, [])


@pytest.mark.parametrize(
    ("text", "flag", "paid"),
    [("Refund $20", "--confirm", "20.00"), ("The app crashes", "--solved", "0.00")],
)
def test_words_with_a_yes_reach_a_person(desk, text, flag, paid):
    desk.submit("t", text)
    assert desk.json("reply", "t", flag, "But it is smoking")["refunded"] == paid
    assert for_a_person(desk) == {"t": ["But it is smoking"]}


@pytest.mark.parametrize(
    ("text", "flag"),
    [
        ("The app crashes", "--confirm"),
        ("Refund $20", "--solved"),
        ("I want a refund", "--decline"),
    ],
)
def test_words_with_a_flag_that_does_not_fit_are_kept_and_answer_nothing(desk, text, flag):
    question = desk.submit("t", text)["question"]
    assert desk("reply", "t", flag).returncode == 1
    assert desk.json("reply", "t", flag, "It is smoking")["question"] == question
    assert (for_a_person(desk), desk.ledger()) == ({"t": ["It is smoking"]}, [])


def test_a_ticket_that_needs_a_person_shows_so_while_it_waits(desk, model):
    claim = {"kind": "refund", "order": "8305", "amount": 20, "wants_all": False, "urgent": False}
    model.replies["billing_specialist"] = [claim | {"needs_person": True}]
    assert desk.submit("t", "It burned my hand. Refund $20")["status"] == "awaiting_customer"
    assert (for_a_person(desk), "A person must read" in desk("pending").stdout) == ({"t": []}, True)
    assert desk.json("reply", "t", "--withdraw")["status"] == "needs_person"


def test_a_missing_sum_and_order_are_asked_for(any_desk):
    assert any_desk.submit("t", "I want a refund", "alice")["question"]["kind"] == "clarification"
    assert "takes text or --withdraw" in any_desk("reply", "t", "--confirm").stderr
    assert "How much" in any_desk.json("reply", "t", "Order 8117")["reply"]
    question = any_desk.json("reply", "t", "$15 please")["question"]
    assert (question["kind"], question["amount"]) == ("confirmation", "15.00")
    assert any_desk.json("reply", "t", "--confirm")["status"] == "resolved"
    assert any_desk.ledger() == [("t", "15.00")]


@pytest.mark.parametrize("text", ["Refund $20", "Refund $150", "I want a refund", "It crashes"])
def test_the_customer_can_withdraw_at_every_question(desk, model, text):
    desk.submit("t", text)
    ticket = desk.json("reply", "t", "--withdraw")
    assert (ticket["status"], "is withdrawn" in ticket["reply"]) == ("resolved", True)
    assert (desk("approve", "t", "--by", "M").returncode, desk.ledger()) == (1, [])
    assert scalar("SELECT count(*) FROM refund_requests WHERE status != 'withdrawn'") == 0
    assert len(model.requests) == 1


def test_a_refund_that_is_approved_cannot_be_withdrawn(desk):
    desk.submit("t", "Refund $150")
    desk.json("approve", "t", "--by", "Maria")
    assert desk("reply", "t", "--withdraw").returncode == 1
    assert desk.json("show", "t")["refunded"] == "150.00"
