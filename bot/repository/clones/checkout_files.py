"""The files of a checkout, handled on the assumption that a command has left anything at all among them.

git never looks at this folder once it is filled. Every function here blocks, so callers run it in a thread.
"""

import errno
import hashlib
import os
import stat
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from bot.errors import Problem
from bot.repository.git.objects import EXECUTABLE, FILE, SYMLINK, TreeEntry
from bot.repository.tree import MAX_FILE_BYTES, NoSuchFile, build_too_large_error, clean_path, decode_path, is_git_name

_FOLDER_FLAGS = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
# Opening a FIFO would otherwise wait for a writer.
_READ_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
_CREATE_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_EXCL
_MAX_HASHED_BYTES = 256 * 1024 * 1024
_MAX_FILES = 1_000_000

FileMark = tuple[int, int, int, int]
"""A file's inode, size, mtime and ctime. A named tuple would take as long to make as the file's status to read."""


class FileContent(NamedTuple):
    """A file as git would store it. The data of a symlink is where it points."""

    mode: str
    data: bytes


class _HashedFile(NamedTuple):
    mark: FileMark
    """What the file had when it was hashed."""
    entry: TreeEntry


class Worktree:
    """Reads and writes the files under one folder, and follows no symbolic link out of it."""

    def __init__(self, root: Path, algorithm: str) -> None:
        self.root = root
        self._algorithm = algorithm
        self._hashed: dict[str, _HashedFile] = {}

    @contextmanager
    def _open_parent(self, path: str, *, create: bool = False) -> Iterator[tuple[int, str]]:
        """Opens the folder that holds a path, through no symlink. Yields its descriptor and the name within it."""
        *folders, name = path.split("/")
        shown = decode_path(path)
        descriptor = None
        try:
            descriptor = os.open(self.root, _FOLDER_FLAGS)
            for folder in folders:
                if create:
                    with suppress(FileExistsError):
                        os.mkdir(folder, dir_fd=descriptor)
                outer = descriptor
                descriptor = os.open(folder, _FOLDER_FLAGS, dir_fd=outer)
                os.close(outer)
            yield descriptor, name or "."
        except FileNotFoundError:
            raise NoSuchFile(f"There is no file `{shown}` in the checkout.") from None
        except OSError as error:
            if error.errno in (errno.ENOTDIR, errno.ELOOP):
                raise NoSuchFile(f"`{shown}` lies beyond a symbolic link or a file. Give the real path.") from None
            raise Problem(f"`{shown}` cannot be used: {error.strerror}.") from None
        finally:
            if descriptor is not None:
                os.close(descriptor)

    def load_content(self, path: str, limit: int = MAX_FILE_BYTES) -> FileContent:
        """Reads a file's mode and bytes as git would store them. It does not follow a symlink."""
        with self._open_parent(path) as (folder, name):
            mode = os.lstat(name, dir_fd=folder).st_mode
            if stat.S_ISLNK(mode):
                return FileContent(SYMLINK, os.fsencode(os.readlink(name, dir_fd=folder)))
            if not stat.S_ISREG(mode):
                raise NoSuchFile(f"`{decode_path(path) or '.'}` is a folder or a special file, not a regular one.")
            with open(os.open(name, _READ_FLAGS, dir_fd=folder), "rb") as file:
                size = os.fstat(file.fileno()).st_size
                if size > limit:
                    raise build_too_large_error(decode_path(path))
                return FileContent(_convert_to_git_mode(mode), file.read(size))

    def read(self, path: str) -> bytes:
        """Reads a file's content, through symlinks as long as they end inside the checkout."""
        root = os.path.realpath(self.root)
        real = Path(os.path.realpath(os.path.join(root, path)))
        if real.is_relative_to(root):
            inner = str(real.relative_to(root))
            # Cleaning the path also refuses a link into `.git`.
            if not clean_path(decode_path(inner)):
                inner = ""
            file = self.load_content(inner)
            if file.mode != SYMLINK:
                return file.data
        raise NoSuchFile(
            f"`{decode_path(path)}` is a symbolic link that leads out of the repository, so it is not read."
        )

    def is_outward_link(self, link: str) -> bool:
        """Whether a symbolic link ends outside the checkout, by itself or through other links."""
        root = os.path.realpath(self.root)
        if is_outward_target(link, os.fsdecode(self.load_content(link).data)):
            return True
        return not Path(os.path.realpath(os.path.join(root, link))).is_relative_to(root)

    def find_file_type(self, path: str) -> int | None:
        """Finds the type of what is at a path, as in `stat.S_IFMT`; None if nothing is, or can be reached."""
        with suppress(NoSuchFile), self._open_parent(path) as (folder, name):
            return stat.S_IFMT(os.lstat(name, dir_fd=folder).st_mode)
        return None

    def save(self, path: str, data: bytes, mode: str | None = None) -> None:
        """Replaces a file in one step, keeping its mode unless one is given."""
        with self._open_parent(path, create=True) as (folder, name):
            if mode is None:
                with suppress(FileNotFoundError):
                    mode = _convert_to_git_mode(os.lstat(name, dir_fd=folder).st_mode)
            temporary = f".codeplot-{uuid.uuid4().hex}"
            try:
                if mode == SYMLINK:
                    os.symlink(data, temporary, dir_fd=folder)
                else:
                    rights = 0o755 if mode == EXECUTABLE else 0o644
                    with open(os.open(temporary, _CREATE_FLAGS, rights, dir_fd=folder), "wb") as file:
                        file.write(data)
                os.replace(temporary, name, src_dir_fd=folder, dst_dir_fd=folder)
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(temporary, dir_fd=folder)

    def create(self, path: str, data: bytes) -> bool:
        """Writes a new file. Returns False, with nothing touched, if anything has that name."""
        with self._open_parent(path, create=True) as (folder, name):
            try:
                descriptor = os.open(name, _CREATE_FLAGS, 0o666, dir_fd=folder)
            except FileExistsError:
                return False
            with open(descriptor, "wb") as file:
                file.write(data)
        return True

    def delete(self, path: str) -> None:
        """Deletes a file, and the folders that this leaves empty."""
        with self._open_parent(path) as (folder, name):
            os.unlink(name, dir_fd=folder)
        with suppress(Problem):
            while path := path.rpartition("/")[0]:
                with self._open_parent(path) as (folder, name):
                    os.rmdir(name, dir_fd=folder)

    def scan_files(self) -> dict[str, FileMark]:
        """Lists every regular file and symlink that git could track, each with its mark."""
        found: dict[str, FileMark] = {}
        waiting = [""]
        while waiting:
            prefix = waiting.pop()
            with suppress(OSError):
                # By a descriptor, the kernel need not walk the whole path again for each file.
                folder = os.open(os.path.join(self.root, prefix), _FOLDER_FLAGS)
                try:
                    _scan_folder(folder, prefix, found, waiting)
                finally:
                    os.close(folder)
            if len(found) + len(waiting) > _MAX_FILES:
                raise Problem(f"The checkout holds more than {_MAX_FILES:,} files. Delete those that are not needed.")
        return found

    def compute_entry(self, path: str, mark: FileMark) -> TreeEntry:
        """Computes the mode and blob id that git would give a file. It is read again only if it has been touched."""
        known = self._hashed.get(path)
        if known and known.mark == mark:
            return known.entry
        _, size, _, _ = mark
        is_reliable = is_mark_reliable(mark)
        if size > _MAX_HASHED_BYTES:
            return TreeEntry(FILE, repr(mark))
        mode, data = self.load_content(path, _MAX_HASHED_BYTES)
        digest = hashlib.new(self._algorithm, b"blob %d\0" % len(data), usedforsecurity=False)
        digest.update(data)
        entry = TreeEntry(mode, digest.hexdigest())
        if is_reliable:
            self._hashed[path] = _HashedFile(mark, entry)
        return entry

    def is_hashed(self, path: str, mark: FileMark) -> bool:
        """Whether a file's entry is known for as long as it has this mark."""
        return path in self._hashed and self._hashed[path].mark == mark


