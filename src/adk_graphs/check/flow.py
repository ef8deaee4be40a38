"""A Workflow's edges, together with what its nodes do."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, reduce
from operator import or_
from typing import Any, NamedTuple

from google.adk import Workflow
from google.adk.agents import LlmAgent
from google.adk.workflow import DEFAULT_ROUTE, START, BaseNode, JoinNode

from adk_graphs.check import private
from adk_graphs.check import values as v
from adk_graphs.check.behaviour import Behaviour
from adk_graphs.check.comments import EVERY_RULE, comments_in
from adk_graphs.check.fitting import converted
from adk_graphs.check.links import Links
from adk_graphs.check.nodes import Reader, handed_on
from adk_graphs.check.reading import Certainty, Outcome
from adk_graphs.check.reading.adk import reply_of
from adk_graphs.check.values import Atom, Special, Value
from adk_graphs.graphs import nodes_of
from adk_graphs.source import Place


class Choice(NamedTuple):
    """Where a node can send the run."""

    label: str  # such as "'billing'"; empty if it is no choice
    targets: frozenset[str]
    outcome: Outcome


def emitted(outcome: Outcome) -> list[Atom]:
    """The routes, one by one. No route at all is an empty list."""
    route = outcome.route
    each = v.elements((route,)) if v.kind_of(route) is list else (route,)
    return [atom for atom in each if atom is not Special.UNSET and not v.is_none(atom)]


class Flow(Links):
    def __init__(
        self,
        workflow: Workflow,
        reader: Reader,
        incoming: Value,
        near: Place,
        parent: "tuple[Flow, str] | None" = None,
    ) -> None:
        super().__init__(workflow)
        self.workflow, self.parent, self.sources = workflow, parent, reader.reading.sources
        self.replies = reader.reading.state
        self.path: str = f"{parent[0].path}/{workflow.name}" if parent else workflow.name
        self.at = self.sources.named(workflow.name, near)
        self.supplied: set[str | None] = set()  # the state keys that something outside writes
        self.joins = {node.name for node in nodes_of(workflow) if isinstance(node, JoinNode)}
        self.nested: dict[str, Flow] = {}
        self.host: Behaviour | None = None  # the agent that has this graph as a tool
        self.nodes: dict[str, Behaviour] = {}
        self.choices: dict[str, list[Choice]] = {}
        self._all = {node.name: node for node in nodes_of(workflow)}
        if workflow.input_schema:
            incoming = converted(incoming, str) if workflow.input_schema is str else v.DATA
        self.choices[START.name] = self._choices(START.name, [Outcome(self.at, incoming)])
        for name in list(self.rank)[1:]:
            self.nodes[name] = self._read(self._all[name], reader)
            self.choices[name] = self._choices(name, self.nodes[name].outcomes)

    def _read(self, node: BaseNode, reader: Reader) -> Behaviour:
        inputs = {source: self._handed(source, node.name) for source in self.before[node.name]}
        incoming = (v.Record(inputs),) if node.name in self.joins else v.union(inputs.values())
        inner = private.worker_in(node) or node
        if not isinstance(inner, Workflow):
            return reader.behaviour(node, incoming, self.at)
        given = converted(incoming, node.input_schema) if inner is node else v.DATA
        flow = self.nested[node.name] = Flow(inner, reader, given, self.at, (self, node.name))
        last = [name for name in flow.nodes if not flow.after[name]]
        outcomes = [
            Outcome(outcome.at, outcome.output, certainty=outcome.certainty, said=outcome.said)
            for name in last
            for outcome in flow.nodes[name].outcomes
            # Where there are several last nodes, another may give the output.
            if len(last) == 1 or not all(map(v.is_none, outcome.output))
        ]
        if inner is not node or node.output_schema or not outcomes:
            outcomes = [Outcome(flow.at, v.DATA, certainty=Certainty.DOUBTFUL)]
        children = list(flow.nodes.values())
        return Behaviour(node, flow.at, outcomes, takes=node.input_schema, children=children)

    def _handed(self, source: str, target: str) -> Value:
        if source not in self.choices:  # it comes round a cycle, and has not been read yet
            node = self._all[source]
            return reply_of(node) if isinstance(node, LlmAgent) else v.DATA
        outputs = [c.outcome.output for c in self.likely(source) if target in c.targets]
        return handed_on(self._all[source], v.union(outputs))

    def _choices(self, name: str, outcomes: list[Outcome]) -> list[Choice]:
        edges, choices = self.routed[name], []
        for outcome in outcomes:
            atoms, route = emitted(outcome), outcome.route
            known = v.constants(tuple(atoms))
            possible = [r for r in edges if any(v.can_equal(atom, r) for atom in atoms)]
            options: list[list[Any]]
            if not edges:
                options = [[]]
            elif known is not None and v.kind_of(route) is not list:
                options = [known]
            elif isinstance(route, v.Items) and not v.is_free(tuple(atoms)):
                options = [possible]
            else:
                options = [*([r] for r in possible if r != DEFAULT_ROUTE), []]
            for routes in options:
                taken = [r for r in routes if r in edges and r != DEFAULT_ROUTE]
                targets = [t for r in taken or [DEFAULT_ROUTE] for t in edges.get(r, [])]
                label = " and ".join(map(repr, taken)) or ("DEFAULT_ROUTE" if targets else "")
                choices.append(Choice(label, frozenset(targets + self.always[name]), outcome))
        return choices

    def likely(self, name: str) -> list[Choice]:
        return [choice for choice in self.choices[name] if choice.outcome.certainty]

    def flows(self) -> "Iterator[Flow]":
        yield self
        for flow in self.nested.values():
            yield from flow.flows()

    def members(self) -> Iterator[tuple[str, Behaviour]]:
        """Each node, then those that it runs itself, other than a nested graph's."""
        for name, behaviour in self.nodes.items():
            if name not in self.nested:
                yield from ((name, member) for member in behaviour.family())

    def routers(self) -> Iterator[tuple[str, Behaviour, dict[Any, list[str]]]]:
        """The nodes with an edge that only a route can take."""
        for name, behaviour in self.nodes.items():
            if self.routed[name].keys() - {DEFAULT_ROUTE}:
                yield name, behaviour, self.routed[name]

    def edge_place(self, name: str, route: Any) -> Place:
        """The route's first mention after the Workflow's name, where its edges usually are."""
        lines = self.sources[self.at.file].strings.get(route, [])
        later = [line for line in lines if line >= self.at.line]
        return Place(self.at.file, min(later)) if later else self.nodes[name].at

    @cached_property
    def ahead(self) -> dict[str, list[frozenset[str]]]:
        """For each node, the sets of nodes that it can start, leaving out the edges of cycles."""
        found = {}
        for name, rank in self.rank.items():
            sets = dict.fromkeys(choice.targets for choice in self.likely(name))
            onward = [frozenset(t for t in targets if self.rank[t] > rank) for targets in sets]
            found[name] = [now for now, was in zip(onward, sets, strict=True) if now or not was]
        return found

    def bit(self, name: str) -> int:
        """Sets of nodes are kept as bits, since a long graph has a large one for each node."""
        return 1 << self.rank[name]

    @cached_property
    def _below(self) -> dict[str, int]:
        found: dict[str, int] = {}
        for name in reversed(self.rank):
            onward = (found[target] for each in self.ahead[name] for target in each)
            found[name] = reduce(or_, onward, self.bit(name))
        return found

    def leads_to(self, name: str, other: str) -> bool:
        """The other is this node, or can follow it without going round a cycle."""
        return bool(self._below[name] & self.bit(other))

    @cached_property
    def forks(self) -> list[tuple[str, list[str]]]:
        """Each node that starts several at once, with those that it starts."""
        return [
            (name, sorted(targets, key=self.rank.__getitem__))
            for name, sets in self.ahead.items()
            for targets in sets
            if len(targets) > 1
        ]

    @cached_property
    def writers(self) -> dict[str | None, list[str]]:
        """The nodes that write each state key. Under None are those whose keys are not known."""
        found = defaultdict(list)
        for name, node in self.nodes.items():
            for key in node.writes:
                found[key].append(name)
        return dict(found)

    @cached_property
    def written(self) -> list[str]:
        """The keys that some node writes, whenever it runs, or that something outside does."""
        outer = self.parent[0].written if self.parent else []
        return sorted({key for key in [*self.writers, *self.supplied, *outer] if key})

    def may_have(self, key: str | None) -> bool:
        here = key in self.writers or key in self.supplied
        return here or bool(self.parent and self.parent[0].may_have(key))

    def is_silenced(self, rule: str, name: str, at: Place) -> bool:
        """By a comment at this place, or where the node is defined."""
        return any(
            comments_in(self.sources[file].data).silenced.get(line, set()) & {rule, EVERY_RULE}
            for file, line in [at, self.nodes[name].at if name in self.nodes else at]
        )
