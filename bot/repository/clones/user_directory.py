"""Looking at a person's own working directory without running anything that its configuration names."""

import asyncio
import os
from pathlib import Path

from bot.repository.clones.checkout_files import Worktree
from bot.repository.reading.personal_git import find_work_tree_root, open_work_tree
from bot.repository.reading.working_files import WorkingFiles
from bot.repository.tree import clean_path


class WorkingTree:
    """`WorkingFiles` for callers on an event loop, less those that a sparse checkout keeps off the disk."""

    def __init__(self, root: Path) -> None:
        self._disk = Worktree(root, "sha1")

    async def list_files(self) -> list[str]:
        def list_on_disk() -> list[str]:
            with open_work_tree(self._disk.root) as git:
                return sorted(path for path in WorkingFiles(git).paths if os.path.isfile(git.folder / path))

        return await asyncio.to_thread(list_on_disk)

    async def read(self, path: str) -> bytes:
        return await asyncio.to_thread(self._disk.read, clean_path(path))


async def find_repo_root(path: Path | str) -> Path | None:
    """Finds the root of the work tree that holds this folder, if one does."""
    return await asyncio.to_thread(find_work_tree_root, Path(path))


async def has_uncommitted_changes(path: Path | str) -> bool:
    def has_changes() -> bool:
        with open_work_tree(Path(path)) as git:
            git.switch_off_filters()
            return bool(git.try_command("status", "--porcelain", "--ignore-submodules=all", "--no-renames"))

    return await find_repo_root(path) is not None and await asyncio.to_thread(has_changes)
