"""Checking a request against the customer's orders, earlier reviews and the shop's policy."""

from decimal import Decimal
from pathlib import Path
from typing import Any

from reviews.paperwork import entries_with
from reviews.records import SYSTEM, Request, Review
from storefront import policy, records
from storefront.money import UnclearAmount, checked, dollars, parse_figure
from storefront.shop import Shop

_AS_REQUEST: dict[str, Any] = {
    "REQUIRES_HUMAN_APPROVAL": "waiting",
    "APPROVED": "paid",
    "REJECTED": "rejected",
}


def open_review(shop: Shop, log: Path, customer: str, request: Request) -> Review:
    """A refused review, or else one whose note holds the policy's doubts, if it has any."""
    review = Review(request=request.model_dump())
    try:
        review.amount = checked(parse_figure(request.amount))
    except UnclearAmount as unclear:
        return review.to("REFUSED", SYSTEM, str(unclear))
    named = (request.order_id or "").strip(" #").lower()
    orders = shop.orders(customer, named)
    if request.order_id is not None:
        orders = [order for order in orders if order.id.lower() == named]
    if not orders:  # the same words for a stranger's order as for one that does not exist
        return review.to("REFUSED", SYSTEM, "there is no such order")
    order = review.order = orders[0]
    reviewed = _earlier_reviews(log, order.id)
    approved = sum((r.amount for r in reviewed if r.status == "paid"), Decimal(0))
    # An approved review counts as refunded, whether or not the shop has paid it yet.
    order.refunded = max(order.refunded, approved)
    others = shop.requests(customer, order.id) + reviewed
    found = policy.assess(review.amount, order, others, request.reason)
    if not found.payable:
        return review.to("REFUSED", SYSTEM, f"order {order.id} has {dollars(order.left)} left")
    review.risk, review.note = found.risk, "; ".join(found.doubts) or None
    return review


def _earlier_reviews(log: Path, order_id: str) -> list[records.Request]:
    latest = {entry["run"]: Review.model_validate(entry) for entry in entries_with(log, order_id)}
    return [
        records.Request(key=run, order_id=order_id, amount=r.amount, status=_AS_REQUEST[r.status])
        for run, r in latest.items()
        if r.order and r.order.id == order_id and r.status in _AS_REQUEST
    ]


def findings(shop: Shop, customer_id: str, review: Review) -> str:
    """What a manager needs to know."""
    customer = shop.customer(customer_id)
    facts = [
        review.note,
        f"risk {review.risk}",
        f"{customer.name} is {customer.tier} tier",
        review.order.summary() if review.order else None,
        *([refund.summary() for refund in shop.refunds(customer_id)] or ["no refund paid yet"]),
    ]
    return "; ".join(filter(None, facts))
