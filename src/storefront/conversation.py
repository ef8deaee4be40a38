"""What the support graph tells its agents, what it asks of people, and how a ticket ends.

The support desk knows the graph through these types alone.
"""

from decimal import Decimal
from operator import not_
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, computed_field

FOR_A_COLLEAGUE = "A colleague will read the rest of what you wrote."


class Routing(BaseModel):
    topic: str
    by: Literal["rules", "model"]


class Exchange(BaseModel):
    question: str
    answer: str


class Brief(BaseModel):
    """All that an agent is sent, less what is empty. With no prices, it has none to quote."""

    ticket: str
    customer: str
    orders: list[str]
    answers: list[Exchange] = Field([], exclude_if=not_)  # to what we have asked the customer since
    earlier: list[str] = Field([], exclude_if=not_)  # drafts and steps, with what was wrong
    not_for: str | None = Field(None, exclude_if=not_)  # the topic whose agent turned it away

    @property
    def messages(self) -> list[str]:
        """The customer's own words, oldest first."""
        return [self.ticket, *(exchange.answer for exchange in self.answers)]

    def after(self, attempt: str) -> Self:
        return self.model_copy(update={"earlier": [*self.earlier, attempt]})


class Step(BaseModel):
    """A fix for the customer to try."""

    brief: Brief
    text: str
    number: int = 1


class Question(BaseModel):
    """A pause's payload. Its answer is a Decision, a Confirmation, a Result or a Clarification."""

    kind: Literal["approval", "confirmation", "step", "clarification"]
    text: str
    order_id: str | None = None
    amount: Decimal | None = None
    needs_person: bool = False  # whatever the answer is, and even if none comes

    @computed_field  # type: ignore[prop-decorator]
    @property
    def answered_by(self) -> str:
        return "manager" if self.kind == "approval" else "user"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def if_withdrawn(self) -> dict[str, Any]:
        return _NO[self.kind]


_NO: dict[str, dict[str, Any]] = {
    "approval": {"approved": False},
    "confirmation": {"confirmed": False},
    "step": {"solved": False},
    "clarification": {"text": ""},
}


class Decision(BaseModel):
    approved: bool
    note: str | None = Field(None, description="For the record. It is not sent to the customer.")


class Confirmation(BaseModel):
    confirmed: bool
    details: str | None = Field(None, description="Leave empty, unless a colleague should read it.")


class Result(BaseModel):
    solved: bool
    details: str | None = Field(
        None, description="What happened. If the problem is solved, a colleague reads this."
    )


class Clarification(BaseModel):
    text: str


def has_words(answer: Confirmation | Result) -> bool:
    return bool(answer.details and answer.details.strip())


class Outcome(BaseModel):
    reply: str
    needs_person: bool = False
    refunded: Decimal = Decimal("0.00")

    def with_person(self, needed: bool) -> Self:
        """The same outcome, left open if the customer wrote something that a person must read."""
        if self.needs_person or not needed:
            return self
        reply = f"{self.reply}\n\n{FOR_A_COLLEAGUE}"
        return self.model_copy(update={"reply": reply, "needs_person": True})


WITHDRAWN = Outcome(reply="Your request is withdrawn.")


def hand_over(reason: str = "we cannot settle it here") -> Outcome:
    return Outcome(reply=f"A colleague will take this over, because {reason}.", needs_person=True)
