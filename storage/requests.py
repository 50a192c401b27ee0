"""Requests that wait for a person, and their deadlines."""

import sqlalchemy as sa

from storage import inbox
from storage.database import insert_new
from storage.log import Stale
from storage.tables import deadlines, requests
from storage.values import Request

_SETTLE = requests.update().where(
    requests.c.session_id == sa.bindparam("session"),
    requests.c.id == sa.bindparam("request"),
    requests.c.settled_at.is_(None),
)
_ITS_DEADLINE = (deadlines.c.session_id == sa.bindparam("session"), deadlines.c.request_id == sa.bindparam("request"))
_CANCEL = deadlines.delete().where(*_ITS_DEADLINE)
_MOVE = deadlines.update().where(*_ITS_DEADLINE)
_ADD = requests.insert()
_DUE = (deadlines.c.front_end == sa.bindparam("front"), deadlines.c.due_at <= sa.bindparam("now"))


def add(db: sa.Connection, session_id: str, request: Request, at: float) -> None:
    question = request.question.replace("\0", "")
    values = {"session_id": session_id, "id": request.id, "kind": request.kind, "question": question, "asked_at": at}
    db.execute(_ADD, values)


def reword(db: sa.Connection, session_id: str, request: Request) -> None:
    stored = requests.update().filter_by(session_id=session_id, id=request.id)
    db.execute(stored.values(question=request.question.replace("\0", "")))


def settle(db: sa.Connection, session_id: str, request_id: str, at: float) -> None:
    """Close a request and cancel its deadline, or raise Stale if it is closed already.

    This is the one conditional update that a click, a reply and a timeout all pass through.
    """
    which = {"session": session_id, "request": request_id}
    if db.execute(_SETTLE, {**which, "settled_at": at}).rowcount != 1:
        raise Stale(session_id)
    db.execute(_CANCEL, which)


def set_deadline(db: sa.Connection, session_id: str, request_id: str, front_end: str, due_at: float) -> None:
    """Give a request a deadline, in place of any that it has."""
    values = {"session_id": session_id, "request_id": request_id, "front_end": front_end, "due_at": due_at}
    if not insert_new(db, deadlines, values):
        db.execute(_MOVE, {"session": session_id, "request": request_id, "due_at": due_at})


def has_due_deadline(db: sa.Connection, front_end: str, now: float) -> bool:
    query = sa.select(deadlines.c.due_at).where(*_DUE).limit(1)
    return db.execute(query, {"front": front_end, "now": now}).first() is not None


def fire_due_deadlines(db: sa.Connection, front_end: str, now: float) -> set[str]:
    """Turn each due deadline into an inbox item, and return the sessions that got one.

    Deleting the row is the claim, so each fires once.
    """
    claim = deadlines.delete().where(*_DUE).returning(deadlines.c.session_id, deadlines.c.request_id)
    fired = db.execute(claim, {"front": front_end, "now": now}).all()
    for session_id, request_id in fired:
        inbox.add(db, session_id, f"timeout:{session_id}:{request_id}:{now}", inbox.Timeout(request_id=request_id))
    return {session_id for session_id, _ in fired}
