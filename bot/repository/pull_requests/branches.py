"""The current state of one of Codeplot's branches: what people have done to it, and whether it has been merged."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bot.errors import Problem
from bot.repository.address import is_ref_name
from bot.repository.clones.mirrors import Mirrors
from bot.repository.failures import AccessDenied, GitProblem, RateLimited
from bot.repository.git import objects
from bot.repository.git.merging import is_nested
from bot.repository.git.objects import Changes
from bot.repository.git.refs import Refs, list_refs
from bot.repository.git.running import Auth, run_git
from bot.repository.pull_requests.branch_history import (
    Version,
    is_squash_merged,
    is_version_merged,
    rebuild_own_version,
    trace_renames,
)
from bot.repository.reading.snapshot import Snapshot
from bot.repository.repo import Repo

BRANCH_PREFIX = "codeplot/"


@dataclass(frozen=True)
class OwnFiles:
    """A session's own files, without anyone's edits, as a patch to a commit."""

    start: str
    patch: bytes


@dataclass(frozen=True, kw_only=True)
class LastPublication:
    """What is known of the last time that a branch was published."""

    commit: str = ""
    version: OwnFiles | None = None
    """Without it, the version is read from Codeplot's own commits."""
    is_merged: bool = False
    committers: Collection[str] = ()
    """The addresses that Codeplot commits under, besides its usual one."""


@dataclass(frozen=True, kw_only=True)
class Branch:
    """One of Codeplot's branches, with all that is needed to publish a new version on it."""

    name: str
    base: str
    """The branch that it is to be merged into."""
    refs: Refs
    start: Snapshot
    """What a new version is made from."""
    tip: str | None
    fork: str
    """Where its unmerged commits leave the base. With none, that is `start`."""
    current: Snapshot
    """Where its files are now: at its tip, or in the base once it is merged."""
    published: Changes
    """The last version. It is empty if that was discarded unmerged."""
    moved: dict[str, str]
    """The files of that version which people have renamed."""
    is_merged: bool

    @property
    def is_under_way(self) -> bool:
        """Whether the branch exists on the remote and has not been merged."""
        return self.tip is not None and not self.is_merged

    def find_current_path(self, path: str) -> str:
        """Finds where a file of the last version is now, since people may have renamed it."""
        return self.moved.get(path, path)


async def read_branch(
    mirrors: Mirrors, repo: Repo, auth: Auth, name: str, earlier: LastPublication, pinned: str | None = None
) -> Branch:
    """Fetches a branch and its base, and works out what has become of the last version that was published.

    The base is the repository's ref if that is a branch, and else the default branch.

    New versions are made from the base as it is now, or from the `pinned` commit.
    """
    refs = await list_refs(repo, auth)
    base_name = _choose_base_branch(repo, refs)
    tip = refs.branches.get(name)
    _check_branch_name(repo, refs, name, base_name)
    fetch = partial(mirrors.fetch_from_refs, repo.model_copy(update={"ref": base_name, "folder": None}), auth, refs)
    base = await fetch(None)
    start = base
    if pinned is not None:
        start = await fetch(pinned)
    git_dir = base.use_mirror()

    # A branch that is merged or gone has its files in the base.
    current = base
    fork = start.commit
    is_merged = earlier.is_merged
    if tip:
        at_tip = await fetch(tip)
        left_start_at = await find_merge_base(git_dir, start.commit, tip)
        left_base_at = await find_merge_base(git_dir, base.commit, tip)
        if not (left_start_at and left_base_at):
            raise Problem(f"{repo.name} already has a branch `{name}`, with a history of its own. Rename it.")
        is_merged = left_base_at == tip or await is_squash_merged(git_dir, left_base_at, tip, base.commit)
        if not is_merged:
            current = at_tip
            fork = left_start_at

    published: Changes = {}
    moved: dict[str, str] = {}
    if version := await _rebuild_last_version(git_dir, fetch, name, tip, earlier):
        published = await objects.compare_trees(git_dir, version.origin, version.tree)
        moved = await trace_renames(git_dir, version, current.commit, published, by_likeness=bool(tip) or is_merged)
        if published and not tip and not is_merged:
            is_merged = await is_version_merged(base, version, moved)

    if not tip and not is_merged:
        # The branch is new, or was deleted unmerged, so nothing of an earlier version is left.
        current = start
        published = {}
        moved = {}
    return Branch(
        name=name,
        base=base_name,
        refs=refs,
        start=start,
        tip=tip,
        fork=fork,
        current=current,
        published=published,
        moved=moved,
        is_merged=is_merged,
    )


async def _rebuild_last_version(
    git_dir: Path, fetch: Callable[[str], Awaitable[Snapshot]], name: str, tip: str | None, earlier: LastPublication
) -> Version | None:
    """Rebuilds the version that was last published. Returns None if there is none, or it can no longer be had."""

    async def try_to_fetch(commit: str) -> bool:
        if not await objects.find_object_id(git_dir, f"{commit}^{{commit}}"):
            try:
                await fetch(commit)
            except (GitProblem, AccessDenied, RateLimited):
                raise
            except Problem:
                return False
        return True

    saved = earlier.version
    if saved and await try_to_fetch(saved.start):
        return Version(saved.start, await objects.apply_patch(git_dir, saved.start, saved.patch))
    last = tip or earlier.commit
    if last and await try_to_fetch(last):
        return await rebuild_own_version(git_dir, last, name, earlier.committers)
    return None


async def find_merge_base(git_dir: Path, one: str, other: str) -> str:
    """Finds the newest commit that two commits share. Returns an empty text if they share none."""
    return (await run_git("merge-base", one, other, git_dir=git_dir)).output.decode().strip()


def _choose_base_branch(repo: Repo, refs: Refs) -> str:
    if not refs.default_branch:
        raise Problem(f"{repo.name} is empty, so there is no branch to propose a change to. Push a first commit to it.")
    named = (repo.ref or "").removeprefix("refs/heads/")
    if named in refs.branches:
        return named
    return refs.default_branch


def _check_branch_name(repo: Repo, refs: Refs, name: str, base: str) -> None:
    if not is_ref_name(name) or name == "HEAD":
        raise Problem(f"`{name}` cannot be the name of a branch.")
    if name.lower() == refs.default_branch.lower():
        raise Problem(f"`{name}` is the default branch of {repo.name}, which Codeplot never writes to.")
    if name == base:
        raise Problem(f"`{name}` is the branch that this session read. Codeplot pushes only to one of its own.")
    if clash := next((other for other in refs.branches if is_nested(other, name)), None):
        raise Problem(f"git cannot have a branch `{name}` beside the branch `{clash}`. Rename or delete `{clash}`.")
