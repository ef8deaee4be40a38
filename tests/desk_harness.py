"""Driving `support-desk`: quickly in this process, or as real processes."""

import csv
import json
import os
import random
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing
from decimal import Decimal
from unittest.mock import patch

import pytest

from harness import BIN, command, python
from support_desk import database
from support_desk.cli import main
from support_desk.tickets import Tickets


class DeskCli:
    def __init__(self, db, capsys):
        self.db, self.capsys, self.env, self.started = db, capsys, {}, []

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for process in self.started:
            process.kill()
            process.communicate()

    def __call__(self, *args):
        self.capsys.readouterr()
        with (
            patch.object(sys, "argv", ["x", *args, "--db", self.db]),
            pytest.raises(SystemExit) as end,
        ):
            main()
        return subprocess.CompletedProcess(args, end.value.code, *self.capsys.readouterr())

    def json(self, *args):
        result = self(*args, "--json")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def submit(self, id_, text, customer="bob"):
        return self.json("submit", "--customer", customer, "--id", id_, text)

    def ledger(self):
        return [(row["ticket"], row["amount"]) for row in self.json("refunds")]

    def process(self, *args):
        return command("support-desk", *args, "--json", env={"DESK_DB": self.db, **self.env})

    def tampered(self, setup, *args):
        """Run a command in a process that the code in `setup` has changed."""
        code = f"{setup}\nfrom support_desk.cli import main\nmain()"
        return python("-c", code, *args, "--json", "--db", self.db, env=self.env)

    def start(self, *args):
        process = subprocess.Popen(
            [BIN / "support-desk", *args, "--json", "--db", self.db],
            env=os.environ | self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.started.append(process)
        return process

    def race(self, *commands):
        processes = [self.start(*args) for args in commands]
        outputs = [process.communicate(timeout=180) for process in processes]
        return [
            subprocess.CompletedProcess(p.args, p.returncode, *output)
            for p, output in zip(processes, outputs, strict=True)
        ]


def write_csv(name, rows):
    with open(name, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def scalar(query, path="desk.db"):
    with closing(sqlite3.connect(path, timeout=60)) as db, db:
        return (db.execute(query).fetchone() or [None])[0]


def busy_shop(desk, size):
    """Import a shop and write tickets.csv, with about two refund requests for each order."""
    rng, people = random.Random(6), [f"c{n}" for n in range(size * 2 // 5)]
    write_csv("customers.csv", [["id", "name", "tier", "email"], *([c, c, "", ""] for c in people)])
    orders = ([1000 + n, c, "Lamp", "400", "shipped"] for n, c in enumerate(people))
    write_csv("orders.csv", [["id", "customer", "item", "total", "status"], *orders])
    desk.json("import", "--customers", "customers.csv", "--orders", "orders.csv")
    others = ["Where is my parcel?", "The app crashes", "Hmm"]
    texts = (
        f"Please refund ${rng.randint(5, 130)}" if rng.random() < 0.8 else rng.choice(others)
        for _ in range(size)
    )
    rows = ([f"t{n}", rng.choice(people), text] for n, text in enumerate(texts))
    write_csv("tickets.csv", [["id", "customer", "text"], *rows])


def say_yes_to_all(desk):
    """Store a yes to every refund that waits, as if each command were then killed."""
    tickets = Tickets(database.connect(desk.db))
    for ticket in tickets.with_status(["awaiting_customer", "awaiting_approval"]):
        if ticket.question["kind"] == "confirmation":
            tickets.reply(ticket.id, None, "confirm")
        elif ticket.question["kind"] == "approval":
            tickets.decide(ticket.id, True, "Maria", None, ticket.question["id"])
    tickets.engine.dispose()


def assert_ledger_is_exact(desk, tickets):
    """Each ticket is paid what it asked for and was told, or nothing; no order passes a limit."""
    assert not [t for t in tickets if t["status"] in ("queued", "failed")]
    ledger, paid = desk.json("refunds"), [t for t in tickets if Decimal(t["refunded"])]
    assert sorted(desk.ledger()) == sorted((t["id"], t["refunded"]) for t in paid) != []
    for ticket in paid:
        assert Decimal(ticket["refunded"]) == Decimal(ticket["text"].partition("$")[2])
        assert f"refunded ${ticket['refunded']}" in ticket["reply"]
    total, approved = Counter(), {t["id"] for t in paid if (t["decision"] or {}).get("approved")}
    for row in ledger:
        if row["ticket"] not in approved:  # then it is its order's first refund, and a small one
            assert (row["automatic"], total[row["order"]]) == (True, 0)
            assert Decimal(row["amount"]) <= 100
        total[row["order"]] += Decimal(row["amount"])
    assert max(total.values()) <= 400
