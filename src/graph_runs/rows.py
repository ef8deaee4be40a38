"""Steps that several transactions share."""

import json
import time
from collections.abc import Sequence

from google.adk import Event
from google.adk.sessions import State

from tutorial_kit.events import text_in
from tutorial_kit.pauses import WITHDRAWN, Answer, Pause, withdrawal

from .database import Row, Transaction
from .driver import as_json, plain


def run_row(db: Transaction, run_id: str) -> Row | None:
    found = db.run("SELECT * FROM graph_runs WHERE id = :id AND app = :app", id=run_id)
    return found[0] if found else None


def locked_run(db: Transaction, run_id: str) -> Row | None:
    """Every change of status holds the lock of the run's user, so that they happen in turn."""
    run = run_row(db, run_id)
    return run_row(db, run_id) if run and db.lock(run.user_id) else run


def pause_rows(db: Transaction, run_id: str) -> Sequence[Row]:
    return db.run("SELECT * FROM graph_pauses WHERE run = :run ORDER BY asked_at, id", run=run_id)


def pause_in(row: Row) -> Pause:
    return Pause(**json.loads(row.pause))


def answers_in(pauses: Sequence[Row]) -> dict[str, Answer]:
    return {row.id: json.loads(row.answer) for row in pauses if row.answer}


def is_withdrawn(answers: dict[str, Answer]) -> bool:
    return any(WITHDRAWN in answer for answer in answers.values())


def add_pause(db: Transaction, run: Row, name: str, pause: Pause) -> None:
    now, seconds = time.time(), pause.declared("deadline_seconds")
    db.run(
        """INSERT INTO graph_pauses
            (run, id, app, user_id, answered_by, pause, is_open, asked_at, deadline)
        VALUES (:run, :id, :app, :user, :who, :pause, 1, :now, :deadline)
        ON CONFLICT (run, id) DO UPDATE SET is_open = 1 WHERE graph_pauses.answer IS NULL""",
        run=run.id,
        id=name,
        user=run.user_id,
        who=pause.answered_by,
        pause=json.dumps(plain(pause._asdict())),
        now=now,
        deadline=None if seconds is None else now + seconds,
    )


def store_answer(db: Transaction, run_id: str, name: str, answer: Answer, by: str | None) -> None:
    db.run(
        """UPDATE graph_pauses SET is_open = 0, answer = :answer, answerer = :by, answered_at = :now
        WHERE run = :run AND id = :id""",
        run=run_id,
        id=name,
        answer=json.dumps(answer),
        by=by,
        now=time.time(),
    )


def withdraw(db: Transaction, run: Row) -> None:
    for row in pause_rows(db, run.id):
        if row.is_open:
            store_answer(db, run.id, row.id, withdrawal(pause_in(row)), run.user_id)


def set_status(db: Transaction, run_id: str, status: str, worker: int | None = None) -> None:
    db.run(
        "UPDATE graph_runs SET status = :status, worker = :worker, attempts = 0 WHERE id = :id",
        id=run_id,
        status=status,
        worker=worker,
    )


def unfinished(db: Transaction, user: str, conversation: str) -> Sequence[Row]:
    """The conversation's runs that have not ended, oldest first. All but one are queued."""
    return db.run(
        """SELECT id, status, turn FROM graph_runs WHERE status IN ('queued', 'running', 'waiting')
        AND app = :app AND user_id = :user AND conversation = :conversation ORDER BY +turn""",
        user=user,
        conversation=conversation,
    )


def next_in_line(db: Transaction, run: Row, worker: int) -> str | None:
    """Give the worker the conversation's oldest queued run, if it is that run's turn."""
    line = unfinished(db, run.user_id, run.conversation)
    if not line or any(other.status != "queued" for other in line):
        return None
    set_status(db, line[0].id, "running", worker)
    return str(line[0].id)


def reply_in(event: Event) -> str:
    """What the user may see. Outputs, state, tool calls and hidden drafts have no text."""
    return "" if event.author == "user" else text_in(event)


def add_event(db: Transaction, run: Row, position: int, event: Event, mark: str | None) -> None:
    reply = reply_in(event)
    db.run(
        "INSERT INTO graph_events VALUES (:run, :position, :mark, :reply, :event)",
        run=run.id,
        position=position,
        mark=mark,
        reply=json.dumps(reply) if reply else None,
        event=as_json(event),
    )


def write_state(db: Transaction, run: Row, changes: dict[str, object]) -> None:
    for name in sorted(changes):  # in one order, so that two runs cannot deadlock
        for_app = name.startswith(State.APP_PREFIX)
        shared = for_app or name.startswith(State.USER_PREFIX)
        db.run(
            """INSERT INTO graph_state VALUES (:app, :user, :conversation, :name, :value)
            ON CONFLICT (app, user_id, conversation, name) DO UPDATE SET value = :value""",
            user="" if for_app else run.user_id,
            conversation="" if shared else run.conversation,
            name=name,
            value=json.dumps(plain(changes[name])),
        )
