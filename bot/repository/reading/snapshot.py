"""A repository at one commit, read straight from its mirror."""

import asyncio
import os
from dataclasses import dataclass
from pathlib import Path

from bot.errors import Problem
from bot.repository.git import objects
from bot.repository.git.running import run_git
from bot.repository.reading import code_search
from bot.repository.reading.unfetched import refuse_pointer, refuse_submodule
from bot.repository.repo import Repo
from bot.repository.tree import (
    MAX_FILE_BYTES,
    Match,
    NoSuchFile,
    Results,
    Search,
    clean_path,
    printable,
    stored_path,
    too_large,
)


@dataclass(frozen=True)
class Snapshot:
    """A repository at one commit, as a `Tree`.

    `commit` is empty for an empty repository, and `branch` is None at a tag or a bare commit.
    """

    repo: Repo
    commit: str
    branch: str | None
    mirror: Path

    def use(self) -> Path:
        """Returns the mirror's folder, and marks it as in use so that pruning leaves it alone."""
        try:
            os.utime(self.mirror)
        except FileNotFoundError:
            raise Problem(f"The server's copy of {self.repo.name} was cleared to save space. Try again.") from None
        return self.mirror

    @property
    def is_shallow(self) -> bool:
        return (self.mirror / "shallow").exists()

    async def entries(self) -> dict[str, objects.TreeEntry]:
        """Reads the mode and the blob id of each file and submodule, by path."""
        if not self.commit:
            return {}
        return await objects.entries(self.use(), self.commit)

    async def files(self) -> list[str]:
        rows = (await self.entries()).items()
        return await asyncio.to_thread(sorted, (printable(path) for path, row in rows if row.mode != objects.SUBMODULE))

    async def sizes(self) -> dict[str, int]:
        """Reads the size in bytes of each file, by path."""
        if not self.commit:
            return {}
        return await objects.sizes(self.use(), self.commit)

    async def submodules(self) -> list[str]:
        rows = (await self.entries()).items()
        return sorted(printable(path) for path, row in rows if row.mode == objects.SUBMODULE)

    async def read(self, path: str) -> bytes:
        path = clean_path(path)
        missing = NoSuchFile(f"There is no file `{path}` in {self.repo.name}.")
        if not self.commit:
            raise missing
        stored = path
        if not path.isascii():
            stored = await asyncio.to_thread(stored_path, path, await self.entries())
        # git resolves symlinks within the commit, and never looks at the disk for them.
        finished = await run_git(
            "cat-file",
            "--batch",
            "--follow-symlinks",
            git_dir=self.use(),
            stdin=os.fsencode(f"{self.commit}:{stored}\n"),
            limit=MAX_FILE_BYTES + 200,
        )
        header, _, body = finished.output.partition(b"\n")
        match header.split():
            case [_, b"blob", size] if size.isdigit():
                if int(size) > MAX_FILE_BYTES:
                    raise too_large(path)
                refuse_pointer(path, body)
                return body[: int(size)]
            case [_, b"tree", size] if size.isdigit():
                raise NoSuchFile(f"`{path or '.'}` is a folder, not a file.")
            case [b"symlink", _]:
                raise NoSuchFile(f"`{path}` is a symbolic link that leads out of the repository, so it is not read.")
        refuse_submodule(path, await self.submodules())
        raise missing

    async def search(self, pattern: str, path: str | None = None) -> list[Match]:
        if not self.commit:
            return []
        return await code_search.grep(self.use(), self.commit, pattern, path)

    async def find(self, search: Search) -> Results:
        if not self.commit:
            return Results([], [])
        return await code_search.find(self.use(), self.commit, search)
