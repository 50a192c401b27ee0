"""The search syntax, and how a result is described. All that is not a filter is words, and is never parsed."""

import re
from dataclasses import replace
from datetime import UTC, date, datetime, time
from typing import get_args

from bot.errors import Problem
from bot.sessions.starting import AGENTS
from bot.wording import either, one_line
from storage import search
from storage.archive import Query
from storage.sessions import SessionRow
from storage.values import Outcome

OUTCOMES: tuple[str, ...] = get_args(Outcome)
SYNTAX = "Narrow a search with outcome:success, agent:dev, person:Ana, after:2026-01-31 or before:2026-03-01."

_FILTER = re.compile(
    r"(?<!\S)(?:(?:person:)?<@(?P<mention>\w+)(?:\|[^>]*)?>|(?P<name>outcome|agent|person|after|before):(?P<value>\S+))",
    re.IGNORECASE | re.ASCII,
)
_LEAD = 40


def parse_query(text: str) -> Query:
    """Dates are days in UTC. `after` includes its day, and `before` does not."""
    text = text.replace("\0", "")
    query = Query(words=" ".join(_FILTER.sub(" ", text).split()))
    for match in _FILTER.finditer(text):
        name, value = (match["name"] or "person").lower(), match["mention"] or match["value"]
        match name:
            case "outcome":
                query = replace(query, outcome=_one_of(OUTCOMES, name, value))
            case "agent":
                query = replace(query, agent=_one_of(AGENTS, name, value))
            case "person":
                query = replace(query, person=value.removeprefix("@"))
            case "after":
                query = replace(query, after=_midnight(name, value))
            case "before":
                query = replace(query, before=_midnight(name, value))
    return query


def standing(row: SessionRow) -> str:
    return f"{row.state}, {row.outcome}" if row.outcome else row.state


def title_of(row: SessionRow) -> str:
    return row.title or "No goal yet"


def excerpt(passage: str, words: str, limit: int = 200) -> str:
    """The part of a passage around the first of the words."""
    # The index finds other forms of a word too, and those begin alike.
    starts = [re.escape(word[: max(len(word) - 3, 4)]) for word in search.words(words)] or [re.escape(words)]
    found = re.search("|".join(starts), passage, re.IGNORECASE)
    if not found or found.start() <= _LEAD:
        return one_line(passage, limit)
    start = found.start() - _LEAD
    return "…" + one_line(passage[passage.find(" ", start, found.start()) + 1 or start :], limit)


def _one_of(choices: tuple[str, ...], name: str, value: str) -> str:
    if value.lower() not in choices:
        raise Problem(f"“{name}:” takes {either(choices)}. To search for those words, put them in quotes.")
    return value.lower()


def _midnight(name: str, value: str) -> float:
    try:
        return datetime.combine(date.fromisoformat(value), time(), UTC).timestamp()
    except ValueError:
        raise Problem(f"“{name}:” takes a date such as 2026-01-31. To search for it as words, quote it.") from None
