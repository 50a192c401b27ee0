"""The repository that a command without a database reads: a folder as it is on disk, or a commit of any other."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from bot.errors import Problem
from bot.repository.reading.personal_git import find_work_tree_root, open_work_tree
from bot.repository.reading.versions import FileSet, list_committed_files, open_local_git
from bot.repository.reading.working_files import WorkingFiles


class LocalRepository(NamedTuple):
    folder: Path
    """A work tree, or a clone that has none."""
    commit: str | None = None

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
    def open_files(self) -> Iterator[FileSet]:
        """Open the files of the commit or, with none, those of the work tree."""
        if self.commit is None:
            with open_work_tree(self.folder) as personal:
                yield WorkingFiles(personal)
        else:
            with open_local_git(self.folder) as git:
                yield list_committed_files(git, self.commit)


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
    return LocalRepository(snapshot.mirror, snapshot.commit)
