"""Deciding when each session's thread is updated, and when to try again after a failure."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from cachetools import LRUCache

from bot import metrics
from bot.agent.services import Dispatcher, FrontEndUnavailable, Services, build_session_cache
from bot.logs import session_id as logged_session
from bot.slack.client import Client, SlackRefused
from bot.slack.directory import CACHE_SECONDS, Directory
from bot.slack.outbound.posting import POSTING_RESTRICTED_ERRORS, THREAD_LOCKED, Poster
from bot.slack.outbound.repairs import SuspectPost, repair_suspects
from bot.slack.outbound.shut_out import announce_held_posts, notify_owner
from bot.slack.outbound.thread import Thread
from bot.slack.outbound.thread_update import EDIT_DELAY_SECONDS, NextUpdate, ThreadUpdate
from storage import log as event_log
from storage import sessions
from storage.database import Gone, Unavailable
from storage.events import Entry
from storage.sessions import SessionRow

log = logging.getLogger(__name__)

MAX_PARALLEL_UPDATES = 16
FIRST_BACKOFF_SECONDS = 0.25
MAX_BACKOFF_SECONDS = 30
SHUT_OUT_BACKOFF_SECONDS = 120
"""The pause after Slack has refused every post in a channel, as when the bot was removed from it."""
RECHECK_SECONDS = 1
"""While one session's update is slow, the channel's other sessions are checked this often."""


@dataclass(frozen=True)
class Backoff:
    """The pause that follows a failed update of a channel."""

    seconds: float = 0
    blocks_until: float = 0
    """On the monotonic clock. No session of the channel is updated before then."""


@dataclass
class ChannelUpdate:
    """One pass over the sessions of a channel, and what came of it."""

    channel: str
    slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(MAX_PARALLEL_UPDATES))
    first_in_line: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Held while asking whether the channel is barred, so that its sessions share one answer."""
    tasks: dict[str, asyncio.Task[NextUpdate | None]] = field(default_factory=dict)
    """The latest update of each session, by the session's id."""
    has_posted: bool = False


