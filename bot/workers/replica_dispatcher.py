"""The dispatcher of several replicas: a Procrastinate job for each key that has work, with the key as its lock.

A replica fetches from the queue as soon as it has added or finished a job, so work mostly starts where it was woken
and never waits for a poll there. The poll finds the jobs that a full or stopping replica has left.
"""

import asyncio
import contextvars
import logging
import time
from collections.abc import Collection, Coroutine
from contextlib import suppress
from typing import Any

from procrastinate.jobs import Job

from bot import metrics
from bot.workers.job_queue import JobQueue
from bot.workers.local_dispatcher import TaskDispatcher, Work
from storage.jobs import Pool

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5
MAX_HEARTBEAT_SECONDS = 2
HANDOVER_SECONDS = 0.5
"""How long a stopping replica waits for each stage of leaving the queue."""
MAX_ADDS_AT_ONCE = 2
"""A flood of wakes must leave connections free for fetching and for heartbeats."""
MAX_FETCHES_AT_ONCE = 4
"""A fetch takes several turns of the event loop, so on a busy server one at a time cannot keep up."""


class JobDispatcher:
    """Runs `work` for each key that is woken, on one replica at a time."""

    def __init__(self, pool: Pool, name: str, work: Work, limit: int, grace: float, takeover: float) -> None:
        self._queue = JobQueue(pool, f"codeplot_{name}", takeover)
        self._limit = limit
        self._grace_seconds = grace
        self._heartbeat_seconds = min(takeover / 4, MAX_HEARTBEAT_SECONDS)
        self._adding = TaskDispatcher(self._add_job, MAX_ADDS_AT_ONCE)
        self._running = TaskDispatcher(work, limit)
        self._jobs: dict[int | None, Job] = {}
        """The jobs whose locks this replica holds, by id."""
        self._fetches_at_once = 1
        self._should_fetch = asyncio.Event()
        self._tasks: set[asyncio.Task[None]] = set()
        self._serving: asyncio.Task[None]
        self._is_closing = False

    @property
    def is_healthy(self) -> bool:
        return self._queue.is_working and not self._serving.done()

    async def start(self) -> None:
        await self._queue.open()
        self._serving = asyncio.create_task(self._serve_queue(), context=contextvars.Context())

    async def wake(self, key: str) -> None:
        """Have the key's work run. It returns at once and never fails: the sweep makes up for a wake that is lost."""
        if self._is_running_under_lock(key) and not self._is_closing:
            await self._running.wake(key)
        else:
            await self._adding.wake(key)

    async def sweep(self, keys: Collection[str]) -> None:
        """Wake each key that has no job waiting. PostgreSQL would refuse a second one, and log an error."""
        async with self._queue.tolerate_outage():
            for key in set(keys) - await self._queue.list_waiting_keys():
                await self.wake(key)

    async def close(self) -> None:
        """Give running work its grace to finish, and hand what is left to the other replicas."""
        self._is_closing = True
        await self._running.close(self._grace_seconds)
        await self._adding.close(HANDOVER_SECONDS)
        await _wait_then_cancel(self._tasks, HANDOVER_SECONDS)
        await _wait_then_cancel({self._serving}, 0)  # Only now, since the heartbeat keeps the jobs this replica's.
        await _wait_then_cancel({self._start_task(self._leave_queue())}, HANDOVER_SECONDS)

    def _is_running_under_lock(self, key: str) -> bool:
        return key in self._running.active_keys and any(job.lock == key for job in self._jobs.values())

    async def _add_job(self, key: str) -> None:
        async with self._queue.tolerate_outage():
            await self._queue.add_job(key)
            self._should_fetch.set()

    async def _serve_queue(self) -> None:
        """Fetch jobs and send heartbeats, until cancelled."""
        heartbeat_due_at = 0.0
        while True:
            self._should_fetch.clear()
            async with self._queue.tolerate_outage():
                if time.monotonic() >= heartbeat_due_at or not self._queue.is_working:
                    heartbeat_due_at = time.monotonic() + self._heartbeat_seconds
                    await self._queue.send_heartbeat()
                    await self._reconcile_own_jobs()
                    await self._take_over_stalled_jobs()
                await self._start_waiting_jobs()
            with suppress(TimeoutError):
                async with asyncio.timeout(min(POLL_SECONDS, self._heartbeat_seconds)):
                    await self._should_fetch.wait()

    async def _start_waiting_jobs(self) -> None:
        """Fetch and start jobs: one, or several side by side while the fetches keep finding some."""
        room = self._limit - len(self._running.active_keys)
        if self._is_closing or room <= 0:
            return  # A job that could not start here is left to the other replicas.
        count = min(self._fetches_at_once, room)
        started = await asyncio.gather(*(self._start_next_job() for _ in range(count)))
        self._fetches_at_once = min(sum(started) + 1, MAX_FETCHES_AT_ONCE)

    async def _start_next_job(self) -> bool:
        """Fetch one job and start its work. Returns whether there was one."""
        async with self._queue.tolerate_outage():
            job = await self._queue.fetch_job()
            if job:
                self._jobs[job.id] = job
                await self._running.wake(str(job.lock))
                self._start_task(self._finish_job_after_work(job))
                self._should_fetch.set()
                return True
        return False

    async def _finish_job_after_work(self, job: Job) -> None:
        await self._running.wait_until_idle(str(job.lock))
        self._jobs.pop(job.id, None)
        async with self._queue.tolerate_outage():
            if self._is_closing:
                await self._queue.replace_job(job)  # The work may have been cut short.
            else:
                await self._queue.finish_job(job)
        self._should_fetch.set()  # Another job may have waited for the lock, or for room.

    async def _reconcile_own_jobs(self) -> None:
        """Bring this replica's jobs and the database's into agreement. No fetch may run meanwhile."""
        stored = {job.id: job for job in await self._queue.list_own_jobs()}
        for job_id in self._jobs.keys() - stored.keys():
            del self._jobs[job_id]  # It was taken over, or lost in a crash of the database.
        for job_id in stored.keys() - self._jobs.keys():
            await self._queue.finish_job(stored[job_id])  # Its fetch was never answered, or its end never stored.

    async def _take_over_stalled_jobs(self) -> None:
        for job in await self._queue.list_stalled_jobs():
            log.warning("The replica that worked on %s is silent, so its work is taken over", job.lock)
            metrics.TAKEOVERS.inc()
            await self._queue.replace_job(job)

    async def _leave_queue(self) -> None:
        async with self._queue.tolerate_outage():
            await self._queue.unregister()

    def _start_task(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work, context=contextvars.Context())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task


async def _wait_then_cancel(tasks: Collection[asyncio.Task[None]], seconds: float) -> None:
    """Wait so long for the tasks, and then cancel them until they end. A query can outlive one cancellation."""
    pending = set(tasks)
    while pending:
        _, pending = await asyncio.wait(pending, timeout=seconds)
        for task in pending:
            task.cancel()
        seconds = 0.1
