"""Which message of the thread shows which part of the log."""

from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from storage.database import insert_new
from storage.tables import posts, sessions


@dataclass(frozen=True)
class Post:
    """A message that Codeplot has posted, with a digest of what it shows."""

    ts: str | None
    """None while it is unknown whether Slack has it."""
    digest: str


_WHICH = (posts.c.session_id == sa.bindparam("session"), posts.c.key == sa.bindparam("name"))
_FIND = sa.select(posts.c.key, posts.c.ts, posts.c.digest).where(
    posts.c.session_id == sa.bindparam("session"), posts.c.key.in_(sa.bindparam("keys", expanding=True))
)
_MESSAGES = sa.select(posts.c.ts).where(posts.c.session_id == sa.bindparam("session"))
_RECORD = posts.update().where(*_WHICH, posts.c.ts.is_(None))
_REVISE = posts.update().where(*_WHICH, posts.c.digest == sa.bindparam("before"))
_SHOW = sessions.update().where(sessions.c.id == sa.bindparam("session"), sessions.c.shown < sa.bindparam("upto"))
_ADVANCE = sessions.update().where(
    sessions.c.id == sa.bindparam("session"), sessions.c.published == sa.bindparam("since")
)


def find(db: sa.Connection, session_id: str, keys: Collection[str]) -> dict[str, Post]:
    """Read those of a session's posts that have these keys."""
    rows = db.execute(_FIND, {"session": session_id, "keys": list(keys)})
    return {key: Post(ts, digest) for key, ts, digest in rows}


def read_timestamps(db: sa.Connection, session_id: str) -> set[str | None]:
    """Read the `ts` of each of a session's posts."""
    return set(db.scalars(_MESSAGES, {"session": session_id}))


def announce(db: sa.Connection, session_id: str, key: str, seq: int = 0, digest: str = "") -> bool:
    """Record that a post is about to be made. Return False if that was recorded before, so the post may exist."""
    db.execute(_SHOW, {"session": session_id, "upto": seq, "shown": seq})
    return insert_new(db, posts, {"session_id": session_id, "key": key, "digest": digest})


def record_posted(db: sa.Connection, session_id: str, key: str, ts: str, digest: str) -> bool:
    """Store the `ts` that Slack gave a post. Return False if another message has this key, so this is a double.

    A message that is recorded already keeps its digest, since it may have been edited since.
    """
    if db.execute(_RECORD, {"session": session_id, "name": key, "ts": ts, "digest": digest}).rowcount:
        return True
    recorded = find(db, session_id, [key]).get(key)
    return recorded is not None and recorded.ts == ts


def record_edit(db: sa.Connection, session_id: str, key: str, post: Post, digest: str) -> None:
    """Store an edited post's digest.

    If another replica's edit came in between, it is unknown which one shows, so the whole thread is checked.
    """
    which = {"session": session_id, "name": key}
    if not db.execute(_REVISE, {**which, "before": post.digest, "digest": digest}).rowcount:
        check_again(db, session_id, key)


def check_again(db: sa.Connection, session_id: str, key: str) -> None:
    """Forget what a post shows, and move the cursor back so that it is edited."""
    db.execute(posts.update().where(*_WHICH), {"session": session_id, "name": key, "digest": ""})
    db.execute(sessions.update().where(sessions.c.id == session_id).values(published=0))


def forget(db: sa.Connection, session_id: str, key: str, ts: str | None = None) -> None:
    """Delete a post's row, if it still has this `ts`."""
    db.execute(posts.delete().where(*_WHICH, posts.c.ts == ts), {"session": session_id, "name": key})


def advance_cursor(db: sa.Connection, session_id: str, since: int, seq: int) -> None:
    """Move the thread's cursor from event `since` to `seq`, unless it is no longer at `since`."""
    db.execute(_ADVANCE, {"session": session_id, "since": since, "published": seq})
