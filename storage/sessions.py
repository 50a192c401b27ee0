"""One row for each session: where it lives, and a summary of its log for lists and for recovery."""

import time
from dataclasses import asdict, dataclass, field

import sqlalchemy as sa

from storage import inbox
from storage.database import insert_new
from storage.tables import credentials, participants, sessions
from storage.values import Person, SessionOutcome, SessionState

MAX_SESSIONS_PER_TICK = 200

# Spelled as in the partial indexes, which a planner uses only when it sees the same constants.
BUSY = sa.text("busy = 1")
BEHIND = sa.text("published < seq")
LIVE = sa.text("state <> 'archived' AND parent_id IS NULL")


@dataclass(frozen=True, kw_only=True)
class SessionRow:
    id: str
    parent_id: str | None = None
    front_end: str
    agent: str
    channel: str
    thread: str | None = None
    owner: str
    title: str = ""
    state: SessionState = "analyzing"
    outcome: SessionOutcome | None = None
    busy: int = 0
    """1 while a worker has steps left to take."""
    seq: int = 0
    shown: int = 0
    """The last event whose message may be on people's screens."""
    published: int = 0
    """The front end has shown everything up to this event. The column's name has nothing to do with Publish."""
    first_ts: str | None = None
    """The message that started it, in a thread that was there before."""
    created_at: float = field(default_factory=time.time)
    updated_at: float = field(default_factory=time.time)

    @property
    def identity(self) -> tuple[str, float]:
        """A key for caches, since the click that started a deleted session starts another with the same id."""
        return self.id, self.created_at


_BY_ID = sessions.select().where(sessions.c.id == sa.bindparam("session"))
_IN_THREAD = (
    sessions.select()
    .where(sessions.c.channel == sa.bindparam("channel"), sessions.c.thread == sa.bindparam("thread"))
    .order_by(sessions.c.created_at.desc())
)
_BEHIND = sessions.select().where(
    sessions.c.front_end == sa.bindparam("front_end"), sessions.c.channel == sa.bindparam("channel"), BEHIND
)
_UPDATE = sessions.update().where(sessions.c.id == sa.bindparam("session"))


def fetch_rows(db: sa.Connection, query: sa.Executable, **values: object) -> list[SessionRow]:
    """Run a query of the sessions table, and return its rows."""
    return [SessionRow(**row) for row in db.execute(query, values).mappings()]


def create(db: sa.Connection, row: SessionRow) -> bool:
    """Insert a session's row. Return False if it is there already."""
    return insert_new(db, sessions, asdict(row))


def get(db: sa.Connection, session_id: str) -> SessionRow | None:
    return next(iter(fetch_rows(db, _BY_ID, session=session_id)), None)


def list_ids_in_thread(db: sa.Connection, channel: str, thread: str) -> list[str]:
    """List the ids of all the sessions that a thread has had, without their subagents."""
    return list(db.scalars(sa.select(sessions.c.id).filter_by(channel=channel, thread=thread, parent_id=None)))


def find_in_thread(db: sa.Connection, channel: str, thread: str) -> SessionRow | None:
    """Find the newest top-level session of a thread."""
    # Subagents are left out here, because SQLite would answer `parent_id IS NULL` from that column's index.
    found = fetch_rows(db, _IN_THREAD, channel=channel, thread=thread)
    return next((row for row in found if not row.parent_id), None)


def has_session_without_thread(db: sa.Connection, channel: str) -> bool:
    """Whether a session in this channel has no thread yet, because its card is still to be recorded."""
    unrecorded = sessions.c.channel == channel, sessions.c.thread.is_(None), sessions.c.parent_id.is_(None)
    return db.execute(sa.select(sessions.c.id).where(*unrecorded).limit(1)).first() is not None


def read_last_activity(db: sa.Connection, front_end: str) -> float:
    """Read when any session was last updated, or 0 if there is none."""
    query = sa.select(sessions.c.updated_at).where(sessions.c.front_end == front_end)
    return db.scalar(query.order_by(sessions.c.updated_at.desc()).limit(1)) or 0


def update(db: sa.Connection, session_id: str, **values: object) -> None:
    db.execute(_UPDATE, {"session": session_id, **values})


