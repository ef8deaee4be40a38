"""Reading a function without running it.

The reader follows each path through the function's syntax tree, with the real globals and
closures at hand, and follows calls into the user's other functions.
"""

import functools
import inspect
from contextlib import suppress
from dataclasses import replace
from types import FunctionType, MethodType
from typing import Any, NamedTuple

from adk_graphs.check import values as v
from adk_graphs.check.reading.calls import is_readable
from adk_graphs.check.reading.frame import Certainty, Note, Path, Reading, TooHard
from adk_graphs.check.reading.statements import Statements, is_generator, parameters
from adk_graphs.check.source import Place
from adk_graphs.check.values import Atom, Const, Special, Value

__all__ = ["Certainty", "Note", "Outcome", "Reading", "place_of", "read"]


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
    paired: bool = True  # each of the outputs does come with this route
    says_with_route: bool = False  # one event holds both


def _underneath(it: Any) -> tuple[Any, list[Value], dict[str, Value]]:
    """The function inside a partial, a method or a library's decorator, and its arguments."""
    args: list[Value] = []
    keywords: dict[str, Value] = {}
    while not is_readable(it):
        if isinstance(it, functools.partial):
            args = [*map(v.of_object, it.args), *args]
            keywords = {key: v.of_object(item) for key, item in it.keywords.items()} | keywords
            it = it.func
        elif isinstance(it, MethodType):
            args, it = [(v.Object(it.__self__),), *args], it.__func__
        elif hasattr(it, "__wrapped__"):
            it = it.__wrapped__
        elif isinstance(inspect.getattr_static(type(it), "__call__", None), FunctionType):
            it = it.__call__
        else:
            break
    return it, args, keywords


def place_of(it: Any, reading: Reading) -> Place | None:
    """The line of a callable's `def`."""
    code = getattr(inspect.unwrap(_underneath(it)[0]), "__code__", None)
    definition = code and reading.sources[code.co_filename].definition(code)
    return Place(code.co_filename, definition.lineno) if code and definition else None


def read(
    it: Any, given: dict[str, Value], reading: Reading, reruns: bool = True
) -> tuple[list[Outcome], list[Note]] | None:
    """How a node's function finishes and what it does, or None if it cannot be followed."""
    for max_paths in (24, 2):  # a long function is read again, with its paths merged sooner
        with suppress(TooHard, RecursionError):
            return _read(it, given, replace(reading, max_paths=max_paths, steps=0), reruns)
    return None


def _read(
    it: Any, given: dict[str, Value], reading: Reading, reruns: bool
) -> tuple[list[Outcome], list[Note]] | None:
    function, args, keywords = _underneath(it)
    if not isinstance(function, FunctionType):
        return None
    frame = Statements(function, reading, is_node=True)
    definition = frame.file.definition(function.__code__)
    if definition is None:
        return None
    outcomes = []
    frame.read(definition, Path(parameters(function, definition, args, keywords | given)))
    ignores_returns = is_generator(definition)
    for end in frame.exits:
        for path in frame.emit(v.NONE if ignores_returns else end.value, end.at, end.path):
            if not path.pause:
                outcomes += _outcomes(path, path.output_at or end.at, end.falls_off)
            elif not reruns:
                outcomes += _outcomes(path, path.pause.at, False)
    return list(dict.fromkeys(outcomes)), list(frame.notes)


def _outcomes(path: Path, at: Place, falls_off: bool) -> list[Outcome]:
    output = path.pause.answer if path.pause and path.output == v.NONE else path.output
    return [
        Outcome(
            at,
            output,
            _as_far_as_known(route, path),
            (isinstance(route, Const) and route.origin == "literal" and route.at) or path.routed_at,
            Certainty.UNLIKELY if isinstance(route, Const) and route.maybe else path.certainty,
            path.said,
            falls_off and path.output == v.NONE,
            answered=bool(path.pause),
            paired=len(path.route) == 1,
            says_with_route=path.routed_at in path.said,
        )
        for route in path.route
    ]


def _as_far_as_known(route: Atom, path: Path) -> Atom:
    """A list that grew in a loop may have any length."""
    if isinstance(route, v.Items) and path.certainty is not Certainty.SURE:
        return v.Items(route.items, exact=False, filtered=route.filtered)
    return route
