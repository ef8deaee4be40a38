"""Reading runs and questions, as one person may see them. No event is loaded for that."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime

from tutorial_kit.model.watching import Usage
from tutorial_kit.pauses import USER

from . import rows
from .database import Row, Transaction
from .records import Person, Question, Refused, Run

NO_SUCH_RUN = "You have no such run."


def visible(db: Transaction, person: Person, run: Row | None) -> tuple[Row, Sequence[Row]]:
    """The run and its pauses. It exists only for its own user, and for those whom it has asked."""
    if run is not None:
        pauses = rows.pause_rows(db, run.id)
        asked = any(person.may_answer(row.answered_by, run.user_id) for row in pauses)
        if asked or run.user_id == person.id:
            return run, pauses
    raise Refused(404, NO_SUCH_RUN)


def is_own(db: Transaction, person: Person, run_id: str) -> bool:
    run = rows.run_row(db, run_id)
    return run is not None and run.user_id == person.id


def read(db: Transaction, person: Person, run_id: str) -> Run:
    run, pauses = visible(db, person, rows.run_row(db, run_id))
    is_own = run.user_id == person.id
    theirs = [row for row in pauses if person.may_answer(row.answered_by, run.user_id)]
    status = run.status
    waiting_for = sorted({row.answered_by for row in pauses if row.is_open})
    if status == "queued":  # it shares the status of the run that holds it up
        line = rows.unfinished(db, run.user_id, run.conversation)
        status = "waiting" if any(other.status == "waiting" for other in line) else "running"
        waiting_for = ["another run"]
    return Run(
        id=run.id,
        user=run.user_id,
        conversation=run.conversation,
        status=status,
        replies=_replies(db, run_id) if is_own else [],
        pauses=[_question(row) for row in theirs if row.is_open],
        answered=[_question(row) for row in theirs if row.answer is not None],
        waiting_for=waiting_for,
        output=json.loads(run.output) if is_own else None,
        error=json.loads(run.error) if status == "failed" else None,
        cost=cost_in(run),
    )


def failed(db: Transaction, limit: int) -> list[Run]:
    found = db.run(
        "SELECT id, user_id FROM graph_runs WHERE status = 'failed' AND app = :app LIMIT :limit",
        limit=limit,
    )
    return [read(db, Person(run.user_id), run.id) for run in found]


def inbox(db: Transaction, person: Person, after: datetime | None, limit: int) -> list[Question]:
    found: list[Row] = []
    for role in set(person.roles) - {USER}:
        found += db.run(
            """SELECT * FROM graph_pauses
            WHERE is_open = 1 AND app = :app AND answered_by = :role AND asked_at > :after
            AND user_id != :user ORDER BY asked_at LIMIT :limit""",
            role=role,
            user=person.id,
            after=after.timestamp() + 5e-7 if after else 0,  # a datetime has whole microseconds
            limit=limit,
        )
    return [_question(row) for row in sorted(found, key=lambda row: row.asked_at)[:limit]]


def cost_in(run: Row) -> dict[str, Usage]:
    return {model: Usage(**usage) for model, usage in json.loads(run.cost).items()}


def _replies(db: Transaction, run_id: str) -> list[str]:
    found = db.run(
        "SELECT reply FROM graph_events WHERE run = :run AND reply IS NOT NULL ORDER BY position",
        run=run_id,
    )
    return [json.loads(row.reply) for row in found]


def _question(row: Row) -> Question:
    pause = rows.pause_in(row)
    return Question(
        run=row.run,
        id=row.id,
        user=row.user_id,
        answered_by=row.answered_by,
        message=pause.message,
        schema=pause.schema,
        payload=pause.payload,
        asked_at=datetime.fromtimestamp(row.asked_at, UTC),
        deadline=row.deadline and datetime.fromtimestamp(row.deadline, UTC),
        answer=row.answer and json.loads(row.answer),
        answerer=row.answerer,
        answered_at=row.answered_at and datetime.fromtimestamp(row.answered_at, UTC),
    )
