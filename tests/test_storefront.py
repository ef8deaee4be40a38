import random
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from decimal import Decimal

import pytest

from harness import python
from storefront import policy
from storefront.conversation import Brief, Exchange
from storefront.evidence import all_is_asked, order_given, sum_given
from storefront.figures import parse_typed
from storefront.money import UnclearAmount, checked
from storefront.records import Order, Refund, Request
from storefront.replies import Claim, Reply, asks_something, fault_in_draft
from storefront.sample import sample_shop
from storefront.shop import RefundRefused
from storefront.tables import orders
from storefront.topics import topic_of


@pytest.mark.parametrize(
    "value",
    [
        *["", "$", "0", "-5", "$-5", "5 or 6", "10-20", "1.005", "1,2,9", "1.299", "12 99", "5k"],
        *["1e3", "NaN", "€5", "C$5", "5 CAD", "5 euros", "$5 each", "٥", "half", "9" * 40],
    ],
)
def test_unclear_amounts(value):
    with pytest.raises(UnclearAmount):
        checked(parse_typed(value))


def test_any_amount_in_any_usual_spelling():
    rng = random.Random(1)
    forms = ["{}", "${}", "$ {}", "{} dollars", "USD {}", "{} USD", "US${}", "{}$", " {} bucks "]
    for _ in range(2000):
        amount = Decimal(rng.randrange(1, 10 ** rng.randint(1, 10))) / 100
        text = rng.choice(forms).format(rng.choice(["{:.2f}", "{:,.2f}", "{}"]).format(amount))
        assert parse_typed(text) == amount, text


def test_noise_gives_its_own_digits_or_a_clear_refusal():
    rng = random.Random(2)
    for _ in range(5000):
        text = "".join(rng.choices([*"$$..,,- 0123456789é²", "usd"], k=rng.randint(1, 7)))
        with suppress(UnclearAmount):
            amount, digits = parse_typed(text), re.sub(r"\D", "", text)
            cents = re.search(r"[.,](\d\d?)\D*$", text)
            assert amount == Decimal(digits).scaleb(-len(cents[1]) if cents else 0), text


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


@pytest.mark.parametrize(
    ("amount", "change", "other", "urgent", "doubt"),
    [
        ("100.00", {}, "declined", False, None),
        ("5", {"status": " Delivered"}, "closed", False, None),
        ("100.01", {}, None, False, "over the $100.00 limit"),
        ("5", {}, None, True, "high risk"),
        ("5", {"status": "returned"}, None, False, "not known to be paid"),
        ("5", {"status": "pending payment"}, None, False, "not known to be paid"),
        ("5", {"status": "not delivered"}, None, False, "not known to be paid"),
        ("5", {"refunded": "0.01"}, None, False, "already has a refund"),
        ("5", {}, "waiting", False, "is waiting"),
        ("5", {}, "rejected", False, "was rejected"),
    ],
)
def test_the_policy(amount, change, other, urgent, doubt):
    order = Order(**{"id": "1", "item": "Lamp", "total": 900, "status": "shipped"} | change)
    others = [Request(key="k", order_id="1", amount=1, status=other)] if other else []
    found = policy.assess(Decimal(amount), order, others, urgent=urgent)
    assert found.payable
    assert [doubt in text for text in found.doubts] == ([True] if doubt else [])
    assert not policy.assess(order.left + Decimal("0.01"), order, others, urgent=urgent).payable


@pytest.mark.parametrize(
    ("reply", "passes"),
    [
        ("About your order\n\n1. Open the app.\n2. Tap **Orders**, then order 8492.", True),
        ("Feel free to try another charger. It takes 2-3 days, with version 2.10.1.", True),
        ("Charge it for 30 minutes from a power bank, and pay attention to the light.", True),
        ("Install version 2.10. It weighs three pounds, and support is free.", True),
        ("I cannot promise a refund.", False),
        ("Le devolvemos 30 dólares.", False),
        ("You get eighty dollars.", False),
        ("You get \uff0480.", False),
        ("We will re**fund** you.", False),
        ("We will re\u200bfund you.", False),
        ("Order 7777 has shipped.", False),
        (" ", False),
    ],
)
def test_reply_checks(reply, passes):
    draft = Reply(reply=reply, status="answered", mentions_money=False)
    brief = Brief(ticket="Hi", customer="Al", orders=["order 8492: Pro Laptop"])
    assert (fault_in_draft(draft, brief.after("Your draft: order 7777")) is None) is passes


def test_a_schema_requires_every_field_however_its_last_reader_changed_it():
    for reading in (Claim, Reply):
        reading.model_json_schema()["required"].clear()
        assert reading.model_json_schema()["required"] == list(reading.model_fields)


