"""The offline model's rules for the recipes: links to mend, and patients to identify."""

import posixpath
import re
from difflib import SequenceMatcher
from itertools import dropwhile, takewhile
from typing import Any
from urllib.parse import unquote

from google.genai import types

_DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
_PHONE = re.compile(r"\+?\(?\d(?:[ ().–/-]{0,3}\d){6,14}")
_WORD = r"[^\W\d_]+(?:['’-][^\W\d_]+)*"
_INTRODUCTION = re.compile(r"\b(?:name is|name's|name:|i am|i'm|im|this is|it's|it is)\s", re.I)
_GREETING = re.compile(r"hi|hello|hey|sorry|yes|ok|okay|sure|and", re.IGNORECASE)
_AFTER_A_NAME = re.compile(r"and|at|on|my|here|phone|tel|number|mobile|cell|you|i", re.IGNORECASE)
_NOT_A_NAME = re.compile(
    r"a|an|the|and|at|on|in|for|to|of|with|from|is|it|it's|i|i'm|am|my|me|you|here|there|hi|hello"
    r"|hey|good|morning|afternoon|evening|yes|no|not|ok|okay|sure|sorry|please|thanks?|phone|tel"
    r"|number|mobile|cell|name|blood|work|tests?|labs?|orders?|what|why|how|do|can|need|call|late",
    re.IGNORECASE,
)


def mend_links(links: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Suggest a near match only where it is close, and closer than every other."""
    fixes = []
    for link in links:
        scores = {href: _likeness(link["target"], href) for href in link["similar"]}
        best = [href for href, score in scores.items() if score == max(scores.values()) >= 0.8]
        fixes.append({"id": link["id"], "replacement": best[0] if len(best) == 1 else None})
    return fixes


def _likeness(*hrefs: str) -> float:
    names = [posixpath.basename(unquote(href).rstrip("/")).lower() for href in hrefs]
    if len({tuple(re.findall(r"\d+", name)) for name in names}) > 1:
        return 0  # chapter 11 is no misspelling of chapter 12
    one, other = (re.sub(r"\.(?:md|rst)\b", "", name) for name in names)
    return SequenceMatcher(None, one, other).ratio()


def identify(turns: list[str]) -> types.Part:
    """Finish the task once the turns hold a name and a number; until then, ask."""
    name = phone = None
    for turn in turns:
        for digit, word in enumerate(_DIGITS):
            turn = re.sub(rf"\b{word}\b", str(digit), turn, flags=re.IGNORECASE)
        if found := _PHONE.search(turn):
            phone = found[0]
        name = _name_in(_PHONE.sub(";", turn.replace("’", "'"))) or name
    if name and phone:
        identity = {"name": name, "phone_number": phone}
        return types.Part.from_function_call(name="finish_task", args=identity)
    missing = [what for what, known in (("full name", name), ("phone number", phone)) if not known]
    return types.Part(text=f"Please tell me your {' and '.join(missing)}.")


def _name_in(turn: str) -> str | None:
    """Two to four words after "I am" or the like, or standing alone."""
    turn = re.sub(r"(?i)\b(mr|mrs|ms|dr|\w)\.", r"\1", turn)
    for text in reversed(re.split(r"[;.!?]", _INTRODUCTION.sub(";", turn))):
        words = list(dropwhile(_GREETING.fullmatch, re.findall(_WORD, text)))
        name = list(takewhile(lambda word: not _NOT_A_NAME.fullmatch(word), words))
        if 2 <= len(name) <= 4 and all(map(_AFTER_A_NAME.fullmatch, words[len(name) :][:1])):
            return " ".join(name)
    return None


def word_orders(instruction: str) -> str | None:
    if not (orders := re.search(r"<orders>\n(.*)\n</orders>", instruction, re.DOTALL)):
        return None
    steps = [line.partition(": ")[2] for line in orders[1].splitlines()]
    needed = [step for step in steps if not step.startswith("No preparation")]
    return f"Before your visit: {' '.join(needed or steps[:1])}"
