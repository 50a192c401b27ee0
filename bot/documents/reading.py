"""Read files from a tree, which has to be awaited."""

from collections.abc import Iterable
from contextlib import suppress

from bot.errors import Problem
from bot.register.reading import Read, read_text_or_empty
from bot.repository.tree import Files


async def list_files(tree: Files | None) -> list[str]:
    """List a tree's paths. A session with no repository has none."""
    if tree is None:
        return []
    return await tree.list_files()


async def prefetch_files(tree: Files | None, paths: Iterable[str]) -> Read:
    """Fetch some files, and return a function that reads them without waiting."""
    contents: dict[str, bytes] = {}
    if tree is not None:
        for path in paths:
            with suppress(Problem):
                contents[path] = await tree.read(path)
    return contents.__getitem__


async def read_text(tree: Files | None, path: str) -> str:
    """Read a file's text. It is empty for a missing, binary or huge file: one odd file must not stop a document."""
    return read_text_or_empty(await prefetch_files(tree, [path]), path)
