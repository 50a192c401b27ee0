"""The registers of the commits that the server has read lately. A commit never changes, so none is read twice."""

import asyncio
from pathlib import Path

from async_lru import alru_cache

from bot.errors import Problem
from bot.heavy_jobs import run_in_process, run_on_heavy_thread, wait_for_loop
from bot.register.markups import SUFFIXES
from bot.register.register import Register, read_commit_register
from bot.repository.git import objects
from bot.repository.reading.snapshot import Snapshot
from bot.repository.tree import Files

_MAX_PAGES_ON_A_THREAD = 100
"""Fewer pages than this are read sooner than a process starts."""


async def load_register(tree: Files, folder_setting: str | None = None) -> Register:
    """Read the records of a tree. A commit's are cached. Any other tree may change, so it is read each time."""
    if not isinstance(tree, Snapshot):
        return await run_on_heavy_thread(Register.read, _AwaitedFiles(tree, await tree.list_files()), folder_setting)
    if not tree.commit:
        return Register([], {})
    return await _load_commit_register(tree.use_mirror(), tree.commit, folder_setting)


class _AwaitedFiles:
    """Lets another thread read a tree whose files have to be awaited on this loop."""

    def __init__(self, tree: Files, paths: list[str]) -> None:
        self._tree = tree
        self._loop = asyncio.get_running_loop()
        self.paths = dict.fromkeys(paths).keys()

    def has(self, path: str) -> bool:
        return path in self.paths

    def read(self, path: str) -> bytes | None:
        try:
            return wait_for_loop(self._tree.read(path), self._loop)
        except Problem:
            return None


@alru_cache(maxsize=16)
async def _load_commit_register(mirror: Path, commit: str, folder_setting: str | None) -> Register:
    pages = sum(path.endswith(SUFFIXES) for path in await objects.read_entries(mirror, commit))
    if pages > _MAX_PAGES_ON_A_THREAD:
        return await run_in_process(read_commit_register, mirror, commit, folder_setting)
    return await run_on_heavy_thread(read_commit_register, mirror, commit, folder_setting)
