"""The refund policy: what code may pay alone, and what needs a manager."""

import re
from decimal import Decimal

AUTO_LIMIT = Decimal("100.00")  # for all the automatic refunds of one order together
HIGH_RISK_AMOUNT = Decimal("500.00")
RISK_LIMIT = 0.5


def risk_score(amount: Decimal, reason: str) -> float:
    urgent = re.search(r"\burgent", reason, re.IGNORECASE)
    return 0.85 if amount > HIGH_RISK_AMOUNT or urgent else 0.15


def is_automatic(amount: Decimal, risk: float, paid_automatically: Decimal = Decimal(0)) -> bool:
    """The routing rule: True pays without review, False asks a manager."""
    return risk < RISK_LIMIT and paid_automatically + amount <= AUTO_LIMIT


def may_be_settled(status: str) -> bool:
    """Whether an order's status suggests money that has moved, or never did, outside the ledger."""
    return bool(re.search(r"refund|cancel|void|charge ?back|disput|unpaid|fail", status.lower()))
