"""Rules for the support agents of examples 04, 08 and 09. What no rule covers goes to a person."""

import re
from collections.abc import Callable
from typing import Any

from ..dollars import as_dollars, sums_in
from ..mail import own_words
from ..model.exchange import Sent
from .tickets import label, remedy, strings_in, ticket_in

_DESKS = ["billing", "shipping", "tech", "general"]
_SERIOUS = re.compile(
    r"\b(?:fraud|scam|stole|hack|unauthori[sz]ed|burn|fire\b|smok|sparks?\b|shock|injur|explod"
    r"|swollen|swell|lawyer|attorney|legal|police|cancel|complain|chargeback|dispute|manager|human"
    r"|real person)"
)
# Rules cannot tell what a strange word means, so a ticket that has one is for a person to read.
_REQUEST = """
    a an the my this that these of for on in to and so with at it i i'd me we you your is are was
    can could would will do like want need get give have please pls thanks thank hi hello dear yes
    now order number meant refund refunded reimburse money back dollars bucks usd amount sum price
    all everything full whole entire total urgent paid damaged broken
"""
_SMALL_TALK = """
    not but or no just sorry know what what's where where's when how much did has been be cost pay
    policy return status item package parcel track tracking shipped shipping delivery fee
    arrive arrived came late charged twice scratch scratched dent dented box yet
"""
_WHERE = re.compile(r"\b(?:where|when|track|status|has .{0,30}shipped)")
_NOT_JUST_WHERE = re.compile(r"\b(?:not|but|damaged|broken|scratch|dent|charged|return|late\b)")
_ANSWERS = {
    r"\b(?:opening|business|your) hours\b|\bare you open\b": "You can write to us at any hour.",
    r"\bdo you (?:sell|stock|carry)\b": "Everything that we sell is listed in the online shop.",
    r"\b(?:bot|robot|an ai)\b": "This is an automated assistant.",
    r"^\W*(?:hello|hi|hey|good \w+)\W*$": "Hello, how can we help?",
    r"^\W*(?:many )?(?:thanks?|cheers)(?: you| a lot| so much)?\W*$": "You are welcome.",
}

_REFUND = r"(?:re?f[un]{2}d|reimburs|(?:money|bucks|dollars|\$\d{1,9}) back)"
_KINDS = {
    "policy": r"\b(?:refund|return)s? policy\b",
    "refund_status": r"\b(?:where|when|status|has)\b[^.!?]{0,30}\bmy\b[^.!?]{0,12}\brefund\b",
    "other": rf"(?:\b(?:no|not|never|already|would i|if i)|n['’]t)\b[^.,;!?]{{0,15}}{_REFUND}",
    "refund": _REFUND,
    "order_cost": r"\bhow much\b|\bwhat did\b[^.!?]{0,40}\b(?:cost|pay)\b|\b(?:total|price) of\b",
}
_ALL = re.compile(r"(?<!at )\b(?:all|everything|full|whole|entire|total|my money back)\b|\b100%")
_WORD = re.compile(r"[^\W\d_]+(?:'\w+)?")
_ORDER = re.compile(r"\border\b(?: number| no\.?| id)?:? ?#?([\w/-]*?\d[\w/-]*+)")


def _reply(text: str | None, status: str = "answered") -> dict[str, Any]:
    status = "needs_person" if text is None else status
    return {"reply": text or "", "status": status, "mentions_money": False}


def _messages(sent: Sent) -> list[str]:
    """The ticket, and then the customer's answers to example 09's questions."""
    answers = sent.input.get("answers", []) if isinstance(sent.input, dict) else []
    texts = [own_words(ticket_in(sent)), *(own_words(a["answer"], a["question"]) for a in answers)]
    return [" ".join(text.lower().replace("’", "'").split()) for text in texts]


def _sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.?!]) ", text)


def _knows(sent: Sent, text: str, words: str = _REQUEST + _SMALL_TALK) -> bool:
    """Whether each word is one of these, the customer's name or a part of one of their orders."""
    name = sent.input.get("customer", "") if isinstance(sent.input, dict) else ""
    items = (line.rpartition(",")[0] for line in _orders(sent).values())
    known = " ".join([words, name, *items]).lower()
    return set(_WORD.findall(text)) <= set(_WORD.findall(known))


def _words(sent: Sent) -> str:
    return " ".join(_messages(sent))


def _orders(sent: Sent) -> dict[str, str]:
    """By id. Example 09 sends each as "order 8117: USB-C Dock, delivered"."""
    lines = sent.input.get("orders", []) if isinstance(sent.input, dict) else []
    return {m[1]: line for line in strings_in(lines) if (m := re.match(r"order (.+?): ", line))}


