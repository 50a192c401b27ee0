"""Three-way merges of texts and of trees, by git's own `merge-file`. They need no work tree."""

import asyncio
import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from bot.repository.disk import make_scratch_folder
from bot.repository.git import objects
from bot.repository.git.objects import TreeEntry
from bot.repository.git.running import read_git_output, run_git
from bot.repository.processes import ProgramResult

_PROSE_ENDINGS = (".md", ".markdown", ".mdx", ".rst", ".adoc", ".asciidoc", ".txt")
_BETWEEN_SENTENCES = re.compile(rb"(?<=[.!?]) +|\r?\n|(?<=\xe3\x80\x82)")  # The last is the ideographic full stop.
REGULAR_FILE_MODES = (objects.FILE, objects.EXECUTABLE)
_MAX_CONFLICTS = 127
"""`git merge-file` exits with their number, up to this. A higher code is a failure."""


async def merge_text(old: bytes, theirs: bytes, ours: bytes, *, prose: bool, ours_wins: bool = False) -> bytes | None:
    """Merges both sides' changes to `old`, or returns None if they conflict. `ours_wins` takes our side of a conflict.

    A paragraph is often one line, so prose that conflicts by lines is merged again by sentences.
    """
    if not prose:
        return await _merge_lines(old, theirs, ours, ours_wins)
    merged = await _merge_lines(old, theirs, ours, ours_wins=False)
    if merged is not None:
        return merged
    sentences = await _merge_lines(
        _split_into_hex_sentences(old), _split_into_hex_sentences(theirs), _split_into_hex_sentences(ours), ours_wins
    )
    if sentences is None:
        return None
    return bytes.fromhex(sentences.decode())


def _split_into_hex_sentences(text: bytes) -> bytes:
    """Puts each sentence, and each gap between two, on a line of its own. They are in hex, which is easy to undo."""
    cuts = {0, len(text)}
    for gap in _BETWEEN_SENTENCES.finditer(text):
        cuts.update(gap.span())
    return "".join(f"{text[start:end].hex()}\n" for start, end in pairwise(sorted(cuts))).encode()


async def merge_with_markers(old: bytes, theirs: bytes, ours: bytes) -> bytes | None:
    """Merges both sides' changes, with each conflict between markers. Returns None for binary files."""
    finished = await _run_merge(old, theirs, ours, [])
    if 0 <= finished.code <= _MAX_CONFLICTS:
        return finished.output
    return None


async def _merge_lines(old: bytes, theirs: bytes, ours: bytes, ours_wins: bool) -> bytes | None:
    options = []
    if ours_wins:
        options.append("--ours")
    finished = await _run_merge(old, theirs, ours, options)
    if finished.code != 0:
        return None
    return finished.output


async def _run_merge(old: bytes, theirs: bytes, ours: bytes, options: list[str]) -> ProgramResult:
    async with make_scratch_folder() as folder:
        for name, content in {"ours": ours, "old": old, "theirs": theirs}.items():
            await asyncio.to_thread((folder / name).write_bytes, content)
        return await run_git("merge-file", "--stdout", *options, "ours", "old", "theirs", cwd=folder)


async def find_renames(git_dir: Path, old: str, new: str, similarity: int = 50) -> dict[str, str]:
    """Maps the old path of each file that has moved between two trees to its new one. `similarity` is in percent."""
    options = ["-r", "-z", "--name-status", "--diff-filter=R", f"-M{similarity}%"]
    fields = os.fsdecode(await read_git_output(git_dir, "diff-tree", *options, old, new)).split("\0")
    return dict(zip(fields[1::3], fields[2::3], strict=False))


@dataclass(frozen=True)
class AnsweredEdits:
    """People's edits that our side was written in answer to: these paths, as they were in this commit."""

    commit: str
    paths: Collection[str]


@dataclass
class TreeMerge:
    changes: dict[str, TreeEntry | None] = field(default_factory=dict)
    """What turns their tree into the result."""
    conflicts: list[str] = field(default_factory=list)


