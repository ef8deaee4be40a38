import json
from pathlib import Path

import pytest

from desk_harness import DeskCli, scalar
from harness import python
from support_desk.cli import build_parser
from tutorial_kit.errors import NoModel


def test_a_small_refund_waits_for_the_customers_yes(any_desk, model):
    ticket = any_desk.submit("t", "Refund $20")
    expected = {"status": "awaiting_customer", "route": "billing", "routed_by": "rules"}
    assert ticket.items() >= (expected | {"model": "offline", "model_calls": 1}).items()
    assert ticket["reply"] == "[offline model] Refund $20.00 on order 8305 (Studio Headphones)?"
    assert (any_desk.submit("t", "Refund $20"), any_desk.ledger()) == (ticket, [])
    for customer, text in [("bob", "Refund $30"), ("alice", "Refund $20")]:
        assert (
            "already exists" in any_desk("submit", "--customer", customer, "--id", "t", text).stderr
        )
    paid = any_desk.json("reply", "t", "--confirm")
    assert paid["reply"] == "[offline model] We have refunded $20.00 on order 8305."
    assert any_desk("reply", "t", "--confirm").returncode == 1
    assert (any_desk.ledger(), model.agents) == ([("t", "20.00")], ["billing_specialist"])


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (["--decline"], "resolved"),
        (["yes"], "needs_person"),
        (['{"confirmed": true}'], "needs_person"),
        (["make it $10", "--decline"], "needs_person"),
        (["--withdraw"], "resolved"),
        (["it smokes", "--withdraw"], "needs_person"),
    ],
)
def test_any_other_answer_pays_nothing(desk, model, answer, status):
    desk.submit("t", "Refund $20")
    assert desk.json("reply", "t", *answer)["status"] == status
    assert (desk.ledger(), len(model.requests)) == ([], 1)
    if status == "needs_person":
        assert answer[0] in desk("pending").stdout


def test_a_wrong_answer_leaves_the_pause_answerable(desk):
    desk.submit("m", "Refund $150")
    desk.submit("s", "The app crashes")
    desk.submit("c", "Refund $5 on order 8117", "alice")
    before = desk.json("pending")
    for args in [
        *(["reply", "m", x] for x in ("--solved", "--confirm", "--decline")),
        ["approve", "m", "--by", " "],
        ["approve", "s", "--by", "Maria"],
        ["approve", "c", "--by", "Maria"],
        ["reply", "s"],
        ["reply", "s", "--confirm"],
        ["reply", "c", "--solved"],
    ]:
        assert desk(*args).returncode == 1
    assert desk.json("pending") == before
    assert desk.json("approve", "m", "--by", "Maria")["refunded"] == "150.00"
    assert desk.json("reply", "s", "--solved")["status"] == "resolved"
    assert desk.json("reply", "c", "--confirm")["refunded"] == "5.00"


def test_pending_shows_the_words_the_order_now_and_its_other_requests(any_desk):
    any_desk.submit("a", "Refund $20")
    assert any_desk.submit("b", "Refund $30, it buzzes")["status"] == "awaiting_approval"
    any_desk.json("reply", "a", "--confirm")
    screen = any_desk("pending").stdout
    assert "it buzzes" in screen
    assert "8305: Studio Headphones, delivered, $249.00 with $20.00 refunded" in screen
    assert "ticket a, $20.00, paid" in screen


@pytest.mark.parametrize(
    ("amount", "yes"), [("20", ["reply", "t", "--confirm"]), ("150", ["approve", "t", "--by", "M"])]
)
def test_a_yes_pays_nothing_once_the_order_has_changed(any_desk, amount, yes):
    any_desk.submit("t", f"Refund ${amount}")
    Path("o.csv").write_text("id,customer,item,total,status\n8305,bob,Headphones,249,returned\n")
    any_desk.json("import", "--orders", "o.csv")
    ticket = json.loads(any_desk(*yes, "--json").stdout)
    assert (ticket["status"], any_desk.ledger()) == ("awaiting_approval", [])
    assert "returned" in ticket["question"]["text"]
    named = ["--question", ticket["question"]["id"]] if "approve" in yes else []
    assert any_desk.json("approve", "t", "--by", "M", *named)["refunded"] == f"{amount}.00"


def test_every_open_ticket_is_pending_and_can_be_closed(any_desk, model):
    for id_, text in enumerate(["Refund $20", "Refund $150", "The app crashes", "This is fraud"]):
        any_desk.submit(str(id_), text)
    model.replies["general_specialist"] = [RuntimeError("down"), NoModel("no key")]
    for id_ in "45":
        result = any_desk("submit", "--customer", "bob", "--id", id_, "What are your hours?")
        assert result.stdout.startswith(f"Stored as ticket {id_}.")
    assert [ticket["status"] for ticket in any_desk.json("pending")] == [
        *("awaiting_customer", "awaiting_approval", "awaiting_customer"),
        *("needs_person", "failed", "queued"),
    ]
    for id_ in "012345":
        assert any_desk.json("close", id_, "--by", "Omar")["status"] == "resolved"
    assert any_desk("reply", "0", "--confirm").returncode == 1
    assert any_desk.json("pending") == any_desk.json("resume") == any_desk.ledger() == []
    assert any_desk.submit("new", "Refund $20")["status"] == "awaiting_customer"


