"""A CSV file of tickets, and the file of their results."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from support_desk.sheets import Row, read_sheet, write_sheet
from support_desk.tickets import NewTicket, Ticket, Tickets
from tutorial_kit.text import UserError

RESULTS = ["status", "route", "routed_by", "reply", "refunded", "model", "model_calls", "error"]


class Batch:
    def __init__(self, path: Path) -> None:
        self.sheet = read_sheet(path, ["text"], ["id", "customer"], "ticket id")
        self.new: dict[int, NewTicket] = {}  # by line
        seen: Counter[str] = Counter()
        for row in self.sheet.rows:
            if row.fault:
                continue
            id_, customer, text = (self.sheet.cell(row, name) for name in NewTicket._fields)
            if not id_:
                # From the content, so that renaming, sorting or mending the file repeats nothing.
                content = json.dumps([customer, text.split()]).encode()
                digest = hashlib.sha256(content).hexdigest()[:16]
                seen[digest] += 1
                id_ = f"{digest}-{seen[digest]}"
            try:
                self.new[row.line] = NewTicket(id_, customer, text).checked()
            except UserError as error:
                row.fault = str(error)

    def accept(self, tickets: Tickets) -> dict[str, Ticket]:
        """Store the good rows, and return their tickets by id, in the file's order."""
        stored = tickets.accept(list(self.new.values()))
        for row in self.sheet.rows:
            try:
                if new := self.new.get(row.line):
                    new.check_same(stored[new.id])
            except UserError as error:
                row.fault = str(error)
                del self.new[row.line]
        return {new.id: stored[new.id] for new in self.new.values()}

    def bad_rows(self) -> list[Row]:
        return [row for row in self.sheet.rows if row.fault]

    def write(self, path: Path, results: dict[str, Ticket]) -> None:
        write_sheet(path, self._table(results), self.sheet.separator)

    def _table(self, results: dict[str, Ticket]) -> Iterator[list[object]]:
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
            if new := self.new.get(row.line):
                yield [new.id, *cells, *(getattr(results[new.id], name) for name in RESULTS)]
            else:
                blank = [""] * (len(RESULTS) - 1)
                yield [self.sheet.cell(row, "id"), *cells, *blank, f"line {row.line}: {row.fault}"]
