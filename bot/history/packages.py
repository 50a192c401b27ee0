"""Following today's dependencies back through the history, to the change that brought each one in."""

import posixpath
import re
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from bot.errors import Problem
from bot.history.ecosystems.catalogue import MAX_DEPENDENCY_FILE_BYTES, DependencyFile, Package, read_dependency_file
from bot.history.walking import FileEdit
from bot.repository.reading.versions import LocalGit, MissingBlob

_MAX_BROKEN_VERSIONS = 5
_VERSION_NUMBER = re.compile(rb"\.\d[\d.]*")


class NewPackage(NamedTuple):
    package: Package
    path: str
    is_runtime: bool
    is_in_new_file: bool


class PackageChanges(NamedTuple):
    added: list[NewPackage]
    """The packages that were new to the whole repository, and that it has used ever since."""
    removed: list[Package]


class PackageTracker:
    """The packages of the whole repository, as it was at the commit that the walk has reached.

    A package that moves to another file, or that a second part of a monorepo takes up, is therefore not new.
    """

    def __init__(self, git: LocalGit) -> None:
        self._git = git
        self._files: dict[str, DependencyFile] = {}
        self._uses: Counter[Package] = Counter()
        self._own: set[Package] = set()
        self._untraced: set[Package] = set()
        self._runtime: set[Package] = set()
        self._unknown: set[str] = set()
        """The files that cannot be read as they were at this commit."""
        self._broken_today: set[str] = set()
        self._last_parsed: dict[str, tuple[int, DependencyFile]] = {}
        self._expected: list[FileEdit] = []
        self._earlier_blobs: dict[str, str] = {}
        self._lacks_blobs = False
        self.unreadable: dict[str, str] = {}
        """Why a version of a file could not be read, by path."""

    def start_from(self, files: list[FileEdit]) -> None:
        """Reads today's dependency files."""
        self.expect(files)
        paths = {file.path for file in files}
        for path, _, blob in files:
            content = self._read(path, blob)
            if content is None:
                self._unknown.add(path)
                self._broken_today.add(path)
                continue
            self._replace(path, content)
            if not _is_compiled(path, paths):
                self._trace(content)

    def expect(self, edits: list[FileEdit]) -> None:
        """Names the files that are read next, so that a partial clone can fetch them all at once."""
        self._expected = edits
        self._earlier_blobs = {edit.after: edit.before for edit in edits}

    def step_back(self, edits: list[FileEdit]) -> PackageChanges:
        """Undoes one commit's edits, and says what they changed."""
        gained: dict[Package, str] = {}
        lost: dict[Package, bool] = {}
        for path, blob, _ in edits:
            before = self._read(path, blob) or self._estimate_broken_version(path, blob)
            if before is None:
                self._unknown.add(path)  # It counts as unchanged, so that its repair adds nothing.
                continue
            if path in self._unknown:
                self._unknown.remove(path)  # What differs may have come with any of the unread versions.
                if path in self._broken_today:
                    self._broken_today.remove(path)
                    self._trace(before)  # The last sound version stands in for today's.
            else:
                after = self._files.get(path, DependencyFile())
                gained |= dict.fromkeys(after.packages - before.packages, path)
                for package in before.packages - after.packages:
                    lost.setdefault(package, not self._uses[package])
            self._replace(path, before)
        new = sorted(each for each in gained if each in self._untraced and not self._uses[each])
        self._untraced.difference_update(new)
        new_files = {edit.path for edit in edits if not edit.before}
        added = [NewPackage(each, gained[each], each in self._runtime, gained[each] in new_files) for each in new]
        return PackageChanges(
            [each for each in added if each.package not in self._own],
            sorted(each for each, is_gone in lost.items() if is_gone and each not in gained and each not in self._own),
        )

    def _estimate_broken_version(self, path: str, blob: str) -> DependencyFile | None:
        """Estimates what a broken version named: what the last sound one did, and the later packages in its text."""
        if self._lacks_blobs or path not in self._files:
            return None
        words = set(re.split(r"[^\w@./-]+", (self._read_blob(blob) or b"").decode(errors="replace").lower()))
        named = {each for each in self._files[path].packages if each.short_name.lower() in words}
        for _ in range(_MAX_BROKEN_VERSIONS):
            if blob not in self._earlier_blobs:
                break
            blob = self._earlier_blobs[blob]
            if sound := self._read(path, blob):
                return sound._replace(packages=sound.packages | named)
        return None

    def _trace(self, content: DependencyFile) -> None:
        self._untraced |= content.packages
        self._runtime |= content.runtime

    def _replace(self, path: str, content: DependencyFile) -> None:
        if self._files.get(path) is content:
            return
        old = self._files.pop(path, DependencyFile())
        self._uses.update(content.packages - old.packages)
        self._uses.subtract(old.packages - content.packages)
        self._own |= content.own - content.packages  # A project may be named after a package that it uses.
        if content.packages:
            self._files[path] = content

    def _read(self, path: str, blob: str) -> DependencyFile | None:
        if not blob:
            return DependencyFile()
        try:
            data = self._read_blob(blob)
        except MissingBlob:
            self.unreadable[path] = "not in this partial clone"
            return None
        if data is None:
            self.unreadable[path] = f"over {MAX_DEPENDENCY_FILE_BYTES // 1000} kB"
            return None
        # Most edits only change version numbers, and parsing takes far longer than seeing that.
        outline = hash(_VERSION_NUMBER.sub(b"0", data))
        if path in self._last_parsed and self._last_parsed[path][0] == outline:
            return self._last_parsed[path][1]
        content = read_dependency_file(path, data)
        if content is None:
            self.unreadable[path] = "malformed"
        else:
            self._last_parsed[path] = (outline, content)
        return content

    def _read_blob(self, blob: str) -> bytes | None:
        if self._lacks_blobs:
            raise MissingBlob  # Each miss would cost a process.
        with suppress(MissingBlob):
            return self._git.read_blob(blob, MAX_DEPENDENCY_FILE_BYTES)
        try:
            self._git.fetch_blobs({each for edit in self._expected for each in (edit.before, edit.after) if each})
            return self._git.read_blob(blob, MAX_DEPENDENCY_FILE_BYTES)
        except Problem:
            self._lacks_blobs = True
            raise MissingBlob from None


def _is_compiled(path: str, paths: set[str]) -> bool:
    """Whether a requirements file is made from one beside it, and so also lists what those packages need."""
    sources = (path.removesuffix(".txt") + ".in", posixpath.join(posixpath.dirname(path), "Pipfile"))
    return path.endswith(".txt") and not paths.isdisjoint(sources)
