"""A worker's hold on one session: its state, and the only way to change it, which is to append to its log.

`emit` applies an event at once, in memory. `commit` stores all that was emitted since the last commit, in one
transaction, and then notifies the front end, which shows it to people. The one exception to appending is
`rewrite_log`, which erases a deleted message.
"""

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
from bot.agent.models.caching import Lifetime, choose_lifetime
from bot.agent.redacting import redact_event
from bot.agent.services import Services
from bot.agent.state.session_state import State
from bot.agent.state.status import compute_status
from bot.agent.state.work import find_secret_lookalikes
from storage import derived, inbox, log, sessions
from storage import events as ev
from storage.database import Connection, Unavailable, describe_error
from storage.secrets.redaction import Redactor
from storage.sessions import SessionRow

logger = logging.getLogger(__name__)

P = ParamSpec("P")
STORE_RETRY_SECONDS = 1


class Session:
    """One session, while a worker advances it. Every tool is given one.

    `state` is where the session stands and `context` is what the model is sent: both are read from the log.
    `row` is its summary in the database, and `services` is what all sessions share.
    """

    def __init__(self, services: Services, row: SessionRow, state: State, context: Context) -> None:
        self.services = services
        self.row = row
        self.state = state
        self.context = context
        self.id = row.id
        self.role = ROLES[row.agent]
        self._unstored_entries: list[ev.Entry] = []
        self._unstored_changes: list[Callable[[Connection], object]] = []
        self._sessions_to_wake: list[str] = []
        self._commit_lock = asyncio.Lock()
        self._commit_failure: Exception | None = None

    @property
    def model(self) -> str:
        """The name of the model that the session uses."""
        return self.state.controls.model or self.services.settings.model

    @property
    def redactor(self) -> Redactor:
        """A redactor that hides secrets, but spares the look-alikes that the agent has made up."""
        return self.services.redactor.spare_values(self.state.work.made_up)

    @property
    def cache_lifetime(self) -> Lifetime:
        """How long the prompt cache is to live, given how long this session's people have lately taken to answer."""
        return choose_lifetime(self.state.conversation.long_waits, waits_for_people=self.role.interviews)

    def emit(self, *events: ev.Event) -> None:
        """Redact events, and apply them to the state and the context. The next commit stores them."""
        for event in events:
            entry = ev.Entry(self.state.seq + 1, time.time(), redact_event(event, self._choose_redactor(event)))
            if event.actor and event.actor.id not in self.state.people:
                self.on_commit(sessions.add_participant, self.id, event.actor)
            self.context.apply(entry.event)
            self.state.apply(entry)
            self._unstored_entries.append(entry)

    def _choose_redactor(self, event: ev.Event) -> Redactor:
        """Return the redactor for an event. That for a reply also spares the look-alikes that it has just written."""
        if isinstance(event, ev.Replied):
            return self.services.redactor.spare_values(self.state.work.made_up | find_secret_lookalikes(event.calls))
        return self.redactor

    def record_cost(self, agent: str, model: str, kinds: dict[str, int], dollars: float | None) -> None:
        """Log what a model call cost: its count of each kind of token, and its dollars if the prices are known."""
        tokens = sum(count for kind, count in kinds.items() if kind not in ("cache_read", "web_search"))
        reads = kinds.get("cache_read", 0)
        self.emit(ev.Spent(agent=agent, model=model, tokens=tokens, cache_reads=reads, kinds=kinds, dollars=dollars))

    def on_commit(
        self, change: Callable[Concatenate[Connection, P], object], *args: P.args, **kwargs: P.kwargs
    ) -> None:
        """Have `change(connection, *args, **kwargs)` run in the transaction of the next commit."""
        self._unstored_changes.append(lambda db: change(db, *args, **kwargs))

    def rewrite_log(self, stored: list[ev.Entry], rewritten: list[ev.Entry]) -> None:
        """Read the state and the context afresh from the whole log as it is rewritten. The next commit stores that.

        The caller then emits `MessageErased`, by which every other holder of the old events knows to read them again.
        """
        self.state = State()
        self.context = Context()
        for entry in rewritten:
            self.context.apply(entry.event)
            self.state.apply(entry)
        changed = [new for old, new in zip(stored, rewritten, strict=True) if old != new]
        self.on_commit(log.rewrite, self.id, changed)
        self.on_commit(derived.replace_texts, self.id, changed)

    def send_to_session(self, session_id: str, item: inbox.Item) -> None:
        """Put an item in another session's inbox with the next commit, and then wake that session."""
        self.on_commit(inbox.add, session_id, f"sent:{uuid.uuid4()}", item)
        self._sessions_to_wake.append(session_id)

    async def require_current(self) -> None:
        """Raise Stale if another worker has advanced the session. Call it just before a write to the outside.

        A commit finds that out too, but cannot take back what was done before it.
        """
        async with self._commit_lock:
            stored = await self.services.db.read(sessions.get, self.id)
            if stored is None or stored.seq != self.row.seq:
                raise log.Stale(self.id)

    async def commit(self) -> None:
        """Store all that was emitted since the last commit. Raises Stale if another worker has advanced the session."""
        # Shielded: a step that is cancelled midway must not leave it unknown whether its events were stored.
        await asyncio.shield(self._commit())

    async def _commit(self) -> None:
        async with self._commit_lock:
            if self._commit_failure:
                raise self._commit_failure  # Later events follow from those that were not stored.
            status = compute_status(self.state, context_low=self.context.is_running_low)
            if status != self.state.status:
                self.emit(status)
            self._report_to_parent()
            if self._unstored_entries or self._unstored_changes or self.row.busy != self.state.has_work:
                await self._store_and_notify(status)

    async def _store_and_notify(self, status: ev.StatusChanged) -> None:
        """Store what is unstored, then notify the front end and wake the sessions that were sent something."""
        entries = self._unstored_entries
        changes = self._unstored_changes
        sessions_to_wake = self._sessions_to_wake
        # What is emitted during the write belongs to the next commit.
        self._unstored_entries = []
        self._unstored_changes = []
        self._sessions_to_wake = []

        row = self._build_row(status, entries)
        try:
            await self._write_through_outage(partial(_store_commit, row=row, entries=entries, changes=changes))
        except Exception as error:
            self._commit_failure = error
            raise
        self.row = row

        if entries:
            await self.services.front_end.handle_new_entries(row, entries)
        for session_id in dict.fromkeys(sessions_to_wake):
            await self.services.workers.wake(session_id)

    def _build_row(self, status: ev.StatusChanged, entries: list[ev.Entry]) -> SessionRow:
        """Build the session's row as it will be once these entries are stored."""
        return replace(
            self.row,
            seq=self.state.seq,
            title=self.state.title.replace("\0", ""),
            state=status.state,
            outcome=status.outcome,
            busy=int(self.state.has_work),
            updated_at=entries[-1].at if entries else self.row.updated_at,
        )

    async def _write_through_outage(self, store: Callable[[Connection], None]) -> None:
        """Store a step, waiting out an outage: dropping it would repeat its model call or lose its command's work."""
        has_warned = False
        while True:
            try:
                return await self.services.db.write(store)
            except Unavailable as error:
                if self.services.closing or not self.services.waits_out_outages:
                    raise
                if not has_warned:
                    logger.warning("A step is held until the database can store it: %s", describe_error(error))
            has_warned = True
            await asyncio.sleep(STORE_RETRY_SECONDS)

    def _report_to_parent(self) -> None:
        """Send a subagent's spending and waits to its parent, where they count toward the caps and show on the card."""
        state = self.state
        if not self.row.parent_id or state.finished:
            return
        has_news = any(isinstance(entry.event, ev.Spent | ev.StatusChanged) for entry in self._unstored_entries)
        if has_news and state.started.assignment:
            progress = inbox.AgentProgress(
                agent_id=state.started.assignment.agent_id,
                tokens=state.spending.tokens,
                dollars=state.spending.cost.dollars,
                waiting_for=state.status.waiting_for if state.asks.open else "",
            )
            self.send_to_session(self.row.parent_id, progress)


def _store_commit(
    db: Connection, *, row: SessionRow, entries: list[ev.Entry], changes: list[Callable[[Connection], object]]
) -> None:
    """Append the entries to the log, update the tables that are derived from it, and make the other changes."""
    summary = {name: getattr(row, name) for name in ("title", "state", "outcome", "busy", "updated_at")}
    log.append(db, row.id, row.seq - len(entries), entries, **summary)
    derived.update_tables(db, row.id, entries)
    for change in changes:
        change(db)
