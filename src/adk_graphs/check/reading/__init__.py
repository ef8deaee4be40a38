"""Reading a function without running it.

The reader follows each path through the function's syntax tree, with the real globals and
closures at hand, and follows calls into the user's other functions.
"""

import inspect
from contextlib import suppress
from dataclasses import replace
from types import FunctionType
from typing import Any, NamedTuple

from adk_graphs.check import values as v
from adk_graphs.check.facts import Builds, Fact, Writes
from adk_graphs.check.reading.calls import underneath
from adk_graphs.check.reading.frame import Certainty, Path, Reading, TooHard
from adk_graphs.check.reading.statements import Statements
from adk_graphs.check.values import Atom, Const, Special, Value
from adk_graphs.source import Definition, Place, is_generator

__all__ = ["Certainty", "Outcome", "Reading", "definition_of", "read", "unknown"]


class Outcome(NamedTuple):
    """One way in which a node can finish."""

    at: Place
    output: Value = v.NONE
    route: Atom = Special.UNSET
    routed_at: Place | None = None
    certainty: Certainty = Certainty.SURE
    said: frozenset[Place] = frozenset()  # its messages to the user
    falls_off: bool = False  # it reaches the end of the function, having handed on nothing
    answered: bool = False  # it is a pause, whose answer becomes the output
    one_route: bool = True  # the code that gives this output has no other route
    says_with_route: bool = False  # one event holds both


def definition_of(it: Any, reading: Reading) -> tuple[str, Definition | None]:
    """A callable's file and its `def`."""
    code = getattr(inspect.unwrap(underneath(it)[0]), "__code__", None)
    file = code.co_filename if code else ""
    return file, reading.sources[file].definition(code) if code else None


def unknown(at: Place) -> list[Outcome]:
    return [Outcome(at, v.OPAQUE, Special.OPAQUE, certainty=Certainty.DOUBTFUL)]


def read(
    it: Any, given: dict[str, Value], reading: Reading, at: Place, reruns: bool = True
) -> tuple[list[Outcome], list[Fact]]:
    """How a node's function finishes, and what it does. If it cannot be followed, anything."""
    function, args, keywords = underneath(it)
    if isinstance(function, FunctionType):
        with suppress(TooHard, RecursionError):
            frame = Statements(function, replace(reading, steps=0, stack=[]), is_node=True)
            return _ends(frame, frame.read(args, keywords | given), reruns), list(frame.facts)
    return unknown(at), [Writes(at)]


def _ends(frame: Statements, definition: Definition, reruns: bool) -> list[Outcome]:
    outcomes, ignores_returns = [], is_generator(definition)
    for end in frame.exits:
        if ignores_returns and not all(map(v.is_none, end.value)):
            frame.note(Builds(end.at, definition, "return"))
        for path in frame.emit(v.NONE if ignores_returns else end.value, end.at, end.path):
            if not path.pause:
                outcomes += _outcomes(path, path.output_at or end.at, end.falls_off)
            elif not reruns:
                outcomes += _outcomes(path, path.pause.at, False)
    return list(dict.fromkeys(outcomes))


def _outcomes(path: Path, at: Place, falls_off: bool) -> list[Outcome]:
    output = path.pause.answer if path.pause and path.output == v.NONE else path.output
    return [
        Outcome(
            at,
            output,
            route,
            (isinstance(route, Const) and route.origin == "literal" and route.at) or path.routed_at,
            Certainty.UNLIKELY if isinstance(route, Const) and route.maybe else path.certainty,
            path.said,
            falls_off and path.output == v.NONE,
            answered=bool(path.pause),
            one_route=len(path.route) == 1,
            says_with_route=path.routed_at in path.said,
        )
        for route in path.route
    ]
