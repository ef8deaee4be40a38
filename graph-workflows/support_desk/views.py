"""Tickets on the screen, as text or JSON. Nothing printed here can drive a terminal."""

import json
import sys
from collections import Counter
from collections.abc import Collection
from decimal import Decimal
from typing import Any

from storefront.money import dollars
from support_desk.tickets import Ticket
from tutorial_kit.text import count, printable

_PUBLIC = (
    *("id", "customer", "text", "created", "status", "route", "routed_by", "reply", "refunded"),
    *("model", "model_calls", "tokens", "question", "decision", "error"),
)


def say(text: str) -> None:
    """A remark that is not the result, so it keeps out of standard output."""
    print(printable(text), file=sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(value, default=str))  # amounts become strings, and stay exact


def as_dict(ticket: Ticket) -> dict[str, Any]:
    return {name: getattr(ticket, name) for name in _PUBLIC}


def print_ticket(ticket: Ticket, with_history: bool = False) -> None:
    question = ticket.question if ticket.status == "awaiting_approval" else None
    lines = {
        "ticket": f"{ticket.id} from {ticket.customer}: {ticket.status}",
        "text": ticket.text,
        "decide": question and question["text"],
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
