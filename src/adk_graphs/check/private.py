"""What the checker needs from ADK and that its public API does not give."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from google.adk.events.event import _CONVENIENCE_KWARGS
from google.adk.workflow import BaseNode, FunctionNode

EVENT_SHORTHANDS = _CONVENIENCE_KWARGS  # keywords that Event takes, but has no fields for
RUN_METHODS = ("run_node_impl", "_run_async_impl", "_run_impl")  # what a node's class overrides
_PLACEHOLDER = re.compile(r"(?<![${\\])\{+([^{}]*)\}+")


def function_in(node: FunctionNode) -> Callable[..., Any]:
    return node._func


def worker_in(node: BaseNode) -> BaseNode | None:
    """The node that a `parallel_worker` runs for each item."""
    worker = getattr(node, "_node", None) if hasattr(node, "max_parallel_workers") else None
    return worker if isinstance(worker, BaseNode) else None


def needs_confirmation(tool: object) -> bool:
    return bool(getattr(tool, "_require_confirmation", False))


def placeholders(instruction: object) -> Iterator[str]:
    """What ADK finds between braces. It fills in nothing when the instruction is a function."""
    for match in _PLACEHOLDER.finditer(instruction if isinstance(instruction, str) else ""):
        yield match[1].strip()
