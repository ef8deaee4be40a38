"""Baseline: the least that an ADK script with one agent can be."""

import asyncio

from google.adk import Agent, Runner
from google.adk.sessions import InMemorySessionService
from google.genai import types


async def main() -> None:
    agent = Agent(name="helper", model=Agent.DEFAULT_MODEL, instruction="Answer briefly.")
    sessions = InMemorySessionService()
    runner = Runner(
        agent=agent, app_name="bare", session_service=sessions, auto_create_session=True
    )
    message = types.UserContent("How do I reset my password?")
    async for event in runner.run_async(user_id="alice", session_id="s", new_message=message):
        print(event.content)


if __name__ == "__main__":
    asyncio.run(main())
