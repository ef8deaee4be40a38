"""What the tests in tests/pitfalls share. docs/pitfalls.md is made from those tests.

A test's docstring is its entry: the symptom, then the cause and the fix. The page shows the code
from `# Wrong` and from `# Right` up to the next assertion or `# The test`, and names the rules
that the test does. A trap that a sentence or a lesson cures has `# The trap` and `# The cure`
instead, and the page shows no code for it.
After an upgrade, a failure means that ADK has changed.
"""

import asyncio
import inspect
from pathlib import Path

from google.adk import Workflow
from google.adk.events import RequestInput
from pydantic import BaseModel

from adk_graphs.check import findings
from adk_graphs.loading import Loaded
from harness import Chat


class Yes(BaseModel):
    approved: bool


class Order(BaseModel):
    item: str


def billing():
    return "billing"


def shipping():
    return "shipping"


def general():
    return "general"


def ask():
    return RequestInput(message="OK?", response_schema=Yes)


def pay():
    return "paid"


def echo(node_input):
    return node_input


def graph(edges, **options):
    return Workflow(**{"name": "w", "edges": edges, **options})


def chat(edges, **options):
    return Chat(graph(edges), **options)


async def run(edges, text="go"):
    return await chat(edges).say(text)


def rules(edges):
    """The rules that find something in this graph."""
    caller = Path(inspect.currentframe().f_back.f_code.co_filename)
    return {finding.rule for finding in findings(Loaded([graph(edges)], [caller]))}


async def after_a_crash(edges, stop_at):
    """Stop a run dead once `stop_at` is set, as a kill would, and then run it again."""
    session = chat(edges)
    running = asyncio.create_task(session.say("go", invocation_id="run"))
    await stop_at.wait()
    running.cancel()
    await asyncio.wait([running])
    return await session.say("go", invocation_id="run")
