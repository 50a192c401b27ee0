"""Reading the messages that were sent while no server was connected. The inbox knows which ones it has had.

A server that was killed may also have left a double or an old edit, so the posts that are seen on the way are repaired.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable

from bot.slack.client import SlackRefused
from bot.slack.front_end import Slack
from bot.slack.inbound.backlog import Backlog
from bot.slack.inbound.missed_deletions import store_missed_deletions
from bot.slack.inbound.replies import (
    build_message_key,
    is_start_of_new_session,
    may_be_from_person,
    start_from_missed_message,
    store_reply,
)
from bot.slack.outbound.repairs import repair_posts
from storage import inbox, sessions
from storage.sessions import SessionRow
from storage.values import Json

log = logging.getLogger(__name__)

CHANNEL_TYPES = "public_channel,private_channel,mpim,im"
OVERLAP_SECONDS = 600
"""Reading starts this long before a gap, since it is noticed late and Slack's clock is not ours."""
THREAD_LOOKBACK_SECONDS = 86_400
"""How far before a gap threads are listed. Slack lists them by first message, so a mention in an older one is lost."""


class CatchUp:
    """Finds the replies and the starts that were missed in a gap. The scheduler calls it regularly."""

    def __init__(self, slack: Slack, is_connected: Callable[[], Awaitable[bool]], received_until: float) -> None:
        """`received_until` is the last time at which a server is known to have got events, or 0 for a new database."""
        self._slack = slack
        self._db = slack.services.db
        self._is_connected = is_connected
        self._received_until = received_until
        self._needed_at = time.monotonic()
        self._threads = Backlog(self._list_live_sessions, self._read_session_thread)
        self._channels = Backlog(self._list_joined_channels, self._read_channel)
        self._direct_channels: set[str] = set()

    def note_gap(self) -> None:
        """Note that events may have been missed up to now."""
        self._needed_at = time.monotonic()

    async def read_missed_replies(self) -> None:
        """Store the replies that were missed in sessions' threads, the most recently active thread first."""
        while not self._db.has_failed_lately:
            self._threads.move_to_front(self._slack.sessions_to_catch_up)
            self._slack.sessions_to_catch_up.clear()
            if not await self._threads.read_next(self._gap_at):
                return

    async def read_missed_starts(self) -> None:
        """Start the sessions that missed mentions and direct messages asked for."""
        while not self._db.has_failed_lately:
            began_at = time.time()
            gap_at = self._gap_at
            if not await self._channels.read_next(gap_at):
                if await self._is_connected() and gap_at == self._gap_at:
                    self._received_until = began_at
                return

    @property
    def _gap_at(self) -> float:
        # While health fails, a load balancer sends nothing, so no refused event tells of what is missed.
        return max(self._needed_at, self._db.write_failed_at)

    async def _list_live_sessions(self) -> list[str]:
        # Archival counts as activity, so this takes in what was archived lately, and long downtimes too.
        since = self._received_until - 2 * self._slack.services.settings.archive_after
        return await self._db.read(sessions.list_active_since, self._slack.name, since)

    async def _read_session_thread(self, session_id: str) -> None:
        await self._wait_for_spare_call("conversations.replies")
        if row := await self._db.read(sessions.get, session_id):
            await store_missed_replies(self._slack, row)

    async def _list_joined_channels(self) -> list[str]:
        if not self._received_until:
            return []
        found = [
            each
            async for each in _list_unless_refused(self._slack, "users.conversations", "channels", types=CHANNEL_TYPES)
        ]
        self._direct_channels |= {channel["id"] for channel in found if channel.get("is_im")}
        return [channel["id"] for channel in found if not channel.get("is_archived")]

    async def _read_channel(self, channel: str) -> None:
        """Start what was asked for in a channel during the gap, at its top level or in its threads."""
        await self._wait_for_spare_call("conversations.history")
        since = self._received_until - OVERLAP_SECONDS
        oldest = f"{self._received_until - THREAD_LOOKBACK_SECONDS:.6f}"
        history = await _list_and_repair_messages(self._slack, "conversations.history", channel, oldest=oldest)
        # A reply is listed too if it was also sent to the channel.
        thread_heads = [message for message in history if message.get("thread_ts", message["ts"]) == message["ts"]]
        recent = [head for head in thread_heads if float(head["ts"]) > since]
        for message in await _select_unhandled(self._slack, channel, recent):
            await self._start_if_asked(message)
        for head in thread_heads:
            if float(head.get("latest_reply", 0)) > since:
                await self._read_other_thread(channel, head["ts"], since)

    async def _read_other_thread(self, channel: str, thread: str, since: float) -> None:
        """Start what a mention asked for in a thread that has no session."""
        if await self._db.read(sessions.find_in_thread, channel, thread):
            return
        await self._wait_for_spare_call("conversations.replies")
        listed = _list_unless_refused(self._slack, "conversations.replies", "messages", channel=channel, ts=thread)
        recent = [message async for message in listed if float(message["ts"]) > max(since, float(thread))]
        for message in await _select_unhandled(self._slack, channel, recent):
            if await self._start_if_asked(message):
                return  # What follows are that session's replies.

    async def _start_if_asked(self, message: Json) -> bool:
        """Start the session that a message asks for, and have its thread read. Returns whether there is one."""
        row = await start_from_missed_message(self._slack, message, direct=message["channel"] in self._direct_channels)
        if row:
            self._slack.sessions_to_catch_up.add(row.id)
        return row is not None

    async def _wait_for_spare_call(self, method: str) -> None:
        """Wait until the rate limit has calls to spare. Looking for an unconfirmed post needs them more."""
        while wait := self._slack.client.pacer.compute_delay(method, leaving=3):
            await asyncio.sleep(wait)


