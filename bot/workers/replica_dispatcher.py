"""The dispatcher of several replicas: a Procrastinate job for each key that has work, with the key as its lock.

A job starts on the replica that was woken. It waits in the queue only if its lock is taken, or its replica stops.
"""

import asyncio
import contextvars
import logging
import time
from collections.abc import Collection, Coroutine
from contextlib import suppress
from typing import Any

from procrastinate import App, PsycopgConnector
from procrastinate.exceptions import AlreadyEnqueued
from procrastinate.jobs import Status

from bot import metrics
from bot.workers.job_locks import JobLocks
from bot.workers.job_queue import Queue
from bot.workers.local_dispatcher import TaskDispatcher, Work
from storage import jobs
from storage.database import reason

log = logging.getLogger(__name__)

POLL = 0.5
RESTART_AFTER = 0.5


class JobDispatcher:
    """A wake is a hint: it returns at once and never fails, and the sweep makes up for one that is lost."""

    def __init__(self, pool: jobs.Pool, name: str, work: Work, limit: int, grace: float, takeover: float) -> None:
        self._pool, self._name = pool, f"codeplot_{name}"
        self._limit, self._grace, self._takeover = limit, grace, takeover
        self._app = App(connector=PsycopgConnector(configure=jobs.configure))
        self._app.job_manager = self._queue = Queue(self._app.connector, pool, self._name, self._has_room)
        self._task = self._app.task(name=self._name, queue=self._name)(self._job)
        self._work, self._locks = work, JobLocks(self._queue)
        self._here = TaskDispatcher(self._work_under_lock, limit)
        self._fetched: set[str] = set()
        """The keys whose lock came with a job from the queue."""
        self._tasks: set[asyncio.Task[None]] = set()
        self._loops: list[asyncio.Task[None]] = []
        self._closed = False

    @property
    def healthy(self) -> bool:
        return self._queue.working

    async def start(self) -> None:
        await self._app.open_async(self._pool)
        self._loops = [self._spawn(self._serve()), self._spawn(self._rescue())]

    async def wake(self, key: str) -> None:
        if self._closed:
            self._spawn(self._defer(key))
        else:
            await self._here.wake(key)

    async def sweep(self, keys: Collection[str]) -> None:
        """Passes over those that are queued already: their locks are taken, so each would only be refused."""
        async with self._queue.outlasting():
            queued = {job.lock for job in await self._queue.list_jobs_async(queue=self._name, status="todo")}
            for key in set(keys) - queued:
                await self.wake(key)

    async def close(self) -> None:
        """Running work has its grace to finish. What is left is handed to the other replicas."""
        self._closed = True
        for key in self._here.held:
            self._spawn(self._defer(key))
        await self._here.close(self._grace)
        await self._locks.close(0.5)
        for task in self._loops:  # Only now, since the jobs of a worker that has ended count as stalled.
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=1)
        while self._tasks:
            for task in self._tasks:
                task.cancel()
            await asyncio.wait(self._tasks, timeout=0.1)

    def _has_room(self) -> bool:
        """A replica that is full leaves queued jobs to the others, since it would hold their locks in vain."""
        return not self._closed and len(self._here.held) < self._limit

    async def _work_under_lock(self, key: str) -> None:
        try:
            if key in self._fetched or await self._locks.take(key):
                await self._work(key)
            else:
                self._spawn(self._defer(key))
        finally:
            self._locks.free(key)

    async def _job(self, key: str) -> None:
        if self._closed:
            await self._defer(key)
        self._fetched.add(key)
        try:
            await self._here.wake(key)
            while key in self._here.held:
                await self._here.finished(key)
        finally:
            self._fetched.discard(key)

    async def _defer(self, key: str) -> None:
        async with self._queue.outlasting():
            with suppress(AlreadyEnqueued):
                await self._task.configure(lock=key, queueing_lock=key).defer_async(key=key)

    async def _serve(self) -> None:
        while not self._closed:
            try:
                await self._app.run_worker_async(
                    queues=[self._name],
                    concurrency=self._limit,
                    delete_jobs="always",
                    fetch_job_polling_interval=POLL,
                    shutdown_graceful_timeout=self._grace + 0.5,
                    update_heartbeat_interval=self._takeover / 4,
                    stalled_worker_timeout=self._takeover * 10,
                    install_signal_handlers=False,
                )
            except Exception as error:
                log.warning("The worker of %s has stopped: %s", self._name, reason(error))
            self._queue.working = False
            if not self._closed:
                await asyncio.sleep(RESTART_AFTER)

    async def _rescue(self) -> None:
        """A stalled job is replaced by a new one, since a worker that was only frozen will still finish the old."""
        queue = self._queue
        while True:
            await asyncio.sleep(min(self._takeover / 4, 2))
            if time.monotonic() - queue.failed_at < self._takeover / 2:
                continue  # After an outage, every replica looks silent until its next heartbeat.
            async with queue.outlasting():
                for job in await queue.get_stalled_jobs(queue=self._name, seconds_since_heartbeat=self._takeover):
                    if job.worker_id != queue.worker_id:
                        log.warning("The replica that worked on %s is silent, so its work is taken over", job.lock)
                        metrics.TAKEOVERS.inc()
                        await self._defer(str(job.lock))
                        await queue.finish_job(job, Status.ABORTED, delete_job=True)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work, context=contextvars.Context())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task
