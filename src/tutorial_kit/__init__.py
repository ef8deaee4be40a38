"""What the scripts share that is not ADK's graph API: a model, a trace and a command line."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .attachments import ReadAttachments as ReadAttachments
    from .catalog import SAMPLES as SAMPLES
    from .dollars import dollars_in as dollars_in
    from .drafts import HideDrafts as HideDrafts
    from .guard import GuardPauses as GuardPauses
    from .launching import Sample as Sample
    from .launching import launch as launch
    from .launching import own_command as own_command
    from .model.chosen import MODEL as MODEL
    from .model.chosen import Blocked as Blocked
    from .model.chosen import NoReply as NoReply
    from .model.chosen import model_named as model_named
    from .model.scripted import ScriptedModel as ScriptedModel
    from .model.watching import Cost as Cost
    from .pauses import answer_message as answer_message
    from .pauses import fault_in as fault_in
    from .pauses import open_pauses as open_pauses
    from .pauses import withdrawn as withdrawn
    from .person import answer_pause as answer_pause
    from .person import ask as ask
    from .person import turns as turns
    from .person import user_message as user_message
    from .testing import converse as converse
    from .text import quoted as quoted
    from .trace import show as show

_HOMES = {
    "attachments": ["ReadAttachments"],
    "catalog": ["SAMPLES"],
    "dollars": ["dollars_in"],
    "drafts": ["HideDrafts"],
    "guard": ["GuardPauses"],
    "launching": ["Sample", "launch", "own_command"],
    "model.chosen": ["MODEL", "Blocked", "NoReply", "model_named"],
    "model.scripted": ["ScriptedModel"],
    "model.watching": ["Cost"],
    "pauses": ["answer_message", "fault_in", "open_pauses", "withdrawn"],
    "person": ["answer_pause", "ask", "turns", "user_message"],
    "testing": ["converse"],
    "text": ["quoted"],
    "trace": ["show"],
}


def __getattr__(name: str) -> object:
    """Import on first use, so that commands which need no graph do not wait for ADK."""
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
