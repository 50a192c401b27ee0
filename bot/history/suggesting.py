"""Suggests decisions from a repository's history, with no model, key or network.

It walks back from today, so it only ever follows what still stands, and keeps little in memory. It blocks, so the
server calls it through `bot.heavy_jobs.run_in_process`.
"""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from bot.history.describing import Suggestion, clean_line, describe_candidates
from bot.history.ecosystems.catalogue import is_dependency_file
from bot.history.files import FileChanges, FileTracker
from bot.history.grouping import group_candidates
from bot.history.packages import PackageChanges, PackageTracker
from bot.history.ranking import Candidate, assess_change, rank_candidates
from bot.history.walking import Commit, HistoryReader, Step, is_cut_off, list_files
from bot.repository.reading.bot_authors import is_bot_author
from bot.repository.reading.personal_git import open_work_tree
from bot.repository.reading.versions import LocalGit, open_local_git
from bot.wording import format_count

_MIN_CANDIDATES_KEPT = 1_000
_MAX_FILES_NAMED = 3
# Left to itself, git maps whole packs into memory.
_LITTLE_MEMORY = {"core.packedGitWindowSize": "1m", "core.packedGitLimit": "6m", "core.deltaBaseCacheLimit": "8m"}


class Suggestions(NamedTuple):
    found: list[Suggestion]
    """The best first."""
    commits_read: int
    notes: list[str]
    """Sentences on what could not be seen, such as the history behind a shallow clone."""


def suggest_decisions(
    folder: Path, commit: str | None, limit: int, report_progress: Callable[[int], None] | None = None
) -> Suggestions:
    """Finds the changes that look most like decisions, and that no later change undid. Raises Problem if git fails.

    `folder` is a clone, read at `commit`, or a person's own work tree if that is None. An empty `commit` is an empty
    repository. `report_progress` is told now and then how many commits have been read.
    """
    open_repository = open_work_tree if commit is None else open_local_git
    with open_repository(folder) as git:
        git.add_settings(_LITTLE_MEMORY)
        newest = commit
        if commit is None:
            newest = git.find_commit("HEAD")
        if not newest:
            return Suggestions([], 0, [])
        with closing(HistoryReader(git, newest)) as history:
            walk = _Walk(git, newest)
            for page in history.read_pages():
                walk.follow_page(page, max(limit, _MIN_CANDIDATES_KEPT))
                if report_progress:
                    report_progress(walk.commits_read)
        groups = group_candidates(rank_candidates(walk.candidates, walk.commits_read))
        found = [describe_candidates(git, group) for group in groups[:limit]]
        return Suggestions(found, walk.commits_read, walk.list_notes())


class _Walk:
    """What is known at the commit that the walk has reached."""

    def __init__(self, git: LocalGit, newest: str) -> None:
        self._git = git
        self._files = FileTracker()
        self._cut_off_at: Commit | None = None
        self._packages = PackageTracker(git)
        self.candidates: list[Candidate] = []
        self.commits_read = 0
        dependency_files = []
        for file in list_files(git, newest):
            self._files.add_file_of_today(file.path)
            if is_dependency_file(file.path):
                dependency_files.append(file)
        self._packages.start_from(dependency_files)

    def follow_page(self, page: list[Step], candidates_kept: int) -> None:
        self._packages.expect([edit for step in page for edit in step.dependency_files])
        for step in page:
            self._step_back(step)
            self.commits_read += 1
        self.candidates.sort(key=lambda each: -each.score)
        del self.candidates[candidates_kept:]

    def _step_back(self, step: Step) -> None:
        if is_cut_off(self._git, step.commit):
            self._cut_off_at = step.commit  # It seems to add every file, but what it really changed is unknown.
            return
        self._files.count_edits(step.modified)
        if not (step.added or step.deleted or step.dependency_files):
            return
        packages = PackageChanges([], [])
        if step.dependency_files:
            packages = self._packages.step_back(step.dependency_files)
        files = FileChanges([], [], {}, 0)
        if step.added or step.deleted:
            files = self._files.step_back(step.added, step.deleted)
        candidate = assess_change(step.commit, self.commits_read, packages, files)
        if candidate and not _is_by_bot(step.commit):
            self.candidates.append(candidate)

    def list_notes(self) -> list[str]:
        notes = []
        if self._cut_off_at:
            notes.append(
                f"This clone is shallow, so I could see only {format_count(self.commits_read, 'commit')}, back to "
                f"{self._cut_off_at.date}. `git fetch --unshallow` brings the rest."
            )
        unreadable = [f"{clean_line(path)} ({why})" for path, why in self._packages.unreadable.items()]
        if len(unreadable) > _MAX_FILES_NAMED:
            unreadable[_MAX_FILES_NAMED:] = [f"and {len(unreadable) - _MAX_FILES_NAMED:,} more"]
        if unreadable:
            notes.append(f"I skipped versions of dependency files that I could not read: {', '.join(unreadable)}.")
        return notes


def _is_by_bot(commit: Commit) -> bool:
    """Whether a program made the change. One that merges people's branches, as a merge queue does, did not."""
    if len(commit.parents) > 1:
        return "dependabot/" in commit.subject or "renovate/" in commit.subject
    return is_bot_author(commit.author)
