"""Turning an exception into a few lines that say what to do."""

import re
from collections.abc import Iterator

from .text import UserError, printable, without_keys

_KEY = "The model's server refused the credentials. Check the key or project in .env."
_BY_STATUS = {
    401: _KEY,
    402: "The account has no credit left. Check its billing.",
    403: "The model's server refused access. Check the key or project, and the reason below.",
    404: "The server has no such model. Check ADK_MODEL; on Vertex AI try the location global.",
    429: "The model's server refused the request as too much for the quota.",
}
_UNREACHABLE = "The model's server cannot be reached. Check the network and any base URL in .env."
_BAD_SCHEMA = "Gemini's client refuses an output_schema. For the cure: adk-graphs check FILE"
_TOO_SLOW = "The model's server did not answer in time. Try again later."
# Matched by class name, because the libraries are optional and slow to import.
_BROKEN_CONNECTION = (
    "TransportError",  # httpx and google-auth
    "APIConnectionError",  # openai, anthropic and LiteLLM
    "ClientConnectionError",  # aiohttp, which Gemini's client uses when it is installed
    "ClientPayloadError",
)
_BY_CLASS = {
    "TimeoutException": _TOO_SLOW,
    "APITimeoutError": _TOO_SLOW,
    **dict.fromkeys(_BROKEN_CONNECTION, _UNREACHABLE),
    "StaleSessionError": "Someone else is answering this run. Repeat the command to see its end.",
    "DefaultCredentialsError": "Vertex AI needs a login: gcloud auth application-default login",
    "RefreshError": _KEY,
    "UnicodeDecodeError": "A file is not UTF-8 text. Save it as UTF-8.",
    "Blocked": "A filter at the model's server stopped the call. Reword the text.",
    "NoReply": "The model gave no usable reply. Reword the text, or choose another ADK_MODEL.",
    "ValidationError": "A node got data that does not fit its type.",
    "JSONDecodeError": "Text that should be JSON is not.",
}


class NoModel(UserError):
    """No call can succeed for now: the model is not set up, or its quota is spent."""


def causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = _wrapped_in(error) or error.__cause__


def _wrapped_in(error: BaseException) -> BaseException | None:
    """How `ctx.run_node` passes on a child's error."""
    wrapped = getattr(error, "error", None)
    return wrapped if isinstance(wrapped, BaseException) else None


def _class_names(error: BaseException) -> set[str]:
    return {kind.__name__ for cause in causes(error) for kind in type(cause).__mro__}


def is_passing(error: BaseException) -> bool:
    """Whether the same call to a model may work in a moment."""
    status = http_status(error) or 0
    broken = not _class_names(error).isdisjoint([*_BROKEN_CONNECTION, "TimeoutError"])
    return status >= 500 or status == 408 or (broken and not status)


def http_status(error: BaseException) -> int | None:
    for cause in causes(error):
        status = getattr(cause, "status_code", None) or getattr(cause, "code", None)
        if isinstance(status, int):
            return status
    return None


def explain(error: BaseException) -> list[str]:
    """What to do, then the cause in the library's own words. No line holds a key."""
    while wrapped := _wrapped_in(error):
        error = wrapped
    if isinstance(error, UserError):
        return [printable(line) for line in without_keys(str(error)).splitlines()]
    if isinstance(error, OSError) and error.filename:
        return [printable(f"{error.filename}: {error.strerror}")]
    if invalid := re.search(r"Graph validation failed.*?(?= \[type=|$)", str(error), re.MULTILINE):
        return [printable(invalid[0], 400)]  # pydantic wraps it
    kind = type(error).__name__.lstrip("_")
    detail = f"{kind}: {server_said(error)}"
    if not http_status(error):
        detail = printable(detail, 240)
    return [advice, detail] if (advice := _advice(error)) else [detail]


def server_said(error: BaseException) -> str:
    """An error's own words, on one line. Gemini's are long, and the last of them say most."""
    said = printable(without_keys(str(getattr(error, "message", None) or error)))
    return said if len(said) <= 500 else f"{said[:250]} ... {said[-245:]}"


def _advice(error: BaseException) -> str | None:
    if status := http_status(error):
        if status >= 500:
            return f"The model's server keeps failing ({status}). Try again later."
        if status == 400 and "api key" in str(error).lower():
            return _KEY
        return _BY_STATUS.get(status, f"The server refused the request ({status}), and says why.")
    if getattr(error, "title", None) == "Schema":  # pydantic's error, for the client's own class
        return _BAD_SCHEMA
    names = _class_names(error)
    return next((advice for name, advice in _BY_CLASS.items() if name in names), None)
