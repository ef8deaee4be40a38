"""An account of one node: what it takes, emits, reads and writes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from google.adk.workflow import BaseNode

from adk_graphs.check.facts import Fact, Pauses, Runs, Writes
from adk_graphs.check.reading import Outcome
from adk_graphs.check.values import Value
from adk_graphs.source import Place

F = TypeVar("F", bound=Fact)


@dataclass
class Behaviour:
    node: BaseNode
    at: Place
    outcomes: list[Outcome]
    facts: list[Fact] = field(default_factory=list)
    takes: Any = None  # the type that ADK checks its input against
    node_input: Value = ()  # if it has a parameter of that name
    uses_input: bool = False
    inner: "Behaviour | None" = None  # of a parallel worker
    children: "list[Behaviour]" = field(default_factory=list)  # that it runs itself
    started_by: Runs | None = None

    def noted(self, kind: type[F]) -> list[F]:
        return [fact for fact in self.facts if isinstance(fact, kind)]

    def family(self) -> "Iterator[Behaviour]":
        yield self
        for member in [*self.children, *filter(None, [self.inner])]:
            yield from member.family()

    @property
    def writes(self) -> set[str | None]:
        """State keys. None stands for keys that are not known."""
        keys = {fact.key for member in self.family() for fact in member.noted(Writes)}
        return keys | {getattr(m.node, "output_key", None) or "" for m in self.family()} - {""}

    @property
    def pauses(self) -> bool:
        """It may stop for a person."""
        return any(
            member.noted(Pauses)
            or getattr(member.node, "mode", None) == "task"
            or getattr(member.node, "require_confirmation", False)
            or getattr(member.node, "auth_config", None)
            for member in self.family()
        )
