"""Reading the log of a MkDocs, Sphinx or plain documentation build.

A log is clean only if each build in it starts, ends, shows that it checked every page and holds
every warning that it counted.
"""

import re
from dataclasses import dataclass
from typing import Literal

from build_logs.coverage import MKDOCS_COMMAND, SPHINX_COMMAND, UNPROVEN, mkdocs_gap, sphinx_gap
from build_logs.lines import MKDOCS_LEVEL, Lines, tidy
from build_logs.links import NOTHING_MISSING, BrokenLink, link_in, once_each

MAX_LINE = 2000
MAX_PROBLEMS = 10

Status = Literal["clean", "broken_links", "incomplete"]


@dataclass(frozen=True)
class Build:
    status: Status
    links: list[BrokenLink]
    problems: list[str]  # why the log cannot be trusted to list them all
    is_log: bool = True  # False if nothing in the text comes from a build


_START = re.compile(
    r"INFO +- +(?:Cleaning site directory|Building documentation to)|A 'dirty' build"
    r"|(?P<sphinx>Running Sphinx v)"
)
_END = re.compile(
    r"INFO +- +Documentation built in [\d.]+ seconds$"
    r"|Aborted with (?P<strict>\d+) warnings? in strict mode!$"
    r"|ERROR +- +Invalid links present\.$"  # htmlproofer, once it has checked every page
    r"|(?P<sphinx>^build (?:succeeded|finished with problems))"
    r"(?:, (?P<count>\d+) warnings?)?(?: \(.*\))?\.$"
    r"|(?P<plain>INFO +Build finished)\.?$"
)
_COUNTED = ("WARNING", "ERROR", "CRITICAL", "SEVERE")
_ERROR = re.compile(
    r"(?:^|[\s\[])(?:ERROR|CRITICAL|FATAL|SEVERE)(?:[\s:\]]|$)|Traceback \(most recent"
    r"|^(?i:[\w.]*error:|fatal:|\w+ error(?:[:!]| \()|exception occurred)"
)
# A strict build fails on warnings. If those are broken links, the log is still whole.
_FAILED = re.compile(
    r"aborted with |links present|finished with problems|##\[error\]|make.*\*\*\*"
    r"|exit (?:code|status) [1-9]|finished: failure|(?:build|job) failed"
)
_ENTRY = re.compile(r"\b(?:INFO|DEBUG|WARNING)\b")
_UNLOCATED = "htmlproofer: Unable to locate source file for: "
# A plugin that we do not know may report a link in words of its own.
_LINK_NOTICE = re.compile(r"doc file '|broken link|\) (?:broken|timeout) ")
_WARNING = re.compile(r"\bwarn(?:ing)?\b(?!-)")
_LINK_WORD = re.compile(
    r"(?<!['`])\b(?:(?:hyper)?links?|anchors?|references?|href|targets?|urls?|not found)\b"
    r"|'nav'|(?:unable to|not) (?:find|locate|resolve)|does not exist|didn't match|not readable"
    r"|\[ref\.|[xi]ref|undefined label|unknown doc"
)
# For speed, a line is read only if it holds one of these, or is a warning with one of _MISSING.
# Every pattern here and in links.py needs that much.
_STAGES = ("cleaning site", "documentation to", "running sphinx", "built in", "build s", "build f")
_FAILURES = ("error", "critical", "fatal", "severe", "traceback", "exception", "fail", "abort")
_OTHERS = ("exit ", "***", "'dirty'", "doc file", "'nav'", "broken", "timeout")
_MISSING = ("link", "anchor", "ref", "target", "url", "not ", "match", "unable", "unknown", "undef")

_WHOLE_LOG = f"Keep all of it, without --quiet: {MKDOCS_COMMAND} or {SPHINX_COMMAND}."
_NO_BUILD = f"The log shows no build from start to end. {_WHOLE_LOG}"


def read_log(log: str) -> Build:
    if "\x00" in log[:200]:
        return Build("incomplete", [], ["The log is not UTF-8 text. Save it as UTF-8."], False)
    reader = _Reader(tidy(log))
    lines = Lines(reader.log)
    warnings = lines.holding("warn")
    notable = lines.holding(*_STAGES, *_FAILURES, *_OTHERS)
    if warnings - notable:
        notable |= warnings & lines.holding(*_MISSING)
    for offset in sorted(notable):
        reader.read(offset, lines.ending_at(offset))
    return reader.finish()


