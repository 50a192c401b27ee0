"""Group commit: writes that queue up while every writer thread is busy share a transaction, and its one sync."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError, OperationalError

MAX_WRITES_PER_BATCH = 64
SHARED_LOCK_TIMEOUT = "100ms"
"""On PostgreSQL, a write that waits for a row must not hold up those that share its commit."""

Change = Callable[[sa.Connection], Any]


@dataclass
class _Write:
    change: Change
    answer: asyncio.Future[Any]
    is_second_try: bool = False


class Batcher:
    """Runs the waiting writes in batches, one transaction each. When a batch fails, each write is tried alone."""

    def __init__(self, engine: sa.Engine, threads: Executor, thread_count: int) -> None:
        self._engine = engine
        self._threads = threads
        self._thread_count = thread_count
        self._waiting: deque[_Write] = deque()
        self._second_tries: deque[_Write] = deque()
        self._running: dict[asyncio.Future[list[Any]], list[_Write]] = {}

    def submit(self, change: Change) -> asyncio.Future[Any]:
        """Queue a change. Its result comes after the commit. It may be run twice, and is undone alone if it raises."""
        write = _Write(change, asyncio.get_running_loop().create_future())
        self._waiting.append(write)
        self._start_batches()
        return write.answer

    async def wait_until_idle(self) -> None:
        """Wait until every write has its answer."""
        while self._running:
            await asyncio.wait(self._running)

    def _start_batches(self) -> None:
        while len(self._running) < self._thread_count:
            taken = self._take_next_batch()
            if not taken:
                return
            batch = [write for write in taken if not write.answer.cancelled()]
            if batch:
                running = self._run_on_thread(batch)
                self._running[running] = batch
                running.add_done_callback(self._answer_batch)

    def _take_next_batch(self) -> list[_Write]:
        """Take a second try, alone, or else the waiting writes."""
        # A second try may wait long for a row, so one of several threads is kept free of them.
        retrying = sum(batch[0].is_second_try for batch in self._running.values())
        if self._second_tries and retrying < max(self._thread_count - 1, 1):
            return [self._second_tries.popleft()]
        return [self._waiting.popleft() for _ in range(min(len(self._waiting), MAX_WRITES_PER_BATCH))]

    def _run_on_thread(self, batch: list[_Write]) -> asyncio.Future[list[Any]]:
        loop = asyncio.get_running_loop()
        try:
            return loop.run_in_executor(self._threads, self._commit_batch, batch)
        except RuntimeError as closed:
            refused: asyncio.Future[list[Any]] = loop.create_future()
            refused.set_exception(closed)
            return refused

    def _commit_batch(self, batch: list[_Write]) -> list[Any]:
        with self._engine.begin() as connection:
            if self._engine.name == "sqlite":
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif len(batch) > 1:
                connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{SHARED_LOCK_TIMEOUT}'")
            return [write.change(connection) for write in batch]

    def _answer_batch(self, ended: asyncio.Future[list[Any]]) -> None:
        """Give each write of a batch its result, its error or a second try."""
        batch = self._running.pop(ended)
        failure = ended.exception()
        for number, write in enumerate(batch):
            if write.answer.cancelled():
                continue
            if failure is None:
                write.answer.set_result(ended.result()[number])
            elif not write.is_second_try and self._may_succeed_alone(failure, was_shared=len(batch) > 1):
                write.is_second_try = True
                self._second_tries.append(write)
            else:
                write.answer.set_exception(failure)
        self._start_batches()

    def _may_succeed_alone(self, failure: BaseException, *, was_shared: bool) -> bool:
        if isinstance(failure, OperationalError) and self._engine.name == "sqlite":
            return False  # The file is locked or the disk is full, which holds for every write.
        return was_shared or is_dead_connection(failure)  # Writes are keyed or conditional, so they can be repeated.


def is_dead_connection(failure: BaseException) -> bool:
    """Whether the error came from a dead connection, as after the database's restart. The next try gets a new one."""
    return isinstance(failure, DBAPIError) and failure.connection_invalidated
