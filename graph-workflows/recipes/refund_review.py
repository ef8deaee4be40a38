"""Refund review: the policy approves a typed request, or a manager decides. There is no model.

Each change of status goes to audit.jsonl, and each outcome to the outbox. It does not pay.

    python refund_review.py --amount 45 --order 8117 --reason "Item defective"
    python refund_review.py --resume ID --approve --by Maria --note "Checked the order"
    python refund_review.py --resume ID --withdraw
"""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Any
from uuid import uuid4

from google.adk import Context, Event, Workflow
from google.adk.apps import App
from google.adk.events import RequestInput
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.adk.workflow import DEFAULT_ROUTE, START, node
from pydantic import ValidationError

from graph_runs import Person, Refused, Run, Runs
from reviews.paperwork import FOLDER, paperwork_for
from reviews.records import SYSTEM, Form, Origin, Request, Review, SignedDecision, Status
from reviews.rules import amount_fault, findings, open_review, record, what_is_unclear
from storefront.sample import sample_shop
from storefront.shop import Shop
from tutorial_kit import ReadAttachments, Sample, launch, own_command, quoted, show, withdrawn
from tutorial_kit.forms import GuardForms, ask_for, filled_in
from tutorial_kit.pauses import Answer
from tutorial_kit.text import UserError

# What each pause declares: who may answer it, and the answer to use if the customer withdraws.
FOR_THE_CUSTOMER: dict[str, Any] = {"answered_by": "user"}
FOR_A_MANAGER: dict[str, Any] = {
    "answered_by": "manager",
    "if_withdrawn": {"approved": False, "by": "nobody"},
}


def origin(ctx: Context) -> Origin:
    return Origin(run=ctx.invocation_id, session=ctx.session.id, customer=ctx.user_id)


def build_workflow(shop: Shop, folder: Path | None = None) -> Workflow:
    """`folder` gets the audit log and the outbox. Without one, they last as long as the shop."""
    papers = paperwork_for(shop, folder)

    def whole_request(ctx: Context, message: str) -> Request | RequestInput:
        """An amount or an order is never guessed: whatever is unclear gets the form."""
        try:
            request = Request.model_validate_json(message)
        except ValidationError:
            request = Request(amount="", reason="")
            question: str | None = "To ask for a refund, fill in these fields."
        else:
            question = what_is_unclear(shop, ctx.user_id, request)
        if question is None:
            return request

        for answer in ctx.resume_inputs.values():  # a form with an unclear sum is asked again
            if answer.get("amount"):
                question = amount_fault(answer["amount"]) or question
        form = filled_in(ctx, Form, question, FOR_THE_CUSTOMER)
        if isinstance(form, RequestInput):
            return form
        return Request(id=request.id, **form.model_dump())

    @node(rerun_on_resume=True)
    def assess_risk(ctx: Context, node_input: str) -> Event | RequestInput:
        request = whole_request(ctx, node_input)
        if isinstance(request, RequestInput):
            return request

        review = open_review(shop, papers, ctx.user_id, request)
        if review.status == "REFUSED":
            return Event(route="refused", output=review)
        if review.note:  # the policy's doubts
            return Event(route="flagged", output=review)
        return Event(route="automatic", output=review)

    def auto_approve(node_input: Review) -> Review:
        return node_input.to("APPROVED", SYSTEM)

    def investigate_fraud(ctx: Context, node_input: Review) -> Review:
        found = findings(shop, ctx.user_id, node_input)
        return node_input.to("REQUIRES_HUMAN_APPROVAL", None, found)

    def audit(ctx: Context, node_input: Review) -> Review:
        """A crash can repeat this node, so `record` writes each of a run's changes only once."""
        return record(shop, papers, origin(ctx), node_input)

    @node(rerun_on_resume=True)
    def human_gate(ctx: Context, node_input: Review) -> Review | RequestInput:
        if withdrawn(ctx):  # not a rejection, which would count against the next request
            return node_input.to("WITHDRAWN", "the customer")

        reason = quoted(node_input.request["reason"])
        question = f"Refund {node_input.detail()}? The reason given: {reason}"
        question += f"\n\nFindings: {node_input.note}."
        decision = filled_in(ctx, SignedDecision, question, FOR_A_MANAGER)
        if isinstance(decision, RequestInput):
            return decision
        status: Status = "APPROVED" if decision.approved else "REJECTED"
        return node_input.to(status, decision.by, decision.note)

    def audit_outcome(ctx: Context, node_input: Review) -> Event:
        """Others may have been approved since the request, so `record` checks the order again."""
        review = record(shop, papers, origin(ctx), node_input)
        if review.status == "RECEIVED":  # it is no longer one that the policy may approve
            return Event(route="flagged", output=review)
        return Event(route="recorded", output=review)

    def notify(ctx: Context, node_input: Review) -> Event:
        request_id, status = node_input.request["id"], node_input.status
        papers.mail(
            f"{request_id}-{ctx.invocation_id}",  # after a crash, the repeat has the same name
            to=shop.customer(ctx.user_id).email,
            subject=f"Refund request {request_id}: {status.lower()}",
            text=f"Your refund request was {status.lower()}: {node_input.detail()}.\n",
        )
        approver, detail = quoted(node_input.approver or ""), quoted(node_input.detail())
        return Event(message=f"{request_id} {status} by {approver}: {detail}", output=node_input)

    return Workflow(
        name="refund_review",
        edges=[
            (START, assess_risk),
            (
                assess_risk,
                {
                    "automatic": auto_approve,
                    "flagged": investigate_fraud,
                    "refused": audit_outcome,
                },
            ),
            (auto_approve, audit_outcome),
            (investigate_fraud, audit, human_gate, audit_outcome),
            (audit_outcome, {"flagged": investigate_fraud, DEFAULT_ROUTE: notify}),
        ],
    )


