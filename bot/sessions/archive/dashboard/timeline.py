"""Sorting sessions into days, weeks, months or years, so that a chart has few bars however long its period is."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from bot.sessions.archive.facts import SessionFacts

MIN_DAYS = 7


class _Unit(NamedTuple):
    name: str
    most_days: float
    """The longest period that is shown in this unit."""
    find_start: Callable[[date], date]
    label: str


_UNITS = (
    _Unit("day", 32, lambda day: day, "{0.day} {0:%b}"),
    _Unit("week", 190, lambda day: day - timedelta(day.weekday()), "{0.day} {0:%b}"),
    _Unit("month", 1_100, lambda day: day.replace(day=1), "{0:%b %Y}"),
    _Unit("year", float("inf"), lambda day: day.replace(month=1, day=1), "{0:%Y}"),
)


@dataclass(frozen=True)
class Timeline:
    unit: str
    labels: list[str]
    steps: list[list[SessionFacts]]
    """For each label, the sessions that began then."""


def build_timeline(sessions: list[SessionFacts], now: float) -> Timeline:
    """Sort sessions by when they began, in UTC, from the first of them until now."""
    days = [_find_day(session.began_at) for session in sessions]
    last = max([_find_day(now), *days])
    first = min([last - timedelta(MIN_DAYS - 1), *days])
    length = (last - first).days + 1
    unit = next(unit for unit in _UNITS if length <= unit.most_days)
    starts = sorted({unit.find_start(first + timedelta(offset)) for offset in range(length)})
    steps: list[list[SessionFacts]] = [[] for _ in starts]
    for session, day in zip(sessions, days, strict=True):
        steps[bisect_right(starts, day) - 1].append(session)
    return Timeline(unit.name, [unit.label.format(start) for start in starts], steps)


def _find_day(at: float) -> date:
    return datetime.fromtimestamp(at, UTC).date()
