"""The trace: one line for each thing a node did, and a closing bill."""

import json
import os
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from google.adk import Event
from google.adk.workflow import DEFAULT_ROUTE
from pydantic_core import to_jsonable_python

from tutorial_kit.messages import pause_in
from tutorial_kit.settings import OFFLINE
from tutorial_kit.text import count, printable, without_keys

DATA_WIDTH = 86  # data is cut short; what is said to a person never is
_COLOURS = {"message": 32, "model": 35, "route": 36, "paused": 33, "error": 31, "retry": 33}


def node_names(event: Event) -> list[str]:
    """The path below the root workflow. (`event.author` is often just the workflow's name.)"""
    names = [step.partition("@")[0] for step in event.node_info.path.split("/")]
    return names[1:] or names


def is_model_reply(event: Event) -> bool:
    return not event.partial and bool(event.model_version or event.usage_metadata)


def tokens_in(event: Event) -> int:
    return (event.usage_metadata and event.usage_metadata.total_token_count) or 0


def describe(event: Event, with_data: bool = True) -> Iterator[tuple[str, str]]:
    """Each channel that the event uses, with what it carries."""
    parts = (event.content and event.content.parts) or []
    text = "".join(part.text or "" for part in parts if not part.thought)
    if event.error_code:
        yield "error", _brief(without_keys(f"{event.error_code}: {event.error_message}"))
    elif pause := pause_in(event):
        yield "paused", pause.message
    elif is_model_reply(event):
        calls = [f"{call.name}({_brief(call.args)})" for call in event.get_function_calls()]
        text = _brief(event.output) if text and isinstance(event.output, dict) else text
        cost = [f"[{tokens:,} tokens]"] if (tokens := tokens_in(event)) else []
        yield "model", " ".join(filter(None, [text, *calls, *cost]))
    else:
        if text:
            yield "message", text
        if with_data and event.output is not None:
            yield "output", _brief(event.output)
    if with_data and event.actions.state_delta:
        yield "state", _brief(event.actions.state_delta)
    if (route := event.actions.route) is not None:
        yield "route", "DEFAULT_ROUTE" if route == DEFAULT_ROUTE else str(route)


def _brief(value: Any) -> str:
    """Data on one line. The longest values are cut first, so that every field shows."""
    data = to_jsonable_python(value, fallback=str)
    if not isinstance(data, dict):
        return _cut(data, DATA_WIDTH)
    for width in (DATA_WIDTH, 48, 32, 24, 16):
        fields = (f"{k}={_cut(v, width)}" for k, v in data.items() if v is not None)
        if len(text := ", ".join(fields)) <= DATA_WIDTH:
            break
    return printable(text, DATA_WIDTH) or "{}"


def _cut(data: Any, width: int) -> str:
    text = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
    if len(text) > width and width < 48 and isinstance(data, dict | list):
        return "{...}" if isinstance(data, dict) else f"[{count(len(data), 'item')}]"
    return printable(text[: width * 4], width)


@dataclass
class Trace:
    """The run on the screen. `launch` starts a new one for each ticket."""

    started: float = field(default_factory=time.perf_counter)
    nodes: set[str] = field(default_factory=set)
    failed: set[str] = field(default_factory=set)
    parents: list[str] = field(default_factory=list)
    model_calls: int = 0
    tokens: int = 0
    offline: bool = False
    said: bool = False

    def show(self, event: Event) -> None:
        *parents, name = node_names(event)
        for depth, parent in enumerate(parents):
            if self.parents[: depth + 1] != parents[: depth + 1]:
                print(f"{'  ' * (depth + 1)}{parent}")
        self.parents = parents
        label, path = "  " * len(parents) + name, event.node_info.path
        self.nodes.add(path)
        if is_model_reply(event):
            self.model_calls += 1
            self.tokens += tokens_in(event)
            self.offline |= event.model_version == OFFLINE
        if path in self.failed:
            self.failed.remove(path)
            line(label, "retry", "trying again")
        if event.error_code:
            self.failed.add(path)
        for channel, text in describe(event):
            self.said |= channel in ("message", "model", "paused")
            line(label, channel, text)
            label = ""

    def bill(self) -> str:
        calls = count(self.model_calls, "model call") + (" (offline)" if self.offline else "")
        tokens = count(self.tokens, "token")
        if self.model_calls and not self.tokens:
            tokens = "no tokens reported"
        seconds = time.perf_counter() - self.started
        return f"{count(len(self.nodes), 'node')}, {calls}, {tokens}, {seconds:.2f} s"


def line(label: str, channel: str, text: str) -> None:
    column = f"{channel:<8}"
    if sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
        column = f"\x1b[{_COLOURS.get(channel, 2)}m{column}\x1b[0m"
    first, *rest = text.strip().split("\n")
    print(f"  {label:<22} {column} {printable(first)}", flush=True)
    for more in filter(None, map(printable, rest)):
        print(f"{'':<34}{more}", flush=True)


current = Trace()


def show(event: Event) -> None:
    """Print an event and add it to the bill."""
    current.show(event)
