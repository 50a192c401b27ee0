"""Reading the messages that were sent while nobody was listening. The inbox knows those that it has had."""

import asyncio
import logging
import math
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial

from bot.slack.client import Refused
from bot.slack.front_end import Slack
from bot.slack.inbound.replies import is_turn, key_of, start_missed, store_reply
from storage import inbox, sessions
from storage.sessions import SessionRow
from storage.values import Json

log = logging.getLogger(__name__)

KINDS = "public_channel,private_channel,mpim,im"
OVERLAP = 600
"""Seconds before the last activity, since some may come between the end of an outage and the look at it."""


class CatchUp:
    def __init__(self, slack: Slack) -> None:
        self._slack = slack
        self._needed_at, self._began_at = time.monotonic(), -math.inf
        self._silent_since = math.inf
        """Since when a message that was to start a session may have been missed."""
        self._left: deque[Callable[[], Awaitable[None]]] = deque()
        """Listed at the start, so that a session that moves meanwhile keeps its place."""

    def needed(self) -> None:
        """Start again, from the most recently active session."""
        self._needed_at = time.monotonic()

    async def run(self) -> None:
        slack = self._slack
        while True:
            # While health fails, a load balancer sends nothing, so no refused event tells of what is missed.
            if max(self._needed_at, slack.services.db.write_failed_at) > self._began_at:
                await self._begin()
            if session_id := next(iter(slack.unheard), None):
                await self._read_in_turn(session_id)
                slack.unheard.discard(session_id)
            elif self._left:
                await self._left[0]()
                self._left.popleft()
            else:
                self._silent_since = math.inf
                return

    async def read_thread(self, row: SessionRow) -> None:
        slack, db = self._slack, self._slack.services.db
        if row.thread is None or row.parent_id:
            return
        newest = await db.read(sessions.in_thread, row.channel, row.thread)
        if newest is None or newest.id != row.id:
            return
        known = await db.read(inbox.keys, row.id)
        async for message in self._turns("conversations.replies", channel=row.channel, ts=row.thread):
            if key_of(row.channel, message) not in known:
                await store_reply(slack, newest, message)

    async def _begin(self) -> None:
        services, name = self._slack.services, self._slack.name
        began_at, newest = time.monotonic(), await services.db.read(sessions.last_activity, name)
        # Archival counts as activity, so this takes in what was archived lately, and long downtimes too.
        live = await services.db.read(sessions.active_since, name, newest - 2 * services.settings.archive_after)
        self._began_at, self._left = began_at, deque(partial(self._read_in_turn, key) for key in live)
        if live:
            self._silent_since = min(self._silent_since, newest - OVERLAP)
            self._left.append(self._list_channels)

    async def _read_in_turn(self, session_id: str) -> None:
        await self._give_way("conversations.replies")
        if row := await self._slack.services.db.read(sessions.get, session_id):
            await self.read_thread(row)

    async def _list_channels(self) -> None:
        channels = self._listed("users.conversations", "channels", types=KINDS, exclude_archived=True)
        self._left += [partial(self._read_channel, channel) async for channel in channels]

    async def _read_channel(self, channel: Json) -> None:
        await self._give_way("conversations.history")
        oldest, direct = f"{self._silent_since:.6f}", bool(channel.get("is_im"))
        async for message in self._turns("conversations.history", channel=channel["id"], oldest=oldest):
            # A session that was deleted has left its card there, and must not start again.
            if self._slack.bot_user not in message.get("reply_users", []):
                await start_missed(self._slack, {**message, "channel": channel["id"]}, direct=direct)

    async def _give_way(self, method: str) -> None:
        """Looking for a doubtful post needs the same allowance, and is more pressing."""
        while wait := self._slack.client.pacer.delay(method, leaving=3):
            await asyncio.sleep(wait)

    def _turns(self, method: str, **where: object) -> AsyncIterator[Json]:
        return (message async for message in self._listed(method, "messages", **where) if is_turn(self._slack, message))

    async def _listed(self, method: str, field: str, **where: object) -> AsyncIterator[Json]:
        try:
            async for item in self._slack.client.pages(method, field, **where):
                yield item
        except Refused as refusal:
            log.info("Missed messages could not be looked for in %s: %s", where.get("channel", "Slack"), refusal)
