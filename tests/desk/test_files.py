import csv
import json
import random
from decimal import Decimal
from pathlib import Path

import pytest

from desk_harness import scalar, write_csv
from storefront.figures import parse_typed
from storefront.money import UnclearAmount
from support_desk.columns import Wanted
from support_desk.sheets import read_sheet

HEADER = "id,customer,item,total,status\n"


def read_out():
    with open("out.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_an_excel_export_loads_and_a_repeat_keeps_the_refunds(any_desk):
    Path("c.csv").write_text(
        "Customers, May\n\nID;Name;Tier;E-mail\nzoe;Zoë;Gold;\n;;;\n", "utf-8-sig"
    )
    Path("o.csv").write_text(
        'Order ID,Customer,Item,Total,Status\r\n#A-7,zoe,"Big\nlamp","$1,299.00",Sent\r\n'
    )
    load = ["import", "--customers", "c.csv", "--orders", "o.csv"]
    assert any_desk.json(*load) == {"customers": 1, "orders": 1}
    any_desk.submit("a", "Refund $100 on order a-7", "zoe")
    any_desk.json("reply", "a", "--confirm")
    any_desk.json(*load)
    assert "$1,199.00 left" in any_desk.submit("b", "Refund $1", "zoe")["question"]["text"]


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("2,nobody,Lamp,5,sent", "no customer nobody"),
        ("2,bob,Lamp,1.299,sent", "may mark thousands or cents"),
        ("2,bob,Lamp,1,299.00,sent", "6 cells"),
        ("1,bob,Lamp,6,sent", "used above"),
        ("Total,,,5,", "a note or a total"),
        ("1.23457E+11,bob,Lamp,5,sent", "lost digits"),
        ("8492.0,bob,Lamp,5,sent", "belongs to alice"),
        ("8305,bob,Lamp,5,sent", "below the $20.00 refunded"),
    ],
)
def test_import_is_all_or_nothing(desk, model, row, words):
    desk.submit("t", "Refund $20")
    desk.json("reply", "t", "--confirm")
    Path("c.csv").write_text("id,name,tier,email\nbob,Robert,,\n")
    Path("o.csv").write_text(f"{HEADER}1,bob,Lamp,5,sent\n{row}\n")
    result = desk("import", "--customers", "c.csv", "--orders", "o.csv")
    assert (result.returncode, result.stderr[:13], words in result.stderr) == (
        1,
        "o.csv line 3:",
        True,
    )
    desk.submit("u", "Where is order 1?")
    told = model.requests[-1].input
    assert (told["customer"], len(told["orders"])) == ("Bob", 1)


@pytest.mark.parametrize(
    "line",
    [
        *("Exported by Omar", "Total,,,", "Printed on May 1, 2026", "Total,3,,", "Total,,,3"),
        *("Count,2 customers,,", "Exported by,Omar,,"),
    ],
)
def test_a_note_below_the_customers_is_no_customer(desk, line):
    Path("c.csv").write_text(f"id,name,tier,email\nzoe,Zoe\nmax,Max,,\n{line}\n")
    result = desk("import", "--customers", "c.csv")
    assert (result.returncode, result.stderr[:13]) == (1, "c.csv line 4:")
    assert scalar("SELECT count(*) FROM customers") == 2


@pytest.mark.parametrize(
    ("line", "status"), [("Total,two,,", 1), ("3,Cy,,", 0), ("cy,3M,,c@x.org", 0)]
)
def test_a_last_row_is_held_against_the_first(desk, line, status):
    Path("c.csv").write_text(f"id,name,tier,email\n1,Ann,Gold,ann@x.org\n{line}\n")
    assert desk("import", "--customers", "c.csv").returncode == status


def test_a_total_below_the_tickets_is_no_ticket(desk):
    Path("t.csv").write_text("id,customer,text\n1,bob,Thanks\nTotal,,1\n")
    assert "line 3: It looks like a note or a total" in desk("batch", "t.csv").stderr
    assert scalar("SELECT count(*) FROM tickets") == 1


def test_a_note_below_the_tickets_is_no_ticket(desk):
    Path("t.csv").write_text("text,customer\nThanks,bob\nThanks,\nEnd of report\n")
    assert "line 4: It has 1 of 2 cells" in desk("batch", "t.csv").stderr
    assert scalar("SELECT count(*) FROM tickets") == 2


def test_totals_in_any_usual_spelling():
    rng = random.Random(7)
    for _ in range(2000):
        total = Decimal(rng.randrange(10 ** rng.randint(1, 10))) / 100
        group, point = rng.choice([",.", ".,", " ,", "'.", "\u00a0,", ("", "."), ("", ",")])
        figure = f"{total:,.2f}".translate({ord(","): group, ord("."): point})
        assert parse_typed(rng.choice(["{}", "${}", "{} $", "USD {}"]).format(figure)) == total
    for cell in ["", "-5", "(5.00)", "€5", "1e3", "NaN", "1,2,3", "9" * 30]:
        with pytest.raises(UnclearAmount):
            parse_typed(cell)


def test_any_cells_survive_any_separator():
    rng, wanted = random.Random(8), Wanted({"text": ["text"]}, [{"text"}])
    for _ in range(200):
        rows = [[str(n), "x" + "".join(rng.choices('a ,;\t|"\né', k=8))] for n in range(4)]
        with open("t.csv", "w", newline="", encoding=rng.choice(["utf-8", "utf-8-sig"])) as file:
            csv.writer(file, delimiter=rng.choice(",;\t|")).writerows([["Id", "TEXT"], *rows])
        assert [row.cells for row in read_sheet(Path("t.csv"), wanted).rows] == rows


def test_a_bad_row_is_reported_by_line_and_stops_no_other(desk):
    Path("t.csv").write_text(
        'id,customer,text\na,bob,"Hello,\nthere"\nb,bob,\nc,bob,"open quote\nd,bob,Refund $5\n'
        "a,bob,Other text\ne,bob,Refund $1,000\nf,,Thanks\n"
    )
    result = desk("batch", "t.csv", "--json", "--out", "out.csv")
    assert [t["id"] for t in json.loads(result.stdout)] == ["a", "d", "f"]
    assert [line[:12] for line in result.stderr.splitlines()[1:5]] == [
        f"t.csv line {n}" for n in (4, 5, 7, 8)
    ]
    assert (result.returncode, len(read_out())) == (1, 7)


def test_one_column_keeps_its_commas(desk):
    Path("t.csv").write_text("text\nHello, there; again\n")
    assert desk.json("batch", "t.csv")[0]["text"] == "Hello, there; again"


def test_the_output_keeps_columns_and_runs_no_formula(desk):
    write_csv(
        "t.csv", [["id", "text", "status", "=x"], ["-1", " =1+1 \x1b[2J", "open", "@SUM(A1)"]]
    )
    desk.json("batch", "t.csv", "--out", "out.csv")
    (row,) = read_out()
    kept = [row[name] for name in ("id", "text", "input_status", "'=x", "status")]
    assert kept == ["'-1", "'=1+1 \\x1b[2J", "open", "'@SUM(A1)", "needs_person"]
    assert row["reply"].startswith("[offline model]")
    for out in ("t.csv", "desk.db", "nowhere/out.csv"):
        assert desk("batch", "t.csv", "--out", out).returncode == 1


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("text\ncafé".encode("cp1252"), "CSV UTF-8"),
        (b"\n\n", "no header"),
    ],
)
def test_an_unreadable_file_names_the_cause(desk, content, words):
    Path("t.csv").write_bytes(content)
    assert words in desk("batch", "t.csv").stderr
