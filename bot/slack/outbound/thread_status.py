"""Slack's “is thinking…” line under a thread, while its agent works. A failure to set it is only logged."""

import asyncio
import logging
import time
import warnings
from contextlib import suppress
from typing import NamedTuple

from bot.agent.services import FrontEndUnavailable
from bot.slack.client import Client, SlackRefused
from storage import sessions
from storage.database import Database, Unavailable
from storage.sessions import SessionRow

log = logging.getLogger(__name__)

METHOD = "assistant.threads.setStatus"
STATUS_TEXTS = {"analyzing": "is reading the code…", "working": "is thinking…"}
CHECK_INTERVAL_SECONDS = 1.5
"""A quicker turn shows no status, and costs no call."""
RENEW_AFTER_SECONDS = 90
"""Slack drops a status after two minutes, and whenever the app posts in the thread."""

# The SDK points to a successor that is part of the Agents feature, which the manifest leaves off.
warnings.filterwarnings("ignore", message=f"{METHOD} is deprecated")


class _Tracker(NamedTuple):
    task: asyncio.Task[None]
    work_ended: asyncio.Event


class ThreadStatus:
    """Shows the status line in each thread whose agent is at work, and clears it afterwards."""

    def __init__(self, db: Database, client: Client) -> None:
        self._db = db
        self._client = client
        self._trackers: dict[str, _Tracker] = {}

    def track_session(self, row: SessionRow) -> None:
        """Start or stop showing the status, as the session's state asks. Call it whenever the log has grown."""
        is_working = row.state in STATUS_TEXTS
        if tracker := self._trackers.get(row.id):
            if not is_working:
                tracker.work_ended.set()
        elif is_working and not row.parent_id:
            work_ended = asyncio.Event()
            task = asyncio.create_task(self._show_while_working(row.id, work_ended))
            self._trackers[row.id] = _Tracker(task, work_ended)

    async def close(self) -> None:
        tasks = [tracker.task for tracker in self._trackers.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _show_while_working(self, session_id: str, work_ended: asyncio.Event) -> None:
        """Set and renew the status for as long as the session works, and then clear it."""
        showing: SessionRow | None = None
        renew_at = 0.0
        try:
            while True:
                with suppress(TimeoutError):
                    await asyncio.wait_for(work_ended.wait(), CHECK_INTERVAL_SECONDS)
                if work_ended.is_set():
                    break
                # Read each time, since another replica may take the session's next step.
                row = await self._db.read(sessions.get, session_id)
                if row is None or row.state not in STATUS_TEXTS:
                    break
                is_unchanged = showing is not None and showing.state == row.state and showing.shown == row.shown
                if is_unchanged and time.monotonic() < renew_at:
                    continue
                if row.thread and not self._client.pacer.compute_delay(METHOD):
                    await self._set_status(row, STATUS_TEXTS[row.state])
                    showing = row
                    renew_at = time.monotonic() + RENEW_AFTER_SECONDS
            if showing:
                await self._set_status(showing, "")
        except (SlackRefused, FrontEndUnavailable, *Unavailable) as error:
            log.info("The thread's status could not be set: %s", error)
        finally:
            del self._trackers[session_id]

    async def _set_status(self, row: SessionRow, status: str) -> None:
        await self._client.call(
            METHOD, wait_if_throttled=False, channel_id=row.channel, thread_ts=row.thread, status=status
        )