root_agent = build_workflow(sample_shop())
app = App(name="refund_review", root_agent=root_agent, plugins=[GuardForms(), ReadAttachments()])


# In a service, these come from the login.
CUSTOMER = Person("alice")
MANAGER = Person("manager", roles=["manager"])
TOO_LATE = "This was already decided, and that stands."


@asynccontextmanager
async def open_runs(folder: Path) -> AsyncIterator[Runs]:
    """`Runs` stores every step, takes one answer to a pause, and finishes a run after a crash."""
    folder.mkdir(parents=True, exist_ok=True)
    filing = app.model_copy(update={"root_agent": build_workflow(sample_shop(), folder)})
    async with Runs(filing, folder / "runs.db", on_event=show) as runs:
        older = folder / "paused.db"  # where earlier versions of this script kept their runs
        if older.exists():
            terms = {"assess_risk": FOR_THE_CUSTOMER, "human_gate": FOR_A_MANAGER}
            await runs.adopt(SqliteSessionService(str(older)), terms)
        yield runs


async def submit(runs: Runs, amount: str, reason: str, order: str | None) -> str:
    request = Request(order_id=order, amount=amount, reason=reason)
    if unclear := what_is_unclear(sample_shop(), CUSTOMER.id, request):
        raise UserError(f"{unclear} Nothing was recorded. Check --amount and --order.")
    run_id = await runs.start(CUSTOMER, request.model_dump_json())
    print(f"run     {run_id}", flush=True)  # the id for --resume
    return run_id


async def decide(runs: Runs, run_id: str, decision: Answer | None) -> None:
    """Give the manager's decision or, if there is none, ask for it at a terminal."""
    for pause in (await runs.read(MANAGER, run_id)).pauses:
        answer = decision or ask_for(pause.schema)
        try:
            if answer:
                await runs.answer(MANAGER, run_id, pause.id, answer)
        except Refused as refusal:
            if refusal.status != HTTPStatus.CONFLICT:
                raise
            print(TOO_LATE)


