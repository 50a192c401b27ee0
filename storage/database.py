"""Connections and transactions.

Queries are plain functions of a connection, and each transaction runs whole on a worker thread. That costs one
thread switch for a transaction instead of several for each statement, and a cancelled task cannot tear one in half.
"""

import asyncio
import math
import os
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError, IntegrityError, InterfaceError, OperationalError

from storage.batching import Batcher, is_dead_connection

P = ParamSpec("P")
T = TypeVar("T")

Unavailable = (OperationalError, InterfaceError)
"""The database is down or its disk is full. The work is taken up again when it is back."""

Connection = sa.Connection
Gone = IntegrityError
"""The session that a row would belong to has been deleted."""

CONNECTIONS = 4
"""For reading, and as many for writing."""
POSTGRES_TIMEOUTS = {"connect_timeout": 2, "tcp_user_timeout": 15_000, "keepalives_idle": 10, "keepalives_interval": 2}
UNHEALTHY_AFTER_FAILURE_SECONDS = 3
"""On a nearly full disk a small write can succeed while larger ones fail."""
_READ_ONLY_SQLSTATE = "25006"


class Database:
    """SQLite or PostgreSQL. Its methods run a function of a connection on a thread, and return its result."""

    def __init__(self, url: str | None, data_dir: Path) -> None:
        self.file = find_sqlite_file(url, data_dir)
        self.is_sqlite = self.file is not None
        if self.file:
            self.engine = _create_sqlite_engine(url, self.file)
            self._reader = self.engine
            reader_count = 2
            writer_count = 1
        else:
            address = sa.make_url(str(url))
            self.engine = _create_engine(address, POSTGRES_TIMEOUTS)
            # A pool of its own, because switching a connection to autocommit and back costs as much as a read.
            self._reader = _create_engine(address, POSTGRES_TIMEOUTS, isolation_level="AUTOCOMMIT")
            reader_count = CONNECTIONS
            writer_count = CONNECTIONS
        self.write_failed_at = -math.inf
        self._readers = ThreadPoolExecutor(reader_count, "database-read")
        self._browsers = ThreadPoolExecutor(2, "database-browse")
        self._writers = ThreadPoolExecutor(writer_count, "database-write")
        self._writes = Batcher(self.engine, self._writers, writer_count)

    @property
    def has_failed_lately(self) -> bool:
        """Whether a write failed so recently that the next one is likely to fail too."""
        return time.monotonic() - self.write_failed_at < UNHEALTHY_AFTER_FAILURE_SECONDS

    async def read(self, query: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a quick query, outside any transaction."""
        return await self._read_on(self._readers, lambda connection: query(connection, *args, **kwargs))

    async def browse(self, query: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a query that can be slow, such as a search, on threads that no conversation waits for."""
        return await self._read_on(self._browsers, lambda connection: query(connection, *args, **kwargs))

    async def _read_on(self, threads: ThreadPoolExecutor, query: Callable[[sa.Connection], T]) -> T:
        def run() -> T:
            with self._reader.connect() as connection:
                return query(connection)

        return await asyncio.get_running_loop().run_in_executor(threads, _retry_on_dead_connection, run)

    async def write(self, change: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a change in a transaction, and return once it is committed. The change may be run twice."""
        try:
            return cast(T, await self._writes.submit(lambda connection: change(connection, *args, **kwargs)))
        except Unavailable:
            self.write_failed_at = time.monotonic()
            raise

    async def close(self) -> None:
        """Wait for the queued writes and reads, and close the connections."""
        await self._writes.wait_until_idle()
        await asyncio.to_thread(self._writers.shutdown)
        await asyncio.to_thread(self._readers.shutdown)
        await asyncio.to_thread(self._browsers.shutdown, cancel_futures=True)
        self.engine.dispose()
        self._reader.dispose()


def describe_error(error: Exception) -> str:
    """Describe a database error in the driver's own words, without the statement."""
    cause = error.__cause__ or error
    if isinstance(error, DBAPIError):
        cause = error.orig or error
    return str(cause).strip().partition("\n")[0]


def find_sqlite_file(url: str | None, data_dir: Path) -> Path | None:
    """Return the path of the database's file, or None if the database is on a server."""
    if not url:
        return data_dir / "codeplot.db"
    address = sa.make_url(url)
    if address.get_backend_name() != "sqlite":
        return None
    return Path(address.database or "")


def build_insert(connection: sa.Connection, table: sa.Table) -> Any:
    """Build an INSERT that has `on_conflict_do_update` on either database."""
    return _build_insert(connection.dialect.name, table)


def insert_new(connection: sa.Connection, table: sa.Table, values: Mapping[str, object]) -> bool:
    """Insert a row. Return False if one with that key is there already."""
    return connection.execute(_build_insert_new(connection.dialect.name, table), values).first() is not None


@cache
def _build_insert_new(dialect: str, table: sa.Table) -> Any:
    """Build an INSERT that skips a duplicate. It is cached, since building costs as much as running it."""
    return _build_insert(dialect, table).on_conflict_do_nothing().returning(table.columns[0])


def _build_insert(dialect: str, table: sa.Table) -> Any:
    if dialect == "sqlite":
        from sqlalchemy.dialects import sqlite

        return sqlite.insert(table)
    from sqlalchemy.dialects import postgresql

    return postgresql.insert(table)


def _create_sqlite_engine(url: str | None, file: Path) -> sa.Engine:
    """Make an engine for the file. A new file is created first, so that only its owner can read it."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not file.exists():
        os.close(os.open(file, os.O_CREAT, 0o600))
    address = sa.make_url(url or sa.URL.create("sqlite", database=str(file)))
    return _create_engine(address.set(drivername="sqlite"), {"isolation_level": None, "timeout": 10})


def _create_engine(address: sa.URL, arguments: dict[str, Any], **options: Any) -> sa.Engine:
    engine = sa.create_engine(
        address, connect_args=arguments, pool_size=CONNECTIONS, pool_use_lifo=True, hide_parameters=True, **options
    )
    if engine.name == "sqlite":
        sa.event.listen(engine, "connect", _prepare_sqlite)
    else:
        sa.event.listen(engine, "connect", _prepare_postgres)
    sa.event.listen(engine, "handle_error", _treat_read_only_as_unavailable)
    return engine


def _retry_on_dead_connection(run: Callable[[], T]) -> T:
    """Run a read, and run it once more if it met a dead connection."""
    try:
        return run()
    except DBAPIError as error:
        if not is_dead_connection(error):
            raise
        return run()


def _treat_read_only_as_unavailable(context: sa.engine.ExceptionContext) -> Exception | None:
    """Turn PostgreSQL's refusal to write into an error that is among `Unavailable`.

    A hosted PostgreSQL turns read-only when its disk is full, and so does the old primary after a failover.
    """
    if getattr(context.original_exception, "sqlstate", None) != _READ_ONLY_SQLSTATE:
        return None
    context.is_disconnect = True  # A new connection may reach one that takes writes.
    return OperationalError(context.statement, None, context.original_exception, connection_invalidated=True)


def _prepare_sqlite(connection: Any, _: object) -> None:
    # FULL, because Slack gets its ack for a message as soon as the commit returns.
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=FAST"):
        connection.execute(f"PRAGMA {pragma}")


def _prepare_postgres(connection: Any, _: object) -> None:
    # A frozen replica must not hold a session's row against the one that takes over.
    connection.execute("SET idle_in_transaction_session_timeout = '10s'")
    connection.commit()
