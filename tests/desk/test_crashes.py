"""Real processes, killed at bad moments."""

import json
import random
import signal
import threading
import time

import pytest

from desk_harness import assert_ledger_is_exact, busy_shop, say_yes_to_all, scalar, write_csv
from harness import slow, wait_until
from stand_in import by_rule

KILLS = 50


@slow
def test_kills_lose_nothing_and_pay_nothing_twice(desk, gemini):
    busy_shop(desk, size := 40 + 10 * KILLS)
    desk.env, gemini.latency, rng, answered = gemini.env, 0.05, random.Random(9), {}
    changes = "SELECT coalesce(sum(revision), 0) + (SELECT count(*) FROM ledger) FROM tickets"

    def kill(process, after_changes):
        target = scalar(changes) + after_changes
        wait_until(lambda: process.poll() is not None or scalar(changes) >= target)
        time.sleep(rng.random() * (0.01 if after_changes else 1))
        process.kill()
        process.communicate()  # which would wait for any process that the killed one left behind
        return process.returncode == -signal.SIGKILL

    kills = 0
    for turn in range(2 * KILLS):
        waiting = [t for t in desk.json("pending") if t["status"].startswith("awaiting")]
        waiting = [t for t in waiting if t["question"]["kind"] != "step"]
        if turn % 5 == 2 and waiting:
            ticket, yes = rng.choice(waiting), rng.random() < 0.7
            args = ["reply", ticket["id"], "--confirm" if yes else "--decline"]
            if ticket["question"]["kind"] == "approval":
                args = ["approve" if yes else "reject", ticket["id"], "--by", "Maria"]
                args += ["--question", ticket["question"]["id"]]
            kills += kill(desk.start(*args), 1)
            answered[ticket["id"]] = yes
        else:
            if turn % 10 == 3:  # so that batches are killed while they pay, too
                say_yes_to_all(desk)
            args = ["batch", "tickets.csv"] if turn % 2 == 0 else ["resume"]
            args += ["--concurrency", "8", "--processes", "2" if turn % 3 == 0 else "1"]
            kills += kill(desk.start(*args), rng.randint(0 if turn > 4 else 5, 20))
        if kills == KILLS:
            break
    assert (kills, scalar("SELECT count(*) FROM tickets")) == (KILLS, size)
    tickets = desk.json("batch", "tickets.csv", "--processes", "1")
    assert_ledger_is_exact(desk, tickets)
    paid, by_id = dict(desk.ledger()), {ticket["id"]: ticket for ticket in tickets}
    assert answered
    for id_, yes in answered.items():  # a yes is paid, unless its order changed in the meantime
        changed = "changed" in str(desk.json("show", id_)["history"]) or "only $" in str(by_id[id_])
        assert (id_ in paid) == yes or (yes and changed)


@pytest.mark.parametrize("moment", ["None", "pay(*args, **options)"], ids=["before", "after"])
@pytest.mark.parametrize(
    ("amount", "yes"), [("90", ["reply", "t", "--confirm"]), ("200", ["approve", "t", "--by", "M"])]
)
@slow
def test_a_kill_at_the_payment_itself(any_desk, model, moment, amount, yes):
    setup = (
        "import os; from storefront.shop import Shop; pay = Shop.pay\n"
        f"Shop.pay = lambda *args, **options: ({moment}, os.kill(os.getpid(), 9))"
    )
    any_desk.submit("t", f"Refund ${amount}")
    assert any_desk.tampered(setup, *yes).returncode == -signal.SIGKILL
    ticket = any_desk.json(*yes) if amount == "90" else any_desk.json("resume")[0]
    assert f"We have refunded ${amount}.00" in ticket["reply"]
    assert any_desk.ledger() == [("t", f"{amount}.00")]
    assert len(model.requests) == 1  # a second reading could differ from the one that got the yes


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
@slow
def test_processes_share_the_concurrency_and_end_with_their_parent(desk, gemini, stop):
    busy_shop(desk, 20)
    release = threading.Event()
    desk.env, gemini.respond = gemini.env, lambda request: (release.wait(90), by_rule(request))[1]
    batch = desk.start("batch", "tickets.csv", "--concurrency", "5", "--processes", "2")
    wait_until(lambda: len(gemini.requests) >= 5)
    batch.send_signal(stop)
    _, errors = batch.communicate(timeout=60)  # its pipes close only when every process has ended
    release.set()
    assert (len(gemini.requests), "Traceback" in errors) == (5, False)
    assert len(desk.json("resume")) == 20


def test_an_outage_fails_only_the_tickets_it_touches(desk, live):
    live.respond = lambda request: 503 if "zebra" in str(request) else by_rule(request)
    rows = [["a", "bob", "Thanks"], ["b", "bob", "Refund $6, zebra"], ["c", "bob", "It crashes"]]
    write_csv("t.csv", [["id", "customer", "text"], *rows])
    result = desk("batch", "t.csv", "--json")
    statuses = [ticket["status"] for ticket in json.loads(result.stdout)]
    assert (result.returncode, statuses) == (1, ["resolved", "failed", "awaiting_customer"])
    assert "keeps failing (503)" in desk.json("show", "b")["error"]
    assert json.loads(desk("reply", "c", "zebra", "--json").stdout)["status"] == "failed"
    live.respond = by_rule
    b, c = desk.json("resume")
    assert (b["question"]["amount"], b["error"], b["model"]) == ("6.00", None, "stand-in")
    assert (c["status"], c["model_calls"]) == ("awaiting_customer", 2)


def test_an_answer_from_a_machine_whose_clock_is_behind(desk):
    desk.submit("t", "Refund $150")
    setup = "import time; now = time.time; time.time = lambda: now() - 3600"
    result = desk.tampered(setup, "approve", "t", "--by", "M")
    assert json.loads(result.stdout)["refunded"] == "150.00"
