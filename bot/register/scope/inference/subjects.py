"""What a record is about: its terms, and the paths and identifiers that it names."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import TypedDict

from bot.register.entry import RecordEntry
from bot.register.outline import Outline
from bot.register.parse_cache import recall
from bot.register.roles import classify_heading
from bot.register.scope.inference.terms import EMPTY_TERMS, join_neighbours, split_terms

_MAX_CHARACTERS = 30_000
_OPENING_CHARACTERS = 600
_ROLES_LEFT_OUT = ("alternatives", "status", "log", "changelog", "deciders", "owner", "approvers")
_URL = re.compile(r"https?://\S+")
_PATH = re.compile(r"(?<![\w./@-])[\w.@-]++(?:/[\w.@-]*+)*+")
_QUOTED = re.compile(r"`([^`\n]{1,200})`")
_IDENTIFIER = re.compile(r"\b(?:[A-Za-z][a-z\d]++(?:[A-Z][A-Za-z\d]*+|_\w++)|[A-Z]{2,}+(?:[a-z]{2}\w*+|_\w++))")
_CAPITALISED = re.compile(r"\b[A-Z][a-z]{2,}\b")


@dataclass(frozen=True)
class Subject:
    """The words of one record, less those of the alternatives that it turned down."""

    entry: RecordEntry
    text: str
    decision: str
    """The text of its section on what was decided."""
    title_terms: frozenset[str]
    """Each term of the title, and each pair of them joined."""
    title_pairs: frozenset[str]
    decision_terms: frozenset[str]
    """Those of the opening of its decision."""
    counts: Counter[str]
    """How often each term occurs, and each pair of neighbours."""
    paths: frozenset[str]
    """The words that may be a path, a part of one, or a file's name."""
    identifiers: frozenset[str]


class _Words(TypedDict):
    """The fields of a subject that come from the record's text alone, as the cache keeps them."""

    text: str
    decision: str
    decision_terms: list[str]
    counts: dict[str, int]
    paths: list[str]
    identifiers: list[str]


def read_subject(entry: RecordEntry, text: str) -> Subject:
    text = text[:_MAX_CHARACTERS]
    words = recall(("subject", entry.path, text), lambda: _read_words(Outline(text, entry.path)))
    title = split_terms(entry.title)
    return Subject(
        entry=entry,
        text=words["text"],
        decision=words["decision"],
        title_terms=frozenset([*title, *join_neighbours(title)]) - EMPTY_TERMS,
        title_pairs=frozenset(join_neighbours(title)),
        decision_terms=frozenset(words["decision_terms"]),
        counts=Counter(words["counts"]),
        paths=frozenset(words["paths"]),
        identifiers=frozenset(words["identifiers"]),
    )


def _read_words(outline: Outline) -> _Words:
    kept, decision = _select_sections(outline)
    words = _URL.sub(" ", kept)
    terms = split_terms(words)
    quoted = _QUOTED.findall(words)
    paths = {word.rstrip(".") for word in _PATH.findall(words) if "/" in word or "." in word.rstrip(".")}
    return _Words(
        text=kept,
        decision=decision,
        decision_terms=list(set(split_terms(decision[:_OPENING_CHARACTERS])) - EMPTY_TERMS),
        counts=Counter([*terms, *join_neighbours(terms)]),
        paths=list(paths | {word for word in quoted if _CAPITALISED.fullmatch(word)}),
        identifiers=list({*_IDENTIFIER.findall(words), *_CAPITALISED.findall(" ".join(quoted))}),
    )


def _select_sections(outline: Outline) -> tuple[str, str]:
    """Give a record's text without the sections that are not about its code, and the text of its decision."""
    if not outline.sections:
        return "".join(outline.lines), ""
    kept = outline.lines[: outline.header.stop]
    decision = []
    above: list[tuple[int, str | None]] = []
    for section in outline.sections:
        above = [(level, role) for level, role in above if level < section.level]
        above.append((section.level, classify_heading(section.name)))
        roles = [role for _, role in above]
        if any(role in _ROLES_LEFT_OUT for role in roles):
            continue
        kept += outline.lines[section.start : section.end]
        if "decision" in roles:
            decision += outline.lines[section.body : section.end]
    return "".join(kept), "".join(decision)
