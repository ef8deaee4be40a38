"""Dollar amounts: checked, printed, and read from a customer's words. Never a float."""

import re
import unicodedata
from decimal import Decimal

CENT = Decimal("0.01")
MAX_AMOUNT = Decimal("999999999.99")

_NUMBER = r"(?:\d+(?:[.,]\d+)*+|\.\d++)"
_AMOUNT = re.compile(
    rf"(?:\b(?:us\$|usd(?![a-z]))|\$)\s?-?{_NUMBER}(?:\s?(?:usd|dollars?)\b)?"
    rf"|(?<![\w.,#]){_NUMBER}\s?(?:\$(?!\s?\d)|(?:usd|(?:us )?dollars?|bucks)\b)"
)
_WELL_FORMED = re.compile(r"(?:[0-9]+|[1-9][0-9]{0,2}(?:,[0-9]{3})+)?(?:\.[0-9]{1,2})?")
_FOREIGN = re.compile(
    r"(?<![a-z])(?:eur|euros?|gbp|pounds?|quid|sterling|cad|aud|nzd|sgd|hkd|twd|mxn|ars|clp|brl"
    r"|chf|jpy|cny|rmb|inr|sek|nok|dkk|pln|zar|aed|krw|yen|yuan|rupees?|pesos?|francs?|reais"
    r"|cdn|btc|bitcoin|canadian|australian|singapore|hong kong|new zealand)(?![a-z])"
    r"|\b(?!us\$)[a-z]{1,3}\$|\b(?:au|aus|nz|hk|ca|can|sg|mx) \$"
)
_NEGATIVE_BEFORE = re.compile(r"(?:[-−–]|\b(?:minus|negative)\s)$")
_SPLIT_FIGURE = re.compile(r"(?:\b\d{1,3}[ '’]|\d (?:to|or) )$")
# Words that make the figure something other than the sum asked for: "$5k", "half of $80".
_QUALIFIED_BEFORE = re.compile(
    r"(?:\b(?:half|third|quarter|part|some|rest|remainder|percent)|%|\d/\d)"
    r"(?: (?:of|off|the|my|that))* $|(?:\d ?[x×*+]|\b(?:double|times|except|less|but)) ?$"
)
_QUALIFIED_AFTER = re.compile(
    r"\w|['’]\d|\s?[-–+*/×]\s?\d|\s\d{2,3}\b|\s(?:k|m|x ?\d*|hundred|thousand|million|billion"
    r"|grand|each|apiece|per(?! (?:our|your|my|the))|times|(?:to|or) \d+|(?:and )?\w+ cents?)\b"
)


class UnclearAmount(ValueError):
    """The text does not name exactly one positive dollar amount. The message says why."""


class NoAmount(UnclearAmount):
    """The text names no dollar amount, and no other currency."""


def dollars(amount: Decimal) -> str:
    return f"${amount:,.2f}"


def checked(amount: Decimal) -> Decimal:
    """Return an amount that can be paid, with two decimals, or raise UnclearAmount."""
    if not amount.is_finite() or amount <= 0:
        raise UnclearAmount("the amount must be more than zero")
    if amount > MAX_AMOUNT:
        raise UnclearAmount(f"the amount is over {dollars(MAX_AMOUNT)}")
    if amount != amount.quantize(CENT):
        raise UnclearAmount("the amount has a fraction of a cent")
    return amount.quantize(CENT)


def parse_figure(figure: str) -> Decimal:
    """Read one figure in US notation, such as "1299" or "$1,299.00"."""
    digits = figure.strip().removeprefix("$").strip()
    if not digits or not _WELL_FORMED.fullmatch(digits):
        raise UnclearAmount(f"{figure[:30]!r} is not a positive amount in dollars and cents")
    return Decimal(digits.replace(",", ""))


def read_amount(text: str) -> Decimal:
    """Return the one dollar amount in a message, or raise UnclearAmount. It never guesses."""
    text = " ".join(text.lower().split())
    if _FOREIGN.search(text) or any(c != "$" and unicodedata.category(c) == "Sc" for c in text):
        raise UnclearAmount("the amount may not be in US dollars")
    amounts = set()
    for match in _AMOUNT.finditer(text):
        before = text[max(0, match.start() - 30) : match.start()]
        if "-" in match[0] or _NEGATIVE_BEFORE.search(before):
            raise UnclearAmount("the amount is negative or a range")
        split = match[0][0].isdigit() and _SPLIT_FIGURE.search(before)  # "1 050 dollars"
        if split or _QUALIFIED_BEFORE.search(before) or _QUALIFIED_AFTER.match(text, match.end()):
            raise UnclearAmount("the amount is not a plain sum")
        amounts.add(checked(parse_figure(re.sub(r"[^\d.,]", "", match[0]))))
    if not amounts:
        raise NoAmount("there is no dollar amount")
    if len(amounts) > 1:
        raise UnclearAmount("there are several amounts")
    return amounts.pop()


def without_amounts(text: str) -> str:
    """Lower-case the text and reduce each amount to "$", so none is taken for an order number."""
    return _AMOUNT.sub("$", " ".join(text.lower().split()))
