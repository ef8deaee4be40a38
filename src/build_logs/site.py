"""The pages of a documentation site, and whether a link between them works."""

import errno
import posixpath
import re
from functools import cached_property, lru_cache
from pathlib import Path
from urllib.parse import quote, unquote

from markdown import markdown
from rapidfuzz import fuzz, process

from build_logs.links import BrokenLink

Pages = dict[str, str | None]  # each file's path, and its source where that is known

SOURCES = (".md", ".markdown", ".rst")
MAX_FILES = 100_000
UNCHECKABLE = ("url", "other")
_ID = re.compile(r"""<[^<>]*?\s(?:id|name)=["']([^"']+)""")
_LABEL = re.compile(r"^(?:\.\. _([^:\n]+):[ \t]*|\(([^)\n]+)\)=[ \t]*)$", re.MULTILINE)


def read_pages(path: Path) -> Pages:
    """From a docs folder, or from a file with one path on each line."""
    if pages := _folder(path) if path.is_dir() else _list(path):
        return pages
    raise OSError(errno.EINVAL, "No pages in it", str(path))


def _list(path: Path) -> Pages:
    lines = path.read_text(encoding="utf-8-sig").replace("\\", "/").splitlines()
    return {posixpath.normpath(name): None for line in lines if (name := line.strip(' \t"'))}


def _folder(path: Path) -> Pages:
    pages: Pages = {}
    for file in path.rglob("*"):
        name = file.relative_to(path).as_posix()
        if file.is_file() and "/." not in f"/{name}":
            source = file.suffix in SOURCES
            pages[name] = file.read_text("utf-8-sig", errors="replace") if source else None
        if len(pages) > MAX_FILES:
            raise OSError(errno.EFBIG, f"More than {MAX_FILES:,} files", str(path))
    return dict(sorted(pages.items()))


class Site:
    def __init__(self, pages: Pages, links: list[BrokenLink]) -> None:
        holders = {link.page for link in links} - {"mkdocs.yml"}
        # With no list, the pages that hold the broken links are the ones known to exist.
        self.pages = _rooted(pages, holders) or dict.fromkeys(sorted(holders))
        self.names = list(self.pages)
        self._basenames = [posixpath.basename(name).lower() for name in self.names]

    def works(self, link: BrokenLink, replacement: str) -> bool:
        """Whether `replacement` leads somewhere, written in the page that holds `link`."""
        if link.kind in UNCHECKABLE or not replacement.strip() or replacement == link.target:
            return False
        if link.kind == "label":
            return replacement.lower() in self.labels
        page, anchor = self._resolve(link, replacement), unquote(replacement.partition("#")[2])
        if page is None or not anchor:
            return page is not None
        if self.pages[page] is None:
            # Unchecked, so it cannot be the cure when the anchor is what was broken.
            return page != self._resolve(link, link.target)
        return anchor in self.anchors(page)

    def similar(self, link: BrokenLink) -> list[str]:
        """A few links that look like the broken one, written as its page would write them."""
        if link.kind == "label":
            return [self.labels[n] for n in _closest(link.target, self.labels)]
        if link.kind in UNCHECKABLE or (holder := self._holder(link)) is None:
            return []
        path, _, anchor = link.target.partition("#")
        if existing := self._resolve(link, link.target):
            pages = [existing]
        else:
            name = posixpath.basename(unquote(path).rstrip("/"))
            pages = [self.names[n] for n in _closest(name, self._basenames)]
        found = []
        for page in pages[:1] if anchor else pages:  # finding anchors means rendering the page
            href = posixpath.relpath(f"/{page}", posixpath.dirname(f"/{holder}"))
            href = posixpath.splitext(href)[0] if link.kind == "document" else quote(href)
            href = href if path else ""
            if anchor and (anchors := self.anchors(page)):
                found += [f"{href}#{anchors[n]}" for n in _closest(anchor, anchors)]
            else:
                found.append(f"{href}#{anchor}" if anchor else href)
        return found

    def anchors(self, page: str) -> list[str]:
        return [] if page.endswith(".rst") else _ids(self.pages[page] or "")

    @cached_property
    def labels(self) -> list[str]:
        found = (_LABEL.findall(source or "") for source in self.pages.values())
        return [(rst or myst).lower() for labels in found for rst, myst in labels]

    def _holder(self, link: BrokenLink) -> str | None:
        """Sphinx logs a page's absolute path, or its name with no suffix."""
        steps = link.page.split("/")
        for start in range(len(steps)):
            if page := self._existing("/".join(steps[start:]), SOURCES):
                return page
            if not link.page.endswith(".rst") and not re.match(r"/|\w:", link.page):
                return link.page
        return None

    def _resolve(self, link: BrokenLink, href: str) -> str | None:
        if (holder := self._holder(link)) is None:
            return None
        if not (path := unquote(href.partition("#")[0].partition("?")[0])):
            return self._existing(holder)
        path = posixpath.normpath(posixpath.join(posixpath.dirname(holder), path))
        if link.kind != "document":
            return None if href.startswith("/") else self._existing(path)
        # A Sphinx document is named without its suffix, and "/" is the top of the docs.
        path = path[1:] if href.startswith("/") else path
        return None if path in self.pages else self._existing(path, SOURCES)

    def _existing(self, path: str, suffixes: tuple[str, ...] = ()) -> str | None:
        return next((path + end for end in ("", *suffixes) if path + end in self.pages), None)


@lru_cache(maxsize=4096)
def _ids(source: str) -> list[str]:
    """The ids that MkDocs's own Markdown library gives a page."""
    source = re.sub(r"\A---\n.*?\n---\n", "", source, flags=re.DOTALL)
    return _ID.findall(markdown(source, extensions=["toc", "fenced_code", "tables", "attr_list"]))


def _closest(wanted: str, names: list[str]) -> list[int]:
    matches = process.extract(wanted.lower(), names, scorer=fuzz.ratio, limit=3, score_cutoff=55)
    return [index for _, _, index in matches]


def _rooted(pages: Pages, holders: set[str]) -> Pages:
    """A list made with `find docs` has a folder before every path that the log does not show."""
    if holders and not holders & pages.keys():
        holder = min(holders)
        for top in sorted((p[: -len(holder)] for p in pages if p.endswith(f"/{holder}")), key=len):
            return {p.removeprefix(top): text for p, text in pages.items() if p.startswith(top)}
    return pages
