"""The trace: what each node did, and a closing summary of the cost."""

import os
import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from itertools import pairwise
from typing import Any

from google.adk import Event, Workflow
from google.adk.models.llm_request import LlmRequest
from google.adk.workflow import DEFAULT_ROUTE

from .events import as_text, channels, fields, is_model_reply, plain, text_in, tokens_in
from .model.exchange import Sent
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
        self.failed: set[str] = set()
        self.shown: set[str] = set()
        self.last: dict[str, str] = {}  # the last figure, list or record under each name
        self.parents: list[str] = []
        self.streamed: dict[str, str] = defaultdict(str)
        self.open_line: str | None = None  # the node whose streamed text ends the screen
        self.models: list[str] = []
        self.tokens = 0
        self.has_result = False

    def _learn(self, graph: object) -> None:
        for edge in graph.graph.edges if isinstance(graph, Workflow) and graph.graph else []:
            routes = edge.route if isinstance(edge.route, list) else [edge.route]
            self.edges[getattr(graph, "name", ""), edge.from_node.name].update(routes)
            self._learn(edge.to_node)

    def start(self, label: str, text: str) -> None:
        self.shown.add(text)
        print(f"{label:<7} {printable(text, None if self.verbose else LONGEST_VALUE)}")

    def show(self, event: Event) -> None:
        path = event.node_info.path
        if event.author == "user" or (event.partial and not text_in(event)):
            return
        if event.partial:
            return self._stream(event)
        self.nodes.update([path] if path else [])
        rows = [
            row for channel, value in channels(event) for row in self._row(event, channel, value)
        ]
        if is_model_reply(event):
            self.models.append(event.model_version or "")
            self.tokens += tokens_in(event)
            rows += [("tokens", f"{tokens_in(event):,}")] * bool(tokens_in(event))
        if path in self.failed and not is_model_reply(event):
            rows.insert(0, ("retry", "trying again"))
        (self.failed.add if event.error_code else self.failed.discard)(path)
        self.streamed.pop(path, None)
        self._end_line()
        label = self._label(event) if rows else ""
        for channel, text in rows:
            _print_row(label, channel, text)
            label = ""

    def _row(self, event: Event, channel: str, value: Any) -> Iterator[tuple[str, str]]:
        self.has_result |= channel in ("message", "model", "paused", "output")
        if channel == "route":
            yield channel, f"{value}{self._edge_taken(event, value)}"
        elif channel in ("output", "state"):
            yield channel, self._data(plain(value), name_all=channel == "state")
        elif not isinstance(value, str):  # all that a model says is news
            self._new(plain(value), "")
            yield channel, _in_rows(list(map(self._cut, fields(value))))
        else:
            self.shown.add(value)
            if value != self.streamed.get(event.node_info.path):
                yield channel, value

    def _edge_taken(self, event: Event, route: object) -> str:
        *_, graph, node = [
            "",
            *(step.partition("@")[0] for step in event.node_info.path.split("/")),
        ]
        routes = self.edges.get((graph, node), set())
        taken = event.actions.route if isinstance(event.actions.route, list) else [route]
        if not routes or route == "DEFAULT_ROUTE" or routes.intersection(taken):
            return ""
        if DEFAULT_ROUTE in routes:
            return " (taken by DEFAULT_ROUTE)"
        return "" if None in routes else " (no edge has this route, so the branch ends)"

    def _data(self, data: Any, name_all: bool) -> str:
        """What is new in a value. A node that only passes something on does not print it again."""
        if not isinstance(data, dict) or not data:
            return self._cut(self._new(data, "") or "(passed on)")
        values = {name: self._new(value, name, name_all) for name, value in data.items()}
        items = [f"{name}={self._cut(text)}" for name, text in values.items() if text]
        empty: tuple[object, ...] = () if name_all else (None, [], {})
        if old := [name for name, text in values.items() if not text and data[name] not in empty]:
            items.append(f"({', '.join(old)} as above)" if items or name_all else "(passed on)")
        return _in_rows(items)

    def _new(self, value: Any, name: str, always: bool = False) -> str:
        """The value as text, without the parts that are on the screen already."""
        text = as_text(value)
        if self.verbose:
            return text
        if isinstance(value, dict | list):
            if name and value and self.last.get(name) == text:
                return ""
            self.shown.add(text)
            self.last[name], named = text, isinstance(value, dict)
            if isinstance(value, dict):
                parts = [(k, self._new(v, f"{name}.{k}".lstrip("."))) for k, v in value.items()]
            else:
                parts = [("", self._item(item)) for item in value]
            new = [f"{key}={part}" if named else part for key, part in parts if part]
            if not new:
                return text if always and not value else ""
            inner = ("," if named else ";") + " "
            more = ["..."] if len(new) < sum(v is not None for v in _values(value)) else []
            return ("{%s}" if named else "[%s]") % inner.join(more + new)
        if isinstance(value, str) and (not name or any(map(str.isalpha, value))):
            repeated = text in self.shown
            self.shown.add(text)
        else:  # a figure or a flag means nothing without its name
            same = bool(name) and self.last.get(name) == text
            repeated = not always and (value is None or same)
            self.last[name] = text
        return "" if repeated else text or '""'

    def _item(self, value: Any) -> str:
        """A record in a list is shown whole or not at all: its parts mean nothing apart."""
        seen, part = as_text(value) in self.shown, self._new(value, "")
        if isinstance(value, dict):
            return "" if seen else _whole(value)
        return part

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
        parts = [count(len(self.nodes), "node"), count(len(self.models), "model call")]
        if names := ", ".join(dict.fromkeys(filter(None, self.models))):
            parts[-1] += f" ({printable(names)})"
        if self.models and names != OFFLINE:
            parts.append(count(self.tokens, "token") if self.tokens else "no tokens reported")
        return f"summary {', '.join(parts)}, {time.perf_counter() - self.started:.2f} s"


def _whole(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(f'{k}={_whole(v)}' for k, v in value.items() if v is not None)}}}"
    return f"[{'; '.join(map(_whole, value))}]" if isinstance(value, list) else as_text(value)


def _in_rows(items: list[str]) -> str:
    return (", " if sum(map(len, items)) <= _ROW else "\n").join(items) or "(empty)"


def _values(data: dict[str, Any] | list[Any]) -> Iterable[Any]:
    return data.values() if isinstance(data, dict) else data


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


def show_request(request: LlmRequest) -> None:
    if (trace := current_trace.get()) and trace.verbose:
        trace.show_request(Sent.of(request))
