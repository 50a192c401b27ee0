"""Finding sessions. Each query walks from the newest and stops at its limit, so a large archive costs little more."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from storage import log, search
from storage.events import Configured
from storage.sessions import LIVE, SessionRow, rows
from storage.tables import participants, passages, requests, sessions

Channels = Collection[str] | None
"""The channels that the reader may see. None, for the operator, is all of them."""

BATCH = 100


@dataclass(frozen=True)
class Query:
    words: str = ""
    outcome: str = ""
    agent: str = ""
    person: str = ""
    """An id, or the start of a name."""
    after: float | None = None
    """The session was active at or after this time."""
    before: float | None = None
    """The session began before this time."""


@dataclass(frozen=True)
class Found:
    row: SessionRow
    passage: str = ""
    """Its newest text that holds the words, or the question that it waits on."""


def find(db: sa.Connection, channels: Channels, query: Query, limit: int) -> list[Found]:
    """Top-level sessions, the most recent first. What a subagent said counts for its parent."""
    wanted = [_among(db, channels), *_filters(query)]
    if not query.words.strip():
        newest = sessions.select().where(_unindexed(db, sessions.c.parent_id).is_(None), *wanted)
        return [Found(row) for row in rows(db, newest.order_by(sessions.c.updated_at.desc()).limit(limit))]
    if not db.scalar(sa.select(sa.exists().where(sessions.c.id.is_not(None), *wanted))):
        return []  # Or a common word would be followed through the whole archive, for nothing.
    speaker = sessions.alias("speaker")
    root = sa.func.coalesce(speaker.c.parent_id, speaker.c.id)
    root_of_passage = sa.select(root).where(speaker.c.id == passages.c.session_id).correlate(passages).scalar_subquery()
    hits: dict[str, str] = {}
    before = None
    while len(hits) < limit:
        # Sessions that are found already are left out, so that one long session cannot crowd out the others.
        new = sa.exists().where(
            speaker.c.id == passages.c.session_id, sessions.c.id == root, root.not_in(hits), *wanted
        )
        matching = search.matching(db, query.words, before=before).add_columns(root_of_passage)
        batch = db.execute(matching.where(new.correlate(passages)).limit(BATCH)).all()
        for _, _, text, session_id in batch:
            hits.setdefault(session_id, text)
        if len(batch) < BATCH:
            break
        before = batch[-1].id
    ids = list(hits)[:limit]
    by_id = {row.id: row for row in rows(db, sessions.select().where(sessions.c.id.in_(ids)))}
    return [Found(by_id[key], hits[key]) for key in ids if key in by_id]


def active(db: sa.Connection, channels: Channels, front_end: str, limit: int) -> list[SessionRow]:
    return rows(db, _live(db, channels, front_end).where(sessions.c.state != "done").limit(limit))


def waiting_for(db: sa.Connection, channels: Channels, front_end: str, person: str, limit: int) -> list[Found]:
    """The sessions that a person takes part in, and that they could move on."""
    child = sessions.alias("child")
    child_asks = sa.exists().where(
        child.c.parent_id == sessions.c.id, requests.c.session_id == child.c.id, requests.c.settled_at.is_(None)
    )
    held = sa.or_(
        sessions.c.state == "waiting",
        sa.and_(sessions.c.state == "paused", sessions.c.owner == person),
        sa.and_(sessions.c.state == "working", child_asks),
    )
    mine = sa.exists().where(participants.c.session_id == sessions.c.id, participants.c.person == person)
    held_up = rows(db, _live(db, channels, front_end).where(held, mine).limit(limit * 2))
    newest, found = _open_requests(db, [row.id for row in held_up]), []
    for row in held_up:
        kind, question = newest.get(row.id, ("", ""))
        if kind != "approval" or person == row.owner or person in _approvers(db, row.id):
            found.append(Found(row, question))
    return found[:limit]


def everything(db: sa.Connection, channels: Channels) -> list[SessionRow]:
    """Every session in the channels, subagents included."""
    return rows(db, sessions.select().where(_among(db, channels)))


def _open_requests(db: sa.Connection, ids: list[str]) -> dict[str, tuple[str, str]]:
    """The kind and question of the newest request that each session, or a subagent of it, has open."""
    children = db.execute(sa.select(sessions.c.id, sessions.c.parent_id).where(sessions.c.parent_id.in_(ids)))
    roots = {key: key for key in ids} | {child.id: child.parent_id for child in children}
    asked = db.execute(requests.select().where(requests.c.session_id.in_(roots), requests.c.settled_at.is_(None)))
    return {roots[row.session_id]: (row.kind, row.question) for row in sorted(asked, key=lambda row: row.asked_at)}


def _approvers(db: sa.Connection, session_id: str) -> list[str]:
    for entry in reversed(log.read_only(db, session_id, [Configured])):
        if isinstance(entry.event, Configured) and entry.event.approvers is not None:
            return [approver.id for approver in entry.event.approvers]
    return []


def _live(db: sa.Connection, channels: Channels, front_end: str) -> sa.Select[*tuple[Any, ...]]:
    live = sessions.select().where(sessions.c.front_end == front_end, LIVE, _among(db, channels))
    return live.order_by(sessions.c.updated_at.desc())


def _among(db: sa.Connection, channels: Channels) -> sa.ColumnElement[bool]:
    return sa.true() if channels is None else _unindexed(db, sessions.c.channel).in_(channels)


def _unindexed(db: sa.Connection, column: sa.ColumnElement[str]) -> sa.ColumnElement[str]:
    """SQLite has no statistics here. Given this column's index, it would fetch and sort every match."""
    return column.concat("") if db.dialect.name == "sqlite" else column


def _filters(query: Query) -> list[sa.ColumnElement[bool]]:
    filters = []
    if query.outcome:
        filters.append(sessions.c.outcome == query.outcome)
    if query.agent:
        filters.append(sessions.c.agent == query.agent)
    if query.person:
        named = participants.c.name.istartswith(query.person, autoescape=True)
        took_part = participants.c.session_id == sessions.c.id, sa.or_(participants.c.person == query.person, named)
        filters.append(sa.exists().where(*took_part).correlate(sessions))
    if query.after is not None:
        filters.append(sessions.c.updated_at >= query.after)
    if query.before is not None:
        filters.append(sessions.c.created_at < query.before)
    return filters
