"""The rule for the build-log router's agent."""

import posixpath
import re
from collections.abc import Callable
from difflib import SequenceMatcher
from typing import Any
from urllib.parse import unquote

from ..model.exchange import Sent


def mend_links(links: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Suggest a near match only where it is close, and closer than every other."""
    fixes = []
    for link in links:
        scores = {href: _likeness(link["target"], href) for href in link["similar"]}
        best = [href for href, score in scores.items() if score == max(scores.values()) >= 0.8]
        fixes.append({"id": link["id"], "replacement": best[0] if len(best) == 1 else None})
    return fixes


def _likeness(*hrefs: str) -> float:
    names = [posixpath.basename(unquote(href).rstrip("/")).lower() for href in hrefs]
    if len({tuple(re.findall(r"\d+", name)) for name in names}) > 1:
        return 0  # chapter 11 is no misspelling of chapter 12
    one, other = (re.sub(r"\.(?:md|rst)\b", "", name) for name in names)
    return SequenceMatcher(None, one, other).ratio()


RULES: dict[str, Callable[[Sent], object]] = {
    "triage_links": lambda sent: {"fixes": mend_links(sent.input["links"])},
}
