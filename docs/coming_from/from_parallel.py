"""A ParallelAgent, and the same steps as a graph."""

from google.adk import Agent, Workflow
from google.adk.agents import ParallelAgent, SequentialAgent
from google.adk.workflow import START, JoinNode

from tutorial_kit import MODEL

pros = Agent(name="pros", model=MODEL, instruction="Give the case for this plan.")
cons = Agent(name="cons", model=MODEL, instruction="Give the case against this plan.")
judge = Agent(name="judge", model=MODEL, instruction="Weigh the two cases, and decide.")


def before() -> SequentialAgent:
    both = ParallelAgent(name="both", sub_agents=[pros, cons])
    return SequentialAgent(name="debate", sub_agents=[both, judge])


def after() -> Workflow:
    both = JoinNode(name="both")
    return Workflow(name="debate", edges=[(START, (pros, cons), both, judge)])
