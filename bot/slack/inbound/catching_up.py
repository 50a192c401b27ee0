"""Reading the messages that were sent while nobody was listening. The inbox knows those that it has had.

A server that was killed may also have left a double or an old edit, so the posts that are seen on the way are repaired.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable

from bot.slack.client import SlackRefused
from bot.slack.front_end import Slack
from bot.slack.inbound.backlog import Backlog
from bot.slack.inbound.replies import is_turn, key_of, start_missed, starts_another, store_reply
from bot.slack.outbound.repairs import repair
from storage import inbox, sessions
from storage.sessions import SessionRow
from storage.values import Json

log = logging.getLogger(__name__)

KINDS = "public_channel,private_channel,mpim,im"
OVERLAP = 600
"""Seconds before a gap, since it is noticed late and Slack's clock is not ours."""
THREADS_SINCE = 86_400
"""Seconds before a gap. Slack lists a thread by its first message, so a mention in an older one is not found."""


class CatchUp:
    def __init__(self, slack: Slack, listening: Callable[[], Awaitable[bool]], heard_until: float) -> None:
        """`heard_until` is the last time at which a server is known to have listened, or 0 for a new database."""
        self._slack, self._db, self._listening, self._heard_until = slack, slack.services.db, listening, heard_until
        self._needed_at = time.monotonic()
        self._threads = Backlog(self._live_sessions, self._read_in_turn)
        self._channels = Backlog(self._joined_channels, self._read_channel)
        self._direct: set[str] = set()

    def needed(self) -> None:
        self._needed_at = time.monotonic()

    async def replies(self) -> None:
        """In the threads of sessions, the most recently active first."""
        while not self._db.failed_lately:
            self._threads.put_first(self._slack.unheard)
            self._slack.unheard.clear()
            if not await self._threads.read_next(self._gap_at):
                return

    async def starts(self) -> None:
        """Mentions and direct messages that were to start a session."""
        while not self._db.failed_lately:
            began_at, gap_at = time.time(), self._gap_at
            if not await self._channels.read_next(gap_at):
                if await self._listening() and gap_at == self._gap_at:
                    self._heard_until = began_at
                return

    async def read_thread(self, row: SessionRow) -> None:
        await read_thread(self._slack, row)

    @property
    def _gap_at(self) -> float:
        # While health fails, a load balancer sends nothing, so no refused event tells of what is missed.
        return max(self._needed_at, self._db.write_failed_at)

    async def _live_sessions(self) -> list[str]:
        # Archival counts as activity, so this takes in what was archived lately, and long downtimes too.
        since = self._heard_until - 2 * self._slack.services.settings.archive_after
        return await self._db.read(sessions.active_since, self._slack.name, since)

    async def _read_in_turn(self, session_id: str) -> None:
        await self._give_way("conversations.replies")
        if row := await self._db.read(sessions.get, session_id):
            await self.read_thread(row)

    async def _joined_channels(self) -> list[str]:
        if not self._heard_until:
            return []
        found = [each async for each in _listed(self._slack, "users.conversations", "channels", types=KINDS)]
        self._direct |= {channel["id"] for channel in found if channel.get("is_im")}
        return [channel["id"] for channel in found if not channel.get("is_archived")]

    async def _read_channel(self, channel: str) -> None:
        await self._give_way("conversations.history")
        since, oldest = self._heard_until - OVERLAP, f"{self._heard_until - THREADS_SINCE:.6f}"
        history = await _messages(self._slack, "conversations.history", channel, oldest=oldest)
        # A reply is listed too if it was also sent to the channel.
        tops = [message for message in history if message.get("thread_ts", message["ts"]) == message["ts"]]
        for message in await _unknown(self._slack, channel, [top for top in tops if float(top["ts"]) > since]):
            await self._start(message)
        for top in tops:
            if float(top.get("latest_reply", 0)) > since:
                await self._read_other_thread(channel, top["ts"], since)

    async def _read_other_thread(self, channel: str, thread: str, since: float) -> None:
        """Start what a mention asked for in a thread that has no session."""
        if await self._db.read(sessions.in_thread, channel, thread):
            return
        await self._give_way("conversations.replies")
        listed = _listed(self._slack, "conversations.replies", "messages", channel=channel, ts=thread)
        recent = [message async for message in listed if float(message["ts"]) > max(since, float(thread))]
        for message in await _unknown(self._slack, channel, recent):
            if await self._start(message):
                return  # What follows are that session's replies.

    async def _start(self, message: Json) -> bool:
        row = await start_missed(self._slack, message, direct=message["channel"] in self._direct)
        if row:
            self._slack.unheard.add(row.id)
        return row is not None

    async def _give_way(self, method: str) -> None:
        """Looking for a doubtful post needs the same allowance, and is more pressing."""
        while wait := self._slack.client.pacer.delay(method, leaving=3):
            await asyncio.sleep(wait)


async def read_thread(slack: Slack, row: SessionRow) -> None:
    """Store the replies in a session's thread that never arrived."""
    if row.thread is None or row.parent_id:
        return
    newest = await slack.services.db.read(sessions.in_thread, row.channel, row.thread)
    if newest is None or newest.id != row.id:
        return
    listed = await _messages(slack, "conversations.replies", row.channel, ts=row.thread)
    for message in await _unknown(slack, row.channel, listed):
        if float(message["ts"]) <= float(newest.first_ts or row.thread):
            continue
        if starts_another(slack, newest, message):
            newest = await start_missed(slack, message, direct=False) or newest
        else:
            await store_reply(slack, newest, message)


async def _unknown(slack: Slack, channel: str, messages: list[Json]) -> list[Json]:
    """People's messages that were never stored, refused or deleted."""
    turns = {key_of(channel, message): message for message in messages if is_turn(slack, message)}
    known = await slack.services.db.read(inbox.known, turns)
    written = [await slack.as_written(message) for key, message in turns.items() if key not in known]
    return [{**message, "channel": channel} for message in written if message]


async def _messages(slack: Slack, method: str, channel: str, **where: object) -> list[Json]:
    """Lists a thread or a channel, and repairs Codeplot's posts in it."""
    listed = _listed(slack, method, "messages", channel=channel, include_all_metadata=True, **where)
    messages = [message async for message in listed]
    await repair(slack.client, slack.services.db, channel, messages)
    return messages


async def _listed(slack: Slack, method: str, field: str, **where: object) -> AsyncIterator[Json]:
    try:
        async for item in slack.client.pages(method, field, **where):
            yield item
    except SlackRefused as refusal:
        log.info("Missed messages could not be looked for in %s: %s", where.get("channel", "Slack"), refusal)
