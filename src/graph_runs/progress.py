"""The transactions of a run in progress: claim it, keep each event, and settle where it stops."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from google.adk import Event

from tutorial_kit.model.watching import Cost
from tutorial_kit.pauses import WITHDRAWN, Answer, Pause, open_pauses

from . import rows
from .database import Row, Transaction
from .driver import plain


class Overtaken(Exception):
    """Another process has claimed the run, because this one seemed to have died."""


class Claim(NamedTuple):
    run: Row
    events: Sequence[Row]
    earlier: Sequence[Row]
    state: dict[str, Any]
    answers: dict[str, Answer]


class Ending(NamedTuple):
    pauses: dict[str, Pause]
    output: Any = None
    error: str | None = None
    was_stopped: bool = False


def named_pauses(events: Sequence[Event]) -> dict[str, Pause]:
    """The open pauses, each under a name of its own even if the graph uses an id again."""
    used = Counter(answer.id for event in events for answer in event.get_function_responses())
    return {f"{p.id}~{used[p.id] + 1}" if used[p.id] else p.id: p for p in open_pauses(events)}


def ready(pauses: dict[str, Pause], answers: dict[str, Answer]) -> dict[str, Answer]:
    """The stored answers that the graph can be given now: a withdrawal, or whole turns."""
    given = {name: answers[name] for name in pauses if name in answers}
    for name, answer in given.items():
        if WITHDRAWN in answer:
            return {name: answer}
    unanswered = {pause.turn for name, pause in pauses.items() if name not in given}
    return {name: given[name] for name in given if pauses[name].turn not in unanswered}


def claim(db: Transaction, run_id: str, worker: int, history: int) -> Claim | None:
    claimed = db.run(
        """UPDATE graph_runs SET worker = :worker, claim = claim + 1, attempts = attempts + 1
        WHERE id = :id AND status = 'running' AND (worker IS NULL OR worker = :worker)
        RETURNING *""",
        id=run_id,
        worker=worker,
    )
    if not claimed:
        return None
    [run] = claimed
    events = db.run("SELECT * FROM graph_events WHERE run = :run ORDER BY position", run=run_id)
    state = db.run(
        """SELECT name, value FROM graph_state
        WHERE app = :app AND user_id IN ('', :user) AND conversation IN ('', :conversation)""",
        user=run.user_id,
        conversation=run.conversation,
    )
    return Claim(
        run,
        events,
        earlier=_earlier_events(db, run, history) if run.turn > 1 else [],
        state={row.name: json.loads(row.value) for row in state},
        answers=rows.answers_in(rows.pause_rows(db, run_id)) if events else {},
    )


def _earlier_events(db: Transaction, run: Row, history: int) -> Sequence[Row]:
    return db.run(
        """SELECT event FROM graph_runs JOIN graph_events ON run = id
        WHERE conversation = :conversation AND turn >= :first AND turn < :turn
        ORDER BY turn, position""",
        conversation=run.conversation,
        first=run.turn - history,
        turn=run.turn,
    )


def keep(db: Transaction, run: Row, position: int, event: Event, mark: str, cost: Cost) -> bool:
    """Store an event, and return whether the run is to be cancelled."""
    found = db.run(
        """UPDATE graph_runs SET cost = :cost,
            attempts = CASE WHEN :moved_on THEN 1 ELSE attempts END
        WHERE id = :id AND claim = :claim RETURNING cancelling""",
        id=run.id,
        claim=run.claim,
        cost=json.dumps(plain(cost.by_model)),
        moved_on=bool(event.node_info.output_for),
    )
    if not found:
        raise Overtaken
    rows.add_event(db, run, position, event, mark)
    rows.write_state(db, run, event.actions.state_delta)
    return bool(found[0].cancelling)


def settle(db: Transaction, claimed: Row, ending: Ending, cost: Cost, worker: int) -> str | None:
    """Store where the run stopped. Returns the run to take up next, which may be this one."""
    db.lock(claimed.user_id)
    found = db.run(
        """UPDATE graph_runs SET cost = :cost, output = :output, error = :error
        WHERE id = :id AND claim = :claim RETURNING *""",
        id=claimed.id,
        claim=claimed.claim,
        cost=json.dumps(plain(cost.by_model)),
        output=json.dumps(plain(ending.output)),
        error=json.dumps(ending.error),
    )
    if not found:
        raise Overtaken
    [run] = found
    db.run("UPDATE graph_pauses SET is_open = 0 WHERE run = :run", run=run.id)
    status = _status(db, run, ending)
    rows.set_status(db, run.id, status, worker if status == "running" else None)
    if status in ("running", "waiting"):
        return run.id if status == "running" else None
    return rows.next_in_line(db, run, worker)


def _status(db: Transaction, run: Row, ending: Ending) -> str:
    if ending.error:
        return "failed"
    answers = rows.answers_in(rows.pause_rows(db, run.id))
    if rows.is_withdrawn(answers):
        return "running" if ready(ending.pauses, answers) else "cancelled"
    if not ending.pauses:
        return "cancelled" if ending.was_stopped else "done"
    for name, pause in ending.pauses.items():
        rows.add_pause(db, run, name, pause)
    if run.cancelling:  # it paused before it could be stopped
        rows.withdraw(db, run)
        return "running"
    return "running" if ready(ending.pauses, answers) else "waiting"


def running(db: Transaction) -> Sequence[Row]:
    return db.run(
        """SELECT id, worker, attempts, cancelling FROM graph_runs
        WHERE status = 'running' AND app = :app"""
    )


def overdue(db: Transaction, now: float, limit: int) -> Sequence[Row]:
    return db.run(
        """SELECT run, id FROM graph_pauses
        WHERE is_open = 1 AND app = :app AND deadline <= :now ORDER BY deadline LIMIT :limit""",
        now=now,
        limit=limit,
    )


def release(db: Transaction, worker: int) -> None:
    """Free the runs of a process that has died. Should it wake up, it can store nothing more."""
    db.run(
        """UPDATE graph_runs SET worker = NULL, claim = claim + 1
        WHERE status = 'running' AND worker = :worker""",
        worker=worker,
    )
