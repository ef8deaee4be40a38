"""The solutions to the guide's exercises, as edits to the examples."""

import tempfile
from pathlib import Path
from typing import NamedTuple

from playback import screen

Edits = dict[str, str]  # text that occurs once, and its replacement, in which & is that text


class Exercise(NamedTuple):
    edits: Edits
    run: int | list[str]  # a sample's number, or a command line
    shows: str  # printed with the edits, and not without


def edited(script: Path, edits: Edits) -> str:
    source = script.read_text("utf-8")
    for old, new in edits.items():
        if (found := source.count(old)) != 1:
            raise LookupError(f"{old!r} must occur once in {script.name}, and occurs {found} times")
        source = source.replace(old, new.replace("&", old))
    return source


def solved_screen(script: Path, exercise: Exercise) -> str:
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, script.name)
        copy.write_text(edited(script, exercise.edits), "utf-8")
        return screen(copy, exercise.run)


TECH_AGENT = """tech_agent = Agent(
    name="tech_agent",
    model=MODEL,
    instruction=f"Suggest one step that may fix the customer's problem. {NO_QUESTIONS}",
)
&"""

FETCH_INVOICES = """async def fetch_invoices() -> Lookup:
    await asyncio.sleep(1)
    return Lookup(found="no open invoices")


&"""

SHIPPING_AGENT = """shipping_agent = Agent(
    name="shipping_agent",
    model=MODEL,
    instruction=f"Answer the shipping ticket from the facts that you are given. {NO_QUESTIONS}",
)
&"""

OFFER_REPAIR = """def offer_repair(node_input: Verdict) -> Verdict:
    if not node_input.eligible:
        node_input.reason += ", but we can repair it"
    return node_input


&"""

SIGN_OFF = """    if not draft.endswith("The Shop"):
        feedback.append("End with the words: The Shop")
&"""

UP_TO = """    if decision.up_to:
        amount = min(amount, decision.up_to)
&"""

WRITE_NOTE = """def write_note(node_input: Problem) -> str:
    return f"For the engineer: {len(node_input.tried)} steps failed on: {node_input.ticket}"


&"""

TO_LEGAL = """def to_legal() -> Outcome:
    return hand_over("our legal team must read it")


&"""

LEGAL_ROUTE = """&        if "lawyer" in node_input.lower():
            routing.topic = "legal"
"""

EXERCISES = {
    "01": Exercise(
        {
            'state={"ticket": node_input': '&, "upset": "!!" in node_input',
            "node_input: Details, ticket: str": "&, upset: bool",
            "    # An agent sees": '    if upset:\n        task += " Apologize first."\n&',
        },
        ["My parcel is late!! Where is it?"],
        shows="Apologize first.)",
    ),
    "02": Exercise(
        {
            "KEYWORDS = {\n": '&    "tech": {"broken", "crash", "error"},\n',
            "general_agent = Agent(": TECH_AGENT,
            '"shipping": shipping_agent,\n': '&                "tech": tech_agent,\n',
        },
        ["My charger is broken"],
        shows="tech_agent",
    ),
    "03": Exercise(
        {
            "async def fetch_orders(": FETCH_INVOICES,
            '"fetch_account"]': '"fetch_account", "fetch_invoices"]',
            "fetch_orders, fetch_account": "&, fetch_invoices",
        },
        ["Show my account"],
        shows="; no open invoices",
    ),
    "04": Exercise(
        {
            'Literal["billing", ': '&"shipping", ',
            "general_agent = Agent(": SHIPPING_AGENT,
            "for a product that does not work. ": '&"\n        "Say shipping for a delivery. ',
            '"unsure": classifier_agent,': '"shipping": shipping_agent,\n                &',
            "route_by_label,\n            {\n": '&                "shipping": shipping_agent,\n',
        },
        ["Has the courier been yet?"],
        shows="shipping_agent",
    ),
    "05": Exercise(
        {
            "def no_order(": OFFER_REPAIR,
            "DEFAULT_ROUTE: no_order}),\n": "&        (check_age, offer_repair),\n",
        },
        ["Can I return order 8117?"],
        shows="45 days old, but we can repair it.",
    ),
    "06": Exercise(
        {"    return feedback\n": SIGN_OFF},
        ["My parcel arrived damaged."],
        shows="give_up",
    ),
    "07": Exercise(
        {
            "from pydantic import BaseModel, Field": "&, PositiveInt",
            'unticked to reject.")\n': "&    up_to: PositiveInt | None = None\n",
            '    route = "approved" if': UP_TO,
            '[{"approved": True': '&, "up_to": 120',
        },
        1,
        shows="Refund of $120.00 approved.",
    ),
    "08": Exercise(
        {
            "def ask_customer(": WRITE_NOTE,
            '    return Event(output="escalated", ': (
                "    note = await ctx.run_node(write_note, problem)\n    return Event(output=note, "
            ),
        },
        1,
        shows="For the engineer: 3 steps failed",
    ),
    "09": Exercise(
        {
            "def send_reply(": TO_LEGAL,
            'or "unsure", by="rules")\n': LEGAL_ROUTE,
            '"general": general_specialist,\n': '&                    "legal": to_legal,\n',
            "(billing_specialist, check_refund),\n": "&            (to_legal, send_reply),\n",
        },
        ["Refund my order or you will hear from my lawyer."],
        shows="our legal team must read it",
    ),
}
