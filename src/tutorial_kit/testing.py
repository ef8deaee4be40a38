"""Running a graph in a test."""

import asyncio
from typing import NamedTuple

from google.adk import Event, Runner, Workflow
from google.adk.apps import App
from google.adk.sessions import InMemorySessionService
from google.genai import types

from .events import text_in
from .pauses import Answer, answer_message, open_pauses


class Conversation(NamedTuple):
    said: list[str]  # what a chat client would show
    waiting: list[str]  # the questions of the pauses that are still open
    events: list[Event]


def converse(graph: App | Workflow, text: str, *answers: Answer | str) -> Conversation:
    """Send text to a new session, then each answer: a dict to the open pause, and text as chat.

    Give an App to run the graph with its plugins.
    """
    app = graph if isinstance(graph, App) else App(name="test", root_agent=graph)
    return asyncio.run(_converse(app, text, list(answers)))


async def _converse(app: App, text: str, answers: list[Answer | str]) -> Conversation:
    message: types.Content = types.UserContent(text)
    sessions = InMemorySessionService()
    async with Runner(app=app, session_service=sessions, auto_create_session=True) as runner:
        while True:
            async for _ in runner.run_async(user_id="alice", session_id="s", new_message=message):
                pass
            stored = await sessions.get_session(app_name=app.name, user_id="alice", session_id="s")
            pauses = open_pauses(events := stored.events if stored else [])
            if not answers:
                said = [text_in(e) for e in events if e.author != "user" and text_in(e)]
                return Conversation(said, [pause.message for pause in pauses], events)
            if isinstance(answer := answers.pop(0), str):
                message = types.UserContent(answer)
            elif pauses:
                message = answer_message(pauses[0], answer)
            else:
                raise AssertionError(f"No pause is waiting for the answer {answer}")
