"""Which line of a file is its header, and which of its columns holds what."""

import csv
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from tutorial_kit.text import UserError, printable

ONE_COLUMN = "\x1f"  # a separator that never occurs, so that commas stay in the text
_HEADER_WITHIN = 20  # lines


def plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name.lower())


@dataclass
class Wanted:
    names: Mapping[str, Sequence[str]]  # for each field, patterns for its plain header, best first
    needs: Sequence[set[str]]  # a header has all the fields of one of these
    chosen: Mapping[str, str] | None = None  # by --column, if the command has it

    def matches(self, header: list[str]) -> dict[str, list[int]]:
        """The columns that each field could mean. A field with none is left out."""
        names, chosen, found = list(map(plain, header)), self.chosen or {}, {}
        for what, name in chosen.items():
            found[what] = [n for n, other in enumerate(names) if name and other == plain(name)]
            found[what] = found[what] or [n for n in range(len(names)) if name == str(n + 1)]
        free = [n for n in range(len(names)) if [n] not in found.values()]
        for what in self.names.keys() - chosen.keys():
            ranks = ([n for n in free if re.fullmatch(p, names[n])] for p in self.names[what])
            found[what] = next(filter(None, ranks), [])
        return {what: found[what] for what in self.names if found[what]}

    def find_header(self, lines: list[str]) -> tuple[int, str, list[str]]:
        """The header's line number, separator and cells. Only a title may come before it."""
        above: list[list[str]] = []
        for number, line in enumerate(lines[:_HEADER_WITHIN], 1):
            splits = {s: _split(line, s) for s in (ONE_COLUMN, ",", ";", "\t", "|")}
            separator = max(splits, key=lambda s: self._likeness(splits[s]))
            if self._is_header(splits[separator], above):
                return number, separator, splits[separator]
            if line.strip(' \t\r\n,;|"'):
                above.append(splits[separator])
        if not above:
            raise UserError("There is no header line.")
        header = max(above, key=lambda cells: self._likeness(cells)[::-1])
        missing = self.needs[0] - self.matches(header).keys()
        raise self._absent(min(missing or self.needs[0]), header)

    def columns(self, header: list[str]) -> dict[str, int]:
        found = self.matches(header)
        for what, name in (self.chosen or {}).items():
            if name and what not in found:
                raise self._absent(what, header)
        for what, options in found.items():
            if len(options) > 1 and self.chosen is None:
                raise UserError(f"There are two {what} columns.")
            if len(options) > 1:
                raise which(what, header, options)
        return {what: options[0] for what, options in found.items()}

    def _likeness(self, cells: list[str]) -> tuple[int, int]:
        """How many fields a line names, and how many cells it fills."""
        return len(self.matches(cells)), sum(bool(cell.strip()) for cell in cells)

    def _is_header(self, cells: list[str], above: list[list[str]]) -> bool:
        found = self.matches(cells)
        if not any(fields <= found.keys() for fields in self.needs):
            return False
        # A data row may have a cell that reads "text". But it follows a line as wide as itself.
        known, width = self._likeness(cells)
        widths = [self._likeness(line)[1] for line in above]
        if known > 1 or {*map(plain, cells)} & {*map(plain, (self.chosen or {}).values())} - {""}:
            return known == width or width > max(widths, default=0)
        return widths in ([], [1])

    def _absent(self, what: str, header: list[str]) -> UserError:
        among = f"among: {printable(', '.join(filter(None, header)), 200)}."
        if self.chosen is None:
            return UserError(f"No {what} column {among} It needs: {', '.join(self.names)}.")
        name = repr(self.chosen[what]) if self.chosen.get(what) else what
        return UserError(f"No {name} column {among} Name one with --column {what}=NAME")


def which(what: str, header: list[str], options: Iterable[int | None]) -> UserError:
    """Ask for a --column. A repeated name is offered by its number, and None as no column."""
    names = list(map(plain, header))
    values = (
        "" if n is None else header[n] if names[n] and names.count(names[n]) == 1 else str(n + 1)
        for n in options
    )
    typed = (f"--column {shlex.quote(f'{what}={printable(value)}')}" for value in values)
    return UserError(f"Which column is the {what}? Add {' or '.join(typed)}")


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])
