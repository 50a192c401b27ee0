"""The files of a person's work tree: as they are on disk, and as they are staged."""

import os
import stat
import time
from collections.abc import Collection
from functools import cached_property

from bot.errors import Problem
from bot.repository.reading.personal_git import PersonalGit
from bot.repository.reading.versions import StoredFiles, list_paths_under, parse_file_listing
from bot.repository.tree import MAX_FILE_BYTES

_CLOCK_STEP_NANOSECONDS = 2 * 10**9
"""The coarsest clock of a file system. Two writes within one step may leave the same time on a file."""


class WorkingFiles:
    """The files on disk, staged or not, tracked or not, less those that git ignores.

    What a sparse checkout keeps off the disk is read from git.
    """

    def __init__(self, git: PersonalGit) -> None:
        self._git = git
        self._root = os.path.realpath(git.folder)
        self._real_folders: dict[str, str] = {}
        # Both listings run while the caller does other work.
        self._tracked_listing = git.start_command("ls-files", "-z")
        self._untracked_listing = git.start_command("ls-files", "-z", "--others", "--exclude-standard")

    @cached_property
    def untracked(self) -> list[str]:
        # A repository inside this one is listed as a folder.
        return [path for path in self._git.read_fields(self._untracked_listing) if not path.endswith("/")]

    @cached_property
    def paths(self) -> Collection[str]:
        """Its files. A tracked one that was deleted from the disk is still among them, though `has` denies it."""
        tracked = self._git.read_fields(self._tracked_listing)
        return dict.fromkeys([*tracked, *self.untracked]).keys()

    @cached_property
    def _sparse(self) -> StoredFiles:
        """The files that git is told to keep off the disk. They are listed only once a file is missed."""
        rows = self._git.read_fields(self._git.start_command("ls-files", "-z", "-t", "--stage"))
        return parse_file_listing(self._git, [row[2:] for row in rows if row.startswith("S ")], blob_column=1)

    def read_from_disk(self, path: str) -> bytes | None:
        """Reads a file as `read` does, but never from git. Raises OSError."""
        place = os.path.normpath(os.path.join(self._root, path))
        facts = os.lstat(place)
        folder = os.path.dirname(place)
        if folder not in self._real_folders:
            self._real_folders[folder] = os.path.realpath(folder)
        if self._real_folders[folder] != folder or not stat.S_ISREG(facts.st_mode) or facts.st_size > MAX_FILE_BYTES:
            return None
        with open(place, "rb", buffering=0) as file:
            return file.read()

    def stamp_files(self, prefix: str) -> str | None:
        """Stamps files by their sizes and times, as git does. Returns None if one was written only just now."""
        settled = time.time_ns() - _CLOCK_STEP_NANOSECONDS
        stamps = [self._root]
        for path in list_paths_under(self, prefix):
            try:
                facts = os.lstat(f"{self._root}/{path}")
            except OSError:
                stamps.append(f"{path}\0{self._sparse.get_blob(path)}")
                continue
            if facts.st_ctime_ns > settled or facts.st_mtime_ns > settled:
                return None
            stamps.append(f"{path}\0{facts.st_ino} {facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns}")
        return "\0".join(stamps)

    def find_files_matching(self, regex: str) -> list[str]:
        """Finds the text files on disk that have a match, in any case, for an extended regular expression."""
        return self._git.grep_files(regex, "--untracked")

    def read(self, path: str) -> bytes | None:
        try:
            return self.read_from_disk(path)
        except (FileNotFoundError, NotADirectoryError):
            return self._sparse.read(path)
        except OSError as error:
            raise Problem(f"{path} could not be read: {error.strerror}.") from None

    def has(self, path: str) -> bool:
        if path not in self.paths:
            return False
        try:
            # git lists a submodule among the files.
            return not stat.S_ISDIR(os.lstat(os.path.join(self._root, path)).st_mode)
        except OSError:
            return self._sparse.has(path)


def list_staged_files(git: PersonalGit) -> StoredFiles:
    """Lists the files in git's index, as the next commit would have them. Raises Problem while one has a conflict."""
    rows = git.read_fields(git.start_command("ls-files", "-z", "--stage"))
    for row in rows:
        facts, _, path = row.partition("\t")
        if not facts.endswith(" 0"):
            raise Problem(f"{path} has a conflict, so nothing of it is staged. Resolve it, or leave out `--staged`.")
    return parse_file_listing(git, rows, blob_column=1)
