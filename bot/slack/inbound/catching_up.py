"""Reading the replies that were sent while nobody was listening. The inbox knows those that it has had."""

import asyncio
import logging
import math
import time

from bot.slack.client import Refused
from bot.slack.front_end import Slack
from bot.slack.inbound.replies import is_turn, store_reply
from storage import sessions
from storage.sessions import SessionRow

log = logging.getLogger(__name__)

PAGE = 50
OVERLAP = 600
"""Seconds before the last reply that was heard, since deliveries can come out of order."""


class CatchUp:
    def __init__(self, slack: Slack) -> None:
        self._slack = slack
        self._before: float | None = math.inf
        """Sessions last active before this time are still to be read. None when there are none."""
        self._lock = asyncio.Lock()

    def needed(self) -> None:
        """Start again, from the most recently active session."""
        self._before = math.inf

    async def run(self) -> None:
        if self._lock.locked():
            return
        slack, db = self._slack, self._slack.services.db
        async with self._lock:
            while slack.unheard or self._before is not None:
                for session_id in list(slack.unheard):
                    if row := await db.read(sessions.get, session_id):
                        await self._read(row)
                    slack.unheard.discard(session_id)
                await self._read_page()

    async def _read_page(self) -> None:
        if self._before is None:
            return
        services = self._slack.services
        # Archival counts as activity, so this takes in what was archived lately, and long downtimes too.
        newest = await services.db.read(sessions.last_activity, self._slack.name)
        after, before = newest - 2 * services.settings.archive_after, min(self._before, time.time() + OVERLAP)
        self._before = before
        rows = await services.db.read(sessions.active_between, self._slack.name, after, before, PAGE)
        for row in rows:
            await self._read(row)
            if self._before != before:
                return
        if self._before == before:
            self._before = rows[-1].updated_at if len(rows) == PAGE else None

    async def _read(self, row: SessionRow) -> None:
        slack, client = self._slack, self._slack.client
        if row.thread is None or row.parent_id:
            return
        newest = await slack.services.db.read(sessions.in_thread, row.channel, row.thread)
        if newest is None or newest.id != row.id:
            return
        while wait := client.pacer.delay("conversations.replies", leaving=3):
            await asyncio.sleep(wait)  # Looking for a doubtful post needs the same allowance, and is more pressing.
        oldest = f"{float(row.heard_ts) - OVERLAP:.6f}" if row.heard_ts else None
        try:
            async for message in client.pages(
                "conversations.replies", "messages", channel=row.channel, ts=row.thread, oldest=oldest
            ):
                if is_turn(slack, message):
                    await store_reply(slack, newest, message)
        except Refused as refusal:
            log.info("The thread of %s could not be read: %s", row.id, refusal)
