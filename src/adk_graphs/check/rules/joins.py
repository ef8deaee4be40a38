"""A join that waits for a branch which was not taken."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

from google.adk.workflow import START

from adk_graphs.check.flow import Choice, Flow, reach
from adk_graphs.check.rule import Fault, rule

MAX_MOMENTS = 5_000  # for each join; past that, nothing is said about it


@rule
def starved_join(flow: Flow) -> Iterator[Fault]:
    """Some choice of routes feeds part of a `JoinNode`, which then never fires."""
    if not flow.joins:
        return
    runs = _Runs(flow)
    for join in sorted(flow.joins):
        if story := runs.starving(join):
            message = f"It never gets the output of {story}, so the run ends there, with no error."
            fix = "Let alternatives meet at an ordinary node, or join before routing."
            yield Fault(join, flow.nodes[join].at, message, fix)


class _Moment(NamedTuple):
    """The nodes that are due to run, and the (join, predecessor) pairs that have met."""

    due: frozenset[str]
    arrived: frozenset[tuple[str, str]]
    fired: bool  # the join under study has run, and nothing has come round to it since


class _Runs:
    def __init__(self, flow: Flow) -> None:
        self.flow = flow
        self.inputs = {join: set(flow.before[join]) - {START.name} for join in flow.joins}
        self.looping = {j: self.inputs[j] & flow.cycles.get(j, set()) for j in flow.joins}
        self.options = {}
        for name in flow.rank:
            each = {choice.targets: choice for choice in flow.likely(name)}
            # A route with no edge is the business of other rules.
            self.options[name] = [c for c in each.values() if c.targets] or list(each.values())

    def starving(self, join: str) -> str | None:
        """Play every choice of routes, looking for a run that ends with the join half fed."""
        first, relevant = self._region(join)
        if not any(self.flow.routed[name] for name in relevant):
            return None
        start = _Moment(frozenset([first]), frozenset(), False)
        stories: dict[_Moment, tuple[tuple[str, Choice], ...]] = {start: ()}
        stack = [start]
        while stack and len(stories) < MAX_MOMENTS:
            moment = stack.pop()
            if not moment.due:
                come = {source for target, source in moment.arrived if target == join}
                if come and not moment.fired:
                    return self._told(self.inputs[join] - come, stories[moment])
                continue
            # By rank, one branch is played out before the next, and their choices do not multiply.
            name = min(moment.due, key=self.flow.rank.__getitem__)
            for choice in self.options[name]:
                following = self._step(moment, name, choice.targets & relevant, join)
                if following not in stories:
                    stories[following] = stories[moment] + ((name, choice),) * bool(choice.label)
                    stack.append(following)
        return None

    def _region(self, join: str) -> tuple[str, set[str]]:
        """The last node that every way to the join passes once, and the nodes from there on."""
        rank, seen, due = self.flow.rank, {join}, [(0, join)]
        while True:
            name = heapq.heappop(due)[1]
            if not due and name != join and name not in self.flow.cycles:
                return name, seen
            for source in set(self.flow.before[name]) - seen:
                seen.add(source)
                heapq.heappush(due, (-rank[source], source))

    def _step(self, moment: _Moment, name: str, targets: frozenset[str], studied: str) -> _Moment:
        due, arrived, fired = set(moment.due - {name}), set(moment.arrived), moment.fired
        for target in targets:
            if target not in self.inputs:
                due.add(target)
                continue
            arrived.add((target, name))
            if target == studied and name in self.looping[target]:
                fired = False
            if all((target, source) in arrived for source in self.inputs[target]):
                # As in ADK: a join in a loop waits again only for what the loop can reach.
                arrived -= {(target, s) for s in self.looping[target] or self.inputs[target]}
                due.add(target)
                fired |= target == studied
        return _Moment(frozenset(due), frozenset(arrived), fired)

    def _told(self, missing: set[str], story: tuple[tuple[str, Choice], ...]) -> str:
        """What is missing and why, without the choices that made no difference."""
        leading, leads_to = reach(missing, self.flow.before), self.flow.leads_to
        decisive = [
            (name, choice)
            for name, choice in story
            if name in missing
            or (
                name in leading and not any(leads_to(t, m) for t in choice.targets for m in missing)
            )
        ]
        turns = [f"{name} takes {choice.label}" for name, choice in decisive or story[-1:]]
        return ", ".join(sorted(missing)) + (f" when {' and '.join(turns)}" if turns else "")
