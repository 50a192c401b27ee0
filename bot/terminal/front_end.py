"""The terminal as a session sees it, and the dispatcher that keeps it to its own session."""

import asyncio
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager, suppress

from bot.agent.services import EarlierMessage, Services, ShowPreview
from bot.agent.state.session_state import State
from bot.errors import Problem
from bot.sessions.runner import advance_session
from bot.workers.local_dispatcher import TaskDispatcher
from storage import inbox
from storage.database import Unavailable
from storage.events import Entry
from storage.inbox import Attachment
from storage.sessions import SessionRow
from storage.values import Person

NAME = "terminal"
INBOX_POLL_SECONDS = 0.5


class Terminal:
    """The terminal's `FrontEnd`. It only collects: the conversation shows what it has, whenever `changed` is set."""

    name = NAME

    def __init__(self, me: Person) -> None:
        self.me = me
        self.changed = asyncio.Event()
        self.unshown: list[tuple[str, Entry]] = []
        self.streaming = ""

    async def look_up_person(self, user: str) -> Person:
        return self.me

    async def may_act_in_channel(self, user: str, channel: str) -> bool:
        return True

    async def download_attachment(self, attachment: Attachment) -> bytes:
        raise Problem("Files cannot be attached in a terminal.")

    async def read_discussion(self, row: SessionRow) -> list[EarlierMessage]:
        return []

    async def fetch_missed_messages(self, row: SessionRow) -> None:
        """Do nothing, since what is typed goes straight into the inbox."""

    def build_link(self, channel: str, thread: str | None) -> str | None:
        return None

    @asynccontextmanager
    async def open_preview(self, row: SessionRow, state: State) -> AsyncIterator[ShowPreview]:
        try:
            yield lambda text: self._set_streamed_text(text())
        finally:
            self._set_streamed_text("")

    async def handle_new_entries(self, row: SessionRow, entries: Sequence[Entry]) -> None:
        self.unshown += [(row.id, entry) for entry in entries]
        self.changed.set()

    def _set_streamed_text(self, text: str) -> None:
        self.streaming = text
        self.changed.set()


class SessionDispatcher:
    """Advances one session and its subagents, and polls their inboxes from the moment that it is made.

    Other terminals share the database, so all other wakes are ignored.
    """

    def __init__(self, services: Services, session_id: str, changed: asyncio.Event) -> None:
        self._services = services
        self._session_id = session_id
        self._changed = changed
        self._tasks = TaskDispatcher(self._advance_session, services.settings.max_turns)
        self._woken: set[str] = set()
        self._running: set[str] = set()
        self._polling = asyncio.create_task(self._poll_inboxes())
        self.broken = False

    @property
    def active(self) -> set[str]:
        """The ids of the sessions that are at work, or about to be."""
        return self._woken | self._running

    async def wake(self, key: str) -> None:
        if key.partition(".")[0] == self._session_id:
            self._woken.add(key)
            await self._tasks.wake(key)
            self._changed.set()

    async def sweep(self, keys: Collection[str]) -> None:
        for key in set(keys) - self.active:
            await self.wake(key)

    async def close(self) -> None:
        self._polling.cancel()
        await asyncio.wait([self._polling])
        await self._tasks.close(grace=0)

    async def _poll_inboxes(self) -> None:
        """Keep waking own sessions that have unread items. Another terminal may fire a deadline, but cannot wake."""
        while True:
            await asyncio.sleep(INBOX_POLL_SECONDS)
            with suppress(*Unavailable):
                await self.sweep(await self._services.db.read(inbox.list_sessions_with_unread, NAME))

    async def _advance_session(self, key: str) -> None:
        self._woken.discard(key)
        self._running.add(key)
        try:
            await advance_session(self._services, key)
        except Exception:
            self.broken = True
            raise
        finally:
            self._running.discard(key)
            self._changed.set()