class ThreadUpdater:
    """Keeps each session's thread in step with its log, a channel at a time, and retries after failures.

    When a log grows, `handle_new_entries` wakes the dispatcher for its channel, which calls `update_channel`.
    """

    dispatcher: Dispatcher

    def __init__(
        self,
        services: Services,
        client: Client,
        directory: Directory,
        bot_user: str,
        on_thread_found: Callable[[str], None],
    ) -> None:
        """`on_thread_found` gets the id of a session whose card was in Slack for a while before it was recorded."""
        self._services = services
        self._client = client
        self.directory = directory
        self._bot_user = bot_user
        self._on_thread_found = on_thread_found
        self._threads: LRUCache[tuple[str, float], Thread] = build_session_cache(lambda thread: thread.seq)
        self._backoffs: LRUCache[str, Backoff] = LRUCache(10_000)
        self._sessions_with_notified_owner: LRUCache[str, bool] = LRUCache(10_000)
        self._places_told_of_hold: LRUCache[tuple[str, str | None], bool] = LRUCache(10_000)
        self._suspects: set[SuspectPost] = set()
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._wake_tasks: set[asyncio.Task[None]] = set()

    async def handle_new_entries(self, row: SessionRow, entries: Sequence[Entry]) -> None:
        """Have a session's thread updated, since these entries were added to its log."""
        thread = self._threads.get(row.identity)
        if thread and thread.seq >= entries[0].seq - 1:
            thread.apply_entries(entries)
            needs_only_edits = thread.last_new_item_seq < entries[0].seq
            if needs_only_edits:
                self._schedule_wake(row.channel, EDIT_DELAY_SECONDS)
                return
        if self._get_backoff(row.channel).seconds == SHUT_OUT_BACKOFF_SECONDS:
            del self._backoffs[row.channel]  # Something has happened there, so the bot may have been let back in.
        await self.dispatcher.wake(row.channel)

    async def update_channel(self, channel: str) -> None:
        """Update each thread of the channel that is behind its log, and schedule another pass if more is left."""
        if timer := self._timers.pop(channel, None):
            timer.cancel()
        backoff = self._get_backoff(channel)
        blocked_seconds = backoff.blocks_until - time.monotonic()
        if blocked_seconds > 0:
            self._schedule_wake(channel, blocked_seconds)
            return

        update = ChannelUpdate(channel)
        results = await self._update_threads(update)
        delays = [result.after_seconds for result in results if isinstance(result, NextUpdate)]
        if failures := _report_failures(channel, results):
            backoff = _choose_backoff(backoff, update, failures)
            self._backoffs[channel] = backoff
            delays.append(backoff.seconds)
        else:
            self._clear_backoff(channel)
        if delays:
            self._schedule_wake(channel, min(delays))

    async def load_thread(self, row: SessionRow) -> Thread:
        """Return what the session's thread should show, with the log read at least as far as this row."""
        thread = self._threads.get(row.identity) or Thread(row.id, self._services.settings.input_timeout)
        if thread.seq < row.seq:
            entries = await self._services.db.read(event_log.read_visible, row.id, thread.seq)
            if event_log.has_erasure(entries):
                thread = Thread(row.id, self._services.settings.input_timeout)
                entries = await self._services.db.read(event_log.read_visible, row.id)
            thread.apply_entries(entries, row.seq)
        self._threads[row.identity] = thread
        return thread

    def build_poster(self, row: SessionRow, thread: str | None) -> Poster:
        """Build the Poster that posts this session's messages under `thread`, a Slack timestamp."""
        return Poster(self._client, self._services.db, self._bot_user, row.id, row.channel, thread, self._suspects)

    async def resume_channel(self, channel: str) -> None:
        """Post at once what could not be posted while the bot was out of the channel."""
        self._clear_backoff(channel)
        await self.dispatcher.wake(channel)

    async def wake_channels_behind(self) -> None:
        """Wake each channel that has a thread behind its log, in case an earlier wake was lost."""
        behind = await self._services.db.read(sessions.list_channels_behind, self._services.front_end.name)
        due = [channel for channel in behind if self._get_backoff(channel).blocks_until <= time.monotonic()]
        if due:
            await self.dispatcher.sweep(due)

    async def repair_suspect_posts(self) -> None:
        """Check and repair the posts that a failed call may have doubled or left with an old edit."""
        await repair_suspects(self._client, self._services.db, self._suspects)

    def close(self) -> None:
        for timer in self._timers.values():
            timer.cancel()

    async def _update_threads(self, update: ChannelUpdate) -> list[NextUpdate | BaseException | None]:
        """Update the channel's threads side by side, and return each session's last result or failure.

        While one waits on a slow call, the others are updated again.
        """
        tasks = update.tasks
        try:
            await self._start_due_updates(update)
            while tasks:
                _, unfinished = await asyncio.wait(tasks.values(), timeout=RECHECK_SECONDS)
                if not unfinished:
                    break
                await self._start_due_updates(update)
        finally:
            for task in tasks.values():
                task.cancel()
            results = await asyncio.gather(*tasks.values(), return_exceptions=True)
        return results

    async def _start_due_updates(self, update: ChannelUpdate) -> None:
        """Start a task for each session that is behind and is not being updated already."""
        # Taken before the read, so that no session is updated from a row that is older than its last update.
        busy = {session_id for session_id, task in update.tasks.items() if not task.done()}
        try:
            rows = await self._services.db.read(sessions.list_behind, self._services.front_end.name, update.channel)
        except Unavailable:
            if busy:
                return  # The updates that are under way may finish.
            raise
        due = [row for row in rows if row.id not in busy]
        _report_failures(update.channel, [update.tasks[row.id].exception() for row in due if row.id in update.tasks])
        for row in due:
            update.tasks[row.id] = asyncio.create_task(self._update_thread(row, update))

    async def _update_thread(self, row: SessionRow, channel_update: ChannelUpdate) -> NextUpdate | None:
        """Post one session's new messages, then make its edits. Returns None if the thread is up to date."""
        logged_session.set(row.id)
        async with channel_update.first_in_line:
            if await self.directory.is_barred(row.channel):
                await self._announce_hold_once(row)
                return NextUpdate(CACHE_SECONDS)
        async with channel_update.slots:
            update = await self._plan_update(row)
            try:
                await update.post_new_messages()
            except SlackRefused as refusal:
                await self._notify_owner_if_shut_out(row, refusal)
                raise
            finally:
                if update.has_posted:
                    channel_update.has_posted = True
                if update.card_was_unconfirmed:
                    self._on_thread_found(row.id)  # People may have replied while its thread was unknown.
        # The slot is taken anew, so that the edits wait behind the other sessions' new messages.
        async with channel_update.slots:
            return await update.make_edits()

    async def _plan_update(self, row: SessionRow) -> ThreadUpdate:
        """Work out what the session's thread lacks. A subagent posts in its parent's thread."""
        thread_ts = row.thread
        if row.parent_id and (parent := await self._services.db.read(sessions.get, row.parent_id)):
            if parent.thread is None:
                raise FrontEndUnavailable("its parent's card is not posted yet")
            thread_ts = parent.thread
        return await ThreadUpdate.plan(self.build_poster(row, thread_ts), await self.load_thread(row), row.published)

    async def _announce_hold_once(self, row: SessionRow) -> None:
        """Say that posts are held: once in each thread, and once in the channel for all that has no thread yet."""
        place = (row.channel, row.thread or None)
        if not row.parent_id and place not in self._places_told_of_hold:
            await announce_held_posts(self._client, *place)
            self._places_told_of_hold[place] = True

    async def _notify_owner_if_shut_out(self, row: SessionRow, refusal: SlackRefused) -> None:
        """Send the session's owner a note, once, if the refusal means that the bot may not post in the channel."""
        if refusal.error in POSTING_RESTRICTED_ERRORS and row.id not in self._sessions_with_notified_owner:
            await notify_owner(self._client, row)
            self._sessions_with_notified_owner[row.id] = True

    def _get_backoff(self, channel: str) -> Backoff:
        return self._backoffs.get(channel, Backoff())

    def _clear_backoff(self, channel: str) -> None:
        if channel in self._backoffs:
            del self._backoffs[channel]

    def _schedule_wake(self, channel: str, seconds: float) -> None:
        """Wake the channel after so many seconds, unless a wake is due sooner."""
        loop = asyncio.get_running_loop()

        def wake() -> None:
            del self._timers[channel]
            task = loop.create_task(self.dispatcher.wake(channel))
            self._wake_tasks.add(task)
            task.add_done_callback(self._wake_tasks.discard)

        if timer := self._timers.get(channel):
            if timer.when() <= loop.time() + seconds:
                return
            timer.cancel()
        self._timers[channel] = loop.call_later(seconds, wake)


