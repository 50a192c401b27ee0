"""Find the matches that a change brings in: those after it that cannot be paired with one from before."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable
from functools import cached_property

from bot.guards.guard import Hit
from bot.repository.reading.versions import Change, FileSet

_SAME_FILE_SHARE = 0.5
"""The share of lines that a deleted and an added file must have in common to be one renamed file, as in git."""
_SAME_MATCH_SHARE = 0.6
"""The share of the shorter match's words that the longer must hold to be the same match, edited."""
_MIN_MOVED_WORDS = 4
_MAX_CANDIDATES = 50
_WORD = re.compile(r"\w+")

Key = Callable[[Hit], Hashable]
Likeness = Callable[[Hit, Hit], float]
"""Measures, from 0 to 1, how much an old match and a new one are the same."""


class Renames:
    """Finds the deleted file that an added one was. git cannot say so for a file that is not yet tracked."""

    def __init__(self, change: Change, after: FileSet) -> None:
        self._before = change.before
        self._after = after
        self.deleted = set(change.before.paths).difference(change.touched)
        self._origins: dict[str, str] = {}

    @cached_property
    def _deleted_by_line(self) -> dict[bytes, list[tuple[str, int]]]:
        """For each line, the deleted files that held it, each with its number of distinct lines."""
        index = defaultdict(list)
        for path in sorted(self.deleted):
            lines = _read_distinct_lines(self._before, path)
            for line in lines:
                index[line].append((path, len(lines)))
        return index

    def find_old_path(self, path: str) -> str:
        """Find the path that a file had before the change."""
        if path in self._before.paths or not self.deleted:
            return path
        if path not in self._origins:
            self._origins[path] = self._find_most_similar(path) or path
        return self._origins[path]

    def _find_most_similar(self, added: str) -> str | None:
        """Find the deleted file that shares most lines with an added one, if it shares enough."""
        lines = _read_distinct_lines(self._after, added)
        shared = Counter(file for line in lines for file in self._deleted_by_line.get(line, [])[:_MAX_CANDIDATES])
        name = added.rpartition("/")[2]
        scores = [
            (count / max(size, len(lines)), path.rpartition("/")[2] == name, path)
            for (path, size), count in shared.items()
        ]
        score, _, path = max(scores, default=(0, False, ""))
        if score < _SAME_FILE_SHARE:
            return None
        return path


def _read_distinct_lines(version: FileSet, path: str) -> set[bytes]:
    """Read a file's lines as a set. A file that is empty or cannot be read is known by its name."""
    lines = {line.strip() for line in (version.read(path) or b"").split(b"\n")} - {b""}
    return lines or {os.fsencode(path.rpartition("/")[2])}


def find_new_matches(before: list[Hit], after: list[Hit], was_in_scope: Collection[str], renames: Renames) -> list[Hit]:
    """Find the new matches, and the old ones that gain or lose a waiver.

    One that comes from outside the scope is new, unless its whole file moved.
    """
    if not before:
        return sorted(after)
    pairing = _Pairing(before, after)
    origins = {hit.path: renames.find_old_path(hit.path) for hit in after}

    def pair_in_same_file(key: Key, likeness: Likeness | None = None) -> None:
        pairing.remove_pairs(
            old_key=lambda old: (old.path, key(old)),
            new_key=lambda new: (origins[new.path], key(new)),
            likeness=likeness,
        )

    def pair_across_files(key: Key, likeness: Likeness | None = None) -> None:
        def build_old_key(old: Hit) -> Hashable:
            if old.text and old.path in was_in_scope:
                return key(old)
            return None

        pairing.remove_pairs(old_key=build_old_key, new_key=key, likeness=likeness)

    # The surest evidence goes first, so that of two matches side by side the one that is really new is left over.
    pair_in_same_file(lambda hit: (hit.text, hit.whole_line, hit.surroundings))
    pair_in_same_file(lambda hit: (hit.text, hit.whole_line))
    pair_across_files(lambda hit: (hit.text, hit.statement))
    pair_in_same_file(lambda hit: hit.surroundings, _measure_edit)
    pair_in_same_file(lambda hit: hit.text)
    pair_in_same_file(lambda hit: "", _measure_edit)
    # Each match of a guard shares the guard's own words, so a move to another file needs more in common than those.
    pair_across_files(lambda hit: hit.statement)
    pair_across_files(lambda hit: "", _measure_move)
    # A match that stands where one has gone is that one, rewritten, however few of its words are left.
    pair_in_same_file(lambda hit: hit.surroundings)
    pair_in_same_file(lambda hit: _build_line_key(hit.surroundings.above))
    pair_in_same_file(lambda hit: _build_line_key(hit.surroundings.below))
    return sorted([*pairing.after, *pairing.waiver_changed])


def _build_line_key(line: str) -> Hashable:
    """Build the key by which a neighbouring line is compared. A line with no word, such as `}`, equals no other."""
    if _WORD.search(line):
        return line
    return object()


class _Pairing:
    """Takes pairs out of two lists of matches."""

    def __init__(self, before: list[Hit], after: list[Hit]) -> None:
        self.before = before
        self.after = after
        self.waiver_changed: list[Hit] = []

    def remove_pairs(self, old_key: Key, new_key: Key, likeness: Likeness | None) -> None:
        """Remove each pair of matches whose keys are equal and, with `likeness`, which are alike enough by it."""
        groups: defaultdict[Hashable, list[Hit]] = defaultdict(list)
        for old in reversed(self.before):
            groups[old_key(old)].append(old)
        unpaired = []
        for new in self.after:
            group = groups[new_key(new)]
            partner = None
            if likeness:
                partner = _pop_most_similar(group, new, likeness)
            elif group:
                partner = group.pop()
            if partner is None:
                unpaired.append(new)
            elif partner.waived != new.waived:
                self.waiver_changed.append(new)
        self.before = [old for group in groups.values() for old in reversed(group)]
        self.after = unpaired


def _measure_edit(old: Hit, new: Hit) -> float:
    """Measure the share of the shorter match's words that the longer holds."""
    old_words = set(_WORD.findall(old.text))
    words = set(_WORD.findall(new.text))
    return len(words & old_words) / max(min(len(words), len(old_words)), 1)


def _measure_move(old: Hit, new: Hit) -> float:
    """Measure the share of a new match, or of its statement, that is the old one. It must keep all the old words."""
    pairs = [(set(_WORD.findall(old.text)), set(_WORD.findall(new.text))), (set(old.statement), set(new.statement))]
    shares = [len(was) / len(now) for was, now in pairs if len(was) >= _MIN_MOVED_WORDS and was <= now]
    return max(shares, default=0)


def _pop_most_similar(group: list[Hit], new: Hit, likeness: Likeness) -> Hit | None:
    """Remove and return the match of the group that is most like this one, if any is like enough."""
    best_similarity = _SAME_MATCH_SHARE
    best_index = None
    for index in range(max(len(group) - _MAX_CANDIDATES, 0), len(group)):
        similarity = likeness(group[index], new)
        if similarity >= best_similarity:
            best_similarity = similarity
            best_index = index
    if best_index is None:
        return None
    return group.pop(best_index)
