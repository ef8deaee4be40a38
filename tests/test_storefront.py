import random
import string
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from decimal import Decimal

import pytest

from harness import python
from storefront import policy
from storefront.money import UnclearAmount, checked, read_amount
from storefront.order_numbers import order_references, possible_orders
from storefront.records import Order, Refund
from storefront.refunds import Claim, assess
from storefront.replies import faults_in
from storefront.sample import sample_shop
from storefront.shop import RefundRefused
from storefront.tables import orders
from storefront.topics import problems_in, topic_of
from storefront.wording import may_want_refund, plainly_asks


@pytest.mark.parametrize(
    ("text", "amount"),
    [
        ("refund $150.", "150"),
        ("$1,299.00, please", "1299"),
        ("order 8492 $ 12.5", "12.50"),
        ("45 dollars on order #8492", "45"),
        ("USD 20", "20"),
        ("US$20", "20"),
        ("20$ back", "20"),
        ("$.99", "0.99"),
        ("charged $30, so refund - $30", "30"),
    ],
)
def test_amounts(text, amount):
    assert read_amount(text) == Decimal(amount)


@pytest.mark.parametrize(
    "text",
    [
        *["order 8492", "$0", "-$5", "$-5", "−$5", "minus $5", "$5 and $6", "$10-20", "$10 to 20"],
        *["$1.005", "$1,29", "$1.299,00", "$1 299", "1 050 dollars", "$5k", "$2 million", "$1e3"],
        *[
            "€5",
            "£5 ($6)",
            "C$5",
            "AU $5",
            "$5 CDN",
            "$5 AUD",
            "5 Canadian dollars",
            "$5 each",
            "2 x $5",
            "$٥",
        ],
        *["half of the $80", "50% of $80", "5 dollars and 50 cents", "$" + "9" * 40],
    ],
)
def test_unclear_amounts(text):
    with pytest.raises(UnclearAmount):
        read_amount(text)


def test_any_amount_survives_being_written_in_a_sentence():
    rng = random.Random(1)
    for _ in range(2000):
        amount = Decimal(rng.randrange(1, 10 ** rng.randint(1, 10))) / 100
        figure = rng.choice(["{:.2f}", "{:,.2f}"]).format(amount)
        written = rng.choice(["${}", "$ {}", "{} dollars", "USD {}", "{} USD"]).format(figure)
        text = rng.choice(["Refund {}.", "{}, for order 8492", "Order #12: ({})!"]).format(written)
        assert read_amount(text) == amount, text
        assert order_references(text) <= {"8492", "12"}, text


def test_noise_gives_a_payable_amount_or_a_clear_refusal():
    rng = random.Random(2)
    pieces = [*"$$..,,-  #", *string.digits, "usd", "refund", "order", "é", "²", "\n", " dollars"]
    for _ in range(5000):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 9)))
        assert may_want_refund(text) or not plainly_asks(text)
        assert order_references(text) <= possible_orders(text)
        with suppress(UnclearAmount):
            assert (amount := read_amount(text)) == checked(amount)


PLAIN = """
Refund $20
I'd like a $20 refund, the lid was cracked.
Can you refund me $20?
I was charged twice and need a refund of $20.
The case was cracked when it arrived. Please refund $20. Let me know if you need anything.
Could I get a partial refund of $20 please
Please give me back my $20, the ear pads don't fit.
Order 8305 refund $20
I am writing to request a refund of $20 for order #8305. Thanks for your help.
I was overcharged by $20 on order 8305, please refund it.
"""
DOUBTFUL = """
It does not work and I want my money back
Please process my refund of $20
Refund $20 if it is not here by Friday
Once you receive the return, please refund $40.
Can I get a refund on a $40 item after 30 days?
Will you refund the $15 shipping fee on returns?
Please refund $40. Cancel that.
I doubt I need a refund of $40.
Please refund $40 to my sister's account.
Please credit $20 to my card.
My friend said "refund $20"
Second request: please refund $40.
I need a refund receipt for the $40.
I need to reimburse you $40 for the extra item.
The price dropped to $99. Please refund the difference.
These sound like $5 earbuds. I want a refund.
Please refund $20 for the cable and $20 for the case.
Please refund $40, not on order 8305 but the other one.
"""
NO_REQUEST = """
I don’t want a refund
Please do not refund the $20
No refund needed for the $20
It's not that I want a refund of $40, I want working headphones.
When will I get my refund?
When will my refund of $20 arrive?
Refund of $40 received, thanks!
Thanks for the $20 refund
Why was I charged $20?
"""


