"""Fan-outs and cycles."""

import heapq
from collections.abc import Iterator
from functools import reduce
from itertools import combinations
from operator import and_, or_
from typing import Any

from google.adk.workflow import START

from adk_graphs.check import values as v
from adk_graphs.check.flow import Flow, reach
from adk_graphs.check.rule import Fault, rule

_OUTPUT = "<output>"  # stands for a node after all those that end the graph with an output


@rule
def missing_join(flow: Flow) -> Iterator[Fault]:
    """Parallel branches meet at an ordinary node, which runs once for each."""
    for name, one, other in _meetings(flow):
        if name == _OUTPUT or _only_shows_its_input(flow, name):
            continue
        node = flow.nodes[name]
        # It may count its arrivals, and go on only after the last.
        is_gate = node.node.wait_for_output and not hasattr(node.node, "mode")
        if not (is_gate or (flow.routed[name] and frozenset() in flow.ahead[name])):
            first, second = sorted(source.replace(START.name, "START") for source in (one, other))
            message = f"It runs once after {first} and again after {second}."
            yield Fault(name, node.at, message, "Put a JoinNode before it.")


@rule
def two_last_outputs(flow: Flow) -> Iterator[Fault]:
    """Two parallel branches each end with an output."""
    for name, one, other in _meetings(flow):
        if name == _OUTPUT:
            message = f"It and {one} both end the graph with an output, so the run raises"
            fix = "Lead them to a JoinNode, or let only one have an output."
            yield Fault(other, flow.nodes[other].at, f"{message} after both have acted.", fix)


@rule
def chat_agent_with_successor(flow: Flow) -> Iterator[Fault]:
    """An agent with `mode="chat"` has a next node."""
    for name, node in flow.nodes.items():
        routes = any(outcome.route is not v.Special.UNSET for outcome in node.outcomes)
        if getattr(node.node, "mode", None) == "chat" and flow.after[name] and not routes:
            message = f"A chat agent never hands on, so {flow.after[name][0]} never runs."
            yield Fault(name, node.at, message, 'Use mode="task", which ends when its job is done.')


@rule
def endless_cycle(flow: Flow) -> Iterator[Fault]:
    """No route that a cycle's nodes emit leads out of it."""
    stuck = {
        name
        for name, node in flow.nodes.items()
        # A cycle that waits for a person is a conversation, and a router may leave by raising.
        if flow.choices[name] and not (node.waits or (node.noted("raises") and flow.routed[name]))
    }
    due = list(stuck)
    while due:
        name = due.pop()
        if name in stuck and any(not choice.targets & stuck for choice in flow.choices[name]):
            stuck.remove(name)
            due += flow.before[name]
    links = {n: {t for c in flow.choices[n] for t in c.targets & stuck} for n in stuck}
    for name in sorted(stuck, key=flow.rank.__getitem__):
        if name in stuck and flow.routed[name] and name in (cycle := reach([name], links)):
            stuck -= cycle
            message = "Whatever it emits, the run comes round to it again, so the cycle never ends."
            yield Fault(name, flow.nodes[name].at, message, "Count the rounds, and route out.")


@rule
def unsaved_count(flow: Flow) -> Iterator[Fault]:
    """A cycle's router reads a count from state, and nothing in the cycle stores it."""
    for name, node, _ in flow.routers():
        if name not in flow.cycles or flow.may_have(None):
            continue
        stuck = {key: at for _, key, at in node.noted("counts") if not flow.may_have(key)}
        # A count that is set before the cycle is stuck too, if nothing that is read ever changes.
        read = {note.subject for note in node.noted("needs") + node.noted("consults")}
        read |= node.parameters.keys() | node.defaulted
        if None not in read and not any(
            flow.cycles[name].intersection(flow.writers.get(key, ())) for key in read
        ):
            stuck = {key: at for _, key, at in node.noted("adds one") if key in read} | stuck
        for key, at in stuck.items():
            message = f"Nothing in the cycle stores {key!r}, so it is the same in every round."
            yield Fault(name, at, message, f"Store the count in ctx.state[{key!r}].")


def _ends_with_output(flow: Flow, name: str) -> bool:
    outputs = [atom for choice in flow.likely(name) for atom in choice.outcome.output]
    known = [atom for atom in outputs if atom is not v.Special.OPAQUE and not v.is_none(atom)]
    is_chat = getattr(flow.nodes[name].node, "mode", None) == "chat"
    return not flow.after[name] and bool(known) and not is_chat


def _only_shows_its_input(flow: Flow, name: str) -> bool:
    """A last node that takes `Any` and only sends a message is there to show each arrival."""
    node = flow.nodes[name]
    speaks = all(outcome.said and outcome.output == v.NONE for outcome in node.outcomes)
    return node.takes is Any and speaks and not (node.notes or flow.after[name])


def _meetings(flow: Flow) -> list[tuple[str, str, str]]:
    """Each node, other than a join, where two parallel branches meet, and where they come from."""
    rank = flow.rank | {_OUTPUT: len(flow.rank)}
    onward: dict[str, list[frozenset[str]]] = flow.ahead | {_OUTPUT: []}
    onward |= {name: [frozenset([_OUTPUT])] for name in flow.nodes if _ends_with_output(flow, name)}
    certain: dict[str, int] = {}  # as bits: what follows a node whichever edges are taken
    for name in reversed(rank):
        each = [reduce(or_, (certain[t] for t in targets)) for targets in onward[name] if targets]
        certain[name] = 1 << rank[name] | (reduce(and_, each) if each else 0)
    always = certain[START.name]
    found: dict[str, tuple[str, str]] = {}
    for fork, starts in flow.forks:
        sure = reduce(or_, (certain[start] for start in starts), flow.bit(fork))
        # For each node that is due: the branches, as bits, that come by each of its edges.
        arrivals = {start: {fork: 1 << n} for n, start in enumerate(starts)}
        due = sorted((rank[start], start) for start in starts)
        while len(due) > 1 or (due and len(arrivals[due[0][1]]) > 1):
            name = heapq.heappop(due)[1]
            branches = arrivals.pop(name)
            if name in flow.joins:
                sources = flow.before[name]
                inside = [s for s in sources if s in branches and sure & flow.bit(s)]
                outside = [
                    s for s in sources if not flow.leads_to(fork, s) and always & flow.bit(s)
                ]
                chosen = any(
                    name not in targets for s in sources if s != fork for targets in onward[s]
                )
                if chosen or len(inside + outside) < len(sources):
                    continue  # it may never fire
            elif sure >> rank[name] & 1 and (pair := _apart(branches)):
                found.setdefault(name, pair)
            together = reduce(or_, branches.values())
            for target in set[str]().union(*onward[name]):
                if target not in arrivals:
                    heapq.heappush(due, (rank[target], target))
                arrivals.setdefault(target, {})[name] = together
    return [(name, *pair) for name, pair in found.items()]


def _apart(branches: dict[str, int]) -> tuple[str, str] | None:
    """Two edges that have no branch in common, and so are not alternatives."""
    sources = {bits: source for source, bits in branches.items()}
    return next(((sources[a], sources[b]) for a, b in combinations(sources, 2) if not a & b), None)
