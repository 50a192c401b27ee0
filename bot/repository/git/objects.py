"""Reading and making git's objects by plumbing alone, which needs no work tree and consults no attributes."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from bot.repository.disk import scratch_folder
from bot.repository.failures import GitProblem, gist
from bot.repository.free_space import require_room
from bot.repository.git.running import git, run_git

FILE, EXECUTABLE, SYMLINK, SUBMODULE = "100644", "100755", "120000", "160000"
_BLOCK = 4096
# A repository's own .gitattributes must not change the bytes that are checked out.
_RAW_BYTES = "* -text -eol -filter -ident -working-tree-encoding\n"


class TreeEntry(NamedTuple):
    mode: str
    blob: str


Changes = Mapping[str, TreeEntry | None]
"""What each path is to hold; None deletes it."""


async def create(git_dir: Path, like: str) -> None:
    """Makes an empty bare repository that can hold object ids like this one."""
    algorithm = "sha256" if len(like) == 64 else "sha1"
    await git(git_dir, "init", "--quiet", "--bare", "--template=", f"--object-format={algorithm}")
    (git_dir / "info").mkdir(exist_ok=True)
    await asyncio.to_thread((git_dir / "info" / "attributes").write_text, _RAW_BYTES)


async def object_id(git_dir: Path, name: str) -> str | None:
    finished = await run_git("rev-parse", "--quiet", "--verify", "--end-of-options", name, git_dir=git_dir)
    return finished.output.decode().strip() if finished.code == 0 else None


async def entries(git_dir: Path, tree: str) -> dict[str, TreeEntry]:
    def parse(listing: bytes) -> dict[str, TreeEntry]:
        rows = (row.partition("\t") for row in os.fsdecode(listing).split("\0") if row)
        return {path: TreeEntry(facts[:6], facts.rpartition(" ")[2]) for facts, _, path in rows}

    return await asyncio.to_thread(parse, await git(git_dir, "ls-tree", "-r", "-z", tree))


async def sizes(git_dir: Path, tree: str) -> dict[str, int]:
    """The bytes of each file."""

    def parse(listing: bytes) -> dict[str, int]:
        rows = (row.partition("\t") for row in os.fsdecode(listing).split("\0") if row)
        found = {path: facts.rpartition(" ")[2] for facts, _, path in rows}
        return {path: int(size) for path, size in found.items() if size.isdigit()}

    return await asyncio.to_thread(parse, await git(git_dir, "ls-tree", "-r", "-z", "--long", tree))


async def disk_space(git_dir: Path, tree: str, only: Sequence[str] | None = None) -> int:
    """About how much a tree's files take when they are written out."""
    found = await sizes(git_dir, tree)
    return sum(found.get(path, 0) + _BLOCK for path in (found if only is None else only))


async def store(git_dir: Path, contents: Sequence[bytes]) -> list[str]:
    """Stores blobs, and gives their ids in order."""
    if not contents:
        return []
    async with scratch_folder(git_dir) as folder:
        await asyncio.to_thread(lambda: [(folder / str(n)).write_bytes(data) for n, data in enumerate(contents)])
        names = "".join(f"{number}\n" for number in range(len(contents))).encode()
        output = await git(git_dir, "hash-object", "-w", "--no-filters", "--stdin-paths", stdin=names, cwd=folder)
    return output.decode().split()


async def changed_tree(git_dir: Path, tree: str, changes: Changes) -> str:
    deleted = TreeEntry("0", "0" * len(tree))
    rows = "".join(f"{' '.join(entry or deleted)}\t{path}\0" for path, entry in changes.items())
    async with scratch_folder(git_dir) as folder:
        env = {"GIT_INDEX_FILE": str(folder / "index")}
        await git(git_dir, "read-tree", tree, env=env)
        await git(git_dir, "update-index", "-z", "--index-info", stdin=os.fsencode(rows), env=env)
        return (await git(git_dir, "write-tree", env=env)).decode().strip()


async def patched_tree(git_dir: Path, tree: str, patch: bytes) -> str:
    if not patch:
        return tree
    async with scratch_folder(git_dir) as folder:
        env = {"GIT_INDEX_FILE": str(folder / "index")}
        await git(git_dir, "read-tree", tree, env=env)
        applied = await run_git("apply", "--cached", "--whitespace=nowarn", git_dir=git_dir, env=env, stdin=patch)
        if applied.code != 0:
            raise GitProblem(f"The session's saved changes do not fit its commit: {gist(applied.errors)}")
        return (await git(git_dir, "write-tree", env=env)).decode().strip()


async def differences(git_dir: Path, old: str, new: str) -> dict[str, TreeEntry | None]:
    fields = os.fsdecode(await git(git_dir, "diff-tree", "-r", "-z", "--no-renames", old, new)).split("\0")
    rows = ((facts.split(), path) for facts, path in zip(fields[0::2], fields[1::2], strict=False))
    return {path: None if facts[4] == "D" else TreeEntry(facts[1], facts[3]) for facts, path in rows}


async def export(git_dir: Path, tree: str, target: Path, only: Sequence[str] | None = None) -> None:
    """Writes a tree's files into an empty folder. Raises DiskShort if they would fill the disk."""
    require_room(target, await disk_space(git_dir, tree, only))
    target.mkdir(parents=True, exist_ok=True)
    which = ["--all"] if only is None else ["-z", "--stdin"]
    names = os.fsencode("".join(f"{path}\0" for path in only or ()))
    async with scratch_folder(git_dir) as folder:
        env = {"GIT_INDEX_FILE": str(folder / "index"), "GIT_WORK_TREE": str(target)}
        await git(git_dir, "read-tree", tree, env=env)
        await git(git_dir, "checkout-index", "--force", *which, stdin=names, env=env, cwd=target)
