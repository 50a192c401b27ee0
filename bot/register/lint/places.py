"""The files of a repository, as the links and the paths in its records may mean them."""

import posixpath
import re
from collections import defaultdict
from functools import cached_property

from bot.register.cited_code import CodePaths
from bot.register.lint.pages import Link
from bot.register.markups import SUFFIXES
from bot.register.reading import build_reader, read_text_or_empty
from bot.repository.reading.versions import FileSet


class Places:
    """Tells whether a link or a path leads anywhere, and where a file that is gone may be now."""

    def __init__(self, version: FileSet) -> None:
        self._version = version
        files = [path for path in version.paths if version.has(path)]
        self.known = CodePaths(files)
        self._by_name = defaultdict(list)
        for path in files:
            self._by_name[posixpath.basename(path).lower()].append(path)

    def read_text(self, path: str) -> str:
        return read_text_or_empty(build_reader(self._version), path)

    def resolve_link(self, link: Link) -> str | None:
        """Find the file or folder that a link leads to, on the git host or on a site that is built from the pages."""
        if link.path in self.known or link.path == "." or self.is_in_other_tree(link.path):
            return link.path
        is_from_site_root = link.written.startswith("/")
        pages = [link.path]
        if not link.path.endswith(SUFFIXES):
            stem = link.path.removesuffix(".html")
            pages += [f"{stem}{name}{suffix}" for name in ("", "/index", "/README") for suffix in SUFFIXES]
        for page in pages:
            if page in self.known:
                return page
            if is_from_site_root and (found := self.find_by_ending(page)):
                return found
        if is_from_site_root and not posixpath.splitext(link.path)[1]:
            return link.path  # Only the site knows its addresses.
        return None

    def find_by_ending(self, ending: str) -> str | None:
        """Find a file whose path ends in this one."""
        namesakes = self._by_name.get(posixpath.basename(ending).lower(), [])
        return next((path for path in namesakes if f"/{path}".endswith(f"/{ending}")), None)

    def is_in_source_folder(self, path: str) -> bool:
        """Whether a path is that of a file less its `src` or `include`, as an import would name it."""
        namesakes = self._by_name.get(posixpath.basename(path).lower(), [])
        return any(re.sub("/(?:src|include)/", "/", other) == path for other in namesakes)

    def is_in_other_tree(self, path: str) -> bool:
        """Whether a path leads into a submodule or through a symbolic link, whose files are not listed."""
        parts = path.split("/")
        above = ("/".join(parts[:depth]) for depth in range(1, len(parts)))
        return any(f"{folder}/" in self._submodules or self._version.has(folder) for folder in above) or (
            f"{path}/" in self._submodules
        )

    @cached_property
    def _submodules(self) -> set[str]:
        return {f"{path}/" for path in re.findall(r"(?m)^\s*path *= *(.*\S)", self.read_text(".gitmodules"))}

    def advise(self, gone: str) -> str:
        """Say what to do about a path that leads nowhere."""
        namesakes = self._by_name.get(posixpath.basename(gone).lower(), [])
        if len(namesakes) == 1:
            return f"If it is now {namesakes[0]}, point there."
        return "Correct it, or take it out."