def _order_meant(sent: Sent) -> list[str]:
    """The ids in the latest message that has any, or else the orders whose item it names."""
    orders = _orders(sent)
    ids = {id_.lower(): id_ for id_ in orders}
    for message in reversed(_messages(sent)):
        if named := dict.fromkeys(_ORDER.findall(message)):
            return [ids.get(id_, id_) for id_ in named]
        words = set(re.findall(r"[\w/-]{3,}", message))
        if described := [
            id_
            for id_, line in orders.items()
            if words & set(re.findall(r"[\w/-]+", line.lower().rpartition(",")[0])[1:])
        ]:
            return described
    return []


def _requests(sent: Sent, message: str) -> list[str]:
    """The sentences that speak of a refund, or hold nothing but the words of a request."""
    return [s for s in _sentences(message) if re.search(_REFUND, s) or _knows(sent, s, _REQUEST)]


def _sum_meant(sent: Sent) -> float | None:
    """The one sum in the latest request that has any. An answer may be a bare figure."""
    for message in reversed(_messages(sent)):
        text = " ".join(_requests(sent, message))
        bare = [text] if as_dollars(text) and text not in _orders(sent) else []
        if written := sums_in(text) or bare or re.findall(r"(?<=refund )\d+\.\d\d\b", text):
            amount, *others = set(map(as_dollars, written))
            return float(amount) if amount and not others else None
    return None


def _read_claim(sent: Sent) -> dict[str, Any]:
    words, orders = _words(sent), _order_meant(sent)
    kind = next((kind for kind, cue in _KINDS.items() if re.search(cue, words)), "other")
    understood = _knows(sent, words)
    if understood and not orders and kind == "refund":
        orders = list(_orders(sent))  # their only order needs no naming
    two_refunds = len(set(_ORDER.findall(words))) > 1 and len(sums_in(_messages(sent)[0])) > 1
    doubted = re.search(r"\bnot (?!urgent)", _messages(sent)[-1])
    requests = [request for message in _messages(sent) for request in _requests(sent, message)]
    return {
        "kind": "other" if _SERIOUS.search(words) else kind,
        "order": orders[0] if len(orders) == 1 and not doubted else None,
        "amount": _sum_meant(sent),
        "wants_all": any(_ALL.search(r) and _knows(sent, r, _REQUEST) for r in requests),
        "urgent": bool(re.search(r"(?<!not )\burgent", words)),
        "needs_person": not understood or two_refunds,
    }


def _shipping(sent: Sent) -> dict[str, Any]:
    ticket, orders = _words(sent), _orders(sent)
    lines = [orders.get(id_) for id_ in _order_meant(sent) or list(orders)[:1]]
    simple = _WHERE.search(ticket) and not _NOT_JUST_WHERE.search(ticket) and _knows(sent, ticket)
    if not simple or _SERIOUS.search(ticket) or not lines or None in lines:
        return _reply(None)
    return _reply(f"Our records show {lines[0]}. The tracking link is in your dispatch e-mail.")


def _general(sent: Sent) -> dict[str, Any]:
    latest = _messages(sent)[-1]
    answer = next((text for cue, text in _ANSWERS.items() if re.search(cue, latest)), None)
    if _SERIOUS.search(_words(sent)):
        return _reply(None)
    if not answer and _topic(sent, _DESKS) != "general":
        return _reply("", "wrong_desk")
    others = [s for s in _sentences(latest) if not any(re.search(cue, s) for cue in _ANSWERS)]
    return _reply(answer if len(latest) <= 120 and _knows(sent, " ".join(others)) else None)


def _topic(sent: Sent, labels: list[Any]) -> Any:
    if "billing" in labels and re.search(_REFUND, _words(sent)):
        return "billing"
    if "shipping" in labels and re.search(r"\bwhere(?: is|'s) (?:my )?order\b", _words(sent)):
        return "shipping"
    return label(_words(sent), labels)


def _classify(sent: Sent) -> dict[str, Any]:
    """Example 04 wants a label alone, and gets one of its own. Example 09 also wants a reply."""
    properties = (sent.schema or {}).get("properties", {}).items()
    labels = {name: _topic(sent, f["enum"]) for name, f in properties if "enum" in f}
    routed = any(topic in _DESKS[:-1] for topic in labels.values())
    return labels | (_reply("") if routed else _general(sent))


def _diagnose(sent: Sent) -> dict[str, Any] | str:
    told = " ".join(strings_in(sent.input))
    step = remedy(ticket_in(sent), told)
    if sent.schema is None:
        return step or "Tell us what you see on the screen."
    orders = _orders(sent).values()  # a status such as "cancelled" is not the customer's word
    said = [text for text in strings_in(sent.input) if text not in orders]
    others = [s for s in _sentences(_messages(sent)[0]) if label(s, _DESKS) != "tech"]
    says_more = len(_sentences(_messages(sent)[0])) > 1 and not _knows(sent, " ".join(others))
    return _reply(None if says_more or _SERIOUS.search(" ".join(said).lower()) else step)


RULES: dict[str, Callable[[Sent], object]] = {
    "classifier_agent": _classify,
    "billing_specialist": _read_claim,
    "shipping_specialist": _shipping,
    "general_specialist": _general,
    "diagnose": _diagnose,
}
