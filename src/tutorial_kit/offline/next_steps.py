"""Rules for the agents of the next steps."""

import re
from collections.abc import Callable

from google.genai import types

from ..model.exchange import Sent
from .tickets import remedy, strings_in, ticket_in


def _use_a_tool(sent: Sent) -> object:
    """Call the tool that the ticket points to, once for each order, and repeat the results."""
    parts = (part for content in sent.contents for part in content.parts or [])
    results = [result.response or {} for part in parts if (result := part.function_response)]
    calls = _calls_for(ticket_in(sent), sent)
    if len(results) < len(calls):
        return calls[len(results)]
    return " ".join(map(_repeat, results)) or "I have no tool for that."


def _calls_for(ticket: str, sent: Sent) -> list[types.Part]:
    numbers = list(dict.fromkeys(re.findall(r"\d+", ticket)))[:5]
    by_number = "cancel_order" if re.search(r"\bcancel", ticket, re.I) else "track_parcel"
    choices: dict[str, list[dict[str, str]]] = {  # the likeliest first
        by_number: [{"number": number} for number in numbers],
        "search_help": [{"question": ticket}],
        "list_orders": [{}],
    }
    for name, calls in choices.items():
        if calls and name in sent.tools:
            return [types.Part.from_function_call(name=name, args=args) for args in calls]
    return []


def _repeat(result: dict[str, object]) -> str:
    if "error" in result:
        return str(result["error"])
    said = result.get("structuredContent", result)  # as an MCP server wraps it
    if isinstance(said, dict) and "result" not in said:
        return " ".join(f"Order {number}: {status}." for number, status in said.items())
    return " ".join(strings_in(said))


def _advise(sent: Sent) -> str:
    return f"Please try this first. {remedy(ticket_in(sent))}"


RULES: dict[str, Callable[[Sent], object]] = {
    "order_assistant": _use_a_tool,
    "librarian": _use_a_tool,
    "note_taker": lambda sent: f"Internal note. Fault reported: {ticket_in(sent)}",
    "adviser": _advise,
}
