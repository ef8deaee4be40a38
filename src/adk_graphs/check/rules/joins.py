"""A join that waits for a branch which was not taken."""

import heapq
from collections.abc import Iterator

from google.adk.workflow import START

from adk_graphs.check import values as v
from adk_graphs.check.flow import Flow
from adk_graphs.check.rule import Fault, rule


@rule
def starved_join(flow: Flow) -> Iterator[Fault]:
    """Some choice of routes feeds part of a `JoinNode`, which then never fires."""
    stories: dict[str, str] = {}
    for name in flow.nodes if flow.joins else ():
        choices = {choice.targets: choice for choice in flow.likely(name)}
        for targets, choice in choices.items():
            route = choice.outcome.route
            is_known = route not in v.DATA + v.OPAQUE and getattr(route, "hint", None) is not list
            # A route with no edge is the business of other rules, and a loop chooses again.
            if choice.label and is_known and not targets & flow.cycles.get(name, set()):
                for join, missing in _starved(flow, name, targets):
                    story = f"{', '.join(missing)} when {name} takes {choice.label}"
                    stories.setdefault(join, story)
    for join, story in stories.items():
        message = f"It never gets the output of {story}, so the run ends there, with no error."
        fix = "Let alternatives meet at an ordinary node, or join before routing."
        yield Fault(join, flow.nodes[join].at, message, fix)


def _starved(flow: Flow, router: str, taken: frozenset[str]) -> Iterator[tuple[str, list[str]]]:
    """Follow what cannot run after this choice, as far as the joins that lose only some inputs."""
    rank, lost = flow.rank, {router}
    due = sorted((rank[name], name) for name in set(flow.after[router]) - taken)
    while due:
        name = heapq.heappop(due)[1]
        inputs = {source for source in flow.before[name] if rank[source] < rank[name]}
        missing = inputs & lost - ({router} if name in taken else set())
        if name in lost or rank[name] < rank[router] or not missing:
            continue
        if missing == inputs:
            lost.add(name)
            for target in flow.after[name]:
                heapq.heappush(due, (rank[target], target))
        elif name in flow.joins and inputs - missing - {START.name}:
            yield name, sorted(missing)
