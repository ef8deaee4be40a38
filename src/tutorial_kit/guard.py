"""A plugin that protects a session's open pauses."""

from google.adk.agents import InvocationContext
from google.adk.plugins import BasePlugin
from google.genai import types

from .pauses import Answer, Pause, answer_message, fault_in, open_pauses

_NOT_USED = "That answer was not used: "


def _as_meant(answer: Answer, pause: Pause) -> Answer:
    """A form sends null for a blank field, and `adk run` sends a typed "yes" as `result`."""
    typed, required = str(answer.get("result")).strip().lower(), pause.schema.get("required", [])
    fields = pause.schema.get("properties", {})
    flags = [name for name in required if fields.get(name, {}).get("type") == "boolean"]
    if len(answer) == len(flags) == 1 and typed in ("yes", "no") and "result" not in required:
        return {flags[0]: typed == "yes"}
    return {name: value for name, value in answer.items() if value is not None}


class GuardPauses(BasePlugin):
    """Lets nothing but a valid first answer reach a session that is waiting for one.

    Left alone, ADK starts a second run when text arrives during a pause, and loses the pause for
    good when an answer has the wrong type.
    """

    def __init__(self) -> None:
        super().__init__(name="guard_pauses")

    async def on_user_message_callback(
        self, *, invocation_context: InvocationContext, user_message: types.Content
    ) -> types.Content | None:
        """ADK stores what this returns. A bad answer becomes text, which spoils nothing."""
        answers = [p.function_response for p in user_message.parts or [] if p.function_response]
        if not answers:
            return None
        waiting = {pause.id: pause for pause in open_pauses(invocation_context.session.events)}
        parts = []
        for answer in answers:
            if (pause := waiting.pop(answer.id or "", None)) is None:
                return types.UserContent(f"{_NOT_USED}the first answer stands.")
            filled = _as_meant(answer.response or {}, pause)
            if fault := fault_in(filled, pause):
                return types.UserContent(f"{_NOT_USED}{fault}.")
            parts += answer_message(pause, filled).parts or []
        return types.Content(role="user", parts=parts)

    async def before_run_callback(
        self, *, invocation_context: InvocationContext
    ) -> types.Content | None:
        """Content returned here ends the run before any node starts."""
        events = invocation_context.session.events
        if not events or events[-1].author != "user" or events[-1].get_function_responses():
            return None
        parts = (events[-1].content and events[-1].content.parts) or []
        lines = [part.text for part in parts if part.text and part.text.startswith(_NOT_USED)]
        lines += [f"Still waiting for an answer to this: {p.message}" for p in open_pauses(events)]
        return types.ModelContent("\n\n".join(lines)) if lines else None
