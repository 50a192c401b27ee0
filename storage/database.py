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
SHAKEN_FOR = 3
"""Seconds after a failed write. On a nearly full disk a small write can succeed while larger ones fail."""
_READ_ONLY = "25006"


class Database:
    def __init__(self, url: str | None, data_dir: Path) -> None:
        self.file = sqlite_file(url, data_dir)
        address = sa.make_url(url) if url else sa.URL.create("sqlite", database=str(self.file))
        self.is_sqlite = self.file is not None
        if self.file:
            self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self.file.exists():
                os.close(os.open(self.file, os.O_CREAT, 0o600))
            address = address.set(drivername="sqlite")
            arguments: dict[str, Any] = {"isolation_level": None, "timeout": 10}
        else:
            arguments = POSTGRES_TIMEOUTS
        self.engine = _engine(address, arguments)
        # A pool of its own, because switching a connection to autocommit and back costs as much as a read.
        self._reader = self.engine if self.is_sqlite else _engine(address, arguments, isolation_level="AUTOCOMMIT")
        self.write_failed_at = -math.inf
        readers = 2 if self.is_sqlite else CONNECTIONS
        self._readers = ThreadPoolExecutor(readers, "database-read")
        self._browsers = ThreadPoolExecutor(2, "database-browse")
        self._reporter = ThreadPoolExecutor(1, "database-report")
        writers = 1 if self.is_sqlite else CONNECTIONS
        self._writers = ThreadPoolExecutor(writers, "database-write")
        self._writes = Batcher(self.engine, self._writers, writers)

    @property
    def failed_lately(self) -> bool:
        """Whether a write failed so recently that the next one is likely to fail too."""
        return time.monotonic() - self.write_failed_at < SHAKEN_FOR

    async def read(self, query: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._read_on(self._readers, lambda connection: query(connection, *args, **kwargs))

    async def browse(self, query: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Reads on threads that no conversation waits for. It is for searches and transcripts, which can be slow."""
        return await self._read_on(self._browsers, lambda connection: query(connection, *args, **kwargs))

    async def report(self, query: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Reads on a thread of its own, one query at a time. It is for those that go through the whole archive."""
        return await self._read_on(self._reporter, lambda connection: query(connection, *args, **kwargs))

    async def _read_on(self, threads: ThreadPoolExecutor, query: Callable[[sa.Connection], T]) -> T:
        def run() -> T:
            with self._reader.connect() as connection:
                return query(connection)

        return await asyncio.get_running_loop().run_in_executor(threads, _reconnecting, run)

    async def write(self, change: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return cast(T, await self._writes.submit(lambda connection: change(connection, *args, **kwargs)))
        except Unavailable:
            self.write_failed_at = time.monotonic()
            raise

    async def close(self) -> None:
        await self._writes.wait_until_idle()
        await asyncio.to_thread(self._writers.shutdown)
        await asyncio.to_thread(self._readers.shutdown)
        for threads in (self._browsers, self._reporter):
            await asyncio.to_thread(threads.shutdown, cancel_futures=True)
        self.engine.dispose()
        self._reader.dispose()


def reason(error: Exception) -> str:
    """The driver's own words, without the statement."""
    return str(error.orig if isinstance(error, DBAPIError) else error.__cause__ or error).strip().partition("\n")[0]


def sqlite_file(url: str | None, data_dir: Path) -> Path | None:
    """Where the database is, or None if it is on a server."""
    if not url:
        return data_dir / "codeplot.db"
    address = sa.make_url(url)
    return Path(address.database or "") if address.get_backend_name() == "sqlite" else None


def insert(connection: sa.Connection, table: sa.Table) -> Any:
    """An INSERT that has `on_conflict_do_update` on either database."""
    return _insert(connection.dialect.name, table)


def insert_new(connection: sa.Connection, table: sa.Table, values: Mapping[str, object]) -> bool:
    """False if a row with that key is there already."""
    return connection.execute(_insert_new(connection.dialect.name, table), values).first() is not None


@cache
def _insert_new(dialect: str, table: sa.Table) -> Any:
    """Building a statement costs as much as running it."""
    return _insert(dialect, table).on_conflict_do_nothing().returning(table.columns[0])


def _insert(dialect: str, table: sa.Table) -> Any:
    if dialect == "sqlite":
        from sqlalchemy.dialects import sqlite

        return sqlite.insert(table)
    from sqlalchemy.dialects import postgresql

    return postgresql.insert(table)


def _engine(address: sa.URL, arguments: dict[str, Any], **options: Any) -> sa.Engine:
    engine = sa.create_engine(
        address, connect_args=arguments, pool_size=CONNECTIONS, pool_use_lifo=True, hide_parameters=True, **options
    )
    sa.event.listen(engine, "connect", _prepare_sqlite if engine.name == "sqlite" else _prepare_postgres)
    sa.event.listen(engine, "handle_error", _read_only_is_unavailable)
    return engine


def _reconnecting(run: Callable[[], T]) -> T:
    """A read that meets a dead connection is made again."""
    try:
        return run()
    except DBAPIError as error:
        if not is_dead_connection(error):
            raise
        return run()


def _read_only_is_unavailable(context: sa.engine.ExceptionContext) -> Exception | None:
    """A hosted PostgreSQL turns read-only when its disk is full, and so does the old primary after a failover."""
    if getattr(context.original_exception, "sqlstate", None) != _READ_ONLY:
        return None
    context.is_disconnect = True  # A new connection may reach one that takes writes.
    return OperationalError(context.statement, None, context.original_exception, connection_invalidated=True)


def _prepare_sqlite(connection: Any, _: object) -> None:
    # FULL, because Slack is told that a message is stored as soon as the commit returns.
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=FAST"):
        connection.execute(f"PRAGMA {pragma}")


def _prepare_postgres(connection: Any, _: object) -> None:
    # A frozen replica must not hold a session's row against the one that takes over.
    connection.execute("SET idle_in_transaction_session_timeout = '10s'")
    connection.commit()
