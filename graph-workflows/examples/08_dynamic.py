"""Dynamic workflow: ordinary Python decides at run time which node runs next.

Use it when edges would be awkward. Here a loop suggests a step, pauses to ask whether
it worked, and goes round again.

    python 08_dynamic.py "I can't log in"
"""

from google.adk import Agent, Context, Event, Runner, Workflow
from google.adk.apps import App
from google.adk.events import RequestInput
from google.adk.sessions import InMemorySessionService
from google.adk.workflow import START, node
from google.genai import types
from pydantic import BaseModel

from tutorial_kit import (
    MODEL,
    GuardPauses,
    HideDrafts,
    Sample,
    answer_pause,
    launch,
    show,
    user_message,
)

MAX_STEPS = 3


class Problem(BaseModel):
    ticket: str
    tried: list[str] = []


class Result(BaseModel):
    solved: bool
    details: str | None = None


diagnose = Agent(
    name="diagnose",
    model=MODEL,
    instruction=(
        "You are given a customer's technical problem, and the steps that they have tried. "
        "Tell the customer one new step to try, in a sentence or two. Do not ask whether it worked."
    ),
)


def ask_customer(node_input: str) -> RequestInput:
    """Pause the run. The customer's answer becomes this node's output."""
    return RequestInput(
        message=f"{node_input}\n\nDid that work?",
        response_schema=Result,
        payload={"answered_by": "user"},  # so the customer may also type yes or no in a chat
    )


# After each pause, this function starts again from the top. A node that it has already run
# returns its stored output at once, so it must run its nodes in the same order every time.
@node(rerun_on_resume=True)
async def troubleshoot_loop(ctx: Context, node_input: str) -> Event:
    problem = Problem(ticket=node_input)
    for _ in range(MAX_STEPS):
        step = await ctx.run_node(diagnose, problem)
        answer = await ctx.run_node(ask_customer, step)
        result = Result.model_validate(answer)  # an answer arrives as a dict
        if result.solved:
            return Event(output="solved", message="Glad that it works now.")
        outcome = result.details or "did not work"
        problem.tried.append(f"{step} Result: {outcome}")
    return Event(output="escalated", message="An engineer will take over from here.")


root_agent = Workflow(name="dynamic_workflow", edges=[(START, troubleshoot_loop)])

# Examples 06 and 07 explain the plugins. The step is hidden because the question repeats it.
app = App(name="dynamic", root_agent=root_agent, plugins=[GuardPauses(), HideDrafts(diagnose)])


async def main(ticket: str) -> None:
    runner = Runner(app=app, session_service=InMemorySessionService(), auto_create_session=True)
    message: types.Content | None = user_message(ticket)
    while message:
        async for event in runner.run_async(user_id="alice", session_id="s", new_message=message):
            show(event)
        # The answer to the open pause, or None if there is none. Example 07 does this by hand.
        message = await answer_pause(runner, "alice", "s")


if __name__ == "__main__":
    yes = {"solved": True}
    no = {"solved": False}
    launch(
        main,
        samples=[
            Sample("My app keeps crashing when I upload photos", answers=[no, yes]),
            Sample("The printer stopped working", answers=[no, no, no]),
        ],
    )
