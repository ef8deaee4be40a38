"""From a log as a terminal or CI saved it to the lines that the build tool wrote."""

import re
from collections.abc import Iterator

MKDOCS_LEVEL = re.compile(r"(DEBUG|INFO|WARNING|ERROR|CRITICAL) *- ")
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_PREFIX = re.compile(
    r"(?:(?:[^\t]*\t){0,2}\ufeff?\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d[\d.,:+Z-]*\]? *)?"  # CI
    r"(?:#\d+ \d+\.\d+ +|[\w.-]+ +\| +)?"  # Docker
)
# Before 8.1, `sphinx-build -W` gives its first warning a heading in place of a level.
_TREATED_AS_ERROR = re.compile(r"(Warning, treated as error:\n.{1,500}?\.\w+:\d+:)")


def tidy(log: str) -> str:
    """The log without colours, and with each of MkDocs's messages on one line."""
    log = _COLOUR.sub("", log)
    if "\r" in log:
        log = log.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    log = _TREATED_AS_ERROR.sub(r"\1 WARNING: ", log)
    return "".join(_unwrapped(log.split("\n"))) if " " * 11 in log else log


def _unwrapped(lines: list[str]) -> Iterator[str]:
    """MkDocs wraps to the terminal's width, and leaves the column under the level blank."""
    first = ""
    for line in lines:
        if " " * 11 in line and (level := MKDOCS_LEVEL.search(first, 0, 300)):
            column = level.start() + 2  # CI's prefix may be a little longer on the next line
            if line[column : column + 7].isspace():
                yield f" {line[column:].strip()}"
                continue
        first = line
        yield f"\n{line}"


class Lines:
    """Finds lines by their words, many times faster than a loop over every line could."""

    def __init__(self, log: str) -> None:
        self._log = log
        self._folded = log.encode("ascii", errors="replace").lower() + b"\n"  # a byte a character

    def holding(self, *words: str) -> set[int]:
        """The offset at which each line ends that holds one of the words, in any case."""
        ends = set()
        for word in map(str.encode, words):
            end = 0
            while (found := self._folded.find(word, end)) >= 0:
                ends.add(end := self._folded.index(b"\n", found))
        return ends

    def ending_at(self, end: int) -> str:
        line = self._log[self._log.rfind("\n", 0, end) + 1 : end]
        return _PREFIX.sub("", line.strip(), count=1)
