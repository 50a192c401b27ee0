"""The repository that a command without a database reads: a folder as it is on disk, or a commit of any other."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from bot.errors import Problem
from bot.register.inheritance.joining import JoinedRegister, read_joined_register
from bot.register.inheritance.personal_sources import PersonalSources
from bot.register.inheritance.sources import Inheritance, describe_missing_source, open_inheritance
from bot.repository.reading.personal_git import find_work_tree_root, open_work_tree
from bot.repository.reading.versions import FileSet, list_committed_files, open_local_git
from bot.repository.reading.working_files import WorkingFiles
from bot.repository.tree import clean_path


class OpenDecisions:
    """A repository's files and its sources, for as long as they are open."""

    def __init__(self, files: FileSet, sources: PersonalSources, work_tree: Path | None = None) -> None:
        self._work_tree = work_tree
        self.files = files
        self.sources = sources

    @cached_property
    def inheritance(self) -> Inheritance:
        return open_inheritance(self.files, self.sources.open_source)

    @cached_property
    def register(self) -> JoinedRegister:
        """Its own records and the inherited ones. Raises Problem for a bad config."""
        return read_joined_register(self.files, self.inheritance)

    @property
    def warnings(self) -> list[str]:
        """A sentence for each source that is missing, or may be out of date."""
        missing = [describe_missing_source(name, cause) for name, cause in self.inheritance.missing.items()]
        return [*missing, *self.sources.notes]

    def find_submodule(self, path: str) -> tuple[Path, str] | None:
        """Find the checked-out submodule that holds a path from the root. Returns its folder, and the path in it."""
        if self._work_tree is None:
            return None
        root = self._work_tree.resolve()
        full = root / path
        for folder in [full, *full.parents]:
            if root in folder.parents and os.path.lexists(folder / ".git"):
                return folder, clean_path(full.relative_to(folder).as_posix())
        return None

    def resolve_path(self, typed: str) -> str:
        """Give the path from the root that a person means. It starts at the working directory, if that is inside."""
        if self._work_tree is None:
            return clean_path(typed)
        root = self._work_tree.resolve()
        start = Path.cwd().resolve()
        if not start.is_relative_to(root):
            start = root
        full = Path(os.path.realpath(start / os.path.expanduser(typed)))
        if not full.is_relative_to(root):
            raise Problem(f"{full} is outside the repository {root}. Name its repository with `--repo`.")
        return clean_path(full.relative_to(root).as_posix())


class LocalRepository(NamedTuple):
    folder: Path
    """A work tree, or a clone that has none."""
    commit: str | None = None
    url: str | None = None
    """What a clone with no work tree was cloned from."""

    @classmethod
    def locate(cls, repo: str | None) -> "LocalRepository":
        """Find the repository at a path, a URL or owner/name, by default the working directory.

        What is no folder is cloned.
        """
        folder = Path(repo or ".").expanduser()
        if not folder.is_dir():
            return _clone_repository(repo or "")
        root = find_work_tree_root(folder)
        if root is None:
            raise Problem(f"{folder.resolve()} is not in a git repository. Name one with `--repo`.")
        return cls(root)

    @contextmanager
    def open_decisions(self, *, offline: bool = False) -> Iterator[OpenDecisions]:
        """Open the files of the commit or, with none, those of the work tree. `offline` refreshes no source."""
        if self.commit is None:
            with open_work_tree(self.folder) as personal, PersonalSources(personal, offline=offline) as sources:
                yield OpenDecisions(WorkingFiles(personal), sources, self.folder)
        else:
            with open_local_git(self.folder) as git, PersonalSources(git, offline=offline, url=self.url) as sources:
                yield OpenDecisions(list_committed_files(git, self.commit), sources)


def _clone_repository(address: str) -> LocalRepository:
    """Clone or update a public repository in the user's cache. Raises Problem for a private one."""
    import asyncio

    from platformdirs import user_cache_path

    from bot.repository.address import parse_repo
    from bot.repository.clones.mirrors import Mirrors
    from bot.repository.failures import AccessDenied
    from bot.repository.git.running import Auth

    repo = parse_repo(address)
    readable = repo.model_copy(update={"url": repo.https_url})
    try:
        snapshot = asyncio.run(Mirrors(user_cache_path("codeplot")).fetch_snapshot(readable, Auth()))
    except AccessDenied:
        raise Problem(f"{repo.name} is private, or does not exist. Clone it, and run this in the clone.") from None
    return LocalRepository(snapshot.mirror, snapshot.commit, readable.url)
