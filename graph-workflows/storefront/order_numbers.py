"""The orders that a customer's words name. All ids are in lower case."""

import re

from storefront.money import without_amounts

_ID = r"[a-z0-9]++(?:[-_][a-z0-9]++)*+"
_NAMED = re.compile(
    rf"(?:\borders?\b(?: (?:number|no\.?|id)(?: is)?)?:? ?#? ?|# ?)({_ID})"
    r"(?! (?:second|minute|hour|day|week|month|year|time|item)s?\b)"
)
_OTHER_NUMBER = re.compile(r"\b(ticket|case|item|invoice|ref\w*ce|tracking|claim|apt|unit) ?#")


def order_references(text: str) -> set[str]:
    """What the text calls an order, as in "order 8492" or "#A-17"."""
    return set(filter(_has_digit, _NAMED.findall(_normal(text))))


def possible_orders(text: str) -> set[str]:
    """Every word that might be an order id, whether or not the text calls it one."""
    text = _normal(text)
    bare = {word for word in re.findall(_ID, text) if len(word) > 2 and _has_digit(word)}
    return bare | set(_NAMED.findall(text))


def long_numbers(text: str) -> set[str]:
    """The possible orders that have a digit in them."""
    return set(filter(_has_digit, possible_orders(text)))


def _normal(text: str) -> str:
    return _OTHER_NUMBER.sub(r"\1 ", without_amounts(text))


def _has_digit(word: str) -> bool:
    return any(character.isdigit() for character in word)
