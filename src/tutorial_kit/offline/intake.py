"""Rules for lab intake's agents."""

import re
from collections.abc import Callable
from itertools import dropwhile, takewhile

from google.genai import types

from ..model.exchange import Sent

_DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
_PHONE = re.compile(r"\+?\(?\d(?:[ (),.\u2010-\u2015/-]{0,3}\d){6,14}")
_DATE = re.compile(r"\b(?:\d\d?[/.-]\d\d?[/.-]\d{4}|\d{4}-\d\d-\d\d)\b")
_WORD = r"[^\W\d_]+(?:(?:['’‘´]| ?[\u2010-\u2015-] ?)[^\W\d_]+)*"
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
            turn = " ".join(words_so_far[-5:])
        if name := _name_in(turn):
            found["name"] = name
    return found


def _check_in(sent: Sent) -> str | types.Part:
    found = identify(sent.texts)
    labels = {"name": "full name", "phone_number": "phone number"}
    missing = [label for field, label in labels.items() if field not in found]
    if missing:
        return f"Please tell me your {' and '.join(missing)}."
    return types.Part.from_function_call(name="finish_task", args=found)


def _name_in(turn: str) -> str | None:
    """Two to five words after "I am" or the like, or standing alone."""
    turn = re.sub(r"(?i)\b(mr|mrs|ms|dr|\w)\.", r"\1", turn)
    for text in re.split(r"[;.!?]", _INTRODUCTION.sub(";", turn)):
        words = list(dropwhile(_GREETING.fullmatch, re.findall(_WORD, text)))
        name = list(takewhile(lambda word: not _NOT_A_NAME.fullmatch(word), words))
        if 2 <= len(name) <= 5 and all(map(_AFTER_A_NAME.fullmatch, words[len(name) :][:1])):
            # As it was spelt, so that "Doe, Jane" keeps its comma.
            spelt = re.search(r"\W+".join(map(re.escape, name)), text)
            return spelt[0] if spelt else " ".join(name)
    return None


def _close(sent: Sent) -> str:
    orders = sent.instruction.partition("<orders>\n")[2].partition("\n</orders>")[0]
    tests = "tests" if orders.count("\n") else "test"
    return f"Thank you for checking in, and all the best for your {tests}."


RULES: dict[str, Callable[[Sent], object]] = {
    "intake_agent": _check_in,
    "generate_instruction": _close,
}
