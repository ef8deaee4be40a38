"""CSV files as people save them, and as spreadsheets can safely open them."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from tutorial_kit.text import UserError, without_controls

MAX_BYTES = 100_000_000
_HEADER_WITHIN = 20  # lines
_IDS = ("id", "customer")
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d+")  # what Excel leaves of a long number
_ONE_COLUMN = "\x1f"  # a separator that never occurs, so that commas stay in the text


@dataclass(slots=True)
class Row:
    line: int
    cells: list[str]
    fault: str | None = None


@dataclass
class Sheet:
    header: list[str]
    columns: dict[str, int]  # where each column that was asked for is
    separator: str
    rows: list[Row]

    def cell(self, row: Row, name: str) -> str:
        text = row.cells[self.columns[name]].strip() if name in self.columns else ""
        # Exports write a numeric id as 8492.0, which no customer would.
        return re.sub(r"^(\d+)\.0$", r"\1", text) if name in _IDS else text


def read_sheet(path: Path, required: Sequence[str], optional: Sequence[str], own_id: str) -> Sheet:
    """`own_id` is another name for the id column, such as "order id"."""
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_BYTES:,} bytes. Split it.")
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            lines = file.readlines()
    except UnicodeDecodeError:
        raise UserError(f'{path} is not UTF-8 text. In Excel, save it as "CSV UTF-8".') from None
    synonyms = {"customer id": "customer", "e mail": "email", own_id: "id"}
    for number, line in enumerate(lines[:_HEADER_WITHIN], 1):
        for separator in (_ONE_COLUMN, ",", ";", "\t", "|"):
            header = next(
                csv.reader([line[:20_000]], delimiter=separator, skipinitialspace=True), []
            )
            names = [" ".join(re.split(r"[\s_-]+", cell.lower())).strip() for cell in header]
            names = [
                name if synonyms.get(name) in names else synonyms.get(name, name) for name in names
            ]
            if set(required) <= set(names):
                wanted = [name for name in (*required, *optional) if name in names]
                if twice := [name for name in wanted if names.count(name) > 1]:
                    raise UserError(f"{path} line {number}: there are two {twice[0]} columns.")
                rows = list(_rows(lines, number, separator, header))
                columns = {name: names.index(name) for name in wanted}
                return _without_rounded_ids(Sheet(header, columns, separator, rows))
    raise UserError(f"{path} has no header line with these columns: {', '.join(required)}.")


def _without_rounded_ids(sheet: Sheet) -> Sheet:
    for row in sheet.rows:
        for name in _IDS:
            if _ROUNDED.fullmatch(cell := sheet.cell(row, name)):
                row.fault = f"The {name} {cell} has lost digits. Format that column as text."
    return sheet


def _rows(lines: list[str], start: int, separator: str, header: list[str]) -> Iterator[Row]:
    width = len(header)
    while start < len(lines):
        rest = map(lines.__getitem__, range(start, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            cells, fault, length = next(reader), None, reader.line_num
        except csv.Error as error:
            # Go on from the next line: an open quote must not swallow the rows after it.
            cells, fault, length = [lines[start].strip()], f"Badly quoted or too long ({error}).", 1
        if any(cell.strip() for cell in cells[width:]):
            fault = f"It has {len(cells)} cells, not {width}. Quote text that has {separator!r}."
        if any(cell.strip() for cell in cells) and cells != header:
            yield Row(start + 1, (cells + [""] * width)[:width], fault)
        start += length


def write_sheet(path: Path, rows: Iterable[Sequence[object]], separator: str) -> None:
    """The file appears whole or not at all."""
    partial = path.with_name(f"{path.name}.{uuid4().hex}.part")
    try:
        with partial.open("w", encoding="utf-8-sig", newline="") as file:
            delimiter = "," if separator == _ONE_COLUMN else separator
            writer = csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_ALL)
            writer.writerows(map(_as_text, row) for row in rows)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _as_text(value: object) -> str:
    text = "" if value is None else without_controls(str(value))
    return f"'{text}" if re.match(r"[\t\r\n]|\s*[-=+@＝＋－＠]", text) else text
