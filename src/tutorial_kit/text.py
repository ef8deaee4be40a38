"""Users' text on its way in and out."""

import os
import re

MAX_TEXT = 20_000

# Control characters, the marks that reorder a line, and halves of surrogate pairs.
_UNSAFE = re.compile(
    "\r(?!\n)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class UserError(Exception):
    """Something the user can put right. Shown as its message alone."""


def checked_text(text: str, what: str = "The text") -> str:
    if not text.strip():
        raise UserError(f"{what} is empty.")
    if len(text) > MAX_TEXT:
        raise UserError(f"{what} has {len(text):,} characters; the limit is {MAX_TEXT:,}.")
    if _UNSTORABLE.search(text):
        raise UserError(f"{what} holds a NUL or bytes that are not UTF-8.")
    return text


def printable(text: str, width: int | None = None) -> str:
    """One line that cannot drive a terminal."""
    text = " ".join(text.split())
    if width and len(text) > width:
        text = text[: width - 3] + "..."
    return without_controls(text)


def without_controls(text: str) -> str:
    """Spell out control characters, other than tabs and line ends."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def quoted(text: str) -> str:
    """Somebody's words as one line of Markdown code, in which no link or image is live."""
    return "`" + printable(text).replace("`", "'") + "`"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def without_keys(text: str) -> str:
    """Servers sometimes quote the key in an error."""
    for name, value in os.environ.items():
        if name.endswith("_API_KEY") and (key := value.strip()):
            # A placeholder such as "x" is replaced only where it stands alone.
            text = re.sub(re.escape(key) if len(key) > 7 else rf"\b{re.escape(key)}\b", "***", text)
    return text
