"""Deciding on a refund. A model may read the request; only this code decides about money."""

import re
from typing import Any

from pydantic import BaseModel, Field

from storefront import policy
from storefront.money import NoAmount, UnclearAmount, dollars, parse_figure, read_amount
from storefront.order_numbers import long_numbers, order_references, possible_orders
from storefront.records import Order, Refund
from storefront.replies import Outcome, decline, hand_over
from storefront.wording import plainly_asks, wants_everything


def _without_titles(schema: dict[str, Any]) -> None:
    """They only repeat the field names, and would be sent with every billing ticket."""
    for field in schema["properties"].values():
        del field["title"]


class Claim(BaseModel, json_schema_extra=_without_titles):
    wants_refund: bool = Field(description="Asks for a new refund now")
    amount: str | None = Field(None, description="US dollars, if stated")
    order_id: str | None = Field(None, description="If stated")
    answer: str | None = Field(None, description="Your reply, if no refund is wanted")


class Decision(BaseModel):
    """A manager's answer. The note is for the record, and is not sent to the customer."""

    approved: bool
    note: str | None = None


class Proposal(BaseModel):
    refund: Refund
    automatic: bool
    reason: str  # what a manager needs to know

    def overtaken(self) -> "Proposal":
        reason = "another refund was paid on this order while this one was being checked"
        return Proposal(refund=self.refund, automatic=False, reason=reason)


def assess(ticket: str, claim: Claim, orders: list[Order]) -> Proposal | Outcome:
    """Check a model's claim against the customer's own words and orders, latest first.

    Returns a refund to pay or to put to a manager, or else the ticket's outcome.
    """
    if not claim.wants_refund:
        return hand_over("it is not clear whether you want a refund")
    if not orders:
        return decline("there are no orders on your account")
    own = {order.id.lower(): order for order in orders}
    if order_references(ticket) - own.keys():
        # The same words for a stranger's order as for one that does not exist.
        return hand_over("that order is not on your account")
    named = [own[word] for word in possible_orders(ticket) & own.keys()]
    if len(named) > 1:
        return hand_over("the message names several orders")
    order = named[0] if named else orders[0]

    doubts, strays = [], long_numbers(ticket) - own.keys()
    try:
        amount = read_amount(ticket)
        if parse_figure(claim.amount or "0") != amount:
            return hand_over("it is not clear which amount you mean")
    except NoAmount as problem:
        # Any figure but the order's own number may be the sum that is meant.
        figure = re.search(r"[\d$]|dollar|buck", ticket.lower().replace(order.id.lower(), ""))
        if not wants_everything(ticket) or figure:
            return hand_over(str(problem))
        amount = order.left
        doubts.append("a full refund is asked for, with no amount")
    except UnclearAmount as problem:
        return hand_over(str(problem))
    guessed = not named and len(orders) > 1
    if not 0 < amount <= order.left:
        if guessed:
            return hand_over("it is not clear which order you mean")
        return decline(f"order {order.id} has {dollars(order.left)} left to refund")

    if guessed:
        doubts.append("no order is named, so the latest is proposed")
    misread = claim.order_id and claim.order_id.lstrip("#").lower() != order.id.lower()
    other_item = not _mentions(ticket, order) and any(_mentions(ticket, o) for o in orders)
    if misread or strays or other_item:
        doubts.append("another order may be meant")
    if not plainly_asks(ticket):
        doubts.append("the wording is not a plain request for this amount")
    if policy.may_be_settled(order.status):
        doubts.append(f"the order's status is {order.status}")
    # The whole ticket is the reason: a model's summary could leave out "urgent".
    risk = policy.risk_score(amount, ticket)
    if not policy.is_automatic(amount, risk, order.refunded_automatically):
        over = f"over the order's {dollars(policy.AUTO_LIMIT)} automatic limit"
        doubts.append(over if risk < policy.RISK_LIMIT else "high risk")
    facts = f"{order.item}, {dollars(order.left)} left, risk {risk}"
    refund = Refund(order_id=order.id, amount=amount)
    return Proposal(refund=refund, automatic=not doubts, reason="; ".join([facts, *doubts]))


def _mentions(ticket: str, order: Order) -> bool:
    ticket_words, item_words = (re.findall(r"\w{4,}", t.lower()) for t in (ticket, order.item))
    return not set(ticket_words).isdisjoint(item_words)
