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
        query = sa.select(customers)
        with engine.connect() as db:
            rows = db.execute(query.filter_by(id=only)).all() or db.execute(query).all()
        self.by_id = {row.id: row for row in rows}
        self._people = {row.name.lower() for row in rows}
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for row in rows:
            names = [row.id, row.email] if "@" in row.email else [row.id]
            for name in set(map(str.lower, names)):  # here, since SQLite lowers only A to Z
                self._by_name[name].append(row.id)

    def named(self, name: str) -> list[str]:
        if name in self.by_id:
            return [name]
        address = re.search(r"<([^<>]+)>$", name)  # as in "Bob Tran <bob@example.com>"
        return self._by_name.get((address[1] if address else name).lower(), [])

    def differ(self, name: str, other: str) -> bool:
        """Whether `other`, an id, an address or a person's name, is somebody else than `name`."""
        meant = [self.by_id[id_] for id_ in self.named(name)]
        if others := self.named(other):
            return not any(customer.id in others for customer in meant)
        if "@" in other:  # a stranger's, unless the shop has no address to compare it with
            return any(customer.email for customer in meant)
        if other and other.lower() in self._people:
            return any(customer.name.lower() != other.lower() for customer in meant)
        return False

    def identify(self, new: NewTicket) -> NewTicket:
        """The ticket under the shop's id for its customer. A stranger keeps the name given."""
        if len(ids := self.named(new.customer)) > 1:
            sharing = printable(", ".join(sorted(ids)), 100)
            raise UserError(f"Customers {sharing} share {new.customer}. Give the customer's id.")
        return new._replace(customer=ids[0]) if ids else new

    def check_same(self, new: NewTicket, stored: Ticket) -> None:
        # A ticket keeps its address if it was stored before the shop knew whose that is.
        same_customer = [new.customer] in ([stored.customer], self.named(stored.customer))
        # A spreadsheet may change the line ends, or trim the cell.
        if not same_customer or stored.text.split() != new.text.split():
            raise UserError(f"Ticket {new.id} already exists, with another text or customer.")
