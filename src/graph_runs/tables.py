"""The tables. JSON is stored as text, and a time as seconds since 1970."""

import sqlalchemy as sa

from tutorial_kit.text import UserError

VERSION = 1  # of these tables

metadata = sa.MetaData()

version = sa.Table("graph_format", metadata, sa.Column("version", sa.Integer, nullable=False))

sa.Table(
    "graph_runs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("app", sa.Text, nullable=False),
    sa.Column("user_id", sa.Text, nullable=False),
    sa.Column("conversation", sa.Text, nullable=False),
    sa.Column("turn", sa.Integer, nullable=False),
    sa.Column("request_key", sa.Text),
    sa.Column("message", sa.Text, nullable=False),
    # One of the five that people see, or "queued": behind another run of its conversation.
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("worker", sa.Integer),  # the slot of the process that is running it
    sa.Column("claim", sa.Integer, nullable=False, server_default="0"),  # only the latest may write
    sa.Column("attempts", sa.Integer, nullable=False, server_default="0"),  # since it last moved on
    sa.Column("cancelling", sa.Integer, nullable=False, server_default="0"),
    sa.Column("error", sa.Text, nullable=False, server_default="null"),
    sa.Column("output", sa.Text, nullable=False, server_default="null"),
    sa.Column("cost", sa.Text, nullable=False, server_default="{}"),
    sa.UniqueConstraint("conversation", "turn"),
    sa.UniqueConstraint("app", "user_id", "request_key"),
    sa.Index("graph_runs_by_status", "status", "app", "user_id", "conversation"),
)

sa.Table(
    "graph_events",
    metadata,
    sa.Column("run", sa.Text, primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("mark", sa.Text),  # see shape.py
    sa.Column("reply", sa.Text),  # what the user may see of it
    sa.Column("event", sa.Text, nullable=False),
)

sa.Table(
    "graph_pauses",
    metadata,
    sa.Column("run", sa.Text, primary_key=True),
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("app", sa.Text, nullable=False),
    sa.Column("user_id", sa.Text, nullable=False),
    sa.Column("answered_by", sa.Text, nullable=False),
    sa.Column("pause", sa.Text, nullable=False),
    sa.Column("is_open", sa.Integer, nullable=False),
    sa.Column("asked_at", sa.Double, nullable=False),
    sa.Column("deadline", sa.Double),
    sa.Column("answer", sa.Text),
    sa.Column("answerer", sa.Text),
    sa.Column("answered_at", sa.Double),
    sa.Index("graph_pauses_inbox", "is_open", "app", "answered_by", "asked_at"),
    sa.Index("graph_pauses_due", "is_open", "app", "deadline"),
)

# A `user:` key has "" for its conversation, and an `app:` key has "" for its user too.
sa.Table(
    "graph_state",
    metadata,
    sa.Column("app", sa.Text, primary_key=True),
    sa.Column("user_id", sa.Text, primary_key=True),
    sa.Column("conversation", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("value", sa.Text, nullable=False),
)


def prepare(connection: sa.Connection) -> None:
    if not sa.inspect(connection).has_table(version.name):
        metadata.create_all(connection)
        connection.execute(version.insert(), {"version": VERSION})
    found = connection.scalar(sa.select(version.c.version))
    if found != VERSION:
        raise UserError(f"These runs have format {found}, and this release reads {VERSION}.")
