"""A CSV file of tickets, and the file of their results."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

import sqlalchemy as sa

from support_desk import database
from support_desk.columns import Wanted, plain, which
from support_desk.customers import Customers
from support_desk.sheets import Row, read_sheet
from support_desk.tickets import GUEST, NewTicket, Ticket, Tickets
from support_desk.views import say
from support_desk.writers import WHO, check_writers
from tutorial_kit.text import UserError, printable

RESULTS = ["status", "route", "routed_by", "reply", "refunded", "model", "model_calls", "error"]

HEADERS = {
    "id": ["id", r"(ticket|case)(id|number|no\.?|#)", "(issue)?key", "issueid"],
    # Beside an address, "Requester" is a name and "Requester id" is the help desk's own number.
    "customer": [
        *("customer", "customerid", f"{WHO}email(address)?", "email(address)?"),
        *(f"{WHO}externalid", WHO, f"{WHO}id"),
    ],
    "subject": ["(ticket)?subject", "summary", "title"],
    "text": ["text", "(ticket)?(description|body|message|content|details)"],
}
_NEEDS = [{"text"}, {"subject", "id"}, {"subject", "customer"}]  # Zendesk exports no description
_SENTENCE = re.compile(r"\w,? [a-z]{2,} \S")


class Batch:
    def __init__(self, path: Path, chosen: Mapping[str, str], customers: Customers) -> None:
        self.sheet = read_sheet(path, Wanted(HEADERS, _NEEDS, chosen))
        self.customers = customers
        self.ids: dict[int, str] = {}  # each good row's ticket, by line
        self._names = list(map(plain, self.sheet.header))
        self._others = [n for n in range(len(self._names)) if n not in self.sheet.columns.values()]
        # A ticket runs only once, so it must not run without its words, or as somebody else's.
        if "text" not in chosen and "text" not in self.sheet.columns:
            self._check_for_other_text()
        if "customer" not in chosen:
            check_writers(self.sheet, self._others, customers)

    def columns_taken(self) -> str:
        said = {"id": "id from the whole row", "customer": "no customer column, so all are guests"}
        for what, n in self.sheet.columns.items():
            said[what] = f"{what} from {self.sheet.header[n]!r}"
        return "; ".join(said.values())

    def _check_for_other_text(self) -> None:
        rows = [row.cells for row in self.sheet.rows if not row.fault]
        texts = ["\n".join(column) for column in zip(*rows, strict=True)]
        subject = self.sheet.columns["subject"]
        longer = [n for n in self._others if rows and len(texts[n]) > len(texts[subject])]
        if prose := [n for n in longer if _SENTENCE.search(texts[n])]:
            raise which("text", self.sheet.header, [*prose, subject])

    def accept(self, tickets: Tickets) -> dict[str, Ticket]:
        """Store the good rows, and return their tickets by id, in the file's order."""
        with tickets.engine.connect() as db:
            seen = set(db.scalars(sa.select(database.tickets.c.id)))
        new = list(self._new_tickets(seen))
        stored = tickets.accept([ticket for _, ticket in new])
        repeated: list[int] = []
        for row, ticket in new:
            old = stored[ticket.id]
            try:
                if (old.customer, old.text.split()) != self._bare(row, GUEST):
                    self.customers.check_same(ticket, old)
            except UserError as error:
                row.fault = str(error)
                continue
            if ticket.id in seen:
                repeated.append(row.line)
            seen.add(ticket.id)
            self.ids[row.line] = ticket.id
        if repeated:
            lines = printable(", ".join(map(str, repeated)), 200)
            say(f"Already seen, so not added again. A new ticket needs a new id. Lines: {lines}")
        return {id_: stored[id_] for id_ in self.ids.values()}

    def _new_tickets(self, stored: set[str]) -> Iterator[tuple[Row, NewTicket]]:
        copies: Counter[str] = Counter()

        def id_from(content: object) -> str:
            digest = hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]
            copies[digest] += 1
            return f"{digest}-{copies[digest]}"

        for row in self.sheet.rows:
            if row.fault:
                continue
            id_, customer, subject, text = (self.sheet.cell(row, name) for name in HEADERS)
            if not id_:
                # From the content, so that renaming, sorting or mending the file repeats nothing.
                cells = zip(self._names, map(str.split, row.cells), strict=True)
                id_ = id_from(sorted(cell for cell in cells if cell[1]))
                if id_ not in stored and (older := id_from(self._bare(row, ""))) in stored:
                    id_ = older
            text = "\n\n".join(dict.fromkeys(filter(None, [subject, text])))
            try:
                ticket = self.customers.identify(NewTicket(id_, customer, text).checked())
            except UserError as error:
                row.fault = str(error)
            else:
                yield row, ticket

    def _bare(self, row: Row, nobody: str) -> tuple[str, list[str]]:
        """All that the first release stored of a row, and made its id from. It must not rerun."""
        column = self.sheet.columns.get("customer")
        was_read = column is not None and self._names[column] in ("customer", "customerid")
        customer = self.sheet.cell(row, "customer") if was_read else ""
        return customer or nobody, self.sheet.cell(row, "text").split()

    def table(self, results: dict[str, Ticket]) -> Iterator[list[object]]:
        id_column = self.sheet.columns.get("id")
        kept = [n for n in range(len(self.sheet.header)) if n != id_column]
        names = (self.sheet.header[n] for n in kept)
        yield [
            "id",
            *(f"input_{n}" if n.strip().lower() in RESULTS else n for n in names),
            *RESULTS,
        ]
        for row in self.sheet.rows:
            cells = [row.cells[n] for n in kept]
            if id_ := self.ids.get(row.line):
                yield [id_, *cells, *(getattr(results[id_], name) for name in RESULTS)]
            else:
                blank = [""] * (len(RESULTS) - 1)
                yield [self.sheet.cell(row, "id"), *cells, *blank, f"line {row.line}: {row.fault}"]
