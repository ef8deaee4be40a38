"""A small fictional shop."""

from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from storefront.shop import Shop
from storefront.tables import customers, metadata, orders

CUSTOMERS: list[dict[str, Any]] = [
    {"id": "alice", "name": "Alice", "tier": "Gold", "email": "alice@example.com"},
    {"id": "bob", "name": "Bob", "tier": "Standard", "email": "bob@example.com"},
]
ORDERS: list[dict[str, Any]] = [
    {"id": id_, "customer": customer, "item": item, "total": Decimal(total), "status": status}
    for id_, customer, item, total, status in [
        ("8117", "alice", "USB-C Dock", "89.00", "delivered"),
        ("8305", "bob", "Studio Headphones", "249.00", "delivered"),
        ("8492", "alice", "Pro Laptop", "1299.00", "shipped"),
    ]
]


def sample_shop(alice: str = "alice") -> Shop:
    """A fresh copy, in memory. `alice` is the user id under which Alice is known."""
    # An in-memory database lives in one connection. A pool of one makes threads take turns.
    engine = sa.create_engine(
        "sqlite://",
        poolclass=sa.QueuePool,
        pool_size=1,
        max_overflow=0,
        connect_args={"check_same_thread": False},
    )
    with engine.begin() as db:
        metadata.create_all(db)
        for table, rows, key in ((customers, CUSTOMERS, "id"), (orders, ORDERS, "customer")):
            db.execute(table.insert(), [r | {key: alice} if r[key] == "alice" else r for r in rows])
    return Shop(engine)


def is_sample(shop: Shop) -> bool:
    """Whether the shop holds the sample's customers and orders, and no others."""
    with shop.engine.connect() as db:
        for table, rows, name in ((customers, CUSTOMERS, "email"), (orders, ORDERS, "item")):
            found = db.execute(sa.select(table.c.id, table.c[name]).limit(len(rows) + 1))
            if set(map(tuple, found)) != {(row["id"], row[name]) for row in rows}:
                return False
    return True
