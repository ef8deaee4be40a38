"""Small graphs for the tests of graph_runs."""

import asyncio
import time

import jwt
from google.adk import Event, Workflow
from google.adk.apps import App
from google.adk.events import RequestInput
from google.adk.workflow import START
from pydantic import BaseModel

from graph_runs import Person

ALICE, BOB = Person("alice"), Person("bob")
MARIA, OMAR = Person("maria", ["manager"]), Person("omar", ["manager"])
YES, NO = {"approved": True}, {"approved": False}
LOGIN = {"JWT_SECRET": "s" * 32, "JWT_ISSUER": "us", "JWT_AUDIENCE": "service"}
KEY = jwt.Key.load(LOGIN["JWT_SECRET"], "HS256")


def claims_of(name, *roles):
    return {"sub": name, "roles": roles, "iss": "us", "aud": "service", "exp": time.time() + 3600}


def signed_in(name, *roles):
    return {"Authorization": f"Bearer {jwt.encode(claims_of(name, *roles), KEY)}"}


class Decision(BaseModel):
    approved: bool
    note: str | None = None


def app_of(*chain, name="graph", plugins=()):
    graph = Workflow(name=name, edges=[(START, *chain)])
    return App(name="test", root_agent=graph, plugins=list(plugins))


class Approval:
    """prepare, ask, pay. `done` lists the effects, and each of `gates` can hold its node up."""

    def __init__(self, **terms):
        self.done, self.broken = [], set()
        self.gates = {"prepare": asyncio.Event(), "pay": asyncio.Event()}
        for gate in self.gates.values():
            gate.set()

        async def step(name):
            await self.gates[name].wait()
            if name in self.broken:
                raise RuntimeError(f"{name} is down")

        async def prepare(node_input: str):
            await step("prepare")
            self.done.append(f"prepared {node_input}")
            return Event(message="We are on it.", output=node_input)

        def ask(node_input: str):
            payload = {"answered_by": "manager", **terms}
            return RequestInput(
                message=f"Secret: {node_input}?", response_schema=Decision, payload=payload
            )

        async def pay(node_input: Decision):
            await step("pay")
            self.done.append("paid" if node_input.approved else "refused")
            return Event(message=self.done[-1], output=node_input)

        self.nodes = prepare, ask, pay
        self.app = app_of(*self.nodes)


async def ran(runs, text="x", person=ALICE, **options):
    return await runs.wait(person, await runs.start(person, text, **options))


async def paused(runs, text="x"):
    """A run's id and the id of its pause for a manager."""
    run = await ran(runs, text)
    return run.id, (await runs.read(MARIA, run.id)).pauses[0].id


async def until(runs, run_id, status):
    async with asyncio.timeout(30):
        while (run := await runs.read(ALICE, run_id)).status != status:
            await asyncio.sleep(0.01)
    return run
