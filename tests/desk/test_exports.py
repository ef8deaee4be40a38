"""Help desks' exports: which columns are taken, whose ticket a row is, and running it again."""

import hashlib
import json
import shlex
from pathlib import Path

import pytest
import sqlalchemy as sa

from desk_harness import write_csv
from support_desk import database
from support_desk.tickets import GUEST, NewTicket, Tickets

BOTH = "Chipped\n\nIt came in two"


def stored(desk):
    engine, columns = database.connect(desk.db), database.tickets.c
    with engine.connect() as db:
        rows = db.execute(sa.select(*columns["id", "customer", "text"]).order_by(columns.number))
        tickets = [tuple(row) for row in rows]
    engine.dispose()
    return tickets


def store(desk, *tickets):
    engine = database.connect(desk.db)
    Tickets(engine).accept([NewTicket(*ticket) for ticket in tickets])
    engine.dispose()


def batch(desk, content, *options):
    Path("t.csv").write_text(content, "utf-8")
    return desk("batch", "t.csv", *options)


@pytest.mark.parametrize(
    ("content", "ticket"),
    [
        pytest.param(
            "Summation column,Id,Requester,Requester id,Requester external id,Requester email,"
            "Submitter,Subject,Tags,Created at\n"
            "1,7,Bob,3600123,,Bob@Example.com,Al,Chipped,mug,2026-05-01 10:00\n",
            ("7", "bob", "Chipped"),
            id="Zendesk, which has no description",
        ),
        pytest.param(
            "Ticket ID,Subject,Description,Status,Full name,Title,Email,Contact ID\n"
            "7,Chipped,It came in two,Open,Bob Tran,Cook,bob@example.com,bob@example.com\n",
            ("7", "bob", BOTH),
            id="Freshdesk",
        ),
        pytest.param(
            "Summary,Issue key,Issue id,Project description,Reporter,Reporter Id,Labels,Labels,"
            "Description,Comment,Comment\n"
            "Chipped,SD-7,10007,Help,bob@example.com,qm:1f,a,b,It came in two,Seen,Asked\n",
            ("SD-7", "bob", BOTH),
            id="Jira",
        ),
        ("id,description,text,email,customer\n7,a,Hi,bob@example.com,bob\n", ("7", "bob", "Hi")),
        ("id,subject,body,contact\n7,Hi,Hi,Bob Tran <BOB@example.com>\n", ("7", "bob", "Hi")),
        ("id,subject,body,customer\n7,Hi,,Bob\n", ("7", "bob", "Hi")),
        ("Summary\nExported,today\n\nid,subject,body\n7,,Hi\n", ("7", GUEST, "Hi")),
        ("Tickets, May\nid,text\n7,Hi\n", ("7", GUEST, "Hi")),
        ("id,Subject,Description,Channel\n7,Chipped,It came in two,text\n", ("7", GUEST, BOTH)),
    ],
)
def test_usual_headers(desk, content, ticket):
    assert batch(desk, content).returncode == 0
    assert stored(desk) == [ticket]


def test_any_column_can_be_named_and_the_choice_is_shown(desk):
    options = ["--column=text=ihr anliegen", "--column=id=Nr", "--column=subject=2"]
    content = "Export\nMai\nNr;Betreff;Ihr Anliegen;Email\n7;Chipped;It came in two;bob@example.com"
    result = batch(desk, content, *options)
    assert stored(desk) == [("7", "bob", BOTH)]
    assert result.stderr.splitlines()[0] == (
        "t.csv: id from 'Nr'; customer from 'Email'; subject from 'Betreff'; "
        "text from 'Ihr Anliegen'."
    )


@pytest.mark.parametrize(
    ("content", "options", "ticket"),
    [
        ("id,Body,Message\n7,a,b", "text=Body or --column text=Message", (GUEST, "a")),
        ("id,Body,Body\n7,a,b", "text=2 or --column text=3", (GUEST, "a")),
        (
            "id,Subject,Notes\n7,Chipped,It came in two",
            "text=Notes or --column text=Subject",
            (GUEST, BOTH),
        ),
        (
            "id,text,Requester,Reporter\n7,a,bob,alice",
            "customer=Requester or --column customer=Reporter",
            ("bob", "a"),
        ),
        (
            "id,text,Customer,Sent by\n7,a,Bob Tran,bob@example.com",
            "'customer=Sent by' or --column customer=Customer",
            ("bob", "a"),
        ),
        ("id,text,Kunde\n7,a,bob", "customer=Kunde or --column customer=", ("bob", "a")),
    ],
)
def test_a_doubt_is_a_question_whose_answer_can_be_pasted(desk, content, options, ticket):
    result = batch(desk, content)
    assert result.stderr.endswith(f"? Add --column {options}\n")
    assert (result.returncode, stored(desk)) == (1, [])
    batch(desk, content, "--column", shlex.split(options)[0])
    assert stored(desk) == [("7", *ticket)]


