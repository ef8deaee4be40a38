"""Finding the shop's customer behind an id or an e-mail address, in any letter case."""

import re
from collections import defaultdict

import sqlalchemy as sa

from storefront.tables import customers
from support_desk.tickets import NewTicket, Ticket
from tutorial_kit.text import UserError, printable


class Customers:
    def __init__(self, engine: sa.Engine, only: str | None = None) -> None:
        """With `only`, nobody else will be looked up, so a large shop need not be read."""
        query = sa.select(customers.c.id, customers.c.email)
        self.ids: set[str] = set()
        self._by_name: dict[str, list[str]] = defaultdict(list)
        with engine.connect() as db:
            for id_, email in db.execute(query.filter_by(id=only)).all() or db.execute(query):
                self.ids.add(id_)
                names = [id_, email] if "@" in email else [id_]
                for name in set(map(str.lower, names)):  # here, since SQLite lowers only A to Z
                    self._by_name[name].append(id_)

    def named(self, name: str) -> list[str]:
        if name in self.ids:
            return [name]
        address = re.search(r"<([^<>]+)>$", name)  # as in "Bob Tran <bob@example.com>"
        return self._by_name.get((address[1] if address else name).lower(), [])

    def identify(self, new: NewTicket) -> NewTicket:
        """The ticket under the shop's id for its customer. A stranger keeps the name given."""
        if len(ids := self.named(new.customer)) > 1:
            sharing = printable(", ".join(sorted(ids)), 100)
            raise UserError(f"Customers {sharing} share {new.customer}. Give the customer's id.")
        return new._replace(customer=ids[0]) if ids else new

    def check_same(self, new: NewTicket, stored: Ticket) -> None:
        # A ticket keeps its address if it was stored before the shop knew whose that is.
        if self.named(stored.customer) == [new.customer]:
            new = new._replace(customer=stored.customer)
        new.check_same(stored)
