"""Which matches a change brings in: those after it that cannot be paired with one from before."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable
from functools import cached_property

from bot.guards.guard import Hit
from bot.repository.reading.versions import Change, FileSet

_SAME_FILE = 0.5
"""The share of lines that a deleted and an added file must have in common to be one renamed file, as in git."""
_SAME_MATCH = 0.6
"""The share of the shorter match's words that the longer must hold to be the same match, edited."""
_MAX_CANDIDATES = 50
_WORD = re.compile(r"\w+")

Key = Callable[[Hit], Hashable]


class Renames:
    """Finds the deleted file that an added one was. git cannot say so for a file that is not yet tracked."""

    def __init__(self, change: Change, after: FileSet) -> None:
        self._before = change.before
        self._after = after
        self.deleted = set(change.before.paths).difference(change.touched)
        self._origins: dict[str, str] = {}

    @cached_property
    def _deleted_by_line(self) -> dict[bytes, list[tuple[str, int]]]:
        index = defaultdict(list)
        for path in sorted(self.deleted):
            lines = _distinct_lines(self._before, path)
            for line in lines:
                index[line].append((path, len(lines)))
        return index

    def origin(self, path: str) -> str:
        """The path that a file had before the change."""
        if path in self._before.paths or not self.deleted:
            return path
        if path not in self._origins:
            self._origins[path] = self._likest(path) or path
        return self._origins[path]

    def _likest(self, added: str) -> str | None:
        lines = _distinct_lines(self._after, added)
        shared = Counter(file for line in lines for file in self._deleted_by_line.get(line, [])[:_MAX_CANDIDATES])
        name = added.rpartition("/")[2]
        scores = [
            (count / max(size, len(lines)), path.rpartition("/")[2] == name, path)
            for (path, size), count in shared.items()
        ]
        score, _, path = max(scores, default=(0, False, ""))
        return path if score >= _SAME_FILE else None


def _distinct_lines(version: FileSet, path: str) -> set[bytes]:
    """A file's lines. One that is empty or cannot be read is known by its name."""
    lines = {line.strip() for line in (version.read(path) or b"").split(b"\n")} - {b""}
    return lines or {os.fsencode(path.rpartition("/")[2])}


def brought_in(before: list[Hit], after: list[Hit], was_in_scope: Collection[str], renames: Renames) -> list[Hit]:
    """The matches that are new. One that comes from outside the scope is new, unless its whole file moved."""
    if not before:
        return sorted(hit for hit in after if not hit.waived)
    pairing = _Pairing(before, after)
    origins = {hit.path: renames.origin(hit.path) for hit in after}

    def in_its_file(facts: Callable[[Hit], Hashable]) -> tuple[Key, Key]:
        return lambda old: (old.path, facts(old)), lambda new: (origins[new.path], facts(new))

    def in_any_file(facts: Callable[[Hit], Hashable]) -> tuple[Key, Key]:
        return lambda old: facts(old) if old.text and old.path in was_in_scope else None, facts

    # The surest evidence goes first, so that of two matches side by side the one that is really new is left over.
    pairing.pair(*in_its_file(lambda hit: (hit.text, hit.whole_line, hit.surroundings)))
    pairing.pair(*in_its_file(lambda hit: (hit.text, hit.whole_line)))
    pairing.pair(*in_any_file(lambda hit: (hit.text, hit.whole_line)))
    pairing.pair(*in_its_file(lambda hit: hit.surroundings), alike=True)
    pairing.pair(*in_its_file(lambda hit: hit.text))
    pairing.pair(*in_its_file(lambda hit: ""), alike=True)
    pairing.pair(*in_any_file(lambda hit: hit.text))
    pairing.pair(*in_any_file(lambda hit: ""), alike=True)
    # A match that stands where one has gone is that one, rewritten, however few of its words are left.
    pairing.pair(*in_its_file(lambda hit: hit.surroundings))
    pairing.pair(*in_its_file(lambda hit: _landmark(hit, 0)))
    pairing.pair(*in_its_file(lambda hit: _landmark(hit, 1)))
    return sorted(hit for hit in [*pairing.after, *pairing.no_longer_waived] if not hit.waived)


def _landmark(hit: Hit, side: int) -> Hashable:
    """The line above a match (side 0) or below it (side 1). A line with no word, such as `}`, equals no other."""
    line = hit.surroundings[side]
    return line if _WORD.search(line) else object()


class _Pairing:
    """Takes pairs out of two lists of matches."""

    def __init__(self, before: list[Hit], after: list[Hit]) -> None:
        self.before = before
        self.after = after
        self.no_longer_waived: list[Hit] = []

    def pair(self, old_key: Key, new_key: Key, *, alike: bool = False) -> None:
        """Pairs matches whose keys are equal and, with `alike`, whose words are mostly the same."""
        groups: defaultdict[Hashable, list[Hit]] = defaultdict(list)
        for old in reversed(self.before):
            groups[old_key(old)].append(old)
        unpaired = []
        for new in self.after:
            group = groups[new_key(new)]
            place = _place_of_likest(group, new) if alike else len(group) - 1
            if place < 0:
                unpaired.append(new)
            elif group.pop(place).waived:
                self.no_longer_waived.append(new)
        self.before = [old for group in groups.values() for old in reversed(group)]
        self.after = unpaired


def _place_of_likest(group: list[Hit], new: Hit) -> int:
    """The place in the group of the match most like this one, or -1 if none is like enough."""
    words = set(_WORD.findall(new.text))
    best_likeness, best_place = _SAME_MATCH, -1
    for place in range(max(len(group) - _MAX_CANDIDATES, 0), len(group)):
        old_words = set(_WORD.findall(group[place].text))
        likeness = len(words & old_words) / max(min(len(words), len(old_words)), 1)
        if likeness >= best_likeness:
            best_likeness, best_place = likeness, place
    return best_place
