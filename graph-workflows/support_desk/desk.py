"""Running a ticket through example 09's graph, from one pause to the next.

A run lives in an in-memory ADK session. Its events go into the ticket's own row, in the same
write as its status: at a pause, and just before an automatic payment. A crash only loses
work that has moved no money, and `advance` does that work again.
"""

import asyncio
from contextlib import aclosing
from typing import Any
from uuid import uuid4

from google.adk import Event, Runner
from google.adk.sessions import InMemorySessionService
from pydantic_core import to_jsonable_python

from storefront.replies import Outcome
from storefront.shop import Shop
from support_desk.checkpoints import Checkpoints
from support_desk.tickets import UNFINISHED, Entry, Overtaken, Ticket, Tickets
from tutorial_kit import MODEL, answer_message, catalog, user_message
from tutorial_kit.errors import explain, http_status
from tutorial_kit.messages import pause_in
from tutorial_kit.settings import OFFLINE
from tutorial_kit.text import without_controls
from tutorial_kit.trace import describe, is_model_reply, tokens_in

ABOUT_TO_PAY = "automatic"  # the route in example 09 that pays with no manager
OFFLINE_MARK = "[offline model] "


class Desk:
    def __init__(self, tickets: Tickets) -> None:
        script = catalog.load(catalog.find("09"))
        graph = script.build_workflow(Shop(tickets.engine))
        self.tickets = tickets
        self.checkpoints = Checkpoints(graph, script)
        self.sessions = InMemorySessionService()
        self.runner = Runner(node=graph, session_service=self.sessions)

    async def advance(self, ticket: Ticket, patient: bool = False) -> Ticket:
        """Run a ticket until it ends, pauses or fails. Any number of processes may try at once.

        With `patient`, a ticket that meets the model's quota stays queued instead of failing.
        """
        while ticket.status in UNFINISHED:
            try:
                return await self._run(ticket, patient)
            except Overtaken:
                ticket = await asyncio.to_thread(self.tickets.get, ticket.id)
        return ticket

    async def _run(self, ticket: Ticket, patient: bool) -> Ticket:
        key = {
            "app_name": self.runner.app_name,
            "user_id": ticket.customer,
            "session_id": uuid4().hex,
        }
        session = await self.sessions.create_session(**key, state={})
        saved: list[Event] = []
        new: list[Event] = []
        try:
            if ticket.revision and (
                stored := await asyncio.to_thread(self.tickets.checkpoint, ticket)
            ):
                saved = self.checkpoints.load(stored)
                await self.sessions.append_events(session, saved)
            if ticket.question and ticket.answer:
                message = answer_message(ticket.question["id"], ticket.answer)
            else:
                message = user_message(ticket.text)
            run = self.runner.run_async(
                user_id=ticket.customer,
                session_id=session.id,
                invocation_id=ticket.id,  # and so the ledger's idempotency key
                new_message=message,
                yield_user_message=True,
            )
            async with aclosing(run):
                async for event in run:  # the graph waits while we handle each event
                    new.append(event)
                    if event.actions.route == ABOUT_TO_PAY:
                        # Asked again after a crash, a model might read the ticket otherwise.
                        changes = _progress(ticket, new) | {
                            "checkpoint": self.checkpoints.dump(saved + new)
                        }
                        ticket = await self._save(ticket, changes)
                        saved, new = saved + new, []
            changes = _progress(ticket, new)
            changes |= _ending(new[-1], changes["model"])
            paused = changes["question"] is not None
            changes["checkpoint"] = self.checkpoints.dump(saved + new) if paused else None
        except Overtaken:
            raise
        except Exception as error:  # the checkpoint and any answer stay as they were
            status = "queued" if patient and http_status(error) == 429 else "failed"
            changes = _cost(ticket, new) | {"status": status, "error": " ".join(explain(error))}
        finally:
            await self.sessions.delete_session(**key)
        return await self._save(ticket, changes)

    async def _save(self, ticket: Ticket, changes: dict[str, Any]) -> Ticket:
        return await asyncio.to_thread(self.tickets.save, ticket, **changes)


def _cost(ticket: Ticket, events: list[Event]) -> dict[str, Any]:
    replies = [event for event in events if is_model_reply(event)]
    models = ticket.model.split(", ") if ticket.model else []
    return {
        "model": ", ".join(dict.fromkeys(models + [MODEL.model] * bool(replies))) or None,
        "model_calls": ticket.model_calls + len(replies),
        "tokens": ticket.tokens + sum(map(tokens_in, replies)),
    }


def _progress(ticket: Ticket, events: list[Event]) -> dict[str, Any]:
    changes = _cost(ticket, events)
    history: list[Entry] = list(ticket.history)
    for event in events:
        if event.author == "user":
            continue
        if topic := event.actions.state_delta.get("topic"):
            by_rule = event.node_info.name == "classify_and_route"
            changes |= {"route": topic, "routed_by": "rules" if by_rule else "model"}
        for kind, text in describe(event, with_data=False):
            marked = text if kind == "route" else _marked(text, changes["model"])
            history.append([event.node_info.name, kind, marked])
    return changes | {"history": history, "answer": None, "error": None}


def _ending(last: Event, model: str | None) -> dict[str, Any]:
    if (pause := pause_in(last)) is None:
        outcome = Outcome.model_validate(last.output)
        status = "needs_person" if outcome.needs_person else "resolved"
        reply = _marked(outcome.reply, model)
        return {"status": status, "reply": reply, "refunded": outcome.refunded, "question": None}
    if "approved" in pause.schema["properties"]:
        question = {"id": pause.id, "text": pause.message, **to_jsonable_python(pause.payload)}
        reply = _marked("A manager will review your refund request.", model)
        return {"status": "awaiting_approval", "reply": reply, "question": question}
    reply = _marked(pause.message, model)
    return {
        "status": "awaiting_customer",
        "reply": reply,
        "question": {"id": pause.id, "text": reply},
    }


def _marked(text: str, model: str | None) -> str:
    text = without_controls(text)  # PostgreSQL cannot store a NUL
    return OFFLINE_MARK + text if OFFLINE in (model or "").split(", ") else text
