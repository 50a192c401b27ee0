"""A commit's files on disk, with a session's changes to them."""

import asyncio
import hashlib
import json
import os
import re
import stat
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bot.decoding import decode
from bot.errors import Problem
from bot.repository.clones.checkout_files import Worktree
from bot.repository.clones.edits import encode_like_original, render_diff, replace_text
from bot.repository.clones.ignoring import find_ignored_paths
from bot.repository.clones.scanning import Scanner
from bot.repository.disk import hash_to_name, write_atomically
from bot.repository.git import objects
from bot.repository.git.objects import Changes, TreeEntry
from bot.repository.git.running import read_git_output
from bot.repository.reading import code_search
from bot.repository.reading.unfetched import refuse_lfs_pointer, refuse_submodule
from bot.repository.tree import (
    MAX_FILE_BYTES,
    Match,
    NoSuchFile,
    Search,
    SearchResults,
    clean_path,
    decode_path,
    find_stored_path,
    is_within,
)

MAX_PATCH_BYTES = 10 * 1024 * 1024


class _PlannedChange(NamedTuple):
    before: bytes | None
    """None for a new file."""
    after: bytes


class ListingChanges(NamedTuple):
    """How the list of a checkout's files differs from its commit's."""

    added: set[str]
    deleted: set[str]
    ignored: set[str]


