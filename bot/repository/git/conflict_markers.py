"""Merging two trees as `git merge` would in a work tree: what conflicts is left between markers."""

import re
from dataclasses import dataclass
from pathlib import Path

from bot.repository.git import objects
from bot.repository.git.merging import REGULAR_FILE_MODES, find_renames, merge_trees, merge_with_markers
from bot.repository.git.objects import TreeEntry

_MARKER = re.compile(rb"(?m)^(?:<{7} ours|>{7} theirs)\r?$")


@dataclass(frozen=True)
class MergedTree:
    tree: str
    conflicts: list[str]
    """Each has markers or, where it is no text or one side deleted it, our version."""


async def merge_marking_conflicts(git_dir: Path, old: str, theirs: str, ours: str) -> MergedTree:
    """Merges our changes since `old` into their tree, and leaves each conflict between markers."""
    moved = await find_renames(git_dir, old, theirs)
    merged = await merge_trees(git_dir, old, theirs, ours, moved)
    changes = dict(merged.changes)
    if merged.conflicts:
        before = await objects.read_entries(git_dir, old)
        their_files = await objects.read_entries(git_dir, theirs)
        our_files = await objects.read_entries(git_dir, ours)
        old_paths = {new: path for path, new in moved.items()}
        for path in merged.conflicts:
            old_path = old_paths.get(path, path)
            changes[path] = await _merge_file_with_markers(
                git_dir, before.get(old_path), their_files.get(path), our_files.get(old_path)
            )
    return MergedTree(await objects.apply_changes(git_dir, theirs, changes), sorted(set(merged.conflicts)))


async def find_conflicts(git_dir: Path, old: str, theirs: str, ours: str) -> list[str]:
    """Lists the paths that would conflict if our changes since `old` were merged into their tree."""
    return (await merge_trees(git_dir, old, theirs, ours, await find_renames(git_dir, old, theirs))).conflicts


def has_conflict_markers(data: bytes) -> bool:
    return bool(_MARKER.search(data))


async def _merge_file_with_markers(
    git_dir: Path, old: TreeEntry | None, theirs: TreeEntry | None, ours: TreeEntry | None
) -> TreeEntry | None:
    """Merges one file with its conflicts between markers. Where that cannot be done, returns our version."""
    if not (theirs and ours and theirs.mode in REGULAR_FILE_MODES and ours.mode in REGULAR_FILE_MODES):
        return ours
    old_text = b""
    if old:
        old_text = await objects.read_blob(git_dir, old.blob)
    their_text = await objects.read_blob(git_dir, theirs.blob)
    our_text = await objects.read_blob(git_dir, ours.blob)
    text = await merge_with_markers(old_text, their_text, our_text)
    if text is None:
        return ours
    [blob] = await objects.store_blobs(git_dir, [text])
    return TreeEntry(ours.mode, blob)
