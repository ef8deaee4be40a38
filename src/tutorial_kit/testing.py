"""Running a graph in a test."""

import asyncio
from typing import NamedTuple

from google.adk import Event, Runner, Workflow
from google.adk.apps import App
from google.adk.sessions import InMemorySessionService
from google.genai import types

from .events import text_in
from .pauses import Answer, Pause, answers_message, oldest_turn, open_pauses


class Conversation(NamedTuple):
    said: list[str]  # what a chat client would show
    waiting: list[str]  # the questions of the pauses that are still open
    events: list[Event]


def converse(graph: App | Workflow, text: str, *answers: Answer | str) -> Conversation:
    """Send text to a new session, then each answer: a dict to the open pause, and text as chat.

    When a model's reply has led to several pauses, give a dict for each: they are sent together.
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
            message = _next_message(answers, pauses)


def _next_message(answers: list[Answer | str], pauses: list[Pause]) -> types.Content:
    """Take the next of `answers`, or as many as have to go together."""
    if isinstance(text := answers[0], str):
        del answers[0]
        return types.UserContent(text)
    if not pauses:
        raise AssertionError(f"No pause is waiting for the answer {answers[0]}")
    together = []
    for pause in oldest_turn(pauses):
        if not answers or isinstance(answer := answers.pop(0), str):
            raise AssertionError(f"This pause of the same turn needs a dict too: {pause.message}")
        together.append((pause, answer))
    return answers_message(together)
