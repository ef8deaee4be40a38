"""What the shop tells an agent, and a manager, about a customer."""

from collections.abc import Sequence

from storefront.conversation import Brief, Exchange
from storefront.shop import Shop


def brief_for(shop: Shop, customer: str, ticket: str, answers: Sequence[Exchange] = ()) -> Brief:
    name = shop.customer(customer).name
    words = " ".join([ticket, *(exchange.answer for exchange in answers)])
    orders = [f"order {o.id}: {o.item}, {o.status}" for o in shop.orders(customer, words)]
    return Brief(ticket=ticket, customer=name, orders=orders, answers=list(answers))


def profile_of(shop: Shop, customer: str) -> str:
    found = shop.customer(customer)
    return f"{found.name} is {found.tier} tier."


def refunds_of(shop: Shop, customer: str) -> str:
    if paid := [refund.summary() for refund in shop.refunds(customer)]:
        return f"We last {', and before that '.join(paid)}."
    return "They have had no refund."
