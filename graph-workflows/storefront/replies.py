"""What a customer is told, and the checks on a model's reply before they see it."""

import re
from decimal import Decimal

from pydantic import BaseModel

from storefront.order_numbers import order_references

MAX_REPLY = 2000

_FIGURE = re.compile(r"\$\s?([0-9][0-9,]*(?:\.[0-9]+)?)")
_MONEY = r"(?:refund|credit|reimburs|compensat|voucher|money back)"
_PROMISE = re.compile(
    r"\b(?:i|we)(?:['’]ll|['’]ve| will| have| am| are|['’]m|['’]re)? (?:now |just |gladly )?"
    rf"(?:(?:issu|process|approv|sen[dt]|giv|gave|grant|initiat)\w* [^!?\n]{{0,30}})?{_MONEY}"
    rf"|{_MONEY}[^!?\n]{{0,40}}\b(?:is|has been|have been|will be|is being) (?:now )?"
    r"(?:issued|processed|approved|sent|granted|initiated|on its way)"
    rf"|(?:\bwill|['’]ll|\bhas|\bhave) (?:be|been|get a|receive a) (?:\S+ )?{_MONEY}",
    re.IGNORECASE,
)


class Outcome(BaseModel):
    reply: str
    needs_person: bool = False
    refunded: Decimal = Decimal("0.00")


def hand_over(reason: str) -> Outcome:
    return Outcome(reply=f"A colleague will take this over, because {reason}.", needs_person=True)


def decline(reason: str) -> Outcome:
    return Outcome(reply=f"No refund was made: {reason}.")


def faults_in(reply: str, known: str) -> list[str]:
    """What is wrong with a reply, given all that its writer was told. Empty if nothing is."""
    faults = []
    if not 0 < len(reply.strip()) <= MAX_REPLY:
        faults.append("Reply in one to three sentences.")
    if _PROMISE.search(reply):
        faults.append("Do not promise or announce money.")
    if _figures(reply) - _figures(known):
        faults.append("Give only amounts that are in the facts.")
    if order_references(reply) - set(re.findall(r"[\w-]+", known.lower())):
        faults.append("Give only order numbers that are in the facts.")
    return faults


def _figures(text: str) -> set[Decimal]:
    return {Decimal(figure.replace(",", "")) for figure in _FIGURE.findall(text)}
