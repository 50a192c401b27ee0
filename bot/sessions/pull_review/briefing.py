"""What the reviewing model is given: the records in force, the nearest of them in full, and the change."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from bot.agent.consulting import cut_to_bytes
from bot.register.briefing import format_record_heading, format_record_line
from bot.register.entry import RecordEntry
from bot.register.register import Register
from bot.register.scope.matching import Scope, find_governing
from bot.repository.hosts.values import PullRequest
from bot.sessions.pull_review.change import FileDiff
from bot.wording import clip, clip_to_line, format_count
from storage.values import PullFinding
from storage.words import MAX_KEYWORDS, split_words

MAX_RECORD_BYTES = 12_000
MAX_DESCRIPTION_CHARACTERS = 2_000
MAX_PATHS_CHARACTERS = 2_000
_SEARCHES = 4
_MIN_WORD_LETTERS = 3
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


class RecordsGiven(NamedTuple):
    parts: list[str]
    whole_names: list[str]
    """The records that are among the parts in full."""


def rank_records(register: Register, scopes: Sequence[Scope], diffs: Sequence[FileDiff]) -> list[RecordEntry]:
    """List the records in force: those that govern a changed file, then those that share its words, then the rest."""
    governing = {each.record for diff in diffs for each in find_governing(scopes, diff.path)}
    text = "\n".join(f"{diff.path} {' '.join(line.text for line in diff.lines)}" for diff in diffs)
    counts = Counter(split_words(_CAMEL_HUMP.sub(" ", text)))
    words = [word for word, _ in counts.most_common() if len(word) >= _MIN_WORD_LETTERS and word.isalpha()]
    places: dict[str, int] = {}
    # A search takes only so many words, and a breach may lie in the rarer ones.
    for first in range(0, min(len(words), _SEARCHES * MAX_KEYWORDS), MAX_KEYWORDS):
        for place, entry in enumerate(register.list_records(" ".join(words[first : first + MAX_KEYWORDS]))):
            places[entry.name] = min(place, places.get(entry.name, place))
    in_force = [entry for entry in reversed(register.entries) if entry.in_force]
    return sorted(
        in_force, key=lambda entry: (entry.is_read_only, entry.name not in governing, places.get(entry.name, math.inf))
    )


def describe_records(register: Register, ranked: Sequence[RecordEntry], room: int) -> RecordsGiven:
    """Describe the records within `room` bytes: each in brief, and the first ones in full.

    The parts keep the register's order, so that they are the same, and cached, for most changes to a small register.
    """
    if not ranked:
        return RecordsGiven(["The repository has no decision records in force."], [])
    brief = _take_fitting({entry.name: format_record_line(register, entry) for entry in ranked}, room // 3)
    listing = "\n".join(brief[entry.name] for entry in register.entries if entry.name in brief)
    if rest := len(ranked) - len(brief):
        listing += f"\n({format_count(rest, 'more record')}, further from this change, not shown.)"
    whole = {entry.name: format_whole_record(register, entry) for entry in ranked[: len(brief)]}
    whole = _take_fitting(whole, room - len(listing.encode()))
    names = [entry.name for entry in register.entries if entry.name in whole]
    return RecordsGiven([f"The decision records in force, in brief:\n{listing}", *map(whole.__getitem__, names)], names)


def _take_fitting(texts: dict[str, str], room: int) -> dict[str, str]:
    """Keep each text, in order, for which there is still room."""
    kept = {}
    for name, text in texts.items():
        if (size := len(text.encode())) <= room:
            kept[name] = text
            room -= size
    return kept


def format_whole_record(register: Register, entry: RecordEntry) -> str:
    text = cut_to_bytes(register.read_text(entry).strip(), MAX_RECORD_BYTES)
    return f"<record>\n{format_record_heading(register, entry)}\n\n{text}\n</record>"


def describe_change(pull: PullRequest, diff_text: str, other_paths: Sequence[str], found: Sequence[PullFinding]) -> str:
    """Describe a pull request, with its diff, the changed files that are not shown and what the guards have found."""
    parts = [f"Title: {clip_to_line(pull.title, 300)}", clip(pull.body.strip(), MAX_DESCRIPTION_CHARACTERS), diff_text]
    if other_paths:
        parts.append(f"Also changed, and not shown: {clip(', '.join(other_paths), MAX_PATHS_CHARACTERS)}")
    text = "\n\n".join(filter(None, parts)).replace("</pull_request", "<\\/pull_request")
    places = "\n".join(f"- {each.path}:{each.line}, against {each.record}" for each in found)
    return f"<pull_request>\n{text}\n</pull_request>\n\nThe guards have found already:\n{places or 'nothing'}"
