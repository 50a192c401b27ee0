"""Appending to and reading a session's log, and rewriting it to erase a deleted message."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from storage.events import TYPES, CallEnded, ContextStarted, Entry, Event, MessageErased, ThreadsQuoted, Told
from storage.tables import events, sessions

MAX_CLOCK_SKEW_SECONDS = 3_600
MODEL_ONLY = (Told, ContextStarted)
"""The bulky events, which only the model's context is made from."""


class Stale(Exception):
    """Another worker has advanced the session, or it was deleted."""


_ADVANCE = sessions.update().where(sessions.c.id == sa.bindparam("session"), sessions.c.seq == sa.bindparam("last"))
_INSERT = events.insert()
_READ = (
    sa.select(events.c.seq, events.c.at, events.c.type, events.c.data)
    .where(events.c.session_id == sa.bindparam("session"), events.c.seq > sa.bindparam("after"))
    .order_by(events.c.seq)
)
_READ_VISIBLE = _READ.where(*(events.c.type != kind.type for kind in MODEL_ONLY))


def append(db: sa.Connection, session_id: str, last: int, entries: Sequence[Entry], **summary: object) -> None:
    """Append after event `last`, and update the session's row, or raise Stale if the log has moved on."""
    values = {"session": session_id, "last": last, "seq": last + len(entries), **summary}
    if db.execute(_ADVANCE, values).rowcount != 1:
        raise Stale(session_id)
    if entries:
        db.execute(_INSERT, [_build_row(session_id, entry) for entry in entries])


def rewrite(db: sa.Connection, session_id: str, entries: Sequence[Entry]) -> None:
    """Replace the content of stored events. Only the erasure of a deleted message does this."""
    for entry in entries:
        stored = events.update().filter_by(session_id=session_id, seq=entry.seq)
        db.execute(stored.values(data=entry.event.model_dump_json()))


def has_erasure(entries: Sequence[Entry]) -> bool:
    """Whether these entries say that earlier ones were rewritten, so that a state which was read before is stale."""
    return any(isinstance(entry.event, MessageErased) for entry in entries)


def read(db: sa.Connection, session_id: str, after: int = 0) -> list[Entry]:
    """Read the events after number `after`."""
    return _read_entries(db, _READ, session_id, after)


def read_visible(db: sa.Connection, session_id: str, after: int = 0) -> list[Entry]:
    """Read the events after number `after`, without those that are only for the model."""
    return _read_entries(db, _READ_VISIBLE, session_id, after)


def read_kinds(db: sa.Connection, session_id: str, kinds: Collection[type[Event]]) -> list[Entry]:
    """Read all the events of these kinds."""
    return _read_entries(db, _READ.where(events.c.type.in_([kind.type for kind in kinds])), session_id, 0)


def read_kinds_of_sessions(
    db: sa.Connection, session_ids: Collection[str], kinds: Collection[type[Event]]
) -> dict[str, list[Entry]]:
    """Read all the events of these kinds for each of a few hundred sessions at most, in one query."""
    query = sa.select(events.c.session_id, events.c.seq, events.c.at, events.c.type, events.c.data).where(
        events.c.session_id.in_(session_ids), events.c.type.in_([kind.type for kind in kinds])
    )
    logs: dict[str, list[Entry]] = {session_id: [] for session_id in session_ids}
    for session_id, seq, at, kind, data in db.execute(query.order_by(events.c.session_id, events.c.seq)).all():
        logs[session_id].append(Entry(seq, at, TYPES[kind].model_validate_json(data)))
    return logs


def list_sessions_with_failed_calls(db: sa.Connection, session_ids: Collection[str]) -> set[str]:
    """List those of a few hundred sessions in which a tool call may have failed, without parsing any result."""
    failed = events.c.type == CallEnded.type, events.c.data.contains('"failed"')
    return set(db.scalars(sa.select(events.c.session_id).where(events.c.session_id.in_(session_ids), *failed)))


def list_sessions_quoting(db: sa.Connection, thread: str) -> list[str]:
    """List the ids of the sessions that were given words from a thread. Its id is the time at which it began."""
    active = sa.select(sessions.c.id).where(sessions.c.updated_at > float(thread) - MAX_CLOCK_SKEW_SECONDS)
    quoting = events.c.type == ThreadsQuoted.type, events.c.data.contains(f'"{thread}"', autoescape=True)
    return list(db.scalars(sa.select(events.c.session_id).where(events.c.session_id.in_(active), *quoting).distinct()))


def _build_row(session_id: str, entry: Entry) -> dict[str, object]:
    data = entry.event.model_dump_json()
    return {"session_id": session_id, "seq": entry.seq, "at": entry.at, "type": entry.event.type, "data": data}


def _read_entries(db: sa.Connection, query: sa.Executable, session_id: str, after: int) -> list[Entry]:
    rows = db.execute(query, {"session": session_id, "after": after})
    return [Entry(seq, at, TYPES[kind].model_validate_json(data)) for seq, at, kind, data in rows]
