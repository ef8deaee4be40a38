"""Fan-outs and cycles."""

from collections.abc import Iterator
from functools import reduce
from operator import and_, or_
from typing import Any

from google.adk.workflow import START

from adk_graphs.check import values as v
from adk_graphs.check.facts import Changes, Raises, Reads
from adk_graphs.check.flow import Flow
from adk_graphs.check.links import reach
from adk_graphs.check.rule import Fault, rule


@rule
def missing_join(flow: Flow) -> Iterator[Fault]:
    """Parallel branches meet at an ordinary node, which runs once for each."""
    for name, fork in _meetings(flow).items():
        if not (_is_gate(flow, name) or _only_shows_its_input(flow, name)):
            message = f"Several of the branches after {fork} reach it, so it runs once for each."
            yield Fault(name, flow.nodes[name].at, message, "Put a JoinNode before it.")


@rule
def endless_cycle(flow: Flow) -> Iterator[Fault]:
    """No route that a cycle's nodes emit leads out of it."""
    stuck = {
        name
        for name, node in flow.nodes.items()
        # A cycle that waits for a person is a conversation, and a router may leave by raising.
        if flow.choices[name]
        and not (node.pauses or getattr(node.node, "mode", None) == "chat")
        and not (node.noted(Raises) and flow.routed[name])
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


def _is_gate(flow: Flow, name: str) -> bool:
    """It may stop, and looks at something that each arrival changes, to go on after the last."""
    node = flow.nodes[name]
    if node.node.wait_for_output and not hasattr(node.node, "mode"):
        return True
    keys = {read.key for read in node.noted(Reads)}
    writers = [w for key in [*keys, None] for w in flow.writers.get(key, []) if keys]
    late = any(not all(flow.leads_to(writer, s) for s in flow.before[name]) for writer in writers)
    may_stop = flow.routed[name] and frozenset() in flow.ahead[name]
    return bool(may_stop and (late or None in keys or node.noted(Changes)))


def _only_shows_its_input(flow: Flow, name: str) -> bool:
    """A last node that takes `Any` and only sends a message is there to show each arrival."""
    node = flow.nodes[name]
    speaks = all(outcome.said and outcome.output == v.NONE for outcome in node.outcomes)
    return node.takes is Any and speaks and not (node.writes or flow.after[name])


def _meetings(flow: Flow) -> dict[str, str]:
    """Each node where two parallel branches first meet with no join, and where they began."""
    certain: dict[str, int] = {}  # as bits: what follows a node before a join, by any route
    for name in reversed(flow.rank):
        onward = [targets - flow.joins for targets in flow.ahead[name] if targets]
        each = [reduce(or_, map(certain.__getitem__, targets), 0) for targets in onward]
        certain[name] = flow.bit(name) | (reduce(and_, each) if each else 0)
    # For each join that no route leads to, the nodes that it waits for.
    inputs = {
        join: sum(map(flow.bit, flow.before[join]))
        for join in sorted(flow.joins, key=flow.rank.__getitem__)
        if all(join in flow.always[source] for source in flow.before[join])
    }
    found, names = {}, list(flow.rank)
    for fork, starts in flow.forks:
        reached = [certain[start] for start in starts if start not in flow.joins]
        once = reduce(or_, reached, flow.bit(fork))
        reached += [certain[join] for join, bits in inputs.items() if once & bits == bits]
        once = twice = 0
        for bits in reached:
            once, twice = once | bits, twice | once & bits
        while twice:
            first = names[(twice & -twice).bit_length() - 1]
            found[first], twice = fork.replace(START.name, "START"), twice & ~certain[first]
    return found
