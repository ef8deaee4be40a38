"""A Workflow as a Mermaid flowchart."""

import re
from collections.abc import Iterator

from google.adk import Workflow
from google.adk.agents import BaseAgent
from google.adk.workflow import DEFAULT_ROUTE, START, BaseNode, FunctionNode, JoinNode

from adk_graphs.graphs import edges_of, nodes_of, routes_of

AGENT_STYLE = "classDef agent fill:#ede7f6,stroke:#673ab7,color:#311b92"


def mermaid(workflows: list[Workflow]) -> str:
    if len(workflows) == 1:
        lines = list(_body(workflows[0], "n"))
    else:
        lines = [line for n, w in enumerate(workflows) for line in _subgraph(w, f"w{n}")]
    if any(line.endswith(":::agent") for line in lines):
        lines.append(AGENT_STYLE)
    return "\n  ".join(["flowchart TD", *lines])


def _body(workflow: Workflow, prefix: str) -> Iterator[str]:
    # Numbered ids, because a node may be called "end" or "graph", which Mermaid reserves.
    ids = {node.name: f"{prefix}{n}" for n, node in enumerate(nodes_of(workflow))}
    routers = {edge.from_node.name for edge in edges_of(workflow) if edge.route is not None}
    for node in nodes_of(workflow):
        if isinstance(node, Workflow):
            yield from _subgraph(node, ids[node.name])
        else:
            yield ids[node.name] + _shape(node, node.name in routers)
    for edge in edges_of(workflow):
        if edge.route == DEFAULT_ROUTE:
            arrow = '-.->|"DEFAULT_ROUTE"|'
        elif routes := routes_of(edge):
            arrow = f'-->|"{_text(", ".join(map(str, routes)))}"|'
        else:
            arrow = "-->"
        yield f"{ids[edge.from_node.name]} {arrow} {ids[edge.to_node.name]}"


def _subgraph(workflow: Workflow, id_: str) -> Iterator[str]:
    yield f'subgraph {id_}["{_text(workflow.name)}"]'
    yield from (f"  {line}" for line in ["direction TB", *_body(workflow, f"{id_}_")])
    yield "end"


def _shape(node: BaseNode, is_router: bool) -> str:
    name = _text(node.name)
    if node.name == START.name:
        return '(("START"))'
    if isinstance(node, JoinNode):
        return f'[\\"{name} (join)"/]'
    if isinstance(node, BaseAgent):
        return f'(["{name} (agent)"]):::agent'
    if isinstance(node, FunctionNode):
        return f'{{{{"{name}"}}}}' if is_router else f'["{name}"]'
    each = " (for each item)" if hasattr(node, "max_parallel_workers") else ""
    return f'[["{name}{each}"]]'


def _text(text: str) -> str:
    """Anything that Mermaid, Markdown or HTML could act on becomes a character code."""
    unsafe = r"[^\w ,]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(unsafe, lambda match: f"#{ord(match[0])};", text) or " "
