"""Looking at a person's own working directory without running anything that its configuration names."""

import asyncio
import os
from pathlib import Path

from bot.repository.clones.checkout_files import Worktree
from bot.repository.git.running import run_git
from bot.repository.reading.versions import find_work_tree_root, open_local_git
from bot.repository.tree import clean_path


class WorkingTree:
    """The files as they are on disk now, committed or not, less those that git ignores."""

    def __init__(self, root: Path) -> None:
        self._disk = Worktree(root, "sha1")

    async def list_files(self) -> list[str]:
        root = self._disk.root
        listed = await run_git("ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=root)
        names = set(filter(None, os.fsdecode(listed.output).split("\0")))
        return await asyncio.to_thread(sorted, (name for name in names if os.path.isfile(root / name)))

    async def read(self, path: str) -> bytes:
        return await asyncio.to_thread(self._disk.read, clean_path(path))


async def find_repo_root(path: Path | str) -> Path | None:
    """Finds the root of the work tree that holds this folder, if one does."""
    return await asyncio.to_thread(find_work_tree_root, Path(path))


async def has_uncommitted_changes(path: Path | str) -> bool:
    def has_changes() -> bool:
        with open_local_git(Path(path)) as git:
            git.switch_off_filters()
            return bool(git.try_command("status", "--porcelain", "--ignore-submodules=all", "--no-renames"))

    return os.path.isdir(path) and await asyncio.to_thread(has_changes)