def _choose_backoff(previous: Backoff, update: ChannelUpdate, failures: Sequence[BaseException]) -> Backoff:
    """Choose how long to pause after these failures, and whether the whole channel waits."""
    is_shut_out = all(isinstance(failure, SlackRefused) and failure.error != THREAD_LOCKED for failure in failures)
    if is_shut_out:
        return Backoff(SHUT_OUT_BACKOFF_SECONDS, blocks_until=time.monotonic() + SHUT_OUT_BACKOFF_SECONDS)
    seconds = FIRST_BACKOFF_SECONDS
    if previous.seconds and not update.has_posted:
        seconds = min(previous.seconds * 2, MAX_BACKOFF_SECONDS)
    # One session's trouble is no reason for the others to wait.
    if len(failures) > 1 and len(failures) == len(update.tasks):
        return Backoff(seconds, blocks_until=time.monotonic() + seconds)
    return Backoff(seconds)


def _report_failures(channel: str, results: Sequence[object]) -> list[BaseException]:
    """Log, count and return the failures among the results. A session that was deleted is no failure."""
    failures = [result for result in results if isinstance(result, BaseException) and not isinstance(result, Gone)]
    for failure in failures[:3]:
        if isinstance(failure, (FrontEndUnavailable, SlackRefused, *Unavailable)):
            log.warning("A thread in %s is delayed: %s", channel, failure)
        else:
            log.warning("A thread in %s is delayed: %s", channel, failure, exc_info=failure)
    metrics.FAILURES.labels("slack").inc(len(failures))
    return failures
