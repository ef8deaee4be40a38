"""The smallest whole graph: a function, then an agent. It needs google-adk and nothing else."""

import asyncio
import logging
import os
import sys
from collections.abc import AsyncGenerator

from dotenv import find_dotenv, load_dotenv  # google-adk installs this
from google.adk import Agent, Runner, Workflow
from google.adk.models import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.sessions import InMemorySessionService
from google.adk.workflow import START
from google.genai import types


class Echo(BaseLlm):
    """Answers in a model's place, so that the program runs with no key."""

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        [sent] = llm_request.contents[-1].parts or []
        yield LlmResponse(content=types.ModelContent(f"No model here. I was sent: {sent.text}"))


def choose_model() -> str | BaseLlm:
    """ADK's Runner reads neither .env nor ADK_MODEL, so the program does."""
    load_dotenv(find_dotenv(usecwd=True) or find_dotenv(), encoding="utf-8-sig")
    name = os.getenv("ADK_MODEL")
    if name and name.lower() != "offline":
        return name
    key = os.getenv("GOOGLE_API_KEY") or os.getenv("GEMINI_API_KEY")
    vertex = os.getenv("GOOGLE_GENAI_USE_ENTERPRISE", os.getenv("GOOGLE_GENAI_USE_VERTEXAI", ""))
    if not name and (key or vertex.lower() in ("1", "true")):
        return "gemini-3.5-flash-lite"
    return Echo(model="echo")


def tidy(node_input: str) -> str:
    return " ".join(node_input.split())


answer = Agent(
    name="answer",
    model=choose_model(),
    instruction="Answer the question in one sentence.",
)

root_agent = Workflow(name="hello", edges=[(START, tidy, answer)])


async def main(question: str) -> None:
    sessions = InMemorySessionService()
    runner = Runner(node=root_agent, session_service=sessions, auto_create_session=True)
    message = types.UserContent(question)
    async for event in runner.run_async(user_id="alice", session_id="demo", new_message=message):
        said = event.content.parts[0].text if event.content and event.content.parts else None
        print(f"{event.node_info.name}: output={event.output!r}, message={said!r}")


if __name__ == "__main__":
    logging.disable()  # or ADK logs a wrong key as hundreds of lines
    question = " ".join(sys.argv[1:]).strip() or "  What is   a graph? "
    try:
        asyncio.run(main(question))
    except Exception as error:
        sys.exit(f"The run failed: {error}")
