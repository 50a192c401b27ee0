"""What a repository only points to: submodules, and files kept in Git LFS. Neither is fetched."""

import posixpath
import re
from collections.abc import Iterable
from contextlib import suppress

from bot.errors import Problem
from bot.repository.tree import Tree, is_within

_POINTER_START = r"^version https://git-lfs\.github\.com/spec/v1"
_POINTER = re.compile(rf"{_POINTER_START}\r?\n(?:.*\n)*?oid sha256:\w+\r?\nsize (\d{{1,20}})\s*\Z".encode())
_MAX_POINTER_BYTES = 1024


def refuse_submodule(path: str, submodules: Iterable[str]) -> None:
    """Raises Problem if the path is one of the submodules, or lies under one."""
    for submodule in submodules:
        if is_within(path, submodule):
            raise Problem(f"`{submodule}` is a submodule: another repository, whose files are not fetched.")


def refuse_lfs_pointer(path: str, data: bytes) -> None:
    """Raises Problem if a file's bytes are only a pointer to content in Git LFS."""
    if len(data) < _MAX_POINTER_BYTES and (pointer := _POINTER.match(data)):
        raise Problem(f"`{path}` is kept in Git LFS, and its content ({int(pointer[1]):,} bytes) is not fetched.")


async def find_lfs_files(tree: Tree, files: Iterable[str], folder: str) -> list[str]:
    """Lists the LFS files under a folder, as many as a search finds. Only a repository that uses LFS is searched."""
    with suppress(Problem):
        for path in files:
            parent, name = posixpath.split(path)
            applies = name == ".gitattributes" and (is_within(folder, parent) or is_within(parent, folder))
            if applies and b"filter=lfs" in await tree.read(path):
                return [match.path for match in await tree.search_lines(_POINTER_START, folder) if match.line == 1]
    return []
