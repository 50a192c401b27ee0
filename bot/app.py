"""The server: its parts, the order in which they start and stop, and its HTTP routes."""

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from aiohttp import web

from bot.agent.services import Services
from bot.logs import quieten_libraries
from bot.monitoring import Monitor
from bot.schedule import ticking
from bot.server_lock import only_server
from bot.sessions.runner import advance
from bot.settings import BadSetting, Settings
from bot.settings.sources import missing
from bot.slack.connection import Connection, connected
from bot.slack.outbound.publisher import Publisher
from bot.wiring import open_services, open_store
from bot.workers.local_dispatcher import TaskDispatcher, Work
from storage.secrets.redaction import Redactor

log = logging.getLogger(__name__)

MAX_HTTP_REQUEST_BYTES = 1024 * 1024
POST_GRACE_SECONDS = 3
"""The time that a stopping server gives to the posts that are under way, after the steps have had theirs."""


@asynccontextmanager
async def running(settings: Settings, redactor: Redactor | None = None) -> AsyncIterator[Services]:
    """Start the whole server, yield its services, and stop its parts in the reverse order."""
    absent = missing(settings, slack=True)
    if absent:
        raise BadSetting("\n".join(f"{name} is not set" for name in absent))
    quieten_libraries()
    async with AsyncExitStack() as stack:
        stack.enter_context(only_server(settings))  # First, or it would migrate under a server that is running.
        store = await stack.enter_async_context(open_store(settings, redactor, migrate=True, holds_lock=True))
        services = await stack.enter_async_context(open_services(settings, store))
        services.outlasts_outages = True
        connection = await stack.enter_async_context(connected(services))
        publisher = connection.slack.publisher

        dispatch = _dispatch_as_tasks if store.db.is_sqlite else _dispatch_as_jobs
        is_taking_work = await stack.enter_async_context(dispatch(services, partial(advance, services), publisher))
        stack.callback(setattr, services, "closing", True)

        await connection.listen()
        stack.push_async_callback(connection.stop_listening)
        sweeps = publisher.sweep, publisher.repair, connection.catch_up.replies, connection.catch_up.starts
        clock = await stack.enter_async_context(ticking(services, *sweeps))

        async def is_scheduling() -> bool:
            return clock.healthy and is_taking_work()

        monitor = Monitor(store.db, connection.slack.name, {"scheduler": is_scheduling, "slack": connection.healthy})
        await stack.enter_async_context(_serve_http(settings, connection, monitor))
        if services.no_shell:
            log.warning("Runs have no shell tool: %s", services.no_shell)
        mode = "over HTTP" if connection.over_http else "in Socket Mode"
        log.info("Codeplot is running %s, in %s. Type /codeplot in Slack.", mode, connection.slack.me.get("team"))
        yield services


@asynccontextmanager
async def _dispatch_as_tasks(services: Services, work: Work, publisher: Publisher) -> AsyncIterator[Callable[[], bool]]:
    """Run sessions and Slack's posts as asyncio tasks. Yield a check of whether work is being taken."""
    settings = services.settings
    async with AsyncExitStack() as stack:
        posting = TaskDispatcher(publisher.publish, settings.max_turns)
        publisher.dispatcher = posting
        stack.push_async_callback(posting.close, POST_GRACE_SECONDS)
        workers = TaskDispatcher(work, settings.max_turns)
        services.workers = workers
        stack.push_async_callback(workers.close, settings.shutdown_grace)
        yield lambda: not services.closing


@asynccontextmanager
async def _dispatch_as_jobs(services: Services, work: Work, publisher: Publisher) -> AsyncIterator[Callable[[], bool]]:
    """Run sessions and Slack's posts as Procrastinate jobs. Yield a check of whether work is being taken.

    Each has its own queue, so that sessions that take every slot cannot hold up the posts.
    """
    from bot.workers.replica_dispatcher import JobDispatcher
    from storage import jobs

    settings = services.settings
    async with AsyncExitStack() as stack:
        pool = jobs.pool(services.db.engine)
        await pool.open()
        stack.push_async_callback(pool.close, 0.5)
        make_dispatcher = partial(JobDispatcher, pool, limit=settings.max_turns, takeover=settings.takeover_after)
        posting = make_dispatcher("channels", publisher.publish, grace=POST_GRACE_SECONDS)
        workers = make_dispatcher("sessions", work, grace=settings.shutdown_grace)
        publisher.dispatcher = posting
        services.workers = workers
        for each in (posting, workers):
            await each.start()
            stack.push_async_callback(each.close)
        yield lambda: posting.healthy and workers.healthy


@asynccontextmanager
async def _serve_http(settings: Settings, connection: Connection, monitor: Monitor) -> AsyncIterator[None]:
    """Serve /healthz and /metrics, and in HTTP mode Slack's events."""
    app = web.Application(client_max_size=MAX_HTTP_REQUEST_BYTES)
    app.router.add_get("/healthz", monitor.health)
    app.router.add_get("/metrics", monitor.metrics)
    if connection.over_http:
        app.router.add_post("/slack/events", connection.handle)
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