ALICE, BOB = sample_shop().orders("alice"), sample_shop().orders("bob")


def said(ticket, *answers):
    asked = "How much should we refund? The whole of order 8492 (Pro Laptop) would be $1,299.00."
    exchanges = [Exchange(question=asked, answer=answer) for answer in answers]
    return Brief(ticket=ticket, customer="Bob Tran", orders=[], answers=exchanges)


def reading(order=None, amount=None, wants_all=False):
    flags = {"urgent": False, "needs_person": False}
    return Claim(kind="refund", order=order, amount=amount, wants_all=wants_all, **flags)


@pytest.mark.parametrize(
    ("messages", "read", "orders", "given"),
    [
        (["Refund order #8117."], "Order 8117", ALICE, "8117"),
        (["注文8117の返金"], "8117", ALICE, "8117"),
        (["My docks are bent"], "8117", ALICE, "8117"),
        (["8117 is bent, so refund $9. Also 8492 is late."], "8117", ALICE, "8117"),
        (["8117 is bent, so refund $9. Also 8492 is late."], "8492", ALICE, None),
        (["The dock is bent, so refund $9. Also 8492 is late."], "8492", ALICE, None),
        (["8117 is bent and 8492 is late. Refund $9."], "8117", ALICE, None),
        (["Order 8492", "No, I meant the dock"], "8117", ALICE, "8117"),
        (["Order 8117", "$20"], "8117", ALICE, "8117"),
        (["Order 8492", "No, I meant 8117"], "8492", ALICE, None),
        (["8117 does not fit my laptop"], "8492", ALICE, None),
        (["Refund it"], "8492", ALICE, None),
        (["Not 8117, the other one"], None, ALICE, None),
        (["Order 81170"], "8117", ALICE, None),
        (["Refund $8117"], "8117", ALICE, None),
        (["8117 or 8492"], "8117, 8492", ALICE, None),
        (["The dock, order 7001"], "8117", ALICE, None),
        (["Refund it"], None, BOB, "8305"),
        (["Refund it"], "made up", BOB, "8305"),
        (["Bob, 1420 Elm St #210, (503) 555-0188, 4 Jan 2027"], None, BOB, "8305"),
        (["Refund order 7001"], "8305", BOB, None),
        (["Pedido 8306"], None, BOB, None),
        (["Pedido 7001"], "7001", BOB, None),
        (["Could I get $20 back?\n\nBob\n8100 Oak Ave"], "8305", BOB, "8305"),
        (["$20 zurück\nHauptstraße 1, 8001 Zürich"], "8305", BOB, "8305"),
        (["The headphones are bent. Refund $20"], None, BOB, "8305"),
        (["Refund $20 for the scuff"], "8305", BOB, "8305"),
        (["Refund $20 for the laptop. The headphones are fine"], None, BOB, None),
        (["Refund $20. This is about the laptop, not the headphones."], None, BOB, None),
        (["Refund $20. This is about the laptop, not the headphones."], "8305", BOB, None),
        (["Refund $30, not for the laptop but the other thing"], "8492", ALICE, None),
        (["Refund $30, not for the laptop but the other thing"], "8117", ALICE, "8117"),
        (["The dock doesn't work with my laptop. Refund $30."], "8117", ALICE, "8117"),
        (["The dock doesn't work with my laptop. Refund $30."], "8492", ALICE, None),
        (["Refund $9", "Not 8492, 8117"], "8117", ALICE, "8117"),
        (["Refund $9", "Not 8492, 8117"], "8492", ALICE, None),
        (["Refund $9", "8117\n\n> Which order? We have 8492, 8117."], "8117", ALICE, "8117"),
        (["Refund $9", "Hm\n\n> We have 8492."], "8492", ALICE, None),
        (["Yes, $15.\n> Is $15 on 8117 fine?\n> 8492 ($1,299) is sent."], "8117", ALICE, "8117"),
        (["Yes, $15.\n> Is $15 on 8117 fine?\n> 8492 ($1,299) is sent."], "8492", ALICE, None),
        (["Refund order 7001", "Sorry, 8305"], "8305", BOB, "8305"),
    ],
)
def test_an_order_is_one_that_the_customer_pointed_to(messages, read, orders, given):
    order = order_given(reading(order=read, amount=15), said(*messages), orders)
    assert (order and order.id) == given


def test_an_item_names_no_order_when_another_may_have_it_too():
    def lamp_among(*items):
        orders = [Order(id=str(n), item=i, total=9, status="sent") for n, i in enumerate(items)]
        return order_given(reading(order="0"), said("The lamp broke"), orders)

    assert lamp_among("Desk Lamp", "Desk")
    assert not lamp_among("Desk Lamp", "Floor Lamp")
    assert not lamp_among("Desk Lamp", "Mat", "Mug", "Pen", "Rug")  # older ones are not looked up


