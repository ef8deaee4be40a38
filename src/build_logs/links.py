"""The broken link that a line of a log reports, in each tool's wording."""

import posixpath
import re
from collections.abc import Collection
from typing import Literal, NamedTuple
from urllib.parse import unquote

# A "file" is a path in a page's source, and a "url" one in the built site. A "document" is
# Sphinx's :doc:, and a "label" its :ref:. No fix for a "url" or an "other" can be checked.
Kind = Literal["file", "document", "label", "url", "other"]


class BrokenLink(NamedTuple):
    page: str
    target: str
    kind: Kind = "file"


# Each form begins with words that the line must hold, which are quicker to find than its pattern.
_FORMS: list[tuple[str, Kind, str]] = [
    (
        "Doc file '",
        "file",
        r"Doc file '(?>(?P<page>.+?)' contains an? )(?:[a-z]+ ){0,2}link (?:to )?"
        r"'(?P<target>.*?)'(?:, but |, it was left| which is excluded)",
    ),
    ("'nav'", "file", r"A (?:reference|relative path) to '(?P<target>.+?)' is included in the"),
    (  # autorefs, which may say which docstring the page took the link from
        "Could not find cross-reference target",
        "other",
        r"WARNING *- +(?:mkdocs_autorefs[\w.]*: )?(?>(?P<page>.+?): )(?:from .+ )?"
        r"Could not find cross-reference target '(?P<target>.*)'$",
    ),
    ("invalid url - ", "url", r"invalid url - (?>(?P<target>.*?) \[-?\d+\] )\[(?P<page>.+)\]$"),
    (  # Sphinx's linkcheck
        ") broken ",
        "url",
        r"\( *(?P<page>[^:]+): line +-?\d+\) broken +(?P<target>.+?)(?: -(?: .*)?)?$",
    ),
    (
        "broken link in ",
        "file",
        r"WARNING +broken link in (?>(?P<page>.+?): )(?P<target>.+?) \((?:[^()]|\([^()]*\))*+\)$",
    ),
]
_PATTERNS = [(words, kind, re.compile(pattern)) for words, kind, pattern in _FORMS]

# Sphinx writes "PAGE:LINE: LEVEL: MESSAGE [TYPE]". Before version 8 it left out the type.
_SPHINX_LEVEL = re.compile(r"(?:^|(?::\d*)?: )(?:WARNING|ERROR): ")
_ROOT = re.compile(r"(?<!\S)(?:[A-Za-z]:)?/")
_UNFINISHED = re.compile(r"^.*(?:\.\.\.|(?<!\S)[{}]) ")
_SPHINX_TYPE = re.compile(r" \[([a-z_]+\.[\w.:-]+|docutils)\]$")
_SPHINX_FORMS: list[tuple[Kind, str]] = [
    ("document", r"(?:unknown document:|toctree contains reference to \S+ document) (.+)"),
    ("label", r"undefined label: (.+?)(?: \(if the link has no caption.*)?"),
    ("file", r"(?:\w+ file not readable|'myst' (?:cross-)?reference target not found): (.+)"),
    ("url", r"broken link: (\S+) \(.*"),
    ("other", r"local id not found in doc (.+?): (.+)"),
    ("other", r"(?:Unknown source document|No matches for) (['\"].+)"),
    ("other", r"toctree contains reference to document (.+) that doesn't have a title.*"),
    ("other", r"Unknown target name: (.+)\."),
    ("other", r"(?:.*reference target|.*caption|citation|equation) not found: (.+)"),
    ("other", r"(?:term not in glossary|unknown option|unknown keyword): (.+)"),
]
_SPHINX_PATTERNS = [(kind, re.compile(pattern)) for kind, pattern in _SPHINX_FORMS]

# A target that is unused, or there twice, or that the site's owner ignores, breaks no link.
NOTHING_MISSING = re.compile(
    r"WARNING(?::| *-) +(?:\w+: )?(?:[Dd]uplicate|more than one target|Multiple |ignoring URL "
    r"|Could not find closest |.* is not referenced\.)"
)


def link_in(line: str) -> BrokenLink | None:
    for words, kind, pattern in _PATTERNS:
        if words in line and (match := pattern.search(line)):
            page = match.groupdict().get("page", "mkdocs.yml")
            return BrokenLink(page.replace("\\", "/"), match["target"], kind)
    if ("WARNING: " in line or "ERROR: " in line) and (level := _SPHINX_LEVEL.search(line)):
        return _sphinx_link(_sphinx_page(line[: level.start()]), line, level.end())
    return None


def _sphinx_page(text: str) -> str:
    """A warning may follow progress that has no line end, as in "writing... { usage } /a.rst".

    Progress names pages from the top of the docs, so a warning starts at the first absolute path.
    """
    text = text.replace("\\", "/")
    if root := _ROOT.search(text):
        return text[root.start() :]
    return _UNFINISHED.sub("", text, count=1).strip() or "?"


def _sphinx_link(page: str, line: str, start: int) -> BrokenLink | None:
    message, category, *_ = [*_SPHINX_TYPE.split(line[start:]), ""]
    for kind, pattern in _SPHINX_PATTERNS:
        if match := pattern.fullmatch(message):
            return BrokenLink(page, "#".join(map(_unquoted, match.groups())), kind)
    # Each domain and extension words its own message, but the type says what it is about.
    _, colon, target = message.partition(": ")
    if colon and category.startswith(("ref.", "myst.xref")) and not NOTHING_MISSING.search(line):
        return BrokenLink(page, _unquoted(target), "other")
    return None


def _unquoted(text: str) -> str:
    return text[1:-1] if text[:1] == text[-1:] and text[:1] in "'\"" else text


def once_each(links: Collection[BrokenLink]) -> list[BrokenLink]:
    """htmlproofer repeats what MkDocs found, as the URL that the link became. Keep MkDocs's."""
    if not (pages := {link.page for link in links if link.kind == "url"}):
        return list(links)
    found = set()
    for page, target, kind in links:
        if kind == "file" and page in pages:
            found |= {(page, target), (page, _address(posixpath.dirname(page), target))}

    def repeats(page: str, url: str) -> bool:
        # A page is built as a folder of its own, unless `use_directory_urls` is off.
        folder = posixpath.dirname(page) if ".html" in url else _address("", page)
        return (page, url) in found or (page, _address(folder, url)) in found

    return [link for link in links if link.kind != "url" or not repeats(link.page, link.target)]


def _address(folder: str, href: str) -> str:
    """Where a link leads, spelt the same for a source file and for the page built from it."""
    path, mark, anchor = unquote(href).partition("#")
    path = re.sub(r"(?:(?:^|(?<=/))(?:index|README))?\.(?:md|html)$", "", path)
    return posixpath.normpath(posixpath.join("/", folder, path)) + mark + anchor
