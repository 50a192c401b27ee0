"""Filling a stopped server's database with sessions, through the code that stores real ones."""

import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

from benchmarks.rig import Side
from bot.agent.services import Services
from bot.settings.schema import Settings
from bot.wiring import open_services, open_store
from storage import derived, log, requests, sessions
from storage import events as ev
from storage.database import Connection


@asynccontextmanager
async def services_of(side: Side) -> AsyncIterator[Services]:
    settings = Settings.from_values(side.server.env)
    async with open_store(settings, migrate=True) as store, open_services(settings, store) as services:
        yield services


async def template(side: Side) -> str:
    """Hold a real session up to its first question, and stop the server. Gives the session's id."""
    thread = await side.open_thread()
    await side.settle()
    await side.server.stop()
    return thread.card.metadata["event_payload"]["session"]


def copy(db: Connection, original: str, additions: Sequence[Sequence[ev.Event]]) -> None:
    """One waiting copy of a session for each list of further events."""
    row, entries, now = sessions.get(db, original), log.read(db, original), time.time()
    for number, more in enumerate(additions):
        whole = [*entries, *(ev.Entry(seq, now, event) for seq, event in enumerate(more, row.seq + 1))]
        at = now - 3600 + number / 100
        new = replace(row, id=f"{number:012d}", thread=f"{at:.6f}", seq=0, created_at=at, updated_at=at)
        sessions.create(db, new)
        log.append(db, new.id, 0, whole, shown=len(whole), published=len(whole))
        derived.update_tables(db, new.id, whole)
        requests.set_deadline(db, new.id, "r1", new.front_end, now + 4 * 3600)


def analyze(db: Connection) -> None:
    """PostgreSQL would have done this by itself while so much was written. Nothing does it for SQLite."""
    if db.dialect.name == "postgresql":
        db.exec_driver_sql("ANALYZE")
