"""One replica's use of a Procrastinate queue. Each job stands for a key, and has that key as its lock.

It calls Procrastinate's `JobManager`, and does not run its `Worker`. That one stops at the first database error, and
stops its heartbeat too, so a restart of the database would hand every running step to another replica.
"""

import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from procrastinate import App, PsycopgConnector
from procrastinate.exceptions import AlreadyEnqueued, ConnectorException
from procrastinate.jobs import Job, Status
from psycopg.errors import ForeignKeyViolation, RaiseException

from storage.database import describe_error
from storage.jobs import Pool

log = logging.getLogger(__name__)

FORGET_WORKERS_AFTER_TAKEOVER_PERIODS = 10


class JobQueue:
    def __init__(self, pool: Pool, name: str, takeover_seconds: float) -> None:
        self._pool = pool
        self._name = name
        self._takeover_seconds = takeover_seconds
        self._app = App(connector=PsycopgConnector())
        self._manager = self._app.job_manager
        self._worker_id: int | None = None
        self._failed_at = time.monotonic()  # A replica may be starting because an outage has just ended.
        self.is_working = False
        """Whether a heartbeat has been stored since the last database error."""

    async def open(self) -> None:
        await self._app.open_async(self._pool)

    @asynccontextmanager
    async def tolerate_outage(self) -> AsyncIterator[None]:
        """Log a database error that ends the block, instead of raising it."""
        try:
            yield
        except ConnectorException as error:
            if isinstance(error.__cause__, ForeignKeyViolation):
                self._worker_id = None  # It was silent for so long that it was forgotten, and must register again.
            if self.is_working:
                log.warning("The queue %s waits for the database: %s", self._name, describe_error(error))
            self.is_working = False
            self._failed_at = time.monotonic()
            await self._pool.drain()  # The other connections are as dead, or as read-only, as this one.

    async def add_job(self, key: str) -> None:
        """Queue a job for the key, unless one is waiting already."""
        job = self._app.configure_task(self._name, queue=self._name, lock=key, queueing_lock=key)
        with suppress(AlreadyEnqueued):
            await job.defer_async(key=key)

    async def fetch_job(self) -> Job | None:
        """Take the oldest waiting job whose lock is free, and with it the lock."""
        return await self._manager.fetch_job([self._name], await self._ensure_registered())

    async def finish_job(self, job: Job) -> None:
        """Delete a job, which frees its lock. It is no error if another replica has deleted it first."""
        try:
            await self._manager.finish_job(job, Status.SUCCEEDED, delete_job=True)
        except ConnectorException as error:
            if not isinstance(error.__cause__, RaiseException):
                raise

    async def replace_job(self, job: Job) -> None:
        """Queue a new job in this one's place. A retry would keep its id, which a frozen worker may still finish."""
        await self.add_job(str(job.lock))
        await self.finish_job(job)

    async def list_waiting_keys(self) -> set[str]:
        return {str(job.lock) for job in await self._manager.list_jobs_async(queue=self._name, status="todo")}

    async def list_own_jobs(self) -> list[Job]:
        """List the jobs that the database takes this replica to be running."""
        worker_id = await self._ensure_registered()
        return list(await self._manager.list_jobs_async(queue=self._name, status="doing", worker_id=worker_id))

    async def list_stalled_jobs(self) -> list[Job]:
        """List the jobs of other replicas that have been silent for the takeover period."""
        if time.monotonic() - self._failed_at < self._takeover_seconds / 2:
            return []  # After an outage, every replica looks silent until its next heartbeat.
        jobs = await self._manager.get_stalled_jobs(queue=self._name, seconds_since_heartbeat=self._takeover_seconds)
        return [job for job in jobs if job.worker_id != self._worker_id]

    async def send_heartbeat(self) -> None:
        await self._manager.update_heartbeat(await self._ensure_registered())
        self.is_working = True

    async def unregister(self) -> None:
        """Leave the queue. A job that this replica still has counts as stalled at once."""
        if self._worker_id is not None:
            await self._manager.unregister_worker(self._worker_id)

    async def _ensure_registered(self) -> int:
        """Return this replica's worker id, and register as a worker first if it has none."""
        if self._worker_id is None:
            await self._manager.prune_stalled_workers(self._takeover_seconds * FORGET_WORKERS_AFTER_TAKEOVER_PERIODS)
            self._worker_id = await self._manager.register_worker()
        return self._worker_id