class _Reader:
    """Follows a log from line to line. It may hold several builds."""

    def __init__(self, log: str) -> None:
        self.log = log
        self.links: dict[BrokenLink, None] = {}
        self.gaps: list[str] = []  # pages or warnings that the log may lack
        self.faults: dict[str, None] = {}  # errors, and lines that could not be read
        self.unlocated: dict[str, str] = {}
        self.failed = False
        self.starts: list[re.Match[str]] = []  # the opening lines of the build under way
        self.stray_link = False  # one outside any build, which only the plain form allows
        self.last_end: re.Match[str] | None = None
        self.ended_at = 0  # the offset of that line

    def read(self, offset: int, line: str) -> None:
        whole, line = len(line) <= MAX_LINE, line[:MAX_LINE]
        if whole and (link := link_in(line)):
            self.links[link] = None
            self.stray_link |= not self.starts
            return
        lower = line.lower()
        self.failed |= bool(_FAILED.search(lower))
        # MkDocs's own level decides, whatever words a page's name or a quoted line of code holds.
        chatter = (level := MKDOCS_LEVEL.match(line)) and level[1] in ("INFO", "DEBUG")
        if start := _START.search(line):
            self.start(start)
        elif end := _END.search(line):
            self.end(end, offset)
        elif _UNLOCATED in line:  # a later line should repeat the link, with its page
            self.unlocated[line.partition(_UNLOCATED)[2]] = line
        elif not chatter and _ERROR.search(line):
            self.faults[f"Error: {line[:200]}"] = None
        elif _LINK_NOTICE.search(lower) or (not chatter and _warns_of_a_link(line)):
            self.unread(line)

    def start(self, start: re.Match[str]) -> None:
        # MkDocs opens with two different lines. Any other start means that a build was cut short.
        if self.stray_link or any(start["sphinx"] or start[0] == s[0] for s in self.starts):
            self.gaps.append("A build starts before the one above it has ended.")
            self.starts, self.stray_link = [], False
        self.starts.append(start)

    def end(self, end: re.Match[str], offset: int) -> None:
        if end["plain"] and self.starts:
            return  # it cannot speak for MkDocs or Sphinx
        # MkDocs also counts what plugins say before its opening lines. Sphinx does not.
        since = max(self.ended_at, self.log.rfind("Running Sphinx v", self.ended_at, offset))
        held = sum(self.log.count(level, since, offset) for level in _COUNTED)
        if int(end["count"] or end["strict"] or 0) > held:
            self.gaps.append(f"The build counted more warnings than the log holds. {_WHOLE_LOG}")
        if not end["plain"]:
            gap_in = sphinx_gap if end["sphinx"] else mkdocs_gap
            if {start["sphinx"] is None for start in self.starts} != {end["sphinx"] is None}:
                self.gaps.append(f"The start of the log is missing. {_WHOLE_LOG}")
            elif gap := gap_in(self.log[self.ended_at : offset]):
                self.gaps.append(gap)
        self.starts, self.stray_link, self.last_end, self.ended_at = [], False, end, offset

    def unread(self, line: str) -> None:
        self.faults[f"Could not read this link warning: {line[:200]}"] = None

    def saw_a_tool(self) -> bool:
        """A person may well write of "broken links", but not in the form of a log's entry."""
        erred = any(fault.startswith("Error: ") for fault in self.faults)
        return bool(self.starts or self.last_end or self.links or erred or _ENTRY.search(self.log))

    def finish(self) -> Build:
        if not self.saw_a_tool():
            return Build("incomplete", [], [_NO_BUILD], is_log=False)
        for target in sorted(self.unlocated.keys() - {link.target for link in self.links}):
            self.unread(self.unlocated[target])
        # The plain form has no opening line, so any entry after its end begins another build.
        plain = self.last_end and self.last_end["plain"]
        reopened = plain and _ENTRY.search(self.log, self.ended_at)
        if self.starts and "Warning, treated as error:" in self.log:
            self.gaps.append("Sphinx stopped at its first warning. Add --keep-going to -W.")
        elif self.starts or reopened:
            # MkDocs writes the end of a strict build to stdout, and all else to stderr.
            advice = "" if self.faults else f" {_WHOLE_LOG}"
            self.gaps.append(f"The log stops before the end of the build.{advice}")
        elif self.stray_link or not self.last_end:
            self.gaps.append(_NO_BUILD)
        elif self.failed and not self.links:
            self.gaps.append("The build failed, but not on a broken link.")
        problems = [*dict.fromkeys(self.gaps), *self.faults][:MAX_PROBLEMS]
        links = once_each(self.links)
        # With its progress lines filtered out, a log cannot prove a build clean, only broken.
        if links and problems in ([], [UNPROVEN]):
            return Build("broken_links", links, problems)
        return Build("incomplete" if problems else "clean", links, problems)


def _warns_of_a_link(line: str) -> bool:
    _, *warning = _WARNING.split(line.lower(), maxsplit=1)
    return bool(warning and _LINK_WORD.search(warning[0]) and not NOTHING_MISSING.search(line))
