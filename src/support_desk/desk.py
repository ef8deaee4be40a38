"""Running a ticket through example 09's graph, from one pause to the next.

`graph_runs` drives the run. At a pause, its events go into the ticket's own row, in the same write
as its status. Money moves only after a stored answer to such a pause, so a run that crashes can be
done again from there, and reaches the same sum under the same key.

A checkpoint is lines of JSON: a heading, and then one event on each line.
"""

import asyncio
import json
from multiprocessing import parent_process
from typing import Any

from google.adk import Event, Workflow
from google.adk.apps import App
from google.adk.workflow import START
from google.genai import types

from graph_runs import Driver, Job
from graph_runs.driver import Stop, as_json
from storefront.conversation import Outcome, Question, Routing
from storefront.sample import is_sample
from storefront.shop import Shop
from support_desk.tickets import UNFINISHED, WITHDRAWAL, Overtaken, Ticket, Tickets
from support_desk.views import say
from tutorial_kit import MODEL, answer_message, catalog, open_pauses
from tutorial_kit.errors import NoModel, explain
from tutorial_kit.events import channels, fields
from tutorial_kit.pauses import withdrawal
from tutorial_kit.settings import OFFLINE, OFFLINE_NOTICE, model_name
from tutorial_kit.text import without_controls

OFFLINE_MARK = "[offline model] "


class Desk:
    def __init__(self, tickets: Tickets) -> None:
        script, shop = catalog.load(catalog.find("09")), Shop(tickets.engine)
        self.tickets, self.shop = tickets, shop
        self.drivers = {"ticket": Driver(App(name="desk", root_agent=script.build_workflow(shop)))}
        # A ticket that an older format left paused starts again at the part that asks.
        parts = {"refund": script.build_refund_workflow(shop), "step": script.dynamic_troubleshoot}
        for name, part in parts.items():
            graph = Workflow(name=name, edges=[(START, part, script.send_reply)])
            self.drivers[name] = Driver(App(name="desk", root_agent=graph))
        self.choose_model()
        if MODEL.model == OFFLINE and not parent_process():
            say(OFFLINE_NOTICE)

    def choose_model(self) -> None:
        """Canned text must not close real tickets: unasked, it serves the sample shop alone."""
        keyless = model_name(demo=True) != model_name()
        MODEL.model = model_name(demo=keyless and is_sample(self.shop))

    async def advance(self, ticket: Ticket) -> Ticket:
        """Run a ticket until it ends, pauses or fails. Any number of processes may try at once.

        It comes back `queued` only if no model can be had for now.
        """
        while ticket.status in UNFINISHED:
            try:
                changes = await self._run(ticket)
            except Exception as error:
                changes = _failure(error)
            try:
                return await asyncio.to_thread(self.tickets.save, ticket, **changes)
            except Overtaken:
                ticket = await asyncio.to_thread(self.tickets.get, ticket.id)
                if ticket.status == "resolved":  # closed, perhaps before this run made a request
                    await asyncio.to_thread(self.shop.settle, ticket.id, "closed")
        return ticket

    async def _run(self, ticket: Ticket) -> dict[str, Any]:
        """The changes to save."""
        stored = await asyncio.to_thread(self.tickets.checkpoint, ticket) if ticket.revision else ""
        first_line, *lines = (stored or '{"graph": "ticket"}').split("\n")
        heading = json.loads(first_line)
        driver = self.drivers[heading["graph"]]
        events = [Event.model_validate_json(line) for line in lines]
        message = types.UserContent(heading.get("facts", ticket.text))
        # The run's id is the ledger's idempotency key.
        job = Job(ticket.customer, message, events, heading.get("marks", {}), ticket.id)
        if ticket.answer and not events:  # first ask the old question again, unseen
            if (stop := await driver.advance(job)).error:
                raise stop.error
            job.events = stop.events
        if ticket.answer:
            (pause,) = open_pauses(job.events)
            answer = withdrawal(pause) if ticket.answer == WITHDRAWAL else ticket.answer
            job.message = answer_message(pause, answer)
        stop = await driver.advance(job)
        changes = _cost(ticket, stop)
        if stop.error:
            return changes | _failure(stop.error)
        changes |= _progress(ticket, stop.events, changes["model"])
        if not stop.pauses:
            return changes | _ending(ticket, stop.output, changes["model"])
        events = [*job.events, *stop.events]
        first_line = json.dumps({"graph": heading["graph"], "marks": driver.marks(events)})
        changes["checkpoint"] = "\n".join([first_line, *map(as_json, events)])
        return changes | _pause(ticket, stop.pauses[0].payload, changes["model"])


def _failure(error: Exception) -> dict[str, Any]:
    """The checkpoint and any answer stay as they were."""
    status = "queued" if isinstance(error, NoModel) else "failed"
    return {"status": status, "error": " ".join(explain(error))}


def _cost(ticket: Ticket, stop: Stop) -> dict[str, Any]:
    models = [*(ticket.model or "").split(", "), *stop.cost.by_model]
    return {
        "model": ", ".join(dict.fromkeys(filter(None, models))) or None,
        "model_calls": ticket.model_calls + stop.cost.calls,
        "tokens": ticket.tokens + stop.cost.tokens,
    }


def _progress(ticket: Ticket, events: list[Event], model: str | None) -> dict[str, Any]:
    changes: dict[str, Any] = dict.fromkeys(["answer", "error", "checkpoint"])
    history = list(ticket.history)
    for event in (event for event in events if event.author != "user"):
        if isinstance(routing := event.actions.state_delta.get("routing"), Routing):
            changes |= {"route": routing.topic, "routed_by": routing.by}
        for kind, value in channels(event):
            if kind not in ("output", "state"):
                text = _marked(", ".join(fields(value)), None if kind == "route" else model)
                history.append([event.node_info.name, kind, text])
    return changes | {"history": history}


def _ending(ticket: Ticket, output: object, model: str | None) -> dict[str, Any]:
    outcome = Outcome.model_validate(output).with_person(ticket.needs_person)
    status = "needs_person" if outcome.needs_person else "resolved"
    reply = _marked(outcome.reply, model)
    return {"status": status, "reply": reply, "refunded": outcome.refunded, "question": None}


def _pause(ticket: Ticket, payload: object, model: str | None) -> dict[str, Any]:
    question = Question.model_validate(payload)
    asked = question.model_dump(mode="json", exclude_none=True, exclude_computed_fields=True)
    if question.kind == "approval":
        asked["changed"] = ticket.decision is not None  # asked again, so that decision falls
        reply = _marked("A manager will review your refund request.", model)
        return {"status": "awaiting_approval", "reply": reply, "question": asked, "decision": None}
    reply = _marked(question.text, model)
    return {"status": "awaiting_customer", "reply": reply, "question": asked | {"text": reply}}


def _marked(text: str, model: str | None) -> str:
    text = without_controls(text)  # PostgreSQL cannot store a NUL
    return OFFLINE_MARK + text if OFFLINE in (model or "").split(", ") else text
