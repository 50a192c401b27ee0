"""What it means to read a set of files, whether they are a commit or an edited checkout."""

from collections.abc import Callable, Container, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple, Protocol

from bot.decoding import SOURCE_ENCODINGS, decode
from bot.errors import Problem

MAX_FILE_BYTES = 2 * 1024 * 1024

# macOS leaves these out when it compares file names.
_INVISIBLE = dict.fromkeys([*range(0x200C, 0x2010), *range(0x202A, 0x202F), *range(0x206A, 0x2070), 0xFEFF])


class NoSuchFile(Problem):
    """The path names no file of the tree."""


class Match(NamedTuple):
    """One line of a file, with its number."""

    path: str
    line: int
    text: str


class Search(NamedTuple):
    """What to search a tree for, and how much of the result to show."""

    pattern: str
    """An extended regular expression, or plain text if it is not one."""
    folder: str = ""
    exclude: Sequence[str] = ()
    """Globs, as in .gitignore."""
    context: int = 0
    per_file: int = 20
    """The most matches that one file shows, so that it hides no other."""
    room: int = 20_000
    """Once this many characters are found, further files are only counted."""
    clean: Callable[[str], str] = str
    """Takes secrets out of a whole text, before its lines are matched and shortened."""


class FileMatches(NamedTuple):
    """The matching lines of one file, and the lines around them."""

    path: str
    matches: list[Match]
    context: list[Match]
    omitted_count: int
    """How many of its matches are left out."""


class SearchResults(NamedTuple):
    files: list[FileMatches]
    other_paths: list[str]
    """The other files that match."""


class Files(Protocol):
    """Files that can be listed and read. Paths are always from the repository's root."""

    async def list_files(self) -> list[str]:
        """Lists every file, sorted."""

    async def read(self, path: str) -> bytes:
        """Reads a file. Raises NoSuchFile, or Problem past 2 MB. A symlink is followed only within the tree."""


class Tree(Files, Protocol):
    """Files that can also be searched: a commit or a checkout."""

    async def list_submodules(self) -> list[str]:
        """Lists the folders that are other repositories, sorted. `list_files` has nothing under them."""

    async def search_lines(self, pattern: str, path: str | None = None) -> list[Match]:
        """Finds the first 200 lines that match an extended regular expression, or the plain text if it is not one."""

    async def search_files(self, search: Search) -> SearchResults:
        """Finds the matches file by file, source code first, with an account of what is left out."""


def is_git_name(name: str) -> bool:
    """Whether some file system would take this name for `.git`."""
    return name.translate(_INVISIBLE).lower().rstrip(". ") in (".git", "git~1")


def clean_path(path: str) -> str:
    """Normalises a path inside a repository; the root is the empty string.

    Raises Problem for a path that leaves the repository or enters `.git`.
    """
    if any(character < " " or "\ud800" <= character <= "\udfff" for character in path):
        raise Problem("A path cannot hold control characters.")
    if path.startswith("/"):
        raise Problem(f"`{path}` is an absolute path. Give the path from the repository's root.")
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if ".." in parts:
        raise Problem(f"`{path}` has `..` in it. Give the path from the repository's root.")
    if any(is_git_name(part) for part in parts):
        raise Problem(f"`{path}` is inside `.git`, which cannot be read or changed.")
    return "/".join(parts)


def is_within(path: str, folder: str) -> bool:
    """Whether a clean path is the folder or lies under it, by whole segments."""
    return not folder or path == folder or path.startswith(folder + "/")


def split_repository_prefix(path: str, names: Container[str]) -> tuple[str | None, str]:
    """Splits `@name/path` into the name and the path. Any other path, such as `@types/a.ts`, has None for a name."""
    name, _, rest = path.removeprefix("@").partition("/")
    if path.startswith("@") and name in names:
        return name, rest
    return None, path


def decode_path(path: str) -> str:
    """Decodes a path as its author wrote it, also if it is not UTF-8, so that it can be stored and shown."""
    if path.isascii():
        return path
    return "/".join(_decode_name(name) for name in path.split("/"))


@lru_cache(10_000)
def _decode_name(name: str) -> str:
    data = name.encode(errors="surrogateescape")
    try:
        return data.decode()
    except UnicodeDecodeError:
        legacy = tuple(encoding for encoding in SOURCE_ENCODINGS if not encoding.startswith("utf"))
        return decode(data, legacy) or data.decode(errors="replace")


def find_stored_path(shown: str, paths: Iterable[str]) -> str:
    """Undoes `decode_path` for a file or folder among these paths. Any other path is returned as it is."""
    if shown.isascii():
        return shown
    depth = shown.count("/") + 1
    starts = {"/".join(path.split("/")[:depth]) for path in paths if not path.isascii()}
    if shown in starts:
        return shown
    return min((start for start in starts if decode_path(start) == shown), default=shown)


def build_too_large_error(path: str) -> Problem:
    return Problem(f"`{path}` is larger than 2 MB, the most that can be read. Search it instead.")
