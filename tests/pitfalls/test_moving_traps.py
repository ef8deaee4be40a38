"""Moving from older ADK

[Coming from older ADK](coming-from.md) shows the old code beside the new.
"""

from pathlib import Path

import pytest
from google.adk import Agent, Context, Event, Workflow
from google.adk.agents import SequentialAgent
from google.adk.tools import AgentTool, exit_loop
from google.adk.workflow import START
from pydantic import ValidationError

from adk_graphs.check import findings
from adk_graphs.loading import Loaded
from harness import Chat
from traps import Order, echo, general, graph, pay, rules, run
from tutorial_kit import MODEL, ScriptedModel


async def test_renamed_sequential_agent(model):
    """A Workflow runs nothing, and gives no error

    `Workflow` drops keywords that it does not know, such as `sub_agents=`. Give it `edges`.
    """
    steps = [Agent(name="write", model=MODEL), Agent(name="polish", model=MODEL)]

    # The trap
    renamed = Workflow(name="renamed", sub_agents=steps)
    assert (await Chat(renamed).say("go")).events == []
    found = findings(Loaded([renamed], [Path(__file__)]))
    assert "bad-argument" in {finding.rule for finding in found}

    # The cure
    assert (await run([(START, *steps)])).nodes == ["write", "polish"]


@pytest.mark.filterwarnings("ignore:SequentialAgent is deprecated")
async def test_old_agent_as_a_node(model):
    """The node after a `SequentialAgent` gets `None`

    As a node, a `SequentialAgent`, `ParallelAgent` or `LoopAgent` ignores its input and has no
    output. Make it a nested `Workflow`.
    """
    model.replies["write"] = ["A draft."] * 2

    def shout(node_input):
        return f"{node_input}!"

    # The trap
    old = SequentialAgent(name="steps", sub_agents=[Agent(name="write", model=MODEL)])
    assert (await run([(START, pay, old, shout)])).output == "None!"
    assert model.requests[-1].input == "go"
    assert rules([(START, pay, old, shout)]) == {"agent-without-output"}

    # The cure
    new = graph([(START, Agent(name="write", model=MODEL))], name="steps")
    assert (await run([(START, pay, new, shout)])).output == "A draft.!"


async def test_exit_loop(model):
    """`exit_loop` does not end the loop

    A graph ignores `exit_loop` and `escalate`. Only a route leads out of a cycle.
    """
    model.replies["critic"] = [ScriptedModel.call("exit_loop")] * 3
    critic = Agent(name="critic", model=MODEL, tools=[exit_loop])

    def count(ctx: Context):
        return Event(route="again" if int(ctx.run_id) < 3 else "stop")

    await run([(START, critic, count, {"again": critic, "stop": general})])
    assert model.agents == ["critic"] * 3


async def test_workflow_as_a_sub_agent(model):
    """The error "'Workflow' object has no attribute 'sub_agents'"

    A `Workflow` is not an agent. `AgentTool(graph)` raises this, and `sub_agents=[graph]` raises a
    `ValidationError`. Give the graph an `input_schema`, and put it straight in `tools`.
    """
    tracking = graph([(START, echo)], name="tracking", description="Track.", input_schema=Order)

    # The trap
    with pytest.raises(ValidationError):
        Agent(name="front", model=MODEL, sub_agents=[tracking])
    front = Agent(name="front", model=MODEL, tools=[AgentTool(tracking)])
    with pytest.raises(AttributeError, match="'Workflow' object has no attribute 'sub_agents'"):
        await run([(START, front)])
    assert rules([(START, front)]) == {"trapped-in-agent-tool"}

    # The cure
    model.replies["front"] = [ScriptedModel.call("tracking", item="kettle"), "Found."]
    front = Agent(name="front", model=MODEL, tools=[tracking])
    assert (await run([(START, front)])).said == ["Found."]
