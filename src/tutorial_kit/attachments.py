"""Attached files, which ADK drops on their way to a node that takes `node_input: str`."""

from typing import get_args

from google.adk import Workflow
from google.adk.agents import InvocationContext
from google.adk.apps import App
from google.adk.plugins import BasePlugin
from google.adk.workflow import START
from google.genai import types

from .text import MAX_TEXT, UserError, quoted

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
    """Hands an attached text file on as text, and says so when it cannot read a file.

    Put it after `GuardPauses`, which must see a message first.
    """

    def __init__(self) -> None:
        super().__init__(name="read_attachments")

    async def on_user_message_callback(
        self, *, invocation_context: InvocationContext, user_message: types.Content
    ) -> types.Content | None:
        if not any(map(_is_file, user_message.parts or [])):
            return None
        try:
            return types.UserContent(message_text(user_message))
        except UserError:
            return None  # the next callback can reply, and this one cannot

    async def before_run_callback(
        self, *, invocation_context: InvocationContext
    ) -> types.Content | None:
        message = invocation_context.user_content
        try:
            if message and any(map(_is_file, message.parts or [])):
                message_text(message)
        except UserError as error:
            return types.ModelContent(str(error))
        return None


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
