"""Reading the log of a MkDocs, Sphinx or plain documentation build."""

import re
from typing import Literal

from pydantic import BaseModel

MAX_LINE = 2000
MAX_PROBLEMS = 10

# After "file" come Sphinx's :doc:, its :ref:, and its references that we cannot check.
Kind = Literal["file", "document", "label", "other"]


class BrokenLink(BaseModel, frozen=True):
    page: str
    target: str
    kind: Kind = "file"


class Build(BaseModel):
    links: list[BrokenLink]
    problems: list[str]  # why the log cannot be trusted to list them all


_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_CI_PREFIX = re.compile(
    r"(?:(?:[^\t]*\t){0,2}\ufeff?\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d[\d.,:+Z-]*\]? *)?"
    r"(?:#\d+ \d+\.\d+ +|[\w.-]+ +\| +)?"  # and Docker's prefixes
)
_SPHINX = r"^(?>(?P<page>.+?)(?::\d*)?: WARNING: )"
_TARGET = r" '?(?P<target>.+?)'?(?: \[[\w.]+\])?$"
# Words that the line must hold, which are far quicker to look for than the pattern beside them.
_LINKS: list[tuple[str, Kind, str]] = [
    (
        "broken link in ",
        "file",
        r"WARNING +broken link in (?>(?P<page>.+?): )(?P<target>.+?) \((?:[^()]|\([^()]*\))*+\)$",
    ),
    (
        "Doc file '",
        "file",
        r"Doc file '(?>(?P<page>.+?)' contains an? )(?:[a-z]+ ){0,2}link (?:to )?"
        r"'(?P<target>.*?)'(?:, but |, it was left| which is excluded)",
    ),
    ("'nav'", "file", r"A (?:reference|relative path) to '(?P<target>.+?)' is included in the"),
    ("not readable: ", "file", rf"{_SPHINX}\w+ file not readable:{_TARGET}"),
    ("'myst'", "file", rf"{_SPHINX}'myst' cross-reference target not found:{_TARGET}"),
    (
        ") broken ",
        "file",
        r"^\( *(?P<page>.+?): line +\d+\) broken +(?P<target>.+?)(?: -(?: .*)?)?$",
    ),
    ("unknown document", "document", rf"{_SPHINX}unknown document:{_TARGET}"),
    (
        "toctree contains",
        "document",
        rf"{_SPHINX}toctree contains reference to \S+ document{_TARGET}",
    ),
    ("undefined label", "label", rf"{_SPHINX}undefined label:{_TARGET}"),
]
_LINKS += [
    (tag, "other", rf"{_SPHINX}(?P<target>.+) \[[\w.]+\]$") for tag in ("[ref.", "[myst.xref")
]
_LINK_NOTICE = re.compile(r"doc file '|broken link|\) (?:broken|timeout) ")
_LINK_WORD = re.compile(
    r"(?<!['`])\b(?:(?:hyper)?links?|anchors?|references?|href|targets?|url|not found)\b"
    r"|'nav'|unable to find|does not exist|didn't match"
    r"|\[ref\.|xref|undefined label|unknown doc"
)
_ERROR = re.compile(
    r"(?:^|[\s\[])(?:ERROR|CRITICAL|FATAL|SEVERE)(?:[\s:\]]|$)|Traceback \(most recent"
    r"|^(?i:[\w.]*error:|fatal:|\w+ error(?:[:!]| \()|exception occurred)|Aborted with a "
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
    r"in strict mode!|finished with problems|##\[error\]|make.*\*\*\*|exit (?:code|status) [1-9]"
    r"|(?i:finished: failure|(?:build|job) failed)"
)
_LEVEL = re.compile(r"(?:INFO|DEBUG|WARNING)\b")
# Most lines of a large log hold none of these, and skip every pattern above.
_FAILURE_HINTS = ("error", "critical", "fatal", "severe", "traceback", "exception", "fail")
_STAGE_HINTS = ("cleaning", "sphinx", "build s", "build f", "abort", "exit ", "***")
_LINK_HINTS = ("doc", "link", "anchor", "ref", "target", "nav", "url", "label", "broken")
_MISSING_HINTS = ("not found", "not readable", "unable", "exist", "match", "timeout")
_NOTABLE = _FAILURE_HINTS + _STAGE_HINTS + _LINK_HINTS + _MISSING_HINTS


def read_log(log: str) -> Build:
    if "\x00" in log[:200]:
        return Build(links=[], problems=["The log is not UTF-8 text. Save it as UTF-8."])
    links: dict[BrokenLink, None] = {}
    problems: dict[str, None] = {}
    ended: re.Match[str] | None = None
    started = running = failed = False
    warnings = 0
    for raw in _COLOUR.sub("", log).splitlines():
        warnings += "WARNING" in raw
        if not (ended and ended["plain"]) and not any(map(raw.lower().__contains__, _NOTABLE)):
            continue
        line = _CI_PREFIX.sub("", raw.strip(), count=1)
        if len(line) <= MAX_LINE and (link := _link_in(line)):
            links[link], ended = None, None
            continue
        line = line[:MAX_LINE]
        failed |= bool(_FAILED.search(line))
        if end := _ENDED.search(line):
            ended, running = end, False
            if int(end["count"] or end["strict"] or 0) > warnings:
                problems["The build counted more warnings than the log holds."] = None
        elif _ERROR.search(line):
            problems[f"Error: {line[:200]}"] = None
        elif _is_about_a_link(line.lower()):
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


def _is_about_a_link(line: str) -> bool:
    _, *warning = re.split(r"\bwarn(?:ing)?\b", line, maxsplit=1)
    return bool(_LINK_NOTICE.search(line) or (warning and _LINK_WORD.search(warning[0])))


def _link_in(line: str) -> BrokenLink | None:
    for words, kind, pattern in _LINKS:
        if words in line and (match := re.search(pattern, line)):
            page = match.groupdict().get("page", "mkdocs.yml").replace("\\", "/")
            return BrokenLink(page=page, target=match["target"], kind=kind)
    return None
