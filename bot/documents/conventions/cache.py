"""Learn a repository's convention off the event loop, and once for the same commit and arguments."""

import asyncio
from collections.abc import Callable, Collection, Coroutine
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from async_lru import alru_cache

from bot.heavy_jobs import run_on_heavy_thread, wait_for_loop
from bot.repository.reading.snapshot import Snapshot
from bot.repository.tree import Files

P = ParamSpec("P")
T = TypeVar("T")
Learner = Callable[Concatenate[Files | None, P], Coroutine[Any, Any, T]]


class _FilesOnLoop:
    """Lets another thread's loop read a tree that belongs to this one."""

    def __init__(self, tree: Files) -> None:
        self._tree = tree
        self._loop = asyncio.get_running_loop()

    async def list_files(self) -> list[str]:
        return wait_for_loop(self._tree.list_files(), self._loop)

    async def read(self, path: str) -> bytes:
        return wait_for_loop(self._tree.read(path), self._loop)


def run_as_heavy_job(learn: Learner[P, T]) -> Learner[P, T]:
    """Make a function of a tree run on a heavy thread. Its result for a commit is kept, and must not be changed."""

    async def learn_on_thread(tree: Files, *args: Any, **kwargs: Any) -> T:
        files = _FilesOnLoop(tree)
        return await run_on_heavy_thread(lambda: asyncio.run(learn(files, *args, **kwargs)))

    learn_once = alru_cache(maxsize=16)(learn_on_thread)

    @wraps(learn)
    async def learn_off_loop(tree: Files | None, /, *args: P.args, **kwargs: P.kwargs) -> T:
        if tree is None:
            return await learn(tree, *args, **kwargs)
        if isinstance(tree, Snapshot):
            return await learn_once(tree, *args, **{name: _make_hashable(value) for name, value in kwargs.items()})
        return await learn_on_thread(tree, *args, **kwargs)

    return learn_off_loop


def _make_hashable(value: object) -> object:
    if isinstance(value, Collection) and not isinstance(value, str):
        return tuple(value)
    return value
