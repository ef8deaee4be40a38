"""Loop: a model drafts, code judges, and the draft goes back until it passes or time is up.

Use it when you can check a reply more cheaply than you can write one.

    python 06_loop.py "My parcel arrived damaged"
"""

import re

from google.adk import Agent, Event, Runner, Workflow
from google.adk.sessions import InMemorySessionService
from google.adk.workflow import DEFAULT_ROUTE, START
from pydantic import BaseModel

from storefront.replies import faults_in
from tutorial_kit import MODEL, launch, show, user_message

MAX_DRAFTS = 3


class Brief(BaseModel):
    ticket: str
    draft: str | None = None
    feedback: list[str] = []


def open_ticket(node_input: str) -> Event:
    # State outlives the run. Without this reset, the next ticket would inherit the count.
    return Event(output=Brief(ticket=node_input), state={"ticket": node_input, "drafts": 0})


drafter = Agent(
    name="drafter",
    model=MODEL,
    instruction=(
        "Write a short reply to the customer's ticket. If there is a draft with feedback, "
        "rewrite the draft to meet every point. Output the reply alone."
    ),
)


def judge(draft: str, ticket: str) -> list[str]:
    feedback = faults_in(draft, known=ticket)  # promises of money, invented figures, length
    if not re.search(r"\b(sorry|apologi[sz]e|apologies)\b", draft, re.IGNORECASE):
        feedback.append("Apologise.")
    if not re.search(r"\b(we will|we['’]ll|please (reply|send|try))\b", draft, re.IGNORECASE):
        feedback.append('Say what happens next, with "we will" or "please reply".')
    return feedback


def critic(node_input: str, ticket: str, drafts: int) -> Event:
    feedback = judge(node_input, ticket)
    if not feedback:
        return Event(route="approved", output=node_input)
    # ADK puts no limit on a routed cycle. This count is the only thing that ends it.
    route = "redraft" if drafts + 1 < MAX_DRAFTS else "give_up"
    # The drafter remembers nothing, so it needs the ticket and its own draft again.
    brief = Brief(ticket=ticket, draft=node_input, feedback=feedback)
    return Event(route=route, output=brief, state={"feedback": feedback, "drafts": drafts + 1})


def finalize(node_input: str) -> Event:
    """Send the very text that passed. Another model call could undo the check."""
    return Event(message=node_input)


def escalate(node_input: Brief) -> Event:
    return Event(message="A colleague will answer your ticket personally.", output=node_input)


root_agent = Workflow(
    name="loop_workflow",
    edges=[
        (START, open_ticket, drafter, critic),
        (critic, {"approved": finalize, "redraft": drafter, DEFAULT_ROUTE: escalate}),
    ],
)


async def main(ticket: str) -> None:
    runner = Runner(
        node=root_agent, session_service=InMemorySessionService(), auto_create_session=True
    )
    message = user_message(ticket)
    async for event in runner.run_async(user_id="alice", session_id="demo", new_message=message):
        show(event)


if __name__ == "__main__":
    # The offline model has no next step for the second ticket, so its three drafts fail.
    launch(main, samples=["I got the wrong item in my order.", "It happened again."])
