"""Decide whether a record may go into the folder that the model named."""

import re

from bot.documents.conventions.folders import choose_record_folders, list_folders_up_to_root
from bot.documents.reading import read_text
from bot.register.filenames import get_record_folder, is_template
from bot.register.folders import (
    RecordFolder,
    holds_instructions,
    is_foreign,
    is_like_record,
    is_named_like_prd,
    list_record_pages,
)
from bot.register.outline import Outline
from bot.repository.tree import Files

DEFAULT_FOLDER = "docs/decisions"

_SAMPLED_PAGES = 20
_PLAIN_PATH = re.compile(r"\w[\w.-]{0,60}(?:/\w[\w.-]{0,60}){0,7}")


def tidy_folder_name(name: str | None) -> str:
    """Remove the quotes and slashes that the model may put around a folder's path."""
    return (name or "").strip("`/ ").removeprefix("./")


async def find_chosen_folder(tree: Files | None, files: list[str], chosen: str, choices: list[str]) -> str | None:
    """Find the existing folder of records that the model named, or whose category it named. None if there is none."""
    if chosen in choices:
        return chosen
    if not _is_usable_name(chosen):
        return None
    pages = list_record_pages(chosen, files)
    for above in list_folders_up_to_root(chosen):
        if above in choices and pages:
            return above
    if await _holds_records(tree, chosen, pages) or await _holds_template(tree, chosen, files):
        return chosen
    return None


async def choose_first_folder(tree: Files | None, files: list[str], folder: str, within: str | None) -> str:
    """Choose the model's folder if it is free and would be found again. Or else the default."""
    if not _is_usable_name(folder) or list_record_pages(folder, files):
        return DEFAULT_FOLDER
    if not set(files).isdisjoint(list_folders_up_to_root(folder)):
        return DEFAULT_FOLDER
    # The file does not exist, so only the folder's name can vouch for it, whatever form the record is given later.
    found = await choose_record_folders(tree, [*files, f"{folder}/0001-first.md"], None, within)
    if found[:1] != [RecordFolder(folder)]:
        return DEFAULT_FOLDER
    return folder


def _is_usable_name(folder: str) -> bool:
    return bool(_PLAIN_PATH.fullmatch(folder)) and not is_named_like_prd(folder)


async def _holds_template(tree: Files | None, folder: str, files: list[str]) -> bool:
    """Whether a folder has the template of a record. That of an issue or of a blog post lacks its sections."""
    if holds_instructions(folder) or is_foreign(f"{folder}/"):
        return False
    for path in files:
        if get_record_folder(path) == folder and is_template(path):
            outline = Outline(await read_text(tree, path), path)
            if any(map(outline.find_section, ("decision", "alternatives", "options", "consequences"))):
                return True
    return False


async def _holds_records(tree: Files | None, folder: str, pages: list[str]) -> bool:
    """Whether at least half of the pages right in a folder read like the team's records."""
    samples = [path for path in pages if get_record_folder(path) == folder and not is_foreign(path)][-_SAMPLED_PAGES:]
    alike = [path for path in samples if is_like_record(Outline(await read_text(tree, path), path))]
    return bool(alike) and len(alike) * 2 >= len(samples)
