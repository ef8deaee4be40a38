"""Testing: pytest runs the real graph, and a scripted model says what each test needs.

Use tests for your wiring and your rules: they need no key and always give the same result.
The graph is in tickets/agent.py. To judge what a real model says, use the eval set in evals/.

    python test_a_graph.py    # or: pytest test_a_graph.py
"""

import asyncio
import sys
from typing import Any

import pytest
from google.adk import Event, Runner
from google.adk.sessions import InMemorySessionService
from google.genai import types

from tickets.agent import Label, app
from tutorial_kit import ScriptedModel, answer_message, open_pauses


def run(ticket: str, *answers: dict[str, Any]) -> list[Event]:
    """Send a ticket to a new session, answer its pauses in order, and return every event."""
    runner = Runner(app=app, session_service=InMemorySessionService(), auto_create_session=True)
    events: list[Event] = []

    async def send(message: types.Content) -> None:
        async for event in runner.run_async(user_id="alice", session_id="s", new_message=message):
            events.append(event)

    asyncio.run(send(types.UserContent(ticket)))
    for answer in answers:
        asyncio.run(send(answer_message(open_pauses(events)[-1], answer)))
    return events


def said(events: list[Event]) -> list[str]:
    """What a chat client would show."""
    texts = []
    for event in events:
        if event.content and event.content.parts:
            texts += [part.text for part in event.content.parts if part.text]
    return texts


def test_a_fault_goes_to_the_tech_agent_with_the_customers_words() -> None:
    replies = {"sorter": [Label(topic="tech")], "tech_agent": ["Restart it."]}
    with ScriptedModel(replies=replies) as model:
        assert said(run("It crashes")) == ["Restart it."]
    # The reply is scripted, so it would come even if the agent had been sent the wrong thing.
    assert [sent.input for sent in model.requests] == ["It crashes", "It crashes"]


def test_any_other_topic_goes_to_a_person() -> None:
    # `tech_agent` has no replies here, so a call from it would fail the test.
    with ScriptedModel(replies={"sorter": [Label(topic="other")]}):
        assert said(run("Hello")) == ["A colleague will answer your ticket."]


def test_a_bill_waits_for_an_answer() -> None:
    with ScriptedModel(replies={"sorter": [Label(topic="billing")]}):
        events = run("My bill is wrong")
    [pause] = open_pauses(events)
    assert pause.message == "Shall we call you about your bill?"
    assert said(events) == []


@pytest.mark.parametrize(("call_me", "reply"), [(True, "call you"), (False, "write to you")])
def test_the_answer_resumes_the_run(call_me: bool, reply: str) -> None:
    # The sorter has one reply, so the test fails if resuming repeats its call.
    with ScriptedModel(replies={"sorter": [Label(topic="billing")]}):
        assert said(run("My bill is wrong", {"call_me": call_me})) == [f"We will {reply}."]


def test_a_failing_model_ends_the_run() -> None:
    with ScriptedModel(replies={"sorter": [ConnectionError()]}), pytest.raises(ConnectionError):
        run("It crashes")


if __name__ == "__main__":
    sys.exit(pytest.main([__file__, *sys.argv[1:]]))
