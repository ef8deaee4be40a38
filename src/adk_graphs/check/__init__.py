"""A linter for graph workflows. It reads what nodes emit, take and write, and runs none of them.

`reading` follows one function, `behaviour` makes that into an account of a node, `flow` joins
those to the edges, and each of the `rules` looks for one fault in the result.
"""

from google.adk.agents import LlmAgent

from adk_graphs.check import outside, rules
from adk_graphs.check import values as v
from adk_graphs.check.behaviour import MESSAGE, Reader
from adk_graphs.check.finding import Finding, is_silenced
from adk_graphs.check.flow import Flow
from adk_graphs.check.reading import Reading
from adk_graphs.check.reading.calls import reply_of
from adk_graphs.check.rule import RULES
from adk_graphs.check.source import Place, Sources
from adk_graphs.graphs import nodes_of, walk
from adk_graphs.loading import Loaded

__all__ = ["RULES", "Finding", "findings", "rules"]


def findings(loaded: Loaded) -> list[Finding]:
    sources = Sources(loaded.files)
    found: dict[object, Finding] = {}
    for flow in (flow for top in _flows(loaded, sources) for flow in top.flows()):
        for name, rule in RULES.items():
            for node, at, message, fix in rule(flow):
                places = (at, flow.nodes[node].at)
                if not any(is_silenced(name, sources[p.file], p.line) for p in places):
                    finding = Finding(*at, name, f"{flow.path}/{node}", message, fix)
                    found.setdefault((at, name, node, message), finding)
    return sorted(found.values())


def _flows(loaded: Loaded, sources: Sources) -> list[Flow]:
    near = Place(sources.paths[0], len(sources[sources.paths[0]].data))
    agents = [n for top in loaded.workflows for _, w in walk(top) for n in nodes_of(w)]
    replies: dict[str, v.Value] = {}
    for agent in agents:
        if isinstance(agent, LlmAgent) and agent.output_key:
            replies[agent.output_key] = replies.get(agent.output_key, ()) + reply_of(agent)
    while True:
        reader = Reader(Reading(sources, replies, {}))
        flows = [Flow(w, reader, _first_input(w, loaded), near) for w in loaded.workflows]
        nodes = [member for flow in flows for n in flow.nodes.values() for member in n.family()]
        overwritten = replies.keys() & {note.subject for n in nodes for note in n.noted("writes")}
        if not overwritten:
            break
        replies = {key: reply for key, reply in replies.items() if key not in overwritten}
    supplied = outside.from_plugins(loaded.plugins, reader, near)
    supplied = supplied.union(*(outside.from_callers(sources[path]) for path in sources.paths))
    if isinstance(loaded.root, LlmAgent):  # the graphs are its tools
        supplied |= reader.behaviour(loaded.root, v.DATA, near).writes
    for flow in flows:
        # One graph of a file may run another, or leave state for it.
        others = [
            node.writes for other in flows if other is not flow for node in other.nodes.values()
        ]
        flow.supplied = supplied if flow.workflow is loaded.root else supplied.union(*others)
    return flows


def _first_input(workflow: object, loaded: Loaded) -> v.Value:
    """Only the root is sure to be given the user's message."""
    return MESSAGE if loaded.root is None or loaded.root is workflow else v.DATA
