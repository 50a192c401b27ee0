"""A commit's files on disk, with a session's changes to them."""

import asyncio
import hashlib
import json
import os
import re
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from bot.decoding import decode
from bot.errors import Problem
from bot.repository.clones.checkout_files import Worktree
from bot.repository.clones.edits import edited, rewritten, unified_diff
from bot.repository.clones.ignoring import ignored
from bot.repository.disk import name_for, write_whole
from bot.repository.git import objects
from bot.repository.git.objects import Changes, TreeEntry
from bot.repository.git.running import git
from bot.repository.reading import code_search
from bot.repository.reading.unfetched import refuse_pointer, refuse_submodule
from bot.repository.tree import (
    MAX_FILE_BYTES,
    Match,
    NoSuchFile,
    Results,
    Search,
    clean_path,
    is_within,
    printable,
    stored_path,
)

MAX_PATCH_BYTES = 10 * 1024 * 1024


class Checkout:
    """`path` holds the files and nothing else: git's folder and the record of its state lie beside it."""

    def __init__(
        self, home: Path, commit: str, tree: str, tracked: dict[str, TreeEntry], written: Sequence[str]
    ) -> None:
        self.path = home / "work"
        self.commit = commit
        self._home = home
        self._git_dir = home / "git"
        self._tree = tree
        self._tracked = {path: entry for path, entry in tracked.items() if entry.mode != objects.SUBMODULE}
        self._submodules = sorted(tracked.keys() - self._tracked.keys())
        self._written = set(written)  # These count even where .gitignore would leave them out.
        self._worktree = Worktree(self.path, "sha256" if len(tree) == 64 else "sha1")

    def _stored(self, path: str) -> str:
        return stored_path(clean_path(path), self._tracked)

    async def files(self) -> list[str]:
        return await asyncio.to_thread(sorted, map(printable, await self._present()))

    async def submodules(self) -> list[str]:
        return [printable(path) for path in self._submodules]

    async def read(self, path: str) -> bytes:
        path = self._stored(path)
        refuse_submodule(path, self._submodules)
        data = await asyncio.to_thread(self._worktree.read, path)
        refuse_pointer(path, data)
        return data

    async def search(self, pattern: str, path: str | None = None) -> list[Match]:
        return await code_search.grep(self._git_dir, await self._searchable_tree(), pattern, path)

    async def find(self, search: Search) -> Results:
        return await code_search.find(self._git_dir, await self._searchable_tree(), search)

    async def _searchable_tree(self) -> str:
        changes = await self._changes()
        sizes = await asyncio.to_thread(self._sizes, changes)
        searchable = {name: None if sizes.get(name, 0) > MAX_FILE_BYTES else entry for name, entry in changes.items()}
        return await self._tree_with(searchable)

    async def write(self, path: str, content: str) -> None:
        await self._save(path, content=content)

    async def edit(self, path: str, old: str, new: str) -> None:
        await self._save(path, old=old, new=new)

    async def delete(self, path: str) -> None:
        path = self._stored(path)
        await asyncio.to_thread(self._before_deletion, path)
        await asyncio.to_thread(self._worktree.delete, path)

    async def preview(
        self, path: str, *, content: str | None = None, old: str | None = None, new: str | None = None
    ) -> str:
        """The diff that a write, an edit or, with no arguments, a deletion would make."""
        path = self._stored(path)
        if content is None and old is None:
            return await asyncio.to_thread(lambda: unified_diff(printable(path), self._before_deletion(path), None))
        return await asyncio.to_thread(lambda: unified_diff(printable(path), *self._plan(path, content, old, new)))

    async def digest(self, paths: Sequence[str] | None = None) -> str:
        """Changes when these files or folders do, ignored ones too; with None, when any file that counts does."""
        if paths is None:
            return _digest(self._tree, await self._changes())
        wanted = [self._stored(path) for path in paths]

        def entries() -> Changes:
            found = self._worktree.scan().items()
            return {path: self._worktree.entry(path, status) for path, status in found if _among(path, wanted)}

        return _digest("", await asyncio.to_thread(entries))

    async def changed(self) -> list[str]:
        return sorted(map(printable, await self._changes()))

    async def ignores(self, paths: Sequence[str]) -> set[str]:
        """Those of the paths that its .gitignore files would leave out."""
        return await ignored(self._git_dir, self._worktree, await asyncio.to_thread(self._worktree.scan), paths)

    async def drop_links_that_lead_out(self) -> list[str]:
        """Deletes the new and changed symbolic links whose target is not in the checkout, and names them."""
        links = [path for path, entry in (await self._changes()).items() if entry and entry.mode == objects.SYMLINK]

        def drop() -> list[str]:
            outward = sorted(filter(self._worktree.leads_out, links))
            for path in outward:
                self._worktree.delete(path)
            return [printable(path) for path in outward]

        return await asyncio.to_thread(drop)

    async def trees(self) -> tuple[Path, str, str]:
        """git's folder, and the trees in it of the commit and of the files as they are now."""
        return self._git_dir, self._tree, await self._tree_with(await self._changes())

    async def versions(self) -> dict[str, str]:
        """For each changed file, a text that differs whenever the file does."""
        return {printable(path): repr(entry) for path, entry in (await self._changes()).items()}

    async def patch(self, only: Sequence[str] | None = None) -> bytes:
        """The changes, or those to some files and folders, in the form from which a checkout is rebuilt."""
        everything = await self._changes()
        changes = _select(everything, only)
        patch = await self._difference(changes, "--binary", "--full-index", "--no-renames")
        if len(patch) > MAX_PATCH_BYTES:
            raise _too_much(await asyncio.to_thread(self._sizes, changes))
        if changes == everything:
            await self.record(patch, changes)
        return patch

    async def diff(self) -> str:
        output = await self._difference(await self._changes(), "--patch", "--find-renames")
        # Each file has its own encoding and its name has another, so each header and each hunk is decoded by itself.
        pieces = re.split(rb"(?m)^(?=diff --git |@@ )", output)
        return await asyncio.to_thread(lambda: "".join(decode(piece) or "" for piece in pieces))

    async def take(self, other: "Checkout", files: Sequence[str]) -> None:
        """Makes these files and folders what they are in another checkout of the same commit."""
        theirs, ours = _select(await other._changes(), files), _select(await self._changes(), files)
        wanted = {path: theirs.get(path, self._tracked.get(path)) for path in {*theirs, *ours}}

        def copy() -> None:
            # Deletions go first, since a file may be taking the place of a folder.
            for path in sorted(wanted, key=lambda path: wanted[path] is not None):
                if wanted[path] is None:
                    with suppress(NoSuchFile):
                        self._worktree.delete(path)
                else:
                    mode, data = other._worktree.load(path, MAX_PATCH_BYTES)
                    self._worktree.save(path, data, mode)
                    self._written.add(path)

        await asyncio.to_thread(copy)

    async def record(self, patch: bytes, changes: Changes) -> None:
        """Notes that the commit with this patch gives the files as they are now."""
        state = {"commit": self.commit, "tree": self._tree, "written": sorted(self._written)}
        state |= {"patch": hashlib.sha256(patch).hexdigest(), "digest": _digest(self._tree, changes)}
        await asyncio.to_thread(write_whole, self._home / "state.json", json.dumps(state))

    async def _save(
        self, path: str, content: str | None = None, old: str | None = None, new: str | None = None
    ) -> None:
        path = self._stored(path)
        await asyncio.to_thread(lambda: self._worktree.save(path, self._plan(path, content, old, new)[1]))
        self._written.add(path)

    def _plan(self, path: str, content: str | None, old: str | None, new: str | None) -> tuple[bytes | None, bytes]:
        """A file's bytes before and after a write or an edit."""
        refuse_submodule(path, self._submodules)
        kind = self._worktree.kind(path)
        if kind not in (None, stat.S_IFREG):
            what = "a symbolic link. Give the real file's path" if kind == stat.S_IFLNK else "not a regular file"
            raise Problem(f"`{printable(path) or '.'}` is {what}.")
        if content is None:
            current = self._worktree.load(path)[1]
            return current, edited(printable(path), current, old or "", new or "")
        before = self._worktree.load(path)[1] if kind else None
        return before, rewritten(printable(path), before, content)

    def _before_deletion(self, path: str) -> bytes:
        try:
            return self._worktree.load(path)[1]
        except NoSuchFile:
            raise
        except Problem:
            return b"\0"  # Too large to show, so it is shown as a binary file is.

    async def _present(self) -> dict[str, os.stat_result]:
        found = await asyncio.to_thread(self._worktree.scan)
        new = found.keys() - self._tracked.keys() - self._written
        foreign = {path for path in new if _among(path, self._submodules)} if self._submodules else set()
        for path in foreign | await ignored(self._git_dir, self._worktree, found, new):
            del found[path]
        return found

    async def _changes(self) -> Changes:
        present = await self._present()

        def compare() -> Changes:
            now = {path: self._worktree.entry(path, status) for path, status in present.items()}
            return {path: now.get(path) for path in {*now, *self._tracked} if now.get(path) != self._tracked.get(path)}

        return await asyncio.to_thread(compare)

    def _sizes(self, changes: Changes) -> dict[str, int]:
        return {path: os.lstat(self.path / path).st_size for path, entry in changes.items() if entry}

    async def _tree_with(self, changes: Changes) -> str:
        if not changes:
            return self._tree
        sizes = await asyncio.to_thread(self._sizes, changes)
        if sum(sizes.values()) > 5 * MAX_PATCH_BYTES:
            raise _too_much(sizes)
        loaded = await asyncio.to_thread(lambda: [self._worktree.load(path, size) for path, size in sizes.items()])
        blobs = await objects.store(self._git_dir, [data for _, data in loaded])
        stored = {path: TreeEntry(mode, blob) for path, (mode, _), blob in zip(sizes, loaded, blobs, strict=True)}
        return await objects.changed_tree(self._git_dir, self._tree, {path: stored.get(path) for path in changes})

    async def _difference(self, changes: Changes, *options: str) -> bytes:
        if not changes:
            return b""
        return await git(self._git_dir, "diff-tree", "-r", *options, self._tree, await self._tree_with(changes))


def _among(path: str, folders: Sequence[str]) -> bool:
    return any(is_within(path, folder) for folder in folders)


def _select(changes: Changes, only: Sequence[str] | None) -> Changes:
    wanted = [""] if only is None else [clean_path(path) for path in only]
    return {path: entry for path, entry in changes.items() if _among(path, wanted)}


def _digest(tree: str, changes: Changes) -> str:
    return name_for(tree, json.dumps(changes, sort_keys=True))


def _too_much(sizes: dict[str, int]) -> Problem:
    largest = ", ".join(f"`{printable(path)}`" for path in sorted(sizes, key=lambda path: -sizes[path])[:3])
    return Problem(
        f"The changes are larger than {MAX_PATCH_BYTES >> 20} MB, the most that a session keeps. "
        f"Delete what is not needed, or add it to .gitignore. The largest: {largest}."
    )
