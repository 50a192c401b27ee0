"""Three-way merges of texts and of trees, by git's own `merge-file`. They need no work tree."""

import asyncio
import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from bot.repository.disk import scratch_folder
from bot.repository.git import objects
from bot.repository.git.objects import TreeEntry
from bot.repository.git.running import git, run_git
from bot.repository.processes import ProgramResult

_PROSE = (".md", ".markdown", ".mdx", ".rst", ".adoc", ".asciidoc", ".txt")
_BETWEEN_SENTENCES = re.compile(rb"(?<=[.!?]) +|\r?\n|(?<=\xe3\x80\x82)")  # The last is the ideographic full stop.
PLAIN_FILES = (objects.FILE, objects.EXECUTABLE)
_MOST_CONFLICTS = 127
"""`git merge-file` exits with their number, up to this. A higher code is a failure."""


async def merge_text(old: bytes, theirs: bytes, ours: bytes, *, prose: bool, ours_wins: bool = False) -> bytes | None:
    """Both sides' changes to `old`, or None if they conflict. With `ours_wins`, a conflict takes our words.

    A paragraph is often one line, so prose that conflicts by lines is merged again by sentences.
    """
    if not prose:
        return await _merge_lines(old, theirs, ours, ours_wins)
    merged = await _merge_lines(old, theirs, ours, ours_wins=False)
    if merged is None:
        sentences = await _merge_lines(_by_sentence(old), _by_sentence(theirs), _by_sentence(ours), ours_wins)
        merged = None if sentences is None else bytes.fromhex(sentences.decode())
    return merged


def _by_sentence(text: bytes) -> bytes:
    """Each sentence, and each gap between two, on a line of its own. They are in hex, which is easy to undo."""
    cuts = sorted({0, len(text), *(at for gap in _BETWEEN_SENTENCES.finditer(text) for at in gap.span())})
    return "".join(f"{text[start:end].hex()}\n" for start, end in pairwise(cuts)).encode()


async def merge_with_markers(old: bytes, theirs: bytes, ours: bytes) -> bytes | None:
    """Both sides' changes, with each conflict between markers. None for binary files."""
    finished = await _run_merge(old, theirs, ours, [])
    return finished.output if 0 <= finished.code <= _MOST_CONFLICTS else None


async def _merge_lines(old: bytes, theirs: bytes, ours: bytes, ours_wins: bool) -> bytes | None:
    finished = await _run_merge(old, theirs, ours, ["--ours"] if ours_wins else [])
    return finished.output if finished.code == 0 else None


async def _run_merge(old: bytes, theirs: bytes, ours: bytes, options: list[str]) -> ProgramResult:
    async with scratch_folder() as folder:
        for name, content in {"ours": ours, "old": old, "theirs": theirs}.items():
            await asyncio.to_thread((folder / name).write_bytes, content)
        return await run_git("merge-file", "--stdout", *options, "ours", "old", "theirs", cwd=folder)


async def renames(git_dir: Path, old: str, new: str, similarity: int = 50) -> dict[str, str]:
    """The new path of each file that has moved between two trees."""
    options = ["-r", "-z", "--name-status", "--diff-filter=R", f"-M{similarity}%"]
    fields = os.fsdecode(await git(git_dir, "diff-tree", *options, old, new)).split("\0")
    return dict(zip(fields[1::3], fields[2::3], strict=False))


@dataclass(frozen=True)
class AnsweredEdits:
    """People's edits that our side was written in answer to: these paths, as they were in this commit."""

    commit: str
    paths: Collection[str]


@dataclass
class Merged:
    changes: dict[str, TreeEntry | None] = field(default_factory=dict)
    """What turns their tree into the result."""
    conflicts: list[str] = field(default_factory=list)


async def merge_trees(
    git_dir: Path, old: str, theirs: str, ours: str, moved: Mapping[str, str], settled: AnsweredEdits | None = None
) -> Merged:
    """Carries our changes since `old` over to their tree. `moved` has the files that they have renamed."""
    before, now = await objects.entries(git_dir, old), await objects.entries(git_dir, theirs)
    after = await objects.entries(git_dir, ours)
    answered = {}
    if settled and await objects.object_id(git_dir, f"{settled.commit}^{{commit}}"):  # A rebase may have dropped it.
        seen = await objects.entries(git_dir, settled.commit)
        answered = {path: seen.get(path) for path in settled.paths}
    we_moved = await renames(git_dir, old, ours, similarity=30)
    we_moved |= {path: new for path, new in moved.items() if path not in after and new in after}
    merged = Merged()
    for path in await objects.differences(git_dir, old, ours):
        if path in we_moved.values():
            continue  # It is taken with its old path.
        their_path = moved.get(path, path)
        target = we_moved.get(path, their_path)
        sides = _Sides(before.get(path), now.get(their_path), after.get(we_moved.get(path, path)))
        if their_path in answered:
            sides = await _after_answer(git_dir, target, sides, answered[their_path])
        is_clean, result = await _merge_file(git_dir, target, sides)
        is_taken = target != their_path and now.get(target) not in (None, result)
        if not is_clean or is_taken:
            merged.conflicts.append(their_path)
            continue
        merged.changes[their_path] = None
        merged.changes[target] = result
    merged.conflicts += _in_the_way(merged.changes, now)
    return merged


@dataclass(frozen=True)
class _Sides:
    old: TreeEntry | None
    theirs: TreeEntry | None
    ours: TreeEntry | None


async def _after_answer(git_dir: Path, path: str, sides: _Sides, seen: TreeEntry | None) -> _Sides:
    """Starts the merge from the file that our side answers, with our words wherever the two differ."""
    is_clean, ours = await _merge_file(git_dir, path, _Sides(sides.old, seen, sides.ours), ours_wins=True)
    return _Sides(seen, sides.theirs, ours if is_clean else sides.ours)


async def _merge_file(
    git_dir: Path, path: str, sides: _Sides, ours_wins: bool = False
) -> tuple[bool, TreeEntry | None]:
    """Whether it merges, and the result, which is None for a deleted file."""
    old, theirs, ours = sides.old, sides.theirs, sides.ours
    if theirs in (old, ours):
        return True, ours
    if ours == old:
        return True, theirs
    if not (old and theirs and ours) or any(side.mode not in PLAIN_FILES for side in (old, theirs, ours)):
        return False, None
    texts = [await git(git_dir, "cat-file", "blob", side.blob) for side in (old, theirs, ours)]
    text = await merge_text(*texts, prose=path.lower().endswith(_PROSE), ours_wins=ours_wins)
    if text is None:
        return False, None
    [blob] = await objects.store(git_dir, [text])
    return True, TreeEntry(theirs.mode if ours.mode == old.mode else ours.mode, blob)


def _in_the_way(changes: objects.Changes, tracked: Mapping[str, TreeEntry]) -> list[str]:
    """The new files whose place is a folder of theirs, or lies under a file of theirs. git would drop those."""
    new = [path for path, entry in changes.items() if entry and path not in tracked]
    staying = [path for path in tracked if path not in changes]
    return [path for path in new if any(is_nested(path, other) for other in staying)]


def is_nested(one: str, other: str) -> bool:
    return one.startswith(f"{other}/") or other.startswith(f"{one}/")
