"""Pipeline: fetch in parallel, route by rule, and ask a model only when rules cannot tell.

Use it when most tickets are easy to route and the rest need judgement.

    python 04_full_pipeline.py "My laptop won't turn on"
"""

import re
from typing import Any, Literal

from google.adk import Agent, Event, Runner, Workflow
from google.adk.apps import App
from google.adk.sessions import InMemorySessionService
from google.adk.workflow import DEFAULT_ROUTE, START, JoinNode
from pydantic import BaseModel

from tutorial_kit import MODEL, HideDrafts, launch, show, user_message

KEYWORDS = {
    "billing": {"bill", "billed", "fee", "invoice", "payment", "refund"},
    "tech": {"browser", "crash", "crashes", "error", "freezes", "freezing", "password"},
    "shipping": {"delivery", "package", "parcel", "tracking"},
}


class Case(BaseModel):
    ticket: str
    customer: str
    orders: list[str]


class Label(BaseModel):
    topic: Literal["billing", "tech", "other"]


async def fetch_profile() -> str:
    return "Alice"  # sample data; example 09 reads a database


async def fetch_orders() -> list[str]:
    return ["order 8492: Pro Laptop, shipped"]


def keep_ticket(node_input: str) -> str:
    """A join passes on only what its branches output, so the ticket needs a branch too."""
    return node_input


def classify_router(node_input: dict[str, Any]) -> Event:
    """Route by keyword if the ticket has one topic. With none, or several, ask the classifier."""
    case = Case(
        ticket=node_input["keep_ticket"],
        customer=node_input["fetch_profile"],
        orders=node_input["fetch_orders"],
    )
    words = set(re.findall(r"\w+", case.ticket.lower()))
    topics = [topic for topic, keywords in KEYWORDS.items() if words & keywords]
    route = topics[0] if len(topics) == 1 else "unsure"
    # The classifier outputs only a label, so keep the case in state for the node after it.
    return Event(route=route, output=case, state={"case": case})


def route_by_label(node_input: Label, case: Case) -> Event:
    """An agent's output never routes. A function has to turn it into `Event(route=...)`."""
    return Event(route=node_input.topic, output=case)


classifier_agent = Agent(
    name="classifier_agent",
    model=MODEL,
    instruction=(
        "Label the topic of the customer's ticket. Say billing for payments, invoices and refunds, "
        "and tech for a product that does not work. If none fits, or you cannot tell, say other."
    ),
    output_schema=Label,  # the reply must be JSON that fits this class
)

# The customer's next message starts a new run, in which no agent remembers this one.
NO_QUESTIONS = "This is your only reply, and you will not see an answer to it, so ask no questions."

billing_agent = Agent(
    name="billing_agent",
    model=MODEL,
    instruction=(
        "Answer the customer's billing ticket in a few sentences, from the facts that you are "
        f"given. You cannot pay a refund, so never promise one. {NO_QUESTIONS}"
    ),
)
tech_agent = Agent(
    name="tech_agent",
    model=MODEL,
    instruction=f"Suggest one step that may fix the customer's technical problem. {NO_QUESTIONS}",
)
general_agent = Agent(
    name="general_agent",
    model=MODEL,
    instruction=(
        "Answer the customer's ticket in a few sentences, from the facts that you are given. "
        f"If they do not hold the answer, say so. {NO_QUESTIONS}"
    ),
)

joiner = JoinNode(name="joiner")

root_agent = Workflow(
    name="pipeline_workflow",
    edges=[
        (START, (fetch_profile, fetch_orders, keep_ticket), joiner, classify_router),
        (
            classify_router,
            {
                "billing": billing_agent,
                "tech": tech_agent,
                "unsure": classifier_agent,
                DEFAULT_ROUTE: general_agent,
            },
        ),
        (classifier_agent, route_by_label),
        (
            route_by_label,
            {
                "billing": billing_agent,
                "tech": tech_agent,
                DEFAULT_ROUTE: general_agent,
            },
        ),
    ],
)

# An App is a graph with plugins. Without this one, the customer would see the classifier's JSON.
app = App(name="pipeline", root_agent=root_agent, plugins=[HideDrafts(classifier_agent)])


async def main(ticket: str) -> None:
    runner = Runner(app=app, session_service=InMemorySessionService(), auto_create_session=True)
    message = user_message(ticket)
    async for event in runner.run_async(user_id="alice", session_id="demo", new_message=message):
        show(event)


if __name__ == "__main__":
    launch(
        main,
        samples=[
            "Why was I billed twice?",
            "Where is my parcel?",
            "I need help with my laptop charge",
            "It crashes and freezes on the invoice page",
        ],
    )
