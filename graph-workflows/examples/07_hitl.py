"""Human in the loop: a refund pauses until a manager answers, even from a new process.

Use it when a person must decide. A node asks a question, ADK stores it, and the run stops.
Later, a message with the answer makes the run go on from that node. Section 07 of the
guide starts with a smaller program that does only that.

At a terminal the script asks you. Anywhere else it leaves the run paused in SQLite, and
prints the command that resumes it.

    python 07_hitl.py 'Please refund $150'
    python 07_hitl.py --resume ID --approve --note "Checked the order"
"""

import re
import sys
from decimal import Decimal
from pathlib import Path
from uuid import uuid4

from google.adk import Context, Event, Runner, Workflow
from google.adk.apps import App
from google.adk.events import RequestInput
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.adk.workflow import DEFAULT_ROUTE, START, node
from google.genai import types
from pydantic import BaseModel, Field

from tutorial_kit import (
    GuardPauses,
    Sample,
    ask,
    dollars_in,
    launch,
    own_command,
    quoted,
    show,
    user_message,
)

USER = "alice"
AUTO_LIMIT = Decimal(100)


class Decision(BaseModel):
    approved: bool = Field(description="Tick to pay the refund. Leave it unticked to reject.")
    note: str | None = None


class Refund(BaseModel):
    amount: Decimal
    note: str | None = None


def needs_manager(ticket: str, amount: Decimal) -> bool:
    """A small, bare "Refund $45" needs none. More words could be a condition or a retraction."""
    words = " ".join(ticket.lower().split())
    is_bare = re.fullmatch(r"(please refund |refund )?\$\d*\.?\d+[.!]?", words)
    return amount > AUTO_LIMIT or not is_bare


# If this node pauses, it runs twice: once to ask, and again from the top when the answer arrives.
@node(rerun_on_resume=True)
def check_refund(ctx: Context, node_input: str) -> Event | RequestInput:
    amount = dollars_in(node_input)
    if amount is None:
        return Event(route="unclear")

    # The id is new for each run, so that one answer covers one refund.
    pause_id = f"approve-{ctx.invocation_id}"

    if pause_id not in ctx.resume_inputs:  # the first time: there is no answer yet
        if not needs_manager(node_input, amount):
            return Event(route="approved", output=Refund(amount=amount))
        return RequestInput(  # returning this pauses the run
            interrupt_id=pause_id,
            message=f"Refund ${amount:,.2f}? The customer wrote: {quoted(node_input)}",
            response_schema=Decision,
            # With this, GuardPauses stops typed words from answering. Only a server with a
            # login can check who fills in the form: see docs/service.md.
            payload={"answered_by": "manager"},
        )

    # The second time: the manager has answered.
    decision = Decision.model_validate(ctx.resume_inputs[pause_id])
    route = "approved" if decision.approved else "rejected"
    return Event(route=route, output=Refund(amount=amount, note=decision.note))


def process_approved(node_input: Refund) -> Event:
    """Pay here. A crash can repeat this node, so use `ctx.invocation_id` as the idempotency key."""
    return Event(message=f"Refund of ${node_input.amount:,.2f} approved.")


def process_rejected(node_input: Refund) -> Event:
    return Event(message=f"Refund of ${node_input.amount:,.2f} rejected.")


def ask_customer() -> Event:
    return Event(message="How much should we refund? Please name one amount in dollars.")


root_agent = Workflow(
    name="hitl_workflow",
    edges=[
        (START, check_refund),
        (
            check_refund,
            {
                "approved": process_approved,
                "rejected": process_rejected,
                DEFAULT_ROUTE: ask_customer,  # any other route, such as "unclear"
            },
        ),
    ],
)

# Without the plugin, text sent during the pause would start a second refund.
app = App(name="hitl", root_agent=root_agent, plugins=[GuardPauses()])


