"""A small graph to test: a model labels the ticket, code routes it, and one route pauses.

python tickets/agent.py "My bill is wrong"
"""

from typing import Literal

from google.adk import Agent, Event, Runner, Workflow
from google.adk.apps import App
from google.adk.events import RequestInput
from google.adk.sessions import InMemorySessionService
from google.adk.workflow import DEFAULT_ROUTE, START
from google.genai import types
from pydantic import BaseModel

from tutorial_kit import MODEL, GuardPauses, HideDrafts, answer_pause, launch, show, user_message


class Label(BaseModel):
    topic: Literal["billing", "tech", "other"]


class Decision(BaseModel):
    call_me: bool


def keep_ticket(node_input: str) -> Event:
    return Event(output=node_input, state={"ticket": node_input})


def route_by_label(node_input: Label, ticket: str) -> Event:
    return Event(route=node_input.topic, output=ticket)


def offer_call() -> RequestInput:
    return RequestInput(
        message="Shall we call you about your bill?",
        response_schema=Decision,
        payload={"answered_by": "user"},
    )


def arrange_call(node_input: Decision) -> Event:
    return Event(message="We will call you." if node_input.call_me else "We will write to you.")


def hand_over() -> Event:
    return Event(message="A colleague will answer your ticket.")


sorter = Agent(
    name="sorter",
    model=MODEL,
    instruction="Label the customer's ticket with its topic. If no topic fits, choose other.",
    output_schema=Label,
)
tech_agent = Agent(
    name="tech_agent",
    model=MODEL,
    instruction="A customer reports a fault. Suggest one step that may help, in one sentence.",
)

root_agent = Workflow(
    name="tested_workflow",
    edges=[
        (START, keep_ticket, sorter, route_by_label),
        (route_by_label, {"tech": tech_agent, "billing": offer_call, DEFAULT_ROUTE: hand_over}),
        (offer_call, arrange_call),
    ],
)
app = App(name="tested", root_agent=root_agent, plugins=[GuardPauses(), HideDrafts(sorter)])


async def main(ticket: str) -> None:
    runner = Runner(app=app, session_service=InMemorySessionService(), auto_create_session=True)
    message: types.Content | None = user_message(ticket)
    while message:
        async for event in runner.run_async(user_id="alice", session_id="s", new_message=message):
            show(event)
        message = await answer_pause(runner, "alice", "s")


if __name__ == "__main__":
    launch(main, samples=["The app crashes", "Hello"])
