"""Follow a published record by its name, whether it is a file or an entry of a one-file log."""

from pathlib import Path
from typing import NamedTuple

from bot.decoding import decode
from bot.documents.conventions.log_form import name_claimed_entries
from bot.documents.conventions.series import has_same_number
from bot.documents.reading import read_text
from bot.heavy_jobs import run_on_heavy_thread
from bot.register.entry import RecordEntry
from bot.register.layout_records import extract_entry_text, parse_log_entries
from bot.register.layouts.one_file_log import is_main_log
from bot.register.names import find_by_anchor, parse_anchor_number, split_record_name
from bot.repository.clones.mirrors import Mirrors
from bot.repository.git.objects import TreeEntry, read_blob, read_entries
from bot.repository.git.running import Auth
from bot.repository.pull_requests.branches import Branch
from bot.repository.pull_requests.proposed_paths import (
    find_paths_in_pull_requests,
    find_paths_on_other_branches,
    find_proposed_lines,
)
from bot.repository.tree import Files


class RecordText(NamedTuple):
    path: str
    """The record's name: its path, or `path#anchor`."""
    text: str


async def read_current_record(branch: Branch, name: str, tree: str | None = None) -> RecordText:
    """Read a published record under the name that it has now: in a tree, by default the branch's own."""
    path, anchor = split_record_name(name)
    path = branch.find_current_path(path)
    git_dir = branch.start.use_mirror()
    text = await read_file_text(git_dir, (await read_entries(git_dir, tree or branch.current.commit)).get(path))
    if anchor is None:
        return RecordText(path, text)
    entries = await run_on_heavy_thread(parse_log_entries, path, text)
    entry = find_by_anchor(entries, anchor) or await _find_retitled(branch, path, anchor, entries)
    if entry is None:
        return RecordText(f"{path}#{anchor}", "")
    return RecordText(entry.name, extract_entry_text(entry, text))


async def find_current_name(branch: Branch, name: str) -> str:
    """Find what a published record is called now, since people may have renamed its file or changed its title."""
    if split_record_name(name)[1] is None:
        return branch.find_current_path(name)
    return (await read_current_record(branch, name)).path


async def _find_retitled(branch: Branch, path: str, anchor: str, entries: list[RecordEntry]) -> RecordEntry | None:
    """Find the one entry that the branch adds or, once it is merged, the one that has the record's number."""
    if branch.is_merged:
        found = [entry for entry in entries if entry.number is not None and entry.number == parse_anchor_number(anchor)]
    else:
        git_dir = branch.start.use_mirror()
        known: set[str | None] = set()
        for commit in {branch.fork, branch.start.commit}:
            text = await read_file_text(git_dir, (await read_entries(git_dir, commit)).get(path))
            known.update(entry.anchor for entry in await run_on_heavy_thread(parse_log_entries, path, text))
        found = [entry for entry in entries if entry.anchor not in known]
    if len(found) != 1:
        return None
    return found[0]


async def read_file_text(git_dir: Path, entry: TreeEntry | None) -> str:
    """Read the text of a tree's file. It is empty if there is no such file."""
    if entry is None:
        return ""
    return decode(await read_blob(git_dir, entry.blob)) or ""


async def find_number_clash(name: str, base: Files) -> str | None:
    """Name the record in the base that has the same number as a published one, if there is one."""
    path, anchor = split_record_name(name)
    if anchor is None:
        return next((other for other in await base.list_files() if has_same_number(path, other)), None)
    entries = await run_on_heavy_thread(parse_log_entries, path, await read_text(base, path))
    number = parse_anchor_number(anchor)
    if number is None or find_by_anchor(entries, anchor):
        return None
    return next((entry.name for entry in entries if entry.number == number), None)


async def find_taken_names(mirrors: Mirrors, branch: Branch, auth: Auth) -> set[str]:
    """Find the paths, and the entries of logs, that other branches and pull requests are about to add."""
    in_pulls = await find_paths_in_pull_requests(branch, auth)
    paths = (await find_paths_on_other_branches(mirrors, branch, auth)).union(*in_pulls.values())
    taken = set(paths)
    for path in filter(is_main_log, paths):
        pulls = [number for number, changed in in_pulls.items() if path in changed]
        taken |= name_claimed_entries(path, await find_proposed_lines(mirrors, branch, auth, path, pulls))
    return taken
