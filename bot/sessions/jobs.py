"""The dispatcher of several replicas: a Procrastinate job for each key that has work, with the key as its lock."""

import asyncio
import contextvars
import logging
from collections.abc import Coroutine, Iterable
from contextlib import suppress
from typing import Any

from procrastinate import App, PsycopgConnector
from procrastinate.exceptions import AlreadyEnqueued, ConnectorException
from procrastinate.jobs import Job, Status
from procrastinate.manager import JobManager, NotificationCallback
from psycopg.errors import RaiseException

from bot import metrics
from bot.sessions.dispatch import Work, attempt
from storage import jobs

log = logging.getLogger(__name__)

POLL = 0.5
RESTART_AFTER = 0.5


class Queue(JobManager):
    """Procrastinate's job operations, less three ways in which a job would wait for a poll, or for ever."""

    worker_id: int | None = None
    working = False
    _on_notification: NotificationCallback | None = None
    _notified = False
    _unfinished: Exception | None = None

    async def register_worker(self) -> int:
        if self.worker_id is not None:
            await self.unregister_worker(self.worker_id)  # What the last worker still held counts as stalled at once.
        self.worker_id, self._unfinished = await super().register_worker(), None
        return self.worker_id

    async def listen_for_jobs(
        self, *, on_notification: NotificationCallback, queues: Iterable[str] | None = None
    ) -> None:
        self._on_notification = on_notification
        await super().listen_for_jobs(on_notification=lambda **_: self.look_again(), queues=queues)

    async def look_again(self) -> None:
        self._notified = True
        if self._on_notification:
            await self._on_notification(channel="", notification={"type": "job_inserted", "job_id": 0})

    async def fetch_job(self, queues: Iterable[str] | None, worker_id: int) -> Job | None:
        if self._unfinished:
            raise self._unfinished  # A live worker would hold that job's lock for good, so this one must end.
        while True:
            self._notified = False
            job, self.working = await super().fetch_job(queues, worker_id), True
            if job or not self._notified:  # The worker forgets a notification that comes during a fetch.
                return job

    async def finish_job(self, job: Job, status: Status, delete_job: bool) -> None:
        try:
            await super().finish_job(job, status, delete_job)
        except ConnectorException as error:
            if not isinstance(error.__cause__, RaiseException):  # That says another replica has taken it over.
                self._unfinished = error
        await self.look_again()  # Nothing announces the job that waited behind this one's lock.


class JobDispatcher:
    """A wake is a hint: it returns at once and never fails, and the sweep makes up for one that is lost."""

    def __init__(self, pool: jobs.Pool, name: str, work: Work, limit: int, grace: float, takeover: float) -> None:
        self._pool, self._name, self._work = pool, f"codeplot_{name}", work
        self._limit, self._grace, self._takeover = limit, grace, takeover
        self._app = App(connector=PsycopgConnector(configure=jobs.configure))
        self._app.job_manager = self._queue = Queue(self._app.connector)
        self._task = self._app.task(name=self._name, queue=self._name)(self._job)
        self._held: dict[str, bool] = {}
        """The keys that are being worked on here, and whether each was woken again."""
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
        if key in self._held and not self._closed:
            self._held[key] = True
        else:
            self._spawn(self._defer(key))

    async def close(self) -> None:
        """Running work has its grace to finish. What is left is handed to the other replicas."""
        self._closed = True
        for key in self._held:
            self._spawn(self._defer(key))
        for task in self._loops:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=self._grace + 1)
        while self._tasks:
            for task in self._tasks:
                task.cancel()
            await asyncio.wait(self._tasks, timeout=0.1)

    async def _job(self, key: str) -> None:
        self._held[key] = True
        try:
            while self._held[key] and not self._closed:
                self._held[key] = False
                await attempt(self._work, key)
        finally:
            del self._held[key]

    async def _defer(self, key: str) -> None:
        try:
            with suppress(AlreadyEnqueued):
                await self._task.configure(lock=key, queueing_lock=key).defer_async(key=key)
        except ConnectorException as error:
            log.warning("The work for %s could not be queued, and is left to the sweep: %s", key, _reason(error))

    async def _serve(self) -> None:
        """Procrastinate's worker ends when it loses the database, so another is started."""
        while not self._closed:
            try:
                await self._app.run_worker_async(
                    queues=[self._name],
                    concurrency=self._limit,
                    delete_jobs="always",
                    fetch_job_polling_interval=POLL,
                    shutdown_graceful_timeout=self._grace,
                    update_heartbeat_interval=self._takeover / 4,
                    stalled_worker_timeout=self._takeover * 10,
                    install_signal_handlers=False,
                )
            except Exception as error:
                log.warning("The worker of %s has stopped: %s", self._name, _reason(error))
            self._queue.working = False
            if not self._closed:
                await asyncio.sleep(RESTART_AFTER)
                await self._pool.check()

    async def _rescue(self) -> None:
        """A stalled job is replaced by a new one, since a worker that was only frozen will still finish the old."""
        while True:
            await asyncio.sleep(min(self._takeover / 4, 2))
            with suppress(ConnectorException):
                for job in await self._queue.get_stalled_jobs(queue=self._name, seconds_since_heartbeat=self._takeover):
                    log.warning("The replica that worked on %s has gone silent, so its work is taken over", job.lock)
                    metrics.TAKEOVERS.inc()
                    await self._defer(str(job.lock))
                    await self._queue.finish_job(job, Status.ABORTED, delete_job=True)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work, context=contextvars.Context())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task


def _reason(error: Exception) -> str:
    return str(error.__cause__ or error).strip().partition("\n")[0]
