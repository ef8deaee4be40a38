"""Rules for the support agents of examples 04, 08 and 09. What no rule covers goes to a person."""

import re
from collections.abc import Callable
from typing import Any

from ..model.exchange import Sent
from .tickets import label, remedy, strings_in, ticket_in

_SERIOUS = re.compile(
    r"\b(?:fraud|scam|stole|hack|unauthori[sz]ed|burn|fire\b|smok|sparks?\b|shock|injur|explod|swollen"
    r"|swell|lawyer|legal|police|cancel|complain|chargeback|dispute|manager|human|real person)"
)
_WHERE = re.compile(r"\b(?:where|when|track|status|has .{0,30}shipped)")
_NOT_JUST_WHERE = re.compile(
    r"\b(?:never|lost|missing|damaged|broken|wrong|chang|return|address|weeks|still|late\b)"
)
_ANSWERS = {
    r"\b(?:opening|business|your) hours\b|\bare you open\b": "You can write to us at any hour.",
    r"\bdo you (?:sell|stock|carry)\b": "Everything that we sell is listed in the online shop.",
    r"\b(?:bot|robot|an ai)\b": "This is an automated assistant.",
    r"^\W*(?:many )?(?:thanks?|cheers)(?: you| a lot| so much)?\W*$": "You are welcome.",
}

_FIGURE = r"(?<![\w.,])\d++(?:[.,]\d++)*+"
_AMOUNT = re.compile(
    rf"(?:-|\b[a-z]{{1,2}})?(?:[$€£]|\busd ) ?{_FIGURE}k?(?: (?:cad|aud|each)\b)?"
    rf"|{_FIGURE} ?(?:\$(?! ?\d)|(?:usd|dollars?|bucks|euros?)\b)"
    rf"|(?<=refund ){_FIGURE}(?<=\.\d\d)"
)
_REFUND = r"(?:re?f[un]{2}d|reimburs|(?:money|bucks|dollars|\$\d{1,9}) back)"
_KINDS = {
    "policy": r"\b(?:refund|return)s? policy\b",
    "refund_status": r"\b(?:where|when|status|has)\b[^.!?]{0,30}\bmy\b[^.!?]{0,12}\brefund\b",
    "other": rf"(?:\b(?:no|not|never|already|would i|if i)|n['’]t)\b[^.,;!?]{{0,15}}{_REFUND}",
    "refund": _REFUND,
    "order_cost": r"\bhow much\b|\bwhat did\b[^.!?]{0,40}\b(?:cost|pay)\b|\b(?:total|price) of\b",
}
_ORDER = re.compile(r"\border\b(?: number| no\.?| id)?:? ?#?([\w/-]*?\d[\w/-]*+)")


def _reply(text: str | None) -> dict[str, Any]:
    return {"reply": text or "", "needs_person": text is None}


def _words(sent: Sent) -> str:
    return " ".join(ticket_in(sent).lower().split())


def _orders(sent: Sent) -> dict[str, str]:
    """By id. Example 09 sends each as "order 8117: USB-C Dock, delivered"."""
    lines = list(strings_in(sent.input))[1:]
    return {m[1]: line for line in lines if (m := re.match(r"order (.+?): ", line))}


def _order_meant(sent: Sent) -> list[str]:
    """The ids that the ticket gives, or else those of the orders whose item it names."""
    ticket, orders = _words(sent), _orders(sent)
    if named := dict.fromkeys(_ORDER.findall(ticket)):
        by_end = {re.split(r"\W", id_)[-1]: id_ for id_ in orders} | {o.lower(): o for o in orders}
        return [by_end.get(id_, id_) for id_ in named]
    words = set(re.findall(r"[\w/-]{3,}", ticket))
    return [
        id_
        for id_, line in orders.items()
        if words & set(re.findall(r"[\w/-]+", line.lower().rpartition(",")[0])[1:])
    ]


def _read_claim(sent: Sent) -> dict[str, Any]:
    ticket, orders = _words(sent), _order_meant(sent)
    kind = next((kind for kind, cue in _KINDS.items() if re.search(cue, ticket)), "other")
    amounts = list(dict.fromkeys(_AMOUNT.findall(ticket)))
    no_sum = not amounts and re.search(r"\b(?:of|refund) \d|dollar|euro|pound|%|half", ticket)
    if _SERIOUS.search(ticket) or len(amounts) > 1 or len(orders) > 1 or no_sum:
        return {"kind": "other"}
    return {"kind": kind, "amount": next(iter(amounts), None), "order": next(iter(orders), None)}


def _shipping(sent: Sent) -> dict[str, Any]:
    ticket, orders = _words(sent), _orders(sent)
    lines = [orders.get(id_) for id_ in _order_meant(sent) or list(orders)[:1]]
    simple = _WHERE.search(ticket) and not _NOT_JUST_WHERE.search(ticket)
    if not simple or _SERIOUS.search(ticket) or not lines or None in lines:
        return _reply(None)
    return _reply(f"Our records show {lines[0]}. The tracking link is in your dispatch e-mail.")


def _general(sent: Sent) -> dict[str, Any]:
    ticket = _words(sent)
    answer = next((text for cue, text in _ANSWERS.items() if re.search(cue, ticket)), None)
    return _reply(None if _SERIOUS.search(ticket) or len(ticket) > 120 else answer)


def _classify(sent: Sent) -> dict[str, Any]:
    """Example 04 wants a label alone, and gets one of its own. Example 09 also wants a reply."""
    properties = (sent.schema or {}).get("properties", {}).items()
    labels = {name: label(_words(sent), f["enum"]) for name, f in properties if "enum" in f}
    if re.search(_REFUND, _words(sent)):
        labels = {name: "billing" for name, f in properties if "billing" in f.get("enum", [])}
    routed = set(labels.values()) & {"billing", "shipping", "tech"}
    return labels | (_reply("") if routed else _general(sent))


def _diagnose(sent: Sent) -> dict[str, Any] | str:
    told = " ".join(strings_in(sent.input))
    step = remedy(ticket_in(sent), told)
    if sent.schema is None:
        return step or "Tell us what you see on the screen."
    orders = _orders(sent).values()  # a status such as "cancelled" is not the customer's word
    said = [text for text in strings_in(sent.input) if text not in orders]
    return _reply(None if _SERIOUS.search(" ".join(said).lower()) else step)


RULES: dict[str, Callable[[Sent], object]] = {
    "classifier_agent": _classify,
    "billing_specialist": _read_claim,
    "shipping_specialist": _shipping,
    "general_specialist": _general,
    "diagnose": _diagnose,
}
