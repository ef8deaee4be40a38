"""Databases that an earlier release left, and graphs that change under a paused ticket."""

import pytest
import sqlalchemy as sa

from desk_harness import DeskCli
from harness import edited, restore, slow
from storefront import tables
from support_desk import database, migration


@pytest.fixture
def stored(any_db, capsys):
    """Opens a fixture. Never regenerate one: a new format adds its own, and a migration."""

    def open_fixture(name):
        restore(name, "desk.db")
        if any_db != "desk.db":
            copy_to_postgres(any_db)
        return DeskCli(any_db, capsys)

    return open_fixture


def copy_to_postgres(url):
    old = sa.create_engine("sqlite:///desk.db", poolclass=sa.NullPool)
    new = sa.create_engine(url, poolclass=sa.NullPool)
    with old.connect() as source, new.begin() as target:
        for table in [*tables.metadata.sorted_tables, *database.metadata.sorted_tables]:
            if sa.inspect(source).has_table(table.name):
                table.create(target)
                for row in source.execute(sa.select(table)).mappings():
                    target.execute(table.insert(), {k: row[k] for k in row if k != "number"})


def test_tickets_paused_in_format_1_still_finish(stored, model):
    desk = stored("desk-format-1.sql")
    assert desk.json("approve", "approval", "--by", "Maria")["refunded"] == "150.00"
    assert model.requests == []
    assert desk.json("reply", "trouble", "No luck")["model_calls"] == 3
    assert "Clear the app's cache" in model.requests[0].input["earlier"][1]
    (killed,) = desk.json("resume")  # it was about to be paid unasked, and now needs a yes
    assert (killed["status"], killed["question"]["amount"]) == ("awaiting_approval", "30.00")
    desk.json("approve", "killed", "--by", "Maria")
    assert desk.ledger() == [("paid", "20.00"), ("approval", "150.00"), ("killed", "30.00")]
    assert model.agents == ["diagnose"]


@pytest.mark.parametrize("fixture", ["desk-format-1-interrupted.sql", "desk-format-2-from-1.sql"])
def test_tickets_interrupted_in_format_1_finish_with_the_same_sums(stored, model, fixture):
    desk = stored(fixture)
    assert {t["id"]: (t["status"], t["refunded"]) for t in desk.json("resume")} == {
        "approved-unpaid": ("resolved", "140.00"),
        "approved-paid": ("resolved", "150.00"),
        "small-paid": ("resolved", "60.00"),
        "small-unpaid": ("awaiting_customer", "0.00"),
        "failed": ("awaiting_customer", "0.00"),
        "failed-step": ("awaiting_customer", "0.00"),
    }
    assert sorted(model.agents) == ["billing_specialist", "diagnose"]  # the two that had failed
    assert desk.json("approve", "labelled", "--by", "Maria")["routed_by"] == "model"
    assert desk.json("reply", "labelled-step", "--solved")["status"] == "resolved"
    desk.json("reply", "small-unpaid", "--confirm")
    assert len(model.requests) == 2
    assert sorted(desk.ledger()) == [
        *(("approved-paid", "150.00"), ("approved-unpaid", "140.00"), ("labelled", "120.00")),
        *(("small-paid", "60.00"), ("small-unpaid", "70.00")),
    ]
    assert "was rejected" in desk.submit("again", "Refund $5", "c3")["question"]["text"]


def test_an_upgrade_that_fails_changes_nothing(stored, monkeypatch):
    desk = stored("desk-format-1.sql")
    with monkeypatch.context() as broken:
        broken.setattr(migration, "_step", lambda *args: 1 / 0)
        assert desk("pending").returncode == 1
    assert "Upgraded" in desk("pending").stderr
    assert desk.json("approve", "approval", "--by", "Maria")["refunded"] == "150.00"


