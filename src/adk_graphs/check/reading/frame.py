"""What is known at a point in a function, and what has been noticed on the way."""

import ast
import builtins
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import IntEnum
from types import FunctionType
from typing import Any, Literal, NamedTuple

from adk_graphs.check.source import Place, Sources
from adk_graphs.check.values import DATA, NONE, UNSET, Atom, Const, Object, Value, of_object, union

MAX_STEPS = 20_000

Kind = Literal[
    "writes",  # a state key, or None for one that is not known
    "needs",  # a state key, read with no default
    "consults",  # state, in a way that allows for a missing key
    "counts",  # with a state key that is 0 until it is stored
    "adds one",  # to something of this name, which may be a state key
    "takes reply",  # through a parameter that is named after an agent's output_key
    "calls",  # a library's function, on the event loop
    "runs",  # a node, through ctx.run_node; None for one that is not known
    "pauses",
    "reads answers",
    "after pause",
    "second output",
    "misreads",  # the input, as something that it is not
    "changes",  # a container
    "raises",
]


class Note(NamedTuple):
    kind: Kind
    subject: Any
    at: Place


class Certainty(IntEnum):
    UNLIKELY = 0  # by the types, it never happens: a defensive branch
    DOUBTFUL = 1  # its conditions may contradict each other
    SURE = 2


class TooHard(Exception):
    """The function cannot be followed, so nothing is said about it."""


@dataclass
class Path:
    """One way through a function."""

    names: dict[str, Value]
    # By the code of an expression: its value after a test, and the names that it depends on.
    known: dict[str, tuple[Value, frozenset[str]]] = field(default_factory=dict)
    tests: dict[str, ast.expr] = field(default_factory=dict)  # `ok = a in b`
    certainty: Certainty = Certainty.SURE
    route: Value = UNSET
    output: Value = NONE
    routed_at: Place | None = None
    output_at: Place | None = None
    said: frozenset[Place] = frozenset()
    pause: Any = None
    asked_at: int = 0  # the line that yielded the pause

    def fork(self, certainty: Certainty = Certainty.SURE) -> "Path":
        return replace(
            self,
            names=dict(self.names),
            known=dict(self.known),
            tests=dict(self.tests),
            certainty=min(certainty, self.certainty),
        )

    def forget(self, name: str | None) -> None:
        self.known = {code: known for code, known in self.known.items() if name not in known[1]}
        self.tests = {n: t for n, t in self.tests.items() if name != n and name not in names_in(t)}

    def bind(self, name: str, value: Value) -> None:
        self.forget(name)
        self.names[name] = value

    def swap(self, old: Atom, new: Atom) -> None:
        """An object has changed, under every name that it has."""
        for name, value in self.names.items():
            if old in value:
                self.names[name] = tuple(new if atom is old else atom for atom in value)


def merged(paths: list[Path]) -> Path:
    """One path that stands for all of these."""
    first = paths[0]
    names = dict.fromkeys(name for path in paths for name in path.names)
    values = {name: [path.names.get(name, ()) for path in paths] for name in names}
    return replace(
        first,
        names={n: v[0] if all(one is v[0] for one in v) else union(v) for n, v in values.items()},
        known={
            code: (union(path.known[code][0] for path in paths), known[1])
            for code, known in first.known.items()
            if all(code in path.known for path in paths)
        },
        tests={n: t for n, t in first.tests.items() if all(p.tests.get(n) is t for p in paths)},
        certainty=min(Certainty.DOUBTFUL, max(path.certainty for path in paths)),
        route=union(path.route for path in paths),
        output=union(path.output for path in paths),
        said=frozenset().union(*(path.said for path in paths)),
    )


def names_in(part: ast.AST) -> frozenset[str]:
    return frozenset(p.id for p in ast.walk(part) if isinstance(p, ast.Name))


@dataclass
class Reading:
    """What the frames of one node share."""

    sources: Sources
    state: dict[str, Value]  # the keys that only an agent's output_key writes
    results: dict[Any, Any]  # of helpers that have been read, with these arguments
    answer: Value = DATA
    node_input: Value = ()
    stack: list[ast.AST] = field(default_factory=list)
    steps: int = 0
    max_paths: int = 0  # how many are followed before they are merged


class Frame(ABC):
    """One call of one function. Each subclass adds a part of Python's grammar."""

    def __init__(self, function: FunctionType, reading: Reading) -> None:
        self.function = function
        self.reading = reading
        self.file = reading.sources[function.__code__.co_filename]
        self.notes: dict[Note, None] = {}
        self.guarded = 0  # how many `try` blocks enclose the code

    @abstractmethod
    def value(self, expression: ast.expr, path: Path) -> Value: ...

    @abstractmethod
    def split(self, test: ast.expr, path: Path) -> tuple[list[Path], list[Path]]:
        """The paths on which the test is true, and those on which it is false."""

    @abstractmethod
    def call(self, call: ast.Call, path: Path) -> Value: ...

    @abstractmethod
    def assign(self, target: ast.expr, value: Value, path: Path) -> None: ...

    @abstractmethod
    def follow(
        self, function: Any, args: list[Value], keywords: dict[str, Value], path: Path
    ) -> Value:
        """Read a function of the user's, for its result and its effects."""

    def place(self, part: ast.expr | ast.stmt) -> Place:
        return Place(self.file.path, part.lineno)

    def note(self, kind: Kind, subject: Any, part: ast.expr | ast.stmt) -> None:
        self.notes[Note(kind, subject, self.place(part))] = None

    def note_keys(self, kind: Kind, keys: Iterable[Atom], part: ast.expr | ast.stmt) -> None:
        for key in keys:
            self.note(kind, key.value if isinstance(key, Const) else None, part)

    def is_sure(self, path: Path) -> bool:
        """An error here would happen, and nothing would catch it."""
        return path.certainty is Certainty.SURE and not self.guarded

    def step(self) -> None:
        self.reading.steps += 1
        if self.reading.steps > MAX_STEPS:
            raise TooHard

    def look_up(self, name: str, path: Path) -> Value:
        code = self.function.__code__
        if name in self.file.shared:
            return DATA
        if name in path.names:
            return path.names[name]
        if name in code.co_varnames or name in code.co_cellvars:
            return ()  # not bound on this path, which therefore raises
        try:
            if name in code.co_freevars and self.function.__closure__:
                it = self.function.__closure__[code.co_freevars.index(name)].cell_contents
            elif name in self.function.__globals__:
                it = self.function.__globals__[name]
            else:
                it = vars(builtins)[name]
        except (KeyError, ValueError):
            return DATA
        value = of_object(it)
        if isinstance(value[0], Const):
            return DATA if name in self.file.computed else value
        return value if isinstance(value[0], Object) or name not in self.file.changed else DATA