def add_participant(db: sa.Connection, session_id: str, person: Person) -> None:
    """Record that a person takes part in a session."""
    insert_new(db, participants, {"session_id": session_id, "person": person.id, "name": person.name})


def count_started_since(db: sa.Connection, owner: str, since: float) -> int:
    """Count the top-level sessions that a person has started since a time."""
    mine = sessions.c.owner == owner, sessions.c.created_at > since
    return sum(parent is None for parent in db.scalars(sa.select(sessions.c.parent_id).where(*mine)))


def list_busy(db: sa.Connection, front_end: str) -> list[str]:
    """List the ids of the sessions that have steps left to take."""
    return list(db.scalars(sa.select(sessions.c.id).where(sessions.c.front_end == front_end, BUSY)))


def list_behind(db: sa.Connection, front_end: str, channel: str) -> list[SessionRow]:
    """List the channel's sessions whose log holds something that is not shown yet, longest waiting first."""
    return sorted(fetch_rows(db, _BEHIND, front_end=front_end, channel=channel), key=lambda row: row.updated_at)


def list_channels_behind(db: sa.Connection, front_end: str) -> list[str]:
    """List the channels in which some session's log holds something that is not shown yet."""
    return list(db.scalars(sa.select(sessions.c.channel).where(sessions.c.front_end == front_end, BEHIND).distinct()))


def list_idle(db: sa.Connection, front_end: str, before: float) -> list[SessionRow]:
    """List top-level sessions that are not archived, and were last updated before a time."""
    query = sessions.select().where(sessions.c.front_end == front_end, sessions.c.updated_at < before, LIVE)
    return fetch_rows(db, query.limit(MAX_SESSIONS_PER_TICK))


def list_expired(db: sa.Connection, front_end: str, before: float) -> list[SessionRow]:
    """List archived sessions that were last updated before a time."""
    old = sessions.c.front_end == front_end, sessions.c.updated_at < before, sessions.c.state == "archived"
    return fetch_rows(db, sessions.select().where(*old).limit(MAX_SESSIONS_PER_TICK))


def list_recent(db: sa.Connection, front_end: str, limit: int) -> list[SessionRow]:
    """List the most recently updated sessions."""
    query = sessions.select().where(sessions.c.front_end == front_end)
    return fetch_rows(db, query.order_by(sessions.c.updated_at.desc()).limit(limit))


def list_active_since(db: sa.Connection, front_end: str, after: float) -> list[str]:
    """List the ids of the top-level sessions that were updated after a time, the most recent first."""
    mine = sessions.c.front_end == front_end, sessions.c.updated_at > after, sessions.c.parent_id.is_(None)
    return list(db.scalars(sa.select(sessions.c.id).where(*mine).order_by(sessions.c.updated_at.desc())))


def list_live_in(db: sa.Connection, front_end: str, channel: str) -> list[str]:
    """List the ids of a channel's top-level sessions that are not archived."""
    here = sessions.c.front_end == front_end, sessions.c.channel == channel, sessions.c.parent_id.is_(None)
    return list(db.scalars(sa.select(sessions.c.id).where(*here, LIVE)))


def list_ids_of_kind(db: sa.Connection, channel: str, agent: str) -> list[str]:
    """List the ids of a channel's sessions of one kind, archived ones too, the oldest first."""
    here = sessions.c.channel == channel, sessions.c.agent == agent
    return list(db.scalars(sa.select(sessions.c.id).where(*here).order_by(sessions.c.created_at)))


def list_family(db: sa.Connection, session_id: str) -> list[str]:
    """List the ids of a session and its subagents."""
    return [session_id, *db.scalars(sa.select(sessions.c.id).where(sessions.c.parent_id == session_id))]


def delete(db: sa.Connection, session_id: str) -> None:
    """Delete a session with its log, search entries, memories, subagents, and credentials that only it could use."""
    inbox.dismiss_all(db, session_id)
    only_its = sa.or_(credentials.c.reach == "session", credentials.c.status == "pending")
    db.execute(credentials.delete().where(credentials.c.session_id == session_id, only_its))
    db.execute(sessions.delete().where(sessions.c.id == session_id))
