"""From a model's reading of a billing ticket to a payment. Code writes every sentence here."""

import re
from typing import Literal

from pydantic import BaseModel

from storefront import policy
from storefront.conversation import Outcome, Question, hand_over
from storefront.money import UnclearAmount, checked, dollars, parse_figure
from storefront.records import Order, Refund
from storefront.replies import Claim
from storefront.shop import RefundRefused, Shop

POLICY = (
    f"We refund up to {dollars(policy.AUTO_LIMIT)} on a paid order as soon as you confirm the sum. "
    "A manager reviews larger and later requests. To ask, tell us the order and the amount."
)


class Proposal(BaseModel):
    """An exact sum on a named order, which waits for one person's yes."""

    key: str
    customer: str
    ticket: str
    refund: Refund
    order: Order  # as it is when the person is asked
    doubts: list[str]  # with any, that person is a manager; with none, the customer
    answer: Literal["yes", "rejected", "declined", "unclear"] | None = None

    def question(self) -> Question:
        order, amount = self.order, self.refund.amount
        text = f"Refund {dollars(amount)} on order {order.id} ({order.item})?"
        if self.doubts:
            text = (
                f"Refund {dollars(amount)} on order {order.id}? ({order.item}, {order.status}, "
                f"{dollars(order.left)} left; {'; '.join(self.doubts)})"
            )
        kind: Literal["approval", "confirmation"] = "approval" if self.doubts else "confirmation"
        return Question(kind=kind, text=text, order_id=order.id, amount=amount)


def handle(shop: Shop, key: str, customer: str, ticket: str, claim: Claim) -> Proposal | Outcome:
    """Answer a question from the ledger, propose a refund, or leave the ticket to a person."""
    if claim.kind in ("policy", "other"):
        return Outcome(reply=POLICY) if claim.kind == "policy" else hand_over()
    orders = shop.orders(customer, named := (claim.order or "").strip())
    if named:
        orders = [o for o in orders if re.fullmatch(rf"(?i)(order)?[ #]*{re.escape(o.id)}", named)]
    if not orders:  # the same words for a stranger's order as for one that does not exist
        return hand_over("we cannot find the order on your account")
    if claim.kind == "order_cost":
        return _listed([f"Order {o.id} ({o.item}) cost {dollars(o.total)}." for o in orders])
    if claim.kind == "refund_status":
        return _status(shop, customer, orders)

    doubts = ["no order is named, so the latest is proposed"] if len(orders) > 1 else []
    try:
        amount = checked(parse_figure(claim.amount) if claim.amount else orders[0].left)
    except UnclearAmount:
        return hand_over("it is not clear what sum we can refund")
    if not claim.amount:
        doubts.append("no amount is named, so all that is left is proposed")
    return _propose(
        shop, key, customer, ticket, Refund(order_id=orders[0].id, amount=amount), doubts
    )


def pay(shop: Shop, proposal: Proposal) -> Proposal | Outcome:
    """Pay after a yes. If the order has changed since the question, propose it to a manager."""
    key, customer, refund = proposal.key, proposal.customer, proposal.refund
    try:
        paid = shop.pay(key, customer, refund, automatic=not proposal.doubts, seen=proposal.order)
    except RefundRefused:
        doubts = ["the order changed after the last question"]
        return _propose(shop, key, customer, proposal.ticket, refund, doubts)
    return Outcome(reply=f"We have {paid.summary()}.", refunded=paid.amount)


def drop(shop: Shop, proposal: Proposal) -> Outcome:
    """End a proposal that got no yes."""
    what = f"{dollars(proposal.refund.amount)} on order {proposal.order.id}"
    if proposal.answer == "rejected":
        shop.settle(proposal.key, "rejected")
        return Outcome(reply=f"A manager rejected the refund of {what}.")
    if proposal.answer == "declined":
        shop.settle(proposal.key, "declined")
        return Outcome(reply=f"As you asked, we have not refunded {what}.")
    return hand_over("your answer needs reading. Nothing has been refunded")  # so it still waits


def _propose(
    shop: Shop, key: str, customer: str, ticket: str, refund: Refund, doubts: list[str]
) -> Proposal | Outcome:
    order, others = shop.add_request(key, customer, refund)
    found = policy.assess(refund.amount, order, others, ticket)
    if not found.payable:
        return hand_over(f"order {order.id} has only {dollars(order.left)} left to refund")
    doubts = doubts + found.doubts
    return Proposal(
        key=key, customer=customer, ticket=ticket, refund=refund, order=order, doubts=doubts
    )


def _status(shop: Shop, customer: str, orders: list[Order]) -> Outcome:
    lines = []
    for order in orders:
        if order.refunded:
            lines.append(f"We have refunded {dollars(order.refunded)} in all on order {order.id}.")
        lines += [
            f"Your request for {dollars(r.amount)} on order {order.id} is {r.status}."
            for r in shop.requests(customer, order.id)
            if r.status in ("waiting", "rejected")
        ]
    return _listed(lines) if lines else hand_over("we have no refund on record for you")


def _listed(sentences: list[str]) -> Outcome:
    """Markdown joins plain lines, but keeps a list's."""
    return Outcome(reply="\n".join(f"- {s}" for s in sentences) if sentences[1:] else sentences[0])
