"""The graph that the HTTP service runs: advice, then a question for the customer and one for staff.

It holds no lock, timer or recovery code. Each pause declares who answers it, and until when.
"""

from google.adk import Agent, Event, Workflow
from google.adk.apps import App
from google.adk.events import RequestInput
from google.adk.workflow import START
from pydantic import BaseModel

from tutorial_kit import MODEL, GuardPauses, HideDrafts


class Booking(BaseModel, extra="forbid"):
    book: bool
    urgent: bool = False


class Dispatch(BaseModel, extra="forbid"):
    today: bool


note_taker = Agent(
    name="note_taker",
    model=MODEL,
    instruction="Write a short internal note on the customer's fault, for our adviser.",
)
adviser = Agent(
    name="adviser",
    model=MODEL,
    instruction=(
        "You are sent a customer's messages, and then a colleague's internal note. Tell the "
        "customer one step to try. Do not quote the note."
    ),
    include_contents="default",  # without this, it would be sent the note alone
)


def offer_visit() -> RequestInput:
    return RequestInput(
        message="Shall we book an engineer's visit? Set `urgent` to ask for one today.",
        response_schema=Booking,
        payload={"answered_by": "user"},
    )


def book_visit(node_input: Booking) -> Event:
    """Book here. A crash can repeat a node, so use `ctx.invocation_id` as the idempotency key."""
    if not node_input.book:
        return Event(message="No visit is booked.", route="done")
    route = "urgent" if node_input.urgent else "done"
    return Event(message="Your visit is booked.", route=route)


def ask_dispatcher() -> RequestInput:
    return RequestInput(
        message="A customer asks for an urgent visit. Can an engineer go today?",
        response_schema=Dispatch,
        payload={
            "answered_by": "dispatcher",
            "deadline_seconds": 3600,
            "at_deadline": {"today": False},  # silence is never a yes
            "if_withdrawn": {"today": False},
        },
    )


def tell_customer(node_input: Dispatch) -> Event:
    if node_input.today:
        return Event(message="An engineer is coming today.")
    return Event(message="Your visit will not be today. It stays as booked.")


def finish() -> str:
    """ADK has no END, and it warns about a route that leads nowhere."""
    return "no dispatcher was needed"


root_agent = Workflow(
    name="visits",
    edges=[
        (START, note_taker, adviser, offer_visit, book_visit),
        (book_visit, {"urgent": ask_dispatcher, "done": finish}),
        (ask_dispatcher, tell_customer),
    ],
)
# A client is sent the text of every event, so the note has to be hidden.
app = App(name="service", root_agent=root_agent, plugins=[GuardPauses(), HideDrafts(note_taker)])
