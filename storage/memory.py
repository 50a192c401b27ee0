"""What later sessions in a channel should know. It never leaves the channel that it was said in."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from storage.tables import episode_terms, memories, sessions

Kind = Literal["decision", "fact", "episode"]


@dataclass(frozen=True)
class Memory:
    id: int
    session_id: str
    """Empty if it was said outside any session."""
    channel: str
    repo: str
    kind: Kind
    text: str
    created_at: float
    thread: str | None


@dataclass(frozen=True, kw_only=True)
class Said:
    """The message in which someone asked to have a fact remembered."""

    session_id: str | None
    channel: str
    thread: str | None
    ts: str


_ALL = (
    sa.select(
        *memories.c["id", "channel", "repo", "kind", "text", "created_at"],
        sa.func.coalesce(memories.c.session_id, "").label("session_id"),
        sa.func.coalesce(sessions.c.thread, memories.c.message_thread).label("thread"),
    )
    .select_from(memories.outerjoin(sessions))
    .order_by(memories.c.id.desc())
)
_FOR_ANY_REPO = sa.and_(memories.c.session_id.is_(None), memories.c.repo == "")


def add(db: sa.Connection, session_id: str, channel: str, repo: str, kind: Kind, text: str) -> None:
    """Store a memory, unless the channel has the same one already."""
    values = {"channel": channel, "repo": repo, "kind": kind, "text": text.replace("\0", "")}
    if db.execute(sa.select(memories.c.id).filter_by(**values)).first() is None:
        db.execute(memories.insert().values(session_id=session_id, created_at=time.time(), **values))


def add_said(db: sa.Connection, said: Said, repo: str, text: str) -> None:
    """Store the fact that a message asks to have remembered, in place of any with the same words."""
    values = {"channel": said.channel, "repo": repo, "kind": "fact", "text": text.replace("\0", "")}
    db.execute(memories.delete().filter_by(**values))
    source = {"session_id": said.session_id, "message_thread": said.thread, "message_ts": said.ts}
    db.execute(memories.insert().values(created_at=time.time(), **source, **values))


def reword_said(db: sa.Connection, channel: str, ts: str, text: str) -> None:
    """Replace the words of the fact that came from this message, if one did."""
    its = memories.update().filter_by(channel=channel, kind="fact", message_ts=ts)
    db.execute(its.values(text=text.replace("\0", "")))


def forget_said(db: sa.Connection, channel: str, ts: str) -> None:
    """Delete the fact that came from this message, if one did."""
    db.execute(memories.delete().filter_by(channel=channel, kind="fact", message_ts=ts))


def add_episode(db: sa.Connection, session_id: str, channel: str, repo: str, text: str, terms: Collection[str]) -> None:
    """Store a run's episode, and index it under these terms."""
    place = {"channel": channel, "repo": repo}
    row = memories.insert().values(session_id=session_id, kind="episode", text=text, created_at=time.time(), **place)
    memory_id = db.scalar(row.returning(memories.c.id))
    if terms:
        db.execute(episode_terms.insert(), [{**place, "term": term, "memory_id": memory_id} for term in terms])


def list_episode_ids(db: sa.Connection, channel: str, repo: str, term: str, limit: int) -> list[int]:
    """List the ids of the newest episodes that are indexed under a term."""
    query = sa.select(episode_terms.c.memory_id).filter_by(channel=channel, repo=repo, term=term)
    return list(db.scalars(query.order_by(episode_terms.c.memory_id.desc()).limit(limit)))


def list_by_ids(db: sa.Connection, ids: Collection[int]) -> list[Memory]:
    """List these memories, the newest first."""
    return [Memory(**row) for row in db.execute(_ALL.where(memories.c.id.in_(ids))).mappings()]


def forget_episode(db: sa.Connection, session_id: str) -> None:
    db.execute(memories.delete().filter_by(session_id=session_id, kind="episode"))


def find(
    db: sa.Connection, channels: Collection[str], *, repo: str | None = None, kind: Kind | None = None, limit: int = 200
) -> list[Memory]:
    """List the channels' memories of one kind, or else their decisions and facts, the newest first."""
    kinds = [kind] if kind else ["decision", "fact"]
    query = _ALL.where(memories.c.channel.in_(channels), memories.c.kind.in_(kinds)).limit(limit)
    if repo is not None:
        query = query.where(sa.or_(memories.c.repo == repo, _FOR_ANY_REPO))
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
    """Delete those of a session's decisions and facts whose text matches."""
    for found in list_for_sessions(db, [session_id]):
        if found.kind != "episode" and matches(found.text):
            forget(db, found.channel, found.id)
