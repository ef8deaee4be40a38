"""The desk's guarantees, with real processes."""

import json
import random
import shutil
import signal
import sqlite3
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest

from desk_harness import DeskCli, assert_ledger_is_exact, busy_shop, write_csv
from harness import ROOT, python, wait_until
from stand_in import by_rule
from support_desk import pacing
from tutorial_kit import MODEL, catalog, models


def scalar(query):
    with closing(sqlite3.connect("desk.db", timeout=60)) as db:
        return db.execute(query).fetchone()[0]


def patched(desk, setup, *args):
    """Run a command in a process that `setup` has tampered with."""
    code = f"{setup}\nfrom support_desk.cli import main\nmain()"
    return python("-c", code, *args, "--json", "--db", desk.db, env=desk.env)


def test_fifty_kills_lose_nothing_and_pay_nothing_twice(desk, gemini):
    busy_shop(desk, 500)
    desk.env, gemini.latency, rng, decided = gemini.env, 0.05, random.Random(9), {}
    changes = "SELECT coalesce(sum(revision), 0) + (SELECT count(*) FROM ledger) FROM tickets"

    def kill(process, after_changes):
        target = scalar(changes) + after_changes
        wait_until(lambda: process.poll() is not None or scalar(changes) >= target)
        time.sleep(rng.random() * (0.01 if after_changes else 1))
        process.kill()
        process.communicate()
        return process.returncode == -signal.SIGKILL

    kills = 0
    for turn in range(100):
        if turn % 5 == 4 and (waiting := desk.json("pending", "--status", "awaiting_approval")):
            id_, verb = waiting[0]["id"], rng.choice(["approve", "approve", "reject"])
            kills += kill(desk.start(verb, id_, "--by", "Maria"), 1)
            if desk.json("show", id_)["decision"]:
                decided[id_] = verb
        else:
            args = ["batch", "tickets.csv"] if turn % 2 == 0 or turn < 5 else ["resume"]
            kills += kill(desk.start(*args, "--concurrency", "8"), rng.randint(0, 20))
        if kills == 50:
            break
    assert (kills, scalar("SELECT count(*) FROM tickets")) == (50, 500)
    assert desk.process("resume").returncode == 0
    tickets = desk.json("batch", "tickets.csv")
    assert_ledger_is_exact(desk, tickets)
    paid = dict(desk.ledger())
    assert decided
    assert {id_: "approve" if id_ in paid else "reject" for id_ in decided} == decided


@pytest.mark.parametrize("moment", ["None", "pay(*args, **options)"], ids=["before", "after"])
@pytest.mark.parametrize("amount", ["90", "200"])
def test_a_kill_at_the_payment_itself(any_desk, model, moment, amount):
    setup = (
        "import os; from storefront.shop import Shop; pay = Shop.pay\n"
        f"Shop.pay = lambda *args, **options: ({moment}, os.kill(os.getpid(), 9))"
    )
    result = patched(
        any_desk, setup, "submit", "--customer", "bob", "--id", "t", f"Refund ${amount}"
    )
    if amount == "200":
        result = patched(any_desk, setup, "approve", "t", "--by", "Maria")
    assert result.returncode == -signal.SIGKILL
    model.says()  # a second reading could differ from the one that was paid
    (ticket,) = any_desk.json("resume")
    assert f"We have refunded ${amount}.00" in ticket["reply"]
    assert (any_desk.ledger(), ticket["model_calls"]) == ([("t", f"{amount}.00")], 1)


def test_processes_that_start_together_on_an_empty_database(any_db, capsys):
    with DeskCli(any_db, capsys) as desk:
        assert [r.returncode for r in desk.race(*[["pending"]] * 4)] == [0] * 4


def test_racing_managers_reach_one_outcome(any_desk):
    any_desk.submit("t", "Refund $120")
    verbs = ["approve", "reject", "approve", "reject"]
    results = any_desk.race(*([verb, "t", "--by", f"m{n}"] for n, verb in enumerate(verbs)))
    (winner,) = [n for n, result in enumerate(results) if result.returncode == 0]
    assert sum(f"by m{winner}." in result.stderr for result in results) == 3
    assert any_desk.ledger() == ([("t", "120.00")] if verbs[winner] == "approve" else [])


def test_two_batches_of_one_file(any_desk, gemini):
    busy_shop(any_desk, 60)
    any_desk.env = gemini.env
    one, two = (json.loads(r.stdout) for r in any_desk.race(*[["batch", "tickets.csv"]] * 2))
    assert one == two
    assert len(gemini.requests) == sum(ticket["model_calls"] for ticket in one)
    assert_ledger_is_exact(any_desk, one)


@pytest.mark.parametrize(("ids", "waiting"), [("tt", 0), ("tu", 1)])
def test_two_runs_that_have_both_read_the_order(any_desk, gemini, ids, waiting):
    both = threading.Barrier(2, timeout=60)
    any_desk.env, gemini.respond = gemini.env, lambda request: (both.wait(), by_rule(request))[1]
    results = any_desk.race(
        *(["submit", "--customer", "bob", "--id", i, "Refund $70"] for i in ids)
    )
    assert [result.returncode for result in results] == [0, 0]
    assert ([a for _, a in any_desk.ledger()], len(any_desk.json("pending"))) == (
        ["70.00"],
        waiting,
    )


def test_racing_approvals_never_pass_the_orders_total(any_desk):
    for id_ in "tu":
        any_desk.submit(id_, "Refund $200")
    results = any_desk.race(*(["approve", id_, "--by", "Maria"] for id_ in "tu"))
    assert sorted(json.loads(r.stdout)["refunded"] for r in results) == ["0.00", "200.00"]
    assert len(any_desk.ledger()) == 1


