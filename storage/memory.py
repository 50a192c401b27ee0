"""What later sessions in a channel should know. It never leaves the channel that it was said in."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from storage.tables import memories, sessions

Kind = Literal["decision", "fact"]


@dataclass(frozen=True)
class Memory:
    id: int
    session_id: str
    channel: str
    repo: str
    kind: Kind
    text: str
    created_at: float
    thread: str | None


_ALL = sa.select(memories, sessions.c.thread).join(sessions).order_by(memories.c.id.desc())


def add(db: sa.Connection, session_id: str, channel: str, repo: str, kind: Kind, text: str) -> None:
    """Store a memory, unless the channel has the same one already."""
    values = {"channel": channel, "repo": repo, "kind": kind, "text": text.replace("\0", "")}
    if db.execute(sa.select(memories.c.id).filter_by(**values)).first() is None:
        db.execute(memories.insert().values(session_id=session_id, created_at=time.time(), **values))


def find(
    db: sa.Connection, channels: Collection[str], *, repo: str | None = None, kind: Kind | None = None, limit: int = 200
) -> list[Memory]:
    """List the channels' memories, the newest first."""
    query = _ALL.where(memories.c.channel.in_(channels)).limit(limit)
    if repo is not None:
        query = query.where(memories.c.repo == repo)
    if kind is not None:
        query = query.where(memories.c.kind == kind)
    return [Memory(**row) for row in db.execute(query).mappings()]


def list_for_sessions(db: sa.Connection, session_ids: Collection[str]) -> list[Memory]:
    return [Memory(**row) for row in db.execute(_ALL.where(memories.c.session_id.in_(session_ids))).mappings()]


def forget(db: sa.Connection, channel: str, memory_id: int) -> bool:
    """Delete one of a channel's memories. Return False if it has none with this id."""
    return db.execute(memories.delete().where(memories.c.channel == channel, memories.c.id == memory_id)).rowcount > 0


def forget_decision(db: sa.Connection, session_id: str, since: float = 0) -> None:
    """Delete the decision that a session has had remembered since this time."""
    own = memories.delete().filter_by(session_id=session_id, kind="decision")
    db.execute(own.where(memories.c.created_at >= since))


def forget_matching(db: sa.Connection, session_id: str, matches: Callable[[str], bool]) -> None:
    """Delete those of a session's memories whose text matches."""
    for found in list_for_sessions(db, [session_id]):
        if matches(found.text):
            forget(db, found.channel, found.id)