async def merge_trees(
    git_dir: Path,
    old: str,
    theirs: str,
    ours: str,
    moved: Mapping[str, str],
    answered_edits: AnsweredEdits | None = None,
) -> TreeMerge:
    """Carries our changes since `old` over to their tree. `moved` has the files that they have renamed."""
    before = await objects.read_entries(git_dir, old)
    now = await objects.read_entries(git_dir, theirs)
    after = await objects.read_entries(git_dir, ours)
    answered = {}
    if answered_edits and await objects.find_object_id(
        git_dir, f"{answered_edits.commit}^{{commit}}"
    ):  # A rebase may have dropped it.
        seen = await objects.read_entries(git_dir, answered_edits.commit)
        answered = {path: seen.get(path) for path in answered_edits.paths}
    we_moved = await find_renames(git_dir, old, ours, similarity=30)
    we_moved |= {path: new for path, new in moved.items() if path not in after and new in after}
    merged = TreeMerge()
    for path in await objects.compare_trees(git_dir, old, ours):
        if path in we_moved.values():
            continue  # It is taken with its old path.
        their_path = moved.get(path, path)
        target = we_moved.get(path, their_path)
        sides = _Sides(before.get(path), now.get(their_path), after.get(we_moved.get(path, path)))
        if their_path in answered:
            sides = await _start_from_answered_edit(git_dir, target, sides, answered[their_path])
        file = await _merge_file(git_dir, target, sides)
        is_taken = target != their_path and now.get(target) not in (None, file.entry)
        if file.has_conflict or is_taken:
            merged.conflicts.append(their_path)
            continue
        merged.changes[their_path] = None
        merged.changes[target] = file.entry
    merged.conflicts += _find_blocked_paths(merged.changes, now)
    return merged


@dataclass(frozen=True)
class _Sides:
    """The three versions of one file in a merge. None means that the file is absent."""

    old: TreeEntry | None
    theirs: TreeEntry | None
    ours: TreeEntry | None


class _MergedFile(NamedTuple):
    entry: TreeEntry | None
    """None for a file that is deleted, or that has a conflict."""
    has_conflict: bool = False


async def _start_from_answered_edit(git_dir: Path, path: str, sides: _Sides, seen: TreeEntry | None) -> _Sides:
    """Starts the merge from the file that our side answers, with our words wherever the two differ."""
    ours = await _merge_file(git_dir, path, _Sides(sides.old, seen, sides.ours), ours_wins=True)
    if ours.has_conflict:
        return _Sides(seen, sides.theirs, sides.ours)
    return _Sides(seen, sides.theirs, ours.entry)


async def _merge_file(git_dir: Path, path: str, sides: _Sides, ours_wins: bool = False) -> _MergedFile:
    """Merges the three versions of one file, and stores the result."""
    old = sides.old
    theirs = sides.theirs
    ours = sides.ours
    if theirs in (old, ours):
        return _MergedFile(ours)
    if ours == old:
        return _MergedFile(theirs)
    if not (old and theirs and ours) or any(side.mode not in REGULAR_FILE_MODES for side in (old, theirs, ours)):
        return _MergedFile(None, has_conflict=True)
    texts = [await objects.read_blob(git_dir, side.blob) for side in (old, theirs, ours)]
    text = await merge_text(*texts, prose=path.lower().endswith(_PROSE_ENDINGS), ours_wins=ours_wins)
    if text is None:
        return _MergedFile(None, has_conflict=True)
    [blob] = await objects.store_blobs(git_dir, [text])
    if ours.mode == old.mode:
        return _MergedFile(TreeEntry(theirs.mode, blob))
    return _MergedFile(TreeEntry(ours.mode, blob))


def _find_blocked_paths(changes: objects.Changes, tracked: Mapping[str, TreeEntry]) -> list[str]:
    """Lists the new files whose place is a folder of theirs, or lies under a file of theirs. git would drop those."""
    new = [path for path, entry in changes.items() if entry and path not in tracked]
    staying = [path for path in tracked if path not in changes]
    return [path for path in new if any(is_nested(path, other) for other in staying)]


def is_nested(one: str, other: str) -> bool:
    """Whether either path lies under the other."""
    return one.startswith(f"{other}/") or other.startswith(f"{one}/")
