"""Decide whether a repository's first record may go into the folder that the model named."""

import re

from bot.documents.conventions.folders import choose_record_folders, list_folders_up_to_root
from bot.documents.reading import read_text
from bot.register.filenames import get_record_folder
from bot.register.folders import RecordFolder, is_foreign, is_like_record, is_named_like_prd, list_record_pages
from bot.register.outline import Outline
from bot.repository.tree import Files

DEFAULT_FOLDER = "docs/decisions"

_SAMPLED_PAGES = 20
_PLAIN_PATH = re.compile(r"\w[\w.-]{0,60}(?:/\w[\w.-]{0,60}){0,7}")


def tidy_folder_name(name: str | None) -> str:
    """Remove the quotes and slashes that the model may put around a folder's path."""
    return (name or "").strip("`/ ").removeprefix("./")


async def choose_first_folder(tree: Files | None, files: list[str], chosen: str | None, within: str | None) -> str:
    """Choose the model's folder if it holds records, or is free and would be found again. Or else the default."""
    folder = tidy_folder_name(chosen)
    if not _PLAIN_PATH.fullmatch(folder) or is_named_like_prd(folder):
        return DEFAULT_FOLDER
    if pages := list_record_pages(folder, files):
        if await _holds_records(tree, folder, pages):
            return folder
        return DEFAULT_FOLDER
    if not set(files).isdisjoint(list_folders_up_to_root(folder)):
        return DEFAULT_FOLDER
    # The file does not exist, so only the folder's name can vouch for it, whatever form the record is given later.
    found = await choose_record_folders(tree, [*files, f"{folder}/0001-first.md"], None, within)
    if found[:1] != [RecordFolder(folder)]:
        return DEFAULT_FOLDER
    return folder


async def _holds_records(tree: Files | None, folder: str, pages: list[str]) -> bool:
    """Whether at least half of the pages right in a folder read like the team's records."""
    samples = [path for path in pages if get_record_folder(path) == folder and not is_foreign(path)][-_SAMPLED_PAGES:]
    alike = [path for path in samples if is_like_record(Outline(await read_text(tree, path), path))]
    return bool(alike) and len(alike) * 2 >= len(samples)
