"""Tokens spent by day, for the daily cap."""

from datetime import UTC, datetime

import sqlalchemy as sa

from storage.tables import usage

_ADD = sa.text(
    "INSERT INTO codeplot_usage (day, session_id, tokens) VALUES (:day, :session, :tokens) "
    "ON CONFLICT (day, session_id) DO UPDATE SET tokens = codeplot_usage.tokens + excluded.tokens"
)


def day_of(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).date().isoformat()


def add(db: sa.Connection, session_id: str, at: float, tokens: int) -> None:
    db.execute(_ADD, {"day": day_of(at), "session": session_id, "tokens": tokens})


def on_day(db: sa.Connection, at: float) -> int:
    return int(db.scalar(sa.select(sa.func.sum(usage.c.tokens)).where(usage.c.day == day_of(at))) or 0)
