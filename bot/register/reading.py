"""Read a record's text through a function that the caller supplies."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from bot.decoding import decode
from bot.errors import Problem

if TYPE_CHECKING:
    from bot.repository.reading.versions import FileSet

MAX_RECORD_BYTES = 1024 * 1024

Read = Callable[[str], bytes]
"""Gives a file's bytes from its path. It may raise OSError, KeyError or Problem."""


def build_reader(version: "FileSet") -> Read:
    """Build a function that reads a version's files, and raises Problem for one that it cannot."""

    def read(path: str) -> bytes:
        data = version.read(path)
        if data is None:
            raise Problem(f"`{path}` is too large to read, or is no ordinary file.")
        return data

    return read


def read_record_text(read: Read, path: str) -> str:
    """Read a file's text. Raises Problem if it is missing, binary or past the limit."""
    try:
        data = read(path)
    except (OSError, KeyError) as error:
        raise Problem(f"`{path}` could not be read.") from error
    if len(data) > MAX_RECORD_BYTES:
        raise Problem(f"`{path}` is larger than 1 MB, the most that a record may be.")
    text = decode(data)
    if text is None:
        raise Problem(f"`{path}` is not a text file.")
    return text


def read_text_or_empty(read: Read, path: str) -> str:
    """Read a file's text, which is empty if the file is missing, binary or past the limit."""
    try:
        return read_record_text(read, path)
    except Problem:
        return ""
