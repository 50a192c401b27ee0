"""Noticing that a cached clone is damaged, before a session reads from it."""

import asyncio
import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cachetools import TTLCache

from bot.repository.git.objects import detect_hash_algorithm
from bot.repository.git.running import run_git

CHECK_AGAIN_AFTER_SECONDS = 3_600
"""A failing disk changes a file and leaves its size and time as they were."""


class _PackFile(NamedTuple):
    path: Path
    size: int
    modified_ns: int


class DamageChecker:
    """Checks mirrors for damage. What it has found whole is not read again for an hour, unless it changes."""

    def __init__(self) -> None:
        self._whole: TTLCache[object, bool] = TTLCache(10_000, CHECK_AGAIN_AFTER_SECONDS)

    async def is_damaged(self, mirror: Path, commit: str) -> bool:
        """Whether a pack fails its checksum, or the files of a commit that the mirror holds cannot be reached."""
        files = _list_pack_files(mirror)
        for file in files:
            if file not in self._whole:
                if not await asyncio.to_thread(_has_valid_checksum, file.path):
                    return True
                self._whole[file] = True
        state = mirror, commit, hash(tuple(files))
        if state not in self._whole:
            walk = await run_git("rev-list", "--objects", "--no-walk", "--quiet", commit, "--", git_dir=mirror)
            if walk.code != 0:
                return True
            self._whole[state] = True
        return False


def _list_pack_files(mirror: Path) -> list[_PackFile]:
    found = []
    for path in sorted(mirror.glob("objects/pack/pack-*")):
        with suppress(FileNotFoundError):  # A repack has replaced it.
            if path.suffix in (".pack", ".idx"):
                status = path.stat()
                found.append(_PackFile(path, status.st_size, status.st_mtime_ns))
    return found


def _has_valid_checksum(path: Path) -> bool:
    """Whether a pack or its index ends in the hash of all that comes before, as each should."""
    algorithm = detect_hash_algorithm(path.stem.removeprefix("pack-"))
    digest = hashlib.new(algorithm, usedforsecurity=False)
    try:
        with path.open("rb") as file:
            left = os.fstat(file.fileno()).st_size - digest.digest_size
            while left > 0 and (chunk := file.read(min(left, 1 << 20))):
                digest.update(chunk)
                left -= len(chunk)
            return file.read() == digest.digest()
    except FileNotFoundError:
        return True
    except OSError:
        return False
