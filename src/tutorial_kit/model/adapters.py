"""From a model's name to ADK's adapter for it."""

import os
from functools import cache
from importlib import import_module
from typing import Any

from google.adk.models import BaseLlm, Gemini, LLMRegistry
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
    if name.startswith("claude-") and not os.environ.get("GOOGLE_CLOUD_PROJECT"):
        raise NoModel(
            f"{name} means Claude on Vertex AI, which needs GOOGLE_CLOUD_PROJECT. "
            f"With a key from Anthropic, write anthropic/{name}."
        )
    try:
        adapter = LLMRegistry.new_llm(name.removeprefix("models/"))
    except (ValueError, ImportError) as error:  # ADK's message names the extra to install
        raise NoModel(f"ADK_MODEL: {error}".replace("\n\n", "\n")) from None
    # By name, because both are optional. Their clients would retry even what no wait can cure.
    kinds = {kind.__name__ for kind in type(adapter).__mro__}
    if "OpenAILlm" in kinds:
        return _openai(adapter.model)
    if "LiteLlm" in kinds:
        return _litellm(adapter)
    if isinstance(adapter, Gemini):  # which Gemma's adapter is too
        if not has_google_credentials():
            raise NoModel(
                f"{name} needs a key, and there is none. Set GOOGLE_API_KEY, in .env or the "
                "environment. For canned replies instead, set ADK_MODEL=offline."
            )
        adapter.client_kwargs = {"http_options": types.HttpOptions(timeout=TIMEOUT_SECONDS * 1000)}
    return adapter


def _litellm(adapter: BaseLlm) -> BaseLlm:
    library: Any = import_module("litellm")
    library.suppress_debug_info = True  # or it prints an advertisement at every refusal
    make: Any = type(adapter)
    without_retries: BaseLlm = make(model=adapter.model, max_retries=0)
    return without_retries


def _openai(name: str) -> BaseLlm:
    try:
        from google.adk.integrations.openai import OpenAILlm
        from openai import AsyncOpenAI
    except ImportError:
        raise NoModel('openai: models need an extra: pip install "google-adk[openai]"') from None
    key = os.environ.get("OPENAI_API_KEY")
    if not key and not os.environ.get("OPENAI_BASE_URL"):
        raise NoModel(
            "Set OPENAI_API_KEY, or set OPENAI_BASE_URL to your own server, such as "
            "http://localhost:11434/v1"
        )
    client = AsyncOpenAI(
        api_key=key or "none",
        timeout=TIMEOUT_SECONDS,
        max_retries=0,
        # A connection that was kept would belong to one event loop, and fail in the next.
        default_headers={"Connection": "close"},
    )
    return OpenAILlm(model=name, client=client)
