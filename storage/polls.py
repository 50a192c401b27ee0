"""What is polled. Each is a row with a deadline and a cursor, which any replica may take up."""

import sys
from dataclasses import dataclass, fields

import sqlalchemy as sa

from storage.database import build_insert
from storage.tables import polls
from storage.values import Json


@dataclass(frozen=True)
class Poll:
    key: str
    kind: str
    session_id: str | None
    subject: Json
    """What is polled. Its kind gives this and the cursor their meaning."""
    cursor: Json
    """What the last look saw."""
    turn: int
    """Goes up with each stored look, so that of two looks from one cursor only one is stored."""
    wait: float
    """Seconds from the last look to this one."""
    due_at: float | None


_COLUMNS = [polls.c[field.name] for field in fields(Poll)]


def start(db: sa.Connection, key: str, kind: str, front_end: str, subject: Json, session_id: str | None = None) -> None:
    """Make a poll due now. One that is there already gets the new subject, and keeps its cursor."""
    values = {"subject": subject, "wait": 0, "due_at": 0}
    new: Json = {"key": key, "kind": kind, "front_end": front_end, "session_id": session_id, "cursor": {}}
    statement = build_insert(db, polls).values(**new, **values, turn=0, claimed_at=0)
    db.execute(statement.on_conflict_do_update(index_elements=["key"], set_={**values, "turn": polls.c.turn + 1}))


def stop(db: sa.Connection, key: str) -> bool:
    """Delete a poll and its cursor. Return False if there was none."""
    return db.execute(polls.delete().where(polls.c.key == key)).rowcount > 0


def get(db: sa.Connection, key: str) -> Poll | None:
    row = db.execute(sa.select(*_COLUMNS).where(polls.c.key == key)).first()
    if row is None:
        return None
    return Poll(*row)


def list_with_prefix(db: sa.Connection, prefix: str) -> list[Poll]:
    """List the polls whose key starts with `prefix`."""
    return [
        Poll(*row) for row in db.execute(sa.select(*_COLUMNS).where(polls.c.key.startswith(prefix, autoescape=True)))
    ]


def count_active(db: sa.Connection, front_end: str, longest_wait: float = sys.float_info.max) -> int:
    """Count the polls that have neither ended nor been paused, except those that wait longer than `longest_wait`."""
    mine = polls.c.front_end == front_end, polls.c.due_at.is_not(None), polls.c.wait <= longest_wait
    return db.scalar(sa.select(sa.func.count()).where(*mine)) or 0


def list_due(db: sa.Connection, front_end: str, now: float, spacing: float, limit: int) -> list[Poll]:
    """List the longest overdue polls, or none if any replica has claimed one in the last `spacing` seconds."""
    just_claimed = sa.exists().where(polls.c.claimed_at.between(now - spacing, now + spacing)).correlate(None)
    query = sa.select(*_COLUMNS).where(polls.c.front_end == front_end, polls.c.due_at <= now, ~just_claimed)
    return [Poll(*row) for row in db.execute(query.order_by(polls.c.due_at).limit(limit))]


def claim(db: sa.Connection, poll: Poll, now: float, again_at: float) -> bool:
    """Take a due poll. Return False if another replica took it first.

    Its deadline moves to `again_at`, so that it is taken up again if this look is lost.
    """
    unchanged = polls.c.key == poll.key, polls.c.turn == poll.turn, polls.c.due_at == poll.due_at
    return db.execute(polls.update().where(*unchanged).values(due_at=again_at, claimed_at=now)).rowcount == 1


def finish(db: sa.Connection, poll: Poll, cursor: Json, wait: float, due_at: float | None) -> bool:
    """Store what a look saw, and when the next is due.

    Return False if another was stored first, or the poll was restarted or stopped meanwhile.
    """
    statement = polls.update().where(polls.c.key == poll.key, polls.c.turn == poll.turn)
    return db.execute(statement.values(cursor=cursor, turn=poll.turn + 1, wait=wait, due_at=due_at)).rowcount == 1
