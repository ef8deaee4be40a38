"""The desk's tables, their format version, and opening them on SQLite or PostgreSQL."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from uuid import uuid4

import sqlalchemy as sa

from storefront import tables as shop_tables
from tutorial_kit.text import UserError

FORMAT_VERSION = 3
_LOCK_NUMBER = 0x4445534B  # any number will do, as long as every process uses the same one
# For the lock's transaction alone, which writes nothing and lasts as long as a batch.
_NO_TIMEOUTS = """SELECT set_config(name, '0', true) FROM pg_settings WHERE name IN ('lock_timeout',
    'statement_timeout', 'transaction_timeout', 'idle_in_transaction_session_timeout')"""

metadata = sa.MetaData()

desk = sa.Table(
    "desk",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("version", sa.Integer, nullable=False),
)

tickets = sa.Table(
    "tickets",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("customer", sa.Text, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("created", sa.Text, nullable=False),
    sa.Column("status", sa.Text, nullable=False, index=True),
    sa.Column("revision", sa.Integer, nullable=False, server_default="0"),
    sa.Column("route", sa.Text),
    sa.Column("routed_by", sa.Text),
    sa.Column("reply", sa.Text),
    sa.Column("refunded", shop_tables.Cents, nullable=False, server_default="0"),
    sa.Column("model", sa.Text),
    sa.Column("model_calls", sa.Integer, nullable=False, server_default="0"),
    sa.Column("tokens", sa.Integer, nullable=False, server_default="0"),
    sa.Column("error", sa.Text),
    sa.Column("question", sa.JSON(none_as_null=True)),
    sa.Column("answer", sa.JSON(none_as_null=True)),
    sa.Column("decision", sa.JSON(none_as_null=True)),
    sa.Column("history", sa.JSON, nullable=False, server_default="[]"),
    sa.Column("checkpoint", sa.Text),
)


def connect(location: str, create: bool = True) -> sa.Engine:
    """Open a SQLite file or a database URL, creating or upgrading its tables if need be."""
    engine = _engine(location)
    version = _version(engine)
    if not version and not create:
        engine.dispose()
        where = engine.url.database
        raise UserError(f"There is no desk in {where}. Check --db, or start one with `import`.")
    if version > FORMAT_VERSION:
        raise UserError(f"This database has format {version}, which needs a newer support-desk.")
    if version < FORMAT_VERSION:
        with exclusive(engine):  # processes that start together would race to do it
            if not (version := _version(engine)):
                _create(engine)
            elif version < FORMAT_VERSION:
                from support_desk.migration import upgrade

                upgrade(engine, version)
    return engine


@contextmanager
def exclusive(engine: sa.Engine) -> Iterator[None]:
    """One process at a time. The system frees the lock when its holder dies."""
    waiting = "Waiting for another process that is working through this database."
    if engine.name == "sqlite":
        from filelock import FileLock, Timeout

        lock = FileLock(f"{engine.url.database}.lock")
        try:
            held = lock.acquire(blocking=False)
        except Timeout:
            print(waiting, file=sys.stderr)
            held = lock.acquire()
        with held:
            yield
    else:
        # A transaction's lock, since a pooler such as PgBouncer would never free a session's.
        with engine.connect() as db:
            db.exec_driver_sql(_NO_TIMEOUTS)
            if not db.exec_driver_sql(f"SELECT pg_try_advisory_xact_lock({_LOCK_NUMBER})").scalar():
                print(waiting, file=sys.stderr)
                db.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_LOCK_NUMBER})")
            try:
                yield
            finally:
                with suppress(sa.exc.DBAPIError):  # a lost connection has freed the lock already
                    db.rollback()


def insert(engine: sa.Engine, table: sa.Table) -> Any:
    """An INSERT that can take ON CONFLICT, which both databases spell alike."""
    return getattr(sa.dialects, engine.name).insert(table)


def _engine(location: str) -> sa.Engine:
    url = sa.make_url(location) if "://" in location else sa.URL.create("sqlite", database=location)
    if url.get_backend_name() in ("postgresql", "postgres"):
        try:
            url = url.set(drivername="postgresql+psycopg")
            return sa.create_engine(url, pool_pre_ping=True, connect_args={"connect_timeout": 10})
        except ImportError:
            raise UserError('PostgreSQL needs an extra: pip install -e ".[postgres]"') from None
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise UserError("The database must be a SQLite file or a postgresql:// URL.")
    # SQLite has one writer. With one connection, threads queue here and not in its busy loop.
    url = url.set(drivername="sqlite")
    return sa.create_engine(
        url, pool_size=1, max_overflow=0, pool_timeout=120, connect_args={"timeout": 60}
    )


def _version(engine: sa.Engine) -> int:
    """0 if there is no desk."""
    if engine.name == "sqlite" and not os.path.exists(engine.url.database or ""):
        return 0  # connecting would create the file
    with engine.connect() as db:
        has_desk = sa.inspect(db).has_table("desk")
        return db.scalars(sa.select(desk.c.version)).one() if has_desk else 0


def _create(engine: sa.Engine) -> None:
    with engine.begin() as db:
        ours = {*metadata.tables, *shop_tables.metadata.tables}
        if taken := ours.intersection(sa.inspect(db).get_table_names()):
            raise UserError(f"This database is not a desk's: it has its own {min(taken)} table.")
        if engine.name == "sqlite":
            db.exec_driver_sql("PRAGMA journal_mode=WAL")
            db.exec_driver_sql("BEGIN")  # Python's driver would commit each table separately
        shop_tables.metadata.create_all(db)
        metadata.create_all(db)
        db.execute(desk.insert(), {"id": uuid4().hex, "version": FORMAT_VERSION})
    print(f"Created a new desk in {engine.url.database}.", file=sys.stderr)
