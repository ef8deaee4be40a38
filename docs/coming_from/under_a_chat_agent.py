"""A chat agent that has a graph as one of its tools."""

from google.adk import Agent, Workflow
from google.adk.workflow import START
from pydantic import BaseModel

from tutorial_kit import MODEL


class Order(BaseModel):
    number: str


def find_parcel(node_input: Order) -> str:
    return f"Order {node_input.number} is at the depot."


tracking = Workflow(
    name="tracking",
    description="Find out where an order's parcel is.",
    input_schema=Order,
    edges=[(START, find_parcel)],
)

root_agent = Agent(
    name="front_desk",
    model=MODEL,
    instruction="Help the customer. Use the tracking tool for a question about a parcel.",
    tools=[tracking],
)