async def carry_on(runs: Runs, run_id: str, decision: Answer | None, withdraw: bool) -> Run:
    """Take the review as far as it can go."""
    run = await runs.retry(CUSTOMER, run_id)  # if a full disk stopped it, it goes on from there
    if run.status in ("done", "cancelled") and (decision or withdraw):
        print(TOO_LATE)
    elif run.status == "waiting" and withdraw:
        await runs.cancel(CUSTOMER, run_id)
    elif run.status == "waiting":
        await decide(runs, run_id, decision)
    return await runs.wait(CUSTOMER, run_id)


async def name_who_was_overruled(runs: Runs, run: Run) -> None:
    """The limit can refuse what a manager has approved. The outcome then names only the rules."""
    if run.status != "done":
        return
    review = Review.model_validate(run.output)
    if review.status == "REFUSED" and review.previous == "REQUIRES_HUMAN_APPROVAL":
        answered = (await runs.read(MANAGER, run.id)).answered
        if answered and answered[-1].answer:
            name = quoted(answered[-1].answer["by"])
            print(f"This was approved by {name}, but {quoted(review.detail())}.")


def report(run: Run, folder: Path, wanted: Status | None) -> int:
    """Say how the review stands. Returns 1 if it was refused, or did not end as wanted."""
    resume = ["--folder", folder.resolve(), "--resume", run.id]
    if run.status == "failed":
        sys.exit(f"{run.error}\nMend that, and then run: {own_command(*resume)}")
    if run.status == "waiting":
        print("REQUIRES_HUMAN_APPROVAL. To decide, run this with your name (or --reject):")
        print(own_command(*resume, "--approve", "--by", "NAME"))
        return 0

    status, approver = run.output["status"], quoted(run.output["approver"])
    print(f"outcome {status} by {approver}")
    if status == "REFUSED" or (wanted and status != wanted):
        return 1
    return 0


def outcome_wanted(approve: bool, reject: bool, withdraw: bool, by: str) -> Status | None:
    flags: dict[Status, bool] = {"APPROVED": approve, "REJECTED": reject, "WITHDRAWN": withdraw}
    chosen = [status for status, is_given in flags.items() if is_given]
    if len(chosen) > 1:
        sys.exit("Give --approve, --reject or --withdraw, and only one of them.")
    if (approve or reject) and not by.strip():
        sys.exit("Give --by NAME: the audit log needs the name of whoever decides.")
    return chosen[0] if chosen else None


async def main(
    *,
    amount: str | None = None,
    reason: str | None = None,
    order: str | None = None,
    folder: Path = FOLDER,
    resume: str | None = None,
    approve: bool = False,
    reject: bool = False,
    withdraw: bool = False,
    by: str = "",
    note: str | None = None,
) -> int:
    wanted = outcome_wanted(approve, reject, withdraw, by)
    is_new_request = None not in (amount, reason) and not resume and not wanted
    is_old_request = resume and not any([amount, reason, order])
    if not is_new_request and not is_old_request:
        sys.exit("Give --amount and --reason, or --resume ID with --approve or --reject.")

    decision = None
    if wanted in ("APPROVED", "REJECTED"):
        decision = {"approved": approve, "by": by, "note": note}
    async with open_runs(folder) as runs:
        run_id = resume or await submit(runs, amount or "", reason or "", order)
        run = await carry_on(runs, run_id, decision, withdraw)
        await name_who_was_overruled(runs, run)
    return report(run, folder, wanted)


if __name__ == "__main__":
    fresh = FOLDER / f"samples-{uuid4().hex[:6]}"  # earlier reviews would change the outcomes
    yes, no = {"approved": True, "by": "Maria"}, {"approved": False, "by": "Maria"}
    samples = [
        Sample(amount="45", reason="Item defective", order="8117", folder=fresh),
        Sample(amount="750", reason="Dead screen", order="8492", folder=fresh, answers=[yes]),
        Sample(amount="20", reason="Scratched too", order="8492", folder=fresh, answers=[no]),
        Sample(amount="49,90", reason="Still faulty", order="8117", folder=fresh),
    ]
    launch(main, samples, has_model=False)
