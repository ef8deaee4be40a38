"""The SQL store. Its reads take the customer, so nobody reaches another's orders."""

from contextlib import suppress
from decimal import Decimal

import sqlalchemy as sa

from storefront.money import checked
from storefront.records import Customer, Order, Refund, Request
from storefront.tables import customers, ledger, orders, requests

RECENT = 5  # orders and refunds per lookup, so a long history does not swell a model request

_CUSTOMER = sa.select(customers).where(customers.c.id == sa.bindparam("customer"))
_ORDERS = (
    sa.select(orders)
    .where(orders.c.customer == sa.bindparam("customer"))
    .order_by(
        sa.func.lower(sa.bindparam("text"), type_=sa.Text)
        .contains(sa.func.lower(orders.c.id))
        .desc(),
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
_REQUESTS = (
    sa.select(requests)
    .join(orders)
    .where(orders.c.customer == sa.bindparam("customer"), orders.c.id == sa.bindparam("order"))
    .order_by(requests.c.key)
)
_OTHERS = sa.select(requests).where(
    requests.c.key.in_(
        sa.select(sa.func.min(requests.c.key))
        .where(requests.c.order_id == sa.bindparam("order"), requests.c.key != sa.bindparam("of"))
        .group_by(requests.c.status)
        .correlate(None)
    )
)
_THE_ORDER = sa.and_(orders.c.id == sa.bindparam("order"), orders.c.customer == sa.bindparam("who"))
_LOCK_ORDER = orders.update().where(_THE_ORDER).values(item=orders.c.item).returning(orders)
_WAITING = sa.and_(requests.c.key == sa.bindparam("of"), requests.c.status == "waiting")
_SETTLE = requests.update().where(_WAITING)
_FORGET = requests.delete().where(_WAITING)
_KNOWN = sa.select(requests.c.key).where(requests.c.key == sa.bindparam("of"))


class RefundRefused(Exception):
    """The order is not this customer's, has changed, or cannot take a refund of this size."""


class Shop:
    def __init__(self, engine: sa.Engine) -> None:
        self.engine = engine

    def customer(self, customer_id: str) -> Customer:
        """The customer, or a guest if the id is unknown."""
        rows = self._read(_CUSTOMER, customer=customer_id)
        return Customer(**rows[0]) if rows else Customer(id=customer_id)

    def orders(self, customer_id: str, text: str = "") -> list[Order]:
        """The orders whose ids are in `text`, then the latest: those with the highest numbers."""
        return [Order(**row) for row in self._read(_ORDERS, customer=customer_id, text=text)]

    def refunds(self, customer_id: str) -> list[Refund]:
        """The customer's latest refunds, newest first."""
        return [Refund(**row) for row in self._read(_REFUNDS, customer=customer_id)]

    def requests(self, customer_id: str, order_id: str) -> list[Request]:
        rows = self._read(_REQUESTS, customer=customer_id, order=order_id)
        return [Request(**row) for row in rows]

    def add_request(
        self, key: str, customer_id: str, refund: Refund
    ) -> tuple[Order, list[Request]]:
        """Record that a refund waits. Returns its order now, and another request of each status."""
        with self.engine.begin() as db:
            # The lock comes first, so that of two requests at once, the second sees the first.
            order = db.execute(_LOCK_ORDER, {"order": refund.order_id, "who": customer_id}).one()
            db.execute(_FORGET, {"of": key})  # a run that crashed may have read another sum
            if not db.scalar(_KNOWN, {"of": key}):
                db.execute(requests.insert(), {"key": key, "status": "waiting", **dict(refund)})
            rows = db.execute(_OTHERS, {"order": order.id, "of": key}).mappings()
            return Order(**order._asdict()), [Request(**row) for row in rows]

    def settle(self, key: str, status: str) -> None:
        """End a waiting request without paying it."""
        with self.engine.begin() as db:
            db.execute(_SETTLE, {"of": key, "status": status})

    def pay(
        self,
        key: str,
        customer_id: str,
        refund: Refund,
        *,
        automatic: bool,
        seen: Order | None = None,
    ) -> Refund:
        """Record a refund once. A `key` seen before returns its first refund and pays nothing.

        `automatic` means that no manager approved it. `seen` is the order as it was when somebody
        said yes to the request with this key: if either has changed since, nothing is paid.
        """
        amount = checked(refund.amount)
        take = (
            orders.update()
            .where(_THE_ORDER)
            .values(
                refunded=orders.c.refunded + amount,
                refunded_automatically=orders.c.refunded_automatically
                + (amount if automatic else Decimal(0)),
            )
        )
        if seen:
            take = take.filter_by(status=seen.status, total=seen.total, refunded=seen.refunded)
        if seen and automatic:
            rejected = sa.select(requests).filter_by(order_id=refund.order_id, status="rejected")
            take = take.where(~rejected.exists())
        entry = {"key": key, "customer": customer_id, "automatic": automatic, **dict(refund)}
        # No check first: another ticket could slip in between. The writes themselves decide.
        with self.engine.connect() as db, suppress(sa.exc.IntegrityError):
            taken = db.execute(take, {"order": refund.order_id, "who": customer_id}).rowcount
            waited = db.execute(_SETTLE, {"of": key, "status": "paid", **dict(refund)}).rowcount
            if taken and (waited or not seen):
                db.execute(ledger.insert(), entry)
                db.commit()
                return refund
        if earlier := self._read(_REFUNDS.where(ledger.c.key == key), customer=customer_id):
            return Refund(**earlier[0])
        raise RefundRefused(f"order {refund.order_id} cannot take this refund")

    def _read(self, query: sa.Executable, **values: object) -> list[sa.RowMapping]:
        with self.engine.connect() as db:
            return list(db.execute(query, values).mappings())
