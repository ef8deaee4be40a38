"""Loop: a model drafts, code judges, and a draft that fails goes back for another try.

Use it when code can check a reply exactly. Here the reply must fit in a text message.
Code cannot judge what a reply means, so a loop like this does not stop a model from
promising money. Example 09 does that, by having code write every sentence about money.

    python 06_loop.py "My parcel arrived damaged"
"""

from google.adk import Agent, Event, Runner, Workflow
from google.adk.apps import App
from google.adk.sessions import InMemorySessionService
from google.adk.workflow import START
from pydantic import BaseModel

from tutorial_kit import MODEL, HideDrafts, launch, show, user_message

MAX_DRAFTS = 3
MAX_CHARACTERS = 160


class Brief(BaseModel):
    ticket: str
    draft: str | None = None
    feedback: list[str] = []


def open_ticket(node_input: str) -> Event:
    # State outlives the run. Without this reset, the next ticket would inherit the count.
    state = {"ticket": node_input, "drafts": 0}
    return Event(output=Brief(ticket=node_input), state=state)


drafter = Agent(
    name="drafter",
    model=MODEL,
    instruction=(
        f"Reply to the customer's ticket in a text message of at most {MAX_CHARACTERS} characters. "
        "Ask no questions, and promise no refund. If you are given a draft and feedback, rewrite "
        "the draft to meet every point. Write the message and nothing else."
    ),
)


def judge(draft: str) -> list[str]:
    """What the draft must change. Each rule is one that code can check exactly."""
    feedback = []
    if len(draft) > MAX_CHARACTERS:
        feedback.append(f"Use at most {MAX_CHARACTERS} characters. This draft has {len(draft)}.")
    if "[" in draft:
        feedback.append("Use no square brackets. Nobody will fill in a blank such as [Name].")
    return feedback


def critic(node_input: str, ticket: str, drafts: int) -> Event:
    """`node_input` is the new draft. `ticket` and `drafts` come from state."""
    feedback = judge(node_input)
    if not feedback:
        return Event(route="approved", output=node_input)

    # ADK puts no limit on a loop. This count is the only thing that ends it.
    drafts += 1
    if drafts >= MAX_DRAFTS:
        return Event(route="give_up")

    # The drafter remembers nothing, so it needs the ticket and its own draft again.
    brief = Brief(ticket=ticket, draft=node_input, feedback=feedback)
    return Event(route="redraft", output=brief, state={"drafts": drafts})


def finalize(node_input: str) -> Event:
    """Send the draft unchanged. If a model polished it here, nothing would check the result."""
    return Event(message=node_input)


def escalate() -> Event:
    return Event(message="A colleague will answer your ticket personally.")


root_agent = Workflow(
    name="loop_workflow",
    edges=[
        (START, open_ticket, drafter, critic),
        # The route "redraft" points back to an earlier node. That makes the loop.
        (critic, {"approved": finalize, "redraft": drafter, "give_up": escalate}),
    ],
)

# Without the plugin, a chat client would show the customer every draft, rejected ones too.
app = App(name="loop", root_agent=root_agent, plugins=[HideDrafts(drafter)])


async def main(ticket: str) -> None:
    runner = Runner(app=app, session_service=InMemorySessionService(), auto_create_session=True)
    message = user_message(ticket)
    async for event in runner.run_async(user_id="alice", session_id="demo", new_message=message):
        show(event)


if __name__ == "__main__":
    launch(
        main,
        samples=[
            "I ordered a blue lamp for my desk, and the box that came today holds a red kettle.",
            "My parcel is damaged.",
        ],
    )
