"""Reading and making git's objects by plumbing alone, which needs no work tree and consults no attributes."""

import asyncio
import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from bot.repository.disk import make_scratch_folder
from bot.repository.failures import GitProblem, summarize_errors
from bot.repository.free_space import require_free_bytes
from bot.repository.git.running import read_git_output, run_git

# The modes of a tree's entries.
FILE = "100644"
EXECUTABLE = "100755"
SYMLINK = "120000"
SUBMODULE = "160000"
_DISK_BLOCK_BYTES = 4096
# A repository's own .gitattributes must not change the bytes that are checked out.
_RAW_ATTRIBUTES = "* -text -eol -filter -ident -working-tree-encoding\n"


class TreeEntry(NamedTuple):
    mode: str
    blob: str


Changes = Mapping[str, TreeEntry | None]
"""What each path is to hold; None deletes it."""


def detect_hash_algorithm(example_id: str) -> str:
    """Names the hash that an object id was made with, going by its length."""
    if len(example_id) == 64:
        return "sha256"
    return "sha1"


def compute_empty_tree_id(like: str) -> str:
    """Computes the id of the tree with no files, which git knows without storing it."""
    return hashlib.new(detect_hash_algorithm(like), b"tree 0\0", usedforsecurity=False).hexdigest()


async def create_repository(git_dir: Path, like: str) -> None:
    """Makes an empty bare repository that can hold object ids like this one."""
    algorithm = detect_hash_algorithm(like)
    await read_git_output(git_dir, "init", "--quiet", "--bare", "--template=", f"--object-format={algorithm}")
    (git_dir / "info").mkdir(exist_ok=True)
    await asyncio.to_thread((git_dir / "info" / "attributes").write_text, _RAW_ATTRIBUTES)


async def find_object_id(git_dir: Path, name: str) -> str | None:
    """Finds the id of the object that a name such as `main^{commit}` stands for. Returns None if there is none."""
    finished = await run_git("rev-parse", "--quiet", "--verify", "--end-of-options", name, git_dir=git_dir)
    if finished.code != 0:
        return None
    return finished.output.decode().strip()


async def read_blob(git_dir: Path, blob: str) -> bytes:
    return await read_git_output(git_dir, "cat-file", "blob", blob)


async def read_entries(git_dir: Path, tree: str) -> dict[str, TreeEntry]:
    """Reads the mode and the blob id of each file of a tree or a commit, by path."""

    def parse(listing: bytes) -> dict[str, TreeEntry]:
        rows = (row.partition("\t") for row in os.fsdecode(listing).split("\0") if row)
        return {path: TreeEntry(facts[:6], facts.rpartition(" ")[2]) for facts, _, path in rows}

    return await asyncio.to_thread(parse, await read_git_output(git_dir, "ls-tree", "-r", "-z", tree))


async def read_sizes(git_dir: Path, tree: str) -> dict[str, int]:
    """Reads the size in bytes of each file of a tree or a commit, by path."""

    def parse(listing: bytes) -> dict[str, int]:
        rows = (row.partition("\t") for row in os.fsdecode(listing).split("\0") if row)
        found = {path: facts.rpartition(" ")[2] for facts, _, path in rows}
        return {path: int(size) for path, size in found.items() if size.isdigit()}

    return await asyncio.to_thread(parse, await read_git_output(git_dir, "ls-tree", "-r", "-z", "--long", tree))


async def estimate_disk_bytes(git_dir: Path, tree: str, only: Sequence[str] | None = None) -> int:
    """Estimates the bytes that a tree's files, or `only` some of them, take when they are written out."""
    found = await read_sizes(git_dir, tree)
    if only is None:
        only = list(found)
    return sum(found.get(path, 0) + _DISK_BLOCK_BYTES for path in only)


async def store_blobs(git_dir: Path, contents: Sequence[bytes]) -> list[str]:
    """Stores blobs, and gives their ids in order."""
    if not contents:
        return []

    def write_numbered_files(folder: Path) -> None:
        for number, data in enumerate(contents):
            (folder / str(number)).write_bytes(data)

    async with make_scratch_folder(git_dir) as folder:
        await asyncio.to_thread(write_numbered_files, folder)
        names = "".join(f"{number}\n" for number in range(len(contents))).encode()
        output = await read_git_output(
            git_dir, "hash-object", "-w", "--no-filters", "--stdin-paths", stdin=names, cwd=folder
        )
    return output.decode().split()


async def apply_changes(git_dir: Path, tree: str, changes: Changes) -> str:
    """Stores the tree that results from making these changes to a tree, and returns its id."""
    deleted = TreeEntry("0", "0" * len(tree))
    rows = "".join(f"{' '.join(entry or deleted)}\t{path}\0" for path, entry in changes.items())
    async with make_scratch_folder(git_dir) as folder:
        env = {"GIT_INDEX_FILE": str(folder / "index")}
        await read_git_output(git_dir, "read-tree", tree, env=env)
        await read_git_output(git_dir, "update-index", "-z", "--index-info", stdin=os.fsencode(rows), env=env)
        return (await read_git_output(git_dir, "write-tree", env=env)).decode().strip()


async def apply_patch(git_dir: Path, tree: str, patch: bytes) -> str:
    """Stores the tree that results from applying a patch to a tree, and returns its id."""
    if not patch:
        return tree
    async with make_scratch_folder(git_dir) as folder:
        env = {"GIT_INDEX_FILE": str(folder / "index")}
        await read_git_output(git_dir, "read-tree", tree, env=env)
        applied = await run_git("apply", "--cached", "--whitespace=nowarn", git_dir=git_dir, env=env, stdin=patch)
        if applied.code != 0:
            raise GitProblem(f"The session's saved changes do not fit its commit: {summarize_errors(applied.errors)}")
        return (await read_git_output(git_dir, "write-tree", env=env)).decode().strip()


async def compare_trees(git_dir: Path, old: str, new: str) -> dict[str, TreeEntry | None]:
    """Lists the changes that turn one tree into another. A deleted path maps to None."""
    fields = os.fsdecode(await read_git_output(git_dir, "diff-tree", "-r", "-z", "--no-renames", old, new)).split("\0")
    changes: dict[str, TreeEntry | None] = {}
    for facts, path in zip(fields[0::2], fields[1::2], strict=False):
        _old_mode, new_mode, _old_blob, new_blob, status = facts.split()
        if status == "D":
            changes[path] = None
        else:
            changes[path] = TreeEntry(new_mode, new_blob)
    return changes


async def export_tree(git_dir: Path, tree: str, target: Path, only: Sequence[str] | None = None) -> None:
    """Writes a tree's files into an empty folder. Raises DiskShort if they would fill the disk."""
    require_free_bytes(target, await estimate_disk_bytes(git_dir, tree, only))
    target.mkdir(parents=True, exist_ok=True)
    if only is None:
        which = ["--all"]
        names = b""
    else:
        which = ["-z", "--stdin"]
        names = os.fsencode("".join(f"{path}\0" for path in only))
    async with make_scratch_folder(git_dir) as folder:
        env = {"GIT_INDEX_FILE": str(folder / "index"), "GIT_WORK_TREE": str(target)}
        await read_git_output(git_dir, "read-tree", tree, env=env)
        await read_git_output(git_dir, "checkout-index", "--force", *which, stdin=names, env=env, cwd=target)
