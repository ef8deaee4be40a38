"""From a model's name to ADK's adapter for it."""

import os
from functools import cache

from google.adk.models import BaseLlm, LLMRegistry
from google.genai import types

from ..errors import NoModel
from ..settings import OFFLINE, has_google_credentials, load_env

TIMEOUT_SECONDS = 60


@cache
def connect(name: str) -> BaseLlm:
    load_env()
    if name == OFFLINE:
        from ..offline.model import OfflineModel

        return OfflineModel()
    if name.startswith("openai:"):
        return _openai(name.removeprefix("openai:"))
    from google.adk.models import Gemini

    try:
        adapter = LLMRegistry.new_llm(name.removeprefix("models/"))
    except (ValueError, ImportError) as error:  # ADK's message names the extra to install
        raise NoModel(f"ADK_MODEL: {error}".replace("\n\n", "\n")) from None
    if isinstance(adapter, Gemini):  # which Gemma's adapter is too
        if not has_google_credentials():
            raise NoModel(
                f"{name} needs a key, and there is none. Set GOOGLE_API_KEY, in .env or the "
                "environment. For canned replies instead, set ADK_MODEL=offline."
            )
        adapter.client_kwargs = {"http_options": types.HttpOptions(timeout=TIMEOUT_SECONDS * 1000)}
    return adapter


def _openai(name: str) -> BaseLlm:
    try:
        from google.adk.integrations.openai import OpenAILlm
        from openai import AsyncOpenAI
    except ImportError:
        raise NoModel('openai: models need an extra: pip install "google-adk[openai]"') from None
    key = os.environ.get("OPENAI_API_KEY")
    if not key and not os.environ.get("OPENAI_BASE_URL"):
        raise NoModel("Set OPENAI_BASE_URL to your server, such as http://localhost:11434/v1")
    client = AsyncOpenAI(api_key=key or "none", timeout=TIMEOUT_SECONDS, max_retries=0)
    return OpenAILlm(model=name, client=client)
