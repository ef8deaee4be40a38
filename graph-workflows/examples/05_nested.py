"""Nesting: a Workflow is a node, so a graph can be one step of a larger graph.

Use it for a group of steps that you want to reuse or test alone. The inner graph, or
child, checks whether an order is recent enough for a refund. It pays nothing.

    python 05_nested.py "Can I return order 8492?"
    python 05_nested.py --child "Can I return order 8492?"
"""

import re

from google.adk import Event, Runner, Workflow
from google.adk.sessions import InMemorySessionService
from google.adk.workflow import DEFAULT_ROUTE, START
from pydantic import BaseModel

from tutorial_kit import Sample, launch, show, user_message

DAYS_SINCE_ORDER = {"8492": 3, "8117": 45}  # Alice's orders
RETURN_DAYS = 30


class Verdict(BaseModel):
    eligible: bool
    reason: str


def find_order(node_input: str) -> Event:
    """The child's first node gets what the parent passes in or, run alone, the user's message."""
    words = re.findall(r"\w+", node_input)
    named = [order for order in DAYS_SINCE_ORDER if order in words]
    if len(named) != 1:
        return Event(route="unclear")
    return Event(route="found", output=named[0])


def check_age(node_input: str) -> Verdict:
    """The output of the node that ends the child is the child's output."""
    days = DAYS_SINCE_ORDER[node_input]
    return Verdict(eligible=days <= RETURN_DAYS, reason=f"order {node_input} is {days} days old")


def no_order() -> Verdict:
    return Verdict(eligible=False, reason="it must name one of your orders")


refund_check = Workflow(
    name="refund_check",
    edges=[
        (START, find_order),
        (find_order, {"found": check_age, DEFAULT_ROUTE: no_order}),
    ],
)


def prepare(node_input: str) -> Event:
    return Event(output=node_input, message="We are checking your request.")


def finalize(node_input: Verdict) -> Event:
    """The parent sees the verdict alone, and not which branch led to it."""
    outcome = "can be considered" if node_input.eligible else "cannot be considered"
    return Event(message=f"Your request {outcome}: {node_input.reason}.")


root_agent = Workflow(
    name="nested_workflow",
    # The child stands in the chain like any other node.
    edges=[(START, prepare, refund_check, finalize)],
)


async def main(ticket: str, *, child: bool = False) -> None:
    graph = refund_check if child else root_agent
    runner = Runner(node=graph, session_service=InMemorySessionService(), auto_create_session=True)
    message = user_message(ticket)
    async for event in runner.run_async(user_id="alice", session_id="demo", new_message=message):
        show(event)


if __name__ == "__main__":
    launch(
        main,
        samples=[
            "Can I return order 8492?",
            "Can I return it?",
            Sample("Can I return order 8117?", child=True),
        ],
    )
