"""The files of a commit or of a working tree, and what differs between two of them.

It blocks, and loads little, because `codeplot check` runs at every commit. The server calls it on a thread.
"""

import os
import stat
import subprocess
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, NamedTuple, Protocol

from bot.errors import Problem
from bot.repository.failures import summarize_errors
from bot.repository.git.command import build_git_command, start_git
from bot.repository.tree import MAX_FILE_BYTES

_SUBMODULE = "160000"
_NO_FILE = ("000000", _SUBMODULE)


class FileSet(Protocol):
    """The files of one version of a repository: a commit, the index or the disk."""

    @property
    def paths(self) -> Collection[str]:
        """Its files, from the repository's root."""

    def has(self, path: str) -> bool:
        """Whether the file is there."""

    def read(self, path: str) -> bytes | None:
        """Reads a file. Returns None if it is missing, larger than 2 MB, or on disk behind a symbolic link."""


class Change(NamedTuple):
    """What differs between an older and a newer version of a repository."""

    before: FileSet
    """Only the files that the change edits or deletes."""
    touched: list[str]
    """The files that it adds or edits."""
    has_base: bool = True
    """False where all of a version counts as added."""


class FilesBefore:
    """The whole of a repository as it was before a change, made of the version after it and of what differs."""

    def __init__(self, after: FileSet, change: Change) -> None:
        self._after = after
        self._changed = change.before
        touched = set(change.touched)
        self.paths = dict.fromkeys(
            [*(path for path in after.paths if path not in touched), *change.before.paths]
        ).keys()

    def has(self, path: str) -> bool:
        return path in self.paths

    def read(self, path: str) -> bytes | None:
        if self._changed.has(path):
            return self._changed.read(path)
        if self.has(path):
            return self._after.read(path)
        return None


class LocalGit:
    """A repository on this machine: a person's own, or one of the server's mirrors. Open it with `open_local_git`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._settings = {"core.excludesFile": str(_locate_personal_ignore_file())}
        self._started: list[subprocess.Popen[bytes]] = []
        self._reader: subprocess.Popen[bytes] | None = None

    def start_command(self, *arguments: str) -> subprocess.Popen[bytes]:
        """Starts a git command, and returns without waiting. `close` ends it if it is still running."""
        # During `git commit -a`, a hook is given another index than the usual one.
        variables = {name: os.environ[name] for name in ["GIT_INDEX_FILE"] if name in os.environ}
        process = start_git(build_git_command(arguments, self._settings, variables), self.folder)
        self._started = [each for each in self._started if each.returncode is None]
        self._started.append(process)
        return process

    def try_command(self, *arguments: str) -> str | None:
        """Runs a git command and returns its output, or None if it fails."""
        process = self.start_command(*arguments)
        output, _ = process.communicate()
        if process.returncode != 0:
            return None
        return os.fsdecode(output).removesuffix("\n")

    def find_commit(self, ref: str) -> str | None:
        """Finds the id of the commit that a ref names, if it names one."""
        return self.try_command("rev-parse", "--quiet", "--verify", "--end-of-options", f"{ref}^{{commit}}")

    def read_blob(self, name: str, limit: int = MAX_FILE_BYTES) -> bytes | None:
        """Reads the bytes of an object. Returns None if they are more than the limit."""
        if self._reader is None:
            self._reader = self.start_command("cat-file", "--batch")
        assert self._reader.stdin and self._reader.stdout
        self._reader.stdin.write(os.fsencode(f"{name}\n"))
        self._reader.stdin.flush()
        header = self._reader.stdout.readline().split()
        if header[1:2] != [b"blob"]:
            raise Problem("This clone lacks files of an earlier commit. Clone it without `--filter`.")
        return _read_object(self._reader.stdout, int(header[2]), limit)

    def switch_off_filters(self) -> None:
        """Keeps git from running a filter program when it compares the files on disk."""
        names = self.try_command("config", "-z", "--name-only", "--get-regexp", r"^filter\.") or ""
        # An empty command switches a filter off, and an empty `required` is false.
        self._settings |= dict.fromkeys(filter(None, names.split("\0")), "")

    def close(self) -> None:
        for process in self._started:
            if process.returncode is None:
                process.kill()
                process.communicate()


@contextmanager
def open_local_git(folder: Path) -> Iterator[LocalGit]:
    """Yields the repository in a folder, and ends its git processes when the block ends."""
    git = LocalGit(folder)
    try:
        yield git
    finally:
        git.close()


def _locate_personal_ignore_file() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")) / "git" / "ignore"


def find_work_tree_root(folder: Path) -> Path | None:
    """Finds the root of the work tree that holds a folder, if one does."""
    if not os.path.isdir(folder):
        return None
    root = LocalGit(folder).try_command("rev-parse", "--show-toplevel")
    if not root:
        return None
    return Path(root)


def require_work_tree_root(folder: Path) -> Path:
    """Finds the root of the work tree that holds a folder. Raises Problem if none does."""
    root = find_work_tree_root(folder)
    if root is None:
        raise Problem(f"{folder} is not in a git repository.")
    return root


class StoredFiles:
    """Files that git holds, each known by the id of its content."""

    def __init__(self, git: LocalGit, blobs: dict[str, str]) -> None:
        self._git = git
        self._blobs = blobs

    @property
    def paths(self) -> Collection[str]:
        return self._blobs.keys()

    def has(self, path: str) -> bool:
        return path in self._blobs

    def read(self, path: str) -> bytes | None:
        if path not in self._blobs:
            return None
        return self._git.read_blob(self._blobs[path])


class WorkingFiles:
    """The files on disk, staged or not, tracked or not, less those that git ignores.

    What a sparse checkout keeps off the disk is read from git.
    """

    def __init__(self, git: LocalGit) -> None:
        self._git = git
        self._root = os.path.realpath(git.folder)
        # Both listings run while the caller does other work.
        self._tracked_listing = git.start_command("ls-files", "-z")
        self._untracked_listing = git.start_command("ls-files", "-z", "--others", "--exclude-standard")

    @cached_property
    def untracked(self) -> list[str]:
        # A repository inside this one is listed as a folder.
        return [path for path in _read_fields(self._untracked_listing) if not path.endswith("/")]

    @cached_property
    def paths(self) -> Collection[str]:
        """Its files. A tracked one that was deleted from the disk is still among them, though `has_file` denies it."""
        tracked = _read_fields(self._tracked_listing)
        return dict.fromkeys([*tracked, *self.untracked]).keys()

    @cached_property
    def _sparse(self) -> StoredFiles:
        """The files that git is told to keep off the disk. They are listed only once a file is missed."""
        rows = _read_fields(self._git.start_command("ls-files", "-z", "-t", "--stage"))
        return _parse_file_listing(self._git, [row[2:] for row in rows if row.startswith("S ")], blob_column=1)

    def read(self, path: str) -> bytes | None:
        place = os.path.join(self._root, path)
        try:
            facts = os.lstat(place)
            if os.path.realpath(place) != place or not stat.S_ISREG(facts.st_mode) or facts.st_size > MAX_FILE_BYTES:
                return None
            with open(place, "rb") as file:
                return file.read()
        except (FileNotFoundError, NotADirectoryError):
            return self._sparse.read(path)
        except OSError as error:
            raise Problem(f"{path} could not be read: {error.strerror}.") from None

    def has(self, path: str) -> bool:
        return path in self.paths and (os.path.lexists(os.path.join(self._root, path)) or self._sparse.has(path))


def list_committed_files(git: LocalGit, commit: str) -> StoredFiles:
    """Lists the files of a commit or a tree. An empty repository has no commit, and no files."""
    if not commit:
        return StoredFiles(git, {})
    return _parse_file_listing(git, _read_fields(git.start_command("ls-tree", "-r", "-z", commit)), blob_column=2)


def list_staged_files(git: LocalGit) -> StoredFiles:
    """Lists the files in git's index, as the next commit would have them."""
    return _parse_file_listing(git, _read_fields(git.start_command("ls-files", "-z", "--stage")), blob_column=1)


