"""Rules for the agents of examples 01 to 08. They read an input's values, never its field names."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from ..model.exchange import Sent

_CUES = {
    "billing": r"bill|invoice|refund|charged|fees?\b|pay|receipt|money|\$|owe\b|cost",
    "shipping": r"ship|deliver|parcel|package|track|arriv|courier",
    "tech": r"crash|freez|froze|error|pass ?word|log ?in|sign ?in|broken|bug|turn on|sync|wi-?fi"
    r"|browser|stopped working|won.t (?:load|start|charge)",
}
_NO_ANSWER = ("unclear", "unknown", "other", "general", "neutral", "none")
_NEXT_STEP = {
    "billing": "Your invoices are listed under Billing in your account.",
    "shipping": "The tracking link is in your dispatch e-mail.",
}
_REMEDIES = {
    r"pass ?(?:word|code)|log ?in|sign ?in|locked": [
        "Use the Forgot password link on the sign-in page.",
        "Sign in from a private browser window.",
    ],
    r"wi-?fi|connect|sync|network|internet": ["Switch Wi-Fi off and on again."],
    r"upload|photo": ["Try again with one small file."],
    r"crash|freez|froze|slow|error": ["Install the latest version.", "Clear the app's cache."],
    "": ["Restart the device.", "Check for updates.", "Reinstall the app."],
}


def strings_in(data: Any) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for value in data.values() if isinstance(data, dict) else data:
            yield from strings_in(value)


def ticket_in(sent: Sent) -> str:
    """The customer's words: the whole input, or the first text in it."""
    return next(strings_in(sent.input), "")


def label(text: str, labels: list[Any]) -> Any:
    """The label with the most cues. On a tie, or with none, the one that means "cannot tell"."""
    cues = {name: _CUES.get(name) or rf"{re.escape(str(name))}\b" for name in labels}
    votes = {name: len(re.findall(rf"(?<!\w)(?:{cue})", text, re.I)) for name, cue in cues.items()}
    leaders = [name for name in labels if votes[name] == max(votes.values())]
    if len(leaders) == 1:
        return leaders[0]
    by_word = {str(name).lower(): name for name in labels}
    return next((by_word[word] for word in _NO_ANSWER if word in by_word), labels[-1])


def remedy(ticket: str, told: str = "") -> str | None:
    """A step for the ticket's symptom that is not in `told` yet."""
    matching = (steps for cue, steps in _REMEDIES.items() if re.search(cue, ticket, re.I))
    return next((step for steps in matching for step in steps if step not in told), None)


def _quote(ticket: str) -> str:
    text = " ".join(ticket.split())
    gist = text if len(text) <= 80 else text[:77].rsplit(" ", 1)[0] + "..."
    return f'You wrote: "{gist}"'


def _answer(ticket: str, topic: str | None = None) -> str:
    topic = topic or label(ticket, [*_CUES, "general"])
    step = remedy(ticket) if topic == "tech" else _NEXT_STEP.get(topic)
    return f"{_quote(ticket)} {step or 'Our help pages cover bills, deliveries and faults.'}"


def _summarize(sent: Sent) -> str:
    """Example 01 sends a task and then the ticket. The reply repeats the task."""
    *task, ticket = list(strings_in(sent.input))[:2] or [""]
    return f"{_answer(ticket)} (Task: {task[0]})" if task else _answer(ticket)


def _draft(sent: Sent) -> str:
    """The first draft quotes the customer, faults and all. A later one drops the quotation."""
    ticket, *review = list(strings_in(sent.input)) or [""]
    quote = "" if review else f" {_quote(ticket)}"
    return f"We are sorry about this.{quote} Our help pages explain how returns and repairs work."


RULES: dict[str, Callable[[Sent], object]] = {
    "summarize_agent": _summarize,
    "billing_agent": lambda sent: _answer(ticket_in(sent), "billing"),
    "shipping_agent": lambda sent: _answer(ticket_in(sent), "shipping"),
    "tech_agent": lambda sent: _answer(ticket_in(sent), "tech"),
    "general_agent": lambda sent: _answer(ticket_in(sent)),
    "drafter": _draft,
}
