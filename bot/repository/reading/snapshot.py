"""A repository at one commit, read straight from its mirror."""

import asyncio
import os
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from cachetools import TTLCache

from bot.errors import Problem
from bot.repository.git import objects
from bot.repository.git.running import run_git
from bot.repository.reading import code_search
from bot.repository.reading.unfetched import refuse_lfs_pointer, refuse_submodule
from bot.repository.repo import Repo
from bot.repository.tree import (
    MAX_FILE_BYTES,
    Match,
    NoSuchFile,
    Search,
    SearchResults,
    build_too_large_error,
    clean_path,
    decode_path,
    find_stored_path,
)

_MAX_KEPT_ENTRIES = 150_000
"""Of all commits together: about 50 MB."""
_recent_entries: TTLCache[tuple[Path, str], Mapping[str, objects.TreeEntry]] = TTLCache(
    _MAX_KEPT_ENTRIES, ttl=60, getsizeof=len
)
"""One draft or publication asks for a commit's files dozens of times, also from the threads of heavy jobs."""
_recent_entries_lock = threading.Lock()


@dataclass(frozen=True)
class Snapshot:
    """A repository at one commit, as a `Tree`.

    `commit` is empty for an empty repository, and `branch` is None at a tag or a bare commit.
    """

    repo: Repo
    commit: str
    branch: str | None
    mirror: Path

    def use_mirror(self) -> Path:
        """Returns the mirror's folder, and marks it as in use so that pruning leaves it alone."""
        try:
            os.utime(self.mirror)
        except FileNotFoundError:
            raise Problem(f"The server's copy of {self.repo.name} was cleared to save space. Try again.") from None
        return self.mirror

    @property
    def is_shallow(self) -> bool:
        return (self.mirror / "shallow").exists()

    async def read_entries(self) -> Mapping[str, objects.TreeEntry]:
        """Reads the mode and the blob id of each file and submodule, by path."""
        if not self.commit:
            return {}
        key = (self.use_mirror(), self.commit)
        with _recent_entries_lock:
            entries = _recent_entries.get(key)
        if entries is None:
            entries = await objects.read_entries(*key)
            if len(entries) <= _MAX_KEPT_ENTRIES:
                with _recent_entries_lock:
                    _recent_entries[key] = entries
        return entries

    async def list_files(self) -> list[str]:
        rows = (await self.read_entries()).items()
        return await asyncio.to_thread(
            sorted, (decode_path(path) for path, row in rows if row.mode != objects.SUBMODULE)
        )

    async def read_sizes(self) -> dict[str, int]:
        """Reads the size in bytes of each file, by path."""
        if not self.commit:
            return {}
        return await objects.read_sizes(self.use_mirror(), self.commit)

    async def list_submodules(self) -> list[str]:
        rows = (await self.read_entries()).items()
        return sorted(decode_path(path) for path, row in rows if row.mode == objects.SUBMODULE)

    async def list_symlinks(self) -> list[str]:
        rows = (await self.read_entries()).items()
        return [decode_path(path) for path, row in rows if row.mode == objects.SYMLINK]

    async def read(self, path: str) -> bytes:
        path = clean_path(path)
        missing = NoSuchFile(f"There is no file `{path}` in {self.repo.name}.")
        if not self.commit:
            raise missing
        stored = path
        if not path.isascii():
            stored = await asyncio.to_thread(find_stored_path, path, await self.read_entries())
        # git resolves symlinks within the commit, and never looks at the disk for them.
        finished = await run_git(
            "cat-file",
            "--batch",
            "--follow-symlinks",
            git_dir=self.use_mirror(),
            stdin=os.fsencode(f"{self.commit}:{stored}\n"),
            limit=MAX_FILE_BYTES + 200,
        )
        header, _, body = finished.output.partition(b"\n")
        match header.split():
            case [_, b"blob", size] if size.isdigit():
                if int(size) > MAX_FILE_BYTES:
                    raise build_too_large_error(path)
                refuse_lfs_pointer(path, body)
                return body[: int(size)]
            case [_, b"tree", size] if size.isdigit():
                raise NoSuchFile(f"`{path or '.'}` is a folder, not a file.")
            case [b"symlink", _]:
                raise NoSuchFile(f"`{path}` is a symbolic link that leads out of the repository, so it is not read.")
        refuse_submodule(path, await self.list_submodules())
        raise missing

    async def search_lines(self, pattern: str, path: str | None = None) -> list[Match]:
        if not self.commit:
            return []
        return await code_search.search_lines(self.use_mirror(), self.commit, pattern, path)

    async def search_files(self, search: Search) -> SearchResults:
        if not self.commit:
            return SearchResults([], [])
        return await code_search.search_files(self.use_mirror(), self.commit, search)
