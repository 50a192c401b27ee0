"""A worker's hold on one session: its state, and the only way to change it, which is to append to its log."""

import asyncio
import logging
import time
import uuid
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Concatenate, ParamSpec

from bot.agent.context.turns import Context
from bot.agent.kinds import ROLES
from bot.agent.models.caching import Lifetime, lifetime_for
from bot.agent.redacting import redacted
from bot.agent.services import Services
from bot.agent.state.session_state import State
from bot.agent.state.status import status_of
from bot.agent.state.work import lookalikes
from storage import derived, inbox, log, sessions
from storage import events as ev
from storage.database import Connection, Unavailable, reason
from storage.secrets.redaction import Redactor
from storage.sessions import SessionRow

logger = logging.getLogger(__name__)

P = ParamSpec("P")
STORE_AGAIN_AFTER = 1


class Session:
    def __init__(self, services: Services, row: SessionRow, state: State, context: Context) -> None:
        self.services, self.row, self.state, self.context = services, row, state, context
        self.id = row.id
        self.role = ROLES[row.agent]
        self._entries: list[ev.Entry] = []
        self._changes: list[Callable[[Connection], object]] = []
        self._to_wake: list[str] = []
        self._committing = asyncio.Lock()
        self._failure: Exception | None = None

    @property
    def model(self) -> str:
        return self.state.model or self.services.settings.model

    @property
    def redactor(self) -> Redactor:
        """Hides secrets, and not what the agent has made up."""
        return self.services.redactor.sparing(self.state.work.made_up)

    @property
    def cache_lifetime(self) -> Lifetime:
        return lifetime_for(self.state.long_waits, waits_for_people=self.role.interviews)

    def emit(self, *events: ev.Event) -> None:
        """Redact and apply events. The next commit stores them."""
        for event in events:
            entry = ev.Entry(self.state.seq + 1, time.time(), redacted(event, self._redactor_for(event)))
            if (person := event.actor) and person.id not in self.state.people:
                self.also(sessions.join, self.id, person)
            self.context.apply(entry.event)
            self.state.apply(entry)
            self._entries.append(entry)

    def _redactor_for(self, event: ev.Event) -> Redactor:
        if isinstance(event, ev.Replied):
            return self.services.redactor.sparing(self.state.work.made_up | lookalikes(event.calls))
        return self.redactor

    def spend(self, agent: str, model: str, tokens: int, cache_reads: int) -> None:
        self.emit(ev.Spent(agent=agent, model=model, tokens=tokens, cache_reads=cache_reads))

    def bill(self, agent: str, model: str, kinds: dict[str, int], dollars: float | None) -> None:
        """Log a model call with its count of each kind of token."""
        tokens = sum(count for kind, count in kinds.items() if kind not in ("cache_read", "web_search"))
        reads = kinds.get("cache_read", 0)
        self.emit(ev.Spent(agent=agent, model=model, tokens=tokens, cache_reads=reads, kinds=kinds, dollars=dollars))

    def also(self, change: Callable[Concatenate[Connection, P], object], *args: P.args, **kwargs: P.kwargs) -> None:
        """Make a change in the transaction of the next commit."""
        self._changes.append(lambda db: change(db, *args, **kwargs))

    def send(self, session_id: str, item: inbox.Item) -> None:
        """Put an item in another session's inbox, with the next commit."""
        self.also(inbox.add, session_id, f"sent:{uuid.uuid4()}", item)
        self._to_wake.append(session_id)

    async def commit(self) -> None:
        """Raises Stale if another worker has advanced the session."""
        # Shielded: a step that is cancelled midway must not leave it unknown whether its events were stored.
        await asyncio.shield(self._commit())

    async def _commit(self) -> None:
        async with self._committing:
            if self._failure:
                raise self._failure  # Later events follow from those that were not stored.
            state = self.state
            if (status := status_of(state, context_low=self.context.low)) != state.status:
                self.emit(status)
            self._tell_parent()
            entries, changes, to_wake = self._entries, self._changes, self._to_wake
            if not entries and not changes and self.row.busy == state.has_work:
                return
            self._entries, self._changes, self._to_wake = [], [], []
            row = replace(
                self.row,
                seq=state.seq,
                title=state.title.replace("\0", ""),
                state=status.state,
                outcome=status.outcome,
                busy=int(state.has_work),
                updated_at=entries[-1].at if entries else self.row.updated_at,
            )
            try:
                await self._write(partial(_store, row=row, entries=entries, changes=changes))
            except Exception as error:
                self._failure = error
                raise
            self.row = row
            if entries:
                await self.services.front_end.appended(row, entries)
            for session_id in dict.fromkeys(to_wake):
                await self.services.workers.wake(session_id)

    async def _write(self, store: Callable[[Connection], None]) -> None:
        """Store a step, waiting out an outage: dropping it would repeat its model call or lose its command's work."""
        told = False
        while True:
            try:
                return await self.services.db.write(store)
            except Unavailable as error:
                if self.services.closing or not self.services.outlasts_outages:
                    raise
                if not told:
                    logger.warning("A step is held until the database can store it: %s", reason(error))
            told = True
            await asyncio.sleep(STORE_AGAIN_AFTER)

    def _tell_parent(self) -> None:
        """Report a subagent's spending and waits, which count toward its parent's caps and show on its card."""
        state, parent = self.state, self.row.parent_id
        news = parent and any(isinstance(entry.event, ev.Spent | ev.StatusChanged) for entry in self._entries)
        if parent and news and not state.finished and (assignment := state.started.assignment):
            waits = state.status.waiting_for if state.asks.open else ""
            progress = inbox.AgentProgress(
                agent_id=assignment.agent_id, tokens=state.tokens, dollars=state.cost.dollars, waiting_for=waits
            )
            self.send(parent, progress)


def _store(
    db: Connection, *, row: SessionRow, entries: list[ev.Entry], changes: list[Callable[[Connection], object]]
) -> None:
    summary = {name: getattr(row, name) for name in ("title", "state", "outcome", "busy", "updated_at")}
    log.append(db, row.id, row.seq - len(entries), entries, **summary)
    derived.follow(db, row.id, entries)
    for change in changes:
        change(db)
