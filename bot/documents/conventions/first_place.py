"""Decide whether a repository's first record may go into the folder that the model named."""

import re

from bot.documents.conventions.folders import choose_record_folders, list_folders_up_to_root
from bot.register.folders import RecordFolder, list_record_pages
from bot.repository.tree import Files

DEFAULT_FOLDER = "docs/decisions"

_PLAIN_PATH = re.compile(r"\w[\w.-]{0,60}(?:/\w[\w.-]{0,60}){0,7}")


def tidy_folder_name(name: str | None) -> str:
    """Remove the quotes and slashes that the model may put around a folder's path."""
    return (name or "").strip("`/ ").removeprefix("./")


async def choose_first_folder(tree: Files | None, files: list[str], chosen: str | None, within: str | None) -> str:
    """Choose the model's folder if it is free and a record in it would be found again, or else the default."""
    folder = tidy_folder_name(chosen)
    if not _PLAIN_PATH.fullmatch(folder) or list_record_pages(folder, files):
        return DEFAULT_FOLDER
    if not set(files).isdisjoint(list_folders_up_to_root(folder)):
        return DEFAULT_FOLDER
    # The file does not exist, so only the folder's name can vouch for it, whatever form the record is given later.
    found = await choose_record_folders(tree, [*files, f"{folder}/0001-first.md"], None, within)
    if found[:1] != [RecordFolder(folder)]:
        return DEFAULT_FOLDER
    return folder
