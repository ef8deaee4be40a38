"""A sum that has a field or a cell to itself, in the notation of any country."""

import re
from decimal import Decimal

from storefront.money import MAX_AMOUNT, UnclearAmount, dollars
from tutorial_kit.dollars import as_dollars

_HOW = "Write it like 1299.00"


def parse_typed(value: str) -> Decimal:
    """Read "$1,299.00", "1 299,00" or "49,90", or raise UnclearAmount. Zero is read as zero."""
    figure = re.sub(r"(?i)^(?:us\$|usd|\$)\s*|(?:usd|\$)$", "", value.strip()).strip()
    if re.fullmatch(r"\d{1,3}(?:[\s'’]\d{3})+(?:[.,]\d\d?)?", figure):
        figure = re.sub(r"[\s'’]", "", figure)
    if re.fullmatch(r"(?:\d+|\d{1,3}(?:\.\d{3})+),\d\d?", figure):
        figure = figure.replace(".", "").replace(",", ".")
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", figure):
        raise UnclearAmount(f"the dot in {figure} may mark thousands or cents. {_HOW}")
    amount = as_dollars(figure)
    if amount is None:
        raise UnclearAmount(f"{value[:30]!r} is not a clear dollar amount. {_HOW}")
    if amount > MAX_AMOUNT:
        raise UnclearAmount(f"the amount is over {dollars(MAX_AMOUNT)}")
    return amount
