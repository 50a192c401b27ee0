"""Pushing a session's work to a branch of its own, by adding commits and never by replacing any."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field

from tenacity import retry, retry_if_exception_type, stop_after_attempt

from bot.errors import Problem
from bot.repository.clones.checkout_files import is_outward_target
from bot.repository.failures import BranchMoved
from bot.repository.git import objects
from bot.repository.git.commits import CommitMessage, Committer, make_commit
from bot.repository.git.merging import AnsweredEdits, is_nested, merge_trees
from bot.repository.git.objects import Changes, TreeEntry
from bot.repository.git.running import Auth, read_git_output, run_remote_git
from bot.repository.pull_requests.branches import Branch, OwnFiles, find_merge_base
from bot.repository.reading.snapshot import Snapshot
from bot.repository.tree import clean_path, decode_path

retry_lost_race = retry(retry=retry_if_exception_type(BranchMoved), stop=stop_after_attempt(3), reraise=True)
"""For a function that reads a branch and pushes to it: it runs again if someone else pushed in between."""


@dataclass(frozen=True)
class Pushed:
    """A branch after a push. `base` is the branch that the work is meant for."""

    branch: str
    base: str
    commit: str
    version: OwnFiles | None = field(default=None, compare=False)
    """What the next publication merges from."""


class Conflict(Problem):
    """People have changed what the new version changes too."""

    def __init__(self, branch: Branch, paths: list[str]) -> None:
        names = ", ".join(f"`{decode_path(path)}`" for path in paths[:5])
        where = branch.base
        if branch.is_under_way:
            where = branch.name
        super().__init__(f"Someone else has changed {names} on `{where}`, and publishing would overwrite their work.")
        self.branch = branch
        self.paths = paths


@dataclass(frozen=True)
class Combined:
    """A new version together with what people have done to the last one."""

    tree: str
    parents: list[str]
    version: OwnFiles
    diff: bytes
    """What it changes in the current files."""


async def combine_with_branch(
    branch: Branch, wanted: Changes, answered_edits: AnsweredEdits | None = None, *, take_base: bool = False
) -> Combined:
    """Merges the last version, the current files, and the new version. Raises Conflict.

    `wanted` changes `branch.start`. The branch takes in that commit with `take_base`, or if it must in order to merge.
    """
    git_dir = branch.start.use_mirror()
    start = branch.start.commit
    current = branch.current.commit
    since_fork = await objects.compare_trees(git_dir, branch.fork, start)
    takes_base = bool(since_fork) and (take_base or any(path in since_fork for path in [*wanted, *branch.published]))
    last = await objects.apply_changes(git_dir, branch.fork, branch.published)
    own = await objects.apply_changes(git_dir, start, wanted)
    if branch.is_merged and start == current:
        # What has been merged stays, even where the new version no longer names it.
        new = await objects.apply_changes(git_dir, last, _undo_renames(wanted, branch.moved))
    elif takes_base:
        new = own
    else:
        new = await objects.apply_changes(git_dir, branch.fork, wanted)
    merged = await merge_trees(git_dir, last, current, new, branch.moved, answered_edits)
    if merged.conflicts:
        raise Conflict(branch, merged.conflicts)
    parents = [current]
    if takes_base:
        parents.append(start)
    elif branch.tip and branch.is_merged and await find_merge_base(git_dir, current, branch.tip) != branch.tip:
        parents.append(branch.tip)  # It was squashed, and a push must still only add to it.
    patch = await read_git_output(git_dir, "diff-tree", "-r", "--patch", "--binary", "--no-renames", start, own)
    tree = await objects.apply_changes(git_dir, current, merged.changes)
    diff = await read_git_output(git_dir, "diff-tree", "-r", "-p", "-M", current, tree)
    return Combined(tree, parents, OwnFiles(start, patch), diff)


def _undo_renames(wanted: Changes, moved: Mapping[str, str]) -> Changes:
    old_paths = {new: old for old, new in moved.items()}
    return {old_paths.get(path, path): entry for path, entry in wanted.items()}


async def commit_and_push(
    branch: Branch, auth: Auth, combined: Combined, message: CommitMessage, committer: Committer
) -> Pushed:
    """Commits a combined version and pushes it to the branch. Raises BranchMoved if someone else pushed first."""
    git_dir = branch.start.use_mirror()
    if not combined.diff:
        if branch.tip:
            return Pushed(branch.name, branch.base, branch.tip, combined.version)
        raise Problem(f"There is nothing to publish: `{branch.base}` already has these files as they are.")
    commit = await make_commit(git_dir, combined.tree, combined.parents, branch.name, message, committer)
    refspec = f"{commit}:refs/heads/{branch.name}"
    await run_remote_git(branch.start.repo, auth, ["push", "--quiet"], [refspec], git_dir=git_dir, timeout=300)
    return Pushed(branch.name, branch.base, commit, combined.version)


async def store_files_as_changes(start: Snapshot, files: Mapping[str, bytes]) -> Changes:
    """Stores whole files, as changes to a commit."""
    paths = [clean_path(path) for path in files]
    tracked = await start.read_entries()
    blobs = await objects.store_blobs(start.use_mirror(), list(files.values()))
    changes = {}
    for path, blob in zip(paths, blobs, strict=True):
        mode = objects.FILE
        if path in tracked:
            mode = tracked[path].mode
        # git would silently drop a folder, a symlink or a submodule that is in a new file's way.
        if (
            not path
            or mode not in (objects.FILE, objects.EXECUTABLE)
            or any(is_nested(path, other) for other in tracked)
        ):
            raise Problem(f"`{path}` cannot be written: a folder, a file, a link or a submodule is in its way.")
        changes[path] = TreeEntry(mode, blob)
    return changes


async def store_patch_as_changes(start: Snapshot, patch: bytes) -> Changes:
    """Stores a patch, as changes to a commit. Refuses a symbolic link that leads out of the repository."""
    if not start.commit:
        raise Problem(f"{start.repo.name} was empty when this session began. Apply the session's diff by hand.")
    tree = await objects.apply_patch(start.use_mirror(), start.commit, patch)
    changes = await objects.compare_trees(start.use_mirror(), start.commit, tree)
    for path, entry in changes.items():
        if entry and entry.mode == objects.SYMLINK:
            target = os.fsdecode(await objects.read_blob(start.use_mirror(), entry.blob))
            if is_outward_target(path, target):
                raise Problem(f"`{decode_path(path)}` is a link that leads out of the repository. Have it deleted.")
    return changes
