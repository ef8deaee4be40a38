"""What the checker needs from ADK and that its public API does not give."""

import re
from collections.abc import Callable
from typing import Any

from google.adk.events.event import _CONVENIENCE_KWARGS
from google.adk.workflow import BaseNode, FunctionNode

EVENT_SHORTHANDS = _CONVENIENCE_KWARGS  # keywords that Event takes, but has no fields for
_RUN_METHODS = ("run_node_impl", "_run_async_impl", "_run_impl")
_PLACEHOLDER = re.compile(r"(?<![${\\])\{+\s*((?:app:|user:|temp:)?[^\W\d]\w*)(\?)?\s*\}")


def function_in(node: FunctionNode) -> Callable[..., Any]:
    return node._func


def worker_in(node: BaseNode) -> BaseNode | None:
    """The node that a `parallel_worker` runs for each item."""
    worker = getattr(node, "_node", None) if hasattr(node, "max_parallel_workers") else None
    return worker if isinstance(worker, BaseNode) else None


def needs_confirmation(tool: object) -> bool:
    return bool(getattr(tool, "_require_confirmation", False))


def runs_own_code(node: BaseNode) -> bool:
    """Its class, which is not ADK's, says what it does."""
    methods = [getattr(node, name) for name in _RUN_METHODS if hasattr(node, name)]
    return any(not method.__module__.startswith("google.") for method in methods)


def placeholders(instruction: object) -> list[tuple[str, str]]:
    """The state keys between braces, each with its `?`. ADK fills none in a function's text."""
    return _PLACEHOLDER.findall(instruction if isinstance(instruction, str) else "")
