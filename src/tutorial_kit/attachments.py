"""Attached files, which ADK drops on their way to a node that takes `node_input: str`."""

from typing import get_args

from google.adk import Workflow
from google.adk.agents import InvocationContext
from google.adk.apps import App
from google.adk.plugins import BasePlugin
from google.adk.workflow import START
from google.genai import types

from .notes import UNREAD, leave_note, notes
from .text import MAX_TEXT, UserError, checked_text, quoted

_NEVER_TEXT = ("image/", "audio/", "video/", "application/pdf")


def message_text(message: types.Content, limit: int = MAX_TEXT) -> str:
    """The typed text and then each attached text file. Any other file raises `UserError`."""
    parts = message.parts or []
    texts = [part.text for part in parts if part.text and part.text.strip()]
    texts += [_file_text(part, limit) for part in parts if _is_file(part)]
    if len(text := "\n\n".join(texts)) > limit:
        raise UserError(f"I cannot read that much. The limit is {limit:,} characters in all.")
    return text


def _is_file(part: types.Part) -> bool:
    return bool(part.inline_data or part.file_data)


def _file_text(part: types.Part, limit: int) -> str:
    if not (file := part.inline_data):
        raise UserError("I cannot open a link. Please attach the file, or paste its text.")
    name = quoted(file.display_name[:80]) if file.display_name else "the attached file"
    data = file.data or b""
    if (file.mime_type or "").startswith(_NEVER_TEXT):
        raise UserError(f"I cannot read {name}, because I read only text files. Please use words.")
    if len(data) > 4 * limit:  # a character takes four bytes at most
        raise UserError(f"I cannot read {name}. The limit is {limit:,} characters.")
    text = data.decode("utf-8-sig", errors="replace")
    if "\0" in text or "\N{REPLACEMENT CHARACTER}" in text:
        raise UserError(f"I cannot read {name}. Please save it as plain UTF-8 text, or paste it.")
    if not text.strip():
        raise UserError(f"There is nothing in {name}.")
    return "\n".join(text.splitlines()).strip()


class ReadAttachments(BasePlugin):
    """Hands an attached text file on as text, and refuses a message that it cannot read.

    That includes empty or overlong text. Put it after `GuardPauses`, which must see it first.
    """

    def __init__(self) -> None:
        super().__init__(name="read_attachments")

    async def on_user_message_callback(
        self, *, invocation_context: InvocationContext, user_message: types.Content
    ) -> types.Content | None:
        parts = user_message.parts or []
        if any(part.function_response for part in parts):
            return None
        try:
            text = checked_text(message_text(user_message), "Your message")
        except UserError as error:
            leave_note(invocation_context, self.name, str(error))  # only the next callback replies
            return types.UserContent(UNREAD)
        return types.UserContent(text) if any(map(_is_file, parts)) else None

    async def before_run_callback(
        self, *, invocation_context: InvocationContext
    ) -> types.Content | None:
        refusal = notes(invocation_context).get(self.name)
        return types.ModelContent(refusal) if refusal else None


def with_attachments(app: App) -> App:
    """The App with `ReadAttachments`, unless it has it or its graph reads attachments itself."""
    has_plugin = any(isinstance(plugin, ReadAttachments) for plugin in app.plugins)
    if has_plugin or _takes_content(app.root_agent):
        return app
    return app.model_copy(update={"plugins": [*app.plugins, ReadAttachments()]})


def _takes_content(node: object) -> bool:
    """Whether a first node is declared with `node_input: types.Content`."""
    if isinstance(node, Workflow) and node.graph:
        first = (edge.to_node for edge in node.graph.edges if edge.from_node.name == START.name)
        return any(map(_takes_content, first))
    wanted = getattr(node, "input_schema", None)
    return types.Content in (wanted, *get_args(wanted))