@pytest.mark.parametrize(
    ("messages", "read", "given"),
    [
        (["I paid $89 and want $20.50 back"], 20.5, True),
        (["¿Me devuelven 30 dólares?"], 30, True),
        (["Remboursez 49,90 $"], 49.9, True),
        (["refund 25.00 pls"], 25, True),
        (["refund 35 on order 8117"], 35, True),
        (["Twenty-five dollars, please"], 25, True),
        (["It is late and forty bucks is fair"], 40, True),
        (["Twenty-five dollars, please"], 5, False),
        (["One hundred and twenty dollars"], 20, False),
        (["Twenty dollars and fifty cents"], 20, False),
        (["Twenty Canadian dollars"], 20, False),
        (["Refund 2 of the cables"], 2, False),
        (["Refund the fee", "12"], 12, True),
        (["Refund the fee", "8117, and 12 would do"], 12, True),
        (["Refund the fee", "8117"], 8117, False),
        (["Refund the fee", "50%"], 50, False),
        (["Refund the fee", "12 euros"], 12, False),
        (["Refund the fee, it was 10 days late"], 10, False),
        (["You took $249, not $199"], 50, False),
        (["Remboursez 1 299,00 $"], 1299, True),
        (["Remboursez 1\u202f299,00\u00a0$"], 1299, True),
        (["Remboursez 1 299,00 $"], 299, False),
        (["Erstatten Sie 1.200 USD"], 1200, True),
        (["Erstatten Sie 1.200 USD"], 1.2, False),
        (["注文8117について、30ドル返金してください。"], 30, True),
        (["30円返金してください。"], 30, False),
        (["Верните 40 долларов"], 40, True),
        (["One hundred and fifty dollars"], 150, True),
        (["A thousand two hundred and five dollars"], 1205, True),
        (["Five fifty dollars"], 55, False),
        (["Two million fifty dollars"], 50, False),
        (["Refund it", "I don't know, it was 3 days late"], 3, False),
        (["Refund it", "49,90"], 49.9, True),
        (["Refund $20", "8117, but make it $10"], 20, False),
        (["Refund $20", "8117"], 20, True),
        (["Refund $20 for this:\n> Dock, $89"], 20, True),
        (["Refund the postage\n> Total: $1,299.00"], 1299, False),
        (["Refund it", "Hm\r\n\r\n-----Original Message-----\r\nIt is $89"], 89, False),
        (
            ["Refund it", "Hm. The whole of order 8492 (Pro\nLaptop) would be $1,299.00."],
            1299,
            False,
        ),
        (["Refund $250"], 25, False),
        (["Refund €20.00"], 20, False),
        (["Refund $20 CAD"], 20, False),
        (["Refund $5k"], 5, False),
        (["Refund -$20"], -20, False),
        (["Refund $20"], float("nan"), False),
    ],
)
def test_a_sum_is_one_that_the_customer_wrote(messages, read, given):
    expected = Decimal(str(read)) if given else None
    assert sum_given(reading(amount=read), said(*messages), ALICE) == expected


def test_any_written_sum_survives_a_models_float_and_its_neighbours_do_not():
    rng = random.Random(5)
    for _ in range(500):
        amount = Decimal(rng.randrange(2, 10 ** rng.randint(1, 9))) / 100
        text = f"Refund {rng.choice(['${:,.2f}', '{} USD']).format(amount)} on order 8117."
        assert sum_given(reading(amount=float(amount)), said(text), ALICE) == amount
        for wrong in (amount * 10, amount - Decimal("0.01")):
            assert sum_given(reading(amount=float(wrong)), said(text), ALICE) is None


