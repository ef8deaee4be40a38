"""Which model the environment and `.env` ask for."""

import os

from dotenv import find_dotenv, load_dotenv

from .text import UserError

DEFAULT_MODEL = "gemini-3.5-flash-lite"
OFFLINE = "offline"
SCRIPTED = "scripted"
OFFLINE_NOTICE = "Offline model: simple rules answer, not a language model. See .env.example."


def load_env() -> None:
    """Read the nearest `.env` above the working folder, or else the checkout's."""
    path = find_dotenv(usecwd=True) or find_dotenv()
    try:
        load_dotenv(path, encoding="utf-8-sig")
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.") from None
    except ValueError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def uses_vertex() -> bool:
    env = os.environ
    vertex = env.get("GOOGLE_GENAI_USE_ENTERPRISE", env.get("GOOGLE_GENAI_USE_VERTEXAI", ""))
    return vertex.lower() in ("1", "true")


def has_google_credentials() -> bool:
    key = os.environ.get("GOOGLE_API_KEY") or os.environ.get("GEMINI_API_KEY")
    return bool(key) or uses_vertex()


def model_name(demo: bool = False) -> str:
    """Only a demo gets the offline model without asking for it."""
    if name := os.environ.get("ADK_MODEL", "").strip():
        return OFFLINE if name.lower() == OFFLINE else name
    return OFFLINE if demo and not has_google_credentials() else DEFAULT_MODEL
