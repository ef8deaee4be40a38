"""Refund review: the policy approves a typed request, or a manager decides. There is no model.

Each change of status goes to audit.jsonl, and each outcome to the outbox. It does not pay.

    python refund_review.py --amount 45 --order 8117 --reason "Item defective"
    python refund_review.py --resume ID --approve --by Maria --note "Checked the order"
"""

import json
import sys
from pathlib import Path
from uuid import uuid4

from filelock import AsyncFileLock
from google.adk import Context, Event, Runner, Workflow
from google.adk.apps import App
from google.adk.events import RequestInput
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.adk.workflow import DEFAULT_ROUTE, START, node
from pydantic import ValidationError

from reviews.paperwork import FOLDER, paperwork_for
from reviews.records import SYSTEM, Form, Request, Review, SignedDecision, Status
from reviews.rules import findings, open_review, record
from storefront.sample import sample_shop
from storefront.shop import Shop
from tutorial_kit import (
    ReadAttachments,
    Sample,
    launch,
    own_command,
    quoted,
    show,
    user_message,
    withdrawn,
)
from tutorial_kit.forms import GuardForms, filled_in
from tutorial_kit.resuming import carry_on


def build_workflow(shop: Shop, folder: Path | None = None) -> Workflow:
    """`folder` gets the audit log and the outbox. Without one, they last as long as the shop."""
    papers = paperwork_for(shop, folder)

    @node(rerun_on_resume=True)
    def assess_risk(ctx: Context, node_input: str) -> Event | RequestInput:
        try:
            request = Request.model_validate_json(node_input)
        except ValidationError:  # an amount or an order is never guessed from prose
            question = "To ask for a refund, fill in these fields."
            form = filled_in(ctx, Form, question, answered_by="user")
            if isinstance(form, RequestInput):
                return form
            request = Request(**form.model_dump())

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
        return record(shop, papers, ctx.invocation_id, ctx.user_id, node_input)

    @node(rerun_on_resume=True)
    def human_gate(ctx: Context, node_input: Review) -> Review | RequestInput:
        if withdrawn(ctx):  # not a rejection, which would count against the next request
            return node_input.to("WITHDRAWN", "the customer")

        reason = quoted(node_input.request["reason"])
        question = f"Refund {node_input.detail()}? The reason given: {reason}"
        decision = filled_in(
            ctx,
            SignedDecision,
            f"{question}\n\nFindings: {node_input.note}.",
            answered_by="manager",
            if_withdrawn={"approved": False, "by": "the customer"},
        )
        if isinstance(decision, RequestInput):
            return decision
        status: Status = "APPROVED" if decision.approved else "REJECTED"
        return node_input.to(status, decision.by, decision.note)

    def audit_outcome(ctx: Context, node_input: Review) -> Event:
        """Others may have been approved since the request, so `record` checks the order again."""
        review = record(shop, papers, ctx.invocation_id, ctx.user_id, node_input)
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


async def main(
    *,
    amount: str | None = None,
    reason: str | None = None,
    order: str | None = None,
    folder: Path = FOLDER,
    resume: str | None = None,
    approve: bool = False,
    reject: bool = False,
    by: str = "",
    note: str | None = None,
) -> int:
    misused = (amount or reason or order) if resume else None in (amount, reason)
    if misused or approve + reject > bool(resume):
        sys.exit("Give --amount and --reason, or --resume ID with --approve or --reject.")
    if (approve or reject) and not by.strip():
        sys.exit("Give --by NAME: the audit log needs the name of whoever decides.")
    folder.mkdir(parents=True, exist_ok=True)
    sessions, id_ = SqliteSessionService(str(folder / "paused.db")), resume or uuid4().hex[:12]
    own = app.model_copy(update={"root_agent": build_workflow(sample_shop(), folder)})
    runner = Runner(app=own, session_service=sessions, auto_create_session=True)
    lock = folder / "paused.lock"
    if not resume:
        request = {"id": f"REQ-{id_}", "order_id": order, "amount": amount, "reason": reason}
        first = user_message(json.dumps(request, ensure_ascii=False))
        print(f"run     {id_} (if it is cut short, --resume {id_} finishes it)", flush=True)
        async with AsyncFileLock(lock):  # so that of two requests at once, one sees the other
            async for event in runner.run_async(user_id="alice", session_id=id_, new_message=first):
                show(event)

    answer = {"approved": approve, "by": by, "note": note} if approve or reject else None
    output, too_late = await carry_on(runner, "alice", id_, answer, lock)
    if output is None:
        print("REQUIRES_HUMAN_APPROVAL. To decide, run this with your name (or --reject):")
        where = ["--folder", folder.resolve(), "--resume", id_]
        print(own_command(*where, "--approve", "--by", "NAME"))
        return 0
    status, approver = output["status"], quoted(output["approver"])
    if too_late or (resume and not answer):
        print(f"This was already {status} by {approver}, and that stands.")
    return int(status == "REFUSED" or (too_late and approve != (status == "APPROVED")))


if __name__ == "__main__":
    fresh = FOLDER / f"samples-{uuid4().hex[:6]}"  # earlier reviews would change the outcomes
    yes, no = {"approved": True, "by": "Maria"}, {"approved": False, "by": "Maria"}
    samples = [
        Sample(amount="45", reason="Item defective", order="8117", folder=fresh),
        Sample(amount="750", reason="Urgent refund needed", folder=fresh, answers=[yes]),
        Sample(amount="20", reason="Scratched as well", folder=fresh, answers=[no]),
        Sample(amount="0.001", reason="Rounding", folder=fresh),
    ]
    launch(main, samples)
