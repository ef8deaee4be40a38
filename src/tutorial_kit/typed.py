"""What typed words mean during a pause, and what to say to somebody who has to wait.

No sentence is interpreted. A word counts only if it is the whole message.
"""

from collections.abc import Sequence
from typing import Any

from .pauses import USER, Answer, Pause

_YES_OR_NO = {"yes": True, "no": False}
_WITHDRAW = ("withdraw", "cancel")


def _word(text: str) -> str:
    return text.strip().rstrip(".!").lower()


def is_withdrawal(text: str) -> bool:
    return _word(text) in _WITHDRAW


def withdrawal_words(asked: Sequence[Pause]) -> list[str]:
    """After "Cancel order 8493?", the word "cancel" may mean yes, so it withdraws nothing."""
    return [word for word in _WITHDRAW if not any(word in p.message.lower() for p in asked)]


def is_ambiguous(text: str, asked: Sequence[Pause]) -> bool:
    return is_withdrawal(text) and _word(text) not in withdrawal_words(asked)


def is_prose(text: str) -> bool:
    """Whether only a pause that takes free text could make anything of these words."""
    return not (is_withdrawal(text) or is_yes_or_no(text) or text.strip().isdecimal())


def is_yes_or_no(text: str) -> bool:
    return _word(text) in _YES_OR_NO


def _only_field(pause: Pause) -> tuple[str, set[Any]]:
    """The name and types of the one value that a pause needs. No types, if it needs several."""
    name, schema = "result", pause.schema  # ADK's name for an answer that has no fields
    if fields := schema.get("properties"):
        needed = schema.get("required") or list(fields)
        if len(needed) > 1:
            return "", set()
        name, schema = needed[0], fields.get(needed[0], {})
    if reference := schema.get("$ref"):  # how pydantic writes an Enum
        schema = pause.schema.get("$defs", {}).get(reference.rpartition("/")[2], {})
    kinds = {str(choice.get("type", "string")) for choice in schema.get("anyOf", [schema])}
    return name, kinds - {"null"}


def typed_answer(text: str, pause: Pause) -> Answer | None:
    """The answer that these words give, if any. The caller checks who may answer the pause."""
    name, kinds = _only_field(pause)
    if kinds == {"boolean"} and is_yes_or_no(text):
        return {name: _YES_OR_NO[_word(text)]}
    if "string" in kinds and text.strip():
        return {name: text.strip()}
    if kinds & {"integer", "number"} and text.strip().isdecimal() and len(text) < 100:
        return {name: int(text)}
    return None


def _how_to_answer(pause: Pause) -> str:
    kinds = _only_field(pause)[1]
    if kinds == {"boolean"}:
        return 'Type "yes" or "no", with no other words.'
    if "string" in kinds:
        return "Type your answer."
    if kinds & {"integer", "number"}:
        return "Type a whole number, with no other words."
    return f"Please answer in its form. {_RELOAD}"


_RELOAD = "If you are in a browser and the form has gone, reload the page."


def reminder(waiting: Sequence[Pause]) -> str:
    """Who must answer, and how. Only a question that is the user's own is repeated."""
    own = [pause for pause in waiting if pause.answered_by == USER]
    others = {pause.answered_by: None for pause in waiting if pause.answered_by != USER}
    lines = []
    if own:
        lines += [f"Still waiting for an answer to this: {own[0].message}", _how_to_answer(own[0])]
    for role in others:
        if role:
            lines.append(f"Still waiting for an answer from the {role}, who has a form for it.")
        else:
            lines.append("Still waiting for an answer in the form.")
    if others:
        lines.append(f"Words typed here cannot answer that. {_RELOAD}")
    if words := withdrawal_words(own):
        lines.append(f'To drop your request and start over, type "{words[0]}".')
    return "\n\n".join(lines)
