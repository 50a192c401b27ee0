"""Showing prose while the model writes it. It may fail: the thread's next update posts or completes the text."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress

from bot.agent.services import FrontEndUnavailable
from bot.slack.client import SlackRefused
from bot.slack.outbound.posting import STREAMING
from bot.slack.outbound.thread_updater import ThreadUpdater
from bot.slack.text import MAX_MARKDOWN_CHARS, sanitize_markdown
from storage import posts, sessions
from storage.database import Database, Unavailable
from storage.sessions import SessionRow
from storage.values import Json

log = logging.getLogger(__name__)

FIRST_WAIT_SECONDS = 0.04
"""A reply that is complete within this time is posted whole."""
APPEND_INTERVAL_SECONDS = 0.6
CLOSE_WAIT_SECONDS = 2


class Stream:
    """One Slack message that grows as the model writes."""

    def __init__(self, db: Database, updater: ThreadUpdater, row: SessionRow, key: str, team: str) -> None:
        self._db = db
        self._updater = updater
        self._row = row
        self._key = key
        self._team = team
        self._text: Callable[[], str] = lambda: ""
        self._closed = asyncio.Event()
        self.task: asyncio.Task[None] | None = None

    def show_text(self, text: Callable[[], str]) -> None:
        """Take a function that returns the text so far, and start streaming once there is any."""
        self._text = text
        if self.task is None and text().strip():
            self.task = asyncio.create_task(self._stream_when_ready())

    async def close(self) -> None:
        """Stop streaming.

        Wait briefly for a call in flight, so that the next update of the thread finds the stream's message on record.
        """
        self._closed.set()
        if self.task:
            await asyncio.wait([self.task], timeout=CLOSE_WAIT_SECONDS)

    async def _stream_when_ready(self) -> None:
        """Wait until the stream may start, and run it. A failure is only logged."""
        try:
            wait = FIRST_WAIT_SECONDS
            while await self._is_open_after(wait):
                row = await self._db.read(sessions.get, self._row.id)
                if row and await self._may_start(row):
                    await self._stream_text(row)
                    return
                wait = 0.1
        except (SlackRefused, FrontEndUnavailable, *Unavailable) as error:
            log.info("The text will be posted whole, since streaming failed: %s", error)
        except Exception:
            log.exception("Streaming failed")

    async def _may_start(self, row: SessionRow) -> bool:
        """Whether there is text that may be shown, and no earlier message of the thread is still to be posted."""
        if not row.thread or await self._updater.directory.is_barred(row.channel):
            return False
        thread = await self._updater.load_thread(row)
        return row.shown >= thread.last_new_item_seq and bool(self._get_stable_text())

    async def _stream_text(self, row: SessionRow) -> None:
        """Start the message in Slack, if the rate limits allow it, and append to it until the stream is closed."""
        poster = self._updater.build_poster(row, row.thread)
        client = poster.client
        sent = self._get_stable_text()
        if not client.pacer.has_room_for_stream:
            return
        if not await self._db.write(posts.announce, row.id, self._key, 0, STREAMING):
            return
        try:
            started = await client.call(
                "chat.startStream",
                wait_if_throttled=False,
                channel=row.channel,
                thread_ts=row.thread,
                recipient_user_id=row.owner,
                recipient_team_id=self._team,
                chunks=build_chunks(sent),
            )
        except SlackRefused:
            await self._db.write(posts.forget, row.id, self._key)
            raise
        if not await self._db.write(posts.record_posted, row.id, self._key, started["ts"], STREAMING):
            await poster.delete_message(started["ts"])
            return
        while await self._is_open_after(APPEND_INTERVAL_SECONDS):
            text = self._get_stable_text()
            if text != sent and text.startswith(sent) and not client.pacer.compute_delay("chat.appendStream"):
                chunks = build_chunks(text[len(sent) :])
                sent = text
                await client.call(
                    "chat.appendStream", wait_if_throttled=False, channel=row.channel, ts=started["ts"], chunks=chunks
                )

    async def _is_open_after(self, seconds: float) -> bool:
        """Wait so many seconds, or until the stream is closed, and return whether it is still open."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._closed.wait(), seconds)
        return not self._closed.is_set()

    def _get_stable_text(self) -> str:
        """Return the part of the text that will not be escaped differently once more of it has come."""
        whole_lines, newline, last_line = self._text()[: MAX_MARKDOWN_CHARS // 2].rpartition("\n")
        if last_line.count("`") % 2:
            last_line = last_line[: last_line.rindex("`")].rstrip("`")
        return sanitize_markdown(whole_lines + newline + last_line).rstrip()[:MAX_MARKDOWN_CHARS]


def build_chunks(text: str) -> list[Json]:
    return [{"type": "markdown_text", "text": text}]
