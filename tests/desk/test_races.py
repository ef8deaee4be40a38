"""Real processes, doing the same thing at the same time."""

import json
import threading

import pytest

from desk_harness import DeskCli, assert_ledger_is_exact, busy_shop, say_yes_to_all
from harness import slow
from stand_in import by_rule


def test_processes_that_start_together_on_an_empty_database(any_db, capsys):
    with DeskCli(any_db, capsys) as desk:
        assert [r.returncode for r in desk.race(*[["import", "--sample"]] * 4)] == [0] * 4


@slow
def test_racing_managers_reach_one_outcome(any_desk):
    any_desk.submit("t", "Refund $120")
    verbs = ["approve", "reject", "approve", "reject"]
    results = any_desk.race(*([verb, "t", "--by", f"m{n}"] for n, verb in enumerate(verbs)))
    (winner,) = [n for n, result in enumerate(results) if result.returncode == 0]
    assert sum(f"by m{winner}." in result.stderr for result in results) == 3
    assert any_desk.ledger() == ([("t", "120.00")] if verbs[winner] == "approve" else [])


def test_racing_confirmations_pay_once(any_desk):
    any_desk.submit("t", "Refund $20")
    results = any_desk.race(*[["reply", "t", "--confirm"]] * 3)
    assert {json.loads(r.stdout)["refunded"] for r in results if r.returncode == 0} == {"20.00"}
    assert any_desk.ledger() == [("t", "20.00")]


@slow
def test_a_confirmation_and_an_approval_racing_on_one_order_pay_once(any_desk):
    for id_ in "tu":
        any_desk.submit(id_, "Refund $70")
    results = any_desk.race(["reply", "t", "--confirm"], ["approve", "u", "--by", "Maria"])
    statuses = sorted(json.loads(result.stdout)["status"] for result in results)
    assert (statuses, len(any_desk.ledger())) == (["awaiting_approval", "resolved"], 1)


@slow
def test_racing_approvals_never_pass_the_orders_total(any_desk):
    for id_ in "tu":
        any_desk.submit(id_, "Refund $200")
    results = any_desk.race(*(["approve", id_, "--by", "Maria"] for id_ in "tu"))
    assert sorted(json.loads(r.stdout)["refunded"] for r in results) == ["0.00", "200.00"]
    assert len(any_desk.ledger()) == 1


@pytest.mark.parametrize(
    ("ids", "waiting"),
    [("tt", ["awaiting_customer"]), ("tu", ["awaiting_approval", "awaiting_customer"])],
)
@slow
def test_two_runs_that_have_both_read_the_order(any_desk, gemini, ids, waiting):
    both = threading.Barrier(2, timeout=60)
    any_desk.env, gemini.respond = gemini.env, lambda request: (both.wait(), by_rule(request))[1]
    results = any_desk.race(
        *(["submit", "--customer", "bob", "--id", i, "Refund $70"] for i in ids)
    )
    assert [result.returncode for result in results] == [0, 0]
    assert sorted(ticket["status"] for ticket in any_desk.json("pending")) == waiting


@slow
def test_two_batches_of_one_file_on_two_processes_each(any_desk, gemini):
    busy_shop(any_desk, 60)
    any_desk.env, batch = gemini.env, ["batch", "tickets.csv", "--processes", "2"]
    one, two = (json.loads(result.stdout) for result in any_desk.race(batch, batch))
    assert (one, any_desk.ledger()) == (two, [])
    assert len(gemini.requests) == sum(ticket["model_calls"] for ticket in one) == 60
    say_yes_to_all(any_desk)
    assert_ledger_is_exact(any_desk, json.loads(any_desk.process(*batch).stdout))
    assert len(gemini.requests) == 60
