"""What can be noticed in a node's code. The rules work from these."""

import ast
from dataclasses import dataclass
from typing import Any, Literal

from adk_graphs.check.values import Atom, Object, Value
from adk_graphs.source import Definition, Place


@dataclass(frozen=True)
class Fact:
    at: Place


@dataclass(frozen=True)
class Follows(Fact):
    definition: Definition  # of the node's function, or of one that it calls


@dataclass(frozen=True)
class Writes(Fact):
    key: str | None = None  # in state. None is a key that is not known


@dataclass(frozen=True)
class Reads(Fact):
    key: str | None = None
    required: bool = False  # a missing key raises
    by: Literal["code", "parameter", "instruction"] = "code"
    hint: Any = None


@dataclass(frozen=True)
class Runs(Fact):
    child: Object | None  # through ctx.run_node. None is a child that is not known
    given: Value


@dataclass(frozen=True)
class Pauses(Fact):
    ids: Value  # empty if ADK makes one up
    answer: Value


@dataclass(frozen=True)
class ReadsAnswer(Fact):
    id: str = ""
    required: bool = False  # a missing answer raises


@dataclass(frozen=True)
class ActsAfterPause(Fact):
    how: Literal["effect", "state", "answer"]


@dataclass(frozen=True)
class Builds(Fact):
    code: ast.AST  # which does nothing until its value is handed on
    what: Literal["event", "coroutine", "return"]


@dataclass(frozen=True)
class TakesData(Fact):
    call: ast.Call  # which awaits none of its arguments


@dataclass(frozen=True)
class Misreads(Fact):
    use: str  # such as ".topic" or "['topic']"
    value: Atom


@dataclass(frozen=True)
class Lacks(Fact):
    owner: type  # one of ADK's classes
    name: str


@dataclass(frozen=True)
class Changes(Fact):
    """It changes a list, a dict or another object."""


@dataclass(frozen=True)
class Raises(Fact):
    """It has a `raise`."""
