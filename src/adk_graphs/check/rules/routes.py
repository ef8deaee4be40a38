"""Routes that match no edge, and edges that match no route."""

from collections.abc import Iterator
from typing import Any

from google.adk.agents import LlmAgent
from google.adk.workflow import DEFAULT_ROUTE

from adk_graphs.check import values as v
from adk_graphs.check.behaviour import Behaviour
from adk_graphs.check.facts import Pauses
from adk_graphs.check.flow import Flow, emitted
from adk_graphs.check.links import reach
from adk_graphs.check.reading import Certainty, Outcome
from adk_graphs.check.rule import Fault, is_slip, letters, nearest, rule
from adk_graphs.check.values import Const

_ENDS = "the run ends there, with no error"
_NOT_A_FALLBACK = "{!r} is an ordinary key. For a fallback, use DEFAULT_ROUTE."
_ADD_A_ROUTER = "After it, add a function that returns Event(route=...)."


@rule
def agent_as_router(flow: Flow) -> Iterator[Fault]:
    """An agent has routed edges, but its reply is never a route."""
    for name, node, edges in flow.routers():
        if isinstance(node.node, LlmAgent) and _never_routes(node):
            message = f"An agent's reply is not a route, so {_untaken(edges)}."
            yield Fault(name, node.at, message, _ADD_A_ROUTER)


@rule
def never_routes(flow: Flow) -> Iterator[Fault]:
    """A node has routed edges, but never sets a route."""
    for name, node, edges in flow.routers():
        if not isinstance(node.node, LlmAgent) and _never_routes(node):
            fix = "Return Event(route=...): a plain value is only an output."
            if name in flow.nested or name in flow.joins or node.inner:
                fix = _ADD_A_ROUTER
            elif node.noted(Pauses):
                fix = "The answer to its pause is only an output. Route on it in the next node."
            yield Fault(name, node.at, f"It never sets a route, so {_untaken(edges)}.", fix)


@rule
def route_without_edge(flow: Flow) -> Iterator[Fault]:
    """A route matches no edge, and either the run ends in silence or it looks like a typo."""
    for name, node, edges in flow.routers():
        dead, seen = _dead_edges(node, edges), set(edges)
        ends = not (DEFAULT_ROUTE in edges or flow.always[name])
        result = "it takes the fallback" if DEFAULT_ROUTE in edges else "it leads nowhere"
        for outcome, route in _known_routes(node):
            if route.value in seen or _taken_earlier(flow, name, route):
                continue
            slips = [edge for edge in edges.keys() - {DEFAULT_ROUTE} if is_slip(route.value, edge)]
            meant = nearest(route.value, dead) or slips
            if meant or (ends and not _is_ending(flow, name, outcome)):
                seen.add(route.value)
                message = f"The route {route.value!r} has no edge, so {_ENDS if ends else result}."
                fix = f"Did you mean {meant[0]!r}?" if meant else "Add one, or a DEFAULT_ROUTE."
                yield Fault(name, outcome.routed_at or node.at, message, fix)


@rule
def edge_never_taken(flow: Flow) -> Iterator[Fault]:
    """An edge waits for a route that its node never emits."""
    for name, node, edges in flow.routers():
        spare = [route.value for _, route in _known_routes(node) if route.value not in edges]
        for route in [] if _never_routes(node) else _dead_edges(node, edges):
            fix = "Emit that route, or remove the edge."
            if _poses_as_fallback(route) and DEFAULT_ROUTE not in edges:
                fix = _NOT_A_FALLBACK.format(route)
            elif meant := nearest(route, spare):
                fix = f"Did you mean {meant[0]!r}, which it does emit?"
            message = f"It never emits {route!r}, so the edge to {edges[route][0]} is never taken."
            yield Fault(name, flow.edge_place(name, route), message, fix)


