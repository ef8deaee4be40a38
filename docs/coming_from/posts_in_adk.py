"""In ADK: a post is published at once, unless it has a link for a moderator to check."""

from google.adk import Event, Workflow
from google.adk.events import RequestInput
from google.adk.workflow import START
from pydantic import BaseModel


class Answer(BaseModel):
    approved: bool


def screen(node_input: str) -> Event:
    route = "link" if "://" in node_input else "plain"
    return Event(route=route, state={"post": node_input})


def ask(post: str) -> RequestInput:
    terms = {"answered_by": "moderator"}
    return RequestInput(message=f"Publish this? {post}", response_schema=Answer, payload=terms)


def decide(node_input: Answer) -> Event:
    return Event(route="yes" if node_input.approved else "no")


def publish(post: str) -> str:
    return f"Published: {post}"


def refuse() -> str:
    return "Not published."


root_agent = Workflow(
    name="posts",
    edges=[
        (START, screen, {"link": ask, "plain": publish}),
        (ask, decide, {"yes": publish, "no": refuse}),
    ],
)
