"""Baseline: one tool-calling agent, with example 09's data, duties and policy in code."""

import asyncio
import re
from typing import Any

from google.adk import Agent, Context

from stand_in import Reply, Request
from storefront import conversation, refunds
from storefront.conversation import Brief, Outcome, Question
from storefront.replies import Claim
from storefront.shop import Shop
from storefront.topics import topic_of
from tutorial_kit import MODEL

INSTRUCTION = (
    "You answer a shop's support tickets: billing, shipping, technical and general. Look up "
    "only what you need, in parallel. Call request_refund only when the customer asks for a "
    "refund, and tell them its result. For a technical problem, suggest one step that has not "
    "been tried. Be brief, use only the facts given, and promise no money. Ask for a sum or an "
    "order that the customer does not give. Call hand_over for harm, legal threats, fraud, or a "
    "request that takes action or facts you lack."
)


def build_agent(shop: Shop) -> Agent:
    async def get_profile(ctx: Context) -> dict[str, Any]:
        """The customer's name and tier."""
        customer = await asyncio.to_thread(shop.customer, ctx.user_id)
        return {"name": customer.name, "tier": customer.tier}

    async def get_orders(ctx: Context) -> list[str]:
        """The customer's orders, latest first."""
        return [order.summary() for order in await asyncio.to_thread(shop.orders, ctx.user_id)]

    async def get_refunds(ctx: Context) -> list[str]:
        """The customer's earlier refunds."""
        return [refund.summary() for refund in await asyncio.to_thread(shop.refunds, ctx.user_id)]

    async def request_refund(ctx: Context, order_id: str, amount: str, urgent: bool) -> str:
        """Refund US dollars on an order. Policy may refuse it, or pass it to a manager."""
        ticket = "".join(p.text or "" for p in (ctx.user_content and ctx.user_content.parts) or [])
        brief = Brief(ticket=ticket, customer="", orders=[])
        flags = {"wants_all": False, "urgent": urgent, "needs_person": False}
        claim = Claim(kind="refund", order=order_id, amount=float(amount), **flags)
        facts = ctx.invocation_id, ctx.user_id, brief
        result = await asyncio.to_thread(refunds.handle, shop, *facts, claim)
        if isinstance(result, Outcome):
            return result.reply
        if isinstance(result, Question):
            return result.text
        return "Passed to a manager." if result.doubts else result.question().text

    async def hand_over() -> str:
        """Leave the ticket to a person."""
        return conversation.hand_over().reply

    return Agent(
        name="support",
        model=MODEL,
        instruction=INSTRUCTION,
        tools=[get_profile, get_orders, get_refunds, request_refund, hand_over],
    )


def play_ideal_model(request: Request) -> Reply:
    """What a model that wastes no call would answer: look up, act, then reply."""
    ticket, turn = request["contents"][0]["parts"][0]["text"], len(request["contents"]) // 2
    lookups = {
        "shipping": ["get_profile", "get_orders"],
        "billing": ["get_profile", "get_orders", "get_refunds"],
    }.get(topic_of(ticket) or "")
    if turn == 0 and lookups:
        return [{"functionCall": {"name": name, "args": {}}} for name in lookups]
    if turn == 1 and (amount := re.search(r"refund.*?\$(\d+)", ticket)):
        orders = request["contents"][-1]["parts"][1]["functionResponse"]["response"]["result"]
        args = {"order_id": orders[0].split()[1].rstrip(":"), "amount": amount[1], "urgent": False}
        return [{"functionCall": {"name": "request_refund", "args": args}}]
    return [{"text": "Here is your answer."}]
