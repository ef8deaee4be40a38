"""Human in the loop: a large refund pauses until a manager answers, even from a new process.

Use it when a person must decide. At a terminal the script asks you. Anywhere else it
leaves the run paused in SQLite and prints the command that resumes it.

    python 07_hitl.py 'Please refund $150'
"""

import sys
from argparse import ArgumentParser
from decimal import Decimal
from pathlib import Path
from uuid import uuid4

from google.adk import Context, Event, Runner, Workflow
from google.adk.events import RequestInput
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.adk.workflow import DEFAULT_ROUTE, START, node
from google.genai import types
from pydantic import BaseModel

from storefront.money import UnclearAmount, dollars, read_amount
from storefront.policy import AUTO_LIMIT
from storefront.wording import may_want_refund, plainly_asks
from tutorial_kit import Sample, add_decision_options, ask, launch, own_command, show, user_message

DB = "07_hitl.db"


class Decision(BaseModel):
    approved: bool
    note: str | None = None


class Refund(BaseModel):
    amount: Decimal
    note: str | None = None


@node(rerun_on_resume=True)  # runs once to ask and again with the answer, so it has no effects
def check_refund(ctx: Context, node_input: str) -> Event | RequestInput:
    try:
        amount = read_amount(node_input)
    except UnclearAmount as unclear:
        return Event(route="unclear", output=str(unclear))
    if not may_want_refund(node_input):
        return Event(route="unclear", output="your message does not ask for one")
    if amount <= AUTO_LIMIT and plainly_asks(node_input):
        return Event(route="approved", output=Refund(amount=amount))
    # The answer is tied to this run. An "approved" flag in state would cover later refunds too.
    pause_id = f"approve-{ctx.invocation_id}"
    if pause_id not in ctx.resume_inputs:
        question = f"Refund {dollars(amount)}?"
        return RequestInput(interrupt_id=pause_id, message=question, response_schema=Decision)
    decision = Decision.model_validate(ctx.resume_inputs[pause_id])
    route = "approved" if decision.approved else "rejected"
    return Event(route=route, output=Refund(amount=amount, note=decision.note))


def process_approved(node_input: Refund) -> Event:
    """Pay here, with `ctx.invocation_id` as the idempotency key, as example 09 does."""
    return Event(message=f"Refund of {dollars(node_input.amount)} approved.")


def process_rejected(node_input: Refund) -> Event:
    return Event(message=f"Refund of {dollars(node_input.amount)} rejected.")


def ask_customer(node_input: str) -> Event:
    return Event(message=f"What refund do you want, in dollars? We ask because {node_input}.")


root_agent = Workflow(
    name="hitl_workflow",
    edges=[
        (START, check_refund),
        (
            check_refund,
            {
                "approved": process_approved,
                "rejected": process_rejected,
                DEFAULT_ROUTE: ask_customer,
            },
        ),
    ],
)


def resume_message(pause: Event, decision: Decision) -> types.Content:
    """Only this resumes a pause: plain text would start a second run."""
    # Take a validated Decision. ADK stores a malformed answer, and the pause is then lost.
    response = types.FunctionResponse(
        id=pause.get_function_calls()[0].id,
        name="adk_request_input",
        response=decision.model_dump(),
    )
    return types.Content(role="user", parts=[types.Part(function_response=response)])


async def main(
    ticket: str | None,
    db: str = DB,
    resume: str | None = None,
    approve: bool | None = None,
    note: str | None = None,
) -> None:
    sessions = SqliteSessionService(db)
    runner = Runner(
        node=root_agent, app_name="hitl", session_service=sessions, auto_create_session=True
    )
    session_id = resume or uuid4().hex[:12]

    async def run(message: types.Content) -> Event:
        async for event in runner.run_async(
            user_id="alice", session_id=session_id, new_message=message
        ):
            show(event)
        return event

    if ticket and not resume and approve is None:
        last = await run(user_message(ticket))
        if answer := ask(last):
            await run(resume_message(last, Decision(**answer)))
        elif last.long_running_tool_ids:
            print("Paused. To approve, run this. To reject, put --reject for --approve.")
            print(own_command("--db", Path(db).resolve(), "--resume", session_id, "--approve"))
    elif resume and approve is not None and not ticket:
        session = await sessions.get_session(app_name="hitl", user_id="alice", session_id=resume)
        if not session or not session.events[-1].long_running_tool_ids:
            sys.exit("Nothing is waiting under that id: it is unknown, or already decided.")
        await run(resume_message(session.events[-1], Decision(approved=approve, note=note)))
    else:
        sys.exit("Give either a ticket, or --resume ID with --approve or --reject.")


if __name__ == "__main__":
    parser = ArgumentParser()
    parser.add_argument("ticket", nargs="?", help="your own text")
    parser.add_argument("--db", default=DB, help="where paused runs are kept")
    add_decision_options(parser)
    samples: list[str | Sample] = [
        "Please refund $45.",
        Sample("I need a refund of $150.", answers=[{"approved": True}]),
        Sample("Refund me $9,000.", answers=[{"approved": False, "note": "No such purchase."}]),
        "I want a refund!",
    ]
    launch(main, samples, parser)
