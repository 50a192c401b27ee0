"""Queries that queue up while all threads are busy are run as a batch. Writes then share a commit, and its one sync."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError, OperationalError

MOST = 64
SHARED_LOCK_TIMEOUT = "100ms"
"""On PostgreSQL, a write that waits for a row must not hold up those that share its commit."""

BulkQuery = Callable[[sa.Connection, list[Any]], list[Any]]
"""Takes many items, and gives a result for each, in their order."""


@dataclass
class _Call:
    query: BulkQuery
    item: Any
    answer: asyncio.Future[Any]
    is_second_try: bool = False


def one_by_one(connection: sa.Connection, queries: list[Callable[[sa.Connection], Any]]) -> list[Any]:
    """The bulk query whose items are ordinary queries."""
    return [query(connection) for query in queries]


class Batcher:
    """Runs each batch in a transaction."""

    def __init__(self, engine: sa.Engine, thread: Executor, at_once: int = 1) -> None:
        """`thread` runs the batches, and has room for `at_once` of them."""
        self._engine, self._threads, self._at_once = engine, thread, at_once
        self._waiting: deque[_Call] = deque()
        self._second_tries: deque[_Call] = deque()
        self._running: dict[asyncio.Future[list[Any]], list[_Call]] = {}

    def write(self, change: Callable[[sa.Connection], Any]) -> asyncio.Future[Any]:
        """The answer comes only after the commit. A change may be run twice, and one that raises is undone alone."""
        return self.call(one_by_one, change)

    def call(self, query: BulkQuery, item: Any) -> asyncio.Future[Any]:
        """The item's result. Calls of one query that follow one another in a batch become a single call."""
        self._waiting.append(call := _Call(query, item, asyncio.get_running_loop().create_future()))
        self._start()
        return call.answer

    async def finish(self) -> None:
        """Waits until every call has its answer."""
        while self._running:
            await asyncio.wait(self._running)

    def _start(self) -> None:
        while len(self._running) < self._at_once and (taken := self._next_batch()):
            if batch := [call for call in taken if not call.answer.cancelled()]:
                running = self._submit(batch)
                self._running[running] = batch
                running.add_done_callback(self._answer)

    def _next_batch(self) -> list[_Call]:
        """A second try goes first and alone. It may wait long for a row, so one of several threads is kept free."""
        retrying = sum(batch[0].is_second_try for batch in self._running.values())
        if self._second_tries and retrying < max(self._at_once - 1, 1):
            return [self._second_tries.popleft()]
        return [self._waiting.popleft() for _ in range(min(len(self._waiting), MOST))]

    def _submit(self, batch: list[_Call]) -> asyncio.Future[list[Any]]:
        loop = asyncio.get_running_loop()
        try:
            return loop.run_in_executor(self._threads, self._run, batch)
        except RuntimeError as closed:
            refused: asyncio.Future[list[Any]] = loop.create_future()
            refused.set_exception(closed)
            return refused

    def _run(self, batch: list[_Call]) -> list[Any]:
        results = []
        with self._connection(shared=len(batch) > 1) as connection:
            for query, calls in groupby(batch, key=lambda call: call.query):
                results += query(connection, [call.item for call in calls])
        return results

    @contextmanager
    def _connection(self, *, shared: bool) -> Iterator[sa.Connection]:
        with self._engine.begin() as connection:
            if self._engine.name == "sqlite":
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif shared:
                connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{SHARED_LOCK_TIMEOUT}'")
            yield connection

    def _answer(self, ended: asyncio.Future[list[Any]]) -> None:
        batch, failure = self._running.pop(ended), ended.exception()
        for number, call in enumerate(batch):
            if call.answer.cancelled():
                continue
            if failure is None:
                call.answer.set_result(ended.result()[number])
            elif not call.is_second_try and self._may_pass_alone(failure, shared=len(batch) > 1):
                call.is_second_try = True
                self._second_tries.append(call)
            else:
                call.answer.set_exception(failure)
        self._start()

    def _may_pass_alone(self, failure: BaseException, *, shared: bool) -> bool:
        if isinstance(failure, OperationalError) and self._engine.name == "sqlite":
            return False  # The file is locked or the disk is full, which holds for every write.
        return shared or met_dead_connection(failure)  # Writes are keyed or conditional, so they can be repeated.


class ReadBatcher(Batcher):
    """Runs each batch on one connection, with no transaction."""

    @contextmanager
    def _connection(self, *, shared: bool) -> Iterator[sa.Connection]:
        with self._engine.connect() as connection:
            yield connection

    def _may_pass_alone(self, failure: BaseException, *, shared: bool) -> bool:
        return shared or met_dead_connection(failure)


def met_dead_connection(failure: BaseException) -> bool:
    """After the database's restart the pool's connections are dead, and the next try gets a new one."""
    return isinstance(failure, DBAPIError) and failure.connection_invalidated