@pytest.mark.parametrize(
    ("texts", "reading"),
    [(PLAIN, (True, True)), (DOUBTFUL, (True, False)), (NO_REQUEST, (False, False))],
    ids=["plain", "doubtful", "no request"],
)
def test_how_a_refund_is_asked_for(texts, reading):
    lines = texts.strip().splitlines()
    assert [text for text in lines if (may_want_refund(text), plainly_asks(text)) != reading] == []


@pytest.mark.parametrize(
    "text", ["my order is 3 days late", "the order 2 weeks ago", "ticket #551"]
)
def test_other_numbers_are_not_orders(text):
    assert order_references(text) == set()


def test_an_order_that_may_be_settled_elsewhere_needs_a_manager():
    order = Order(id="1", item="Lamp", total=50, status="Refunded")
    assert not assess("Refund $5", Claim(wants_refund=True, amount="5"), [order]).automatic


@pytest.mark.parametrize(
    ("text", "topic"),
    [
        ("There is an ERROR on my Invoice", "billing"),
        ("I was charged twice for my laptop", "billing"),
        ("The parcel never arrived, so refund $20", "billing"),
        ("My order hasn’t come", "shipping"),
        ("My charger is broken", "tech"),
        ("Thanks a lot!", "general"),
        ("Thanks, but can you cancel it?", None),
        ("My laptop won't charge", None),
        ("The app crashes on the invoice page", None),
        ("Our relationship with Billy", None),
    ],
)
def test_topics(text, topic):
    assert topic_of(text) == topic


def test_one_problem_told_in_two_clauses_is_kept_whole():
    assert problems_in(text := "I open the app and it crashes.") == [text]


@pytest.mark.parametrize(
    ("amount", "reason", "before", "risk", "automatic"),
    [
        ("100.00", "defective", "0", 0.15, True),
        ("100.01", "defective", "0", 0.15, False),
        ("45", "URGENTLY needed", "0", 0.85, False),
        ("45", "defective", "55.01", 0.15, False),
        ("500.00", "defective", "0", 0.15, False),
        ("500.01", "defective", "0", 0.85, False),
    ],
)
def test_the_routing_rule(amount, reason, before, risk, automatic):
    assert policy.risk_score(Decimal(amount), reason) == risk
    assert policy.is_automatic(Decimal(amount), risk, Decimal(before)) is automatic


@pytest.mark.parametrize(
    ("reply", "passes"),
    [
        ("Order 8492 cost $1299 and has shipped.", True),
        ("I cannot promise a refund.", True),
        ("Your refund has been approved.", False),
        ("We'll issue you a full refund.", False),
        ("You will be refunded soon.", False),
        ("It cost $12.", False),
        (" ", False),
    ],
)
def test_reply_checks(reply, passes):
    assert (faults_in(reply, "order 8492: Pro Laptop, $1,299.00") == []) is passes


def test_racing_refunds_never_pass_a_limit_or_repeat_a_key():
    rng = random.Random(3)
    for _ in range(15):
        shop, receipts = sample_shop(), {}
        jobs = [(rng.randrange(12), rng.randint(1, 7000), rng.random() < 0.5) for _ in range(40)]

        def pay(job, shop=shop, receipts=receipts):
            key, cents, automatic = job
            refund = Refund(order_id="8305", amount=Decimal(cents) / 100)
            with suppress(RefundRefused):
                paid = shop.pay(str(key), "bob", refund, automatic=automatic)
                assert receipts.setdefault(key, paid) == paid

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(pay, jobs))
        (order,) = shop.orders("bob")
        assert 0 < order.refunded == sum(r.amount for r in receipts.values()) <= order.total
        assert order.refunded_automatically <= 100


def test_the_shop_refuses_anothers_order():
    with pytest.raises(RefundRefused):
        sample_shop().pay("k", "bob", Refund(order_id="8492", amount=1), automatic=False)


def test_a_named_order_is_found_behind_a_long_history():
    shop = sample_shop()
    row = {"customer": "bob", "item": "Cable", "total": Decimal(5), "status": "shipped"}
    with shop.engine.begin() as db:
        db.execute(orders.insert(), [{**row, "id": str(n)} for n in range(9998, 10050)])
    assert [order.id for order in shop.orders("bob", ["8305", "8492"])][:2] == ["8305", "10049"]


def test_storefront_knows_neither_adk_nor_the_kit():
    code = (
        "import sys, storefront.sample, storefront.refunds, storefront.topics; print(*sys.modules)"
    )
    modules = python("-c", code).stdout.split()
    assert "storefront.shop" in modules
    assert not {"google.adk", "tutorial_kit"} & set(modules)
