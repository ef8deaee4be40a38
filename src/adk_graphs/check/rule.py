"""What a rule is: a function from a Flow to its faults."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from rapidfuzz.distance import DamerauLevenshtein

from adk_graphs.check.flow import Flow
from adk_graphs.source import Place


class Fault(NamedTuple):
    node: str  # empty if it is about the whole graph
    at: Place
    message: str  # what will happen
    fix: str


Rule = Callable[[Flow], Iterator[Fault]]
RULES: dict[str, Rule] = {}


def rule(function: Rule) -> Rule:
    """The function's name is the rule's, and its docstring is the rule's line in the docs."""
    RULES[function.__name__.replace("_", "-")] = function
    return function


def letters(word: object) -> str:
    return "".join(filter(str.isalnum, str(word).casefold()))


def is_slip(word: object, other: object) -> bool:
    """So close that it is no name of its own. A different digit makes another name."""
    one, two = letters(word), letters(other)
    digits = [[c for c in text if c.isdigit()] for text in (one, two)]
    allowed = int(max(len(one), len(two)) >= 5 and digits[0] == digits[1])
    return bool(one) and DamerauLevenshtein.distance(one, two, score_cutoff=1) <= allowed


def nearest(word: object, options: Iterable[Any]) -> list[Any]:
    """The option that the word may be a slip for, if there is one."""

    def likeness(option: object) -> float:
        short, long = sorted([letters(word), letters(option)], key=len)
        shortened = len(short) >= 3 and (long.startswith(short) or long.endswith(short))
        return max(DamerauLevenshtein.normalized_similarity(short, long), 0.6 * shortened)

    return sorted((o for o in options if likeness(o) >= 0.6), key=likeness)[-1:]