def test_tickets_interrupted_in_format_2_finish_with_the_same_sums(stored, model):
    desk = stored("desk-format-2-interrupted.sql")
    assert {t["id"]: (t["status"], t["refunded"]) for t in desk.json("resume")} == {
        "approved-unpaid": ("resolved", "140.00"),
        "approved-paid": ("resolved", "150.00"),
        "confirmed-unpaid": ("resolved", "50.00"),
        "confirmed-paid": ("resolved", "60.00"),
        "rejected": ("resolved", "0.00"),
        "declined": ("resolved", "0.00"),
        "with-words": ("needs_person", "0.00"),
        "in-words": ("needs_person", "0.00"),
        "solved": ("resolved", "0.00"),
        "failed-step": ("awaiting_customer", "0.00"),
        "unread": ("awaiting_customer", "0.00"),
    }
    assert sorted(model.agents) == ["billing_specialist", "diagnose"]  # for the last two
    assert desk.json("reply", "failed-step", "--solved")["status"] == "resolved"
    assert desk.json("reply", "third-step", "Error 3")["status"] == "needs_person"
    assert desk.json("reply", "whole-order", "--withdraw")["status"] == "resolved"
    assert "Nothing was paid" in desk("approve", "stale", "--by", "Maria").stderr
    for id_ in ("stale", "asked-again"):
        assert "has changed" in desk("approve", id_, "--by", "Lena").stderr
        question = desk.json("show", id_)["question"]["id"]
        desk.json("approve", id_, "--by", "Lena", "--question", question)
    assert len(model.requests) == 2
    assert dict(desk.ledger()) == {
        **{"first": "110.00", "asked-again": "120.00", "overtook": "10.00", "stale": "130.00"},
        **{"approved-unpaid": "140.00", "approved-paid": "150.00"},
        **{"confirmed-unpaid": "50.00", "confirmed-paid": "60.00"},
    }


def test_tickets_paused_in_format_2_still_finish(stored, model):
    desk = stored("desk-format-2.sql")
    assert desk.json("reply", "confirmation", "--confirm")["refunded"] == "25.00"
    assert desk.json("approve", "approval", "--by", "Maria")["refunded"] == "150.00"
    assert desk.json("reply", "step", "--solved")["status"] == "resolved"
    assert model.requests == []


def test_tickets_paused_in_format_3_still_finish(stored, model):
    """If this fails after a change to example 09's nodes, that change needs a new format."""
    desk = stored("desk-format-3.sql")
    assert "is withdrawn" in desk.json("resume")[0]["reply"]
    for id_ in ("confirmation", "small"):
        desk.json("reply", id_, "--confirm")
    for id_ in ("step", "crash"):
        assert desk.json("reply", id_, "--solved")["status"] == "resolved"
    desk.json("approve", "approval", "--by", "Maria")
    large = desk.json("approve", "large", "--by", "Maria", "--question", "q2")
    assert (large["status"], model.requests) == ("needs_person", [])
    assert desk.json("reply", "unclear", "$30")["question"]["amount"] == "30.00"
    assert desk.ledger() == [
        *(("confirmation", "25.00"), ("small", "10.00")),
        *(("approval", "150.00"), ("large", "120.00")),
    ]


def test_an_old_ticket_of_the_greatest_length_starts_again(stored):
    desk = stored("desk-format-2.sql")
    engine = sa.create_engine(desk.db if "://" in desk.db else f"sqlite:///{desk.db}")
    with engine.begin() as db:
        db.execute(database.tickets.update().values(text="é\n" * 10_000))
    engine.dispose()
    assert desk.json("approve", "approval", "--by", "Maria")["refunded"] == "150.00"


@pytest.mark.parametrize(
    ("old", "new", "ticket"),
    [
        pytest.param('"support_system"', '"renamed"', "m", marks=slow),
        pytest.param("classify_and_route", "classify", "m", marks=slow),
        pytest.param('"diagnose",', '"suggest",', "c", marks=slow),
        ("ask_manager", "ask_boss", "m"),
        ("ask_if_solved", "ask_user", "c"),
        ("review_reply", "check_reply", None),
    ],
)
@slow
def test_a_graph_changed_under_a_paused_ticket(desk, old, new, ticket):
    desk.submit("m", "Refund $150")
    desk.submit("c", "The app crashes")
    args = ["reply", "c", "--solved"] if ticket == "c" else ["approve", "m", "--by", "Maria"]
    changed = edited("09", (old, new))
    # In a process of its own, as after a deploy: here, the old script's nodes are still defined.
    setup = "from pathlib import Path; from tutorial_kit import catalog\n"
    result = desk.tampered(f"{setup}catalog.find = lambda name: Path({str(changed)!r})", *args)
    if ticket is None:  # a change off the ticket's path is no obstacle
        assert desk.ledger() == [("m", "150.00")]
        return
    assert (result.returncode, desk.ledger()) == (1, [])
    assert "The graph has changed" in result.stderr
    assert [(t["id"], t["status"]) for t in desk.json("resume")] == [(ticket, "resolved")]
