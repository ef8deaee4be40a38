"""The transactions that people ask for. Each returns the run that the worker should now take up."""

import json
import time
from uuid import uuid4

from tutorial_kit.pauses import WITHDRAWN, Answer, fault_in

from . import rows
from .database import Row, Transaction
from .records import Person, Refused
from .views import NO_SUCH_RUN, visible

_TOO_LATE = "This pause's deadline has passed."


def start(
    db: Transaction,
    person: Person,
    message: str,
    key: str | None,
    after: str | None,
    limit: int,
    worker: int,
) -> tuple[str, bool]:
    """The run's id, and whether it is new and first in line."""
    db.lock(person.id)
    run_id = conversation = str(uuid4())
    if after is not None:
        conversation = _own(db, person, after).conversation
    if key is not None and (first := _under_key(db, person, key)):
        if first.message != message or (conversation if after else first.id) != first.conversation:
            raise Refused(409, "This key was used for another message.")
        return first.id, False
    [(in_flight,)] = db.run(
        """SELECT count(*) FROM graph_runs
        WHERE status IN ('queued', 'running') AND app = :app AND user_id = :user""",
        user=person.id,
    )
    if in_flight >= limit:
        raise Refused(429, f"You have {limit} runs in flight. Wait for one, or cancel one.")
    is_first = after is None or not rows.unfinished(db, person.id, conversation)
    db.run(
        """INSERT INTO graph_runs
            (id, app, user_id, conversation, turn, request_key, message, status, worker)
        VALUES (:id, :app, :user, :conversation,
            (SELECT coalesce(max(turn), 0) + 1 FROM graph_runs WHERE conversation = :conversation),
            :key, :message, :status, :worker)""",
        id=run_id,
        user=person.id,
        conversation=conversation,
        key=key,
        message=message,
        status="running" if is_first else "queued",
        worker=worker if is_first else None,
    )
    return run_id, is_first


def _under_key(db: Transaction, person: Person, key: str) -> Row | None:
    found = db.run(
        "SELECT * FROM graph_runs WHERE app = :app AND user_id = :user AND request_key = :key",
        user=person.id,
        key=key,
    )
    return found[0] if found else None


def _own(db: Transaction, person: Person, run_id: str) -> Row:
    run = rows.locked_run(db, run_id)
    if run is None or run.user_id != person.id:
        raise Refused(404, NO_SUCH_RUN)
    return run


def answer(
    db: Transaction, person: Person, run_id: str, name: str, given: Answer, worker: int
) -> str | None:
    run, pauses = visible(db, person, rows.locked_run(db, run_id))
    row = next((row for row in pauses if row.id == name), None)
    if row is None or not person.may_answer(row.answered_by, run.user_id):
        raise Refused(404, "This run has no such pause for you.")
    if row.answer is not None:
        if json.loads(row.answer) != given:
            raise Refused(409, _why_closed(row))
        return _retry(db, run, worker)
    if row.deadline is not None and row.deadline <= time.time():
        raise Refused(409, _TOO_LATE)
    if not row.is_open:
        raise Refused(409, "This pause is closed, because its run has failed or is cancelled.")
    if fault := fault_in(given, rows.pause_in(row)):  # ADK would store it, and lose the pause
        raise Refused(422, fault)
    return _resume(db, run, row, given, person.id, worker)


def _why_closed(row: Row) -> str:
    if WITHDRAWN in json.loads(row.answer):
        return "This request was withdrawn."
    return "This pause has another answer, and that one stands." if row.answerer else _TOO_LATE


def time_out(db: Transaction, run_id: str, name: str, worker: int) -> str | None:
    """Give a pause the answer that it declared for its deadline, unless it has one by now."""
    run = rows.locked_run(db, run_id)
    for row in rows.pause_rows(db, run_id):
        if run and row.id == name and row.is_open:
            return _resume(db, run, row, rows.pause_in(row).declared("at_deadline"), None, worker)
    return None


def _resume(
    db: Transaction, run: Row, row: Row, given: Answer, by: str | None, worker: int
) -> str | None:
    rows.store_answer(db, run.id, row.id, given, by)
    if run.status != "waiting":  # it is busy with another answer, and will find this one
        return None
    turn = rows.pause_in(row).turn  # the pauses of one turn go to ADK together
    if any(o.is_open and rows.pause_in(o).turn == turn for o in rows.pause_rows(db, run.id)):
        return None
    rows.set_status(db, run.id, "running", worker)
    return str(run.id)


def cancel(db: Transaction, person: Person, run_id: str, worker: int) -> str | None:
    run = _own(db, person, run_id)
    answers = rows.answers_in(rows.pause_rows(db, run_id))
    if run.status == "done":
        raise Refused(409, "This run has ended already.")
    if run.status in ("queued", "failed", "cancelled"):
        rows.set_status(db, run_id, "cancelled")
        return None
    if run.status == "waiting":
        rows.withdraw(db, run)
        rows.set_status(db, run_id, "running", worker)
        return run_id
    # Stopped half way through an answer, a run could pay and never say so.
    if answers and not rows.is_withdrawn(answers):
        raise Refused(409, "This run is carrying out an answer, so it cannot be cancelled now.")
    if not answers:
        db.run("UPDATE graph_runs SET cancelling = 1 WHERE id = :id", id=run_id)
    return None


def retry(db: Transaction, person: Person, run_id: str, worker: int) -> str | None:
    run, _ = visible(db, person, rows.locked_run(db, run_id))
    return _retry(db, run, worker)


def _retry(db: Transaction, run: Row, worker: int) -> str | None:
    if run.status != "failed":
        return None
    rows.set_status(db, run.id, "queued")
    return rows.next_in_line(db, run, worker)


def delete(db: Transaction, person: Person, run_id: str) -> None:
    conversation = _own(db, person, run_id).conversation
    if line := rows.unfinished(db, person.id, conversation):
        raise Refused(409, f"The run {line[0].id} has not ended. Cancel it first.")
    its_runs = "SELECT id FROM graph_runs WHERE conversation = :conversation"
    for sql in (
        f"DELETE FROM graph_events WHERE run IN ({its_runs})",
        f"DELETE FROM graph_pauses WHERE run IN ({its_runs})",
        "DELETE FROM graph_runs WHERE conversation = :conversation",
        """DELETE FROM graph_state
        WHERE app = :app AND user_id = :user AND conversation = :conversation""",
    ):
        db.run(sql, user=person.id, conversation=conversation)
