"""Upgrading a database from format 1 or 2 to format 3.

ADK replays a paused run by node name, and those formats' graphs had other nodes. So an old run
gives way to the facts of its question, from which the desk starts it again.
"""

import json
import re
from decimal import Decimal
from typing import Any

import sqlalchemy as sa
from pydantic_core import to_json

from storefront import policy
from storefront.conversation import Brief, Step
from storefront.records import Order, Refund, Request
from storefront.tables import ledger, orders, requests
from support_desk.database import desk, insert, tickets
from support_desk.views import say

Json = dict[str, Any]

_REJECTED = re.compile(r"A manager rejected the refund of \$([\d,.]+) on order (.+)\.$")


def upgrade(engine: sa.Engine, version: int) -> None:
    with engine.begin() as db:
        if engine.name == "sqlite":
            db.exec_driver_sql("BEGIN IMMEDIATE")  # Python's driver would commit a new table alone
        if version == 1:
            _add_requests(db)
        paused = sa.select(tickets.c.id).where(tickets.c.checkpoint.is_not(None))
        for key in db.scalars(paused).all():
            ticket = db.execute(sa.select(tickets).filter_by(id=key)).one()
            events = json.loads(ticket.checkpoint)["events"]
            deltas = (event["actions"].get("state_delta", {}) for event in events)
            state = next(delta for delta in deltas if "brief" in delta)
            restarted = _refund if ticket.route == "billing" else _step
            changes = restarted(db, ticket, events, state) | {"revision": ticket.revision + 1}
            db.execute(tickets.update().filter_by(id=key), changes)
        db.execute(desk.update(), {"version": 3})
    say(f"Upgraded the desk in {engine.url.database} to format 3.")


def _add_requests(db: sa.Connection) -> None:
    """Format 1 had no table of refund requests."""
    requests.create(db)
    paid = sa.select(*ledger.c["key", "order_id", "amount"], sa.literal("paid"))
    db.execute(requests.insert().from_select(["key", "order_id", "amount", "status"], paid))
    decided = sa.select(*tickets.c["id", "reply"]).where(tickets.c.decision.is_not(None))
    for key, reply in db.execute(decided).all():
        found = _REJECTED.search(reply or "")
        if found and db.scalar(sa.select(orders.c.id).filter_by(id=found[2])):
            amount = Decimal(found[1].replace(",", ""))
            row = {"key": key, "order_id": found[2], "amount": amount, "status": "rejected"}
            db.execute(requests.insert(), row)


def _refund(db: sa.Connection, ticket: sa.Row[Any], events: list[Json], state: Json) -> Json:
    question, answer = ticket.question, ticket.answer
    outputs = [event["output"] for event in events if isinstance(event.get("output"), dict)]
    last = [output for output in outputs if "refund" in output or "amount" in output][-1]
    refund = Refund(**last.get("refund") or {"order_id": last["order"], "amount": last["amount"]})
    was_paid = db.scalar(sa.select(ledger.c.key).filter_by(key=ticket.id))
    if "doubts" in last:  # format 2's proposal
        order, doubts = last["order"], last["doubts"]
    elif question or was_paid:  # format 1 asked only managers
        order = next(order for order in state["orders"] if order["id"] == refund.order_id)
        doubts = [last["reason"]]
    else:  # format 1 was about to pay it unasked. Now the policy decides whom to ask
        order = db.execute(sa.select(orders).filter_by(id=refund.order_id)).one()._asdict()
        rows = db.execute(sa.select(requests).filter_by(order_id=refund.order_id)).mappings()
        others = [Request(**row) for row in rows]
        doubts = policy.assess(refund.amount, Order(**order), others, urgent=False).doubts
    waiting = {"key": ticket.id, "status": "waiting", **dict(refund)}
    db.execute(insert(db.engine, requests).on_conflict_do_nothing(), waiting)
    if was_paid and not answer:  # paying again under its key only finds that payment
        answer = {"approved": True}
    if answer and answer.get("details"):  # a yes with words paid nothing when it was given
        answer |= {"confirmed": False}
    if question:
        changed = any(kind == "approved" for _, kind, _ in ticket.history)
        question = {"kind": "approval", "changed": changed} | question
    facts = {"key": ticket.id, "customer": ticket.customer, "ticket": ticket.text}
    facts |= {"refund": refund, "order": order, "doubts": doubts}
    return {"checkpoint": _restart("refund", facts), "question": question, "answer": answer}


def _step(db: sa.Connection, ticket: sa.Row[Any], events: list[Json], state: Json) -> Json:
    parts = [part for event in events for part in (event.get("content") or {}).get("parts", [])]
    asked = [part["function_call"]["args"]["message"] for part in parts if "function_call" in part]
    steps = [message.rpartition("Did that work?")[0].strip() for message in asked]
    results = [text for who, _, text in ticket.history if who == "customer"]
    brief = Brief(**state["brief"])
    if "orders" in state:  # format 1's brief had prices, which no agent is sent now
        brief.orders = [f"order {o['id']}: {o['item']}, {o['status']}" for o in state["orders"]]
    for step, result in zip(steps[:-1], results, strict=False):
        brief = brief.after(f"{step} Result: {result}")
    facts = Step(brief=brief, text=steps[-1], number=len(steps))
    return {"checkpoint": _restart("step", facts), "question": ticket.question | {"kind": "step"}}


def _restart(graph: str, facts: object) -> str:
    return json.dumps({"graph": graph, "facts": to_json(facts).decode()})
