"""Which model the environment and `.env` ask for."""

import os

from dotenv import find_dotenv, load_dotenv

OFFLINE = "offline"
OFFLINE_NOTICE = "Offline model: simple rules answer, not a language model. See .env.example."


def load_env() -> None:
    """Read the nearest `.env` above the working folder, or else the checkout's."""
    load_dotenv(find_dotenv(usecwd=True) or find_dotenv(), encoding="utf-8-sig")


def has_google_credentials() -> bool:
    env = os.environ
    vertex = env.get("GOOGLE_GENAI_USE_ENTERPRISE", env.get("GOOGLE_GENAI_USE_VERTEXAI", ""))
    key = env.get("GOOGLE_API_KEY") or env.get("GEMINI_API_KEY")
    return bool(key) or vertex.lower() in ("1", "true")


def model_name() -> str:
    if name := os.environ.get("ADK_MODEL", "").strip():
        return OFFLINE if name.lower() == OFFLINE else name
    if not has_google_credentials():
        return OFFLINE
    from google.adk import Agent

    return Agent.DEFAULT_MODEL
