"""Setting a run's `abort_signal` stops it."""

import asyncio

from google.adk import Runner, Workflow
from google.adk.sessions import InMemorySessionService
from google.adk.workflow import START

from tutorial_kit import launch, show, user_message


def collect() -> str:
    return "figures collected"


async def render() -> str:
    await asyncio.sleep(60)
    return "report rendered"


root_agent = Workflow(name="report", edges=[(START, collect, render)])


async def main(text: str) -> None:
    sessions = InMemorySessionService()
    runner = Runner(node=root_agent, session_service=sessions, auto_create_session=True)
    stop = asyncio.Event()
    asyncio.get_running_loop().call_later(0.5, stop.set)  # as a Stop button would
    message = user_message(text)
    run = runner.run_async(user_id="u", session_id="s", new_message=message, abort_signal=stop)
    async for event in run:
        show(event)


if __name__ == "__main__":
    launch(main, samples=["Send my report"])