@pytest.fixture
def numbered(desk):
    """A shop whose customers have numbers for ids, as a help desk's own have too."""
    Path("c.csv").write_text("id,name,tier,email\n1,Ann,,ann@x.org\n2,Ben,,ben@x.org\n3,Cy,,\n")
    desk.json("import", "--customers", "c.csv")
    return desk


@pytest.mark.parametrize(
    ("columns", "cells"),
    [
        ("Customer ID,Customer email", "2,ann@x.org"),
        ("Customer ID,Email", "2.0,Ann <ANN@x.org>"),
        ("Customer ID,Email", "2,stranger@x.org"),
        ("Customer ID,Email", "77,ann@x.org"),
        ("Customer ID,Absender", "2,ann@x.org"),
        ("Customer ID,Customer name", "3,ann"),
        ("Customer ID,Customer name", "2,Ann Smith"),
        ("Customer ID,Customer name", "2,Zoe"),
        ("Customer ID,Sender email", "2,ann.smith@gmail.com"),
        ("Customer ID,Sender email", "3,ann.smith@gmail.com"),
        ("Customer ID,First name,Last name", "2,Ann,Smith"),
        ("Customer ID,First name,Last name", "2,Zoe,Miller"),
        ("Customer ID,Client", "2,Ann"),
        ("Customer ID,Kunde", '2,"Miller, Zoe"'),
        ("Customer ID,From address", "2,Ann Smith (ann@x.org)"),
        ("Customer ID,Absender,CC", "2,ann@x.org,ben@x.org"),
        ("Customer email,Sender email", "ben@x.org,ann@x.org"),
        ("Customer ID,Absender,Name", "2,ann@x.org,Ben"),
        ("Requester email,Requester external id", "ann@x.org,2"),
    ],
)
def test_nothing_runs_if_one_rows_columns_point_to_different_customers(numbered, columns, cells):
    content = f"id,text,{columns}\na,Hi,1,\nb,Hi,{cells}\n"
    result = batch(numbered, content)
    assert (result.returncode, stored(numbered)) == (1, [])
    assert "Line 3 may be another customer's: " in result.stderr
    assert batch(numbered, content, "--column", "customer=4").returncode == 0
    assert stored(numbered)[0] == ("a", GUEST, "Hi")


def test_columns_that_agree_or_say_nothing_raise_no_question(numbered):
    rows = "a,Hi,1,ann@x.org,Ann Lee,2\nb,Hi,2,,Ben,1\nc,Hi,3,cy@x.org,,1\nd,Hi,9,di@x.org,Ann,1\n"
    assert batch(numbered, f"id,text,Customer ID,Email,Name,Priority\n{rows}").returncode == 0
    assert [customer for _, customer, _ in stored(numbered)] == ["1", "2", "3", "9"]


@pytest.mark.parametrize(
    ("columns", "rows", "first", "customer"),
    [
        ("Requester ID,Requester email", ["2,ann@x.org"], "'customer=Requester email'", "1"),
        ("Customer ID,Von", ["2,Ann Smith (ann@x.org)"], "customer=Von", "1"),
        ("Customer ID,Von,CC", ["2,ann@x.org,ben@x.org"], "customer=Von", "1"),
        ("Customer ID,CC", ["1,ben@x.org", "1,", "2,"], "'customer=Customer ID'", "1"),
    ],
)
def test_the_likeliest_column_is_offered_first(numbered, columns, rows, first, customer):
    content = f"text,{columns}\n" + "".join(f"Hi,{row}\n" for row in rows)
    assert f"customer? Add --column {first} or" in batch(numbered, content).stderr
    batch(numbered, content, "--column", *shlex.split(first))
    assert stored(numbered)[0][1] == customer


