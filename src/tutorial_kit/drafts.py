"""A plugin that keeps agents' working text out of the chat."""

from google.adk import Event
from google.adk.agents import BaseAgent, InvocationContext
from google.adk.plugins import BasePlugin


class HideDrafts(BasePlugin):
    """ADK sends every agent's reply to the client as chat, even one that code goes on to reject.

    The replies of the agents given here reach the next node as usual, but are no longer chat.
    They remain in each event's `output`, so a server should forward `content` alone.
    """

    def __init__(self, *agents: BaseAgent) -> None:
        super().__init__(name="hide_drafts")
        self.names = {agent.name for agent in agents}

    async def on_event_callback(
        self, *, invocation_context: InvocationContext, event: Event
    ) -> Event | None:
        if not event.content or self.names.isdisjoint([event.author, event.node_info.name]):
            return None
        kept = [part for part in event.content.parts or [] if not part.text]  # such as tool calls
        return event.model_copy(
            update={
                "content": event.content.model_copy(update={"parts": kept}) if kept else None,
                "node_info": event.node_info.model_copy(update={"message_as_output": None}),
            }
        )
