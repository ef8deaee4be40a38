"""In LangGraph: a post is published at once, unless it has a link for a moderator to check."""

from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt


class State(TypedDict):
    post: str
    approved: bool
    result: str


def screen(state: State) -> str:
    return "link" if "://" in state["post"] else "plain"


def ask(state: State) -> dict[str, bool]:
    answer = interrupt(f"Publish this? {state['post']}")
    return {"approved": answer["approved"]}


def decide(state: State) -> str:
    return "yes" if state["approved"] else "no"


def publish(state: State) -> dict[str, str]:
    return {"result": f"Published: {state['post']}"}


def refuse(state: State) -> dict[str, str]:
    return {"result": "Not published."}


builder = StateGraph(State)
builder.add_node(ask)
builder.add_node(publish)
builder.add_node(refuse)
builder.add_conditional_edges(START, screen, {"link": "ask", "plain": "publish"})
builder.add_conditional_edges("ask", decide, {"yes": "publish", "no": "refuse"})
graph = builder.compile(checkpointer=InMemorySaver())
