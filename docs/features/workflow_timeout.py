"""A Workflow's `timeout` is a deadline for all its nodes together."""

import asyncio

from google.adk import Runner, Workflow
from google.adk.sessions import InMemorySessionService
from google.adk.workflow import START, NodeTimeoutError

from tutorial_kit import launch, show, user_message


def collect() -> str:
    return "figures collected"


async def render() -> str:
    await asyncio.sleep(60)  # a service that hangs
    return "report rendered"


root_agent = Workflow(name="report", timeout=0.2, edges=[(START, collect, render)])


async def main(text: str) -> None:
    sessions = InMemorySessionService()
    runner = Runner(node=root_agent, session_service=sessions, auto_create_session=True)
    message = user_message(text)
    try:
        async for event in runner.run_async(user_id="u", session_id="s", new_message=message):
            show(event)
    except NodeTimeoutError:
        print("The report is taking too long. Please try again later.")


if __name__ == "__main__":
    launch(main, samples=["Send my report"])
