"""Tickets on the screen, as text or JSON. Nothing printed here can drive a terminal."""

import json
import sys
from collections import Counter, defaultdict
from collections.abc import Collection
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from storefront.money import dollars
from storefront.tables import orders, requests
from support_desk.tickets import Ticket
from tutorial_kit.text import count, printable

_PUBLIC = (
    *("id", "customer", "text", "created", "status", "route", "routed_by", "reply", "refunded"),
    *("model", "model_calls", "tokens", "question", "decision", "error", "needs_person", "added"),
)
_ORDER = "{id}: {item}, {status}, ${total:,} with ${refunded:,} refunded"
_REQUEST = "ticket {ticket}, ${amount:,}, {status}"
_NAME_IT = "To decide on it as it is now, add --question {id}"
_OTHERS = 20  # requests listed for one order


def say(text: str) -> None:
    """A remark that is not the result, so it keeps out of standard output."""
    print(printable(text), file=sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(value, default=str))  # amounts become strings, and stay exact


def as_dict(ticket: Ticket) -> dict[str, Any]:
    return {name: getattr(ticket, name) for name in _PUBLIC}


def order_facts(engine: sa.Engine) -> dict[str, dict[str, Any]]:
    """By ticket, where a refund waits: its order as it is now, and the other requests on it."""
    busy = sa.select(requests.c.order_id).where(requests.c.status == "waiting")
    by_order = defaultdict(list)
    with engine.connect() as db:
        for row in db.execute(sa.select(requests).where(requests.c.order_id.in_(busy))):
            by_order[row.order_id].append(
                {"ticket": row.key, "amount": row.amount, "status": row.status}
            )
        shown = sa.select(*orders.c["id", "item", "status", "total", "refunded"])
        rows = db.execute(shown.where(orders.c.id.in_(busy))).all()
    return {
        request["ticket"]: {
            "order": order._asdict(),
            "other_requests": [r for r in by_order[order.id][: _OTHERS + 1] if r is not request],
        }
        for order in rows
        for request in by_order[order.id]
        if request["status"] == "waiting"
    }


def print_ticket(
    ticket: Ticket, facts: dict[str, Any] | None = None, with_history: bool = False
) -> None:
    order, others = (facts["order"], facts["other_requests"]) if facts else (None, [])
    question = ticket.question if ticket.status == "awaiting_approval" else None
    also = ticket.needs_person and ticket.status != "needs_person"
    lines = {
        "ticket": f"{ticket.id} from {ticket.customer}: {ticket.status}",
        "person": also and "A person must read this ticket, whatever the answer.",
        "text": ticket.text,
        "added": " / ".join(ticket.added),
        "decide": question and question["text"],
        "changed": question and question.get("changed") and _NAME_IT.format_map(question),
        "order": order and _ORDER.format_map(order),
        "others": "; ".join(map(_REQUEST.format_map, others)),
        "paid": dollars(ticket.refunded) if ticket.refunded else None,
        "reply": ticket.reply,
        "error": ticket.error,
    }
    for label, text in lines.items():
        if text:
            print(f"{label:<7} {printable(text)}")
    if with_history:
        for who, kind, text in ticket.history:
            print(f"  {printable(who):<22} {kind:<8} {printable(text)}")
        print(_cost([ticket]))


def summary(tickets: Collection[Ticket]) -> str:
    statuses = Counter(ticket.status for ticket in tickets).most_common()
    parts = ", ".join(f"{number:,} {status}" for status, number in statuses) or "nothing to do"
    return f"{count(len(tickets), 'ticket')}: {parts}. {_cost(tickets)}."


def _cost(tickets: Collection[Ticket]) -> str:
    models = ", ".join(sorted({ticket.model for ticket in tickets if ticket.model}))
    calls = count(sum(ticket.model_calls for ticket in tickets), "model call")
    tokens = count(sum(ticket.tokens for ticket in tickets), "token")
    refunded = dollars(sum((ticket.refunded for ticket in tickets), Decimal(0)))
    return printable(f"{calls}{f' ({models})' if models else ''}, {tokens}, {refunded} refunded")
