"""What git's history says about a published branch."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from bot.repository.git import objects
from bot.repository.git.commits import BRANCH_TRAILER
from bot.repository.git.environment import AUTHOR_EMAIL
from bot.repository.git.merging import find_renames, merge_trees
from bot.repository.git.running import read_git_output
from bot.repository.reading.snapshot import Snapshot

_MAX_SQUASH_CANDIDATES = 20
_MAX_PATHS = 200
"""How many of a branch's paths narrow the search for its squashed commit."""


class Version(NamedTuple):
    """What Codeplot published, without anyone's edits: a tree, and the commit that it was made from."""

    origin: str
    tree: str


async def rebuild_own_version(git_dir: Path, last: str, branch: str, committers: Collection[str]) -> Version | None:
    """Rebuilds the version that Codeplot's commits on a branch make by themselves. Returns None if it has none."""
    mark = f"{BRANCH_TRAILER}: {branch}"
    log = await read_git_output(
        git_dir, "log", "--first-parent", "--format=%H %ce", "--fixed-strings", f"--grep={mark}", last
    )
    rows = [line.split(" ", 1) for line in log.decode(errors="replace").splitlines()]
    # Amending or rebasing changes the committer, so a commit that a person has reworked is theirs.
    own = [commit for commit, committer in reversed(rows) if committer in (AUTHOR_EMAIL, *committers)]
    if not own:
        return None
    changes: dict[str, objects.TreeEntry | None] = {}
    for commit in own:
        changes |= await objects.compare_trees(git_dir, f"{commit}^", commit)
    origin = await objects.find_object_id(git_dir, f"{own[0]}^")
    assert origin
    return Version(origin, await objects.apply_changes(git_dir, origin, changes))


async def is_squash_merged(git_dir: Path, fork: str, tip: str, base: str) -> bool:
    """Whether the base has had, at some commit, all of the branch's changes without its commits."""
    paths = list(await objects.compare_trees(git_dir, fork, tip))[:_MAX_PATHS]
    if not paths or fork == base:
        return False
    touching = (await read_git_output(git_dir, "rev-list", f"{fork}..{base}", "--", *paths)).decode().split()
    for commit in touching[:_MAX_SQUASH_CANDIDATES]:
        merged = await merge_trees(git_dir, fork, commit, tip, {})
        there = await objects.read_entries(git_dir, commit)
        if not merged.conflicts and all(there.get(path) == entry for path, entry in merged.changes.items()):
            return True
    return False


async def is_version_merged(base: Snapshot, version: Version, moved: Collection[str]) -> bool:
    """Whether a version whose branch is gone was merged: the base has a file that it added, or all of its changes."""
    git_dir = base.use_mirror()
    before = await objects.read_entries(git_dir, version.origin)
    now = await base.read_entries()
    added = [path for path in await objects.compare_trees(git_dir, version.origin, version.tree) if path not in before]
    if any(path in now or path in moved for path in added):
        return True
    return await is_squash_merged(git_dir, version.origin, version.tree, base.commit)


async def trace_renames(
    git_dir: Path, version: Version, commit: str, paths: Collection[str], *, by_likeness: bool
) -> dict[str, str]:
    """Maps the files of a version that have been renamed to their paths at a later commit.

    A squash or an amended commit leaves no rename in the history. With `by_likeness`, similar content counts too.
    """
    now = await objects.read_entries(git_dir, commit)
    missing = [path for path in paths if path not in now]
    if not missing:
        return {}
    options = ["--reverse", "--topo-order", "--format=", "-z", "--name-status", "--diff-filter=R", "-M30%"]
    fields = os.fsdecode(await read_git_output(git_dir, "log", *options, f"{version.origin}..{commit}", "--")).split(
        "\0"
    )
    places = {path: path for path in missing}
    for old, new in zip(fields[1::3], fields[2::3], strict=False):
        places |= {path: new for path, place in places.items() if place == old}
    found = {path: place for path, place in places.items() if place in now}
    if by_likeness:
        alike = await find_renames(git_dir, version.tree, commit)
        found = {path: alike[path] for path in missing if path in alike} | found
    return found
