"""Checking a person's own checkout."""

from pathlib import Path
from typing import TYPE_CHECKING

from bot.errors import Problem
from bot.repository.reading.versions import (
    FileSet,
    LocalGit,
    WorkingFiles,
    list_staged_files,
    open_local_git,
    read_change,
    require_work_tree_root,
    treat_all_as_added,
)

if TYPE_CHECKING:
    from bot.guards.check import CheckReport


def check_folder(folder: Path, base: str | None, *, only_staged: bool = False) -> "CheckReport":
    """Check the whole work tree that holds a folder: what is new since the merge base or, with no base, all of it."""
    if base == "":
        raise Problem("`--base` is empty. Give a branch or a commit, or leave it out to report every match.")
    with open_local_git(require_work_tree_root(folder)) as git:
        version: FileSet
        if only_staged:
            version = list_staged_files(git)
            diff_option = "--cached"
        else:
            version = WorkingFiles(git)
            diff_option = "--ignore-submodules"
        comparing = None
        if base and (start := _find_merge_base(git, base)):
            git.switch_off_filters()
            comparing = git.start_command("diff-index", "-z", diff_option, start)
        # The matchers are loaded while git walks the tree, which takes about as long.
        from bot.guards.check import check_change

        if comparing is None:
            change = treat_all_as_added(git, version)
        else:
            change = read_change(git, comparing)
            if isinstance(version, WorkingFiles):
                change.touched.extend(version.untracked)
        report = check_change(version, change)
        if isinstance(version, WorkingFiles):
            report.notes += _describe_ignored_guards(git.folder, version)
        return report


def _describe_ignored_guards(root: Path, version: WorkingFiles) -> list[str]:
    """Name the guards that git ignores. They reach neither CI nor the watch, so they are not run here either."""
    from bot.guards.guard import FOLDER

    if (root / FOLDER).resolve() != root.resolve() / FOLDER:
        return [f"{FOLDER} is behind a link, so no guard in it is run."]
    on_disk = sorted(f"{FOLDER}/{file.name}" for file in (root / FOLDER).glob("*.y*ml"))
    return [f"{path} is not run, since git ignores it." for path in on_disk if path not in version.paths]


def _find_merge_base(git: LocalGit, base: str) -> str | None:
    """Find the merge base of `base` and HEAD: None before the first commit. Raises Problem, with what to fetch."""
    if found := git.try_command("merge-base", "--end-of-options", base, "HEAD"):
        return found
    if base == "HEAD":
        return None
    advice = ""
    if git.try_command("rev-parse", "--is-shallow-repository") == "true":
        advice = (
            " This clone is shallow. Run `git fetch --unshallow`; in GitHub Actions, check out with `fetch-depth: 0`."
        )
    if git.find_commit(base):
        raise Problem(f"`{base}` and HEAD have no commit in common here.{advice}")
    cause = f"`{base}` names no commit in this clone."
    if git.find_commit(f"origin/{base}"):
        raise Problem(f"{cause} Use `--base origin/{base}`.")
    if "~" not in base and "^" not in base:
        branch = base.removeprefix("origin/")
        cause += f" If it is a branch, run `git fetch origin {branch}:refs/remotes/origin/{branch}`."
    raise Problem(cause + advice)
