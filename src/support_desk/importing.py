"""Loading a shop's customers and orders, all or nothing."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from storefront.figures import parse_typed
from storefront.money import UnclearAmount, dollars
from storefront.tables import customers, orders
from support_desk.columns import Wanted
from support_desk.database import insert
from support_desk.sheets import read_sheet
from support_desk.tickets import GUEST, checked_name
from tutorial_kit.text import UserError, checked_text

Record = dict[str, Any]
Records = dict[str, Record]  # by where each came from, such as "orders.csv line 7"


def read_customers(path: Path) -> Records:
    return _read(path, ["id", "name", "tier", "email"], "customerid")


def read_orders(path: Path) -> Records:
    return _read(path, ["id", "customer", "item", "total", "status"], "orderid")


def load(engine: sa.Engine, new_customers: Records, new_orders: Records) -> None:
    """Add or update. What has been refunded on an order is never touched."""
    with engine.begin() as db:
        _upsert(db, customers, new_customers.values())
        known = set(db.scalars(sa.select(customers.c.id)))
        before = {row.id: row for row in db.execute(sa.select(orders))}
        for where, order in new_orders.items():
            old = before.get(order["id"])
            if order["customer"] not in known:
                raise UserError(f"{where}: there is no customer {order['customer']}. Use their id.")
            if old and old.customer != order["customer"]:
                raise UserError(f"{where}: order {old.id} belongs to {old.customer}.")
            if old and old.refunded > order["total"]:
                raise UserError(
                    f"{where}: the total is below the {dollars(old.refunded)} refunded."
                )
        _upsert(db, orders, new_orders.values())


def _upsert(db: sa.Connection, table: sa.Table, records: Collection[Record]) -> None:
    if rows := list(records):
        add = insert(db.engine, table)
        changes = {name: add.excluded[name] for name in rows[0] if name not in ("id", "customer")}
        db.execute(add.on_conflict_do_update(index_elements=["id"], set_=changes), rows)


def _read(path: Path, columns: list[str], own_id: str) -> Records:
    names = {name: [name, own_id if name == "id" else f"{name}id"] for name in columns}
    sheet = read_sheet(path, Wanted(names, [set(columns)]))
    records: Records = {}
    by_id: dict[str, Record] = {}
    for row in sheet.rows:
        where = f"{path} line {row.line}"
        try:
            if row.fault:
                raise UserError(row.fault)
            record: Record = {name: sheet.cell(row, name) for name in columns}
            checked_text("".join(record.values()), "The row")
            if not any(record[name][:1].isalpha() or "@" in record[name] for name in columns[1:]):
                raise UserError("It has nothing but an id and figures. If it is a note, delete it.")
            key = record["id"] = checked_name(record["id"], "The id")
            if key == GUEST:
                raise UserError(f"The id {GUEST} stands for tickets with no customer.")
            if "total" in record:  # an order, which customers name in any case, with or without #
                checked_name(record["customer"], "The customer")
                record |= {"id": key.removeprefix("#"), "total": parse_typed(record["total"])}
                key = record["id"].lower()
            if by_id.setdefault(key, record) != record:
                raise UserError(f"The id {record['id']} is used above, with other values.")
        except (UserError, UnclearAmount) as error:
            raise UserError(f"{where}: {error}") from None
        if by_id[key] is record:
            records[where] = record
    return records
