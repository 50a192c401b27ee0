"""Ticks. Deadlines and unfinished work are rows, so a tick only looks for what is due, and any replica may tick."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from datetime import UTC, datetime

from apscheduler.schedulers.asyncio import AsyncIOScheduler

from bot.agent.services import FrontEndUnavailable, Services
from bot.repository.clones import cache
from bot.sessions.archive.delete import delete_session
from bot.sessions.conversation.timeouts import mark_idle
from bot.sessions.polling import Poller
from storage import inbox, requests, sessions
from storage.database import Unavailable, describe_error
from storage.secrets import credentials

log = logging.getLogger(__name__)

TICK_SECONDS = 1
SWEEP_SECONDS = 5
TIDY_SECONDS = 600
STALLED_AFTER_SECONDS = 15
KEEP_PENDING_CREDENTIALS_SECONDS = 86_400

Job = Callable[[], Awaitable[None]]


class Clock:
    """The server's periodic work on sessions, credentials and the disk."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._ticked_at = time.monotonic()

    @property
    def is_healthy(self) -> bool:
        return time.monotonic() - self._ticked_at < STALLED_AFTER_SECONDS

    async def tick(self) -> None:
        """Fire the deadlines that are due: of requests, of idle sessions and of retention."""
        services = self._services
        db = services.db
        settings = services.settings
        front_end = services.front_end.name
        now = time.time()
        due: set[str] = set()
        if await db.read(requests.has_due_deadline, front_end, now):
            due = await db.write(requests.fire_due_deadlines, front_end, now)
        for row in await db.read(sessions.list_idle, front_end, now - settings.archive_after):
            if await db.write(mark_idle, row):
                due.add(row.id)
        for session_id in due:
            await services.workers.wake(session_id)
        if settings.retention:
            for row in await db.read(sessions.list_expired, front_end, now - settings.retention):
                await delete_session(db, services.checkouts, row.id)
        await services.vault.teach_redactor()  # Another replica may have been given a token.
        self._ticked_at = time.monotonic()

    async def sweep(self) -> None:
        """Wake what has unfinished work. This is how a crash, a lost wake and a database outage are all mended."""
        services = self._services
        unread = await services.db.read(inbox.list_sessions_with_unread, services.front_end.name)
        busy = await services.db.read(sessions.list_busy, services.front_end.name)
        if unread or busy:
            await services.workers.sweep({*unread, *busy})

    async def tidy(self) -> None:
        """Delete credentials that were supplied and never worked, and prune the clones to their limit."""
        services = self._services
        await services.db.write(credentials.discard_abandoned, time.time() - KEEP_PENDING_CREDENTIALS_SECONDS)
        await cache.prune_cache(services.settings.data_dir, services.settings.cache_limit)


@asynccontextmanager
async def run_schedule(services: Services, *sweeps: Job) -> AsyncIterator[Clock]:
    """Run the clock's jobs, the polls and the given sweeps at their intervals, while the block lasts.

    Each first runs at once, for what came due while the process was down.
    """
    clock = Clock(services)
    scheduler = AsyncIOScheduler(timezone=UTC)
    running: dict[Job, asyncio.Task[None]] = {}

    async def start_unless_running(job: Job) -> None:
        if job not in running or running[job].done():
            running[job] = asyncio.create_task(_run_and_log_failure(job))

    poller = Poller(services)
    jobs: list[tuple[Job, int]] = [
        (clock.tick, TICK_SECONDS),
        (poller.start_due_polls, TICK_SECONDS),
        (clock.tidy, TIDY_SECONDS),
    ]
    jobs += [(job, SWEEP_SECONDS) for job in (clock.sweep, *sweeps)]
    for job, seconds in jobs:
        scheduler.add_job(
            start_unless_running,
            "interval",
            [job],
            seconds=seconds,
            next_run_time=datetime.now(UTC),
            misfire_grace_time=None,
        )
    scheduler.start()
    try:
        yield clock
    finally:
        scheduler.shutdown(wait=False)
        await asyncio.sleep(0)  # The scheduler stops on the loop's next turn.
        for task in running.values():
            task.cancel()
        await asyncio.gather(*running.values(), return_exceptions=True)
        await poller.close()


async def _run_and_log_failure(job: Job) -> None:
    try:
        await job()
    except Unavailable as error:
        log.warning("The database is unavailable: %s", describe_error(error))
    except FrontEndUnavailable as later:
        log.warning("A scheduled job is held up, and will be taken up again: %s", later)
    except Exception:
        log.exception("A scheduled job failed")
