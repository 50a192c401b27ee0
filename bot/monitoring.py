"""GET /healthz and GET /metrics."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from bot import metrics
from storage import inbox, schema, sessions, usage
from storage.database import Connection, Database, Unavailable

DATABASE_TIMEOUT_SECONDS = 2

Check = Callable[[], Awaitable[bool]]


class Monitor:
    """Answers the two routes, from a check of the database and the checks that it is given."""

    def __init__(self, db: Database, front_end: str, checks: Mapping[str, Check]) -> None:
        self._db = db
        self._front_end = front_end
        self._checks = {"database": self._is_database_writable, **checks}
        self._probe: asyncio.Task[bool] | None = None

    async def serve_health(self, _: web.Request) -> web.Response:
        results = await self._run_checks()
        if not all(results.values()):
            return web.json_response(results, status=503)
        return web.json_response(results)

    async def serve_metrics(self, _: web.Request) -> web.Response:
        await self._run_checks()
        with suppress(TimeoutError, *Unavailable):
            await asyncio.wait_for(self._db.read(self._measure_backlog), DATABASE_TIMEOUT_SECONDS)
        return web.Response(body=generate_latest(metrics.REGISTRY), headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def _run_checks(self) -> dict[str, bool]:
        results = {name: await check() for name, check in self._checks.items()}
        for name, passed in results.items():
            metrics.HEALTHY.labels(name).set(passed)
        return results

    async def _is_database_writable(self) -> bool:
        # One probe at a time, so that polling a database that hangs does not use up the threads that write.
        if self._probe is None or self._probe.done():
            self._probe = asyncio.create_task(self._try_writing())
        probe = self._probe
        done, _ = await asyncio.wait([probe], timeout=DATABASE_TIMEOUT_SECONDS)
        return bool(done) and probe.result() and not self._db.has_failed_lately

    async def _try_writing(self) -> bool:
        try:
            await self._db.write(schema.probe_write)
        except Exception:
            return False
        return True

    def _measure_backlog(self, db: Connection) -> None:
        """Set the gauges that are read from the database: waiting work, and today's spending."""
        working = {*sessions.list_busy(db, self._front_end), *inbox.list_sessions_with_unread(db, self._front_end)}
        metrics.WORKING.set(len(working))
        metrics.BEHIND.set(len(sessions.list_channels_behind(db, self._front_end)))
        metrics.TOKENS.set(usage.sum_tokens_on_day(db, time.time()))
        metrics.DOLLARS.set(usage.sum_dollars_on_day(db, time.time()))
