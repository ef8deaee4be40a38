"""Dollar amounts: parsed, checked and printed. Never a float."""

from decimal import Decimal

from tutorial_kit.dollars import as_dollars

CENT = Decimal("0.01")
MAX_AMOUNT = Decimal("999999999.99")


class UnclearAmount(ValueError):
    """The value is not one positive dollar amount. The message says why."""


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


def parse_figure(value: str) -> Decimal:
    """Read one amount in US notation, such as "5.0", "$1,299.00" or "25 USD"."""
    if (amount := as_dollars(value)) is None:
        raise UnclearAmount(f"{value[:30]!r} is not a positive amount in dollars and cents")
    return amount
