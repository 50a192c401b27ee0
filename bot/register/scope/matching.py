"""Scopes as plain data, and the one answer to "which records govern this path?".

A hook asks on each file that an agent reads, so this loads no parser and no library.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bot.register.scope.globbing import find_covering_glob, is_plain, split_glob

WHOLE_REPOSITORY = "**"


class Scope(NamedTuple):
    """Code that a record governs. A record may have several: its own, and one for each of its guards.

    It survives JSON: `Scope(*row)` reads back what `json.dumps` wrote.
    """

    record: str
    """The record's name in the register."""
    globs: Sequence[str]
    """As in .gitignore. With none, the record governs no code."""
    is_declared: bool
    endings: Sequence[str] = ()
    """If there are any, only files with one of these endings count, as for a guard in one language."""
    is_source_only: bool = False
    """Whether tests, prose and generated files are left out, as most guards leave them out."""

    @property
    def is_whole_repository(self) -> bool:
        return WHOLE_REPOSITORY in self.globs


class Governing(NamedTuple):
    """A record that governs a path."""

    record: str
    is_declared: bool
    specificity: float
    """How many of the path's names the scope pins down, from the root. It is 0 for the whole repository."""

    @property
    def origin(self) -> str:
        """The word that people and scripts are shown."""
        if self.is_declared:
            return "declared"
        return "inferred"


def find_governing(scopes: Iterable[Scope], path: str, files_inside: Sequence[str] = ()) -> list[Governing]:
    """Find the records that govern a file, which may be new, or a folder with its sorted `files_inside`.

    The most specific comes first. Among equals, a declared scope comes first, and then the order is that of `scopes`.
    """
    found: dict[str, Governing] = {}
    for scope in scopes:
        specificity = _measure_match(scope, path)
        if specificity is None and files_inside:
            specificity = _measure_folder_match(scope, path, files_inside)
        if specificity is None:
            continue
        earlier = found.get(scope.record, Governing(scope.record, False, 0))
        is_declared = scope.is_declared or earlier.is_declared
        found[scope.record] = Governing(scope.record, is_declared, max(specificity, earlier.specificity))
    return sorted(found.values(), key=lambda each: (-each.specificity, not each.is_declared))


def _measure_match(scope: Scope, path: str) -> float | None:
    """Measure how specifically a scope covers a file. Returns None if it does not."""
    if scope.endings and not path.endswith(tuple(scope.endings)):
        return None
    if find_covering_glob(scope.globs, path) is None:
        return None
    if scope.is_source_only:
        from bot.repository.reading.file_roles import classify_file

        if classify_file(path) != "source":
            return None
    names = path.split("/")
    return max(_measure_glob(glob, names) for glob in scope.globs if find_covering_glob([glob], path))


def _measure_glob(glob: str, names: list[str]) -> float:
    """Find the depth of the deepest name that a glob spells out. A pattern such as `*.py` below it adds a half."""
    depth = 0
    has_pattern = False
    for pattern in split_glob(glob):
        name = pattern.replace("\\", "")
        if name in names[depth:]:
            depth = names.index(name, depth) + 1
            has_pattern = False
        elif pattern.strip("*"):
            has_pattern = True
    return depth + has_pattern / 2


def _measure_folder_match(scope: Scope, folder: str, files: Sequence[str]) -> float | None:
    """Measure how specifically a scope covers something in a folder. Nothing is more specific than the folder."""
    depth = len(folder.split("/"))
    for glob in scope.globs:
        if glob.startswith("!"):
            continue
        for file in list_candidates(glob, files):
            if (specificity := _measure_match(scope, file)) is not None:
                return min(specificity, depth)
    return None


def list_candidates(glob: str, sorted_paths: Sequence[str]) -> Iterable[str]:
    """List the paths that a glob may match: those under the plain folders with which it starts."""
    from bisect import bisect_left
    from itertools import takewhile

    prefix = "/".join(takewhile(is_plain, split_glob(glob)))
    start = bisect_left(sorted_paths, prefix)
    end = bisect_left(sorted_paths, prefix + "\U0010ffff")
    return (sorted_paths[place] for place in range(start, end))
