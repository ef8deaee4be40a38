import asyncio

from google.adk import Context, Runner
from google.adk.apps import App
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.plugins import BasePlugin
from google.adk.sessions import InMemorySessionService
from google.genai import types

from agent import root_agent


class ScriptedModel(BasePlugin):
    """Answers in place of every agent's model, and keeps what each was sent."""

    def __init__(self, reply: str) -> None:
        super().__init__(name="scripted_model")
        self.reply = reply
        self.sent: list[types.Content] = []

    async def before_model_callback(
        self, *, callback_context: Context, llm_request: LlmRequest
    ) -> LlmResponse:
        self.sent += llm_request.contents
        return LlmResponse(content=types.ModelContent(self.reply))


def text_of(content: types.Content) -> str:
    return "".join(part.text or "" for part in content.parts or [])


async def say(text: str, model: ScriptedModel) -> list[str]:
    """Send text to a new session, and return what a chat client would show."""
    app = App(name="test", root_agent=root_agent, plugins=[model])
    runner = Runner(app=app, session_service=InMemorySessionService(), auto_create_session=True)
    events = runner.run_async(user_id="alice", session_id="s", new_message=types.UserContent(text))
    return [text_of(event.content) async for event in events if event.content]


def test_the_agent_is_sent_the_tidied_question_and_its_reply_is_shown() -> None:
    model = ScriptedModel("Nodes and edges.")
    assert asyncio.run(say("  What is   a graph? ", model)) == ["Nodes and edges."]
    assert [text_of(content) for content in model.sent] == ["What is a graph?"]
