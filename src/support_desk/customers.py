"""Finding the shop's customer behind an id or an e-mail address, in any letter case."""

import re
from collections import defaultdict

import sqlalchemy as sa

from storefront.tables import customers
from support_desk.tickets import NewTicket, Ticket
from tutorial_kit.text import UserError, printable


def addresses_in(text: str) -> list[str]:
    return [word for word in re.split(r"""[\s<>()\[\],;:"]""", text) if "@" in word]


def words_in(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]{2,}", name.casefold()))


class Customers:
    def __init__(self, engine: sa.Engine) -> None:
        with engine.connect() as db:
            rows = db.execute(sa.select(customers)).all()
        self.by_id = {row.id: row for row in rows}
        self.name_words = {word for row in rows for word in words_in(row.name)}
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for row in rows:
            names = [row.id, row.email] if "@" in row.email else [row.id]
            for name in set(map(str.lower, names)):  # here, since SQLite lowers only A to Z
                self._by_name[name].append(row.id)

    def named(self, name: str) -> list[str]:
        if name in self.by_id:
            return [name]
        addresses = addresses_in(name)  # as in "Bob Tran <bob@example.com>"
        return self._by_name.get((addresses[0] if len(addresses) == 1 else name).lower(), [])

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
