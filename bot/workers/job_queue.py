"""Procrastinate's job operations, changed so that no job waits for a poll and no lost connection ends the worker."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterable
from contextlib import asynccontextmanager, suppress

import psycopg
from procrastinate.connector import BaseConnector
from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Job, Status
from procrastinate.manager import JobManager, NotificationCallback
from psycopg.errors import ForeignKeyViolation, RaiseException, UniqueViolation

from storage import jobs
from storage.database import reason
from storage.jobs import Pool

log = logging.getLogger(__name__)

LISTEN_AGAIN_AFTER = 0.5
STRAYS_EVERY = 2


class Queue(JobManager):
    """A worker that meets an error takes no more jobs and aborts those that it has, so errors end here."""

    def __init__(
        self, connector: BaseConnector, pool: Pool, name: str, has_room: Callable[[], bool] = lambda: True
    ) -> None:
        super().__init__(connector)
        self._pool, self._name, self._has_room = pool, name, has_room
        self.worker_id: int | None = None
        self.working = False
        self.failed_at = time.monotonic()  # A replica may be starting because an outage has just ended.
        self._on_notification: NotificationCallback | None = None
        self._notified, self._checked_at = False, time.monotonic()
        self._running: set[int] = set()
        self._changing = asyncio.Lock()
        """Held while a job is this worker's in the database, but may not be among the running ones yet."""

    async def register_worker(self) -> int:
        if self.worker_id is not None:
            await self.unregister_worker(self.worker_id)  # What the last worker still held counts as stalled at once.
        self.worker_id = await super().register_worker()
        return self.worker_id

    async def update_heartbeat(self, worker_id: int) -> None:
        async with self.outlasting():
            await super().update_heartbeat(worker_id)

    async def listen_for_jobs(
        self, *, on_notification: NotificationCallback, queues: Iterable[str] | None = None
    ) -> None:
        self._on_notification = on_notification
        while True:
            with suppress(ConnectorException, psycopg.Error):  # Polling finds the jobs meanwhile.
                await super().listen_for_jobs(on_notification=lambda **_: self._look_again(), queues=queues)
            await asyncio.sleep(LISTEN_AGAIN_AFTER)

    async def fetch_job(self, queues: Iterable[str] | None, worker_id: int) -> Job | None:
        if time.monotonic() - self._checked_at > STRAYS_EVERY:
            await self.end_jobs([])
        async with self._changing, self.outlasting():
            while self._has_room():
                self._notified = False
                job, self.working = await super().fetch_job(queues, worker_id), True
                if job and job.id:
                    self._running.add(job.id)
                if job or not self._notified:  # The worker forgets a notification that comes during a fetch.
                    return job
        return None

    async def start_jobs(self, keys: Collection[str]) -> dict[str, int]:
        """Starts a job here, without queueing it, for each key whose lock is free. Gives the jobs' ids by key."""
        started: dict[str, int] = {}
        async with self._changing, self.outlasting():
            if self.working and self.worker_id is not None:
                with suppress(ForeignKeyViolation):  # This worker was struck off, which its next fetch will show.
                    started = await jobs.start(self._pool, self._name, self.worker_id, keys)
            self._running.update(started.values())
        return started

    async def end_jobs(self, ids: Collection[int]) -> None:
        """Ends these jobs, and any stray: one whose start was never answered, or whose end a database crash undid."""
        self._running.difference_update(ids)
        async with self._changing, self.outlasting():
            self._checked_at = time.monotonic()
            if self.worker_id is None:
                return
            own_jobs, one_waited = await jobs.end_others(self._pool, self.worker_id, self._running)
            self._running.intersection_update(own_jobs)
            if one_waited:
                await self._look_again()

    def still_has(self, job_id: int) -> bool:
        """False once a running job is known to have been taken over, or lost in a crash of the database."""
        return job_id in self._running

    async def finish_job(self, job: Job, status: Status, delete_job: bool) -> None:
        self._running -= {job.id}
        async with self.outlasting():
            await super().finish_job(job, status, delete_job)
        await self._look_again()  # Nothing announces the job that waited behind this one's lock.

    @asynccontextmanager
    async def outlasting(self) -> AsyncIterator[None]:
        try:
            yield
        except (ConnectorException, psycopg.Error) as error:
            if isinstance(error.__cause__, ForeignKeyViolation):
                raise  # This worker was silent for so long that it was struck off. A new one takes its place.
            if isinstance(error.__cause__, RaiseException):
                return  # Another replica has taken the job over.
            if isinstance(error.__cause__, UniqueViolation):
                return  # A job with the same lock was started during the fetch.
            if self.working:
                log.warning("The queue %s waits for the database: %s", self._name, reason(error))
            self.working, self.failed_at = False, time.monotonic()
            await self._pool.drain()  # The other connections are as dead, or as read-only, as this one.

    async def _look_again(self) -> None:
        self._notified = True
        if self._on_notification:
            await self._on_notification(channel="", notification={"type": "job_inserted", "job_id": 0})
