"""Choose among a repository's folders of records, from the session's own folder out to the root."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable

from bot.documents.reading import prefetch_files
from bot.register.filenames import get_record_folder, get_record_stem, is_front_page, is_template, parse_record_number
from bot.register.folders import (
    RecordFolder,
    find_configured_folders,
    find_folders_by_content,
    find_folders_by_name,
    find_look_alike_folders,
    list_files_to_inspect,
    list_record_pages,
    resolve_folder_setting,
)
from bot.register.reading import Read
from bot.repository.tree import Files

_SHARED = re.compile(
    r"\.|[^/]*(?:\bdoc(?:s|umentation)?\b|architect|site\b|wiki|handbook)|(?:design|adrs?|decisions?)/", re.IGNORECASE
)


def list_folders_up_to_root(within: str | None) -> list[str]:
    """List a folder, each folder above it, and the root."""
    parts = within.split("/") if within else []
    return ["/".join(parts[:depth]) for depth in range(len(parts), -1, -1)]


def list_paths_below(level: str, files: Iterable[str]) -> list[str]:
    """List the files under a folder, by their paths from it."""
    prefix = f"{level}/" if level else ""
    return [path.removeprefix(prefix) for path in files if path.startswith(prefix)]


async def list_folder_choices(tree: Files | None, files: list[str]) -> list[str]:
    """List every folder of records, without its categories: a monorepo's, each group's, and that of proposals."""
    read = await prefetch_files(tree, list_files_to_inspect(files))
    named = find_folders_by_name(files)
    look_alikes = find_look_alike_folders(files, read)
    ready = {posixpath.dirname(path) for path in files if is_template(path) or is_front_page(path)}
    found = {folder for folder, records in named.items() if (records or folder in ready) and folder not in look_alikes}
    found = _drop_inner_folders(found - {""})
    by_content = Counter(
        {folder: count for folder, count in find_folders_by_content(files, read).items() if folder not in named}
    )
    return sorted(found | (_drop_inner_folders({*found, *_merge_categories(by_content, files)} - {""})))


def _drop_inner_folders(folders: set[str]) -> set[str]:
    return {folder for folder in folders if folders.isdisjoint(list_folders_up_to_root(folder)[1:])}


def list_categories(folder: str, records: list[str]) -> list[str]:
    """List the folders below `folder` that hold records, but for the directory that a record has to itself."""
    own = {
        posixpath.dirname(path)
        for path in records
        if get_record_stem(path) == posixpath.basename(posixpath.dirname(path))
    }
    below = {get_record_folder(path) for path in records} - {folder}
    return sorted(name.removeprefix(f"{folder}/") for name in below if own.isdisjoint(list_folders_up_to_root(name)))


async def choose_record_folders(
    tree: Files | None, files: list[str], setting: str | None, within: str | None
) -> list[RecordFolder]:
    """Choose the folder for a new record, and list after it the folders whose records also bear on it."""
    read = await prefetch_files(tree, list_files_to_inspect(files))
    configured = find_configured_folders(
        [path for path in files if posixpath.dirname(path) in list_folders_up_to_root(within)], read
    )
    found = [resolve_folder_setting("", setting)]
    for level in list_folders_up_to_root(within):
        if level in configured:
            found.append(configured[level].folder)
        else:
            found.append(_find_existing_folder(level, files, read, is_own=level == (within or "")))
    by_folder = {home.folder: home for home in configured.values()}
    return [by_folder.get(folder, RecordFolder(folder)) for folder in dict.fromkeys(found) if folder is not None]


def _find_existing_folder(level: str, files: list[str], read: Read, *, is_own: bool) -> str | None:
    """Find the folder of records that serves `level`. `is_own` says that the session was started on that level."""
    paths = list_paths_below(level, files)

    def read_below(path: str) -> bytes:
        return read(posixpath.join(level, path))

    records = find_folders_by_name(paths)
    for folder in find_look_alike_folders(paths, read_below):
        records.pop(folder, None)
    if not records:
        records = find_folders_by_content(paths, read_below)
        records = _merge_categories(records, paths)
    # Seen from a package, a folder deep in some other part of the repository is another package's.
    folders = [folder for folder in records if is_own or serves_whole_level(folder)]
    if not folders:
        return None
    # In a monorepo, the folder nearest the top is the one for the whole project.
    best = min(folders, key=lambda folder: (not records[folder], max(folder.count("/"), 1), -records[folder], folder))
    return posixpath.join(level, best).rstrip("/")


def serves_whole_level(path: str) -> bool:
    """Whether a path lies at the top or in the documentation, and so belongs to no one package."""
    return "/" not in path or bool(_SHARED.match(path))


def _merge_categories(records: Counter[str], paths: list[str]) -> Counter[str]:
    """Count folders that stand side by side and share one numbering as categories of the folder above them."""
    parents = Counter(map(posixpath.dirname, records))
    merged: Counter[str] = Counter()
    for folder, count in records.items():
        parent = posixpath.dirname(folder)
        if parent and parents[parent] > 1 and _has_one_numbering(parent, paths):
            merged[parent] += count
        else:
            merged[folder] += count
    return merged


def _has_one_numbering(folder: str, paths: list[str]) -> bool:
    numbers = [number for path in list_record_pages(folder, paths) if (number := parse_record_number(path))]
    return len(set(numbers)) == len(numbers) > 0
