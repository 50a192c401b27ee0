"""The sessions that come nearest to a plain question, ranked by the database's own engine."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from storage import search
from storage.sessions import SessionRow, fetch_rows
from storage.tables import passages, sessions
from storage.words import pick_keywords

_MAX_PASSAGES = 300
_MAX_PASSAGES_PER_SESSION = 3


@dataclass(frozen=True)
class NearSession:
    """A session, with its passages that best match the question."""

    row: SessionRow
    passages: list[str]


def find_nearest_sessions(
    db: sa.Connection, channels: Collection[str], agents: Collection[str], question: str, limit: int
) -> list[NearSession]:
    """Find the sessions of these agents and channels that best match a question, the best first.

    A word is found in any of its forms.
    """
    asked = pick_keywords(question)
    if not asked:
        return []
    wanted = sa.exists().where(
        sessions.c.id == passages.c.session_id, sessions.c.channel.in_(channels), sessions.c.agent.in_(agents)
    )
    found: dict[str, list[str]] = {}
    for session_id, text in db.execute(
        search.select_ranked(db, asked).where(wanted.correlate(passages)).limit(_MAX_PASSAGES)
    ):
        found.setdefault(session_id, []).append(text)
    best = list(found)[:limit]
    by_id = {row.id: row for row in fetch_rows(db, sessions.select().where(sessions.c.id.in_(best)))}
    return [NearSession(by_id[key], found[key][:_MAX_PASSAGES_PER_SESSION]) for key in best if key in by_id]


def count_matched_words(db: sa.Connection, session_ids: Collection[str], words: Collection[str]) -> Counter[str]:
    """Count, for each of these sessions, how many of the words it holds in some form."""
    counts: Counter[str] = Counter()
    for word in words:
        holding = search.select_matching(db, [word]).with_only_columns(passages.c.session_id).order_by(None)
        counts.update(db.scalars(holding.where(passages.c.session_id.concat("").in_(session_ids)).distinct()))
    return counts
