"""Whether the customer really gave the order and the sum that a model has read.

The model chooses, and these patterns can only refuse its choice. What they do not recognise is
asked for, in a form that they do, so a wording that they miss costs a question and never a sum.
"""

import re
from collections import Counter
from decimal import Decimal

from storefront.records import Order
from storefront.replies import Claim
from storefront.shop import RECENT
from tutorial_kit.dollars import as_dollars, sums_in

_FIGURE = re.compile(r"(?<![\w.,#/-])\d++(?:[.,]\d++)*+(?![\w/-]| ?%)")
_FIGURE_AS_A_SUM = re.compile(  # "25.00", or "refund 25 on order 8117"
    r"(?<![\w.,#/-])\d++\.\d\d(?![\w/%-]|\.\d)|(?<=refund )\d++(?= on\b| for\b|[.,!?]?$)"
)
_SMALL = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {
    **{
        word: n for n, word in enumerate(f"{_SMALL} sixteen seventeen eighteen nineteen".split(), 1)
    },
    **{word: 10 * n for n, word in enumerate(_TENS.split(), 2)},
}
_WORD = f"(?:{'|'.join(_VALUES)}|hundred|thousand|and)"
_SPELT_OUT = re.compile(rf"\b(?:{_WORD}[ -]){{1,9}}(?=dollars?\b|bucks\b)(?!dollars and \S+ cents)")
_ALL = re.compile(
    r"(?<!not )(?<!not a )(?<!not the )"
    r"\b(?:(?:full|complete|total) (?:refund|reimbursement|amount|price)|all of it"
    r"|(?:whole|entire) (?:order|amount|sum|price|purchase|thing)|all (?:of )?(?:my|the) money"
    r"|my money back|(?:it|me|order|refund|refunded) in full"
    r"|refund (?:me )?(?:everything|it all)|(?:everything|it all) (?:back|refunded))\b"
    r"(?: (?:of|for|on) (?:my |the |this |these )?[#$]?(?P<of>\w+))?"
    r"|(?:^|[,.] )(?:all|everything)(?: please)?(?:[,.!]|$)"
)
_NUMBER = re.compile(r"(?<![\w/-])(?=[\w/-]{0,40}\d)[\w/-]{3,}+")
_AFTER_ORDER = re.compile(rf"\border(?: number| no\.?| id)?:? ?#?({_NUMBER.pattern})")


def orders_named(text: str, orders: list[Order]) -> list[Order]:
    """The orders whose ids stand whole in the text: 8117 is not in 81170, nor in $8117."""
    text = _without_sums(_plain(text))
    return [o for o in orders if re.search(rf"\b{re.escape(o.id.lower())}\b", text, re.ASCII)]


def order_given(claim: Claim, messages: list[str], orders: list[Order]) -> Order | None:
    """The model's order if the customer pointed to it. Their only order needs no naming."""
    chosen = orders_named(claim.order or "", orders) if len(orders) > 1 else orders
    if len(chosen) != 1:
        return None
    for message in reversed(messages):  # a later message may correct an earlier one
        named = orders_named(message, orders)
        if not named and _names_another_order(message, claim, orders):
            return None
        if meant := named or _orders_described(message, orders):
            if beside := _orders_beside_a_sum(message, orders):
                meant = [order for order in meant if order in beside]
            return chosen[0] if meant == chosen else None
    return chosen[0] if len(orders) == 1 else None


def sum_given(claim: Claim, messages: list[str], orders: list[Order]) -> Decimal | None:
    """The model's sum if the customer wrote it. In an answer to us, a bare figure will do."""
    if not claim.amount:
        return None
    ticket, *answers = map(_plain, messages)
    written = sums_in(ticket) + _FIGURE_AS_A_SUM.findall(_without_sums(ticket))
    for answer in answers:
        written += sums_in(answer) + _figures(answer)
    ids = {order.id for order in orders}
    amount = Decimal(str(claim.amount))
    return amount if amount in [as_dollars(w) for w in written if w not in ids] else None


def all_is_asked(claim: Claim, messages: list[str], order: Order) -> bool:
    """Whether the model and the customer's words agree that the whole order is meant."""
    for message in map(_plain, reversed(messages)):  # a later message may correct an earlier one
        if set(map(as_dollars, sums_in(message))) - {order.total, order.left}:
            return False
        if found := _ALL.search(message):  # "a full refund of the postage" is not the whole order
            names = re.findall(r"\w+", f"order it {order.id} {order.item} {order.total}".lower())
            return claim.wants_all and found["of"] in [None, *names]
    return False


def _plain(text: str) -> str:
    """In lower case, and with "twenty-five dollars" as "25 dollars"."""
    return _SPELT_OUT.sub(_in_figures, " ".join(text.lower().split()))


def _in_figures(found: re.Match[str]) -> str:
    """A sum of a hundred or more stays in words, and so is asked for."""
    words = found[0].removeprefix("and ").replace("-", " ").split()
    values = [_VALUES.get(word, 0) for word in words]
    match values:
        case [value] if value:
            return f"{value} "
        case [tens, ones] if tens >= 20 and 0 < ones < 10:
            return f"{tens + ones} "
    return found[0]


def _without_sums(text: str) -> str:
    pieces, start = [], 0
    for written in sums_in(text):
        found = text.index(written, start)
        pieces.append(text[start:found])
        start = found + len(written)
    return " ".join([*pieces, text[start:]])


def _figures(text: str) -> list[str]:
    return _FIGURE.findall(_without_sums(text))


def _names_another_order(message: str, claim: Claim, orders: list[Order]) -> bool:
    """Whether a message that has none of these orders' ids has what looks like another's."""
    text = _without_sums(_plain(message))
    numbers = set(_NUMBER.findall(text))
    shapes = {_shape(order.id.lower()) for order in orders}
    return bool(
        _AFTER_ORDER.search(text)
        or numbers.intersection(_NUMBER.findall((claim.order or "").lower()))
        or shapes.intersection(map(_shape, numbers))
    )


def _shape(number: str) -> str:
    """The same for 8117 and 8492, but not for the year 2026."""
    return number[:1] + re.sub(r"\d", "0", number[1:])


def _orders_described(message: str, orders: list[Order]) -> list[Order]:
    """Those named by a word, such as "dock", that is in no other order's item."""
    if len(orders) >= RECENT:  # an older order, which was not looked up, may be a dock too
        return []
    counts = Counter(word for order in orders for word in _words(order.item))
    telling = {word for word in _words(message) if counts[word] == 1}
    return [order for order in orders if _words(order.item) & telling]


def _orders_beside_a_sum(message: str, orders: list[Order]) -> list[Order]:
    """A ticket may speak of several orders. The sum goes with those in its own sentence."""
    text = " ".join(filter(sums_in, re.split(r"(?<=[.!?]) ", _plain(message))))
    return orders_named(text, orders) or _orders_described(text, orders)


def _words(text: str) -> set[str]:
    """Shorter words, such as "for" and "pro", tell nothing."""
    return {word.removesuffix("s") for word in re.findall(r"[^\W\d]{4,}", text.lower())}
