"""Slack follows the log: which of a channel's sessions are served when, and what follows a failure."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress

from cachetools import LRUCache

from bot import metrics
from bot.agent.services import Dispatcher, Later, Services, warm_cache
from bot.logs import session_id as logged_session
from bot.slack.client import Client, SlackRefused
from bot.slack.outbound.posting import MAY_NOT_POST, THREAD_LOCKED, Poster
from bot.slack.outbound.repairs import Suspect, look_into
from bot.slack.outbound.shut_out import tell_owner
from bot.slack.outbound.thread import Thread
from bot.slack.outbound.thread_update import EDITS_WAIT, Round
from storage import log as event_log
from storage import sessions
from storage.database import Gone, Unavailable
from storage.events import Entry
from storage.sessions import SessionRow

log = logging.getLogger(__name__)

AT_ONCE = 16
LONGEST_BACKOFF = 30
SHUT_OUT_BACKOFF = 120
LOOK_AGAIN = 1

Serve = Callable[[SessionRow], Coroutine[None, None, float | None]]
"""Gives the seconds after which the session is to be served again, or None when it is up to date."""


class Publisher:
    dispatcher: Dispatcher

    def __init__(self, services: Services, client: Client, bot_user: str, on_found: Callable[[str], None]) -> None:
        self._services, self._client, self._bot_user, self._on_found = services, client, bot_user, on_found
        self._threads: LRUCache[tuple[str, float], Thread] = warm_cache(lambda thread: thread.seq)
        self._backoff: LRUCache[str, tuple[float, float]] = LRUCache(10_000)
        self._told_shut_out: LRUCache[str, bool] = LRUCache(10_000)
        self._suspects: set[Suspect] = set()
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._waking: set[asyncio.Task[None]] = set()

    async def thread(self, row: SessionRow) -> Thread:
        """The thread as of this row, or later."""
        thread = self._threads.get(row.identity) or Thread(row.id, self._services.settings.input_timeout)
        if thread.seq < row.seq:
            thread.read(await self._services.db.read(event_log.read_visible, row.id, thread.seq), row.seq)
        self._threads[row.identity] = thread
        return thread

    def poster(self, row: SessionRow, thread: str | None) -> Poster:
        return Poster(self._client, self._services.db, self._bot_user, row.id, row.channel, thread, self._suspects)

    async def appended(self, row: SessionRow, entries: Sequence[Entry]) -> None:
        thread = self._threads.get(row.identity)
        if thread and thread.seq >= entries[0].seq - 1:
            thread.read(entries)
            if thread.last_born < entries[0].seq:
                self._wake_in(row.channel, EDITS_WAIT)
                return
        if self._backoff.get(row.channel, (0, 0))[1] == SHUT_OUT_BACKOFF:
            del self._backoff[row.channel]  # Something has happened there, so the bot may have been let back in.
        await self.dispatcher.wake(row.channel)

    async def let_back_in(self, channel: str) -> None:
        """Post at once what could not be posted while the bot was out of the channel."""
        self._backoff.pop(channel, (0, 0))
        await self.dispatcher.wake(channel)

    async def sweep(self) -> None:
        behind = await self._services.db.read(sessions.channels_behind, self._services.front_end.name)
        if due := [channel for channel in behind if self._backoff.get(channel, (0, 0))[0] <= time.monotonic()]:
            await self.dispatcher.sweep(due)

    async def repair(self) -> None:
        await look_into(self._client, self._services.db, self._suspects)

    def close(self) -> None:
        for timer in self._timers.values():
            timer.cancel()

    async def publish(self, channel: str) -> None:
        """One round for each session of the channel that is behind. It asks to be woken again if more is left."""
        if timer := self._timers.pop(channel, None):
            timer.cancel()
        not_before, backoff = self._backoff.get(channel, (0, 0))
        if (wait := not_before - time.monotonic()) > 0:
            self._wake_in(channel, wait)
            return
        slots, moved = asyncio.Semaphore(AT_ONCE), set[str]()

        async def serve(row: SessionRow) -> float | None:
            logged_session.set(row.id)
            async with slots:
                work = await self._plan(row)
                try:
                    await work.post()
                except SlackRefused as refusal:
                    if refusal.error in MAY_NOT_POST and row.id not in self._told_shut_out:
                        await tell_owner(self._client, row)
                        self._told_shut_out[row.id] = True
                    raise
                finally:
                    if work.moved:
                        moved.add(row.id)
                    if work.card_was_in_doubt:
                        self._on_found(row.id)  # People may have replied while its thread was unknown.
            async with slots:  # Back of the line, behind the other sessions' new messages.
                return await work.edit()

        results = await self._serve_each(channel, serve)
        waits = [result for result in results if isinstance(result, int | float)]
        if failures := _failures(channel, results):
            shut_out = all(isinstance(failure, SlackRefused) and failure.error != THREAD_LOCKED for failure in failures)
            if moved:
                backoff = 0
            backoff = SHUT_OUT_BACKOFF if shut_out else min(backoff * 2 or 0.25, LONGEST_BACKOFF)
            # One session's trouble is no reason for the others to wait.
            holds_all = shut_out or len(failures) == len(results) > 1
            self._backoff[channel] = (time.monotonic() + backoff if holds_all else 0), backoff
            waits.append(backoff)
        else:
            self._backoff.pop(channel, (0, 0))
        if waits:
            self._wake_in(channel, min(waits))

    async def _serve_each(self, channel: str, serve: Serve) -> list[float | BaseException | None]:
        """Serve each session that is behind. While one waits on a slow call, the others are served again."""
        db, tasks = self._services.db, dict[str, asyncio.Task[float | None]]()
        try:
            while not tasks or (await asyncio.wait(tasks.values(), timeout=LOOK_AGAIN))[1]:
                # Taken before the read, so that no session is served from a row that is older than its last round.
                busy = {key for key, task in tasks.items() if not task.done()}
                tolerated = Unavailable if busy else ()
                with suppress(*tolerated):
                    rows = await db.read(sessions.behind, self._services.front_end.name, channel)
                    due = {row.id: row for row in rows if row.id not in busy}
                    _failures(channel, [tasks[key].exception() for key in due if key in tasks])
                    tasks |= {key: asyncio.create_task(serve(row)) for key, row in due.items()}
                if not tasks:
                    break
        finally:
            for task in tasks.values():
                task.cancel()
            results = await asyncio.gather(*tasks.values(), return_exceptions=True)
        return results

    async def _plan(self, row: SessionRow) -> Round:
        parent = await self._services.db.read(sessions.get, row.parent_id) if row.parent_id else None
        if parent and parent.thread is None:
            raise Later("its parent's card is not posted yet")
        return await Round.plan(self.poster(row, (parent or row).thread), await self.thread(row), row.published)

    def _wake_in(self, channel: str, seconds: float) -> None:
        loop = asyncio.get_running_loop()

        def wake() -> None:
            del self._timers[channel]
            task = loop.create_task(self.dispatcher.wake(channel))
            self._waking.add(task)
            task.add_done_callback(self._waking.discard)

        if timer := self._timers.get(channel):
            if timer.when() <= loop.time() + seconds:
                return
            timer.cancel()
        self._timers[channel] = loop.call_later(seconds, wake)


def _failures(channel: str, results: Sequence[object]) -> list[BaseException]:
    """Log, count and return the failures among the results."""
    failures = [result for result in results if isinstance(result, BaseException) and not isinstance(result, Gone)]
    for failure in failures[:3]:
        expected = isinstance(failure, (Later, SlackRefused, *Unavailable))
        log.warning("A thread in %s is delayed: %s", channel, failure, exc_info=None if expected else failure)
    metrics.FAILURES.labels("slack").inc(len(failures))
    return failures
