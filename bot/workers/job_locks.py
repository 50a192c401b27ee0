"""Taking and freeing the locks of jobs that start on this replica. Those that come together share a round trip."""

import asyncio

from bot.workers.job_queue import Queue


class JobLocks:
    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._wanted: dict[str, asyncio.Future[bool]] = {}
        self._held: dict[str, int] = {}
        self._to_free: dict[str, int] = {}
        self._exchange: asyncio.Task[None] | None = None

    async def take(self, key: str) -> bool:
        """False if another job has the lock, or the database cannot be reached."""
        if key in self._to_free and self._queue.still_has(self._to_free[key]):
            self._held[key] = self._to_free.pop(key)
            return True
        self._wanted[key] = asyncio.get_running_loop().create_future()
        self._exchange_soon()
        return await self._wanted[key]

    def free(self, key: str) -> None:
        """Does nothing if the lock was not taken."""
        if key in self._held:
            self._to_free[key] = self._held.pop(key)
            self._exchange_soon()

    async def close(self, seconds: float) -> None:
        """Waits this long for the database to hear of the locks that were freed."""
        if self._exchange:
            await asyncio.wait([self._exchange], timeout=seconds)
            self._exchange.cancel()

    def _exchange_soon(self) -> None:
        if self._exchange is None or self._exchange.done():
            self._exchange = asyncio.create_task(self._tell_database())

    async def _tell_database(self) -> None:
        while self._wanted or self._to_free:
            if self._wanted:
                await self._take_wanted()
            if self._to_free:
                ended, self._to_free = self._to_free, {}
                await self._queue.end_jobs(ended.values())

    async def _take_wanted(self) -> None:
        wanted, self._wanted = self._wanted, {}
        started: dict[str, int] = {}
        try:
            started = await self._queue.start_jobs(wanted)
        finally:
            self._held |= started
            for key, answer in wanted.items():
                if answer.cancelled():
                    self.free(key)
                else:
                    answer.set_result(key in started)
