"""A run's ADK events, saved with the part of the graph that produced them."""

from types import ModuleType

from google.adk import Event, Workflow
from google.adk.workflow import BaseNode
from pydantic import BaseModel

from adk_graphs.graphs import edges_of, routes_of, walk
from tutorial_kit.text import UserError


class Checkpoint(BaseModel):
    events: list[Event]
    shape: dict[str, list[str]]  # each node that has run, with the edges that lead to it


class Checkpoints:
    """ADK replays history by node name. On a changed graph it would hang, or run it all again."""

    def __init__(self, graph: Workflow, script: ModuleType) -> None:
        self._edges_into: dict[str, list[str]] = {}
        for path, workflow in walk(graph):
            for edge in edges_of(workflow):
                label = f"{edge.from_node.name} {'|'.join(map(str, routes_of(edge)))}".strip()
                self._edges_into.setdefault(f"{path}/{edge.to_node.name}", []).append(label)
        # A dynamic node's children are on no edge. They must still be in the script.
        self._names = {
            getattr(value, "name", key)
            for key, value in vars(script).items()
            if callable(value) or isinstance(value, BaseNode)
        }

    def dump(self, events: list[Event]) -> str:
        paths = {path for event in events for path in _lineage(event.node_info.path)}
        shape = {path: sorted(self._edges_into.get(path, [])) for path in sorted(paths)}
        return Checkpoint(events=events, shape=shape).model_dump_json(exclude_none=True)

    def load(self, stored: str) -> list[Event]:
        checkpoint = Checkpoint.model_validate_json(stored)
        for path, edges in checkpoint.shape.items():
            exists = edges or path.rpartition("/")[2] in self._names
            if not exists or edges != sorted(self._edges_into.get(path, [])):
                raise UserError(
                    f"The graph has changed at {path} since this ticket stopped. Nothing was run. "
                    "Run `support-desk resume` with the graph that started it, or close the ticket."
                )
        return checkpoint.events


def _lineage(path: str) -> list[str]:
    """The node and those it is nested in: "w/a" and "w/a/b" for the path w@1/a@1/b@2."""
    names = [step.partition("@")[0] for step in path.split("/")]
    return ["/".join(names[:end]) for end in range(2, len(names) + 1)]
