"""Sums of money in prose: a sum is read exactly, or not at all."""

import random
from decimal import Decimal

import pytest

from harness import python
from tutorial_kit.dollars import as_dollars, dollars_in, sums_in

PLAIN = ["${}", "$ {}", "US${}", "USD {}", "usd{}", "{} USD", "{}$", "{} dollars", "${} US dollars"]
SENTENCES = [
    "{}",
    "Please refund {}.",
    "Refund order 8492 {}",
    "Order #12 - {}, thanks",
    "I want my money ({}) back by 3 May!",
    "the {} mug\nbroke",
    "{}\N{EM DASH}no more",
]
CHANGED = [
    *("-${}", "−${}", "$-{}", "-{} dollars", "minus ${}", "-USD {}"),
    *("${} million", "${} Billion", "${}k", "${} K", "${}m", "${} grand", "{} thousand dollars"),
    *("€{}", "£{}", "{} euros", "C${}", "AUD ${}", "${} CAD", "${} (CAD)", "{} Canadian dollars"),
    *("${} each", "${}/month", "${} per item", "${} a month", "3 x ${}", "${} x 3", "${}%"),
    *("${}-30", "${} to 30", "20-{} dollars", "${} and 50 cents", "${}e3", "${} 000"),
    *("－${}", "${} millones", "CA ${}", "${}\N{ZERO WIDTH SPACE}0", "${}½"),
]


def figures(seed):
    rng = random.Random(seed)
    for _ in range(300):
        cents = rng.randrange(1, 10 ** rng.randrange(1, 11))
        value = Decimal(cents) / rng.choice([1, 100])
        yield rng, value, format(value, rng.choice(["f", ",f", ".2f", ",.2f"]))


def test_a_plain_sum_is_read_exactly_wherever_it_stands():
    for rng, value, figure in figures(1):
        written = rng.choice(PLAIN).format(figure)
        text = rng.choice(SENTENCES).format(written)
        assert (sums_in(text), dollars_in(text)) == ([written], value), text
        assert as_dollars(written) == as_dollars(f" {figure}\n") == value


@pytest.mark.parametrize("form", CHANGED)
def test_a_sum_that_its_neighbours_change_is_not_read(form):
    for rng, _, figure in figures(2):
        text = rng.choice(SENTENCES).format(form.format(figure))
        assert (bool(sums_in(text)), dollars_in(text)) == (True, None), text
        assert as_dollars(form.format(figure)) is None


@pytest.mark.parametrize(
    "text",
    [
        "",
        "$",
        "$0",
        "$1,29",
        "$1.005",
        "$1.299,00",
        "$٥",
        "1 000 dollars",
        "order 8492",
        "$2 or $3",
    ],
)
def test_no_one_clear_sum(text):
    assert dollars_in(text) is None


def test_a_sum_may_be_repeated_and_is_found_whole():
    assert dollars_in("Charged $30, so refund 30 dollars on order 8492") == 30
    assert sums_in("Not $5 million or -$50, but $.50") == ["$5 million", "-$50", "$.50"]


def test_other_ways_to_write_dollars():
    written = ["49,90 $", "1,299 $", "30 dólares", "15 dolars", "20 bucks", "$.5"]
    assert [str(dollars_in(text)) for text in written] == ["49.90", "1299", "30", "15", "20", "0.5"]


def test_any_text_gives_none_or_whole_cents_above_zero():
    rng = random.Random(3)
    pieces = [*"$$$0159,.- k€x", "usd", " dollars", " million", "\n"]
    values = [dollars_in("".join(rng.choices(pieces, k=rng.randrange(9)))) for _ in range(5000)]
    read = [value for value in values if value is not None]
    assert len(read) > 100
    assert all(value > 0 and value == round(value, 2) for value in read)


def test_it_does_not_import_adk():
    check = "import sys, tutorial_kit.dollars; print('google.adk' in sys.modules)"
    assert python("-c", check).stdout == "False\n"
