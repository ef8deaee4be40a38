"""Routing: Python picks the specialist, so one model call runs instead of three.

Use it when a rule can tell the cases apart. When it cannot, see example 04.

    python 02_routing.py "Why is my invoice higher this month?"
"""

import re

from google.adk import Agent, Event, Runner, Workflow
from google.adk.sessions import InMemorySessionService
from google.adk.workflow import DEFAULT_ROUTE, START

from tutorial_kit import MODEL, launch, show, user_message

KEYWORDS = {
    "billing": {"bill", "billed", "charge", "charged", "invoice", "payment", "refund"},
    "shipping": {"delivery", "package", "parcel", "shipped", "shipping", "tracking"},
}


def router_node(node_input: str) -> Event:
    """`route` picks the edge; `output` is what the chosen node receives."""
    words = set(re.findall(r"\w+", node_input.lower()))  # whole words: a charger is not a charge
    for topic, keywords in KEYWORDS.items():
        if words & keywords:
            return Event(route=topic, output=node_input)
    return Event(route="unknown", output=node_input)


# The customer's next message starts a new run, in which no agent remembers this one.
NO_QUESTIONS = "This is your only reply, and you will not see an answer to it, so ask no questions."

billing_agent = Agent(
    name="billing_agent",
    model=MODEL,
    instruction=(
        "You answer a shop's billing tickets, in a few sentences. "
        f"You cannot pay a refund, so never promise one. {NO_QUESTIONS}"
    ),
)
shipping_agent = Agent(
    name="shipping_agent",
    model=MODEL,
    instruction=(
        "You answer a shop's shipping tickets, in a few sentences. "
        f"You cannot see the order, so never give a date or a tracking number. {NO_QUESTIONS}"
    ),
)
general_agent = Agent(
    name="general_agent",
    model=MODEL,
    instruction=(
        "You answer a shop's support tickets, in a few sentences. "
        f"If a ticket is unclear, answer its most likely meaning. {NO_QUESTIONS}"
    ),
)

root_agent = Workflow(
    name="routing_workflow",
    edges=[
        (START, router_node),
        (
            router_node,
            {
                "billing": billing_agent,
                "shipping": shipping_agent,
                # Any other route. Without this, such a run would end with no answer.
                DEFAULT_ROUTE: general_agent,
            },
        ),
    ],
)


async def main(ticket: str) -> None:
    sessions = InMemorySessionService()
    runner = Runner(node=root_agent, session_service=sessions, auto_create_session=True)
    message = user_message(ticket)
    async for event in runner.run_async(user_id="alice", session_id="demo", new_message=message):
        show(event)


if __name__ == "__main__":
    launch(main, samples=["Where is my parcel?", "I want a refund!", "My charger is broken"])
