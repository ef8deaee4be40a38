"""Transactions on SQLite and PostgreSQL, and locks that die with their process.

Each process holds one numbered slot for as long as it lives. A run names the slot that is working
on it, so a free slot means that its runs need another process.
"""

import asyncio
import random
import sqlite3
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Protocol, TypeVar
from zlib import crc32

import sqlalchemy as sa
from filelock import FileLock, Timeout

from tutorial_kit.text import UserError

T = TypeVar("T")
Row = sa.Row[Any]

# The database cannot be reached for now, which is no fault of a run.
UNAVAILABLE = (sa.exc.OperationalError, sa.exc.InterfaceError, sqlite3.OperationalError)
CONNECTIONS = 8  # to PostgreSQL, for each process. Its slot takes one more
LONGEST_WAIT = 60  # seconds, for another process's write to SQLite

_statement = cache(sa.text)


class Transaction:
    """Runs SQL that both databases understand. `:app` is always the App's name."""

    def __init__(self, connection: sa.Connection, app: str) -> None:
        self.connection, self.app = connection, app

    def run(self, sql: str, **values: Any) -> Sequence[Row]:
        result = self.connection.execute(_statement(sql), {"app": self.app, **values})
        return result.all() if result.returns_rows else []

    def lock(self, name: str) -> bool:
        """Hold a lock until the end. False on SQLite, where a write already excludes all others."""
        if self.connection.dialect.name == "sqlite":
            return False
        number = crc32(name.encode()) >> 1
        self.run("SELECT pg_advisory_xact_lock(1196576078, CAST(:n AS integer))", n=number)
        return True


Work = Callable[..., T]  # a function whose first parameter is a Transaction


class Slot(Protocol):
    def is_held(self) -> bool: ...
    def release(self) -> None: ...


class Database(Protocol):
    name: str  # with no password

    async def read(self, work: Work[T], *args: Any) -> T: ...
    async def write(self, work: Work[T], *args: Any) -> T: ...
    def try_slot(self, number: int) -> Slot | None: ...
    async def close(self) -> None: ...


def connect(location: str, app: str) -> Database:
    url = sa.make_url(location) if "://" in location else sa.URL.create("sqlite", database=location)
    if url.get_backend_name() in ("postgresql", "postgres"):
        return _Postgres(url.set(drivername="postgresql+psycopg"), app)
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise UserError("The database must be a SQLite file or a postgresql:// URL.")
    return _Sqlite(Path(url.database or "").resolve(), app)


