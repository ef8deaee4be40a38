"""What a customer asks, what a manager answers, and the review that travels between nodes."""

from decimal import Decimal
from typing import Any, Literal, NamedTuple
from uuid import uuid4

from pydantic import BaseModel, Field, field_validator

from storefront.figures import parse_typed
from storefront.money import checked, dollars
from storefront.records import Order

SYSTEM = "SYSTEM_AUTO_RULES"
Status = Literal[
    "RECEIVED", "REFUSED", "REQUIRES_HUMAN_APPROVAL", "APPROVED", "REJECTED", "WITHDRAWN"
]


# A misspelt `order_id` must not pass for a missing one, so an unknown field is an error.
class Request(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    id: str = Field(default_factory=lambda: f"REQ-{uuid4().hex[:12]}", pattern=r"^[\w-]{1,40}$")
    order_id: str | None = None  # a customer's only order needs no naming
    amount: str
    reason: str


# Whoever gets this form may have named an order in prose, so the order has no default.
class Form(BaseModel):
    order_id: str | int = Field(description="Give the order's number, such as 8117.")
    amount: str | float = Field(description="Give the sum in dollars, such as 45.50.")
    reason: str = Field(description="Say what went wrong.")

    @field_validator("amount")
    @classmethod
    def is_clear(cls, amount: str | float) -> str | float:
        checked(parse_typed(str(amount)))
        return amount


class SignedDecision(BaseModel):
    approved: bool = Field(description="Tick this to approve. Leave it unticked to reject.")
    note: str | None = Field(None, description="For the record. It is not sent to the customer.")
    by: str = Field(description="The audit log needs the name of whoever decides.")


class Origin(NamedTuple):
    """Where an entry of the audit log comes from."""

    run: str
    session: str
    customer: str


class Review(BaseModel):
    status: Status = "RECEIVED"
    approver: str | None = None
    previous: Status | None = None
    request: dict[str, Any]  # a Request, as it was when the run began
    amount: Decimal = Decimal(0)
    order: Order | None = None
    risk: float | None = None
    note: str | None = None

    def to(self, status: Status, approver: str | None, note: str | None = None) -> "Review":
        change = {"previous": self.status, "status": status, "approver": approver, "note": note}
        return self.model_copy(update=change)

    def detail(self) -> str:
        """What the customer may be told: the sum or why it is refused, never a manager's note."""
        if self.status == "REFUSED" or self.order is None:
            return self.note or ""
        return f"{dollars(self.amount)} on order {self.order.id}"
