"""A key's prefix says who shares it: one session, one user's sessions, or everyone."""

from google.adk import Context, Event, Workflow
from google.adk.runners import InMemoryRunner
from google.adk.workflow import START

from tutorial_kit import launch, show


def count_visits(ctx: Context) -> Event:
    keys = ["visits", "user:visits", "app:visits"]
    return Event(state={key: ctx.state.get(key, 0) + 1 for key in keys})


def greet(ctx: Context) -> Event:
    return Event(message=f"Hello, {ctx.user_id}.")


root_agent = Workflow(name="visits", edges=[(START, count_visits, greet)])


async def main(text: str) -> None:
    runner = InMemoryRunner(node=root_agent)
    for user, session in [("alice", "monday"), ("alice", "friday"), ("bob", "friday")]:
        for event in await runner.run_debug(text, user_id=user, session_id=session, quiet=True):
            show(event)


if __name__ == "__main__":
    launch(main, samples=["Hello"])
