"""`MODEL`: the model that every agent uses, with retries and a timeout."""

import os
from collections.abc import AsyncGenerator
from functools import cached_property

from google.adk.models import BaseLlm, LlmCapabilities
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types

from tutorial_kit.settings import OFFLINE, has_google_credentials, load_env, model_name
from tutorial_kit.text import UserError

TIMEOUT_SECONDS = 60
ATTEMPTS = 4


class NoReply(Exception):
    """The model answered with nothing, as it does when a safety filter blocks a request."""


def connect(name: str) -> BaseLlm:
    """The ADK adapter for a model name. Unless told to, ADK's Gemini adapter retries nothing."""
    if name == OFFLINE:
        from tutorial_kit.offline import OfflineModel

        return OfflineModel()
    if name.startswith("openai:"):
        return _openai(name.removeprefix("openai:"))
    if not name.removeprefix("models/").startswith(("gemini", "gemma", "projects/")):
        raise UserError(f"Unknown model {name}. Set ADK_MODEL to gemini-…, openai:NAME or offline.")
    if not has_google_credentials():
        raise UserError(f"{name} needs a key. Set GOOGLE_API_KEY in .env, or ADK_MODEL=offline.")
    from google.adk.models import Gemini

    return Gemini(
        model=name,
        retry_options=types.HttpRetryOptions(attempts=ATTEMPTS, initial_delay=0.5, jitter=0.5),
        client_kwargs={"http_options": types.HttpOptions(timeout=TIMEOUT_SECONDS * 1000)},
    )


def _openai(name: str) -> BaseLlm:
    try:
        from google.adk.integrations.openai import OpenAILlm
        from openai import AsyncOpenAI
    except ImportError:
        raise UserError('openai: models need an extra. Run: pip install -e ".[openai]"') from None
    key = os.environ.get("OPENAI_API_KEY")
    if not key and not os.environ.get("OPENAI_BASE_URL"):
        raise UserError("Set OPENAI_BASE_URL to your server, such as http://localhost:11434/v1")
    client = AsyncOpenAI(api_key=key or "none", timeout=TIMEOUT_SECONDS, max_retries=ATTEMPTS - 1)
    return OpenAILlm(model=name, client=client)


class ChosenModel(BaseLlm):
    """Connects at the first call, so importing a script never needs a key."""

    @cached_property
    def adapter(self) -> BaseLlm:
        return connect(self.model)

    @property
    def capabilities(self) -> LlmCapabilities:
        return self.adapter.capabilities

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        llm_request.model = self.adapter.model
        async for response in self.adapter.generate_content_async(llm_request, stream):
            parts = (response.content and response.content.parts) or []
            said = any(p.function_call or (p.text and p.text.strip()) for p in parts)
            if not said and not stream:
                # Left alone, ADK would carry on with no output and the customer would hear nothing.
                raise NoReply(response.error_code or "empty reply")
            response.model_version = response.model_version or self.model
            yield response


load_env()
MODEL: BaseLlm = ChosenModel(model=model_name())
