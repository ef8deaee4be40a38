"""A LoopAgent, and the same steps as a graph."""

from google.adk import Agent, Context, Event, Workflow
from google.adk.agents import LoopAgent
from google.adk.tools.exit_loop_tool import exit_loop
from google.adk.workflow import START
from pydantic import BaseModel

from tutorial_kit import MODEL

writer = Agent(
    name="writer",
    model=MODEL,
    instruction="Write a short reply to this ticket. Follow any advice on your last draft.",
    output_key="draft",
)


def before() -> LoopAgent:
    instruction = "If the draft is polite, call exit_loop. Otherwise give advice."
    critic = Agent(name="critic", model=MODEL, instruction=instruction, tools=[exit_loop])
    return LoopAgent(name="polish", sub_agents=[writer, critic], max_iterations=3)


class Review(BaseModel):
    polite: bool
    advice: str


def keep_ticket(node_input: str) -> Event:
    return Event(output=node_input, state={"ticket": node_input})


def decide(ctx: Context, node_input: Review, ticket: str, draft: str) -> Event:
    rounds = int(ctx.run_id)  # ADK numbers a node's turns in each run, from 1
    if node_input.polite or rounds == 3:
        return Event(route="done", output=draft)
    brief = {"ticket": ticket, "draft": draft, "advice": node_input.advice}
    return Event(route="again", output=brief)


def finish(node_input: str) -> str:
    return node_input


def after() -> Workflow:
    instruction = "Say whether the draft is polite. If it is not, give advice."
    critic = Agent(name="critic", model=MODEL, instruction=instruction, output_schema=Review)
    return Workflow(
        name="polish",
        edges=[
            (START, keep_ticket, writer, critic, decide),
            (decide, {"again": writer, "done": finish}),
        ],
    )
