"""Finding sessions. Each query walks from the newest and stops at its limit, so a large archive costs little more."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import sqlalchemy as sa

from storage import log, search
from storage.events import Configured
from storage.sessions import LIVE, SessionRow, fetch_rows
from storage.tables import participants, passages, requests, sessions

Channels = Collection[str] | None
"""The channels that the reader may see. None, for the operator, is all of them."""

BATCH = 50
"""Passages to look at first. Each further batch is twice as large, up to eight times this."""
GAP = " … "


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
class FoundSession:
    row: SessionRow
    passage: str = ""
    """Its newest texts that hold the words, or the question that it waits on."""


class _OpenRequest(NamedTuple):
    kind: str
    question: str


def find_sessions(db: sa.Connection, channels: Channels, query: Query, limit: int) -> list[FoundSession]:
    """Find the top-level sessions that match, the most recent first. What a subagent said counts for its parent."""
    conditions = [_build_channel_filter(db, channels), *_build_filters(query)]
    if not query.words.strip():
        newest = sessions.select().where(_hide_from_index(db, sessions.c.parent_id).is_(None), *conditions)
        return [FoundSession(row) for row in fetch_rows(db, newest.order_by(sessions.c.updated_at.desc()).limit(limit))]
    if not db.scalar(sa.select(sa.exists().where(sessions.c.id.is_not(None), *conditions))):
        return []  # Or a common word would be followed through the whole archive, for nothing.
    hits = dict(islice(_find_sessions_with_words(db, query.words, conditions), limit))
    by_id = {row.id: row for row in fetch_rows(db, sessions.select().where(sessions.c.id.in_(hits)))}
    texts = search.read_texts(db, [passage_id for passage_ids in hits.values() for passage_id in passage_ids])
    found = []
    for session_id, passage_ids in hits.items():
        if session_id in by_id:
            matched = [texts[each] for each in sorted(set(passage_ids)) if each in texts]
            found.append(_build_found_session(by_id[session_id], matched))
    return found


def list_active(db: sa.Connection, channels: Channels, front_end: str, limit: int) -> list[SessionRow]:
    """List the top-level sessions that are neither done nor archived, the most recent first."""
    return fetch_rows(db, _select_live(db, channels, front_end).where(sessions.c.state != "done").limit(limit))


def list_waiting_for(
    db: sa.Connection, channels: Channels, front_end: str, person: str, limit: int
) -> list[FoundSession]:
    """List the sessions that a person takes part in, and that they could move on."""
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
    held_up = fetch_rows(db, _select_live(db, channels, front_end).where(held, mine).limit(limit * 2))
    open_requests = _find_open_requests(db, [row.id for row in held_up])
    found = []
    for row in held_up:
        request = open_requests.get(row.id)
        if request is None:
            found.append(FoundSession(row))
        elif request.kind != "approval" or person == row.owner or person in _read_approver_ids(db, row.id):
            found.append(FoundSession(row, request.question))
    return found[:limit]


def list_all(db: sa.Connection, channels: Channels, since: float | None = None) -> list[SessionRow]:
    """List every session in the channels, or those that began since a time, subagents included."""
    began_since = sessions.c.created_at >= (since or 0)
    return fetch_rows(db, sessions.select().where(_build_channel_filter(db, channels), began_since))


def _find_sessions_with_words(
    db: sa.Connection, words: str, conditions: list[sa.ColumnElement[bool]]
) -> Iterator[tuple[str, list[int]]]:
    """Yield the id of each session that has every term somewhere in it, with the ids of the passages that hold them.

    The rarest term is followed back through the archive in batches, and the others are looked up in its sessions.
    """
    terms = search.sort_rarest_first(db, search.parse_terms(words))
    select_passages = partial(search.select_matching, db, terms[:1])
    if not terms:  # It is all punctuation or emoji.
        select_passages = partial(search.select_containing, words)
    seen: set[str] = set()
    in_last_batch: set[str] = set()
    before: int | None = None
    size = BATCH
    while True:
        # The last batch's sessions are left out, so that one long session cannot crowd out the others.
        query = _select_passage_sessions(select_passages(before=before), conditions, leave_out=in_last_batch)
        batch = db.execute(query.limit(size)).all()
        hits: dict[str, list[int]] = {}
        for passage_id, session_id in batch:
            if session_id not in seen:
                hits.setdefault(session_id, [passage_id])
        in_last_batch = {session_id for _, session_id in batch}
        seen.update(in_last_batch)
        for term in terms[1:]:
            hits = _keep_hits_with_term(db, hits, term)
        yield from hits.items()
        if len(batch) < size:
            return
        before = batch[-1].id
        size = min(size * 2, BATCH * 8)


def _select_passage_sessions(
    found: sa.Select[int, str], conditions: list[sa.ColumnElement[bool]], leave_out: Collection[str]
) -> sa.Select[int, str]:
    """Narrow a query of passages to sessions that meet the conditions. Its rows become (passage, top-level session)."""
    speaker = sessions.alias("speaker")
    is_speaker = speaker.c.id == passages.c.session_id
    root = sa.func.coalesce(speaker.c.parent_id, speaker.c.id)
    root_of_passage = sa.select(root).where(is_speaker).correlate(passages).scalar_subquery()
    is_wanted = sa.exists().where(is_speaker, sessions.c.id == root, root.not_in(leave_out), *conditions)
    return found.with_only_columns(passages.c.id, root_of_passage).where(is_wanted.correlate(passages))


def _keep_hits_with_term(db: sa.Connection, hits: dict[str, list[int]], term: str) -> dict[str, list[int]]:
    """Keep the sessions that also hold this term, and add its passage to those of each."""
    if not hits:
        return {}
    newest = search.find_newest_passages(db, hits, term)
    return {session_id: [*ids, newest[session_id]] for session_id, ids in hits.items() if session_id in newest}


def _build_found_session(row: SessionRow, texts: list[str]) -> FoundSession:
    """Join the texts that matched. The title is shown anyway, so it is left out if there is any other."""
    others = [text for text in texts if text != row.title]
    return FoundSession(row, GAP.join(others or texts))


def _find_open_requests(db: sa.Connection, ids: list[str]) -> dict[str, _OpenRequest]:
    """Find the newest request that each session, or a subagent of it, has open."""
    children = db.execute(sa.select(sessions.c.id, sessions.c.parent_id).where(sessions.c.parent_id.in_(ids)))
    roots = {key: key for key in ids} | {child.id: child.parent_id for child in children}
    asked = db.execute(requests.select().where(requests.c.session_id.in_(roots), requests.c.settled_at.is_(None)))
    oldest_first = sorted(asked, key=lambda row: row.asked_at)
    return {roots[row.session_id]: _OpenRequest(row.kind, row.question) for row in oldest_first}


def _read_approver_ids(db: sa.Connection, session_id: str) -> list[str]:
    for entry in reversed(log.read_kinds(db, session_id, [Configured])):
        if isinstance(entry.event, Configured) and entry.event.approvers is not None:
            return [approver.id for approver in entry.event.approvers]
    return []


def _select_live(db: sa.Connection, channels: Channels, front_end: str) -> sa.Select[*tuple[Any, ...]]:
    live = sessions.select().where(sessions.c.front_end == front_end, LIVE, _build_channel_filter(db, channels))
    return live.order_by(sessions.c.updated_at.desc())


def _build_channel_filter(db: sa.Connection, channels: Channels) -> sa.ColumnElement[bool]:
    if channels is None:
        return sa.true()
    return _hide_from_index(db, sessions.c.channel).in_(channels)


def _hide_from_index(db: sa.Connection, column: sa.ColumnElement[str]) -> sa.ColumnElement[str]:
    """Keep SQLite from using a column's index. It has no statistics here, and would fetch and sort every match."""
    if db.dialect.name == "sqlite":
        return column.concat("")
    return column


def _build_filters(query: Query) -> list[sa.ColumnElement[bool]]:
    filters = []
    if query.outcome:
        filters.append(sessions.c.outcome == query.outcome)
    if query.agent:
        filters.append(sessions.c.agent == query.agent)
    else:  # A pull request's review and a dismissed alert have no thread, and would crowd out people's sessions.
        filters.append(sessions.c.thread.is_distinct_from(""))
    if query.person:
        named = participants.c.name.istartswith(query.person, autoescape=True)
        took_part = participants.c.session_id == sessions.c.id, sa.or_(participants.c.person == query.person, named)
        filters.append(sa.exists().where(*took_part).correlate(sessions))
    if query.after is not None:
        filters.append(sessions.c.updated_at >= query.after)
    if query.before is not None:
        filters.append(sessions.c.created_at < query.before)
    return filters
