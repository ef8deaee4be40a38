"""A SequentialAgent, and the same steps as a graph."""

from google.adk import Agent, Workflow
from google.adk.agents import SequentialAgent
from google.adk.workflow import START

from tutorial_kit import MODEL

writer = Agent(name="writer", model=MODEL, instruction="Write a short reply to this ticket.")
editor = Agent(name="editor", model=MODEL, instruction="Make the reply kinder. Add no facts.")


def before() -> SequentialAgent:
    return SequentialAgent(name="reply", sub_agents=[writer, editor])


def after() -> Workflow:
    return Workflow(name="reply", edges=[(START, writer, editor)])
