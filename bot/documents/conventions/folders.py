"""Choose among a repository's folders of records, from the session's own folder out to the root."""

import posixpath
import re
from collections.abc import Iterable

from bot.documents.reading import fetched
from bot.register.folders import Home, clues, configured_folders, confirmed_folders, named_folders, named_in
from bot.register.reading import Read
from bot.repository.tree import Files

_SHARED = re.compile(
    r"\.|[^/]*(?:\bdoc(?:s|umentation)?\b|architect|site\b|wiki|handbook)|(?:design|adrs?|decisions?)/", re.IGNORECASE
)


def levels(within: str | None) -> list[str]:
    """List a folder, each folder above it, and the root."""
    parts = within.split("/") if within else []
    return ["/".join(parts[:depth]) for depth in range(len(parts), -1, -1)]


def below(level: str, files: Iterable[str]) -> list[str]:
    """List the files under a folder, by their paths from it."""
    prefix = f"{level}/" if level else ""
    return [path.removeprefix(prefix) for path in files if path.startswith(prefix)]


async def homes(tree: Files | None, files: list[str], setting: str | None, within: str | None) -> list[Home]:
    """Choose the folder for a new record, and list after it the folders whose records also bear on it."""
    read = await fetched(tree, clues(files))
    configured = configured_folders([path for path in files if posixpath.dirname(path) in levels(within)], read)
    found = [named_in("", setting)]
    for level in levels(within):
        if level in configured:
            found.append(configured[level].folder)
        else:
            found.append(_find_existing_folder(level, files, read, is_own=level == (within or "")))
    by_folder = {home.folder: home for home in configured.values()}
    return [by_folder.get(folder, Home(folder)) for folder in dict.fromkeys(found) if folder is not None]


def _find_existing_folder(level: str, files: list[str], read: Read, *, is_own: bool) -> str | None:
    """Find the folder of records that serves `level`. `is_own` says that the session was started on that level."""
    paths = below(level, files)
    records = named_folders(paths)
    if not records:
        records = confirmed_folders(paths, lambda path: read(posixpath.join(level, path)))
    # Seen from a package, a folder deep in some other part of the repository is another package's.
    folders = [folder for folder in records if is_own or "/" not in folder or _SHARED.match(folder)]
    if not folders:
        return None
    # In a monorepo, the folder nearest the top is the one for the whole project.
    best = min(folders, key=lambda folder: (not records[folder], max(folder.count("/"), 1), -records[folder], folder))
    return posixpath.join(level, best).rstrip("/")
