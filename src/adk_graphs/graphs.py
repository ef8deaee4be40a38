"""Walking a Workflow's nodes and edges."""

from collections.abc import Iterator

from google.adk import Workflow
from google.adk.workflow import BaseNode, Edge


def nodes_of(workflow: Workflow) -> list[BaseNode]:
    return workflow.graph.nodes if workflow.graph else []


def edges_of(workflow: Workflow) -> list[Edge]:
    return workflow.graph.edges if workflow.graph else []


def routes_of(edge: Edge) -> list[bool | int | str]:
    if edge.route is None:
        return []
    return edge.route if isinstance(edge.route, list) else [edge.route]


def walk(workflow: Workflow, above: str = "") -> Iterator[tuple[str, Workflow]]:
    """The workflow and those nested in it, each with its path."""
    yield above + workflow.name, workflow
    for node in nodes_of(workflow):
        if isinstance(node, Workflow):
            yield from walk(node, f"{above}{workflow.name}/")
