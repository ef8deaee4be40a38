"""Checking what a pause declares, when it is asked and not when somebody comes to rely on it."""

from difflib import get_close_matches

from tutorial_kit.pauses import USER, Pause, fault_in
from tutorial_kit.text import UserError

_TERMS = ("answered_by", "deadline_seconds", "at_deadline", "if_withdrawn")
_LONGEST_DEADLINE = 10**9
_NAMES_NOBODY = (
    'it does not say who may answer it. Give it payload={"answered_by": "user"} for the run\'s own '
    'user, or put the name of a role in place of "user". A tool gives the same payload to '
    "`tool_context.request_confirmation`"
)


def mistake_in(pauses: list[Pause]) -> UserError | None:
    for pause in pauses:
        if fault := _misspelt(pause) or _who(pause) or _deadline(pause) or _answers(pause):
            return UserError(f'The pause "{pause.message[:80]}" is refused: {fault}.')
    return None


def _misspelt(pause: Pause) -> str | None:
    """A payload may hold anything else, so only a key that is nearly a missing term is wrong."""
    keys = set(pause.payload) if isinstance(pause.payload, dict) else set()
    missing = [term for term in _TERMS if term not in keys]
    for key in sorted(map(str, keys - set(_TERMS))):
        if meant := get_close_matches(key, missing, cutoff=0.8):
            return f"its payload has `{key}`. If you did not mean `{meant[0]}`, rename it"
    return None


def _who(pause: Pause) -> str | None:
    if not pause.answered_by:
        return _NAMES_NOBODY
    if pause.answered_by != USER and pause.answered_by.strip().lower() == USER:
        return 'write "user" for the run\'s own user, in small letters'
    return None


def _deadline(pause: Pause) -> str | None:
    seconds, answer = pause.declared("deadline_seconds"), pause.declared("at_deadline")
    if seconds is None and answer is None:
        return None
    if not isinstance(seconds, int | float) or not 0 <= seconds <= _LONGEST_DEADLINE:
        return f"`deadline_seconds` must be a number from 0 to {_LONGEST_DEADLINE:,}"
    return "`at_deadline` must hold the answer to use then" if answer is None else None


def _answers(pause: Pause) -> str | None:
    for term in "at_deadline", "if_withdrawn":
        if (answer := pause.declared(term)) is None:
            continue
        if fault := fault_in(answer, pause) if isinstance(answer, dict) else "it is not a dict":
            return f"`{term}` does not fit its schema ({fault})"
    return None
