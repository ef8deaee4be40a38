"""The trace: what each node did, and a closing summary of the cost.

An output is printed whole, so that its line tells what the next node gets. The one exception is
a long value that the node before has just printed, and that is passed on unchanged.
"""

import os
import sys
import time
from collections import defaultdict
from collections.abc import Iterable
from contextvars import ContextVar
from itertools import pairwise
from typing import Any

from google.adk import Event, Workflow
from google.adk.workflow import DEFAULT_ROUTE

from .events import as_text, channels, fields, is_model_reply, plain, text_in, tokens_in
from .model.exchange import Sent
from .model.watching import ATTEMPTS_KEY, Cost, on_request
from .settings import OFFLINE
from .text import count, printable, without_controls

LONGEST_VALUE = 400  # without --verbose. What is said to a person is never cut
_ROW = 70  # fields that need more than this get a line each
_INDENT = " " * 34
_COLOURS = {"message": 32, "model": 35, "draft": 35, "route": 36, "paused": 33, "error": 31}


class Trace:
    """One ticket on the screen. The Workflows among `graphs` tell which edge a route took."""

    def __init__(self, graphs: Iterable[object] = (), verbose: bool = False) -> None:
        self.verbose, self.started = verbose, time.perf_counter()
        self.edges: dict[tuple[str, str], set[object]] = defaultdict(set)
        for graph in graphs:
            self._learn(graph)
        self.nodes: set[str] = set()
        self.names: set[str] = set()  # of those nodes, without their paths
        self.failed: set[str] = set()
        self.last_output: tuple[str, Any] = ("", None)  # who gave it, and the value
        self.parents: list[str] = []
        self.streamed: dict[str, str] = defaultdict(str)
        self.open_line: str | None = None  # the node whose streamed text ends the screen
        self.has_result = False
        self.cost = Cost().start()
        if verbose:
            on_request.set(self.show_request)

    def _learn(self, graph: object) -> None:
        for edge in graph.graph.edges if isinstance(graph, Workflow) and graph.graph else []:
            routes = edge.route if isinstance(edge.route, list) else [edge.route]
            self.edges[getattr(graph, "name", ""), edge.from_node.name].update(routes)
            self._learn(edge.to_node)

    def start(self, label: str, text: str) -> None:
        self.last_output = (label, text)
        print(f"{label:<7} {printable(text, None if self.verbose else LONGEST_VALUE)}")

    def show(self, event: Event) -> None:
        if event.author == "user":
            return
        if event.partial:
            return self._stream(event)
        path, used = event.node_info.path, list(channels(event))
        self.cost.add(event)
        if path:
            self.nodes.add(path)
            self.names.add(event.node_info.name)
        self._end_line()
        rows = self._retries(event)
        label = self._label(event) if rows or used else ""
        streamed = self.streamed.pop(path, None)
        for channel, value in used:
            if channel != "model" or value != streamed:
                rows.append((channel, self._text(event, channel, value)))
            if channel in ("output", "model", "draft"):
                self.last_output = (label.strip(), plain(value))
            if channel in ("output", "model", "message", "paused"):
                self.has_result = True
        if is_model_reply(event) and tokens_in(event):
            rows.append(("tokens", f"{tokens_in(event):,}"))
        for channel, text in rows:
            _print_row(label, channel, text)
            label = ""

    def _retries(self, event: Event) -> list[tuple[str, str]]:
        """Rows for a node that runs again after an error, and for a model that was asked again."""
        path, rows = event.node_info.path, []
        if path in self.failed and not is_model_reply(event):
            rows.append(("retry", "trying again"))
        if (attempts := (event.custom_metadata or {}).get(ATTEMPTS_KEY, 1)) > 1:
            rows.append(("retry", f"the model was asked {attempts} times"))
        if event.error_code:
            self.failed.add(path)
        else:
            self.failed.discard(path)
        return rows

    def _text(self, event: Event, channel: str, value: Any) -> str:
        if channel == "route":
            return f"{value}{self._edge_taken(event, value)}"
        if channel != "output" and isinstance(value, str):
            return value
        if isinstance(value, dict) and self.names.issuperset(value):
            value = dict(sorted(value.items()))  # a join's keys come in a new order each time
        text = _in_rows([self._cut(field) for field in fields(value, nulls=True)])
        source, last = self.last_output
        if channel == "output" and len(text) > _ROW and not self.verbose and plain(value) == last:
            return f"(unchanged from {source})"
        return text

    def _edge_taken(self, event: Event, route: object) -> str:
        steps = [step.partition("@")[0] for step in event.node_info.path.split("/")]
        *_, graph, node = ["", *steps]
        routes = self.edges.get((graph, node), set())
        taken = event.actions.route if isinstance(event.actions.route, list) else [route]
        if not routes or route == "DEFAULT_ROUTE" or routes.intersection(taken):
            return ""
        if DEFAULT_ROUTE in routes:
            return " (taken by DEFAULT_ROUTE)"
        return "" if None in routes else " (no edge has this route, so the branch ends)"

    def _cut(self, text: str) -> str:
        if self.verbose or len(text) <= LONGEST_VALUE:
            return printable(text)
        return f"{printable(text[:LONGEST_VALUE])}... (--verbose shows the rest)"

    def _label(self, event: Event) -> str:
        """The node's name, after a heading for each nested graph that has just been entered."""
        steps = [step.partition("@")[::2] for step in event.node_info.path.split("/")]
        names: list[str] = []
        for (above, _), (name, run) in pairwise(steps):
            if name == above and names:  # a parallel worker runs inside a node of its own name
                names[-1] = f"{name} #{run}"
            else:
                names.append(name if run in ("", "1") else f"{name} #{run[:8]}")
        *parents, name = names or [steps[0][0] or event.author]
        for depth, parent in enumerate(parents):
            if self.parents[: depth + 1] != parents[: depth + 1]:
                print(f"{'  ' * (depth + 1)}{printable(parent)}")
        self.parents = parents
        return "  " * len(parents) + printable(name)

    def _stream(self, event: Event) -> None:
        path, text = event.node_info.path, text_in(event)
        if not text:
            return
        if not event.model_version:
            self._end_line()
            return _print_row(self._label(event), "progress", text)
        if self.open_line != path:
            self._end_line()
            print(_row_start(self._label(event), "model"), end="")
        self.open_line = path
        self.streamed[path] += text
        print(without_controls(text).replace("\n", f"\n{_INDENT}"), end="", flush=True)

    def _end_line(self) -> None:
        if self.open_line is not None:
            print()
        self.open_line = None

    def show_request(self, sent: Sent) -> None:
        self._end_line()
        _print_row(sent.agent, "sent", f"instruction: {sent.instruction}")
        for content in sent.contents:
            for part in content.parts or []:
                said = part.text or ", ".join(fields(part.model_dump(exclude_none=True)))
                _print_row("", "sent", f"{content.role}: {said}")
        for name, schema in {"reply schema": sent.schema, "tools": sent.tools}.items():
            if schema:
                _print_row("", "sent", f"{name}: {as_text(plain(schema))}")

    def summary(self) -> str:
        """The closing line. Model calls after this are no longer counted."""
        self.cost.stop()
        calls, tokens = self.cost.calls, self.cost.tokens
        parts = [count(len(self.nodes), "node"), count(calls, "model call")]
        if names := ", ".join(self.cost.by_model):
            parts[-1] += f" ({printable(names)})"
        if calls and names != OFFLINE:
            parts.append(count(tokens, "token") if tokens else "no tokens reported")
        return f"summary {', '.join(parts)}, {time.perf_counter() - self.started:.2f} s"


def _in_rows(items: list[str]) -> str:
    """Fields share a line only if they fit, and no comma in a value blurs where it ends."""
    fits = sum(map(len, items)) <= _ROW and not any(", " in item for item in items)
    return (", " if fits else "\n").join(items) or "(empty)"


def _row_start(label: str, channel: str) -> str:
    column = f"{channel:<8}"
    if sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
        column = f"\x1b[{_COLOURS.get(channel, 2)}m{column}\x1b[0m"
    return f"  {label:<22} {column} "


def _print_row(label: str, channel: str, text: str) -> None:
    lines = filter(None, map(printable, text.split("\n")))
    print(_row_start(label, channel) + f"\n{_INDENT}".join(lines), flush=True)


current_trace: ContextVar[Trace | None] = ContextVar("current_trace", default=None)


def show(event: Event) -> None:
    """Print an event, and count it in the summary."""
    if (trace := current_trace.get()) is None:  # outside `launch`
        current_trace.set(trace := Trace())
    trace.show(event)
