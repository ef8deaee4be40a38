"""What models write, and the checks on it before a customer sees it."""

import re
import unicodedata
from copy import deepcopy
from typing import Any, Literal

from pydantic import BaseModel

from storefront.conversation import Brief
from tutorial_kit.dollars import sums_in

MAX_REPLY = 2000

# The model flags its own talk of money, in any language. This net is for when it forgets, and holds
# only words with no other meaning: a battery is charged too, and a power bank is no bank.
_MONEY = re.compile(r"\b(?:refund|reimburs|money|dollar|discount|voucher|coupon|rebate)")
_ORDER_NUMBER = re.compile(r"(?:\border (?:number )?#?|#)(\d{3,})")
_WANTS_A_FACT = re.compile(r"^(?!.*\belse\b).*\b(?:which|when|your|order)\b", re.IGNORECASE)


_SCHEMAS: dict[type, dict[str, Any]] = {}


def _without_titles(schema: dict[str, Any]) -> None:
    """They only repeat the names, and would be sent with every ticket."""
    for part in [schema, *schema["properties"].values()]:
        del part["title"]


class Reading(BaseModel, json_schema_extra=_without_titles, coerce_numbers_to_str=True):
    """The base of the agents' schemas. A subclass's docstring would be sent to the model.

    No field has a default, because a model may leave out any field that is not required.
    """

    @classmethod
    def model_json_schema(cls, *args: Any, **options: Any) -> dict[str, Any]:
        """Gemini's client asks with every request and changes what it gets, so copy the first."""
        if args or options:
            return super().model_json_schema(*args, **options)
        if cls not in _SCHEMAS:
            _SCHEMAS[cls] = super().model_json_schema()
        return deepcopy(_SCHEMAS[cls])


class Reply(Reading):
    reply: str
    status: Literal["answered", "question", "wrong_desk", "needs_person"]
    mentions_money: bool


class Triage(Reply):
    topic: Literal["billing", "shipping", "tech", "general"]


class Claim(Reading):
    kind: Literal["refund", "refund_status", "order_cost", "policy", "wrong_desk", "other"]
    order: str | None
    amount: float | None
    wants_all: bool
    urgent: bool
    needs_person: bool


def call_for_a_person() -> dict[str, Any]:
    """A reply that fits every agent's schema, and hands the ticket over."""
    triage = Triage(reply="", status="needs_person", mentions_money=False, topic="general")
    claim = Claim(
        kind="other", order=None, amount=None, wants_all=False, urgent=False, needs_person=True
    )
    return triage.model_dump() | claim.model_dump()


def fault_in_draft(draft: Reply, brief: Brief) -> str | None:
    """What to tell the writer of a draft that must not be sent. None for a good one."""
    fault = _fault(draft, known=" ".join([*brief.messages, *brief.orders]))
    return f"Your draft: {draft.reply[:MAX_REPLY]} Fault: {fault}" if fault else None


def _fault(draft: Reply, known: str) -> str | None:
    if not 0 < len(draft.reply.strip()) <= MAX_REPLY:
        return "Reply in one to three sentences."
    text = unicodedata.normalize("NFKC", draft.reply).lower()
    kinds = {character: unicodedata.category(character) for character in set(text)}
    text = "".join(c for c in text if c not in "*_`~" and kinds[c] != "Cf")  # bold hides nothing
    if draft.mentions_money or _MONEY.search(text) or sums_in(text) or "Sc" in kinds.values():
        return "Do not speak of money."
    if set(_ORDER_NUMBER.findall(text)) - set(re.findall(r"\d+", known)):
        return "Give only order numbers that are in the facts."
    return None


def asks_something(draft: Reply) -> bool:
    """The model's word counts, unless what it calls an answer can only be a question."""
    *before, last = re.split(r"(?<=[.!?])\s+|(?<=[。\uff01])(?=.)", draft.reply.strip())
    if draft.status == "question" or not last.endswith(("?", "\uff1f", "\u061f")):
        return draft.status == "question"
    return all(sentence.endswith("?") for sentence in before) or bool(_WANTS_A_FACT.search(last))
