"""Reading the first-parent history from git, the newest commit first, a page at a time."""

import os
import threading
from collections.abc import Iterator
from typing import NamedTuple

from bot.errors import Problem
from bot.history.ecosystems.catalogue import is_dependency_file
from bot.repository.failures import summarize_errors
from bot.repository.reading.versions import LocalGit

# Each page is a git process of its own, so that git's memory does not grow with the history either.
COMMITS_PER_PAGE = 2_500
# A person's own settings must not change what is printed, or have git run a program to check signatures.
PLAIN_LOG = ("log", "-z", "--no-show-signature", "--no-notes", "--no-color", "--encoding=UTF-8")
_CHANGES = ("--first-parent", "--diff-merges=first-parent", "--root", "--raw", "--no-abbrev", "--no-renames")
_FORMAT = "--format=%H%n%P%n%as%n%aN%n%s"
_REGULAR_FILE = "100"


class FileEdit(NamedTuple):
    """A file's blob before and after a commit. Where there was or is no file, it is empty."""

    path: str
    before: str
    after: str


class Commit(NamedTuple):
    id: str
    parents: list[str]
    date: str
    author: str
    subject: str


class Step(NamedTuple):
    """A commit, and what it changed from its first parent."""

    commit: Commit
    added: list[FileEdit]
    deleted: list[FileEdit]
    dependency_files: list[FileEdit]
    modified: list[str]


class HistoryReader:
    """The history behind a commit. git prepares each page while the caller works on the one before. Close it."""

    def __init__(self, git: LocalGit, newest: str) -> None:
        self._git = git
        self._ask_for_page(newest)

    def _ask_for_page(self, commit: str) -> None:
        count = f"--max-count={COMMITS_PER_PAGE}"
        self._process = self._git.start_command(*PLAIN_LOG, *_CHANGES, _FORMAT, count, commit, "--")
        self._receiver = threading.Thread(target=self._receive)
        self._receiver.start()

    def _receive(self) -> None:
        self._output, self._errors = self._process.communicate()

    def read_pages(self) -> Iterator[list[Step]]:
        """Yields the pages, the newest first. Raises Problem if git cannot read one."""
        has_more = True
        while has_more:
            self._receiver.join()
            if self._process.returncode != 0:
                raise Problem(
                    f"git could not read the history: {summarize_errors(self._errors.decode(errors='replace'))} "
                    "If this clone was made with `--filter=tree:0`, clone it again without that."
                )
            page = _parse_page(os.fsdecode(self._output))
            has_more = bool(page[-1].commit.parents)
            if has_more:
                self._ask_for_page(page[-1].commit.parents[0])
            yield page

    def close(self) -> None:
        self._process.kill()
        self._receiver.join()


def _parse_page(output: str) -> list[Step]:
    steps: list[Step] = []
    fields = iter(output.split("\0")[:-1])
    for field in fields:
        if field[0] in ":\n":
            _add_file(steps[-1], field, next(fields))
        else:
            commit_id, parents, date, author, subject = field.split("\n", 4)
            steps.append(Step(Commit(commit_id, parents.split(), date, author, subject), [], [], [], []))
    return steps


def _add_file(step: Step, facts: str, path: str) -> None:
    names_packages = is_dependency_file(path)
    if facts[-1] == "M":
        step.modified.append(path)
        if not names_packages:
            return
    old_mode, new_mode, before, after, _ = facts.lstrip("\n:").split()
    if not old_mode.startswith(_REGULAR_FILE):
        before = ""
    if not new_mode.startswith(_REGULAR_FILE):
        after = ""
    edit = FileEdit(path, before, after)
    if after and not before:
        step.added.append(edit)
    if before and not after:
        step.deleted.append(edit)
    if names_packages:
        step.dependency_files.append(edit)


def list_files(git: LocalGit, commit: str) -> Iterator[FileEdit]:
    """Yields the regular files of a commit, each as if it had just been added."""
    for row in git.read_fields(git.start_command("ls-tree", "-r", "-z", commit)):
        if row.startswith(_REGULAR_FILE):
            facts, _, path = row.partition("\t")
            yield FileEdit(path, "", facts.rpartition(" ")[2])


def is_cut_off(git: LocalGit, commit: Commit) -> bool:
    """Whether a commit only seems to be the first, because the clone is shallow."""
    if commit.parents:
        return False
    headers = (git.try_command("cat-file", "commit", commit.id) or "").partition("\n\n")[0]
    return "\nparent " in headers
