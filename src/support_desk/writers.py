"""Whether the rest of a row bears out its customer. An id may be the help desk's own number."""

import re
from typing import NamedTuple

from support_desk.columns import plain, which
from support_desk.customers import Customers, addresses_in, words_in
from support_desk.sheets import Sheet, as_id
from tutorial_kit.text import UserError, printable

WHO = "(customer|requester|reporter|contact)"
_ABOUT_THE_CUSTOMER = re.compile(f"{WHO}(.*id|number)?|{WHO}?(email(address)?|(full)?name)|from")
_RECIPIENTS = ("to", "cc", "bcc")  # as mail names them. Under any other header, we ask
NOTHING, NAME, ADDRESS = range(3)  # how surely a cell tells a person


class Clue(NamedTuple):
    weight: int = NOTHING
    agrees: bool = False
    in_shop: bool = False  # it points to one of the shop's other customers


def check_writers(sheet: Sheet, others: list[int], customers: Customers) -> None:
    """One row that disagrees casts doubt on the customer column, and so on every row."""
    taken = sheet.columns.get("customer")
    rows = [row for row in sheet.rows if not row.fault]
    rows = [row for row in rows if sheet.cell(row, "customer")] or rows
    ids = [sheet.cell(row, "customer") for row in rows]
    columns = others if taken is None else [*others, taken]
    cells = {n: [as_id(row.cells[n]) for row in rows] for n in columns}
    headers = {n: plain(sheet.header[n]) for n in columns}
    about = {n for n in columns if n == taken or _ABOUT_THE_CUSTOMER.fullmatch(headers[n])}
    # A value that stands beside many customers is a status, an agent or the shop's own address.
    pairs = {n: set(zip(ids, cells[n], strict=True)) for n in others if n not in about}
    shared = {n for n in pairs if len(pairs[n]) >= 2 * len(set(cells[n]))}

    def likelihood(n: int) -> tuple[bool, int]:
        filled = list(filter(None, cells[n]))
        found = sum(bool(customers.named(cell)) for cell in filled if not cell.isdigit())
        return 2 * len(filled) > len(rows), found

    for at, id_ in enumerate(ids):
        clues = {n: _clue(customers, id_, cells[n][at], headers[n], n in about) for n in columns}
        support = max((clues[n].weight for n in about if clues[n].agrees), default=NOTHING)
        for n in others:
            weight, agrees, in_shop = clues[n]
            outweighs = weight > support and (in_shop or n not in shared)
            may_be_writer = n in about or (weight == ADDRESS and headers[n] not in _RECIPIENTS)
            if not agrees and (outweighs or (in_shop and may_be_writer)):
                people = [m for m in columns if m in (n, taken) or clues[m].weight == ADDRESS]
                people.sort(key=likelihood, reverse=True)
                ask = which("customer", sheet.header, [*people, None] if taken is None else people)
                said = printable(f"{sheet.header[n]!r} is {cells[n][at]!r}", 100)
                raise UserError(f"Line {rows[at].line} may be another customer's: {said}. {ask}")


def _clue(customers: Customers, id_: str, cell: str, header: str, is_about: bool) -> Clue:
    """What a cell says of the writer, held against the customer of `id_`."""
    meant = [customers.by_id[found] for found in customers.named(id_)]
    addresses, words = addresses_in(cell), words_in(cell.partition("@")[0])
    named = {found for name in [cell, *addresses] for found in customers.named(name)}
    if cell == id_ or any(customer.id in named for customer in meant):
        return Clue(ADDRESS if addresses else NAME if cell.isalpha() else NOTHING, agrees=True)
    if named and (is_about or not cell.isdigit()):  # elsewhere, such a number is a coincidence
        return Clue(ADDRESS if addresses else NAME, in_shop=True)
    if not meant:  # a guest is shown nobody's orders
        return Clue()
    own = words_in(meant[0].name)
    in_shop = bool(words & customers.name_words) and not words & own
    if addresses:
        return Clue(ADDRESS if meant[0].email or in_shop else NOTHING, in_shop=in_shop)
    if not 0 < len(words) <= 4 or not own:
        return Clue()
    if words <= own or own <= words:
        return Clue(NAME, agrees=True)
    could_be = is_about or "name" in header or (len(words) > 1 and cell.istitle())
    is_name = in_shop or (could_be and not re.search(r"\d", cell))
    return Clue(NAME if is_name else NOTHING, in_shop=in_shop)
