"""What a program gives to `Runs`, and what it gets back."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple

from tutorial_kit.model.watching import Usage
from tutorial_kit.pauses import USER
from tutorial_kit.text import UserError

Status = Literal["running", "waiting", "done", "failed", "cancelled"]


class Refused(UserError):
    """Nothing was stored. `status` is the HTTP status that says why."""

    def __init__(self, status: int, why: str) -> None:
        super().__init__(why)
        self.status = status


@dataclass(frozen=True)
class Person:
    """Whoever is asking, as your login has verified them."""

    id: str
    roles: Collection[str] = ()

    def __post_init__(self) -> None:
        if isinstance(self.roles, str):  # "man" is in "manager"
            raise TypeError(f"Give the roles as a list: [{self.roles!r}]")

    def may_answer(self, answered_by: str, owner: str) -> bool:
        """A role does not count on one's own run, so nobody approves their own request."""
        if answered_by == USER:
            return self.id == owner
        return answered_by in self.roles and self.id != owner


@dataclass
class Question:
    """A pause, as the people who may answer it see it."""

    run: str
    id: str
    user: str  # whose run it is
    answered_by: str
    message: str
    schema: dict[str, Any]
    payload: Any
    asked_at: datetime
    deadline: datetime | None
    answer: dict[str, Any] | None
    answerer: str | None  # None while there is no answer, and when the deadline gave it
    answered_at: datetime | None


@dataclass
class Run:
    """A run as one person may see it. Only its own user gets the replies and the output."""

    id: str
    user: str
    conversation: str
    status: Status
    replies: list[str]
    pauses: list[Question]  # open, and for this person to answer
    answered: list[Question]  # closed, and were for this person to answer
    waiting_for: list[str]  # "user", roles, or "another run" of its conversation
    output: Any  # this and the two below are for your program: they may hold internal details
    error: str | None
    cost: dict[str, Usage]  # by model


class Said(NamedTuple):
    """A whole reply, or a piece of one that a model is still writing."""

    text: str
    is_piece: bool = False
