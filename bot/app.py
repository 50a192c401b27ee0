"""The server: its parts, the order in which they start and stop, and its HTTP routes."""

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from aiohttp import web

from bot.agent.services import Services
from bot.logs import quieten_libraries
from bot.monitoring import Monitor
from bot.schedule import run_schedule
from bot.server_lock import hold_server_lock
from bot.sessions.runner import advance_session
from bot.settings.schema import BadSetting, Settings
from bot.settings.sources import list_missing
from bot.slack.connection import Connection, connect_to_slack
from bot.slack.outbound.thread_updater import ThreadUpdater
from bot.wiring import open_services, open_store
from bot.workers.local_dispatcher import TaskDispatcher, Work
from storage.secrets.redaction import Redactor

log = logging.getLogger(__name__)

MAX_HTTP_REQUEST_BYTES = 1024 * 1024
POST_GRACE_SECONDS = 3
"""The time that a stopping server gives to the posts that are under way, after the steps have had theirs."""


@asynccontextmanager
async def run_server(settings: Settings, redactor: Redactor | None = None) -> AsyncIterator[Services]:
    """Start the whole server, yield its services, and stop its parts in the reverse order."""
    absent = list_missing(settings, slack=True)
    if absent:
        raise BadSetting("\n".join(f"{name} is not set" for name in absent))
    quieten_libraries()
    async with AsyncExitStack() as stack:
        stack.enter_context(hold_server_lock(settings))  # First, or it would migrate under a server that is running.
        store = await stack.enter_async_context(open_store(settings, redactor, migrate=True, holds_lock=True))
        services = await stack.enter_async_context(open_services(settings, store))
        services.waits_out_outages = True
        connection = await stack.enter_async_context(connect_to_slack(services))
        updater = connection.slack.thread_updater

        dispatch = _dispatch_as_tasks if store.db.is_sqlite else _dispatch_as_jobs
        is_taking_work = await stack.enter_async_context(
            dispatch(services, partial(advance_session, services), updater)
        )
        stack.callback(setattr, services, "closing", True)

        await connection.open_socket()
        stack.push_async_callback(connection.close_socket)
        sweeps = (
            updater.wake_channels_behind,
            updater.repair_suspect_posts,
            connection.catch_up.read_missed_replies,
            connection.catch_up.read_missed_starts,
        )
        clock = await stack.enter_async_context(run_schedule(services, *sweeps))

        async def is_scheduling() -> bool:
            return clock.is_healthy and is_taking_work()

        monitor = Monitor(store.db, connection.slack.name, {"scheduler": is_scheduling, "slack": connection.is_healthy})
        await stack.enter_async_context(_serve_http(settings, connection, monitor))
        if services.no_shell_reason:
            log.warning("Runs have no shell tool: %s", services.no_shell_reason)
        mode = "over HTTP" if connection.is_over_http else "in Socket Mode"
        log.info("Codeplot is running %s, in %s. Type /codeplot in Slack.", mode, connection.slack.me.get("team"))
        yield services


@asynccontextmanager
async def _dispatch_as_tasks(
    services: Services, work: Work, updater: ThreadUpdater
) -> AsyncIterator[Callable[[], bool]]:
    """Run sessions and Slack's posts as asyncio tasks. Yield a check of whether work is being taken."""
    settings = services.settings
    async with AsyncExitStack() as stack:
        posting = TaskDispatcher(updater.update_channel, settings.max_turns)
        updater.dispatcher = posting
        stack.push_async_callback(posting.close, POST_GRACE_SECONDS)
        workers = TaskDispatcher(work, settings.max_turns)
        services.workers = workers
        stack.push_async_callback(workers.close, settings.shutdown_grace)
        yield lambda: not services.closing


@asynccontextmanager
async def _dispatch_as_jobs(
    services: Services, work: Work, updater: ThreadUpdater
) -> AsyncIterator[Callable[[], bool]]:
    """Run sessions and Slack's posts as Procrastinate jobs. Yield a check of whether work is being taken.

    Each has its own queue, so that sessions that take every slot cannot hold up the posts.
    """
    from bot.workers.replica_dispatcher import JobDispatcher
    from storage import jobs

    settings = services.settings
    async with AsyncExitStack() as stack:
        pool = jobs.create_pool(services.db.engine)
        await pool.open()
        stack.push_async_callback(pool.close, 0.5)
        make_dispatcher = partial(JobDispatcher, pool, limit=settings.max_turns, takeover=settings.takeover_after)
        posting = make_dispatcher("channels", updater.update_channel, grace=POST_GRACE_SECONDS)
        workers = make_dispatcher("sessions", work, grace=settings.shutdown_grace)
        updater.dispatcher = posting
        services.workers = workers
        for each in (posting, workers):
            await each.start()
            stack.push_async_callback(each.close)
        yield lambda: posting.is_healthy and workers.is_healthy


@asynccontextmanager
async def _serve_http(settings: Settings, connection: Connection, monitor: Monitor) -> AsyncIterator[None]:
    """Serve /healthz and /metrics, and in HTTP mode Slack's events."""
    app = web.Application(client_max_size=MAX_HTTP_REQUEST_BYTES)
    app.router.add_get("/healthz", monitor.serve_health)
    app.router.add_get("/metrics", monitor.serve_metrics)
    if connection.is_over_http:
        app.router.add_post("/slack/events", connection.handle_http_request)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, settings.host, settings.port).start()
        except OSError as error:
            raise BadSetting(f"PORT and CODEPLOT_HOST cannot be listened on: {error.strerror}") from None
        yield
    finally:
        await runner.cleanup()