@rule
def no_fallback(flow: Flow) -> Iterator[Fault]:
    """A route comes from a user's or a model's text, or may be missing, with no `DEFAULT_ROUTE`."""
    files = [flow.sources[path] for path in flow.sources.paths]
    for name, node, edges in flow.routers():
        if DEFAULT_ROUTE in edges or flow.always[name] or _never_routes(node):
            continue
        posing = [route for route in edges if _poses_as_fallback(route)]
        mentions = [n for r in posing for f in files for n in f.strings.get(r, [])]
        fix = _NOT_A_FALLBACK.format(posing[0]) if posing else "Add a DEFAULT_ROUTE edge."
        for outcome in (outcome for outcome in node.outcomes if outcome.certainty):
            routes = tuple(emitted(outcome))
            if v.is_free(routes):
                message = f"Its route is free text. When that matches no edge, {_ENDS}."
            elif isinstance(node.node, LlmAgent):
                if outcome.falls_off and not flow.only_loops_back(name):
                    message = f"Only a tool sets its route. If the model calls none, {_ENDS}."
                    yield Fault(name, node.at, message, fix)
                continue
            elif not routes and _forgets_to_route(flow, name, outcome):
                message = f"It can finish without a route. Then {_ENDS}."
            elif v.constants(routes) is None and len(mentions) == 1:  # nothing emits that word
                message = f"When its route matches no edge, {_ENDS}."
            else:
                continue
            if not _is_ending(flow, name, outcome):
                yield Fault(name, outcome.routed_at or outcome.at, message, fix)
                break


@rule
def route_ignored(flow: Flow) -> Iterator[Fault]:
    """A node chooses between routes, but none of its edges has one."""
    routing = {node.at for name, node in flow.nodes.items() if flow.routed[name]}
    for name, node in flow.nodes.items():
        known = _known_routes(node)
        routes = list(dict.fromkeys(route.value for _, route in known))
        if len(routes) > 1 and flow.always[name] and node.at not in routing:
            message = (
                f"It chooses between {routes[0]!r} and {routes[1]!r}, but its edges have no routes,"
                f" so {' and '.join(flow.always[name])} will run either way."
            )
            fix = f"Give its edges as a dict: {{{routes[0]!r}: ..., {routes[1]!r}: ...}}."
            yield Fault(name, known[0][0].routed_at or node.at, message, fix)


def _known_routes(node: Behaviour) -> list[tuple[Outcome, Const]]:
    return [
        (outcome, route)
        for outcome in node.outcomes
        for route in emitted(outcome)
        if outcome.certainty and isinstance(route, Const) and not route.maybe
    ]


def _never_routes(node: Behaviour) -> bool:
    return bool(node.outcomes) and not any(map(emitted, node.outcomes))


def _dead_edges(node: Behaviour, edges: dict[Any, list[str]]) -> list[Any]:
    atoms = {atom for outcome in node.outcomes for atom in emitted(outcome)}
    known = {DEFAULT_ROUTE, *(atom.value for atom in atoms if isinstance(atom, Const))}
    others = [atom for atom in atoms if not isinstance(atom, Const)]
    dead = [r for r in edges if r not in known and not any(v.can_equal(a, r) for a in others)]
    live = {target for route in edges.keys() - set(dead) for target in edges[route]}
    spare = known - edges.keys() - {DEFAULT_ROUTE}
    # A second label for a node that is reached anyway does no harm.
    return [r for r in dead if atoms and (spare or not live.issuperset(edges[r]))]


def _untaken(edges: dict[Any, list[str]]) -> str:
    return f"it can never take {' or '.join(repr(r) for r in edges if r != DEFAULT_ROUTE)}"


def _is_ending(flow: Flow, name: str, outcome: Outcome) -> bool:
    """The run ends here on purpose: it leaves a loop, or has a last word for the user."""
    progress = {at for choice in flow.choices[name] if choice.targets for at in choice.outcome.said}
    return outcome.says_with_route or bool(outcome.said - progress) or flow.only_loops_back(name)


def _forgets_to_route(flow: Flow, name: str, outcome: Outcome) -> bool:
    node, edges = flow.nodes[name], flow.routed[name]
    if outcome.certainty is not Certainty.SURE or outcome.answered:
        return False
    returns_route = any(isinstance(a, Const) and a.value in edges for a in outcome.output)
    # With one edge, or in a cycle, its input may be the graph's answer.
    only_chooses = len(edges) > 1 and name not in flow.cycles
    passes_on = outcome.output == node.node_input and all(map(v.kind_of, outcome.output))
    is_empty = outcome.falls_off or v.is_none(outcome.route)
    return is_empty or returns_route or (passes_on and only_chooses)


def _taken_earlier(flow: Flow, name: str, route: Const) -> bool:
    """The field can have this value, but an earlier router has dealt with it."""
    earlier = reach([name], flow.before, avoid=name) if route.origin == "type" else set()
    return isinstance(route.value, str) and any(route.value in flow.routed[n] for n in earlier)


def _poses_as_fallback(route: object) -> bool:
    return route != DEFAULT_ROUTE and letters(route) in ("default", "defaultroute")
