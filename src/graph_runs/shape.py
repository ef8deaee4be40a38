"""Noticing that a graph is no longer the one that a run was saved with.

ADK replays a run by the names of its nodes. After a node is renamed it hangs, and after the graph
is renamed it runs everything again. So each event is saved with a mark of the way to its node.
"""

import json
import sys
from collections import defaultdict
from functools import cached_property
from hashlib import sha256
from types import FunctionType, ModuleType

from google.adk import Workflow
from google.adk.workflow import START, BaseNode

_BY_NAME = "+"  # ends the mark of a node that is on no edge, but is defined at the top of a module


def node_path(path: str) -> str:
    """The path w@1/a@1/b@2, without its counts: w/a/b."""
    return "/".join(step.partition("@")[0] for step in path.split("/"))


class Shape:
    def __init__(self, root: object) -> None:
        self._name = getattr(root, "name", "")
        self._edges_into: dict[str, list[str]] = defaultdict(list)
        self._learn(root, self._name)

    def _learn(self, node: object, path: str) -> None:
        if not isinstance(node, Workflow) or node.graph is None:
            return
        for edge in node.graph.edges:
            label = f"{edge.from_node.name} {edge.route}"
            self._edges_into[f"{path}/{edge.to_node.name}"].append(label)
        for child in node.graph.nodes:
            self._learn(child, f"{path}/{child.name}")

    def mark(self, path: str) -> str:
        """A digest of the edges into the node at `path`, and into the graphs around it."""
        names = node_path(path).split("/")
        lineage = ["/".join(names[:end]) for end in range(2, len(names) + 1)]
        edges = [sorted(self._edges_into.get(node, [])) for node in lineage]
        digest = sha256(json.dumps([self._name, edges]).encode()).hexdigest()[:16]
        on_no_edge = bool(edges) and not edges[-1]
        return digest + _BY_NAME if on_no_edge and names[-1] in self._defined else digest

    def fits(self, path: str, saved: str) -> bool:
        return self.mark(path) in (saved, saved + _BY_NAME)

    @cached_property
    def _defined(self) -> set[str]:
        """What `ctx.run_node` may run. ADK lists it nowhere, so look where nodes are defined."""
        names = set()
        for module in list(sys.modules.values()):
            values = list(vars(module).values()) if type(module) is ModuleType else []
            nodes = [v for v in values if BaseNode in type(v).__mro__ and v is not START]
            if nodes:
                names |= {node.name for node in nodes}
                names |= {v.__name__ for v in values if type(v) is FunctionType}
        return names
