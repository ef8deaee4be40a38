"""Tickets in the database. Each change is one conditional write, so racing processes agree."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, NamedTuple

import sqlalchemy as sa

from storefront.conversation import hand_over
from storefront.tables import ledger, requests
from support_desk.database import insert, tickets
from tutorial_kit.text import UserError, checked_text

GUEST = "(guest)"
UNFINISHED = ("queued", "failed")
OPEN = ("awaiting_approval", "awaiting_customer", "needs_person", *UNFINISHED)
WITHDRAWAL = {"withdrawn": True}  # stands for the answer that the pause declares for that
MAX_NAME = 200
_FLAGS = {"confirmation": ["confirm", "decline"], "step": ["solved"]}
_CHUNK = 500


@dataclass(frozen=True, slots=True)
class Ticket:
    id: str
    customer: str
    text: str
    created: str
    status: str
    revision: int  # goes up with every change
    route: str | None
    routed_by: str | None
    reply: str | None
    refunded: Decimal
    model: str | None
    model_calls: int
    tokens: int
    error: str | None
    question: dict[str, Any] | None  # the open pause
    answer: dict[str, Any] | None  # accepted, but not yet in the checkpoint
    decision: dict[str, Any] | None
    history: list[list[str]]  # in each entry: who, what kind of thing, and its text

    @property
    def added(self) -> list[str]:
        """What the customer has written since the ticket itself."""
        return [text for who, _, text in self.history if who == "customer" and text]

    @property
    def needs_person(self) -> bool:
        """Whether a person must see it, whatever else it waits for."""
        unread = any(kind in ("wrote", "withdraw") and text for _, kind, text in self.history)
        flagged = unread or bool(self.question and self.question.get("needs_person"))
        return self.status == "needs_person" or (flagged and self.status != "resolved")


class NewTicket(NamedTuple):
    id: str
    customer: str
    text: str

    def checked(self) -> "NewTicket":
        customer = checked_name(self.customer.strip() or GUEST, "The customer")
        return NewTicket(checked_name(self.id, "The id"), customer, checked_text(self.text))


class Overtaken(UserError):
    """Another process changed the ticket first. Its change stands."""


def checked_name(name: str, what: str) -> str:
    name = checked_text(name, what).strip()
    if len(name) > MAX_NAME or not name.isprintable():
        raise UserError(f"{what} must be one line of at most {MAX_NAME} printable characters.")
    return name


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


_SELECT = sa.select(*(tickets.c[field.name] for field in fields(Ticket)))
_BY_ID = _SELECT.where(tickets.c.id.in_(sa.bindparam("ids", expanding=True)))
_UNCHANGED = sa.and_(
    tickets.c.id == sa.bindparam("was_id"), tickets.c.revision == sa.bindparam("was")
)
_SAVE = tickets.update().where(_UNCHANGED)
_CHECKPOINT: sa.Select[str | None] = sa.select(tickets.c.checkpoint).where(_UNCHANGED)


class Tickets:
    def __init__(self, engine: sa.Engine) -> None:
        self.engine = engine

    def accept(self, new: Sequence[NewTicket]) -> dict[str, Ticket]:
        """Store the tickets whose ids are new, and return what is stored under each id."""
        fresh = {"status": "queued", "created": _now()}
        add = insert(self.engine, tickets).on_conflict_do_nothing(index_elements=["id"])
        for start in range(0, len(new), _CHUNK):
            with self.engine.begin() as db:
                db.execute(add, [t._asdict() | fresh for t in new[start : start + _CHUNK]])
        return {ticket.id: ticket for ticket in self.get_all([ticket.id for ticket in new])}

    def get_all(self, ids: Sequence[str]) -> list[Ticket]:
        """Those that exist, in the order given."""
        with self.engine.connect() as db:
            chunks = ({"ids": ids[n : n + _CHUNK]} for n in range(0, len(ids), _CHUNK))
            found = {row.id: Ticket(*row) for ids in chunks for row in db.execute(_BY_ID, ids)}
        return [found[id_] for id_ in ids if id_ in found]

    def get(self, ticket_id: str) -> Ticket:
        if found := self.get_all([checked_name(ticket_id, "The id")]):
            return found[0]
        raise UserError(f"There is no ticket {ticket_id}.")

    def with_status(self, statuses: Sequence[str]) -> list[Ticket]:
        query = _SELECT.where(tickets.c.status.in_(statuses)).order_by(tickets.c.number)
        with self.engine.connect() as db:
            return [Ticket(*row) for row in db.execute(query)]

    def checkpoint(self, ticket: Ticket) -> str | None:
        """Raises if the ticket has changed since it was read."""
        with self.engine.connect() as db:
            return db.scalars(_CHECKPOINT, {"was_id": ticket.id, "was": ticket.revision}).one()

    def save(self, ticket: Ticket, **changes: Any) -> Ticket:
        """Change a ticket if nobody else has since it was read; otherwise raise Overtaken."""
        with self.engine.begin() as db:
            return _save(db, ticket, changes)

    def decide(
        self, ticket_id: str, approved: bool, by: str, note: str | None, question: str | None = None
    ) -> Ticket:
        """`question` is the id of the question that the manager saw."""
        by, note = checked_name(by, "The name"), checked_text(note, "The note") if note else None
        ticket = self.get(ticket_id)
        asked = ticket.question if ticket.status == "awaiting_approval" else None
        if asked and question != asked["id"] and (question or asked.get("changed")):
            raise UserError(
                f"The question on ticket {ticket.id} has changed, so nothing was decided. "
                "Read it with `support-desk show`, and name it with --question."
            )
        decision = {"approved": approved, "by": by, "note": note, "at": _now()}
        entry = [by, "approved" if approved else "rejected", note or ""]
        changes = {"answer": {"approved": approved, "note": note}, "decision": decision}
        return self._answer(ticket, "awaiting_approval", entry, **changes)

    def reply(self, ticket_id: str, text: str | None, flag: str | None) -> Ticket:
        """Answer the customer's question. Words that can answer none are kept for a person."""
        words = None if flag and not text else checked_text(text or "", "The reply")
        ticket = self.get(ticket_id)
        kind = (ticket.question or {}).get("kind", "")
        flags = [*_FLAGS.get(kind, []), "withdraw"]
        withdraws_from_manager = flag == "withdraw" and kind == "approval"
        status = "awaiting_approval" if withdraws_from_manager else "awaiting_customer"
        entry = ["customer", flag or "replied", words or ""]
        try:
            if ticket.status == "awaiting_customer" and flag and flag not in flags:
                raise UserError(f"Ticket {ticket.id} takes text or --{' or --'.join(flags)}.")
            return self._answer(ticket, status, entry, answer=_form(kind, flag, words))
        except UserError:
            if not words:
                raise
        while True:
            with suppress(Overtaken):
                return self._keep(self.get(ticket.id), words)

    def _keep(self, ticket: Ticket, words: str) -> Ticket:
        changes: dict[str, Any] = {"history": [*ticket.history, ["customer", "wrote", words]]}
        if ticket.status == "resolved":
            changes |= {"status": "needs_person", "reply": hand_over("you wrote again").reply}
        if ticket.question and ticket.status == "awaiting_approval":  # it may say "never mind"
            changes["question"] = ticket.question | {"changed": True}
        return self.save(ticket, **changes)

    def close(self, ticket_id: str, by: str, note: str | None) -> Ticket:
        """End any open ticket. Its refund is either in the ledger by now, or never will be."""
        entry = [checked_name(by, "The name"), "closed", checked_text(note) if note else ""]
        if (ticket := self.get(ticket_id)).status not in OPEN:
            raise UserError(f"Ticket {ticket.id} is already {ticket.status}. Nothing changed.")
        changes: dict[str, Any] = dict.fromkeys(["question", "answer", "checkpoint", "error"])
        changes |= {"status": "resolved", "reply": None, "history": [*ticket.history, entry]}
        with self.engine.begin() as db:
            waiting = requests.update().filter_by(key=ticket.id, status="waiting")
            db.execute(waiting.values(status="closed"))
            paid = db.scalar(sa.select(ledger.c.amount).filter_by(key=ticket.id))
            return _save(db, ticket, changes | {"refunded": paid or ticket.refunded})

    def _answer(self, ticket: Ticket, status: str, entry: list[str], **changes: Any) -> Ticket:
        """Store an answer, before the graph runs, on a ticket that waits for exactly that."""
        if ticket.status in UNFINISHED and ticket.answer and ticket.history[-1] == entry:
            return ticket  # the same command again, after a crash
        if ticket.status == status:
            history = [*ticket.history, entry]
            try:
                return self.save(ticket, status="queued", reply=None, history=history, **changes)
            except Overtaken:
                if not (ticket := self.get(ticket.id)).decision:
                    raise
        if ticket.decision and status == "awaiting_approval":
            verb = "approved" if ticket.decision["approved"] else "rejected"
            raise UserError(
                f"Ticket {ticket.id} was already {verb} by {ticket.decision['by']}. "
                "The first decision stands."
            )
        raise UserError(f"Ticket {ticket.id} is {ticket.status}, not {status}. Nothing changed.")


def _form(kind: str, flag: str | None, words: str | None) -> dict[str, Any]:
    """The customer's answer, as the graph takes it for this kind of question."""
    if flag == "withdraw":
        return WITHDRAWAL
    if kind == "confirmation":
        return {"confirmed": flag == "confirm", "details": words}
    if kind == "step":
        return {"solved": flag == "solved", "details": words}
    return {"text": words}


def _save(db: sa.Connection, ticket: Ticket, changes: dict[str, Any]) -> Ticket:
    changes["revision"] = ticket.revision + 1
    if changes.get("question"):  # new or changed, so no earlier question has had its id
        changes["question"]["id"] = f"q{changes['revision']}"
    if not db.execute(_SAVE, changes | {"was_id": ticket.id, "was": ticket.revision}).rowcount:
        raise Overtaken(f"Ticket {ticket.id} has just changed. Look at it again.")
    changes.pop("checkpoint", None)
    return replace(ticket, **changes)
