"""Finding how the files of a checkout differ from its commit, with as few looks at the disk as will do."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from bot.repository.clones.checkout_files import FileMark, Worktree, is_mark_reliable
from bot.repository.clones.ignoring import find_ignored_paths
from bot.repository.git.objects import Changes, TreeEntry
from bot.repository.tree import is_within


class Scan(NamedTuple):
    changes: Changes
    left_out: set[str]
    """The new files that are ignored, or lie in a submodule."""


class Scanner:
    """Compares one checkout with its commit. Only the files that were touched since the last time are read."""

    def __init__(
        self, git_dir: Path, worktree: Worktree, tracked: Mapping[str, TreeEntry], submodules: Sequence[str]
    ) -> None:
        self.reuses_scans = False
        """Set by an owner who makes every change to the files inside `expect_changes`."""
        self._git_dir = git_dir
        self._worktree = worktree
        self._tracked = tracked
        self._submodules = submodules
        self._unchanged: dict[str, FileMark] = {}
        self._last_scan: Scan | None = None
        self._generation = 0

    async def note_exported_files(self, patched: Changes) -> None:
        """Notes that the files, but for the `patched` ones, are as the commit has them, so that no scan reads them.

        It must be called when git has just written them, before anything else can.
        """

        def list_unchanged() -> dict[str, FileMark]:
            found = self._worktree.scan_files().items()
            return {
                path: mark
                for path, mark in found
                if path in self._tracked and path not in patched and is_mark_reliable(mark)
            }

        self._unchanged = await asyncio.to_thread(list_unchanged)

    def forget_scan(self) -> None:
        """Makes the next scan look at the disk, even if one is under way now."""
        self._last_scan = None
        self._generation += 1

    @contextmanager
    def expect_changes(self) -> Iterator[None]:
        """Forgets the last scan when the block ends, however it ends."""
        try:
            yield
        finally:
            self.forget_scan()

    async def scan(self, written: Set[str]) -> Scan:
        """Finds the changes. The `written` files count even where .gitignore would leave them out."""
        if self._last_scan:
            return self._last_scan
        generation = self._generation
        found = await asyncio.to_thread(self._worktree.scan_files)
        touched = await asyncio.to_thread(self._list_touched, found)
        new = {path for path in touched if path not in self._tracked and path not in written}
        left_out = await find_ignored_paths(self._git_dir, self._worktree, found, new)
        if self._submodules:
            left_out.update(path for path in new if any(is_within(path, each) for each in self._submodules))
        scan = Scan(await asyncio.to_thread(self._compare, found, touched - left_out), left_out)
        if self.reuses_scans and generation == self._generation:
            self._last_scan = scan
        return scan

    def _list_touched(self, found: dict[str, FileMark]) -> set[str]:
        """Lists the files that are not known to be as the commit has them."""
        return {path for path, mark in found.items() if self._unchanged.get(path) != mark}

    def _compare(self, found: dict[str, FileMark], touched: set[str]) -> Changes:
        changes: dict[str, TreeEntry | None] = {path: None for path in self._tracked if path not in found}
        for path in touched:
            entry = self._worktree.compute_entry(path, found[path])
            if entry != self._tracked.get(path):
                changes[path] = entry
            elif self._worktree.is_hashed(path, found[path]):
                self._unchanged[path] = found[path]
        return changes
