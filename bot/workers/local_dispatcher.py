"""The dispatcher of a single process: an asyncio task for each key that has work."""

import asyncio
import contextvars
import logging
from collections.abc import Awaitable, Callable, Collection

from bot import metrics
from storage.database import Unavailable, reason

log = logging.getLogger(__name__)

Work = Callable[[str], Awaitable[None]]


async def _attempt(work: Work, key: str) -> None:
    """Work that fails is still on record as unfinished, so the next sweep wakes it."""
    try:
        await work(key)
    except Unavailable as error:
        log.warning("The work for %s waits for the database: %s", key, reason(error))
    except Exception:
        metrics.FAILURES.labels("work").inc()
        log.exception("The work for %s failed, and will be taken up again", key)


class TaskDispatcher:
    """A wake that comes while the work runs makes it run once more."""

    def __init__(self, work: Work, limit: int) -> None:
        self._work = work
        self._slots = asyncio.Semaphore(limit)
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._woken: set[str] = set()
        self._closed = False

    async def wake(self, key: str) -> None:
        if self._closed:
            return
        self._woken.add(key)
        if key not in self._tasks:
            self._tasks[key] = asyncio.create_task(self._run(key), context=contextvars.Context())

    async def sweep(self, keys: Collection[str]) -> None:
        for key in keys:
            await self.wake(key)

    @property
    def held(self) -> Collection[str]:
        return self._tasks.keys()

    async def finished(self, key: str) -> None:
        """To cancel the wait is to cancel the work."""
        if task := self._tasks.get(key):
            try:
                await asyncio.wait([task])
            finally:
                task.cancel()

    async def close(self, grace: float) -> None:
        """Let running work finish for so many seconds. The rest is taken up at the next start."""
        self._closed = True
        if tasks := list(self._tasks.values()):
            await asyncio.wait(tasks, timeout=grace)
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    async def _run(self, key: str) -> None:
        try:
            while key in self._woken:
                async with self._slots:
                    self._woken.discard(key)
                    await _attempt(self._work, key)
        finally:
            del self._tasks[key]
            self._woken.discard(key)
