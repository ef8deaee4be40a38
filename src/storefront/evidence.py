"""Whether the customer really gave the order and the sum that a model has read.

The model chooses, and code can only refuse its choice. What code does not recognise is asked for,
as a figure, which reads the same in every language. Quoted text gives no sum.
"""

import re
from collections import Counter
from decimal import Decimal

from storefront.conversation import Brief
from storefront.notation import plain
from storefront.records import Order
from storefront.replies import Claim
from storefront.shop import RECENT
from storefront.wording import asks_for_all, clauses, is_bare
from tutorial_kit.dollars import as_dollars, sums_in
from tutorial_kit.mail import own_words

_FIGURE = re.compile(r"(?<![\w.,#/-])\d++(?:[.,]\d++)*+(?![\w/-]| ?%)")
_FIGURE_AS_A_SUM = re.compile(  # "25.00", or "refund 25 on order 8117"
    r"(?<![\w.,#/-])\d++\.\d\d(?![\w/%-]|\.\d)|(?<=refund )\d++(?= on\b| for\b|[.,!?]?$)"
)
_NUMBER = re.compile(r"(?<![\w/-])(?=[\w/-]{0,40}\d)[\w/-]{3,}+")
_AFTER_ORDER = re.compile(rf"\border(?: number| no\.?| id)?:? ?#?({_NUMBER.pattern})")
_HOUSE_NUMBER = re.compile(r"(?m)(?:^|(?<=[,|] ))\d++(?= [A-Z])")  # "8100 Oak Ave"
_RULED_OUT = re.compile(  # "not 8492", or "not for the laptop"
    r"(?:\b(?:not|nicht|pas|no es)|\b(?:is|was)n't) "
    r"(?:(?:for|about|on|the|my|order|für|de[nr]|die|das|bestellung|pour|l[ae]|el) ){0,3}#?[\w/-]+"
)
_A_THING = re.compile(r"\b(?:for|about|on) (?:the|my) (\w+)")


def orders_named(text: str, orders: list[Order]) -> list[Order]:
    """The orders whose ids stand whole in the text: 8117 is not in 81170, nor in $8117."""
    text = _without_sums(plain(text))
    return [o for o in orders if re.search(rf"\b{re.escape(plain(o.id))}\b", text, re.ASCII)]


def order_given(claim: Claim, brief: Brief, orders: list[Order]) -> Order | None:
    """The model's order if the customer pointed to it. Their only order needs no naming."""
    chosen = orders_named(claim.order or "", orders)
    for message in reversed(_messages(brief)):  # a later message may correct an earlier one
        text = plain(message)
        wanted, unwanted = _RULED_OUT.sub(" ", text), " ".join(_RULED_OUT.findall(text))
        named = orders_named(wanted, orders)
        if not named and _names_another_order(message, claim, orders):
            return None
        things = (word for word in _A_THING.findall(wanted) if not _orders_described(word, orders))
        if not (named or chosen or all(map(is_bare, things))):
            return None  # they speak of a thing that the model did not find among their orders
        if meant := _orders_meant(wanted, orders):
            return meant[0] if len(meant) == 1 and meant in (chosen, orders) else None
        if ruled_out := orders_named(unwanted, orders) + _orders_described(unwanted, orders):
            others = [order for order in orders if order not in ruled_out]
            return chosen[0] if len(others) == 1 and others == chosen else None
    if len(orders) == 1:
        return orders[0]
    in_the_thread = _orders_meant(plain(brief.ticket), orders, claim.amount)
    return chosen[0] if len(chosen) == 1 and in_the_thread == chosen else None


def sum_given(claim: Claim, brief: Brief, orders: list[Order]) -> Decimal | None:
    """The model's sum if the customer wrote it. In an answer to us, a bare figure will do."""
    if not claim.amount:
        return None
    ticket, *answers = map(plain, _messages(brief))
    written = sums_in(ticket) + _FIGURE_AS_A_SUM.findall(_without_sums(ticket))
    ids = {order.id for order in orders}
    for answer in answers:  # a later sum takes the place of an earlier one
        lines = answer.partition("\n\n")[0].splitlines()  # a signature has figures too
        bare = " , ".join(clause for line in lines for clause in clauses(line) if is_bare(clause))
        figures = [f for f in _FIGURE.findall(_without_sums(bare)) if f not in ids]
        written = sums_in(answer) + [f"{figure} $" for figure in figures] or written
    amount = Decimal(str(claim.amount))
    return amount if amount in [as_dollars(w) for w in written if w not in ids] else None


def all_is_asked(brief: Brief, order: Order) -> bool:
    signed = rf"\n{re.escape(plain(brief.customer).partition(' ')[0])}\b.*\Z"
    return asks_for_all([re.sub(signed, "", plain(text)) for text in _messages(brief)], order)


def _messages(brief: Brief) -> list[str]:
    answers = (own_words(exchange.answer, exchange.question) for exchange in brief.answers)
    return [own_words(brief.ticket), *answers]


def _without_sums(text: str) -> str:
    text, pieces, start = " ".join(text.split()), [], 0
    for written in sums_in(text):
        found = text.index(written, start)
        pieces.append(text[start:found])
        start = found + len(written)
    return " ".join([*pieces, text[start:]])


def _names_another_order(message: str, claim: Claim, orders: list[Order]) -> bool:
    """Whether a message that has none of these orders' ids has what looks like another's."""
    text = _without_sums(_RULED_OUT.sub(" ", plain(_HOUSE_NUMBER.sub("", message))))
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


def _orders_meant(text: str, orders: list[Order], amount: float | None = None) -> list[Order]:
    """A ticket may speak of several orders. The sum goes with those in its own sentence."""
    with_the_sum = " ".join(
        sentence
        for sentence in re.split(r"(?<=[.!?])\s", text)
        if any(not amount or as_dollars(w) == Decimal(str(amount)) for w in sums_in(sentence))
    )
    beside = orders_named(with_the_sum, orders) or _orders_described(with_the_sum, orders)
    if named := orders_named(text, orders):
        return [order for order in named if order in beside] or named + beside
    return (beside or _orders_described(text, orders))[:1]  # "the dock does not fit my laptop"


def _orders_described(text: str, orders: list[Order]) -> list[Order]:
    """Those named by a word, such as "dock", that is in no other order's item. First come first."""
    if len(orders) >= RECENT:  # an older order, which was not looked up, may be a dock too
        return []
    counts = Counter(word for order in orders for word in _words(order.item))
    by_word = {word: order for order in orders for word in _words(order.item)}
    return [by_word[word] for word in _words(text) if counts[word] == 1]


def _words(text: str) -> list[str]:
    """Each once. Shorter words, such as "for" and "pro", tell nothing."""
    words = re.findall(r"[^\W\d]{4,}", text.lower())
    return list(dict.fromkeys(word.removesuffix("s") for word in words))
