"""A linter for graph workflows. It reads what nodes emit, take and write, and runs none of them.

`reading` follows one function, `nodes` makes that into an account of a node, `flow` joins those to
the edges, and each of the `rules` looks for one fault in the result.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from google.adk import Workflow
from google.adk.agents import LlmAgent

from adk_graphs.check import rules, supplied
from adk_graphs.check import values as v
from adk_graphs.check.comments import EVERY_RULE, comments_in
from adk_graphs.check.facts import Writes
from adk_graphs.check.fitting import MESSAGE
from adk_graphs.check.flow import Flow
from adk_graphs.check.nodes import Reader, passing_over
from adk_graphs.check.reading.adk import reply_of
from adk_graphs.check.rule import RULES, nearest
from adk_graphs.graphs import nodes_of, walk
from adk_graphs.loading import Loaded
from adk_graphs.source import Place, Sources, file_at

__all__ = ["RULES", "Finding", "findings", "rules", "warnings"]


class Finding(NamedTuple):
    file: str
    line: int
    rule: str
    node: str  # with the workflows around it, such as "support/router"
    message: str  # what will happen
    fix: str


def findings(loaded: Loaded, seen: set[tuple[Place, str]] | None = None) -> list[Finding]:
    """`seen` gathers the graphs, so that one that was a part of another is not checked alone."""
    seen = set() if seen is None else seen
    tops = [top for top in _flows(loaded) if (top.at, top.workflow.name) not in seen]
    found: dict[object, Finding] = {}
    for flow in (flow for top in tops for flow in top.flows()):
        members = [member for node in flow.nodes.values() for member in node.family()]
        seen |= {(m.at, m.node.name) for m in members if isinstance(m.node, Workflow)}
        seen.add((flow.at, flow.workflow.name))
        for name, rule in RULES.items():
            with passing_over(f"{name} in {flow.path}"):
                for node, at, message, fix in rule(flow):
                    finding = Finding(*at, name, f"{flow.path}/{node}".rstrip("/"), message, fix)
                    if not flow.is_silenced(name, node, at):
                        found.setdefault((at, name, message, fix), finding)
    return sorted(found.values())


def warnings(file: Path) -> Iterator[tuple[int, str]]:
    """The lines whose ignore comments name no rule."""
    for line, name in comments_in(file_at(file).data).ignores:
        if name == EVERY_RULE:
            yield line, "This comment names no rule, so it silences them all. Write ignore[RULE]."
        elif name not in RULES:
            meant = "".join(f" Did you mean {one}?" for one in nearest(name, RULES))
            yield line, f"There is no rule called {name}, so this silences nothing.{meant}"


def _flows(loaded: Loaded) -> list[Flow]:
    sources = Sources(loaded.files)
    near = Place(sources.paths[0], len(sources[sources.paths[0]].data.splitlines()))
    agents = [n for top in loaded.workflows for _, w in walk(top) for n in nodes_of(w)]
    replies: dict[str, v.Value] = {}
    for agent in agents:
        if isinstance(agent, LlmAgent) and agent.output_key:
            replies[agent.output_key] = replies.get(agent.output_key, ()) + reply_of(agent)
    while True:
        reader = Reader(sources, replies)
        flows = [Flow(w, reader, _first_input(w, loaded), near) for w in loaded.workflows]
        nodes = [member for flow in flows for n in flow.nodes.values() for member in n.family()]
        overwritten = replies.keys() & {fact.key for n in nodes for fact in n.noted(Writes)}
        if not overwritten:
            break
        replies = {key: reply for key, reply in replies.items() if key not in overwritten}
    outside = supplied.from_plugins(loaded.plugins, reader, near)
    outside = outside.union(*(supplied.from_callers(sources[path]) for path in sources.paths))
    if isinstance(loaded.root, LlmAgent) and flows:  # the graphs are its tools
        flows[0].host = reader.behaviour(loaded.root, v.DATA, near)
        outside |= flows[0].host.writes
    for flow in flows:
        # One graph of a file may run another, or leave state for it.
        others = [other.writers for other in flows if other is not flow]
        flow.supplied = outside if flow.workflow is loaded.root else outside.union(*others)
    return flows


def _first_input(workflow: Workflow, loaded: Loaded) -> v.Value:
    """Only the root is sure to be given the user's message."""
    return MESSAGE if loaded.root is None or loaded.root is workflow else v.DATA