@pytest.mark.parametrize(
    ("columns", "rows"),
    [
        ("Requester email,CC", ["ann@x.org,ben@x.org", "stranger@x.org,ben@x.org"]),
        ("Requester email,Requester,Assignee", ["ann@x.org,Annie,Ben"]),
        ("Customer ID,Email,CC", ["1,ann@x.org,ben@x.org"]),
        ("Customer ID,Name,Agent name", ["1,Ann Smith,Omar Khan"]),
        ("Customer ID,Status,Created", ["1,Open,May 1 2026"]),
        ("Customer ID,To,Status", ["1,help@shop.org,On Hold", "2,help@shop.org,On Hold"]),
    ],
)
def test_a_column_that_is_not_the_writer_stops_nothing(numbered, columns, rows):
    result = batch(numbered, f"text,{columns}\n" + "".join(f"Hi,{row}\n" for row in rows))
    assert (result.returncode, stored(numbered)[0][1]) == (0, "1")


def test_a_column_can_be_declined(desk):
    batch(desk, "id,subject,text,agent\n7,a,b,bob", "--column=customer=", "--column=subject=")
    assert stored(desk) == [("7", GUEST, "b")]


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("text=Bdy", "No 'Bdy' column among: Nr, Body. Name one with --column text=NAME"),
        ("id=3", "No '3' column among: Nr, Body. Name one with --column id=NAME"),
        ("Body", "write text=NAME"),
        ("status=Nr", "write text=NAME"),
    ],
)
def test_a_wrong_column_option_runs_nothing(desk, option, words):
    result = batch(desk, "Nr,Body\n7,Hi\n", "--column", option)
    assert (words in result.stderr, result.returncode > 0, stored(desk)) == (True, True, [])


@pytest.mark.parametrize(
    "content",
    [
        "Nr,Inhalt,Kanal\n1,text,web\n2,b,web",
        "Nr,Inhalt,Kanal\n1,a,web\n2,text,email\n3,b,web",
        "Nr,Inhalt,Kanal\n1,a,web\n2,Hi, you,text\n3,b,web",
        'Nr,Inhalt\n1,"Form\n\nMessage\nHello"\n2,b',
        "Inhalt\nHello\ntext\nBye",
    ],
)
def test_a_data_row_is_not_taken_for_the_header(desk, content):
    assert "Name one with --column text=NAME" in batch(desk, content).stderr
    assert stored(desk) == []


@pytest.mark.parametrize("header", [["text"], ["text", "id"]])
def test_an_overlong_cell_is_one_bad_row(desk, header):
    rows = [["Hi", "1"], ["A line, of a pasted log\n" * 9000, "2"], ["Bye", "3"]]
    write_csv("t.csv", [header, *(row[: len(header)] for row in rows)])
    errors = desk("batch", "t.csv").stderr
    assert ("line 3: The text has 215,999" in errors, "1 bad row." in errors) == (True, True)
    assert [text for _, _, text in stored(desk)] == ["Hi", "Bye"]


def test_the_lines_of_a_badly_quoted_cell_are_not_tickets(desk):
    errors = batch(desk, 'text,id\n"It says\n"no" twice\nand stops\nBob",1\nBye,2\n').stderr
    assert "line 2: Badly quoted, up to line 5." in errors
    assert stored(desk) == [("2", GUEST, "Bye")]


def test_a_customer_is_found_by_id_or_by_an_address_of_their_own(any_desk):
    Path("c.csv").write_text(
        "id,name,tier,email\nzoe,Z,,ZOË@example.com\nx,X,,\nann,A,,us@example.com\n"
        "max,M,,Us@example.com\n",
        "utf-8",
    )
    any_desk.json("import", "--customers", "c.csv")
    for customer in ("zoë@Example.com", "zoe", "ZOE"):
        assert any_desk.submit("1", "Hi", customer)["customer"] == "zoe"
    shared = "Customers ann, max share us@example.com. Give the customer's id."
    assert shared in any_desk("submit", "--customer", "us@example.com", "Hi").stderr
    rows = "2,zoë@example.com,Hi\n3,us@example.com,Hi\n4,ann,Hi\n5,,Hi\n6,who@example.com,Hi\n"
    errors = batch(any_desk, f"id,customer,text\n{rows}").stderr
    assert (f"line 3: {shared}" in errors, "1 unknown customer" in errors) == (True, True)
    assert [t[1] for t in stored(any_desk)] == ["zoe", "zoe", "ann", GUEST, "who@example.com"]


