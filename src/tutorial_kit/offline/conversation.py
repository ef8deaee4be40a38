"""Rules for the agents of conversation.py."""

import re
from collections.abc import Callable
from typing import Any

from ..model.exchange import Sent

_NAME = r"(?i:my name is|call me) ([^\W\d]+)|\bI(?: am|'m) ([A-Z][^\W\d]+)"
_QUESTION = r"(?i)\s*(?:how|what|which|why|when|where|who|is|are|does|did)\b"
_PLACES = ("first", "second", "third", "fourth")


def _chat(sent: Sent) -> dict[str, Any]:
    given = sent.input if isinstance(sent.input, dict) else {"message": str(sent.input)}
    prices = dict(re.findall(r"(?m)^- (.+): (\$\d+)$", sent.instruction))
    return {"prices": prices, "customer_name": None, "earlier_turns": [], "message": ""} | given


def _last_named(chat: dict[str, Any]) -> list[str]:
    """The products in the shop's latest reply that names any."""
    replies = (" ".join(turn["shop"]) for turn in reversed(chat["earlier_turns"]))
    named = ([name for name in chat["prices"] if name in reply] for reply in replies)
    return next(filter(None, named), [])


def _meant(chat: dict[str, Any]) -> list[str]:
    """The products that best fit the message's words, with a tie going to those just named."""
    words = {word.removesuffix("s") for word in re.findall(r"\w+", chat["message"].lower())}
    recent = _last_named(chat)
    fits = {name: len(words.intersection(name.split())) for name in chat["prices"]}
    if most := max(fits.values(), default=0):
        best = [name for name in fits if fits[name] == most]
        if any(name.split()[-1] in words for name in best):
            return best
        kinds = {name.split()[-1] for name in recent}
        return [name for name in best if name.split()[-1] in kinds] or best
    placed = [name for place, name in zip(_PLACES, recent, strict=False) if place in words]
    return placed or (recent if words & {"it", "they", "them", "that"} else [])


def _read_wish(sent: Sent) -> dict[str, Any]:
    chat = _chat(sent)
    message, matches = chat["message"], _meant(chat)
    wants = matches or re.search(r"(?i)\b(?:buy|order)\b", message)
    declines = re.search(r"(?i)\b(?:no|not|never)\b|n't", message)
    buys = wants and not declines and not re.match(_QUESTION, message)
    named = re.search(_NAME, message)
    name = named and (named[1] or named[2])
    return {"action": "buy" if buys else "talk", "matches": matches, "customer_name": name}


def _guide(sent: Sent) -> str:
    chat = _chat(sent)
    facts = [f"The {name} costs {chat['prices'][name]}." for name in _meant(chat)]
    kinds = dict.fromkeys(f"{name.split()[-1]}s" for name in chat["prices"])
    hello = f"Hello, {chat['customer_name']}." if chat["customer_name"] else "Hello."
    return " ".join(facts) or f"{hello} We sell {' and '.join(kinds)}."


RULES: dict[str, Callable[[Sent], object]] = {"wish_reader": _read_wish, "shop_guide": _guide}
