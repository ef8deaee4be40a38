"""A Workflow's edges, together with what its nodes do."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from enum import Enum
from functools import cached_property, reduce
from operator import or_
from typing import Any, NamedTuple

from google.adk import Workflow
from google.adk.agents import LlmAgent
from google.adk.workflow import DEFAULT_ROUTE, START, BaseNode, JoinNode

from adk_graphs.check import private
from adk_graphs.check import values as v
from adk_graphs.check.behaviour import Behaviour, Reader, converted
from adk_graphs.check.reading import Certainty, Outcome
from adk_graphs.check.reading.calls import reply_of
from adk_graphs.check.reading.conditions import can_equal
from adk_graphs.check.source import Place
from adk_graphs.check.values import Atom, Const, Special, Value
from adk_graphs.graphs import edges_of, nodes_of, routes_of


class Choice(NamedTuple):
    """Where a node can send the run."""

    label: str  # such as "'billing'"; empty if it is no choice
    targets: frozenset[str]
    outcome: Outcome


def emitted(outcome: Outcome) -> list[Atom]:
    """The routes, one by one. No route at all is an empty list."""
    route = outcome.route
    each = v.elements((route,)) if v.kind_of(route) is list else (route,)
    return [
        Const(atom.value.value, atom.at, atom.origin, atom.maybe)
        if isinstance(atom, Const) and isinstance(atom.value, Enum)
        else atom
        for atom in each
        if atom is not Special.UNSET and not v.is_none(atom)
    ]


def reach(
    start: Collection[str], links: Mapping[str, Collection[str]], avoid: str = ""
) -> set[str]:
    """The nodes at the end of one or more links."""
    reached, frontier = set[str](), list(start)
    while frontier:
        new = set(links.get(frontier.pop(), ())) - reached - {avoid}
        reached |= new
        frontier += new
    return reached


def cycles_in(
    after: Mapping[str, list[str]], before: Mapping[str, list[str]]
) -> dict[str, set[str]]:
    """For each node on a cycle, the nodes that it can go round with (Kosaraju's algorithm)."""
    finished, seen, stack = [], {START.name}, [(START.name, iter(after[START.name]))]
    while stack:
        if following := next((name for name in stack[-1][1] if name not in seen), None):
            seen.add(following)
            stack.append((following, iter(after[following])))
        else:
            finished.append(stack.pop()[0])
    found: dict[str, set[str]] = {}
    unsorted = dict(before)
    for name in reversed(finished):
        if name in unsorted:
            cycle = reach([name], unsorted) & unsorted.keys()
            found |= dict.fromkeys(cycle, cycle)
            for member in cycle | {name}:
                del unsorted[member]
    return found


class Flow:
    def __init__(
        self,
        workflow: Workflow,
        reader: Reader,
        incoming: Value,
        near: Place,
        parent: "tuple[Flow, str] | None" = None,
    ) -> None:
        self.workflow, self.parent, self.sources = workflow, parent, reader.reading.sources
        self.path: str = f"{parent[0].path}/{workflow.name}" if parent else workflow.name
        self.at = self.sources.named(workflow.name, near)
        self.supplied: set[str | None] = set()  # the state keys that something outside writes
        self.always: dict[str, list[str]] = defaultdict(list)
        self.routed: dict[str, dict[Any, list[str]]] = defaultdict(dict)
        self.after: dict[str, list[str]] = defaultdict(list)
        self.before: dict[str, list[str]] = defaultdict(list)
        for edge in edges_of(workflow):
            source, target = edge.from_node.name, edge.to_node.name
            if target not in self.after[source]:
                self.after[source].append(target)
                self.before[target].append(source)
            if edge.route is None:
                self.always[source].append(target)
            for route in routes_of(edge):
                self.routed[source].setdefault(route, []).append(target)
        self.cycles = cycles_in(self.after, self.before)
        self.rank = self._ranks()
        self.joins = {node.name for node in nodes_of(workflow) if isinstance(node, JoinNode)}
        self.nested: dict[str, Flow] = {}
        self.nodes: dict[str, Behaviour] = {}
        self.choices: dict[str, list[Choice]] = {}
        self._all = {node.name: node for node in nodes_of(workflow)}
        if workflow.input_schema:
            incoming = converted(incoming, str) if workflow.input_schema is str else v.DATA
        self.choices[START.name] = self._choices(START.name, [Outcome(self.at, incoming)])
        for name in list(self.rank)[1:]:
            self.nodes[name] = self._read(self._all[name], reader)
            self.choices[name] = self._choices(name, self.nodes[name].outcomes)

    def _ranks(self) -> dict[str, int]:
        """Every edge leads to a higher rank, unless it closes a cycle."""
        ranks: dict[str, int] = {}
        waiting = {START.name: set[str]()}  # each node that has been met, and what it waits for
        ready = [START.name]
        while waiting:
            name = ready.pop() if ready else self._head_of_cycle(waiting)
            ranks[name] = len(ranks)
            del waiting[name]
            for target in reversed([t for t in self.after[name] if t not in ranks]):
                if target not in waiting:
                    waiting[target] = set(self.before[target])
                waiting[target].discard(name)
                ready += [] if waiting[target] else [target]
        return ranks

    def _head_of_cycle(self, waiting: dict[str, set[str]]) -> str:
        """A node that waits only for what follows it, and by choice only for routes."""
        by_choice = sorted(waiting, key=lambda n: any(n in self.always[s] for s in waiting[n]))
        heads = (name for name in by_choice if waiting[name] <= self.cycles.get(name, set()))
        return next(heads, by_choice[0])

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
        if schema := getattr(self._all[source], "output_schema", None):
            plain = isinstance(self._all[source], LlmAgent) or not v.is_model(schema)
            outputs = (
                outputs if plain else [tuple(map(v.dumped, converted(x, schema))) for x in outputs]
            )
        return v.handed_on(v.union(outputs)) or v.DATA

    def _choices(self, name: str, outcomes: list[Outcome]) -> list[Choice]:
        edges, choices = self.routed[name], []
        for outcome in outcomes:
            atoms, route = emitted(outcome), outcome.route
            known = v.constants(tuple(atoms))
            possible = [r for r in edges if any(can_equal(atom, r) for atom in atoms)]
            options: list[list[Any]]
            if not edges:
                options = [[]]
            elif known is not None and (
                v.kind_of(route) is not list
                or (isinstance(route, v.Items) and route.exact and len(known) == len(route.items))
            ):
                options = [known]
            elif isinstance(route, v.Items) and not route.filtered:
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
        return self.sources.edge(route, self.routed[name][route][0], self.at) or self.nodes[name].at

    def only_loops_back(self, name: str) -> bool:
        """Its every edge goes round a cycle, so the way out is to take none."""
        return name in self.cycles and self.cycles[name].issuperset(self.after[name])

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
    def _beside(self) -> dict[str, int]:
        """For each node, what the other branches of the forks above it can run."""
        found = dict.fromkeys(self.rank, 0)
        for _, targets in self.forks:
            for order in (targets, targets[::-1]):
                others = 0
                for target in order:
                    found[target] |= others & ~self._below[target]
                    others |= self._below[target]
        above = dict.fromkeys(self.rank, 0)
        for name in self.rank:
            found[name] &= ~(above[name] | self._below[name])
            for target in set[str]().union(*self.ahead[name]):
                found[target] |= found[name]
                above[target] |= above[name] | self.bit(name)
        return found

    def has_company(self, name: str) -> bool:
        """Another node can run at the same time as this one."""
        return bool(self._beside[name])

    def is_beside(self, name: str, other: str) -> bool:
        return bool(self._beside[name] & self.bit(other))

    @cached_property
    def writers(self) -> dict[str | None, list[str]]:
        """The nodes that write each state key. Under None are those whose keys are not known."""
        found = defaultdict(list)
        for name, node in self.nodes.items():
            for key in node.writes:
                found[key].append(name)
        return dict(found)

    def may_have(self, key: str | None) -> bool:
        """Some node writes this key, whenever it runs, or something outside does."""
        here = key in self.writers or key in self.supplied
        return here or bool(self.parent and self.parent[0].may_have(key))