def test_a_wrong_answer_leaves_the_pause_answerable(desk):
    before = [desk.submit("m", "Refund $150"), desk.submit("c", "The app crashes")]
    for args in [
        ["reply", "m", '{"approved": true}'],
        ["reply", "m", "--solved"],
        ["approve", "m", "--by", " "],
        ["approve", "c", "--by", "Maria"],
        ["reply", "c"],
    ]:
        assert desk.process(*args).returncode == 1
    assert desk.json("pending") == before
    assert desk.json("approve", "m", "--by", "Maria")["refunded"] == "150.00"
    assert desk.json("reply", "c", "--solved")["status"] == "resolved"


def test_an_outage_fails_only_the_tickets_it_touches(desk, gemini):
    desk.env = gemini.env
    gemini.respond = lambda request: 503 if "zebra" in str(request) else by_rule(request)
    rows = [["a", "bob", "Refund $5"], ["b", "bob", "Refund $6, zebra"], ["c", "bob", "It crashes"]]
    write_csv("t.csv", [["id", "customer", "text"], *rows])
    result = desk.process("batch", "t.csv")
    statuses = [ticket["status"] for ticket in json.loads(result.stdout)]
    assert (result.returncode, statuses) == (1, ["resolved", "failed", "awaiting_customer"])
    assert "keeps failing (503)" in desk.json("show", "b")["error"]
    assert json.loads(desk.process("reply", "c", "zebra").stdout)["status"] == "failed"
    gemini.respond = by_rule
    b, c = json.loads(desk.process("resume").stdout)
    assert (b["refunded"], b["error"], c["status"], c["model_calls"]) == (
        "6.00",
        None,
        "awaiting_customer",
        2,
    )


@pytest.fixture
def hasty_client(gemini, monkeypatch):
    for key, value in gemini.env.items():
        monkeypatch.setenv(key, value)
    monkeypatch.setattr(models, "ATTEMPTS", 1)
    monkeypatch.setitem(MODEL.__dict__, "adapter", models.connect("gemini-x"))


def test_a_tight_quota_slows_a_batch_and_fails_no_ticket(desk, gemini, hasty_client):
    slots = threading.Semaphore(3)

    def respond(request):
        if not slots.acquire(blocking=False):
            return 429
        time.sleep(0.1)
        slots.release()
        return by_rule(request)

    gemini.respond = respond
    busy_shop(desk, 60)
    tickets = desk.json("batch", "tickets.csv")
    assert_ledger_is_exact(desk, tickets)
    assert 0 < len(gemini.requests) - sum(t["model_calls"] for t in tickets) < 120


def test_a_spent_quota_leaves_the_rest_queued(desk, gemini, hasty_client, monkeypatch):
    monkeypatch.setattr(pacing, "PATIENCE_SECONDS", 0)
    gemini.respond = lambda request: 429
    busy_shop(desk, 60)
    result = desk("batch", "tickets.csv", "--concurrency", "4")
    assert ("60 queued" in result.stdout, "quota" in result.stderr) == (True, True)
    assert len(gemini.requests) == 4


def test_tickets_paused_in_format_1_still_finish(capsys, model):
    """Never regenerate this fixture. A new format adds a fixture of its own, and a migration."""
    with closing(sqlite3.connect("old.db")) as db:
        db.executescript((ROOT / "tests" / "fixtures" / "desk-format-1.sql").read_text())
    desk = DeskCli("old.db", capsys)
    model.says("Another step.")
    assert desk.json("approve", "approval", "--by", "Maria")["refunded"] == "150.00"
    assert desk.json("reply", "trouble", "No luck")["model_calls"] == 3
    assert [t["refunded"] for t in desk.json("resume")] == ["30.00"]
    assert desk.ledger() == [("paid", "20.00"), ("approval", "150.00"), ("killed", "30.00")]


@pytest.mark.parametrize(
    ("old", "new", "ticket"),
    [
        ('"support_system"', '"renamed"', "m"),
        ("fetch_billing", "fetch_refunds", "m"),
        ("ask_manager", "ask_boss", "m"),
        ('agent("diagnose"', 'agent("suggest"', "c"),
        ("ask_customer", "ask_user", "c"),
        ("review_reply", "check_reply", None),
    ],
)
def test_a_graph_changed_under_a_paused_ticket(desk, old, new, ticket):
    desk.submit("m", "Refund $150")
    desk.submit("c", "The app crashes")
    changed = Path(shutil.copy(catalog.find("09"), "changed.py"))
    changed.write_text(changed.read_text().replace(old, new))
    setup = (
        "import pathlib, tutorial_kit.catalog as c; c.find = lambda _: pathlib.Path('changed.py')"
    )
    args = ["reply", "c", "--solved"] if ticket == "c" else ["approve", "m", "--by", "Maria"]
    result = patched(desk, setup, *args)
    if ticket is None:  # a change off the ticket's path is no obstacle
        assert json.loads(result.stdout)["refunded"] == "150.00"
        return
    assert (result.returncode, "The graph has changed" in result.stderr, desk.ledger()) == (
        1,
        True,
        [],
    )
    assert [(t["id"], t["status"]) for t in desk.json("resume")] == [(ticket, "resolved")]


def test_an_answer_from_a_machine_whose_clock_is_behind(desk):
    desk.submit("t", "Refund $150")
    setup = "import time; now = time.time; time.time = lambda: now() - 3600"
    assert (
        json.loads(patched(desk, setup, "approve", "t", "--by", "M").stdout)["refunded"] == "150.00"
    )
