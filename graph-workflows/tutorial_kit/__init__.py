"""What the scripts share that is not ADK's graph API: a model, a trace and a command line."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tutorial_kit.launching import Sample, launch, own_command
    from tutorial_kit.messages import answer_pause, ask, user_message
    from tutorial_kit.models import MODEL
    from tutorial_kit.trace import show

__all__ = [
    "MODEL",
    "Sample",
    "answer_pause",
    "ask",
    "launch",
    "own_command",
    "show",
    "user_message",
]

_HOMES = {
    "MODEL": "models",
    "Sample": "launching",
    "answer_pause": "messages",
    "ask": "messages",
    "launch": "launching",
    "own_command": "launching",
    "show": "trace",
    "user_message": "messages",
}


def __getattr__(name: str) -> object:
    """Import on first use, so that commands which need no graph do not wait for ADK."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
