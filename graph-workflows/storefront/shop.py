"""The SQL store. Every method takes the customer, so nobody reaches another's orders."""

from collections.abc import Collection
from decimal import Decimal

import sqlalchemy as sa

from storefront.money import checked
from storefront.records import Customer, Order, Refund
from storefront.tables import customers, ledger, orders

RECENT = 5  # orders and refunds per lookup, so a long history does not swell a model request

_CUSTOMER = sa.select(customers).where(customers.c.id == sa.bindparam("customer"))
_ORDERS = (
    sa.select(orders)
    .where(orders.c.customer == sa.bindparam("customer"))
    .order_by(
        sa.func.lower(orders.c.id).in_(sa.bindparam("named", expanding=True)).desc(),
        sa.func.length(orders.c.id).desc(),
        orders.c.id.desc(),
    )
    .limit(RECENT)
)
_REFUNDS = (
    sa.select(ledger.c.order_id, ledger.c.amount)
    .where(ledger.c.customer == sa.bindparam("customer"))
    .order_by(ledger.c.number.desc())
    .limit(RECENT)
)


class RefundRefused(Exception):
    """The order is not this customer's, or the refund would pass its total or automatic limit."""


class Shop:
    def __init__(self, engine: sa.Engine) -> None:
        self.engine = engine

    def customer(self, customer_id: str) -> Customer:
        """The customer, or a guest if the id is unknown."""
        rows = self._read(_CUSTOMER, customer=customer_id)
        return Customer(**rows[0]) if rows else Customer(id=customer_id)

    def orders(self, customer_id: str, named: Collection[str] = ()) -> list[Order]:
        """The `named` orders (lower-case ids), then the latest: those with the highest numbers."""
        rows = self._read(_ORDERS, customer=customer_id, named=list(named))
        return [Order(**row) for row in rows]

    def refunds(self, customer_id: str) -> list[Refund]:
        """The customer's latest refunds, newest first."""
        return [Refund(**row) for row in self._read(_REFUNDS, customer=customer_id)]

    def pay(self, key: str, customer_id: str, refund: Refund, *, automatic: bool) -> Refund:
        """Record a refund once. A `key` seen before returns its first refund and pays nothing."""
        amount = checked(refund.amount)
        unreviewed = amount if automatic else Decimal(0)
        take = (
            orders.update()
            .where(orders.c.id == refund.order_id, orders.c.customer == customer_id)
            .values(
                refunded=orders.c.refunded + amount,
                refunded_automatically=orders.c.refunded_automatically + unreviewed,
            )
        )
        entry = {"key": key, "customer": customer_id, "automatic": automatic, **dict(refund)}
        # No check first: another ticket could slip in between. The constraints decide.
        try:
            with self.engine.begin() as db:
                if db.execute(take).rowcount:
                    db.execute(ledger.insert(), entry)
                    return refund
        except sa.exc.IntegrityError:
            pass
        if earlier := self._read(_REFUNDS.where(ledger.c.key == key), customer=customer_id):
            return Refund(**earlier[0])
        raise RefundRefused(f"order {refund.order_id} cannot take this refund")

    def _read(self, query: sa.Executable, **values: object) -> list[sa.RowMapping]:
        with self.engine.connect() as db:
            return list(db.execute(query, values).mappings())
