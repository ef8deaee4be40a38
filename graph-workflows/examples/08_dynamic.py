"""Dynamic workflow: ordinary Python decides at run time which nodes run, and how many.

Use it when the shape depends on the data. Here each problem in the ticket gets its own
branch, and a loop pauses to ask whether each suggested step worked.

    python 08_dynamic.py "I can't log in and the app freezes"
"""

import asyncio

from google.adk import Agent, Context, Event, Runner, Workflow
from google.adk.events import RequestInput
from google.adk.sessions import InMemorySessionService
from google.adk.workflow import START, node
from google.genai import types
from pydantic import BaseModel

from storefront.topics import problems_in
from tutorial_kit import MODEL, Sample, answer_pause, launch, show, user_message

MAX_PROBLEMS = 3  # the ticket sets the width of the fan-out, so it needs a cap
MAX_STEPS = 3


class Problem(BaseModel):
    ticket: str
    problem: str
    tried: list[str] = []


class Result(BaseModel):
    solved: bool
    details: str | None = None


diagnose = Agent(
    name="diagnose",
    model=MODEL,
    instruction="Suggest one short step for this problem alone. Never repeat one that was tried.",
)


def ask_customer(node_input: str) -> RequestInput:
    """The answer to the pause becomes this node's output."""
    return RequestInput(message=f"{node_input} Did that work?", response_schema=Result)


# After each pause this function starts again from the top. Children that have finished
# return their stored output at once, so it must call them in the same order every time.
@node(rerun_on_resume=True)
async def troubleshoot_loop(ctx: Context, node_input: str) -> Event:
    found = [Problem(ticket=node_input, problem=text) for text in problems_in(node_input)]
    unsolved, over_cap = found[:MAX_PROBLEMS], found[MAX_PROBLEMS:]
    for _ in range(MAX_STEPS):
        # Sub-branches keep the parallel agents from seeing each other's conversation.
        steps = await asyncio.gather(
            *(ctx.run_node(diagnose, problem, use_sub_branch=True) for problem in unsolved)
        )
        for problem, step in list(zip(unsolved, steps, strict=True)):
            question = f'For "{problem.problem}": {step}' if len(found) > 1 else step
            result = Result.model_validate(await ctx.run_node(ask_customer, question))
            if result.solved:
                unsolved.remove(problem)
            else:
                problem.tried.append(f"{step} Result: {result.details or 'did not work'}")
    if left := [problem.problem for problem in unsolved + over_cap]:
        return Event(output="escalated", message=f"An engineer will take over: {'; '.join(left)}")
    return Event(output="solved", message="Glad that it works now.")


root_agent = Workflow(name="dynamic_workflow", edges=[(START, troubleshoot_loop)])


async def main(ticket: str) -> None:
    runner = Runner(
        node=root_agent, session_service=InMemorySessionService(), auto_create_session=True
    )
    message: types.Content | None = user_message(ticket)
    while message:
        async for event in runner.run_async(
            user_id="alice", session_id="demo", new_message=message
        ):
            show(event)
        message = answer_pause(event)  # example 07 shows what is in this message


if __name__ == "__main__":
    yes, no = {"solved": True}, {"solved": False}
    samples = [
        Sample("My app keeps crashing when I upload photos", answers=[no, yes]),
        Sample("The printer stopped working", answers=[no, no, no]),
        Sample("I can't log in. Also, my notes won't sync.", answers=[yes, yes]),
    ]
    launch(main, samples)