def test_ids_that_differ_only_in_case_are_never_mixed_up(desk):
    Path("c.csv").write_text("id,name,tier,email\nab,One,,\nAB,Two,,\n")
    desk.json("import", "--customers", "c.csv")
    assert [desk.submit(id_, "Hi", id_)["customer"] for id_ in ("ab", "AB")] == ["ab", "AB"]
    assert "Customers AB, ab share aB." in desk("submit", "--customer", "aB", "Hi").stderr


def test_without_ids_the_whole_row_tells_tickets_apart(desk):
    batch(desk, "customer,text,date\nbob,Hi,May 1\nbob,Hi,May 1\nbob,Hi, you,May 3\n")
    assert len(stored(desk)) == 2
    rows = 'May 1;Hi;bob;\nMay 1;Hi;bob;\nMay 2;Hi;bob;\nMay 3;"Hi, you";bob;\n'
    for seen in ("2, 3", "2, 3, 4, 5"):
        errors = batch(desk, f"Date;Text;Customer;Note\n{rows}").stderr
        assert f"A new ticket needs a new id. Lines: {seen}\n" in errors
        assert len(stored(desk)) == 4


def test_a_repeated_id_is_named_and_a_reused_one_is_refused(desk):
    errors = batch(desk, "id,text\n1,Hi\n1,Hi\n1,Bye\n1,Hi\n").stderr
    assert ("Lines: 3, 5\n" in errors, "line 4: Ticket 1 already" in errors) == (True, True)
    assert stored(desk) == [("1", GUEST, "Hi")]


@pytest.mark.parametrize(("column", "was"), [("customer", "BOB@example.com"), ("email", GUEST)])
def test_tickets_stored_without_their_subject_or_customer_id_do_not_run_again(desk, column, was):
    store(desk, ("1", was, "Hi"))
    result = batch(desk, f"id,{column},subject,text\n1,BOB@example.com,Mug,Hi\n")
    assert (result.returncode, stored(desk)) == (0, [("1", was, "Hi")])


def test_submit_can_be_repeated_for_a_ticket_stored_under_an_address(desk):
    store(desk, ("1", "BOB@example.com", "Hi"))
    for customer, status in ("bob@example.com", 0), ("bob", 0), ("alice", 1):
        assert desk("submit", "--id", "1", "--customer", customer, "Hi").returncode == status
    assert len(stored(desk)) == 1


@pytest.mark.parametrize(("column", "was"), [("customer", "bob@example.com"), ("email", "")])
def test_an_id_made_from_customer_and_text_stands_for_one_row_and_is_named(desk, column, was):
    digest = hashlib.sha256(json.dumps([was, ["Hi"]]).encode()).hexdigest()[:16]
    store(desk, (f"{digest}-1", was or GUEST, "Hi"))
    for days, line, total in ([1], 2, 1), ([1, 2], 2, 2), ([2, 1], "2, 3", 2):
        rows = "".join(f"bob@example.com,Hi,May {day}\n" for day in days)
        result = batch(desk, f"{column},text,date\n{rows}")
        assert f"Lines: {line}\n" in result.stderr
        assert (result.returncode, len(stored(desk))) == (0, total)


def test_an_output_that_cannot_be_replaced_is_named(desk, monkeypatch):
    def open_in_excel(source, target):
        raise PermissionError(13, "Permission denied", str(source))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", open_in_excel)
        result = batch(desk, "id,text\n1,Hi\n", "--out", "out.csv")
    assert "out.csv cannot be written: Permission denied." in result.stderr
    assert (result.returncode, ".part" in result.stderr, [*Path().glob("*.part")]) == (1, False, [])
    assert desk("batch", "t.csv", "--out", "out.csv").returncode == 0
    assert (len(stored(desk)), Path("out.csv").exists()) == (1, True)


def test_import_keeps_order_ids_as_written(desk):
    ids = ["0042", "112-1234567-1234567", "2026/0042", "SO 7.1"]
    header = ["Order ID", "Customer ID", "Item", "Total", "Status"]
    write_csv("o.csv", [header, *([id_, "bob", "Mug", "5", "sent"] for id_ in ids)])
    desk.json("import", "--orders", "o.csv")
    engine = database.connect(desk.db)
    with engine.connect() as db:
        assert sorted(db.scalars(sa.text("SELECT id FROM orders WHERE item = 'Mug'"))) == ids
    engine.dispose()