async def store_missed_replies(slack: Slack, row: SessionRow) -> None:
    """Store the replies in a session's thread that never arrived, and the deletions."""
    if not row.thread or row.parent_id:
        return
    newest = await slack.services.db.read(sessions.find_in_thread, row.channel, row.thread)
    if newest is None or newest.id != row.id:
        return
    listed = await _list_and_repair_messages(slack, "conversations.replies", row.channel, ts=row.thread)
    await store_missed_deletions(slack, row, listed)
    for message in await _select_unhandled(slack, row.channel, listed):
        if float(message["ts"]) <= float(newest.first_ts or row.thread):
            continue
        if is_start_of_new_session(slack, newest, message):
            newest = await start_from_missed_message(slack, message, direct=False) or newest
        else:
            await store_reply(slack, newest, message)


async def _select_unhandled(slack: Slack, channel: str, messages: list[Json]) -> list[Json]:
    """Select people's messages that were never stored, refused or deleted."""
    turns = {build_message_key(channel, message): message for message in messages if may_be_from_person(slack, message)}
    known = await slack.services.db.read(inbox.find_known_keys, turns)
    written = [await slack.attribute_to_person(message) for key, message in turns.items() if key not in known]
    return [{**message, "channel": channel} for message in written if message]


async def _list_and_repair_messages(slack: Slack, method: str, channel: str, **where: object) -> list[Json]:
    """List the messages of a thread or a channel, and repair Codeplot's posts among them."""
    listed = _list_unless_refused(slack, method, "messages", channel=channel, include_all_metadata=True, **where)
    messages = [message async for message in listed]
    await repair_posts(slack.client, slack.services.db, channel, messages)
    return messages


async def _list_unless_refused(slack: Slack, method: str, field: str, **where: object) -> AsyncIterator[Json]:
    """Yield the items of a paged method. A refusal is logged, and ends the list."""
    try:
        async for item in slack.client.list_items(method, field, **where):
            yield item
    except SlackRefused as refusal:
        log.info("Missed messages could not be looked for in %s: %s", where.get("channel", "Slack"), refusal)
