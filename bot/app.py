"""The server: its parts, the order in which they start and stop, and its HTTP routes."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from functools import partial

from aiohttp import web
from filelock import FileLock, Timeout

from bot.agent.services import Services
from bot.config import BadSetting, Settings, missing
from bot.errors import Problem
from bot.logs import quieten_libraries
from bot.schedule import Clock, ticking
from bot.sessions.dispatch import TaskDispatcher
from bot.sessions.runner import advance
from bot.slack.connection import Connection, connected
from bot.wiring import open_services, open_store
from storage import schema
from storage.database import Database
from storage.redaction import Redactor

log = logging.getLogger(__name__)

MAX_REQUEST = 1024 * 1024
STEP_GRACE = 15
POST_GRACE = 4
"""Seconds that a stopping server gives to the steps, and then to the posts, that are under way."""


@asynccontextmanager
async def running(settings: Settings, redactor: Redactor | None = None) -> AsyncIterator[Services]:
    if absent := missing(settings, slack=True):
        raise BadSetting("\n".join(f"{name} is not set" for name in absent))
    quieten_libraries()
    async with AsyncExitStack() as stack:
        store = await stack.enter_async_context(open_store(settings, redactor, migrate=True))
        stack.enter_context(_only_server(store.db))
        services = await stack.enter_async_context(open_services(settings, store))
        connection = await stack.enter_async_context(connected(services))
        publisher = connection.slack.publisher

        publisher.dispatcher = publishers = TaskDispatcher(publisher.publish, settings.max_turns)
        stack.push_async_callback(publishers.close, POST_GRACE)
        services.workers = workers = TaskDispatcher(partial(advance, services), settings.max_turns)
        stack.push_async_callback(workers.close, STEP_GRACE)
        stack.callback(setattr, services, "closing", True)

        await connection.listen()
        stack.push_async_callback(connection.stop_listening)
        clock = await stack.enter_async_context(ticking(services, publisher.sweep, connection.catch_up.run))
        await stack.enter_async_context(_http(services, connection, clock))
        if services.no_shell:
            log.warning("Runs have no shell tool: %s", services.no_shell)
        mode = "over HTTP" if connection.over_http else "in Socket Mode"
        log.info("Codeplot is running %s, in %s. Type /codeplot in Slack.", mode, connection.slack.me.get("team"))
        yield services


@contextmanager
def _only_server(db: Database) -> Iterator[None]:
    if db.file is None:
        yield
        return
    lock = FileLock(f"{db.file}.server-lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise Problem(f"Another Codeplot server is using {db.file}. Several servers need PostgreSQL.") from None
    try:
        yield
    finally:
        lock.release()


@asynccontextmanager
async def _http(services: Services, connection: Connection, clock: Clock) -> AsyncIterator[None]:
    settings = services.settings

    async def health(_: web.Request) -> web.Response:
        checks = {
            "database": await _works(services.db),
            "scheduler": clock.healthy,
            "slack": await connection.healthy(),
        }
        return web.json_response(checks, status=200 if all(checks.values()) else 503)

    app = web.Application(client_max_size=MAX_REQUEST)
    app.router.add_get("/healthz", health)
    if connection.over_http:
        app.router.add_post("/slack/events", connection.handle)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=3)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, settings.host, settings.port).start()
        except OSError as error:
            raise BadSetting(f"PORT and CODEPLOT_HOST cannot be listened on: {error.strerror}") from None
        yield
    finally:
        await runner.cleanup()


async def _works(db: Database) -> bool:
    try:
        return await asyncio.wait_for(db.read(schema.version), 2) is not None
    except Exception:
        return False
