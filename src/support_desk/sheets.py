"""CSV files as people save them, and as spreadsheets can safely open them."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from support_desk.columns import ONE_COLUMN, Wanted
from tutorial_kit.text import UserError, without_controls

MAX_BYTES = 100_000_000
_IDS = ("id", "customer")
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d+")  # what Excel leaves of a long number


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
        return as_id(text) if name in _IDS else text


def as_id(cell: str) -> str:
    """Exports write a numeric id as 8492.0, which no customer would."""
    return re.sub(r"^(\d+)\.0$", r"\1", cell.strip())


def read_sheet(path: Path, wanted: Wanted) -> Sheet:
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_BYTES:,} bytes. Split it.")
    csv.field_size_limit(MAX_BYTES)  # or the reader stops inside a long cell, and loses its place
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            lines = file.readlines()
        number, separator, header = wanted.find_header(lines)
        columns = wanted.columns(header)
    except UnicodeDecodeError:
        raise UserError(f'{path} is not UTF-8 text. In Excel, save it as "CSV UTF-8".') from None
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    sheet = Sheet(header, columns, separator, list(_rows(lines, number, separator, header)))
    for row in sheet.rows:
        for name in _IDS:
            if _ROUNDED.fullmatch(cell := sheet.cell(row, name)):
                row.fault = f"The {name} {cell} has lost digits. Format that column as text."
    if sheet.rows and _is_footer(sheet, last := sheet.rows[-1]):
        last.fault = "It looks like a note or a total. Delete it, or else fill in its empty cells."
    return sheet


def _is_footer(sheet: Sheet, last: Row) -> bool:
    """It has gaps and no address, and words stand where the first row has an id."""
    first, label = sheet.cell(sheet.rows[0], "id"), sheet.cell(last, "id")
    has_gaps = not all(sheet.cell(last, name) for name in sheet.columns)
    is_unlike = re.search(r"\d", first) and not re.search(r"\d", label)
    is_label = label and (is_unlike or (" " in label and " " not in first))
    return bool(has_gaps and is_label and "@" not in "".join(last.cells))


def _rows(lines: list[str], start: int, separator: str, header: list[str]) -> Iterator[Row]:
    width, broken = len(header), None
    while start < len(lines):
        rest = map(lines.__getitem__, range(start, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            cells, length = next(reader), reader.line_num
        except csv.Error:
            # An open quote must not swallow the rows after it, so look for the next whole row.
            # With one column, any line would pass for that.
            cells, length = None, 1 if width > 1 else reader.line_num
            if not broken:
                yield (broken := Row(start + 1, [lines[start].strip()] + [""] * (width - 1)))
        # The last line of a broken cell can be as wide as a row, but it has a quote left over.
        whole = cells and len(cells) == width and (length > 1 or lines[start].count('"') % 2 == 0)
        if broken and not whole:
            broken.fault = f"Badly quoted, up to line {start + length}. Check its quotation marks."
        elif cells and any(map(str.strip, cells)) and cells != header:
            broken, row = None, Row(start + 1, (cells + [""] * width)[:width])
            if any(map(str.strip, cells[width:])):
                row.fault = (
                    f"It has {len(cells)} cells, not {width}. Quote text with {separator!r}."
                )
            elif 2 * len(cells) <= width and (len(cells) == 1 or start + length == len(lines)):
                row.fault = f"It has {len(cells)} of {width} cells. If it is a note, delete it."
            yield row
        start += length


def write_sheet(path: Path, rows: Iterable[Sequence[object]], separator: str) -> None:
    """The file appears whole or not at all."""
    partial = path.parent / f"{uuid4().hex}.part"
    try:
        with partial.open("w", encoding="utf-8-sig", newline="") as file:
            delimiter = "," if separator == ONE_COLUMN else separator
            writer = csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_ALL)
            writer.writerows(map(_as_text, row) for row in rows)
        partial.replace(path)
    except OSError as error:  # its own text would name the partial file
        raise UserError(
            f"{path} cannot be written: {error.strerror}. The results are stored: "
            "close that file or choose another, and run the command again."
        ) from error
    finally:
        partial.unlink(missing_ok=True)


def _as_text(value: object) -> str:
    text = "" if value is None else without_controls(str(value))
    return f"'{text}" if re.match(r"[\t\r\n]|\s*[-=+@＝＋－＠]", text) else text
