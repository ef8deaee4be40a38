"""Reading the log of a MkDocs, Sphinx or plain documentation build."""

import re
from typing import Literal

from pydantic import BaseModel

MAX_LINE = 2000
MAX_PROBLEMS = 10

Kind = Literal["file", "document", "label"]  # the last two are Sphinx's :doc: and :ref:


class BrokenLink(BaseModel, frozen=True):
    page: str
    target: str
    kind: Kind = "file"


class Build(BaseModel):
    links: list[BrokenLink]
    problems: list[str]  # why the log cannot be trusted to list them all


_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_TIMESTAMP = re.compile(
    r"(?:[^\t]*\t){0,2}\ufeff?\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d[\d.,:+Z-]*\]? *"
)
_SPHINX = r"^(?P<page>.+?)(?::\d*)?: WARNING: "
_LINKS: list[tuple[Kind, re.Pattern[str]]] = [
    (
        "file",
        re.compile(
            r"WARNING +broken link in (?P<page>.+?): (?P<target>.+?) \((?:[^()]|\([^()]*\))*\)$"
        ),
    ),
    (
        "file",
        re.compile(
            r"Doc file '(?P<page>.+?)' contains an? (?:[a-z]+ ){0,2}link (?:to )?"
            r"'(?P<target>.*?)'(?:, but |, it was left| which is excluded)"
        ),
    ),
    (
        "file",
        re.compile(r"A (?:reference|relative path) to '(?P<target>.+?)' is included in the 'nav'"),
    ),
    ("file", re.compile(_SPHINX + r"\w+ file not readable: (?P<target>.+?)(?: \[[\w.]+\])?$")),
    ("file", re.compile(_SPHINX + r"'myst' cross-reference target not found: '(?P<target>.+)'")),
    (
        "file",
        re.compile(r"^\( *(?P<page>.+?): line +\d+\) broken +(?P<target>.+?)(?: -(?: .*)?)?$"),
    ),
    (
        "document",
        re.compile(
            _SPHINX + r"(?:unknown document:|toctree contains reference to \S+ document)"
            r" '?(?P<target>.+?)'?(?: \[[\w.]+\])?$"
        ),
    ),
    ("label", re.compile(_SPHINX + r"undefined label: '?(?P<target>.+?)'?(?: \[[\w.]+\])?$")),
]
_ABOUT_A_LINK = re.compile(
    r"Doc file '|: line +\d+\) timeout|(?i:broken link|\bwarn(?:ing)?\b.*(?:\b(?:(?:hyper)?links?"
    r"|anchors?|references?|href|targets?|nav|not found)\b"
    r"|\[ref\.|xref|undefined label|unknown doc))"
)
_ERROR = re.compile(
    r"(?:^|[\s\[])(?:ERROR|CRITICAL|FATAL|SEVERE)(?:[\s:\]]|$)|Traceback \(most recent"
    r"|^(?i:\w*error:|\w+ error(?:[:!]| \()|exception occurred)|Aborted with a "
)
_PREPARING = re.compile(r"INFO +- +Cleaning site directory")
_STARTED = re.compile(r"INFO +- +Building documentation to|Running Sphinx v")
_ENDED = re.compile(
    r"INFO +- +Documentation built in [\d.]+ seconds$|(?P<plain>INFO +Build finished)\.?$"
    r"|Aborted with (?P<strict>\d+) warnings? in strict mode!$"
    r"|^build (?:succeeded|finished with problems)(?:, (?P<count>\d+) warnings?)?(?: \(.*\))?\.$"
)
# A strict build fails on warnings. If those are broken links, the log is still whole.
_FAILED = re.compile(
    r"in strict mode!|finished with problems|##\[error\]|make.*\*\*\*|exit code [1-9]"
)
_LEVEL = re.compile(r"(?:INFO|DEBUG|WARNING)\b")
# Most lines of a large log hold none of these, and skip every pattern above.
_NOTABLE = re.compile(
    r"warn|error|critical|fatal|severe|traceback|exception|abort|broken|timeout|doc file|nav'"
    r"|buil[dt]|sphinx|cleaning|exit code|\*\*\*"
)


def read_log(log: str) -> Build:
    if "\x00" in log[:200]:
        return Build(links=[], problems=["The log is not UTF-8 text. Save it as UTF-8."])
    links: dict[BrokenLink, None] = {}
    problems: dict[str, None] = {}
    ended: re.Match[str] | None = None
    started = running = failed = False
    warnings = 0
    for raw in _COLOUR.sub("", log).splitlines():
        if not (ended and ended["plain"]) and not _NOTABLE.search(raw.lower()):
            continue
        line = raw.strip()
        if stamp := _TIMESTAMP.match(line):
            line = line[stamp.end() :]
        warnings += "WARNING" in line
        if len(line) <= MAX_LINE and (link := _link_in(line)):
            links[link], ended = None, None
            continue
        line = line[:MAX_LINE]
        failed |= bool(_FAILED.search(line))
        if end := _ENDED.search(line):
            ended, running = end, False
            if int(end["count"] or end["strict"] or 0) > warnings + len(links):
                problems["The build counted more warnings than the log holds."] = None
        elif _ERROR.search(line):
            problems[f"Error: {line[:200]}"] = None
        elif _ABOUT_A_LINK.search(line):
            problems[f"Could not read this link warning: {line[:200]}"] = None
        elif _STARTED.search(line):
            if running:
                problems["A build starts before the one above it has ended."] = None
            started, running, ended = True, True, None
        elif _PREPARING.search(line) or (ended and ended["plain"] and _LEVEL.match(line)):
            ended = None
    if not ended:
        problems["The log stops before the end of the build."] = None
    elif failed and not links:
        problems["The build failed, but not on a broken link."] = None
    elif not links and not started and not ended["plain"]:
        problems["The start of the log is missing."] = None
    return Build(links=list(links), problems=list(problems)[:MAX_PROBLEMS])


def _link_in(line: str) -> BrokenLink | None:
    for kind, pattern in _LINKS:
        if match := pattern.search(line):
            page = match.groupdict().get("page", "mkdocs.yml").replace("\\", "/")
            return BrokenLink(page=page, target=match["target"], kind=kind)
    return None
