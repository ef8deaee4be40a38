"""Routes"""

from google.adk import Agent, Event
from google.adk.workflow import DEFAULT_ROUTE, START

from traps import billing, general, pay, rules, run
from tutorial_kit import MODEL


async def test_only_route_routes():
    """A node returns "billing", and the run ends

    A returned value is an output. Only `route` picks an edge. A nested Workflow has no
    route either.
    """

    # Wrong
    def pick():
        return "billing"

    edges = [(START, pick, {"billing": billing})]
    assert (await run(edges)).nodes == ["pick"]
    assert rules(edges) == {"never-routes"}

    # Right
    def pick():
        return Event(route="billing")

    edges = [(START, pick, {"billing": billing})]
    assert (await run(edges)).nodes == ["pick", "billing"]
    assert not rules(edges)


async def test_agent_as_router(model):
    """An agent answers "billing", and the run ends

    An agent's reply is an output too. A function after it must turn the reply into a route.
    """
    model.replies["classify"] = ["billing", "billing"]
    classify = Agent(name="classify", model=MODEL)

    # Wrong
    edges = [(START, classify, {"billing": billing, DEFAULT_ROUTE: general})]
    assert (await run(edges)).output == "general"
    assert rules(edges) == {"agent-as-router"}

    # Right
    def pick(node_input: str):
        return Event(route=node_input.strip())

    edges = [(START, classify, pick, {"billing": billing, DEFAULT_ROUTE: general})]
    assert (await run(edges)).output == "billing"
    assert not rules(edges)


async def test_misspelt_route():
    """Everything takes the fallback

    A route must equal its edge's key exactly, and `True` is not `"True"`. `DEFAULT_ROUTE` hides
    the slip. Python holds `1` equal to `True`, so those two do take each other's edges.
    """

    # Wrong
    def decide():
        return Event(route="aproved")

    edges = [(START, decide, {"approved": pay, DEFAULT_ROUTE: general})]
    assert (await run(edges)).output == "general"
    assert rules(edges) == {"route-without-edge", "edge-never-taken"}

    # Right
    def decide():
        return Event(route="approved")

    edges = [(START, decide, {"approved": pay, DEFAULT_ROUTE: general})]
    assert (await run(edges)).output == "paid"
    assert not rules(edges)
    assert (await run([(START, says_true, {"True": pay})])).nodes == ["says_true"]


def says_true():
    return Event(route=True)


async def test_default_key():
    """Some tickets get no answer and no error

    A route that matches no edge only logs a warning. `"default"` is an ordinary key: the fallback
    is `DEFAULT_ROUTE`.
    """

    # Wrong
    def pick(node_input: str):
        return Event(route=node_input)

    edges = [(START, pick, {"billing": billing, "default": general})]
    assert (await run(edges, "other")).nodes == ["pick"]
    assert rules(edges) == {"no-fallback"}

    # Right
    edges = [(START, pick, {"billing": billing, DEFAULT_ROUTE: general})]
    assert (await run(edges, "other")).output == "general"
    assert not rules(edges)


async def test_tuple_for_dict():
    """Every branch runs, whatever the route

    A tuple of nodes is a fan-out. A choice is a dict.
    """

    def pick(node_input: str):
        return Event(route="billing" if "refund" in node_input else "other")

    def notify(node_input):
        return Event(message="Told.")

    # Wrong
    edges = [(START, pick, (billing, notify))]
    assert sorted((await run(edges, "refund")).nodes) == ["billing", "notify", "pick"]
    assert rules(edges) == {"route-ignored"}

    # Right
    edges = [(START, pick, {"billing": billing, "other": notify})]
    assert (await run(edges, "refund")).nodes == ["pick", "billing"]
    assert not rules(edges)
