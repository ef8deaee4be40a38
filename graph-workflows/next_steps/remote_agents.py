"""Other agents: a shop's graph asks a maker's graph about a warranty, over the A2A protocol.

Use A2A when another team runs the agent. If the code is yours, nest it as in example 05.
Both sides follow one rule: nothing crosses the wire but what a function chose to send.

    pip install "google-adk[a2a]"
    python remote_agents.py "My kettle stopped working"    # plays both sides, in one process

To run the two sides apart, use two terminals:

    ADK_MODEL=offline uvicorn remote_agents:maker_server --factory --port 8001
    MAKER_URL=http://127.0.0.1:8001 python remote_agents.py "My kettle stopped working"
"""

import logging
import os
import re
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.util import find_spec
from typing import Literal

import httpx
from google.adk import Agent, Event, Runner, Workflow
from google.adk.apps import App
from google.adk.sessions import InMemorySessionService
from google.adk.workflow import START, node
from google.genai import types
from pydantic import BaseModel
from starlette.applications import Starlette
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from tutorial_kit import MODEL, launch, show
from tutorial_kit.errors import explain

NEEDS_EXTRA = 'This script needs an extra: pip install "google-adk[a2a]"'


class Diagnosis(BaseModel):
    cause: Literal["defect", "accident", "unclear"]
    internal_note: str


class Verdict(BaseModel):
    """All that the maker tells the shop."""

    warranty: Literal["covered", "not covered", "needs inspection"]


async def run_apart(app: App, text: str) -> Event:
    """Run an App in a new session that holds only this text, and return its last event."""
    sessions = InMemorySessionService()
    message = types.UserContent(text)
    async with Runner(app=app, session_service=sessions, auto_create_session=True) as runner:
        run = runner.run_async(user_id="caller", session_id="apart", new_message=message)
        events = [event async for event in run]
    return events[-1]


# The maker's side: a graph, served to others.

technician = Agent(
    name="technician",
    model=MODEL,
    instruction=(
        "Read a customer's report of a fault. Say whether the cause is a defect in the product,"
        " an accident, or unclear. Add a short note for your colleagues in the workshop."
    ),
    output_schema=Diagnosis,
)


def apply_warranty(node_input: Diagnosis) -> Verdict:
    if node_input.cause == "defect":
        return Verdict(warranty="covered")
    if node_input.cause == "accident":
        return Verdict(warranty="not covered")
    return Verdict(warranty="needs inspection")


assessment = Workflow(name="assessment", edges=[(START, technician, apply_warranty)])
maker_app = App(name="maker", root_agent=assessment)


async def answer_caller(node_input: str) -> Event:
    """A2A sends callers every event of the graph that it serves, so the real graph runs apart."""
    if not node_input.strip():
        raise ValueError("Describe the fault in text.")
    try:
        last = await run_apart(maker_app, node_input)
        verdict = Verdict.model_validate(last.output)
    except Exception as error:
        # An error's text is sent to the caller too, and it may quote the internal note.
        logging.getLogger("maker").error("The maker's log: %s", " ".join(explain(error)))
        raise RuntimeError("The assessment failed.") from None
    return Event(message=verdict.model_dump_json())  # A2A sends messages, and drops outputs


def maker_server(port: int = 8001) -> Starlette:
    """The server has no login. Add one before you let it listen beyond this machine."""
    if not find_spec("a2a"):
        sys.exit(NEEDS_EXTRA)
    from google.adk.a2a.utils.agent_to_a2a import to_a2a

    front = Workflow(
        name="warranty",
        description="Says whether a reported fault is under warranty.",
        edges=[(START, answer_caller)],
    )
    # This address goes on the agent card, where callers read it. It must match uvicorn's.
    server = to_a2a(front, host="127.0.0.1", port=port)
    server.add_middleware(RequestBodyLimitMiddleware, max_body_size=250_000)
    return server


# The shop's side: a graph that calls the maker.


@asynccontextmanager
async def connect_to_maker() -> AsyncIterator[httpx.AsyncClient]:
    """A client for the server at MAKER_URL or, without one, for the maker in this file."""
    if url := os.environ.get("MAKER_URL"):
        async with httpx.AsyncClient(base_url=url, timeout=None) as http:  # the node has a timeout
            yield http
        return
    server = maker_server()
    transport = httpx.ASGITransport(server)  # calls the server directly, so no port is opened
    async with (
        server.router.lifespan_context(server),
        httpx.AsyncClient(base_url="http://127.0.0.1:8001", transport=transport) as http,
    ):
        yield http


def mask(node_input: str) -> str:
    """Hide card numbers, phone numbers and e-mail addresses: every word with a digit or an @."""
    words = ["###" if re.search(r"[\d@]", word) else word for word in node_input.split()]
    return " ".join(words)


def raise_unless_completed(reply: Event) -> None:
    """ADK does not raise when a remote agent fails. Unless we do, the next node runs."""
    if reply.error_code or not reply.custom_metadata:
        raise RuntimeError(f"The maker gave no answer: {reply.error_message}")
    # A task that was cancelled or rejected can hold text too. A plain message has no status.
    status = reply.custom_metadata["a2a:response"].get("status")
    if status is not None and status.get("state") != "TASK_STATE_COMPLETED":
        raise RuntimeError(f"The maker did not finish: {status}")


def text_of(reply: Event) -> str:
    """A remote agent's reply is a message. Its output is None."""
    if not reply.content or not reply.content.parts:
        raise RuntimeError("The maker's answer is empty.")
    return "".join(part.text for part in reply.content.parts if part.text)


@node(timeout=60)
async def ask_maker(node_input: str) -> Verdict:
    """A RemoteA2aAgent sends its whole session and not its input, so it too runs apart."""
    if not find_spec("a2a"):
        raise ImportError(NEEDS_EXTRA)
    from a2a.client import ClientConfig, ClientFactory
    from google.adk.agents.remote_a2a_agent import RemoteA2aAgent

    async with connect_to_maker() as http:
        card = str(http.base_url).rstrip("/") + "/.well-known/agent-card.json"
        # Without streaming, the last event holds the whole reply.
        config = ClientConfig(httpx_client=http, streaming=False)
        maker = RemoteA2aAgent(
            name="maker",
            agent_card=card,
            a2a_client_factory=ClientFactory(config),
        )
        reply = await run_apart(App(name="call", root_agent=maker), node_input)
    raise_unless_completed(reply)
    return Verdict.model_validate_json(text_of(reply))


def tell_customer(node_input: Verdict) -> Event:
    replies = {
        "covered": "The maker's warranty covers this fault.",
        "not covered": "The maker's warranty does not cover this damage.",
        "needs inspection": "The maker needs to inspect the item before it can decide.",
    }
    return Event(message=replies[node_input.warranty])


root_agent = Workflow(name="shop", edges=[(START, mask, ask_maker, tell_customer)])


async def main(ticket: str) -> None:
    sessions = InMemorySessionService()
    runner = Runner(node=root_agent, session_service=sessions, auto_create_session=True)
    message = types.UserContent(ticket)
    async for event in runner.run_async(user_id="alice", session_id="demo", new_message=message):
        show(event)


if __name__ == "__main__":
    if not find_spec("a2a"):
        sys.exit(NEEDS_EXTRA)
    defect = "My kettle stopped working. I paid with card 4111 1111 1111 1111."
    launch(main, samples=[defect, "I dropped my kettle, and the lid came off."])
