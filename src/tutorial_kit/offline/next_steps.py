"""Rules for the agents of the next steps."""

import re
from collections.abc import Callable

from google.genai import types

from ..model.exchange import Sent
from .tickets import remedy, strings_in, ticket_in


def _use_a_tool(sent: Sent) -> object:
    """Call the one tool that the ticket's words point to, and then repeat what it said."""
    if results := [r for p in sent.contents[-1].parts or [] if (r := p.function_response)]:
        return _repeat(results[-1].response or {})
    ticket = ticket_in(sent)
    calls: dict[str, dict[str, str]] = {}  # the likeliest first
    if number := re.search(r"\d+", ticket):
        name = "cancel_order" if re.search(r"\bcancel", ticket, re.I) else "track_parcel"
        calls[name] = {"number": number[0]}
    calls |= {"search_help": {"question": ticket}, "list_orders": {}}
    for name, arguments in calls.items():
        if name in sent.tools:
            return types.Part.from_function_call(name=name, args=arguments)
    return "I have no tool for that."


def _repeat(result: dict[str, object]) -> str:
    if "error" in result:
        return f"That was not done. {result['error']}"
    said = result.get("structuredContent", result)  # as an MCP server wraps it
    if isinstance(said, dict) and "result" not in said:
        return " ".join(f"Order {number}: {status}." for number, status in said.items())
    return " ".join(strings_in(said))


def _advise(sent: Sent) -> str:
    return f"Please try this first. {remedy(ticket_in(sent))}"


RULES: dict[str, Callable[[Sent], object]] = {
    "order_assistant": _use_a_tool,
    "librarian": _use_a_tool,
    "digester": lambda sent: f"Customers wrote: {'; '.join(strings_in(sent.input))}",
    "note_taker": lambda sent: f"Internal note. Fault reported: {ticket_in(sent)}",
    "adviser": _advise,
}
