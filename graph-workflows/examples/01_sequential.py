"""Sequence: plain functions prepare the work, and only the last step calls a model.

Use it when the steps never vary. Each step is a node, and a node can send three things:
`output` goes to the next node, `message` goes to the user, and `state` stays in the
session for any later node.

    python 01_sequential.py "How do I change my e-mail address?"
"""

from google.adk import Agent, Event, Runner, Workflow
from google.adk.sessions import InMemorySessionService
from google.adk.workflow import START
from pydantic import BaseModel

from tutorial_kit import MODEL, launch, show, user_message


class Details(BaseModel):
    is_question: bool
    words: int


class Prompt(BaseModel):
    task: str
    ticket: str


def extract_data(node_input: str) -> Event:
    """This node follows START, so ADK passes it the user's message as `node_input`."""
    details = Details(is_question="?" in node_input, words=len(node_input.split()))
    return Event(
        output=details,
        message="Thanks, we are reading your ticket.",
        state={"ticket": node_input},
    )


def format_prompt(node_input: Details, ticket: str) -> Prompt:
    """`node_input` is the previous node's output. Any other parameter is read from state."""
    task = "Answer the question." if node_input.is_question else "Suggest a next step."
    if node_input.words > 40:
        task = f"Summarize the ticket in one sentence. {task}"
    # An agent sees only its input, so the customer's words have to be in it.
    return Prompt(task=task, ticket=ticket)


summarize_agent = Agent(
    name="summarize_agent",
    model=MODEL,
    # The instruction is fixed. Text from a customer belongs in the input, never here.
    instruction=(
        "You work at a shop's support desk. You are given a task and a customer's ticket. "
        "Carry out the task in a few sentences, addressed to the customer. Ask no questions."
    ),
)

root_agent = Workflow(
    name="sequential_workflow",
    # A tuple is a chain: each node runs after the one before it.
    edges=[(START, extract_data, format_prompt, summarize_agent)],
)


async def main(ticket: str) -> None:
    sessions = InMemorySessionService()
    runner = Runner(node=root_agent, session_service=sessions, auto_create_session=True)
    message = user_message(ticket)
    # One message starts one run of the graph. Each event is a report from a node.
    async for event in runner.run_async(user_id="alice", session_id="demo", new_message=message):
        show(event)


if __name__ == "__main__":
    launch(main, samples=["How do I reset my password?"])
