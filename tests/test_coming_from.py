"""Each pair in docs/coming-from.md does the same job, and differs where the page says."""

import runpy
import threading
from operator import add
from typing import Annotated, TypedDict

import pytest
from google.adk import Workflow
from langgraph.errors import GraphRecursionError, InvalidUpdateError
from langgraph.graph import START, StateGraph
from langgraph.types import Command

from adk_graphs import loading
from adk_graphs.check import findings
from harness import ROOT, Chat
from traps import ask
from tutorial_kit import ScriptedModel

pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated in favor of Workflow")
FOLDER = ROOT / "docs" / "coming_from"
THREAD = {"configurable": {"thread_id": "1"}}
LINK = "See https://example.com"


def load(name):
    return runpy.run_path(str(FOLDER / f"{name}.py"))


@pytest.mark.parametrize("side", ["before", "after"])
async def test_a_sequence(model, side):
    model.replies = {"writer": ["A draft."], "editor": ["A kind draft."]}
    run = await Chat(load("from_sequential")[side]()).say("My ticket")
    assert run.said == ["A draft.", "A kind draft."]
    assert "A draft." in model.requests[1].everything
    assert ("My ticket" in model.requests[1].everything) == (side == "before")


@pytest.mark.parametrize("side", ["before", "after"])
async def test_parallel_steps(model, side):
    model.replies = {"pros": ["Cheap."], "cons": ["Slow."], "judge": ["Do it."]}
    run = await Chat(load("from_parallel")[side]()).say("My plan")
    assert run.said[-1] == "Do it."
    assert "Cheap." in model.requests[2].everything
    assert "Slow." in model.requests[2].everything
    if side == "after":
        assert model.requests[2].input == {"pros": "Cheap.", "cons": "Slow."}


@pytest.mark.parametrize("side", ["before", "after"])
@pytest.mark.parametrize("polite", [[True], [False, True], [False, False, False]])
async def test_a_loop(model, side, polite):
    def verdict(good):
        if side == "after":
            return {"polite": good, "advice": "Say sorry."}
        return ScriptedModel.call("exit_loop") if good else "Say sorry."

    chat = Chat(load("from_loop")[side]())
    for ticket in ("First ticket", "Second ticket"):  # the count starts again
        drafts = [f"Draft {number}" for number in range(len(polite))]
        model.replies = {"writer": list(drafts), "critic": [verdict(good) for good in polite]}
        run = await chat.say(ticket)
        assert model.replies == {"writer": [], "critic": []}
        assert side == "before" or run.output == drafts[-1]
        last_brief = model.requests[-2].everything
        assert ticket in last_brief
        assert len(polite) == 1 or ("Say sorry." in last_brief and drafts[-2] in last_brief)


@pytest.mark.parametrize("name", ["from_sequential", "from_parallel", "from_loop"])
def test_the_checker_passes_each_graph(name):
    with loading.load(FOLDER / f"{name}.py", "after") as loaded:
        assert findings(loaded) == []


def test_a_workflow_drops_agent_callbacks():
    workflow = Workflow(name="w", before_agent_callback=print, after_agent_callback=print)
    assert not {"before_agent_callback", "after_agent_callback"} & set(dict(workflow))


async def test_a_graph_under_a_chat_agent(model):
    call = ScriptedModel.call("tracking", number="8492")
    model.replies["front_desk"] = ["Which order?", call, "It is at the depot."]
    chat = Chat(load("under_a_chat_agent")["root_agent"])
    await chat.say("Where is my parcel?")
    assert (await chat.say("8492")).said == ["It is at the depot."]
    assert model.requests[-1].texts == ["Where is my parcel?", "8492"]
    assert model.requests[-1].tool_results == {
        "tracking": {"result": "Order 8492 is at the depot."}
    }


async def test_a_graph_under_a_chat_agent_may_pause(model):
    names = load("under_a_chat_agent")
    asking = Workflow(
        name="asking", description="Ask.", input_schema=names["Order"], edges=[("START", ask)]
    )
    model.replies["front_desk"] = [ScriptedModel.call("asking", number="1"), "Done."]
    chat = Chat(names["root_agent"].clone({"tools": [asking]}))
    assert (await chat.answer(await chat.say("Go"), approved=True)).said == ["Done."]


@pytest.mark.parametrize(
    ("post", "approved", "result"),
    [
        ("Hello", None, "Published: Hello"),
        (LINK, True, f"Published: {LINK}"),
        (LINK, False, "Not published."),
    ],
)
async def test_one_graph_in_both(post, approved, result):
    graph, chat = load("posts_in_langgraph")["graph"], Chat(load("posts_in_adk")["root_agent"])
    theirs, ours = graph.invoke({"post": post}, THREAD), await chat.say(post)
    if approved is not None:
        assert theirs["__interrupt__"][0].value == ours.pause.message == f"Publish this? {post}"
        theirs = graph.invoke(Command(resume={"approved": approved}), THREAD)
        ours = await chat.answer(ours, approved=approved)
    assert theirs["result"] == ours.output == result


# LangGraph's column of the table of differences. ADK's column is in tests/pitfalls.


class State(TypedDict):
    plain: int
    merged: Annotated[list, add]


def fan_out(branch):
    builder = StateGraph(State).add_node("meet", lambda state: {"merged": ["met"]})
    for name in ("a", "b"):
        builder.add_node(name, branch).add_edge(START, name).add_edge(name, "meet")
    return builder.compile()


def test_langgraph_runs_branches_in_threads_merges_them_and_meets_once():
    both_running = threading.Barrier(2, timeout=30)
    graph = fan_out(lambda state: {"merged": [both_running.wait() >= 0]})
    assert graph.invoke({"plain": 0})["merged"] == [True, True, "met"]
    with pytest.raises(InvalidUpdateError):
        fan_out(lambda state: {"plain": 1}).invoke({"plain": 0})


@pytest.mark.parametrize(("route", "error"), [("again", GraphRecursionError), ("typo", KeyError)])
def test_langgraph_raises_on_an_endless_cycle_or_a_lost_route(route, error):
    builder = StateGraph(State).add_node("a", lambda state: {}).add_edge(START, "a")
    builder.add_conditional_edges("a", lambda state: route, {"again": "a"})
    with pytest.raises(error):
        builder.compile().invoke({"plain": 0}, {"recursion_limit": 5})


def test_in_langgraph_new_input_replaces_a_paused_run():
    graph = load("posts_in_langgraph")["graph"]
    graph.invoke({"post": LINK}, THREAD)
    assert graph.invoke({"post": "Hello"}, THREAD)["result"] == "Published: Hello"
    assert graph.get_state(THREAD).interrupts == ()
