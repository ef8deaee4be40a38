"""Baseline: the steps that the workload takes through example 09, in LangGraph.

It has the same shop, rules and Gemini client, and LangGraph's SQLite checkpointer at its defaults.
"""

import asyncio
import json
import os
from typing import Any, Literal, TypedDict

from google import genai
from google.genai import types
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from pydantic import BaseModel

from storefront.order_numbers import possible_orders
from storefront.records import Order
from storefront.refunds import Claim, Proposal, assess
from storefront.replies import faults_in
from storefront.topics import topic_of
from workload import open_shop, run_file

INSTRUCTION = "Answer the ticket. Be brief, use only the facts given, and promise no money."


class Label(BaseModel):
    topic: Literal["billing", "shipping", "tech", "general"]


class State(TypedDict):
    id: str
    user: str
    ticket: str
    customer: str
    orders: list[dict[str, Any]]
    refunds: list[str]
    topic: str
    draft: str
    proposal: dict[str, Any]
    next: str
    reply: str


async def main() -> None:
    shop, client = open_shop(), genai.Client()

    async def model(state: State, schema: type[BaseModel] | None = None) -> str:
        brief = {
            "ticket": state["ticket"],
            "customer": state["customer"],
            "orders": [Order(**order).summary() for order in state["orders"]],
            "refunds": state["refunds"],
        }
        config = types.GenerateContentConfig(
            system_instruction=INSTRUCTION,
            response_schema=schema,
            response_mime_type=schema and "application/json",
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
        )
        response = await client.aio.models.generate_content(
            model=os.environ["ADK_MODEL"], contents=json.dumps(brief), config=config
        )
        return response.text or ""

    async def fetch_profile(state: State) -> dict[str, Any]:
        return {"customer": (await asyncio.to_thread(shop.customer, state["user"])).name}

    async def fetch_orders(state: State) -> dict[str, Any]:
        orders = await asyncio.to_thread(
            shop.orders, state["user"], possible_orders(state["ticket"])
        )
        return {"orders": [order.model_dump(mode="json") for order in orders]}

    async def fetch_billing(state: State) -> dict[str, Any]:
        return {
            "refunds": [r.summary() for r in await asyncio.to_thread(shop.refunds, state["user"])]
        }

    async def classify(state: State) -> dict[str, Any]:
        return {"topic": topic_of(state["ticket"]) or "unsure"}

    async def classifier(state: State) -> dict[str, Any]:
        return {"topic": Label.model_validate_json(await model(state, Label)).topic}

    async def specialist(state: State) -> dict[str, Any]:
        return {"draft": await model(state, Claim if state["topic"] == "billing" else None)}

    async def review(state: State) -> dict[str, Any]:
        if faults_in(state["draft"], str(state)):
            raise ValueError("the stand-in's drafts should all pass")
        return {"next": "pause" if state["topic"] == "tech" else "send_reply"}

    async def check_refund(state: State) -> dict[str, Any]:
        claim = Claim.model_validate_json(state["draft"])
        if not claim.wants_refund:
            return {"draft": claim.answer, "next": "send_reply"}
        case = assess(state["ticket"], claim, [Order(**order) for order in state["orders"]])
        if not isinstance(case, Proposal):
            return {"draft": case.reply, "next": "send_reply"}
        return {
            "proposal": case.model_dump(mode="json"),
            "next": "pay" if case.automatic else "pause",
        }

    async def pay(state: State) -> dict[str, Any]:
        refund = Proposal(**state["proposal"]).refund
        paid = await asyncio.to_thread(shop.pay, state["id"], state["user"], refund, automatic=True)
        return {"draft": paid.summary()}

    async def pause(state: State) -> dict[str, Any]:
        return {"draft": interrupt(state["draft"])}

    async def send_reply(state: State) -> dict[str, Any]:
        return {"reply": state["draft"]}

    builder = StateGraph(State)
    fetches = [fetch_profile, fetch_orders, fetch_billing]
    for step in [
        *fetches,
        classify,
        classifier,
        specialist,
        review,
        check_refund,
        pay,
        pause,
        send_reply,
    ]:
        builder.add_node(step)
    for fetch in fetches:
        builder.add_edge(START, fetch.__name__)
    builder.add_edge([fetch.__name__ for fetch in fetches], "classify")
    builder.add_edge("classifier", "specialist")
    builder.add_edge("pay", "send_reply")

    # These are async so that LangGraph does not send them to a thread.
    async def after_classify(state: State) -> str:
        return "classifier" if state["topic"] == "unsure" else "specialist"

    async def after_specialist(state: State) -> str:
        return "check_refund" if state["topic"] == "billing" else "review"

    async def chosen(state: State) -> str:
        return state["next"]

    builder.add_conditional_edges("classify", after_classify)
    builder.add_conditional_edges("specialist", after_specialist)
    builder.add_conditional_edges("review", chosen)
    builder.add_conditional_edges("check_refund", chosen)

    async with AsyncSqliteSaver.from_conn_string("checkpoints.db") as saver:
        graph = builder.compile(checkpointer=saver)

        async def handle(id_: str, customer: str, text: str) -> None:
            start: Any = {"id": id_, "user": customer, "ticket": text}
            await graph.ainvoke(start, {"configurable": {"thread_id": id_}})

        await run_file(handle)


if __name__ == "__main__":
    asyncio.run(main())
