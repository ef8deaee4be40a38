"""Dollar amounts: checked and printed. Never a float."""

from decimal import Decimal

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