def _parse_file_listing(git: LocalGit, rows: list[str], blob_column: int) -> StoredFiles:
    blobs = {}
    for row in rows:
        facts, _, path = row.partition("\t")
        if not facts.startswith(_SUBMODULE):
            blobs[path] = facts.split()[blob_column]
    return StoredFiles(git, blobs)


def read_change(git: LocalGit, comparing: subprocess.Popen[bytes]) -> Change:
    """Waits for `git diff-tree -r -z` or `git diff-index -z`, and reads the change from its output."""
    fields = _read_fields(comparing)
    before = {}
    touched = []
    for facts, path in zip(fields[0::2], fields[1::2], strict=True):
        old_mode, new_mode, old_blob, *_ = facts.removeprefix(":").split()
        if old_mode not in _NO_FILE:
            before[path] = old_blob
        if new_mode not in _NO_FILE:
            touched.append(path)
    return Change(StoredFiles(git, before), touched)


def treat_all_as_added(git: LocalGit, version: FileSet) -> Change:
    """Builds the change that adds each file of a version."""
    return Change(StoredFiles(git, {}), [path for path in version.paths if version.has(path)], has_base=False)


def compare_commits(git: LocalGit, old: str, new: str) -> Change:
    """Finds the change from one commit or tree to another."""
    return read_change(git, git.start_command("diff-tree", "-r", "-z", old, new))


def _read_fields(process: subprocess.Popen[bytes]) -> list[str]:
    """Waits for a git command that was given `-z`, and splits its output."""
    output, errors = process.communicate()
    if process.returncode != 0:
        raise Problem(f"git failed: {summarize_errors(errors.decode(errors='replace'))}")
    return os.fsdecode(output).split("\0")[:-1]


def _read_object(stream: IO[bytes], size: int, limit: int) -> bytes | None:
    """Reads one object and the line end after it. One that is too large is skipped, and never held whole."""
    if size <= limit:
        return stream.read(size + 1)[:size]
    left = size + 1
    while left and (chunk := stream.read(min(left, MAX_FILE_BYTES))):
        left -= len(chunk)
    return None
