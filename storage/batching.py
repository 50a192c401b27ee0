"""The database's writers. The writes that queue up while all are busy share the next commit, and its one sync."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError

MOST = 64
SHARED_LOCK_TIMEOUT = "100ms"
"""On PostgreSQL, a write that waits for a row must not hold up those that share its commit."""


@dataclass
class _Write:
    change: Callable[[sa.Connection], Any]
    answer: asyncio.Future[Any]


class Batcher:
    def __init__(self, engine: sa.Engine, thread: Executor, writers: int = 1) -> None:
        """`thread` runs the transactions, and has room for `writers` of them at once."""
        self._engine, self._threads, self._idle_writers = engine, thread, writers
        self._waiting: deque[_Write] = deque()
        self._second_tries: deque[_Write] = deque()

    def write(self, change: Callable[[sa.Connection], Any]) -> asyncio.Future[Any]:
        """The answer comes only after the commit. A change may be run twice, and one that raises is undone alone."""
        self._waiting.append(write := _Write(change, asyncio.get_running_loop().create_future()))
        self._start()
        return write.answer

    def _start(self) -> None:
        while self._idle_writers and (self._second_tries or self._waiting):
            is_second_try = bool(self._second_tries)
            if is_second_try:
                taken = [self._second_tries.popleft()]
            else:
                taken = [self._waiting.popleft() for _ in range(min(len(self._waiting), MOST))]
            if batch := [write for write in taken if not write.answer.cancelled()]:
                self._idle_writers -= 1
                self._submit(batch).add_done_callback(partial(self._answer, batch, is_second_try))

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

    def _answer(self, batch: list[_Write], is_second_try: bool, commit: asyncio.Future[list[Any]]) -> None:
        self._idle_writers += 1
        failure = commit.exception()
        # After a restart the pool's connections are dead. Writes are keyed or conditional, so they can be repeated.
        lost_connection = isinstance(failure, DBAPIError) and failure.connection_invalidated
        if failure is None:
            for write, result in zip(batch, commit.result(), strict=True):
                if not write.answer.cancelled():
                    write.answer.set_result(result)
        elif len(batch) > 1 or (lost_connection and not is_second_try):
            self._second_tries.extend(batch)
        elif not batch[0].answer.cancelled():
            batch[0].answer.set_exception(failure)
        self._start()
