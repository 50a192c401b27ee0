"""The files of a commit or of git's index, and what differs between two versions of a repository.

It blocks, and loads little, because `codeplot check` runs at every commit. The server calls it on a thread.
"""

import os
import subprocess
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple, Protocol

from bot.errors import Problem
from bot.repository.failures import summarize_errors
from bot.repository.git.command import GitCommand, build_git_command, start_git
from bot.repository.tree import MAX_FILE_BYTES

_SUBMODULE = "160000"
_NO_FILE = ("000000", _SUBMODULE)
_MAX_FETCHED_FILES = 500
_BLOBS_PER_REQUEST = 50
"""Their ids fit in the smallest pipe, so asking for them cannot wait on git while git waits on us."""


class MissingBlob(Problem):
    """The repository does not hold a file's content."""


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
        self._touched = set(change.touched)
        self.paths = dict.fromkeys(
            [*(path for path in after.paths if path not in self._touched), *change.before.paths]
        ).keys()

    def has(self, path: str) -> bool:
        return path in self.paths

    def read(self, path: str) -> bytes | None:
        if self._changed.has(path):
            return self._changed.read(path)
        if self.has(path):
            return self._after.read(path)
        return None

    def stamp_files(self, prefix: str) -> str | None:
        """Stamps files by the version after the change, and by what the change does to them."""
        after = stamp_files(self._after, prefix)
        changed = stamp_files(self._changed, prefix)
        touched = sorted(path for path in self._touched if path.startswith(prefix))
        if after is None or changed is None:
            return None
        if not changed and not touched:
            return after
        return ascii([after, changed, touched])


class LocalGit:
    """A repository on this machine, read with nobody's git settings. Open it with `open_local_git`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._settings: dict[str, str] = {}
        self._started: list[subprocess.Popen[bytes]] = []
        self._reader: subprocess.Popen[bytes] | None = None

    def add_settings(self, settings: dict[str, str]) -> None:
        """Gives git these settings in each command from now on."""
        self._settings |= settings

    def start_command(self, *arguments: str) -> subprocess.Popen[bytes]:
        """Starts a git command, and returns without waiting. `close` ends it if it is still running."""
        process = start_git(self._build_command(arguments), self.folder)
        self._started = [each for each in self._started if each.returncode is None]
        self._started.append(process)
        return process

    def _build_command(self, arguments: Sequence[str]) -> GitCommand:
        return build_git_command(arguments, self._settings, {})

    def read_fields(self, process: subprocess.Popen[bytes]) -> list[str]:
        """Waits for a git command that was given `-z`, and splits its output."""
        output, errors = process.communicate()
        if process.returncode != 0:
            raise Problem(f"git failed: {summarize_errors(errors.decode(errors='replace'))}")
        return os.fsdecode(output).split("\0")[:-1]

    def try_command(self, *arguments: str) -> str | None:
        """Runs a git command and returns its output, or None if it fails."""
        process = self.start_command(*arguments)
        output, _ = process.communicate()
        if process.returncode != 0:
            return None
        return os.fsdecode(output).removesuffix("\n")

    def grep_files(self, regex: str, where: str) -> list[str]:
        """Lists the files with a match in a commit, or where an option of `git grep` says. None match if git fails."""
        found = self.try_command("grep", "-z", "-l", "-I", "-i", "-E", "--no-color", "-e", regex, where) or ""
        return found.split("\0")[:-1]

    def find_commit(self, ref: str) -> str | None:
        """Finds the id of the commit that a ref names, if it names one."""
        return self.try_command("rev-parse", "--quiet", "--verify", "--end-of-options", f"{ref}^{{commit}}")

    def read_blob(self, name: str, limit: int = MAX_FILE_BYTES) -> bytes | None:
        """Reads the bytes of an object. Returns None if they are more than the limit."""
        return self.read_blobs([name], limit)[0]

    def read_blobs(self, names: Sequence[str], limit: int = MAX_FILE_BYTES) -> list[bytes | None]:
        """Reads a few objects as `read_blob` does, with one request to git."""
        if self._reader is None:
            self._reader = self.start_command("cat-file", "--batch")
        assert self._reader.stdin and self._reader.stdout
        self._reader.stdin.write(os.fsencode("".join(f"{name}\n" for name in names)))
        self._reader.stdin.flush()
        answers = self._reader.stdout
        contents = []
        for _ in names:
            header = answers.readline().split()
            if header[1:2] != [b"blob"]:
                self._reader.communicate()
                self._reader = None
                raise MissingBlob("This clone lacks files of an earlier commit. Clone it without `--filter`.")
            contents.append(_read_object(answers, int(header[2]), limit))
        return contents

    def fetch_blobs(self, names: Iterable[str]) -> None:
        """Fetches what a partial clone lacks of these objects. Only a person's own git does."""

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


