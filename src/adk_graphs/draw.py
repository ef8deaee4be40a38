"""A Workflow as a Mermaid flowchart."""

import re
from collections.abc import Iterator

from google.adk import Workflow
from google.adk.agents import BaseAgent
from google.adk.workflow import DEFAULT_ROUTE, START, BaseNode, FunctionNode, JoinNode

from adk_graphs.check.nodes import Reader
from adk_graphs.check.values import DATA
from adk_graphs.discovery import graph_files
from adk_graphs.graphs import edges_of, nodes_of, routes_of
from adk_graphs.loading import NO_GRAPH, LoadError, load, locate, shown
from adk_graphs.source import Place, Sources

STYLES = {
    "agent": "fill:#ede7f6,stroke:#673ab7,color:#311b92",
    "pause": "fill:#fff3e0,stroke:#e65100,color:#3e2723",
}


def drawing(target: str) -> str:
    path, function = locate(target)
    files = graph_files(path) if path.is_dir() else [path]
    if not all(file.is_relative_to(files[0].parent) for file in files):
        raise LoadError(target, None, f"Name one of {', '.join(map(shown, files))}.")
    for file in files:
        with load(file, function) as loaded:
            if loaded.workflows:
                return mermaid(loaded.workflows)
    raise LoadError(target, None, NO_GRAPH)


def mermaid(workflows: list[Workflow]) -> str:
    if len(workflows) == 1:
        lines = list(_body(workflows[0], "n"))
    else:
        lines = [line for n, w in enumerate(workflows) for line in _subgraph(w, f"w{n}")]
    used = [name for name in STYLES if any(line.endswith(f":::{name}") for line in lines)]
    lines += [f"classDef {name} {STYLES[name]}" for name in used]
    return "\n  ".join(["flowchart TD", *lines])


def _body(workflow: Workflow, prefix: str) -> Iterator[str]:
    # Numbered ids, because a node may be called "end" or "graph", which Mermaid reserves.
    ids = {node.name: f"{prefix}{n}" for n, node in enumerate(nodes_of(workflow))}
    routers = {edge.from_node.name for edge in edges_of(workflow) if edge.route is not None}
    reader = Reader(Sources([]), {})
    for node in nodes_of(workflow):
        if isinstance(node, Workflow):
            yield from _subgraph(node, ids[node.name])
        elif reader.behaviour(node, DATA, Place("", 0)).pauses:
            yield f'{ids[node.name]}[/"{_text(node.name)} (asks a person)"/]:::pause'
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
