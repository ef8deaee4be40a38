"""The offline model's rules for support tickets. A "brief" is an agent's input, as a dict."""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from storefront.money import UnclearAmount, read_amount
from storefront.order_numbers import order_references
from storefront.topics import evidence
from storefront.wording import may_want_refund

_NO_ANSWER = ("unclear", "unknown", "other", "general", "neutral", "none")
_NEXT_STEP = {
    "billing": "Your invoices and payments are listed under Billing in your account.",
    "shipping": "The tracking link is in your dispatch e-mail.",
    "tech": "Please tell us what you see on the screen, and on which device.",
}
_REMEDIES = {
    r"pass ?(?:word|code)|log ?in|sign ?in|locked": [
        "Use the Forgot password link on the sign-in page.",
        "Sign in from a private browser window.",
    ],
    r"wi-?fi|connect|sync|network|internet": ["Switch Wi-Fi off and on again."],
    r"upload|photo": ["Try again with one small file."],
    r"crash|freez|froze|slow|error": ["Install the latest version.", "Clear the app's cache."],
    "": ["Restart the device.", "Check for updates.", "Reinstall the app."],
}


def label(text: str, labels: list[Any]) -> Any:
    """The label with the most cues. On a tie, or with none, the one that means "cannot tell"."""
    found: dict[Any, int] = dict(evidence(text).items())
    votes = {name: found.get(name, 0) + _names(text, name) for name in labels}
    leaders = [name for name in labels if votes[name] == max(votes.values())]
    if len(leaders) == 1:
        return leaders[0]
    by_word = {str(name).lower(): name for name in labels}
    return next((by_word[word] for word in _NO_ANSWER if word in by_word), labels[-1])


def _names(text: str, name: Any) -> bool:
    return bool(re.search(rf"\b{re.escape(str(name))}\b", text, re.IGNORECASE))


def read(brief: dict[str, Any], fields: Collection[str]) -> dict[str, Any]:
    """The values that the rules can give for a schema's fields."""
    if "wants_refund" not in fields:
        return {}
    ticket = brief["ticket"]
    if not may_want_refund(ticket):
        return {"wants_refund": False, "answer": reply(brief, "billing")}
    claim: dict[str, Any] = {"wants_refund": True}
    with suppress(UnclearAmount):
        claim["amount"] = str(read_amount(ticket))
    if len(named := order_references(ticket)) == 1:
        claim["order_id"] = named.pop()
    return claim


def reply(brief: dict[str, Any], topic: str | None = None) -> str:
    ticket = brief["ticket"]
    if "tried" in brief:
        return _remedy(str(brief.get("problem") or ticket), str(brief["tried"]))
    if brief.get("feedback") and brief.get("draft"):
        return _redraft(brief)
    topic = topic or label(ticket, [*_NEXT_STEP, "general"])
    name = brief.get("customer")
    greeting = f"Hello {name}." if isinstance(name, str) and name != "Guest" else "Hello."
    sentences = [greeting, f'You wrote: "{_gist(ticket)}"']
    if topic in ("billing", "shipping"):
        sentences += _facts(brief, topic)
    if topic == "tech":
        sentences.append(_remedy(ticket, ""))
    else:
        sentences.append(_NEXT_STEP.get(topic, "Is this about a bill, a delivery or a fault?"))
    return " ".join(sentences)


def _gist(ticket: str) -> str:
    text = " ".join(ticket.split())
    return text if len(text) <= 80 else text[:77].rsplit(" ", 1)[0] + "..."


def _facts(brief: dict[str, Any], topic: str) -> list[str]:
    if not isinstance(orders := brief.get("orders"), list):
        return []
    named = order_references(brief["ticket"])
    matches = [str(o) for o in orders if not named or any(_names(str(o), n) for n in named)]
    if not matches:
        return ["I cannot find that order on your account."]
    refunds = brief.get("refunds") if topic == "billing" else None
    earlier = refunds[:1] if isinstance(refunds, list) else []
    return [f"Our records show {fact}." for fact in [matches[0], *earlier]]


def _remedy(problem: str, tried: str) -> str:
    for symptom, steps in _REMEDIES.items():
        if re.search(symptom, problem, re.IGNORECASE):
            for step in steps:
                if step not in tried:
                    return step
    return _NEXT_STEP["tech"]


def _redraft(brief: dict[str, Any]) -> str:
    """Act on the feedback that the rules understand, and leave the rest as it is."""
    draft, feedback = str(brief["draft"]), str(brief["feedback"]).lower()
    if "do not" in feedback or "give only" in feedback:
        draft = re.sub(r' ?You wrote: ".*"', "", draft)
    if "apolog" in feedback:
        draft = draft.replace(".", ". We are sorry about this.", 1)
    if "next" in feedback and evidence(brief["ticket"]):
        draft += " Please reply with your order number, and we will look into it."
    return draft
