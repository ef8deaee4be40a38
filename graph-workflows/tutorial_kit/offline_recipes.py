"""The offline model's rules for the recipes: links to mend, and patients to identify."""

import posixpath
import re
from difflib import SequenceMatcher
from itertools import dropwhile, takewhile
from typing import Any
from urllib.parse import unquote

_DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
_PHONE = re.compile(r"\+?\(?\d(?:[ (),.\u2010-\u2015/-]{0,3}\d){6,14}")
_DATE = re.compile(r"\b(?:\d\d?[/.-]\d\d?[/.-]\d{4}|\d{4}-\d\d-\d\d)\b")
_WORD = r"[^\W\d_]+(?:['’‘´-][^\W\d_]+)*"
_INTRODUCTION = re.compile(r"\b(?:name is|name's|i am|i'm|im|this is|it'?s|it is)\s|:", re.I)
_GREETING = re.compile(r"(?i)hi|hello|hey|there|good|morning|afternoon|evening|sorry|yes|ok|and")
_AFTER_A_NAME = re.compile(
    r"(?i)and|at|on|for|my|here|(?:tele)?phone|tel|number|mobile|cell|call|you|i|dob|born|speaking"
)
_NOT_A_NAME = re.compile(
    rf"{_AFTER_A_NAME.pattern}|{_GREETING.pattern[4:]}|a|an|the|in|to|of|with|from|is|it|am|me|no"
    r"|not|okay|sure|please|thanks?|name|blood|work|tests?|labs?|orders?|what|why|how|do|can|need"
    r"|late|today|fasting|feeling|just|patient|help"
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


def identify(turns: list[str]) -> dict[str, str]:
    """The name and phone number, as far as the turns give them."""
    found, words_so_far = {}, []
    for turn in turns:
        for digit, word in enumerate(_DIGITS):
            turn = re.sub(rf"\b{word}\b", str(digit), turn, flags=re.IGNORECASE)
        turn = re.sub(r"(?i)\b(?:my )?(?:first|last|sur) ?name(?: is|:)?", "", _DATE.sub(";", turn))
        if phone := _PHONE.search(turn):
            found["phone_number"] = phone[0]
        turn = _PHONE.sub(";", turn.replace("’", "'"))
        if re.fullmatch(_WORD, word := turn.strip(" .;,")) and not _NOT_A_NAME.fullmatch(word):
            words_so_far.append(word)  # a name given one word to a turn
            turn = " ".join(words_so_far[-2:])
        if name := _name_in(turn):
            found["name"] = name
    return found


def ask_for_the_rest(found: dict[str, str]) -> str | None:
    labels = {"name": "full name", "phone_number": "phone number"}
    missing = [label for field, label in labels.items() if field not in found]
    return f"Please tell me your {' and '.join(missing)}." if missing else None


def _name_in(turn: str) -> str | None:
    """Two to five words after "I am" or the like, or standing alone."""
    turn = re.sub(r"(?i)\b(mr|mrs|ms|dr|\w)\.", r"\1", turn)
    for text in re.split(r"[;.!?]", _INTRODUCTION.sub(";", turn)):
        words = list(dropwhile(_GREETING.fullmatch, re.findall(_WORD, text)))
        name = list(takewhile(lambda word: not _NOT_A_NAME.fullmatch(word), words))
        if 2 <= len(name) <= 5 and all(map(_AFTER_A_NAME.fullmatch, words[len(name) :][:1])):
            return " ".join(name)
    return None


def word_orders(instruction: str) -> str | None:
    if not (orders := re.search(r"<orders>\n(.*)\n</orders>", instruction, re.DOTALL)):
        return None
    steps = [line.partition(": ")[2] for line in orders[1].splitlines()]
    needed = [step for step in steps if not step.startswith("No preparation")]
    return f"Before your visit: {' '.join(needed or steps[:1])}"