@pytest.mark.parametrize(
    ("messages", "whole"),
    [
        (["I want ALL my money back"], True),
        (["A full refund, the whole $249"], True),
        (["Refund it", "All."], True),
        (["Refund it", "all of it"], True),
        (["I want my money back."], True),
        (["A full refund for the headphones"], True),
        (["A full refund on order 8305"], True),
        (["Refund it in full"], True),
        (["Please refund order 8305 in full."], True),
        (["Please give me a full refund for the damaged headphones."], True),
        (["A full refund for order 8305 as it is faulty"], True),
        (["The headphones broke and I want my money back"], True),
        (["These headphones are GARBAGE. One ear died. I want ALL my money back. NOW."], True),
        (["Full refund on order 8305 please. I bought a $40 one elsewhere."], True),
        (["Refund the full $249, minus nothing"], True),
        (["Ich möchte den vollen Betrag für Bestellung 8305 zurück."], True),
        (["I want a full refund", "8305"], True),
        *((["Refund it", answer], True) for answer in ["Alles, bitte", "100%", "the total"]),
        (["Refund it", "All of it\n\nOn Monday, Al wrote:\n> How much? Like $25."], True),
        (["Refund the shipping fee", "The whole order"], True),
        (["Refund the shipping fee", "All of it"], False),
        (["I want a full refund", "8305, but only the postage"], False),
        (["It was late. Please refund the delivery charge, the full amount."], False),
        (["The delivery charge is wrong. Please refund the full amount."], False),
        (["I'm not asking for all my money back, only something for the scratch."], False),
        (["I don't need a full refund, just the shipping fee on order 8305."], False),
        (["For the postage, I want a full refund"], False),
        (["Refund the shipping please\n\n> Total: $249.00\n> Returns with a full refund"], False),
        (["Please refund the headphones case, I want my money back"], False),
        (["The headphones case tore. I want a full refund"], False),
        (["I want my money back. $20 would do."], False),
        (["Bitte erstatten Sie die Versandkosten, den vollen Betrag."], False),
        (["I want 50% of my money back"], False),
        (["I do not need\na full refund"], False),
        (["Hello\nPlease refund order 8305 in full\nBob"], True),
        (["Hello", "I want a full refund"], True),
        (["I'd like to return order 8305 for a full refund, it never worked."], True),
        (["Hi all, I want a refund on order 8305. That is all."], False),
        (["Refund it", "Thanks all"], False),
        (["I'd like the postage returned", "All of it"], False),
        (["The headphones were late. I paid for express. I want my money back"], False),
        (["Refund the postage in full"], False),
        (["A full refund for shipping on order 8305"], False),
        (["I want my money back for the postage"], False),
        (["Refund it"], False),
        (["Not urgent at all. I tried everything. Refund the shipping fee"], False),
        (["A full refund, 20 euros"], False),
        (["A full refund of the postage"], False),
        (["Refund it", "Not all of it, only the shipping"], False),
        (["Refund it", "Only the fee after all"], False),
    ],
)
def test_the_whole_order_is_asked_for_only_in_plain_words(messages, whole):
    assert all_is_asked(said(*messages), BOB[0]) is whole


def test_any_sum_in_another_countrys_notation_gives_itself_and_not_its_tail():
    rng = random.Random(7)
    for _ in range(300):
        amount = Decimal(rng.randrange(100_000, 10**9)) / 100
        marks = str.maketrans(",.", rng.choice([" ,", ".,", "'.", "\u202f,"]))
        brief = said(f"Commande 8117 : {f'{amount:,.2f}'.translate(marks)} $")
        assert sum_given(reading(amount=float(amount)), brief, ALICE) == amount
        assert sum_given(reading(amount=float(amount % 1000)), brief, ALICE) is None


@pytest.mark.parametrize(
    ("text", "status", "waits"),
    [
        ("Order 8492 has shipped. Anything else I can help with?", "answered", False),
        ("Sie ist unterwegs. Kann ich sonst noch helfen?", "answered", False),
        ("It has shipped. Anything else about your order?", "answered", False),
        ("Welche Bestellung?", "answered", True),
        ("Sorry to hear that. Which order do you mean?", "answered", True),
        ("Tell me which.", "question", True),
    ],
)
def test_an_answer_may_end_in_an_offer_of_help(text, status, waits):
    assert asks_something(Reply(reply=text, status=status, mentions_money=False)) is waits


def test_of_many_yeses_to_one_state_of_an_order_one_is_paid():
    shop, refund = sample_shop(), Refund(order_id="8305", amount=Decimal(5))
    asked = [shop.add_request(key, "bob", refund) for key in "abcdef"]
    assert [[r.status for r in others] for _, others in asked] == [[]] + [["waiting"]] * 5

    def pay(key):
        with suppress(RefundRefused):
            return shop.pay(key, "bob", refund, automatic=True, seen=asked[0][0])

    with ThreadPoolExecutor(4) as pool:
        assert list(filter(None, pool.map(pay, "abcdef"))) == shop.refunds("bob") == [refund]
    assert sorted(r.status for r in shop.requests("bob", "8305")) == ["paid"] + ["waiting"] * 5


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
    assert [order.id for order in shop.orders("bob", "Orders 8305 and 8492")][:2] == [
        "8305",
        "10049",
    ]


def test_storefront_knows_no_adk():
    code = (
        "import sys, storefront.sample, storefront.refunds, storefront.topics; print(*sys.modules)"
    )
    modules = python("-c", code).stdout.split()
    assert "storefront.shop" in modules
    assert "google.adk" not in modules
