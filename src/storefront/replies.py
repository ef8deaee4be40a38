"""What models write, and the checks on it before a customer sees it."""

import re
import unicodedata
from typing import Any, Literal

from pydantic import BaseModel

MAX_REPLY = 2000

# A net over a topic. No pattern can tell a promise from a fact, so a model may write neither.
_MONEY = re.compile(
    r"\b(?:refund|reimburs|re?pa(?:y|id)|pay|paid|(?:over|sur|un)?charg(?:e|es|ed|eback)\b|fees?\b"
    r"|credit|debit|money|cash|cost|pric(?:e|ing)|discount|voucher|coupon|compensat|waive|rebate"
    r"|dollar|cents?\b|usd|eur(?:os?)?\b|gbp|pounds?\b|bucks|bill(?:s|ed|ing)?\b|invoic|funds?\b"
    r"|bank|transaction|percent|complimentary|for free|your (?:\w+ )?(?:card|balance|wallet))"
    r"|\d\.\d\d\b(?!\.\d)|% off"
)
_ORDER_NUMBER = re.compile(r"(?:\border (?:number )?#?|#)(\d{3,})")


def _without_titles(schema: dict[str, Any]) -> None:
    """They only repeat the names, and would be sent with every ticket."""
    for part in [schema, *schema["properties"].values()]:
        del part["title"]


class Reading(BaseModel, json_schema_extra=_without_titles, coerce_numbers_to_str=True):
    """The base of the agents' schemas. A subclass's docstring would be sent to the model."""


class Reply(Reading):
    reply: str
    needs_person: bool


class Triage(Reply):
    topic: Literal["billing", "shipping", "tech", "general"]


class Claim(Reading):
    kind: Literal["refund", "refund_status", "order_cost", "policy", "other"]
    amount: str | None = None
    order: str | None = None


def faults_in(reply: str, known: str) -> list[str]:
    """What is wrong with a reply, given all that its writer was told. Empty if nothing is."""
    if not 0 < len(reply.strip()) <= MAX_REPLY:
        return ["Reply in one to three sentences."]
    text = unicodedata.normalize("NFKC", reply).lower()
    kinds = {character: unicodedata.category(character) for character in set(text)}
    text = "".join(c for c in text if c not in "*_`~" and kinds[c] != "Cf")  # bold hides nothing
    faults = []
    if words := _MONEY.findall(text) + [c for c, kind in kinds.items() if kind == "Sc"]:
        faults.append(f"Do not speak of money. Leave out: {', '.join(sorted(set(words)))}.")
    if set(_ORDER_NUMBER.findall(text)) - set(re.findall(r"\d+", known)):
        faults.append("Give only order numbers that are in the facts.")
    return faults
