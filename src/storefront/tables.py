"""The shop's tables. Their constraints are the last word on money, whoever writes to them."""

from decimal import Decimal

import sqlalchemy as sa

from storefront.money import CENT
from storefront.policy import AUTO_LIMIT


class Cents(sa.TypeDecorator[Decimal]):
    """Dollars in Python and whole cents in the database, since SQLite's decimals are floats."""

    impl = sa.BigInteger
    cache_ok = True

    def process_bind_param(self, value: Decimal | None, dialect: sa.Dialect) -> int | None:
        return None if value is None else int(value * 100)

    def process_result_value(self, value: int | None, dialect: sa.Dialect) -> Decimal | None:
        return None if value is None else value * CENT


metadata = sa.MetaData()

customers = sa.Table(
    "customers",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("tier", sa.Text, nullable=False),
    sa.Column("email", sa.Text, nullable=False),
)

orders = sa.Table(
    "orders",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("customer", sa.ForeignKey(customers.c.id), nullable=False, index=True),
    sa.Column("item", sa.Text, nullable=False),
    sa.Column("total", Cents, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("refunded", Cents, nullable=False, server_default="0"),
    sa.Column("refunded_automatically", Cents, nullable=False, server_default="0"),
    sa.CheckConstraint("refunded <= total", name="within_total"),
    sa.CheckConstraint(f"refunded_automatically <= {AUTO_LIMIT * 100:.0f}", name="within_limit"),
)

ledger = sa.Table(
    "ledger",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("key", sa.Text, nullable=False, unique=True),  # the idempotency key
    sa.Column("customer", sa.ForeignKey(customers.c.id), nullable=False, index=True),
    sa.Column("order_id", sa.ForeignKey(orders.c.id), nullable=False),
    sa.Column("amount", Cents, nullable=False),
    sa.Column("automatic", sa.Boolean, nullable=False),
    sa.Column("paid_at", sa.DateTime, nullable=False, server_default=sa.func.now()),
    sa.CheckConstraint("amount > 0", name="positive"),
)

requests = sa.Table(
    "refund_requests",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),  # the ledger's key, if it comes to be paid
    sa.Column("order_id", sa.ForeignKey(orders.c.id), nullable=False, index=True),
    sa.Column("amount", Cents, nullable=False),
    sa.Column("status", sa.Text, nullable=False, index=True),
)