class Checkout:
    """A commit's files on disk, as a `Tree` that a session can change.

    `path` holds the files and nothing else: git's folder and the note of its state lie beside it.
    """

    def __init__(
        self, home: Path, commit: str, tree: str, tracked: Mapping[str, TreeEntry], written: Sequence[str]
    ) -> None:
        self.path = home / "work"
        self.commit = commit
        self._home = home
        self._git_dir = home / "git"
        self._tree = tree
        self._tracked = {path: entry for path, entry in tracked.items() if entry.mode != objects.SUBMODULE}
        self._submodules = {path: tracked[path] for path in sorted(tracked.keys() - self._tracked.keys())}
        self._written = set(written)  # These count even where .gitignore would leave them out.
        self._worktree = Worktree(self.path, objects.detect_hash_algorithm(tree))
        self.scanner = Scanner(self._git_dir, self._worktree, self._tracked, list(self._submodules))

    def _resolve_path(self, path: str) -> str:
        """Checks a path that someone gave, and finds the form in which it is on disk."""
        return find_stored_path(clean_path(path), self._tracked)

    async def list_files(self) -> list[str]:
        changes = await self._find_changes()
        return await asyncio.to_thread(
            lambda: sorted(decode_path(path) for path, entry in {**self._tracked, **changes}.items() if entry)
        )

    async def compare_listing(self) -> ListingChanges:
        """Lists the files that have come and gone since the commit, and those that git's rules leave out."""
        changes, left_out = await self.scanner.scan(self._written)
        return ListingChanges(
            added={decode_path(path) for path in changes if path not in self._tracked},
            deleted={decode_path(path) for path, entry in changes.items() if entry is None},
            ignored=set(map(decode_path, left_out)),
        )

    async def list_submodules(self) -> list[str]:
        return [decode_path(path) for path in self._submodules]

    async def read(self, path: str) -> bytes:
        path = self._resolve_path(path)
        refuse_submodule(path, self._submodules)
        data = await asyncio.to_thread(self._worktree.read, path)
        refuse_lfs_pointer(path, data)
        return data

    async def search_lines(self, pattern: str, path: str | None = None) -> list[Match]:
        return await code_search.search_lines(self._git_dir, await self._store_searchable_tree(), pattern, path)

    async def search_files(self, search: Search) -> SearchResults:
        return await code_search.search_files(self._git_dir, await self._store_searchable_tree(), search)

    async def _store_searchable_tree(self) -> str:
        """Stores the files as they are now, less the changed ones that are too large, and returns the tree's id."""
        changes = await self._find_changes()
        sizes = await asyncio.to_thread(self._measure_sizes, changes)
        searchable = dict(changes)
        for path, size in sizes.items():
            if size > MAX_FILE_BYTES:
                searchable[path] = None
        return await self._store_tree(self._tree, searchable)

    async def write(self, path: str, content: str) -> None:
        await self._write_or_edit(path, content=content)

    async def edit(self, path: str, old: str, new: str) -> None:
        """Replaces the one place where `old` stands in a file with `new`."""
        await self._write_or_edit(path, old=old, new=new)

    async def delete(self, path: str) -> None:
        path = self._resolve_path(path)
        await asyncio.to_thread(self._read_before_deletion, path)
        with self.scanner.expect_changes():
            await asyncio.to_thread(self._worktree.delete, path)

    async def preview_change(
        self, path: str, *, content: str | None = None, old: str | None = None, new: str | None = None
    ) -> str:
        """Shows the diff that a write, an edit or, with no arguments, a deletion would make."""
        path = self._resolve_path(path)
        if content is None and old is None:
            before = await asyncio.to_thread(self._read_before_deletion, path)
            return await asyncio.to_thread(render_diff, decode_path(path), before, None)
        planned = await asyncio.to_thread(self._plan_change, path, content, old, new)
        return await asyncio.to_thread(render_diff, decode_path(path), planned.before, planned.after)

    async def compute_digest(self, paths: Sequence[str] | None = None) -> str:
        """Hashes these files or folders, ignored ones too. With None, hashes every file that is not ignored."""
        if paths is None:
            return _hash_changes(self._tree, await self._find_changes())
        wanted = [self._resolve_path(path) for path in paths]

        def read_wanted_entries() -> Changes:
            found = self._worktree.scan_files().items()
            return {
                path: self._worktree.compute_entry(path, mark) for path, mark in found if _is_within_any(path, wanted)
            }

        return _hash_changes("", await asyncio.to_thread(read_wanted_entries))

    async def list_changed_paths(self) -> list[str]:
        return sorted(map(decode_path, await self._find_changes()))

    async def find_ignored(self, paths: Sequence[str]) -> set[str]:
        """Finds those of the paths that its .gitignore files would leave out."""
        return await find_ignored_paths(
            self._git_dir, self._worktree, await asyncio.to_thread(self._worktree.scan_files), paths
        )

    async def drop_links_that_lead_out(self) -> list[str]:
        """Deletes the new and changed symbolic links whose target is not in the checkout, and names them."""
        links = [
            path for path, entry in (await self._find_changes()).items() if entry and entry.mode == objects.SYMLINK
        ]

        def drop() -> list[str]:
            outward = sorted(filter(self._worktree.is_outward_link, links))
            for path in outward:
                self._worktree.delete(path)
            return [decode_path(path) for path in outward]

        if not links:
            return []
        with self.scanner.expect_changes():
            return await asyncio.to_thread(drop)

    async def store_trees(self) -> tuple[Path, str, str]:
        """Stores the files as they are now. Returns git's folder, the commit's tree, and the new tree."""
        return self._git_dir, self._tree, await self._store_tree(self._tree, await self._find_changes())

    async def fingerprint_changes(self) -> dict[str, str]:
        """Maps each changed file to a text that differs whenever the file does."""
        return {decode_path(path): repr(entry) for path, entry in (await self._find_changes()).items()}

    async def build_patch(self, only: Sequence[str] | None = None) -> bytes:
        """Builds the patch from which a checkout is rebuilt: of all changes, or `only` of some files and folders."""
        everything = await self._find_changes()
        changes = _select_changes(everything, only)
        patch = await self._diff_against_commit(changes, "--binary", "--full-index", "--no-renames")
        if len(patch) > MAX_PATCH_BYTES:
            raise _build_size_error(await asyncio.to_thread(self._measure_sizes, changes))
        if changes == everything:
            await self.save_state(patch, changes)
        return patch

    async def render_diff(self) -> str:
        """Shows all changes as a diff for people to read."""
        output = await self._diff_against_commit(await self._find_changes(), "--patch", "--find-renames")
        # Each file has its own encoding and its name has another, so each header and each hunk is decoded by itself.
        pieces = re.split(rb"(?m)^(?=diff --git |@@ )", output)
        return await asyncio.to_thread(lambda: "".join(decode(piece) or "" for piece in pieces))

    async def copy_files_from(self, other: "Checkout", files: Sequence[str]) -> None:
        """Makes these files and folders what they are in another checkout of the same commit."""
        theirs = _select_changes(await other._find_changes(), files)
        ours = _select_changes(await self._find_changes(), files)
        wanted = {path: theirs.get(path, self._tracked.get(path)) for path in {*theirs, *ours}}

        def copy() -> None:
            # Deletions go first, since a file may be taking the place of a folder.
            for path in sorted(wanted, key=lambda path: wanted[path] is not None):
                if wanted[path] is None:
                    with suppress(NoSuchFile):
                        self._worktree.delete(path)
                else:
                    file = other._worktree.load_content(path, MAX_PATCH_BYTES)
                    self._worktree.save(path, file.data, file.mode)
                    self._written.add(path)

        with self.scanner.expect_changes():
            await asyncio.to_thread(copy)

    async def save_state(self, patch: bytes, changes: Changes) -> None:
        """Notes that the commit with this patch gives the files as they are now."""
        state = {
            "commit": self.commit,
            "tree": self._tree,
            "written": sorted(self._written),
            "patch": hashlib.sha256(patch).hexdigest(),
            "digest": _hash_changes(self._tree, changes),
        }
        await asyncio.to_thread(write_atomically, self._home / "state.json", json.dumps(state))

    async def _write_or_edit(
        self, path: str, content: str | None = None, old: str | None = None, new: str | None = None
    ) -> None:
        path = self._resolve_path(path)
        planned = await asyncio.to_thread(self._plan_change, path, content, old, new)
        with self.scanner.expect_changes():
            await asyncio.to_thread(self._worktree.save, path, planned.after)
            self._written.add(path)

    def _plan_change(self, path: str, content: str | None, old: str | None, new: str | None) -> _PlannedChange:
        """Works out a file's bytes before and after a write or an edit, and changes nothing."""
        refuse_submodule(path, self._submodules)
        kind = self._worktree.find_file_type(path)
        shown = decode_path(path)
        if kind == stat.S_IFLNK:
            raise Problem(f"`{shown or '.'}` is a symbolic link. Give the real file's path.")
        if kind not in (None, stat.S_IFREG):
            raise Problem(f"`{shown or '.'}` is not a regular file.")
        if content is None:
            current = self._worktree.load_content(path).data
            return _PlannedChange(current, replace_text(shown, current, old or "", new or ""))
        before = None
        if kind is not None:
            before = self._worktree.load_content(path).data
        return _PlannedChange(before, encode_like_original(shown, before, content))

    def _read_before_deletion(self, path: str) -> bytes:
        try:
            return self._worktree.load_content(path).data
        except NoSuchFile:
            raise
        except Problem:
            return b"\0"  # Too large to show, so it is shown as a binary file is.

    async def _find_changes(self) -> Changes:
        return (await self.scanner.scan(self._written)).changes

    def _measure_sizes(self, changes: Changes) -> dict[str, int]:
        return {path: os.lstat(self.path / path).st_size for path, entry in changes.items() if entry}

    async def _store_tree(self, tree: str, changes: Changes) -> str:
        """Stores a tree with these changes from the disk, and returns the new id."""
        if not changes:
            return tree
        sizes = await asyncio.to_thread(self._measure_sizes, changes)
        if sum(sizes.values()) > 5 * MAX_PATCH_BYTES:
            raise _build_size_error(sizes)
        loaded = await asyncio.to_thread(
            lambda: [self._worktree.load_content(path, size) for path, size in sizes.items()]
        )
        blobs = await objects.store_blobs(self._git_dir, [file.data for file in loaded])
        stored = {path: TreeEntry(file.mode, blob) for path, file, blob in zip(sizes, loaded, blobs, strict=True)}
        return await objects.apply_changes(self._git_dir, tree, {path: stored.get(path) for path in changes})

    async def _diff_against_commit(self, changes: Changes, *options: str) -> bytes:
        """Compares trees of the changed files alone, so the time does not grow with the repository."""
        if not changes:
            return b""
        # A submodule is never among the changes, but it goes if a file takes the place of its folder.
        entries = self._submodules | {path: self._tracked[path] for path in changes if path in self._tracked}
        old = await objects.apply_changes(self._git_dir, objects.compute_empty_tree_id(self._tree), entries)
        new = await self._store_tree(old, changes)
        return await read_git_output(self._git_dir, "diff-tree", "-r", *options, old, new)


def _is_within_any(path: str, folders: Sequence[str]) -> bool:
    return any(is_within(path, folder) for folder in folders)


def _select_changes(changes: Changes, only: Sequence[str] | None) -> Changes:
    if only is None:
        return changes
    wanted = [clean_path(path) for path in only]
    return {path: entry for path, entry in changes.items() if _is_within_any(path, wanted)}


def _hash_changes(tree: str, changes: Changes) -> str:
    return hash_to_name(tree, json.dumps(changes, sort_keys=True))


def _build_size_error(sizes: dict[str, int]) -> Problem:
    largest = ", ".join(f"`{decode_path(path)}`" for path in sorted(sizes, key=lambda path: -sizes[path])[:3])
    return Problem(
        f"The changes are larger than {MAX_PATCH_BYTES >> 20} MB, the most that a session keeps. "
        f"Delete what is not needed, or add it to .gitignore. The largest: {largest}."
    )