async def stored_events(runner: Runner, session_id: str) -> list[Event]:
    sessions = runner.session_service
    session = await sessions.get_session(app_name=app.name, user_id=USER, session_id=session_id)
    return session.events if session else []


def open_pause(events: list[Event]) -> str | None:
    """The id of a pause that has no answer yet. It need not be in the last event."""
    waiting: set[str | None] = set()
    for event in events:
        # ADK stores a pause as a long-running function call, and its answer as the response.
        waiting.update(event.long_running_tool_ids or [])
        for answer in event.get_function_responses():
            waiting.discard(answer.id)
    return waiting.pop() if waiting else None


def stored_decision(events: list[Event]) -> Decision | None:
    for event in events:
        for answer in event.get_function_responses():
            # In a chat the customer can withdraw the request, and that answer decides nothing.
            if answer.response and "approved" in answer.response:
                return Decision.model_validate(answer.response)
    return None


async def start(runner: Runner, ticket: str, db: Path) -> None:
    """Run a ticket in a session of its own, until it ends or pauses."""
    session_id = uuid4().hex[:12]
    message = user_message(ticket)
    async for event in runner.run_async(user_id=USER, session_id=session_id, new_message=message):
        show(event)

    events = await stored_events(runner, session_id)
    if open_pause(events) is None:
        return
    answer = ask(events)  # None if nobody is at the terminal
    if answer:
        await decide(runner, session_id, Decision.model_validate(answer))
    else:
        print("Paused. To approve, run this. To reject, put --reject for --approve.")
        print(own_command("--db", db.resolve(), "--resume", session_id, "--approve"))


async def decide(runner: Runner, session_id: str, decision: Decision) -> None:
    """Resume a paused run, with a message that holds the pause's id and the answer."""
    pause_id = open_pause(await stored_events(runner, session_id))
    if pause_id is None:
        await finish(runner, session_id, decision)
        return

    # "adk_request_input" is ADK's name for the function call that stands for a RequestInput.
    answer = types.FunctionResponse(
        id=pause_id, name="adk_request_input", response=decision.model_dump()
    )
    message = types.Content(role="user", parts=[types.Part(function_response=answer)])
    async for event in runner.run_async(user_id=USER, session_id=session_id, new_message=message):
        show(event)


async def finish(runner: Runner, session_id: str, late_decision: Decision) -> None:
    """An earlier answer stands, but a crash may have stopped its run. Take that run to its end."""
    events = await stored_events(runner, session_id)
    first_decision = stored_decision(events)
    if first_decision is None:
        sys.exit("Nothing is waiting under that id.")

    # Given a run's invocation id and no message, ADK skips the nodes whose results it has stored.
    invocation_id = events[0].invocation_id  # the session holds this one run
    async for event in runner.run_async(
        user_id=USER, session_id=session_id, invocation_id=invocation_id
    ):
        show(event)

    outcome = "approved" if first_decision.approved else "rejected"
    print(f"This refund was already {outcome}, and that stands.")
    if first_decision.approved != late_decision.approved:
        sys.exit(1)


async def main(
    ticket: str | None = None,
    *,
    db: Path = Path("07_hitl.db"),
    resume: str | None = None,
    approve: bool = False,
    reject: bool = False,
    note: str | None = None,
) -> None:
    sessions = SqliteSessionService(str(db))  # a file, so that a pause outlives this process
    runner = Runner(app=app, session_service=sessions, auto_create_session=True)
    if ticket and not (resume or approve or reject):
        await start(runner, ticket, db)
    elif resume and not ticket and approve != reject:
        await decide(runner, resume, Decision(approved=approve, note=note))
    else:
        sys.exit("Give either a ticket, or --resume ID with --approve or --reject.")


if __name__ == "__main__":
    launch(
        main,
        samples=[
            "Please refund $45.",
            Sample("I need a refund of $150.", answers=[{"approved": True}]),
            Sample("Refund $20. Never mind, I found it!", answers=[{"approved": False}]),
            "I want a refund!",
        ],
    )
