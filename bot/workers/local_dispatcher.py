"""The dispatcher of a single process: an asyncio task for each key that has work."""

import asyncio
import contextvars
import logging
from collections.abc import Awaitable, Callable, Collection

from bot import metrics
from storage.database import Unavailable, describe_error

log = logging.getLogger(__name__)

Work = Callable[[str], Awaitable[None]]


async def _run_and_log_failure(work: Work, key: str) -> None:
    """Run the work, and only log its failure. It is still stored as unfinished, so the next sweep wakes it."""
    try:
        await work(key)
    except Unavailable as error:
        log.warning("The work for %s waits for the database: %s", key, describe_error(error))
    except Exception:
        metrics.FAILURES.labels("work").inc()
        log.exception("The work for %s failed, and will be taken up again", key)


class TaskDispatcher:
    """Runs `work` for each key that is woken. A wake that comes while the work runs makes it run once more."""

    def __init__(self, work: Work, limit: int) -> None:
        self._work = work
        self._slots = asyncio.Semaphore(limit)
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._woken: set[str] = set()
        self._is_closed = False

    async def wake(self, key: str) -> None:
        if self._is_closed:
            return
        self._woken.add(key)
        if key not in self._tasks:
            self._tasks[key] = asyncio.create_task(self._run_while_woken(key), context=contextvars.Context())

    async def sweep(self, keys: Collection[str]) -> None:
        for key in keys:
            await self.wake(key)

    @property
    def active_keys(self) -> Collection[str]:
        """The keys whose work is running, or is waiting for a slot."""
        return self._tasks.keys()

    async def wait_until_idle(self, key: str) -> None:
        """Wait until the key's work has ended, with any further run that a wake asked for."""
        while key in self._tasks and not self._tasks[key].done():
            await asyncio.wait([self._tasks[key]])

    async def close(self, grace: float) -> None:
        """Let running work finish for so many seconds. The rest is taken up at the next start."""
        self._is_closed = True
        tasks = list(self._tasks.values())
        if tasks:
            await asyncio.wait(tasks, timeout=grace)
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    async def _run_while_woken(self, key: str) -> None:
        try:
            while key in self._woken:
                async with self._slots:
                    self._woken.discard(key)
                    await _run_and_log_failure(self._work, key)
        finally:
            del self._tasks[key]
            self._woken.discard(key)
