"""Checking a person's own checkout."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from bot.errors import Problem
from bot.repository.reading.personal_git import PersonalGit, open_work_tree
from bot.repository.reading.versions import Change, FileSet, read_change, treat_all_as_added
from bot.repository.reading.working_files import WorkingFiles, list_staged_files

if TYPE_CHECKING:
    from bot.guards.check import CheckReport


def check_folder(folder: Path, base: str | None, *, only_staged: bool = False, offline: bool = False) -> "CheckReport":
    """Check the whole work tree that holds a folder: what is new since the merge base or, with no base, all of it.

    `offline` refreshes no inherited repository.
    """
    if base == "":
        raise Problem("`--base` is empty. Give a branch or a commit, or leave it out to report every match.")
    with open_work_tree(folder) as git:
        version = list_staged_files(git) if only_staged else WorkingFiles(git)
        starts = _list_starting_commits(git, base) if base else []
        return check_since_commits(git, version, starts, offline=offline)


def check_since_commits(
    git: PersonalGit,
    version: FileSet,
    starts: Sequence[str],
    *,
    offline: bool,
    narrow: Callable[[Change], Change] | None = None,
) -> "CheckReport":
    """Check what the files on disk, or the staged ones, have that is new against each of some commits.

    With no commit, all of it is new. `narrow` takes out of a change what is not to be judged.
    """
    diff_option = "--ignore-submodules" if isinstance(version, WorkingFiles) else "--cached"
    if starts:
        git.switch_off_filters()
    comparisons = [git.start_command("diff-index", "-z", diff_option, start) for start in starts]
    # The matchers are loaded while git walks the tree, which takes about as long.
    from bot.guards.check import check_change
    from bot.register.inheritance.personal_sources import PersonalSources

    changes = [read_change(git, comparing) for comparing in comparisons]
    if isinstance(version, WorkingFiles):
        for change in changes:
            change.touched.extend(version.untracked)
    if narrow:
        changes = list(map(narrow, changes))
    changes_by_start = dict(zip(starts, changes, strict=True)) or {"": treat_all_as_added(git, version)}
    with PersonalSources(git, offline=offline) as sources:
        report, *others = [
            check_change(
                version, change, sources.open_source, partial(sources.open_source_at, start), sources.repo_names
            )
            for start, change in changes_by_start.items()
        ]
    report.notes += sources.notes
    for other in others:
        _keep_common_findings(report, other)
    if isinstance(version, WorkingFiles):
        report.notes += _describe_ignored_guards(git.folder, version)
    return report


def _keep_common_findings(report: "CheckReport", other: "CheckReport") -> None:
    """Take out of a merge's report what is not also new against another of its parents."""
    common = {(breach.guard.name, hit) for breach in other.breaches for hit in breach.hits}
    for breach in report.breaches:
        breach.hits[:] = [hit for hit in breach.hits if (breach.guard.name, hit) in common]
    report.breaches = [breach for breach in report.breaches if breach.hits]
    report.notes = [note for note in report.notes if note not in report.news or note in other.news]
    report.news = [note for note in report.news if note in other.news]


def _describe_ignored_guards(root: Path, version: WorkingFiles) -> list[str]:
    """Name the guards that git ignores. They reach neither CI nor the watch, so they are not run here either."""
    from bot.guards.guard import FOLDER
    from bot.register.inheritance.config import CONFIG_PATH

    if (root / FOLDER).resolve() != root.resolve() / FOLDER:
        return [f"{FOLDER} is behind a link, so no guard in it is run."]
    on_disk = sorted(f"{FOLDER}/{file.name}" for file in (root / FOLDER).glob("*.y*ml"))
    notes = [f"{path} is not run, since git ignores it." for path in on_disk if path not in version.paths]
    if CONFIG_PATH not in version.paths and (root / CONFIG_PATH).exists():
        notes.append(f"{CONFIG_PATH} is not read, since git ignores it.")
    return notes


def _list_starting_commits(git: PersonalGit, base: str) -> list[str]:
    """List the commits that a match has to be missing from to be new: the merge base, or each parent of a merge.

    There are none before the first commit. Raises Problem, with what to fetch.
    """
    merging = git.list_merging_commits()
    # Given several commits after the first, git finds the merge base of the first and of their merge.
    found = git.try_command("merge-base", "--end-of-options", base, "HEAD", *merging)
    if base in ("HEAD", "@"):
        return list(filter(None, [found, *merging]))
    if found is None:
        raise Problem(_explain_missing_base(git, base))
    return [found]


def _explain_missing_base(git: PersonalGit, base: str) -> str:
    advice = ""
    if git.try_command("rev-parse", "--is-shallow-repository") == "true":
        advice = (
            " This clone is shallow. Run `git fetch --unshallow`; in GitHub Actions, check out with `fetch-depth: 0`."
        )
    if git.find_commit(base):
        return f"`{base}` and HEAD have no commit in common here.{advice}"
    cause = f"`{base}` names no commit in this clone."
    if git.find_commit(f"origin/{base}"):
        return f"{cause} Use `--base origin/{base}`."
    if "~" not in base and "^" not in base:
        remote, _, branch = base.partition("/")
        if not branch or remote not in ["origin", *(git.try_command("remote") or "").split()]:
            remote = "origin"
            branch = base
        cause += f" If it is a branch, run `git fetch {remote} {branch}:refs/remotes/{remote}/{branch}`."
    return cause + advice
