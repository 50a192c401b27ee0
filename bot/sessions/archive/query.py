"""The search syntax, and how a result is described. All that is not a filter is words or a quoted phrase."""

import re
from dataclasses import replace
from datetime import UTC, date, datetime, time
from functools import lru_cache
from typing import NamedTuple, get_args

from bot.errors import Problem
from bot.sessions.start.create import START_COMMANDS
from bot.wording import clip_to_line, join_with_or
from storage import search
from storage.archive import Query
from storage.sessions import SessionRow
from storage.values import SessionOutcome
from storage.words import split_words as words_in

OUTCOMES: tuple[str, ...] = get_args(SessionOutcome)
SYNTAX = "Narrow a search with outcome:success, agent:dev, person:Ana, after:2026-01-31 or before:2026-03-01."

_FILTER = re.compile(
    rf"(?P<quoted>{search.QUOTED})|"
    r"(?<!\S)(?:(?:person:)?<@(?P<mention>\w+)(?:\|[^>]*)?>|(?P<name>outcome|agent|person|after|before):(?P<value>\S+))",
    re.IGNORECASE | re.ASCII,
)
_LEAD_CHARS = 40
_MAX_PARTS = 3


def parse_query(text: str) -> Query:
    """Split a search into its words and its filters.

    Dates are days in UTC. `after` includes its day, and `before` does not.
    """
    text = text.replace("\0", "")
    query = Query(words=" ".join(_FILTER.sub(lambda match: match["quoted"] or " ", text).split()))
    for match in _FILTER.finditer(text):
        if match["quoted"]:
            continue
        name = (match["name"] or "person").lower()
        value = match["mention"] or match["value"]
        match name:
            case "outcome":
                query = replace(query, outcome=_parse_filter_choice(OUTCOMES, name, value))
            case "agent":
                query = replace(query, agent=_parse_filter_choice(START_COMMANDS, name, value))
            case "person":
                query = replace(query, person=value.removeprefix("@"))
            case "after":
                query = replace(query, after=_parse_filter_date(name, value))
            case "before":
                query = replace(query, before=_parse_filter_date(name, value))
    return query


def format_state(row: SessionRow) -> str:
    """Format a session's state, with its outcome if it has one."""
    if row.outcome:
        return f"{row.state}, {row.outcome}"
    return row.state


def format_title(row: SessionRow) -> str:
    """Return a session's title, or a placeholder while it has none."""
    return row.title or "No goal yet"


class _Span(NamedTuple):
    start: int
    end: int


def build_excerpt(passage: str, words: str, limit: int = 200) -> str:
    """Cut a passage down to the parts around the search's words: one if they are close together, and at most three."""
    text = " ".join(passage.split())
    if len(text) <= limit:
        return text
    spans = _find_spans(text, words)
    if not spans:
        return clip_to_line(text, limit)
    for parts in range(1, _MAX_PARTS + 1):
        width = limit // parts
        starts = _choose_part_starts(text, spans, width)
        if len(starts) <= parts:
            break
    shown = " ".join(clip_to_line(text[start:], width) for start in starts[:_MAX_PARTS])
    if starts[0] > 0:
        return f"…{shown}"
    return shown


def _find_spans(text: str, words: str) -> list[_Span]:
    """Find where each term of a search first occurs in a text, in the text's order."""
    terms = search.parse_terms(words)
    if not terms:
        if words not in text:
            return []
        start = text.index(words)
        return [_Span(start, start)]
    # Letter for letter, so that a place in one is the same place in the other.
    folded = re.sub(r"[^\0-\x7f]", lambda letter: _fold_letter(letter[0]), text).lower()
    spans = [_find_term(folded, term) for term in terms]
    return sorted(span for span in spans if span)


def _choose_part_starts(text: str, spans: list[_Span], width: int) -> list[int]:
    """Choose where parts of `width` characters start so that they show all the spans, each after a few words."""
    starts: list[int] = []
    for span in spans:
        if starts and span.end < starts[-1] + width:
            continue
        start = max(span.start - min(_LEAD_CHARS, width // 4), 0)
        space = text.find(" ", start, span.start)
        if start > 0 and space >= 0:
            start = space + 1  # Not in the middle of a word.
        starts.append(start)
    return starts


def _find_term(folded: str, term: str) -> _Span | None:
    """Find a term in a text, or else its stem: the index finds other forms of a word too, and those begin alike."""
    if signed := re.fullmatch(r"([a-z])(sharp|pp)", term):
        sign = "#" if signed[2] == "sharp" else "++"
        if found := re.search(r"(?<![a-z0-9])" + re.escape(signed[1] + sign), folded):
            return _Span(found.start(), found.end())
    for cut in (0, 3, 6):
        stems = [re.escape(word[: max(len(word) - cut, 4)]) for word in term.split()]
        if found := re.search(r"(?<![a-z0-9])" + r"[a-z]*+[\W_]*+".join(stems), folded):
            return _Span(found.start(), found.end())
    return None


@lru_cache(maxsize=4096)
def _fold_letter(letter: str) -> str:
    """Reduce a letter to one character as the search index has it, or to a space if it is no part of a word."""
    return "".join(words_in(letter))[:1] or " "


def _parse_filter_choice(choices: tuple[str, ...], name: str, value: str) -> str:
    if value.lower() not in choices:
        raise Problem(f"“{name}:” takes {join_with_or(choices)}. To search for those words, put them in quotes.")
    return value.lower()


def _parse_filter_date(name: str, value: str) -> float:
    """Read the date of the filter `name` as the Unix time at which that day starts in UTC."""
    try:
        return datetime.combine(date.fromisoformat(value), time(), UTC).timestamp()
    except ValueError:
        raise Problem(f"“{name}:” takes a date such as 2026-01-31. To search for it as words, quote it.") from None
