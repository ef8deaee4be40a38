"""What the scripts share that is not ADK's graph API: a model, a trace and a command line."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tutorial_kit.catalog import SAMPLES as SAMPLES
    from tutorial_kit.launching import Sample as Sample
    from tutorial_kit.launching import add_decision_options as add_decision_options
    from tutorial_kit.launching import launch as launch
    from tutorial_kit.launching import own_command as own_command
    from tutorial_kit.messages import answer_message as answer_message
    from tutorial_kit.messages import answer_pause as answer_pause
    from tutorial_kit.messages import ask as ask
    from tutorial_kit.messages import turns as turns
    from tutorial_kit.messages import user_message as user_message
    from tutorial_kit.models import MODEL as MODEL
    from tutorial_kit.trace import show as show

_HOMES = {
    "catalog": ["SAMPLES"],
    "launching": ["Sample", "add_decision_options", "launch", "own_command"],
    "messages": ["answer_message", "answer_pause", "ask", "turns", "user_message"],
    "models": ["MODEL"],
    "trace": ["show"],
}


def __getattr__(name: str) -> object:
    """Import on first use, so that commands which need no graph do not wait for ADK."""
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
