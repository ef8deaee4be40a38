"""Agents that do not work where they are put, and schemas that Gemini refuses."""

from collections.abc import Iterator

from google.adk.agents import BaseAgent, LlmAgent
from google.adk.tools.agent_tool import AgentTool
from google.adk.workflow import START

from adk_graphs.check import private
from adk_graphs.check.behaviour import Behaviour
from adk_graphs.check.facts import Reads
from adk_graphs.check.flow import Flow
from adk_graphs.check.rule import Fault, rule
from tutorial_kit.model.refusals import schema_faults, would_be_gemini


@rule
def agent_without_output(flow: Flow) -> Iterator[Fault]:
    """An older agent, such as a `SequentialAgent`, or a remote one is in the middle of a graph."""
    for name, node in flow.nodes.items():
        agent, kind = node.node, type(node.node).__name__
        is_remote = kind == "RemoteA2aAgent"  # importing the class needs an extra
        is_older = not isinstance(agent, LlmAgent) and getattr(agent, "sub_agents", [])
        if not (is_remote or is_older) or private.runs_own_code(agent):
            continue
        fix = "Call it from a function node." if is_remote else "Make it a nested Workflow."
        if takers := [after for after in flow.after[name] if _needs_input(flow, after)]:
            message = f"A {kind} hands on None, so {takers[0]} gets no input."
            yield Fault(name, node.at, message, fix)
        elif is_remote and START.name not in flow.before[name]:
            yield Fault(name, node.at, f"A {kind} is sent the user's message, not its input.", fix)


@rule
def chat_agent_with_successor(flow: Flow) -> Iterator[Fault]:
    """An agent with `mode="chat"` has a next node."""
    for name, node in flow.nodes.items():
        is_chat = getattr(node.node, "mode", None) == "chat"
        if is_chat and flow.after[name] and len(node.outcomes) == 1:  # no tool sets a route
            message = f"A chat agent never hands on, so {flow.after[name][0]} never runs."
            yield Fault(name, node.at, message, 'Use mode="task", which ends when its job is done.')


@rule
def trapped_in_agent_tool(flow: Flow) -> Iterator[Fault]:
    """`AgentTool` holds a graph, or an agent that pauses."""
    for name, node, agent in _agents(flow):
        held = [tool.agent for tool in agent.tools if type(tool) is AgentTool]
        for child in (child for child in node.children if any(child.node is it for it in held)):
            if not isinstance(child.node, BaseAgent):
                message = f"AgentTool raises on {child.node.name}, which is no agent."
                yield Fault(name, node.at, message, "Give it an input_schema, and drop AgentTool.")
            elif child.pauses:
                message = f"A pause cannot leave an AgentTool, so {child.node.name} asks nobody."
                yield Fault(name, node.at, message, "Make it a node, or give this agent the tool.")


@rule
def refused_schema(flow: Flow) -> Iterator[Fault]:
    """Gemini's client refuses an agent's `output_schema`."""
    for name, node, agent in _agents(flow):
        if not agent.tools and agent.mode != "task" and would_be_gemini(agent.model):
            at = flow.sources.named(agent.name, node.at, "output_schema")
            for reason in schema_faults(agent.output_schema):
                yield Fault(name, at, "Every call to Gemini fails on its output_schema.", reason)


def _agents(flow: Flow) -> Iterator[tuple[str, Behaviour, LlmAgent]]:
    hosts = [("", flow.host)] if flow.host else []
    for name, node in [*flow.members(), *hosts]:
        if isinstance(node.node, LlmAgent):
            yield name, node, node.node


def _needs_input(flow: Flow, name: str) -> bool:
    """A node that reads state may be getting the agent's result from there."""
    node = flow.nodes[name]
    if name in flow.joins:
        return any(_needs_input(flow, one) for one in set(flow.after[name]) - flow.joins)
    is_agent = isinstance(node.node, LlmAgent) and node.node.include_contents == "none"
    return bool(node.takes) or (not node.noted(Reads) and (is_agent or node.uses_input))
