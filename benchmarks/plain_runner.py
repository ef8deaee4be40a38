"""Baseline: example 09's graph and shop on a plain Runner with SqliteSessionService."""

import asyncio

from google.adk import Runner
from google.adk.sessions.sqlite_session_service import SqliteSessionService

from tutorial_kit import catalog, user_message
from workload import open_shop, run_file


async def main() -> None:
    graph = catalog.load(catalog.find("09")).build_workflow(open_shop())
    sessions = SqliteSessionService("sessions.db")
    runner = Runner(node=graph, session_service=sessions, auto_create_session=True)

    async def handle(id_: str, customer: str, text: str) -> None:
        message = user_message(text)
        async for _ in runner.run_async(user_id=customer, session_id=id_, new_message=message):
            pass

    await run_file(handle)


if __name__ == "__main__":
    asyncio.run(main())
