"""What Codeplot has published, and what became of it. The rows follow from the sessions' logs."""

from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from storage import events as ev
from storage.database import build_insert
from storage.tables import publications, sessions
from storage.values import ReviewState


@dataclass(frozen=True)
class Publication:
    session_id: str
    repo: str
    """The repository's key."""
    branch: str
    title: str
    path: str | None
    """The record's file, if it is a record that was published."""
    url: str | None
    """The pull request, or else a page on which to open one."""
    state: ReviewState
    updated_at: float
    channel: str
    thread: str | None


def add(db: sa.Connection, session_id: str, event: ev.Published, at: float) -> None:
    """Record that a branch was published, or published again."""
    title = event.title.replace("\0", "")
    values = {"title": title, "path": event.path, "url": event.url, "state": "open", "updated_at": at}
    statement = build_insert(db, publications).values(
        session_id=session_id, repo=event.repo_key, branch=event.branch, **values
    )
    db.execute(statement.on_conflict_do_update(index_elements=["session_id", "repo", "branch"], set_=values))


def update_review_state(db: sa.Connection, session_id: str, event: ev.ReviewMoved, at: float) -> None:
    """Store a publication's new review state and path."""
    statement = publications.update().filter_by(session_id=session_id, repo=event.repo_key, branch=event.branch)
    db.execute(statement.values(state=event.state, path=event.path, updated_at=at))


def list_for_repo(db: sa.Connection, repo_key: str, states: Collection[ReviewState] | None = None) -> list[Publication]:
    """List a repository's publications, the most recently changed first."""
    if states is None:
        return _find_where(db, publications.c.repo == repo_key)
    return _find_where(db, publications.c.repo == repo_key, publications.c.state.in_(states))


def list_for_sessions(db: sa.Connection, session_ids: Collection[str]) -> list[Publication]:
    return _find_where(db, publications.c.session_id.in_(session_ids))


def _find_where(db: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Publication]:
    query = sa.select(publications, sessions.c.channel, sessions.c.thread).join(sessions).where(*conditions)
    return [Publication(**row) for row in db.execute(query.order_by(publications.c.updated_at.desc())).mappings()]
