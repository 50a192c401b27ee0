"""Noticing that a cached clone is damaged, before a session reads from it."""

import asyncio
import hashlib
import os
from contextlib import suppress
from pathlib import Path

from cachetools import TTLCache

from bot.repository.git.running import run_git

CHECK_AGAIN_AFTER = 3_600
"""Seconds. A failing disk changes a file and leaves its size and time as they were."""

FileState = tuple[Path, int, int]


class Inspector:
    """What it has found whole is not read again for an hour, unless it changes."""

    def __init__(self) -> None:
        self._whole: TTLCache[object, bool] = TTLCache(10_000, CHECK_AGAIN_AFTER)

    async def is_damaged(self, mirror: Path, commit: str) -> bool:
        """Whether a pack fails its checksum, or the files of a commit that the mirror holds cannot be reached."""
        files = _pack_files(mirror)
        for file in files:
            if file not in self._whole:
                if not await asyncio.to_thread(_has_its_checksum, file[0]):
                    return True
                self._whole[file] = True
        state = mirror, commit, hash(tuple(files))
        if state not in self._whole:
            walk = await run_git("rev-list", "--objects", "--no-walk", "--quiet", commit, "--", git_dir=mirror)
            if walk.code != 0:
                return True
            self._whole[state] = True
        return False


def _pack_files(mirror: Path) -> list[FileState]:
    found = []
    for path in sorted(mirror.glob("objects/pack/pack-*")):
        with suppress(FileNotFoundError):  # A repack has replaced it.
            if path.suffix in (".pack", ".idx"):
                status = path.stat()
                found.append((path, status.st_size, status.st_mtime_ns))
    return found


def _has_its_checksum(path: Path) -> bool:
    """A pack and its index each end in the hash of all that comes before."""
    is_sha256 = len(path.stem.removeprefix("pack-")) == 64
    digest = hashlib.new("sha256" if is_sha256 else "sha1", usedforsecurity=False)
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
