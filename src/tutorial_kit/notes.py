"""What a plugin has to say about a message, kept from one of its callbacks to the next."""

from typing import Any

from google.adk.agents import InvocationContext

# Stored in place of a refused message, which a later turn would otherwise send to a model.
UNREAD = "(A message that could not be read.)"


def leave_note(context: InvocationContext, key: str, note: Any) -> None:
    """ADK stores it with the message, in `custom_metadata`, which typed text cannot forge."""
    if config := context.run_config:
        metadata = notes(context) | {key: note}
        context.run_config = config.model_copy(update={"custom_metadata": metadata})


def notes(context: InvocationContext) -> dict[str, Any]:
    return (context.run_config and context.run_config.custom_metadata) or {}
