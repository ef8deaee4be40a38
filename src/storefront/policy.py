"""The refund policy: what can be paid at all, and what needs a manager."""

from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

from storefront.money import dollars
from storefront.records import Order, Request

AUTO_LIMIT = Decimal("100.00")  # the most that an order refunds without a manager
HIGH_RISK_AMOUNT = Decimal("500.00")
# Any other status may mean that the money never came, or has gone back already.
PAID = {"paid", "sent", "shipped", "dispatched", "delivered", "fulfilled", "complete", "completed"}


class Assessment(NamedTuple):
    payable: bool
    risk: float
    doubts: list[str]  # why a manager must decide. With none, the customer's own yes is enough


def assess(amount: Decimal, order: Order, others: Iterable[Request], *, urgent: bool) -> Assessment:
    """`others` are the order's other requests. Pressure to hurry can only add a doubt."""
    risky = amount > HIGH_RISK_AMOUNT or urgent
    statuses = {request.status for request in others}
    doubts = {
        f"over the {dollars(AUTO_LIMIT)} limit": amount > AUTO_LIMIT,
        "high risk": risky,
        "the order is not known to be paid": order.status.strip().lower() not in PAID,
        "the order already has a refund": order.refunded > 0,
        "another request on the order is waiting": "waiting" in statuses,
        "a request on the order was rejected": "rejected" in statuses,
    }
    found = [doubt for doubt, applies in doubts.items() if applies]
    return Assessment(0 < amount <= order.left, 0.85 if risky else 0.15, found)
