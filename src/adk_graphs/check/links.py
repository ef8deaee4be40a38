"""A Workflow's edges: what follows what, in which order, and in which cycles."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from google.adk import Workflow
from google.adk.workflow import START

from adk_graphs.graphs import edges_of, routes_of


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


def _in_order(after: Mapping[str, list[str]]) -> list[str]:
    """Every edge leads to a later node, unless it closes a cycle."""
    finished, seen, stack = [], {START.name}, [(START.name, reversed(after[START.name]))]
    while stack:
        if following := next((name for name in stack[-1][1] if name not in seen), None):
            seen.add(following)
            stack.append((following, reversed(after[following])))
        else:
            finished.append(stack.pop()[0])
    return finished[::-1]


def _cycles(order: Iterable[str], before: Mapping[str, list[str]]) -> dict[str, set[str]]:
    """For each node on a cycle, the nodes that it can go round with (Kosaraju's algorithm)."""
    found: dict[str, set[str]] = {}
    unsorted = dict(before)
    for name in order:
        if name in unsorted:
            cycle = reach([name], unsorted) & unsorted.keys()
            found |= dict.fromkeys(cycle, cycle)
            for member in cycle | {name}:
                del unsorted[member]
    return found


class Links:
    def __init__(self, workflow: Workflow) -> None:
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
        self.rank = {name: n for n, name in enumerate(_in_order(self.after))}
        self.cycles = _cycles(self.rank, self.before)

    def only_loops_back(self, name: str) -> bool:
        """Its every edge goes round a cycle, so the way out is to take none."""
        return name in self.cycles and self.cycles[name].issuperset(self.after[name])
