"""Taking over a session that one of ADK's own services has stored."""

import json
from collections.abc import Mapping
from typing import Any

from google.adk import Event
from google.adk.sessions import Session
from google.genai import types

from tutorial_kit.pauses import open_pauses

from . import rows
from .database import Transaction
from .driver import Driver, output_of, plain
from .progress import named_pauses

Terms = Mapping[str, Mapping[str, Any]]  # by a node's name: what its pause declares


def adopt(db: Transaction, session: Session, terms: Terms, driver: Driver) -> None:
    """Store the session as one run with the same id."""
    db.lock(session.user_id)
    if rows.run_row(db, session.id):
        return
    events = [_declared(event, terms) for event in session.events]
    [run] = db.run(
        """INSERT INTO graph_runs
            (id, app, user_id, conversation, turn, message, status, output, error)
        VALUES (:id, :app, :user, :id, 1, :message, :status, :output, :error) RETURNING *""",
        id=session.id,
        user=session.user_id,
        message=types.UserContent("").model_dump_json(),
        status=_status(events),
        output=json.dumps(plain(output_of(events))),
        error='"It had failed before it was moved here."',
    )
    marks = driver.marks(events)
    for position, event in enumerate(events):
        rows.add_event(db, run, position, event, marks.get(event.node_info.path))
        for answer in event.get_function_responses() if event.author == "user" else []:
            for name, pause in named_pauses(events[:position]).items():
                if pause.id == answer.id and pause.answered_by:
                    rows.add_pause(db, run, name, pause)
                    rows.store_answer(db, run.id, name, answer.response or {}, by="unknown")
    rows.write_state(db, run, session.state)


def _status(events: list[Event]) -> str:
    if not events or events[-1].error_code:
        return "failed"
    if output_of(events) is not None and not open_pauses(events):
        return "done"
    return "running"  # running it again finds out whether it is paused, cut short or finished


def _declared(event: Event, terms: Terms) -> Event:
    """The event, with its node's terms added if it is a pause that names nobody."""
    declared = terms.get(event.node_info.name)
    if not declared or all(pause.answered_by for pause in open_pauses([event])):
        return event
    event = event.model_copy(deep=True)
    for call in event.get_function_calls():
        args = call.args or {}
        payload = args["payload"] if isinstance(args.get("payload"), dict) else {}
        call.args = args | {"payload": payload | dict(declared)}
    return event