class StoredFiles:
    """Files that git holds, each known by the id of its content."""

    def __init__(self, git: LocalGit, blobs: dict[str, str], commit: str = "--cached") -> None:
        self._git = git
        self._commit = commit
        self._blobs = blobs

    @property
    def paths(self) -> Collection[str]:
        return self._blobs.keys()

    def has(self, path: str) -> bool:
        return path in self._blobs

    def read(self, path: str) -> bytes | None:
        if path not in self._blobs:
            return None
        try:
            return self._git.read_blob(self._blobs[path])
        except MissingBlob:
            # Each fetch is slow, and the files of the same type that follow this one are likely to be read next.
            ending = os.path.splitext(path)[1]
            following = sorted(other for other in self._blobs if other >= path and other.endswith(ending))
            self._git.fetch_blobs(self._blobs[other] for other in following[:_MAX_FETCHED_FILES])
            return self._git.read_blob(self._blobs[path])

    def read_together(self, paths: Sequence[str]) -> dict[str, bytes]:
        """Reads many of its files sooner than one by one. It skips a large one, and stops where the clone lacks one."""
        files: dict[str, bytes] = {}
        with suppress(MissingBlob):
            for first in range(0, len(paths), _BLOBS_PER_REQUEST):
                batch = paths[first : first + _BLOBS_PER_REQUEST]
                contents = self._git.read_blobs([self._blobs[path] for path in batch])
                files |= {path: data for path, data in zip(batch, contents, strict=True) if data is not None}
        return files

    def get_blob(self, path: str) -> str | None:
        return self._blobs.get(path)

    def stamp_files(self, prefix: str) -> str:
        """Stamps files by the ids of their contents."""
        return "".join(f"{path}\0{self._blobs[path]}\0" for path in list_paths_under(self, prefix))

    def find_files_matching(self, regex: str) -> list[str]:
        """Finds the text files that have a match, in any case, for an extended regular expression."""
        return [path.removeprefix(f"{self._commit}:") for path in self._git.grep_files(regex, self._commit)]


def list_paths_under(version: FileSet, prefix: str) -> list[str]:
    """Lists the paths of a version that start with a prefix."""
    # `in` turns most paths down sooner than the method can be called, which a check of a large repository feels.
    return [path for path in version.paths if prefix in path and path.startswith(prefix)]


def stamp_files(version: FileSet, prefix: str) -> str | None:
    """Builds a text that changes whenever a file whose path has this prefix does. Returns None if it cannot."""
    if not hasattr(version, "stamp_files"):
        return None
    stamp: str | None = version.stamp_files(prefix)
    return stamp


def list_committed_files(git: LocalGit, commit: str) -> StoredFiles:
    """Lists the files of a commit or a tree. An empty repository has no commit, and no files."""
    if not commit:
        return StoredFiles(git, {})
    rows = git.read_fields(git.start_command("ls-tree", "-r", "-z", commit))
    return parse_file_listing(git, rows, blob_column=2, commit=commit)


def parse_file_listing(git: LocalGit, rows: list[str], blob_column: int, commit: str = "--cached") -> StoredFiles:
    """Reads the rows of `git ls-tree` or `git ls-files --stage`, less the submodules."""
    blobs = {}
    for row in rows:
        facts, _, path = row.partition("\t")
        if not facts.startswith(_SUBMODULE):
            blobs[path] = facts.split()[blob_column]
    return StoredFiles(git, blobs, commit)


def read_change(git: LocalGit, comparing: subprocess.Popen[bytes]) -> Change:
    """Waits for `git diff-tree -r -z` or `git diff-index -z`, and reads the change from its output."""
    fields = git.read_fields(comparing)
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


def _read_object(stream: IO[bytes], size: int, limit: int) -> bytes | None:
    """Reads one object and the line end after it. One that is too large is skipped, and never held whole."""
    if size <= limit:
        return stream.read(size + 1)[:size]
    left = size + 1
    while left and (chunk := stream.read(min(left, MAX_FILE_BYTES))):
        left -= len(chunk)
    return None
