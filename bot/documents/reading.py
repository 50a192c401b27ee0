"""Read files from a tree, which has to be awaited."""

from collections.abc import Iterable
from contextlib import suppress

from bot.errors import Problem
from bot.register.reading import Read, text_or_nothing
from bot.repository.tree import Files


async def fetched(tree: Files, paths: Iterable[str]) -> Read:
    """Fetches some files, and returns a function that reads them without waiting."""
    contents: dict[str, bytes] = {}
    for path in paths:
        with suppress(Problem):
            contents[path] = await tree.read(path)
    return contents.__getitem__


async def read_text(tree: Files, path: str) -> str:
    """A file's text, or nothing if it is missing, binary or too large: one odd file must not stop a document."""
    return text_or_nothing(await fetched(tree, [path]), path)
