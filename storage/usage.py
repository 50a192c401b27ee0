"""Tokens and dollars spent by day, for the daily caps."""

from datetime import UTC, datetime

import sqlalchemy as sa

from storage.tables import usage

_ADD = sa.text(
    "INSERT INTO codeplot_usage (day, session_id, tokens, dollars) VALUES (:day, :session, :tokens, :dollars) "
    "ON CONFLICT (day, session_id) DO UPDATE "
    "SET tokens = codeplot_usage.tokens + excluded.tokens, dollars = codeplot_usage.dollars + excluded.dollars"
)


def format_day(at: float) -> str:
    """Format a time as its day in UTC, such as 2026-03-01."""
    return datetime.fromtimestamp(at, UTC).date().isoformat()


def add(db: sa.Connection, session_id: str, at: float, tokens: int, dollars: float = 0) -> None:
    """Add to what a session has spent on the day of `at`."""
    db.execute(_ADD, {"day": format_day(at), "session": session_id, "tokens": tokens, "dollars": dollars})


def sum_tokens_on_day(db: sa.Connection, at: float) -> int:
    """Sum the tokens that all sessions spent on the day of `at`."""
    return int(db.scalar(sa.select(sa.func.sum(usage.c.tokens)).where(usage.c.day == format_day(at))) or 0)


def sum_dollars_on_day(db: sa.Connection, at: float) -> float:
    """Sum the dollars that all sessions spent on the day of `at`."""
    return float(db.scalar(sa.select(sa.func.sum(usage.c.dollars)).where(usage.c.day == format_day(at))) or 0)