class _Sqlite:
    """Writes that wait at the same time share one commit, and so one flush of the disk.

    The statements run on the event loop, where they are fastest. Only the commit needs a thread.
    """

    def __init__(self, path: Path, app: str) -> None:
        self.name = str(path)
        self._locks = Path(f"{path}.locks")
        url = sa.URL.create("sqlite", database=str(path))
        self._engine = sa.create_engine(url, isolation_level="AUTOCOMMIT")
        self._reader = Transaction(self._engine.connect(), app)
        self._writer = Transaction(self._engine.connect(), app)
        with FileLock(self._locks / "start"):
            _raw(self._writer).execute("PRAGMA journal_mode=WAL")  # so that no reader blocks us
        _raw(self._writer).execute("PRAGMA busy_timeout=0")  # `_begin` waits, and blocks nobody
        self._thread = ThreadPoolExecutor(1)
        self._waiting: list[tuple[Callable[[], Any], asyncio.Future[Any]]] = []
        self._writing: asyncio.Task[None] | None = None

    async def read(self, work: Work[T], *args: Any) -> T:
        _raw(self._reader).execute("BEGIN")
        try:
            return work(self._reader, *args)
        finally:
            _raw(self._reader).rollback()

    async def write(self, work: Work[T], *args: Any) -> T:
        result: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._waiting.append((lambda: work(self._writer, *args), result))
        if self._writing is None or self._writing.done():
            self._writing = asyncio.create_task(self._write_all())
        return await result

    async def _write_all(self) -> None:
        raw = _raw(self._writer)
        while self._waiting:
            outcomes: list[tuple[Any, Exception | None]] = []
            try:
                await self._begin(raw)
                for work, _ in self._waiting:
                    outcomes.append(self._try(raw, work))
                await asyncio.wrap_future(self._thread.submit(raw.commit))
            except Exception as error:
                raw.rollback()
                outcomes = [(None, error)] * len(self._waiting)
            for (_, result), (value, failure) in zip(self._waiting, outcomes, strict=False):
                if result.cancelled():
                    continue
                if failure:
                    result.set_exception(failure)
                else:
                    result.set_result(value)
            del self._waiting[: len(outcomes)]

    async def _begin(self, raw: sqlite3.Connection) -> None:
        give_up = time.monotonic() + LONGEST_WAIT
        while True:
            try:
                raw.execute("BEGIN IMMEDIATE")
                return
            except sqlite3.OperationalError as error:
                if "BUSY" not in error.sqlite_errorname or time.monotonic() > give_up:
                    raise
            await asyncio.sleep(random.uniform(0.001, 0.01))

    def _try(self, raw: sqlite3.Connection, work: Callable[[], Any]) -> tuple[Any, Any]:
        """One write's failure undoes that write alone."""
        raw.execute("SAVEPOINT one")
        try:
            return work(), None
        except Exception as error:
            raw.execute("ROLLBACK TO one")
            return None, error
        finally:
            raw.execute("RELEASE one")

    def try_slot(self, number: int) -> Slot | None:
        lock = FileLock(self._locks / f"slot-{number}", thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return None
        return _FileSlot(lock)

    async def close(self) -> None:
        if self._writing:
            await asyncio.wait([self._writing])
        self._thread.shutdown()
        self._reader.connection.close()
        self._writer.connection.close()
        self._engine.dispose()


def _raw(transaction: Transaction) -> sqlite3.Connection:
    raw: Any = transaction.connection.connection.driver_connection
    return raw  # type: ignore[no-any-return]


class _FileSlot:
    def __init__(self, lock: FileLock) -> None:
        self._lock = lock

    def is_held(self) -> bool:
        return True

    def release(self) -> None:
        self._lock.release()


class _Postgres:
    def __init__(self, url: sa.URL, app: str) -> None:
        # The keepalives end a connection to a server that has vanished, in about half a minute.
        waits = {"connect_timeout": 10, "keepalives_idle": 10, "keepalives_interval": 2}
        try:
            self._engine = sa.create_engine(
                url,
                pool_size=CONNECTIONS + 2,
                max_overflow=0,
                pool_pre_ping=True,
                connect_args={**waits, "tcp_user_timeout": 30_000, "prepare_threshold": None},
            )
        except ImportError:
            raise UserError('PostgreSQL needs a driver: pip install "psycopg[binary]"') from None
        self.name = f"{url.database} on PostgreSQL"
        self._app, self._threads = app, ThreadPoolExecutor(CONNECTIONS)
        self._snapshots = self._engine.execution_options(isolation_level="REPEATABLE READ")

    async def read(self, work: Work[T], *args: Any) -> T:
        return await self._in_thread(self._snapshots, work, args)

    async def write(self, work: Work[T], *args: Any) -> T:
        return await self._in_thread(self._engine, work, args)

    async def _in_thread(self, engine: sa.Engine, work: Work[T], args: tuple[Any, ...]) -> T:
        def transact() -> T:
            with engine.begin() as connection:
                return work(Transaction(connection, self._app), *args)

        return await asyncio.wrap_future(self._threads.submit(transact))

    def try_slot(self, number: int) -> Slot | None:
        # A transaction's lock, since a pooler such as PgBouncer would never free a session's.
        connection = self._engine.connect()
        slot = _ServerSlot(connection)
        connection.exec_driver_sql(_LONG_TRANSACTION)
        if connection.scalar(sa.select(sa.func.pg_try_advisory_xact_lock(1196576079, number))):
            return slot
        slot.release()
        return None

    async def close(self) -> None:
        await asyncio.to_thread(self._threads.shutdown)
        self._engine.dispose()


# For a slot's transaction alone, which writes nothing. It has no time limit, and the server
# notices within half a minute that its machine has vanished.
_LONG_TRANSACTION = """
    SELECT set_config(name, value, true) FROM pg_settings JOIN (VALUES
        ('transaction_timeout', '0'), ('idle_in_transaction_session_timeout', '0'),
        ('tcp_keepalives_idle', '10'), ('tcp_keepalives_interval', '5'),
        ('tcp_keepalives_count', '4')
    ) AS wanted (name, value) USING (name)"""


class _ServerSlot:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection

    def is_held(self) -> bool:
        try:
            self._connection.exec_driver_sql("SELECT 1")
        except sa.exc.SQLAlchemyError:
            return False
        return True

    def release(self) -> None:
        with suppress(sa.exc.SQLAlchemyError):  # a lost connection has freed the lock already
            self._connection.close()
