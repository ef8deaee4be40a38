"""A plugin that keeps agents' working text out of the chat."""

from google.adk import Event
from google.adk.agents import BaseAgent, InvocationContext
from google.adk.plugins import BasePlugin
from google.genai import types

from .model.exchange import ANSWER_TOOL
from .model.replies import is_correction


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
        parts = [] if event.partial else event.content.parts or []  # a call can be streamed too
        kept = [_without_draft(part) for part in parts if not part.text]
        return event.model_copy(
            update={
                "content": event.content.model_copy(update={"parts": kept}) if kept else None,
                "node_info": event.node_info.model_copy(update={"message_as_output": None}),
            }
        )


def _without_draft(part: types.Part) -> types.Part:
    """An agent with tools and a schema, or with a task, hands in its reply as a tool call.

    The call and its result are emptied and not removed, because ADK expects to find them in pairs.
    A request to mend the answer stays, because the model must see it.
    """
    call, result = part.function_call, part.function_response
    if call and call.name in (ANSWER_TOOL, "finish_task"):
        emptied = call.model_copy(update={"args": {}})
        return part.model_copy(update={"function_call": emptied})
    if result and result.name == ANSWER_TOOL and not is_correction(result):
        blank = result.model_copy(update={"response": {}})
        return part.model_copy(update={"function_response": blank})
    return part
