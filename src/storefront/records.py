"""What the shop knows, as typed values that can travel between nodes."""

from decimal import Decimal
from typing import Literal

from pydantic import BaseModel

from storefront.money import dollars


class Customer(BaseModel):
    id: str
    name: str = "Guest"
    tier: str = "Guest"
    email: str = ""


class Order(BaseModel):
    id: str
    item: str
    total: Decimal
    status: str
    refunded: Decimal = Decimal(0)
    refunded_automatically: Decimal = Decimal(0)

    @property
    def left(self) -> Decimal:
        return self.total - self.refunded

    def summary(self) -> str:
        money = f"{dollars(self.total)} with {dollars(self.left)} left to refund"
        return f"order {self.id}: {self.item}, {self.status}, {money}"


class Refund(BaseModel):
    order_id: str
    amount: Decimal

    def summary(self) -> str:
        return f"refunded {dollars(self.amount)} on order {self.order_id}"


class Request(Refund):
    """A refund that was asked for. A manager rejects one; its own customer declines it."""

    key: str
    status: Literal["waiting", "paid", "rejected", "declined", "withdrawn", "closed"]

    def summary(self) -> str:
        return f"{dollars(self.amount)} on order {self.order_id}: {self.status}"