def test_unasked_the_offline_model_serves_the_sample_shop_alone(desk, monkeypatch):
    monkeypatch.delenv("ADK_MODEL")
    assert desk.submit("a", "What are your hours?")["model"] == "offline"
    Path("c.csv").write_text("id,name,tier,email\nzoe,Zoe,,\n")
    desk.json("import", "--customers", "c.csv")
    assert "a shop of its own" in desk("import", "--sample").stderr
    result = desk("submit", "--customer", "zoe", "--id", "b", "What are your hours?")
    assert (result.returncode, "ADK_MODEL=offline" in result.stderr) == (1, True)
    assert [(t["status"], t["reply"]) for t in desk.json("pending")] == [("queued", None)]
    monkeypatch.setenv("ADK_MODEL", "offline")
    assert desk.json("resume")[0]["status"] == "resolved"


@pytest.mark.parametrize(("first", "later"), [("approve", "reject"), ("reject", "approve")])
def test_the_first_decision_stands(any_desk, model, first, later):
    any_desk.submit("t", "Refund $150")
    assert "Refund $150.00 on order 8305?" in any_desk("pending").stdout
    assert any_desk.json("pending")[0]["question"]["amount"] == "150.00"
    ticket = any_desk.json(first, "t", "--by", "Maria", "--note", "private")
    assert (ticket["status"], "private" in ticket["reply"]) == ("resolved", False)
    refused = any_desk(later, "t", "--by", "Omar")
    assert (refused.returncode, "by Maria" in refused.stderr) == (1, True)
    assert any_desk.ledger() == ([("t", "150.00")] if first == "approve" else [])
    assert "private" in any_desk("show", "t").stdout
    assert (any_desk.json("pending"), len(model.requests)) == ([], 1)


def test_troubleshooting(any_desk, model):
    for id_ in "ab":
        assert any_desk.submit(id_, "The app crashes")["status"] == "awaiting_customer"
    assert any_desk.json("reply", "a", "--solved")["status"] == "resolved"
    statuses = [any_desk.json("reply", "b", f"Error {n}")["status"] for n in range(3)]
    assert statuses == ["awaiting_customer", "awaiting_customer", "needs_person"]
    assert "Error 1" in model.requests[-1].input["earlier"][1]
    assert any_desk.json("show", "b")["model_calls"] == 3
    assert [t["id"] for t in any_desk.json("pending", "--status", "needs_person")] == ["b"]
    assert any_desk.json("close", "b", "--by", "Omar")["status"] == "resolved"


def test_the_classifier_is_credited_with_its_routes(desk):
    ticket = desk.submit("t", "Do you sell gift cards?")
    assert (ticket["route"], ticket["routed_by"], ticket["model_calls"]) == ("general", "model", 1)


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["submit", "--customer", "bob", " "], "empty"),
        (["submit", "--customer", "bob", "a" * 20_001], "limit"),
        (["submit", "--customer", "bob", "--id", "a\nb", "Hi"], "one line"),
        (["show", "nope"], "no ticket nope"),
        (["import"], "--sample"),
        (["batch", "nope.csv"], "No such file"),
        (["worker"], "--temporal"),
    ],
)
def test_bad_input_gets_one_line(desk, args, words):
    result = desk(*args)
    assert (result.returncode, result.stderr.count("\n"), words in result.stderr) == (1, 1, True)


def test_no_ticket_can_drive_the_terminal(desk):
    hostile = "\x1b]0;x\x07\x9b2J\u202e"
    desk.submit("t", f"Refund $150 {hostile}")
    screens = [
        desk("pending"),
        desk("reject", "t", "--by", "M", "--note", hostile),
        desk("show", "t"),
    ]
    screen = "".join(r.stdout for r in [*screens, desk("show", "t", "--json")])
    assert "\\x1b" in screen
    assert not set(screen) & set("\x1b\x07\x9b\u202e")
    assert json.loads(desk("show", "t", "--json").stdout)["text"].endswith(hostile)


def test_databases_that_are_not_ours_are_left_alone(desk, capsys):
    scalar("UPDATE desk SET version = 99")
    assert "has format 99" in desk("pending").stderr
    scalar("CREATE TABLE orders (x)", "other.db")
    assert "its own orders table" in DeskCli("other.db", capsys)("import", "--sample").stderr
    Path("notes.txt").write_text("Some notes")
    assert "not a database" in DeskCli("notes.txt", capsys)("pending").stderr
    assert Path("notes.txt").read_text() == "Some notes"


@pytest.mark.parametrize("args", [["pending"], ["refunds"], ["resume"], ["reply", "t", "Hi"]])
def test_a_mistyped_database_is_not_created(any_db, capsys, args):
    for _ in range(2):
        result = DeskCli(any_db, capsys)(*args)
        assert (result.returncode, "There is no desk in" in result.stderr) == (1, True)
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize("words", [["no luck"], ["--", "-1"]])
def test_a_reply_may_follow_an_option(words):
    args = build_parser().parse_args(["reply", "t", "--db", "other.db", "--solved", *words])
    assert (args.id, args.db, args.flag, args.text) == ("t", "other.db", "solved", words[-1])


def test_a_database_password_is_not_printed(capsys):
    result = DeskCli("postgresql://desk:hunter22@127.0.0.1:1/desk", capsys)("pending")
    assert (result.returncode, "hunter22" in result.stderr) == (1, False)


@pytest.mark.parametrize(
    "args", [["support_desk", "pending"], ["support_desk", "refunds"], ["adk_graphs", "list"]]
)
def test_quick_commands_do_not_import_adk(desk, args):
    code = f"from {args[0]}.cli import main; main()"
    result = python("-X", "importtime", "-c", code, args[1])
    assert (result.returncode, "google.adk" in result.stderr) == (0, False)
