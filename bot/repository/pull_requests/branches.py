"""One of Codeplot's branches as it stands now: what people have done to it, and whether it has been merged."""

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
from bot.repository.pull_requests.branch_history import followed, has_landed, own_version, was_squashed
from bot.repository.reading.snapshot import Snapshot
from bot.repository.repo import Repo

PREFIX = "codeplot/"


@dataclass(frozen=True)
class OwnFiles:
    """A session's own files, without anyone's edits, as a patch to a commit."""

    start: str
    patch: bytes


@dataclass(frozen=True, kw_only=True)
class Earlier:
    """What is known of the last time that a branch was published."""

    commit: str = ""
    version: OwnFiles | None = None
    """Without it, the version is read from Codeplot's own commits."""
    is_merged: bool = False
    committers: Collection[str] = ()
    """The addresses that Codeplot commits under, besides its usual one."""


@dataclass(frozen=True, kw_only=True)
class Branch:
    name: str
    base: str
    """The branch that it is to be merged into."""
    refs: Refs
    start: Snapshot
    """What a new version is made from."""
    tip: str | None
    fork: str
    """Where its unmerged commits leave the base. With none, that is `start`."""
    standing: Snapshot
    """Where its files are now: at its tip, or in the base once it is merged."""
    published: Changes
    """The last version. It is empty if that was discarded unmerged."""
    moved: dict[str, str]
    """The files of that version which people have renamed."""
    is_merged: bool

    @property
    def is_under_way(self) -> bool:
        return self.tip is not None and not self.is_merged

    def place_of(self, path: str) -> str:
        return self.moved.get(path, path)


async def read_branch(
    mirrors: Mirrors, repo: Repo, auth: Auth, name: str, earlier: Earlier, pinned: str | None = None
) -> Branch:
    """The base is the repository's ref if that is a branch, and else the default branch.

    New versions are made from the base as it is now, or from the `pinned` commit.
    """
    refs = await list_refs(repo, auth)
    base_name, tip = _base_of(repo, refs), refs.branches.get(name)
    _check_name(repo, refs, name, base_name)
    fetch = partial(mirrors.fetch, repo.model_copy(update={"ref": base_name, "folder": None}), auth, refs)
    base = await fetch(None)
    start = base if pinned is None else await fetch(pinned)
    git_dir, standing, fork = base.use(), start, start.commit

    is_merged = earlier.is_merged
    if tip:
        standing = await fetch(tip)
        fork = await merge_base(git_dir, start.commit, tip)
        left_base_at = await merge_base(git_dir, base.commit, tip)
        if not (fork and left_base_at):
            raise Problem(f"{repo.name} already has a branch `{name}`, with a history of its own. Rename it.")
        is_merged = left_base_at == tip or await was_squashed(git_dir, left_base_at, tip, base.commit)
    if is_merged or not tip:
        standing, fork = base, start.commit

    origin, tree = await _last_version(git_dir, fetch, name, tip, earlier)
    published = await objects.differences(git_dir, origin, tree) if tree else {}
    moved = await followed(git_dir, origin, tree, standing.commit, published, by_likeness=bool(tip) or is_merged)
    if published and not (tip or is_merged):
        is_merged = await has_landed(base, origin, tree, moved)
    if not (tip or is_merged):
        standing, published, moved = start, {}, {}
    return Branch(
        name=name,
        base=base_name,
        refs=refs,
        start=start,
        tip=tip,
        fork=fork,
        standing=standing,
        published=published,
        moved=moved,
        is_merged=is_merged,
    )


async def _last_version(
    git_dir: Path, fetch: Callable[[str], Awaitable[Snapshot]], name: str, tip: str | None, earlier: Earlier
) -> tuple[str, str]:
    """The commit that it was made from, and its tree. Both are empty if it can no longer be had."""

    async def can_be_had(commit: str) -> bool:
        if not await objects.object_id(git_dir, f"{commit}^{{commit}}"):
            try:
                await fetch(commit)
            except (GitProblem, AccessDenied, RateLimited):
                raise
            except Problem:
                return False
        return True

    if (version := earlier.version) and await can_be_had(version.start):
        return version.start, await objects.patched_tree(git_dir, version.start, version.patch)
    if (last := tip or earlier.commit) and await can_be_had(last):
        return await own_version(git_dir, last, name, earlier.committers)
    return "", ""


async def merge_base(git_dir: Path, one: str, other: str) -> str:
    return (await run_git("merge-base", one, other, git_dir=git_dir)).output.decode().strip()


def _base_of(repo: Repo, refs: Refs) -> str:
    if not refs.default_branch:
        raise Problem(f"{repo.name} is empty, so there is no branch to propose a change to. Push a first commit to it.")
    named = (repo.ref or "").removeprefix("refs/heads/")
    return named if named in refs.branches else refs.default_branch


def _check_name(repo: Repo, refs: Refs, name: str, base: str) -> None:
    if not is_ref_name(name) or name == "HEAD":
        raise Problem(f"`{name}` cannot be the name of a branch.")
    if name.lower() == refs.default_branch.lower():
        raise Problem(f"`{name}` is the default branch of {repo.name}, which Codeplot never writes to.")
    if name == base:
        raise Problem(f"`{name}` is the branch that this session read. Codeplot pushes only to one of its own.")
    if clash := next((other for other in refs.branches if is_nested(other, name)), None):
        raise Problem(f"git cannot have a branch `{name}` beside the branch `{clash}`. Rename or delete `{clash}`.")
