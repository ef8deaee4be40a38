"""What is known at a point in a function, and what has been noticed on the way."""

import ast
import builtins
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import IntEnum
from types import FunctionType

from adk_graphs.check import values as v
from adk_graphs.check.facts import Fact
from adk_graphs.check.values import DATA, NONE, UNSET, Atom, Const, Object, Pause, Value, union
from adk_graphs.source import Place, Sources

MAX_STEPS = 20_000
MAX_PATHS = 12  # that are followed before they are merged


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
    certainty: Certainty = Certainty.SURE
    idle: bool = False  # it is for other values than those that are known to come
    route: Value = UNSET
    output: Value = NONE
    routed_at: Place | None = None
    output_at: Place | None = None
    said: frozenset[Place] = frozenset()
    pause: Pause | None = None
    asked_at: int = 0  # the line that yielded the pause

    def fork(self, certainty: Certainty = Certainty.SURE) -> "Path":
        certainty = min(certainty, self.certainty)
        return replace(self, names=dict(self.names), known=dict(self.known), certainty=certainty)

    def forget(self, name: str | None) -> None:
        self.known = {code: known for code, known in self.known.items() if name not in known[1]}

    def retests(self, question: str, subject: ast.expr) -> bool:
        before = f"if {question}" in self.known
        self.known[f"if {question}"] = (), names_in(subject)
        return before

    def bind(self, name: str, value: Value) -> None:
        self.forget(name)
        self.names[name] = value

    def hand_on(self, output: Value, at: Place) -> None:
        if not all(map(v.is_none, output)):
            self.output, self.output_at = output, at

    def swap(self, old: Atom, new: Atom) -> None:
        """An object has changed, under every name that it has. What holds it is now unknown."""
        for name, value in self.names.items():
            if old in value:
                self.names[name] = tuple(new if atom is old else atom for atom in value)
            elif any(old in part for atom in value for part in v.parts_of(atom)):
                self.names[name] = v.OPAQUE if isinstance(old, v.Emit) else DATA


Sides = tuple[list[Path], list[Path]]


def few(paths: list[Path]) -> list[Path]:
    """Merge similar paths, so that a row of `if`s does not double their number each time."""
    groups = defaultdict(list)
    for path in paths:
        groups[bool(path.certainty), path.pause, bool(path.said), path.route == UNSET].append(path)
    return paths if len(paths) <= MAX_PATHS else list(map(_merged, groups.values()))


def _merged(paths: list[Path]) -> Path:
    first = paths[0]
    names = dict.fromkeys(name for path in paths for name in path.names)
    values = {name: [path.names.get(name, ()) for path in paths] for name in names}
    return replace(
        first,
        names={name: union(each) for name, each in values.items()},
        known={
            code: (union(path.known[code][0] for path in paths), known[1])
            for code, known in first.known.items()
            if all(code in path.known for path in paths)
        },
        certainty=min(Certainty.DOUBTFUL, max(path.certainty for path in paths)),
        idle=all(path.idle for path in paths),
        route=union(path.route for path in paths),
        output=union(path.output for path in paths),
        said=frozenset().union(*(path.said for path in paths)),
    )


def names_in(part: ast.AST) -> frozenset[str]:
    return frozenset(p.id for p in ast.walk(part) if isinstance(p, ast.Name))


# A helper's result, its facts, and the route and output that it sets on the context.
Summary = tuple[Value, dict[Fact, None], Value, Value]


@dataclass
class Reading:
    """What the frames of one node share."""

    sources: Sources
    state: dict[str, Value]  # the keys that only an agent's output_key writes
    result_of: Callable[[object], Value]  # a node that is run with ctx.run_node
    results: dict[object, Summary] = field(default_factory=dict)  # by helper and arguments
    answer: Value = DATA
    received: tuple[Value, ...] = ()  # from ADK: the node's input, and its children's results
    stack: list[ast.AST] = field(default_factory=list)
    steps: int = 0


class Frame(ABC):
    """One call of one function. Each subclass adds a part of Python's grammar."""

    def __init__(self, function: FunctionType, reading: Reading) -> None:
        self.function = function
        self.reading = reading
        self.file = reading.sources[function.__code__.co_filename]
        self.facts: dict[Fact, None] = {}
        self.guarded = 0  # how many `try` blocks enclose the code

    @abstractmethod
    def value(self, expression: ast.expr, path: Path) -> Value: ...

    @abstractmethod
    def split(self, test: ast.expr, path: Path) -> Sides:
        """The paths on which the test is true, and those on which it is false."""

    @abstractmethod
    def call(self, call: ast.Call, path: Path) -> Value: ...

    @abstractmethod
    def assign(self, target: ast.expr, value: Value, path: Path) -> None: ...

    @abstractmethod
    def follow(
        self, function: FunctionType, args: list[Value], keywords: dict[str, Value], path: Path
    ) -> Value:
        """Read a function of the user's, for its result and its effects."""

    def place(self, part: ast.expr | ast.stmt) -> Place:
        return Place(self.file.path, part.lineno)

    def note(self, *facts: Fact) -> None:
        self.facts |= dict.fromkeys(facts)

    def is_sure(self, path: Path) -> bool:
        """An error here can happen, and nothing would catch it."""
        return bool(path.certainty) and not (path.idle or self.guarded)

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
        value = v.of_object(it)
        if isinstance(value[0], Const):
            return DATA if name in self.file.computed else value
        return value if isinstance(value[0], Object) or name not in self.file.changed else DATA
