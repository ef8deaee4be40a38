"""Checking a request against the customer's orders, earlier reviews and the shop's policy."""

from decimal import Decimal
from typing import Any

from reviews.paperwork import Paperwork
from reviews.records import SYSTEM, Origin, Request, Review
from storefront import policy, records
from storefront.figures import parse_typed
from storefront.money import UnclearAmount, checked, dollars
from storefront.records import Order
from storefront.shop import Shop

_NO_ORDER = "there is no such order"  # the same words for a stranger's order
_AS_REQUEST: dict[str, Any] = {
    "REQUIRES_HUMAN_APPROVAL": "waiting",
    "APPROVED": "paid",
    "REJECTED": "rejected",
}


def amount_fault(amount: object) -> str | None:
    try:
        checked(parse_typed(str(amount)))
    except UnclearAmount as unclear:
        return f"The amount cannot be used: {unclear}."
    return None


def what_is_unclear(shop: Shop, customer: str, request: Request) -> str | None:
    """What the customer must still say before a review can open. Nothing is filled in for them."""
    if fault := amount_fault(request.amount):
        return fault
    orders = shop.orders(customer)
    if request.order_id is None and len(orders) > 1:
        listed = ", ".join(f"{order.id} ({order.item})" for order in orders)
        return f"Which order is it? The latest are {listed}."
    return None


def open_review(shop: Shop, papers: Paperwork, customer: str, request: Request) -> Review:
    """A refused review, or else one whose note holds the policy's doubts, if it has any."""
    review = Review(request=request.model_dump(), amount=checked(parse_typed(request.amount)))
    if (order := _order(shop, customer, request.order_id)) is None:
        return review.to("REFUSED", SYSTEM, _NO_ORDER)
    return _assessed(shop, papers, customer, review, order)


def _assessed(shop: Shop, papers: Paperwork, customer: str, review: Review, order: Order) -> Review:
    """The review with its order, risk and doubts as they are now, or else refused."""
    earlier = _reviews_of(papers, order.id)
    order.refunded = _committed(order, [r for r in earlier.values() if r.status == "APPROVED"])
    others = shop.requests(customer, order.id) + [
        records.Request(key=run, order_id=order.id, amount=r.amount, status=_AS_REQUEST[r.status])
        for run, r in earlier.items()
        if r.status in _AS_REQUEST
    ]
    found = policy.assess(review.amount, order, others, urgent=False)  # the reason is not read
    review = review.model_copy(update={"order": order})
    if not found.payable:
        return review.to("REFUSED", SYSTEM, f"order {order.id} has {dollars(order.left)} left")
    return review.model_copy(update={"risk": found.risk, "note": "; ".join(found.doubts) or None})


def _reviews_of(papers: Paperwork, order_id: str) -> dict[str, Review]:
    """Each of the order's reviews as it last stood, by its run."""
    latest = {entry["run"]: Review.model_validate(entry) for entry in papers.entries(order_id)}
    return {run: r for run, r in latest.items() if r.order and r.order.id == order_id}


def _committed(order: Order, approved: list[Review]) -> Decimal:
    """What the order has refunded, if every approved review counts, paid yet or not."""
    in_all = sum((review.amount for review in approved), Decimal(0))
    after_each = [r.order.refunded + r.amount for r in approved if r.order]
    return min(order.total, max(order.refunded, in_all, *after_each))


def record(shop: Shop, papers: Paperwork, origin: Origin, review: Review) -> Review:
    """Write a change of status to the log, once, and return the review as it was written.

    An approval is checked again first, because others may have been approved since the request.
    One that no longer fits the order is refused. An automatic one that the policy now doubts
    is not written, and comes back as RECEIVED.
    """
    with papers.locked():
        for entry in papers.entries(origin.run):  # a run leaves each status only once
            if (entry["run"], entry["previous"]) == (origin.run, review.previous):
                return Review.model_validate(entry)
        if review.status == "APPROVED":
            review = _checked_again(shop, papers, origin.customer, review)
        if review.status != "RECEIVED":
            papers.append(origin._asdict() | review.model_dump(mode="json"))
        return review


def _checked_again(shop: Shop, papers: Paperwork, customer: str, approved: Review) -> Review:
    before = approved.model_copy(update={"status": approved.previous, "approver": None})
    order = _order(shop, customer, approved.order.id) if approved.order else None
    if order is None:
        return before.to("REFUSED", SYSTEM, _NO_ORDER)
    now = _assessed(shop, papers, customer, before, order)
    if now.status == "REFUSED" or (approved.previous == "RECEIVED" and now.note):
        return now
    return approved.model_copy(update={"order": now.order})


def _order(shop: Shop, customer: str, order_id: str | None) -> Order | None:
    """The customer's order with this id. With no id, their only one."""
    named = (order_id or "").strip(" #").lower()
    orders = shop.orders(customer, named)
    if order_id is None:
        return orders[0] if len(orders) == 1 else None
    return next((order for order in orders if order.id.lower() == named), None)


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
