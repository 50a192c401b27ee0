"""Which repository a tool reads. A coding agent often works elsewhere than where it started the server."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from bot.errors import Problem
from bot.register.local import LocalRepository
from bot.repository.reading.personal_git import find_work_tree_root, list_work_trees
from bot.repository.tree import clean_path

_MAX_NAMED_WORK_TREES = 20


class Place(NamedTuple):
    """A file or folder of a repository."""

    repository: LocalRepository
    path: str = ""


class Locator:
    """Finds repositories by the paths that the agent gives, by its roots, by `--repo` and by the working directory."""

    def __init__(self, repo: str | None) -> None:
        self._repo = repo
        self._visited: dict[LocalRepository | None, LocalRepository] = {}
        """For each starting repository, or for none, the work tree in which the agent last named a path."""

    def locate_repository(self, roots: Sequence[Path], folder: str | None) -> LocalRepository:
        """Find the repository of a folder or, with none, the one in which the agent works."""
        return self.locate_path(roots, folder or "")[0].repository

    def locate_path(self, roots: Sequence[Path], path: str) -> list[Place]:
        """Find a path in its own repository and then, if that is a submodule, in the one in which the agent works."""
        start = self._find_start(roots)
        current = self._visited.get(start, start)
        if current and current.commit is not None:
            return [Place(current, clean_path(path))]
        full = Path(os.path.expanduser(path))
        if not full.is_absolute():
            full = _resolve_relative_path(current, clean_path(path))
        full = Path(os.path.realpath(full))
        root = find_work_tree_root(next(folder for folder in [full, *full.parents] if os.path.isdir(folder)))
        if root is None:
            raise Problem(f"{full} is not in a git repository. Give a path in one, or start the server with `--repo`.")
        own = _build_place(root, full)
        is_linked = start is not None and root in list_work_trees(start.folder)
        if current and not is_linked and current.folder in root.parents:
            return [own, _build_place(current.folder, full)]
        if self._repo and not is_linked:
            raise Problem(f"{full} is in another repository than the one that the server's `--repo` names.")
        if is_linked or start is None:
            self._visited[start] = own.repository
        return [own]

    def _find_start(self, roots: Sequence[Path]) -> LocalRepository | None:
        """Find the repository that is read until the agent names a path."""
        offered = list(filter(None, map(find_work_tree_root, roots)))
        if self._repo:
            named = LocalRepository.locate(self._repo)
            if named.commit is not None or named.folder in offered:
                return named
            linked = list_work_trees(named.folder)
            return next((LocalRepository(root) for root in offered if root in linked), named)
        here = find_work_tree_root(Path())
        if offered and here not in offered:
            return LocalRepository(offered[0])
        if here:
            return LocalRepository(here)
        return None


def _resolve_relative_path(repository: LocalRepository | None, path: str) -> Path:
    """Resolve a path from the repository's root or, if it exists only there, from the server's subfolder."""
    nearby = Path(path).absolute()
    if repository is None:
        return nearby
    from_root = repository.folder / path
    if not os.path.lexists(from_root) and os.path.lexists(nearby) and find_work_tree_root(Path()) == repository.folder:
        return nearby
    return from_root


def _build_place(root: Path, full: Path) -> Place:
    return Place(LocalRepository(root), clean_path(Path(os.path.relpath(full, root)).as_posix()))


def describe_work_trees(repository: LocalRepository) -> dict[str, str]:
    """Build the field of an answer that says which work tree was read, if the repository has several."""
    if repository.commit is not None:
        return {}
    others = list_work_trees(repository.folder)[1:]
    if not others:
        return {}
    names = ", ".join(map(str, others[:_MAX_NAMED_WORK_TREES]))
    advice = "If you work in another of its worktrees, call again with an absolute path in that one"
    return {"worktrees": f"This answer is only about {repository.folder}. {advice}: {names}"}
