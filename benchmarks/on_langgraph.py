"""Baseline: the steps that the workload takes through example 09, in LangGraph.

It has the same shop, rules, instructions, schemas and Gemini client, and LangGraph's SQLite
checkpointer at its defaults. `on_langgraph.py N OF` takes one share of the tickets.
"""

import asyncio
import json
import os
import sys
from pathlib import Path
from typing import Any, TypedDict

from google import genai
from google.genai import types
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from pydantic import BaseModel

from storefront import refunds
from storefront.briefs import brief_for, profile_of, refunds_of
from storefront.conversation import Brief, Outcome, hand_over
from storefront.replies import Claim, Reply, Triage, asks_something, fault_in_draft
from storefront.topics import topic_of
from workload import open_shop, run_file

AGENTS: dict[str, tuple[str, type[BaseModel]]] = {
    "unsure": ("classifier_agent", Triage),
    "billing": ("billing_specialist", Claim),
    "shipping": ("shipping_specialist", Reply),
    "general": ("general_specialist", Reply),
    "tech": ("diagnose", Reply),
}


class State(TypedDict):
    id: str
    user: str
    ticket: str
    brief: dict[str, Any]
    topic: str
    said: dict[str, Any]
    proposal: dict[str, Any]
    profile: str
    refunds: str
    draft: str
    next: str | list[str]
    reply: str


async def main(share: int = 0, shares: int = 1) -> None:
    shop, client = open_shop(), genai.Client()
    instructions = json.loads(Path("instructions.json").read_text("utf-8"))

    async def classify_and_route(state: State) -> dict[str, Any]:
        brief = await asyncio.to_thread(brief_for, shop, state["user"], state["ticket"])
        return {"brief": brief.model_dump(), "topic": topic_of(state["ticket"]) or "unsure"}

    async def agent(state: State) -> dict[str, Any]:
        name, schema = AGENTS[state["topic"]]
        config = types.GenerateContentConfig(
            system_instruction=instructions[name],
            response_schema=schema,
            response_mime_type="application/json",
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
        )
        response = await client.aio.models.generate_content(
            model=os.environ["ADK_MODEL"], contents=json.dumps(state["brief"]), config=config
        )
        after = {"unsure": "route_by_label", "billing": "check_refund"}
        said = schema.model_validate_json(response.text or "").model_dump()
        return {"said": said, "next": after.get(state["topic"], "review")}

    async def route_by_label(state: State) -> dict[str, Any]:
        triage = Triage(**state["said"])
        answered = triage.topic == "general" or triage.status == "needs_person"
        return {"topic": triage.topic, "next": "review" if answered else "agent"}

    async def review(state: State) -> dict[str, Any]:
        reply = Reply(**state["said"])
        if reply.status == "needs_person":
            return {"draft": hand_over().reply, "next": "send_reply"}
        if fault_in_draft(reply, Brief(**state["brief"])) or asks_something(reply):
            raise ValueError("the stand-in's drafts should all pass")
        return {"draft": reply.reply, "next": "pause" if state["topic"] == "tech" else "send_reply"}

    async def check_refund(state: State) -> dict[str, Any]:
        facts = state["id"], state["user"], Brief(**state["brief"])
        result = await asyncio.to_thread(refunds.handle, shop, *facts, Claim(**state["said"]))
        if isinstance(result, Outcome):
            return {"draft": result.reply, "next": "send_reply"}
        if not isinstance(result, refunds.Proposal):
            raise ValueError("the workload's refunds should all be clear")
        # Example 09 has a node that chooses who is asked. Here that is only an edge.
        after = ["fetch_profile", "fetch_refunds"] if result.doubts else "pause"
        proposal = result.model_dump(mode="json")
        return {"proposal": proposal, "draft": result.question().text, "next": after}

    async def fetch_profile(state: State) -> dict[str, Any]:
        return {"profile": await asyncio.to_thread(profile_of, shop, state["user"])}

    async def fetch_refunds(state: State) -> dict[str, Any]:
        return {"refunds": await asyncio.to_thread(refunds_of, shop, state["user"])}

    async def pause(state: State) -> dict[str, Any]:
        return {"draft": interrupt(state["draft"])}

    async def send_reply(state: State) -> dict[str, Any]:
        return {"reply": state["draft"]}

    # This is async, so that LangGraph does not use a thread.
    async def chosen(state: State) -> str | list[str]:
        return state["next"]

    builder = StateGraph(State)
    routers = [agent, route_by_label, review, check_refund]
    for step in [classify_and_route, *routers, fetch_profile, fetch_refunds, pause, send_reply]:
        builder.add_node(step)
    builder.add_edge(START, "classify_and_route")
    builder.add_edge("classify_and_route", "agent")
    builder.add_edge(["fetch_profile", "fetch_refunds"], "pause")
    for router in routers:
        builder.add_conditional_edges(router.__name__, chosen)

    # A file for each process, so that they never wait for each other's checkpoints.
    async with AsyncSqliteSaver.from_conn_string(f"checkpoints{share}.db") as saver:
        graph = builder.compile(checkpointer=saver)

        async def handle(id_: str, customer: str, text: str) -> None:
            start: Any = {"id": id_, "user": customer, "ticket": text}
            await graph.ainvoke(start, {"configurable": {"thread_id": id_}})

        await run_file(handle, share, shares)


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
