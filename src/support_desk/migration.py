"""Upgrading a database from format 1 to format 2.

Format 2 adds the table of refund requests, and its graph has other nodes. ADK replays a paused run
by node name, so each checkpoint is rewritten as the events that format 2's graph would have made.
"""

import json
import re
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from storefront.replies import faults_in
from storefront.tables import ledger, orders, requests
from support_desk.database import tickets

Json = dict[str, Any]

_GRAPH = "support_system"
_ASK = "check_refund_hitl@1/ask_for_a_yes"
_EDGES_INTO = {
    "fetch_profile": ["__START__"],
    "fetch_orders": ["__START__"],
    "data_joiner": ["fetch_orders", "fetch_profile"],
    "classify_and_route": ["data_joiner"],
    "dynamic_troubleshoot": ["classify_and_route tech", "route_by_label tech"],
    "billing_specialist": ["classify_and_route billing", "route_by_label billing"],
    "check_refund": ["billing_specialist"],
    "check_refund_hitl": ["check_refund ask"],
    "check_refund_hitl/ask_for_a_yes": ["__START__", "issue_refund changed"],
}
_REJECTED = re.compile(r"A manager rejected the refund of \$([\d,.]+) on order (.+)\.$")


def to_format_2(db: sa.Connection) -> None:
    requests.create(db)
    paid = sa.select(*ledger.c["key", "order_id", "amount"], sa.literal("paid"))
    db.execute(requests.insert().from_select(["key", "order_id", "amount", "status"], paid))
    decided = sa.select(*tickets.c["id", "reply"]).where(tickets.c.decision.is_not(None))
    for key, reply in db.execute(decided).all():
        if found := _REJECTED.search(reply or ""):
            _add_request(db, key, found[2], found[1].replace(",", ""), "rejected")
    for key in db.scalars(sa.select(tickets.c.id).where(tickets.c.checkpoint.is_not(None))).all():
        ticket = db.execute(sa.select(tickets).filter_by(id=key)).one()
        db.execute(tickets.update().filter_by(id=key), _upgraded(db, ticket))


def _add_request(db: sa.Connection, key: str, order: str, amount: str, status: str) -> None:
    if db.scalar(sa.select(orders.c.id).filter_by(id=order)):
        row = {"key": key, "order_id": order, "amount": Decimal(amount), "status": status}
        db.execute(requests.insert(), row)


def _upgraded(db: sa.Connection, ticket: sa.Row[Any]) -> Json:
    """The columns that change for a ticket which has a checkpoint."""
    old = json.loads(ticket.checkpoint)["events"]
    state = {k: v for event in old for k, v in event["actions"]["state_delta"].items()}
    outputs = (event.get("output") for event in reversed(old))
    proposal = next((o for o in outputs if isinstance(o, dict) and "refund" in o), None)

    def event(node: str, output: Any = None, **actions: Any) -> Json:
        where = {"path": f"{_GRAPH}@1/{node}@1"}
        made = {"invocation_id": ticket.id, "author": _GRAPH, "node_info": where}
        return made | {"output": output, "actions": actions}

    topic = "billing" if proposal else "tech"
    facts = [f"order {o['id']}: {o['item']}, {o['status']}" for o in state["orders"]]
    brief = {"ticket": ticket.text, "customer": state["brief"]["customer"], "orders": facts}
    routing = {"topic": topic, "by": ticket.routed_by}
    events = [
        old[0],  # the customer's message
        event("fetch_profile", brief["customer"]),
        event("fetch_orders", brief),
        event("data_joiner", brief),
        event(
            "classify_and_route",
            brief,
            route=topic,
            state_delta={"brief": brief, "routing": routing, "drafts": 0},
        ),
    ]
    question, answer = ticket.question, ticket.answer
    if not proposal:
        events += filter(None, map(_troubleshooting, old[1:]))
        question = question | {"kind": "step"}
    else:
        refund = proposal["refund"]
        claim = {"kind": "refund", "amount": refund["amount"], "order": refund["order_id"]}
        events.append(event("billing_specialist", claim))
        was_paid = db.scalar(sa.select(ledger.c.key).filter_by(key=ticket.id))
        # With neither, it was about to be paid unasked. Now the policy decides whom to ask.
        if question or was_paid:
            order = next(o for o in state["orders"] if o["id"] == refund["order_id"])
            new = {"key": ticket.id, "customer": ticket.customer, "ticket": ticket.text}
            new |= {"refund": refund, "order": order, "doubts": [proposal["reason"]]}
            call = {"id": f"{ticket.id}-1", "name": "adk_request_input", "args": {}}
            content = {"role": "model", "parts": [{"function_call": call}]}
            pause = event(_ASK) | {"content": content, "long_running_tool_ids": [call["id"]]}
            events += [event("check_refund", new, route="ask"), pause]
            question = question and question | {"id": call["id"], "kind": "approval"}
            if was_paid:  # paying again under its key only finds that payment
                answer = {"approved": True}
            else:
                _add_request(db, ticket.id, refund["order_id"], refund["amount"], "waiting")
    ran = "|".join(e["node_info"]["path"] for e in events).replace("@1", "")
    shape = {f"{_GRAPH}/{node}": edges for node, edges in _EDGES_INTO.items() if node in ran}
    checkpoint = json.dumps({"events": events, "shape": shape})
    changes = {"checkpoint": checkpoint, "question": question, "answer": answer}
    return changes | {"revision": ticket.revision + 1}


def _troubleshooting(event: Json) -> Json | None:
    """Questions and answers stay as they are. A step was text, and is now a Reply."""
    path = event["node_info"]["path"]
    if "/diagnose@" not in path:
        return event if event["author"] == "user" or "/dynamic_troubleshoot@" in path else None
    step = "".join(p.get("text", "") for p in event["content"]["parts"] if not p.get("thought"))
    if faults_in(step, known=""):  # the customer has seen it, so the replay must not redraft it
        step = "An earlier step."
    reply = {"reply": step, "needs_person": False}
    return event | {"content": None, "output": reply, "node_info": {"path": path}}
