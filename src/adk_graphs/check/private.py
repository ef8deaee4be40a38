"""The three things that the checker needs from ADK and that its public API does not give."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from google.adk.workflow import BaseNode, FunctionNode

_PLACEHOLDER = re.compile(r"(?<![${\\])\{+([^{}]*)\}+")


def function_in(node: FunctionNode) -> Callable[..., Any]:
    return node._func


def worker_in(node: BaseNode) -> BaseNode | None:
    """The node that a `parallel_worker` runs for each item."""
    worker = getattr(node, "_node", None) if hasattr(node, "max_parallel_workers") else None
    return worker if isinstance(worker, BaseNode) else None


def placeholders(instruction: object) -> Iterator[str]:
    """What ADK finds between braces. It fills in nothing when the instruction is a function."""
    for match in _PLACEHOLDER.finditer(instruction if isinstance(instruction, str) else ""):
        yield match[1].strip()
