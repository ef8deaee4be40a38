"""Running a ticket through example 09's graph, from one pause to the next.

A run lives in an in-memory ADK session. At a pause, its events go into the ticket's own row, in
the same write as its status. Money moves only after a stored answer to such a pause, so a run
that crashes can be done again from there, and reaches the same sum under the same key.
"""

import asyncio
from typing import Any
from uuid import uuid4

from google.adk import Event, Runner
from google.adk.sessions import InMemorySessionService

from storefront.conversation import Outcome, Question, Routing
from storefront.sample import is_sample
from storefront.shop import Shop
from support_desk.checkpoints import Checkpoints
from support_desk.tickets import UNFINISHED, Entry, Overtaken, Ticket, Tickets
from tutorial_kit import MODEL, answer_message, catalog, open_pauses, user_message
from tutorial_kit.errors import NoModel, explain
from tutorial_kit.events import channels, fields, is_model_reply, tokens_in
from tutorial_kit.settings import OFFLINE, model_name
from tutorial_kit.text import without_controls

OFFLINE_MARK = "[offline model] "


class Desk:
    def __init__(self, tickets: Tickets) -> None:
        script = catalog.load(catalog.find("09"))
        self.tickets, self.shop = tickets, Shop(tickets.engine)
        graph = script.build_workflow(self.shop)
        self.checkpoints = Checkpoints(graph, script)
        self.sessions = InMemorySessionService()
        self.runner = Runner(node=graph, session_service=self.sessions)
        self.choose_model()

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
                return await self._run(ticket)
            except Overtaken:
                ticket = await asyncio.to_thread(self.tickets.get, ticket.id)
                if ticket.status == "resolved":  # closed, perhaps before this run made a request
                    await asyncio.to_thread(self.shop.settle, ticket.id, "closed")
        return ticket

    async def _run(self, ticket: Ticket) -> Ticket:
        key = {"app_name": self.runner.app_name, "user_id": ticket.customer}
        session = await self.sessions.create_session(**key, session_id=uuid4().hex, state={})
        saved: list[Event] = []
        new: list[Event] = []
        try:
            if ticket.revision and (
                stored := await asyncio.to_thread(self.tickets.checkpoint, ticket)
            ):
                saved = self.checkpoints.load(stored)
                await self.sessions.append_events(session, saved)
            if ticket.answer:
                message = answer_message(open_pauses(saved)[0], ticket.answer)
            else:
                message = user_message(ticket.text)
            async for event in self.runner.run_async(
                user_id=ticket.customer,
                session_id=session.id,
                invocation_id=ticket.id,  # and so the ledger's idempotency key
                new_message=message,
                yield_user_message=True,
            ):
                new.append(event)
            changes = _progress(ticket, new)
            changes |= _ending(new, changes["model"])
            paused = changes["question"] is not None
            changes["checkpoint"] = self.checkpoints.dump(saved + new) if paused else None
        except Overtaken:
            raise
        except Exception as error:  # the checkpoint and any answer stay as they were
            status = "queued" if isinstance(error, NoModel) else "failed"
            changes = _cost(ticket, new) | {"status": status, "error": " ".join(explain(error))}
        finally:
            await self.sessions.delete_session(**key, session_id=session.id)
        return await asyncio.to_thread(self.tickets.save, ticket, **changes)


def _cost(ticket: Ticket, events: list[Event]) -> dict[str, Any]:
    replies = [event for event in events if is_model_reply(event)]
    models = [*(ticket.model or "").split(", "), *(reply.model_version for reply in replies)]
    return {
        "model": ", ".join(dict.fromkeys(filter(None, models))) or None,
        "model_calls": ticket.model_calls + len(replies),
        "tokens": ticket.tokens + sum(map(tokens_in, replies)),
    }


def _progress(ticket: Ticket, events: list[Event]) -> dict[str, Any]:
    changes = _cost(ticket, events)
    history: list[Entry] = list(ticket.history)
    for event in (event for event in events if event.author != "user"):
        for value in event.actions.state_delta.values():
            if isinstance(value, Routing):
                changes |= {"route": value.topic, "routed_by": value.by}
        for kind, value in channels(event):
            if kind not in ("output", "state"):
                model = None if kind == "route" else changes["model"]
                text = _marked(", ".join(fields(value)), model)
                history.append([event.node_info.name, kind, text])
    return changes | {"history": history, "answer": None, "error": None}


def _ending(events: list[Event], model: str | None) -> dict[str, Any]:
    if not (pauses := open_pauses(events)):
        outcome = Outcome.model_validate(events[-1].output)
        status = "needs_person" if outcome.needs_person else "resolved"
        reply = _marked(outcome.reply, model)
        return {"status": status, "reply": reply, "refunded": outcome.refunded, "question": None}
    question = Question.model_validate(pauses[0].payload)
    asked = {"id": pauses[0].id, **question.model_dump(mode="json", exclude_none=True)}
    if question.kind == "approval":  # perhaps for the second time, so no decision stands
        reply = _marked("A manager will review your refund request.", model)
        return {"status": "awaiting_approval", "reply": reply, "question": asked, "decision": None}
    reply = _marked(question.text, model)
    return {"status": "awaiting_customer", "reply": reply, "question": asked | {"text": reply}}


def _marked(text: str, model: str | None) -> str:
    text = without_controls(text)  # PostgreSQL cannot store a NUL
    return OFFLINE_MARK + text if OFFLINE in (model or "").split(", ") else text
