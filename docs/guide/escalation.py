"""An approval that escalates: the engineer on call has a deadline, and then their lead is asked."""

import asyncio
from typing import Literal

from google.adk import Event, Workflow
from google.adk.apps import App
from google.adk.events import RequestInput
from google.adk.workflow import DEFAULT_ROUTE, START
from pydantic import BaseModel

from graph_runs import Person, Runs


class Decision(BaseModel):
    choice: Literal["approve", "reject", "escalate"]


def ask_on_call() -> RequestInput:
    return RequestInput(
        message="May we restart the web server?",
        response_schema=Decision,
        payload={
            "answered_by": "on_call",
            "deadline_seconds": 0.2,  # yours would be minutes or hours
            "at_deadline": {"choice": "escalate"},
        },
    )


def ask_lead() -> RequestInput:
    return RequestInput(
        message="The engineer on call has not decided. May we restart the web server?",
        response_schema=Decision,
        payload={"answered_by": "lead"},
    )


def decide(node_input: Decision) -> Event:
    return Event(route=node_input.choice)


def restart() -> Event:
    return Event(message="The web server is restarted.")


def leave_it() -> Event:
    return Event(message="Nothing was restarted.")


root_agent = Workflow(
    name="restarts",
    edges=[
        (START, ask_on_call, decide),
        (decide, {"approve": restart, "escalate": ask_lead, DEFAULT_ROUTE: leave_it}),
        (ask_lead, decide),
    ],
)
app = App(name="restarts", root_agent=root_agent)


async def main() -> None:
    alice, lena = Person("alice"), Person("lena", roles=["lead"])
    async with Runs(app) as runs:
        run_id = await runs.start(alice, "The site is down")
        while not (questions := await runs.inbox(lena)):
            await asyncio.sleep(0.1)  # the engineer on call is asleep
        print("Lena is asked:", questions[0].message)
        await runs.answer(lena, questions[0].run, questions[0].id, {"choice": "approve"})
        run = await runs.read(alice, run_id)
        print("Alice sees:", run.status, run.replies)


if __name__ == "__main__":
    asyncio.run(main())
