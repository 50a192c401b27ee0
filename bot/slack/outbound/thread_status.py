"""Slack's “is thinking…” line under a thread, while its agent works. It is a luxury, so a failure is only logged."""

import asyncio
import logging
import time
import warnings
from contextlib import suppress

from bot.agent.services import Later
from bot.slack.client import Client, SlackRefused
from storage import sessions
from storage.database import Database, Unavailable
from storage.sessions import SessionRow

log = logging.getLogger(__name__)

METHOD = "assistant.threads.setStatus"
WORDS = {"analyzing": "is reading the code…", "working": "is thinking…"}
LOOK_EVERY = 1.5
"""Seconds. A quicker turn shows no status, and costs no call."""
RENEW_AFTER = 90
"""Slack drops a status after two minutes, and whenever the app posts in the thread."""

# The SDK points to a successor that is part of the Agents feature, which the manifest leaves off.
warnings.filterwarnings("ignore", message=f"{METHOD} is deprecated")


class ThreadStatus:
    def __init__(self, db: Database, client: Client) -> None:
        self._db, self._client = db, client
        self._following: dict[str, tuple[asyncio.Task[None], asyncio.Event]] = {}

    def follow(self, row: SessionRow) -> None:
        """Is called whenever a session's log has grown."""
        if row.id in self._following:
            if row.state not in WORDS:
                self._following[row.id][1].set()
        elif row.state in WORDS and not row.parent_id:
            rested = asyncio.Event()
            self._following[row.id] = asyncio.create_task(self._keep_up(row.id, rested)), rested

    async def close(self) -> None:
        tasks = [task for task, _ in self._following.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _keep_up(self, session_id: str, rested: asyncio.Event) -> None:
        """The row is read each time, since another replica may take the session's next step."""
        showing: SessionRow | None = None
        renew_at = 0.0
        try:
            while True:
                with suppress(TimeoutError):
                    await asyncio.wait_for(rested.wait(), LOOK_EVERY)
                row = None if rested.is_set() else await self._db.read(sessions.get, session_id)
                if row is None or row.state not in WORDS:
                    break
                stands = showing and (showing.state, showing.shown) == (row.state, row.shown)
                if row.thread and not self._client.pacer.delay(METHOD) and not (stands and time.monotonic() < renew_at):
                    await self._set(row, WORDS[row.state])
                    showing, renew_at = row, time.monotonic() + RENEW_AFTER
            if showing:
                await self._set(showing, "")
        except (SlackRefused, Later, *Unavailable) as error:
            log.info("The thread's status could not be set: %s", error)
        finally:
            del self._following[session_id]

    async def _set(self, row: SessionRow, status: str) -> None:
        await self._client.call(METHOD, patient=False, channel_id=row.channel, thread_ts=row.thread, status=status)
