"""The search syntax, and how a result is described. All that is not a filter is words or a quoted phrase."""

import re
from dataclasses import replace
from datetime import UTC, date, datetime, time
from functools import lru_cache
from typing import get_args

from bot.errors import Problem
from bot.sessions.start.create import AGENTS
from bot.wording import either, one_line
from storage import search
from storage.archive import Query
from storage.sessions import SessionRow
from storage.values import Outcome
from storage.words import words as words_in

OUTCOMES: tuple[str, ...] = get_args(Outcome)
SYNTAX = "Narrow a search with outcome:success, agent:dev, person:Ana, after:2026-01-31 or before:2026-03-01."

_FILTER = re.compile(
    rf"(?P<quoted>{search.QUOTED})|"
    r"(?<!\S)(?:(?:person:)?<@(?P<mention>\w+)(?:\|[^>]*)?>|(?P<name>outcome|agent|person|after|before):(?P<value>\S+))",
    re.IGNORECASE | re.ASCII,
)
_LEAD = 40
_PARTS = 3


def parse_query(text: str) -> Query:
    """Dates are days in UTC. `after` includes its day, and `before` does not."""
    text = text.replace("\0", "")
    query = Query(words=" ".join(_FILTER.sub(lambda match: match["quoted"] or " ", text).split()))
    for match in _FILTER.finditer(text):
        if match["quoted"]:
            continue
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
    """The parts of a passage around the words: one if they are close together, and at most three."""
    text = " ".join(passage.split())
    if len(text) <= limit:
        return text
    # Letter for letter, so that a place in one is the same place in the other.
    folded = re.sub(r"[^\0-\x7f]", lambda letter: _folded(letter[0]), text).lower()
    spans = [_place(folded, term) for term in search.terms(words)] or [(text.find(words), text.find(words))]
    for parts in range(1, _PARTS + 1):
        width = limit // parts
        starts: list[int] = []
        for start, end in sorted(span for span in spans if span[0] >= 0):
            if not starts or end >= starts[-1] + width:
                lead = max(start - min(_LEAD, width // 4), 0)
                starts.append(lead and (text.find(" ", lead, start) + 1 or lead))
        if len(starts) <= parts:
            break
    shown = " ".join(one_line(text[start:], width) for start in starts[:_PARTS] or [0])
    return f"…{shown}" if starts and starts[0] else shown


def _place(folded: str, term: str) -> tuple[int, int]:
    """The index finds other forms of a word too, and those begin alike."""
    for cut in (0, 3, 6):
        stems = [re.escape(word[: max(len(word) - cut, 4)]) for word in term.split()]
        if found := re.search(r"(?<![a-z0-9])" + r"[a-z]*+[\W_]*+".join(stems), folded):
            return found.span()
    return -1, -1


@lru_cache(maxsize=4096)
def _folded(letter: str) -> str:
    return "".join(words_in(letter))[:1] or " "


def _one_of(choices: tuple[str, ...], name: str, value: str) -> str:
    if value.lower() not in choices:
        raise Problem(f"“{name}:” takes {either(choices)}. To search for those words, put them in quotes.")
    return value.lower()


def _midnight(name: str, value: str) -> float:
    try:
        return datetime.combine(date.fromisoformat(value), time(), UTC).timestamp()
    except ValueError:
        raise Problem(f"“{name}:” takes a date such as 2026-01-31. To search for it as words, quote it.") from None
