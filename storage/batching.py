"""The database's writers. The writes that queue up while all are busy share the next commit, and its one sync."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError, OperationalError

MOST = 64
SHARED_LOCK_TIMEOUT = "100ms"
"""On PostgreSQL, a write that waits for a row must not hold up those that share its commit."""


@dataclass
class _Write:
    change: Callable[[sa.Connection], Any]
    answer: asyncio.Future[Any]
    is_second_try: bool = False


class Batcher:
    def __init__(self, engine: sa.Engine, thread: Executor, writers: int = 1) -> None:
        """`thread` runs the transactions, and has room for `writers` of them at once."""
        self._engine, self._threads, self._writers = engine, thread, writers
        self._waiting: deque[_Write] = deque()
        self._second_tries: deque[_Write] = deque()
        self._running: dict[asyncio.Future[list[Any]], list[_Write]] = {}

    def write(self, change: Callable[[sa.Connection], Any]) -> asyncio.Future[Any]:
        """The answer comes only after the commit. A change may be run twice, and one that raises is undone alone."""
        self._waiting.append(write := _Write(change, asyncio.get_running_loop().create_future()))
        self._start()
        return write.answer

    async def finish(self) -> None:
        """Waits until every write has its answer."""
        while self._running:
            await asyncio.wait(self._running)

    def _start(self) -> None:
        while len(self._running) < self._writers and (taken := self._next_batch()):
            if batch := [write for write in taken if not write.answer.cancelled()]:
                commit = self._submit(batch)
                self._running[commit] = batch
                commit.add_done_callback(self._answer)

    def _next_batch(self) -> list[_Write]:
        """A second try goes first and alone. It may wait long for a row, so one of several writers is kept free."""
        retrying = sum(batch[0].is_second_try for batch in self._running.values())
        if self._second_tries and retrying < max(self._writers - 1, 1):
            return [self._second_tries.popleft()]
        return [self._waiting.popleft() for _ in range(min(len(self._waiting), MOST))]

    def _submit(self, batch: list[_Write]) -> asyncio.Future[list[Any]]:
        loop = asyncio.get_running_loop()
        try:
            return loop.run_in_executor(self._threads, self._commit, batch)
        except RuntimeError as closed:
            refused: asyncio.Future[list[Any]] = loop.create_future()
            refused.set_exception(closed)
            return refused

    def _commit(self, batch: list[_Write]) -> list[Any]:
        with self._engine.begin() as connection:
            if self._engine.name == "sqlite":
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif len(batch) > 1:
                connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{SHARED_LOCK_TIMEOUT}'")
            return [write.change(connection) for write in batch]

    def _answer(self, commit: asyncio.Future[list[Any]]) -> None:
        batch, failure = self._running.pop(commit), commit.exception()
        for number, write in enumerate(batch):
            if write.answer.cancelled():
                continue
            if failure is None:
                write.answer.set_result(commit.result()[number])
            elif not write.is_second_try and self._may_pass_alone(failure, shared=len(batch) > 1):
                write.is_second_try = True
                self._second_tries.append(write)
            else:
                write.answer.set_exception(failure)
        self._start()

    def _may_pass_alone(self, failure: BaseException, *, shared: bool) -> bool:
        if isinstance(failure, OperationalError) and self._engine.name == "sqlite":
            return False  # The file is locked or the disk is full, which holds for every write.
        # After a restart the pool's connections are dead. Writes are keyed or conditional, so they can be repeated.
        return shared or (isinstance(failure, DBAPIError) and failure.connection_invalidated)
