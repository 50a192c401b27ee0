"""The terminal as a session sees it, and the dispatcher that keeps it to its own session."""

import asyncio
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager, suppress

from bot.agent.services import EarlierMessage, Services, Show
from bot.agent.state.session_state import State
from bot.errors import Problem
from bot.sessions.runner import advance
from bot.workers.local_dispatcher import TaskDispatcher
from storage import inbox
from storage.database import Unavailable
from storage.events import Entry
from storage.inbox import Attachment
from storage.sessions import SessionRow
from storage.values import Person

NAME = "terminal"
LOOK_EVERY = 0.5


class Terminal:
    """It only collects. The conversation shows what it has, each time that `changed` is set."""

    name = NAME

    def __init__(self, me: Person) -> None:
        self.me = me
        self.changed = asyncio.Event()
        self.unshown: list[tuple[str, Entry]] = []
        self.streaming = ""

    async def person(self, user: str) -> Person:
        return self.me

    async def admits(self, user: str, channel: str) -> bool:
        return True

    async def download(self, attachment: Attachment) -> bytes:
        raise Problem("Files cannot be attached in a terminal.")

    async def discussion(self, row: SessionRow) -> list[EarlierMessage]:
        return []

    async def catch_up(self, row: SessionRow) -> None:
        """What is typed goes straight into the inbox."""

    def link(self, channel: str, thread: str | None) -> str | None:
        return None

    @asynccontextmanager
    async def preview(self, row: SessionRow, state: State) -> AsyncIterator[Show]:
        try:
            yield lambda text: self._stream(text())
        finally:
            self._stream("")

    async def appended(self, row: SessionRow, entries: Sequence[Entry]) -> None:
        self.unshown += [(row.id, entry) for entry in entries]
        self.changed.set()

    def _stream(self, text: str) -> None:
        self.streaming = text
        self.changed.set()


class OwnWork:
    """Advances one session and its subagents. Other terminals share the database, so all other wakes are ignored."""

    def __init__(self, services: Services, session_id: str, changed: asyncio.Event) -> None:
        self._services, self._session_id, self._changed = services, session_id, changed
        self._tasks = TaskDispatcher(self._advance, services.settings.max_turns)
        self._woken: set[str] = set()
        self._running: set[str] = set()
        self._looking = asyncio.create_task(self._look())
        self.broken = False

    @property
    def active(self) -> set[str]:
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
        self._looking.cancel()
        await asyncio.wait([self._looking])
        await self._tasks.close(grace=0)

    async def _look(self) -> None:
        """Another terminal may fire this session's deadline, and cannot wake it."""
        while True:
            await asyncio.sleep(LOOK_EVERY)
            with suppress(*Unavailable):
                await self.sweep(await self._services.db.read(inbox.sessions_with_unread, NAME))

    async def _advance(self, key: str) -> None:
        self._woken.discard(key)
        self._running.add(key)
        try:
            await advance(self._services, key)
        except Exception:
            self.broken = True
            raise
        finally:
            self._running.discard(key)
            self._changed.set()
