"""What the support graph asks of people, what they answer, and how a ticket ends.

The support desk knows the graph through these types alone.
"""

from decimal import Decimal
from typing import Literal

from pydantic import BaseModel


class Routing(BaseModel):
    topic: str
    by: Literal["rules", "model"]


class Question(BaseModel):
    """A pause's payload. Its answer is a Decision, a Confirmation or a Result, by its kind."""

    kind: Literal["approval", "confirmation", "step"]
    text: str
    order_id: str | None = None
    amount: Decimal | None = None


class Decision(BaseModel):  # a manager's. The note is for the record, not for the customer
    approved: bool
    note: str | None = None


class Confirmation(BaseModel):  # a customer's. With any details, a person takes over
    confirmed: bool
    details: str | None = None


class Result(BaseModel):  # of a troubleshooting step
    solved: bool
    details: str | None = None


class Outcome(BaseModel):
    reply: str
    needs_person: bool = False
    refunded: Decimal = Decimal("0.00")


def hand_over(reason: str = "we cannot settle it here") -> Outcome:
    return Outcome(reply=f"A colleague will take this over, because {reason}.", needs_person=True)
