"""Sources that are already on this machine as commits, in a form that can be a cache's key or go to another process."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

from bot.errors import Problem
from bot.register.inheritance.config import Source
from bot.register.inheritance.sources import OpenSource
from bot.repository.reading.versions import FileSet, list_committed_files, open_local_git


class StoredSource(NamedTuple):
    address: str
    """The `Source.address` that it stands for."""
    git_dir: Path
    commit: str


class StoredSources(NamedTuple):
    """What a reader may see of a repository's sources. A source that is not among them is missing."""

    repo_names: tuple[str, ...] = ()
    """The repository's own `owner/name`, which a guard's `repos` is matched against."""
    copies: tuple[StoredSource, ...] = ()
    base_copies: tuple[StoredSource, ...] = ()
    """For a check, those that the base has at another commit, as it may a submodule."""


NO_SOURCES = StoredSources()


@contextmanager
def open_stored_sources(sources: StoredSources) -> Iterator[tuple[OpenSource, OpenSource]]:
    """Yield the functions that open a source after a change, and before it."""
    copies = {copy.address: copy for copy in sources.copies}
    base_copies = copies | {copy.address: copy for copy in sources.base_copies}
    with ExitStack() as stack:

        @cache
        def open_copy(copy: StoredSource | None) -> FileSet:
            if copy is None:
                raise Problem("It does not exist, or may not be read from here.")
            return list_committed_files(stack.enter_context(open_local_git(copy.git_dir)), copy.commit)

        def open_source(source: Source) -> FileSet:
            return open_copy(copies.get(source.address))

        def open_base_source(source: Source) -> FileSet:
            return open_copy(base_copies.get(source.address))

        yield open_source, open_base_source
