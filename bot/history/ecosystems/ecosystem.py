"""What an ecosystem has to say about its dependency files."""

from collections.abc import Callable, Iterable
from typing import NamedTuple


class Declared(NamedTuple):
    """The packages that one dependency file names."""

    runtime: Iterable[str] = ()
    development: Iterable[str] = ()
    own: Iterable[str] = ()
    """The packages that the repository makes itself, which are nobody's choice of a dependency."""


Reader = Callable[[str], Declared]
"""Reads a file's text. It raises ValueError if the text is not of the format."""


class Ecosystem(NamedTuple):
    name: str
    readers: dict[str, Reader]
    """The reader for each regular expression, which matches the end of a path from the start of a name."""
    shorten_name: Callable[[str], str] = str
    """Turns a package's full name into the one that people say."""