def is_mark_reliable(mark: FileMark) -> bool:
    """Whether a change from now on would give a file another mark. Timestamps are too coarse for one just touched."""
    _, _, _, changed_ns = mark
    return time.time_ns() - changed_ns > 1_000_000_000


def _scan_folder(folder: int, prefix: str, found: dict[str, FileMark], waiting: list[str]) -> None:
    """Adds a folder's files to `found`, and its folders to `waiting`. This loop is most of what a command costs."""
    with os.scandir(folder) as items:
        for item in items:
            name = item.name
            if (name[0] in ".gG" or not name.isascii()) and _is_kept_for_git(item):
                continue
            if item.is_file(follow_symlinks=False) or item.is_symlink():
                status = item.stat(follow_symlinks=False)
                found[prefix + name] = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            elif item.is_dir(follow_symlinks=False):
                waiting.append(f"{prefix}{name}/")


def _is_kept_for_git(item: os.DirEntry[str]) -> bool:
    return is_git_name(item.name) or (item.is_symlink() and item.name.lower() == ".gitmodules")


def is_outward_target(link: str, target: str) -> bool:
    """Whether a link's target is absolute, above the repository's root, or in git's own folder."""
    parts = os.path.normpath(os.path.join(os.path.dirname(link), target)).split("/")
    return parts[0] in ("", "..") or any(map(is_git_name, parts))


def _convert_to_git_mode(mode: int) -> str:
    if mode & stat.S_IXUSR:
        return EXECUTABLE
    return FILE
