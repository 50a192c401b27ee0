"""Clones and checkouts stop before the disk is full, since the database and every other session need it too."""

import shutil
from pathlib import Path

from bot.repository.failures import GitProblem

RESERVE_BYTES = 500 * 10**6
"""Bytes that stay free. On a small disk, a tenth of it."""


class DiskShort(GitProblem):
    """Copying a repository would use the disk space that must stay free."""

    def __init__(self) -> None:
        super().__init__(
            "The server's disk has too little room for this repository, so it was not copied. "
            "The operator can free some space, or lower CODEPLOT_CACHE_LIMIT."
        )


def measure_free_bytes(path: Path) -> int:
    """Measures the bytes that may still be written there. The result is negative once the reserve is touched."""
    existing = next(each for each in (path, *path.parents) if each.exists())
    usage = shutil.disk_usage(existing)
    return usage.free - min(RESERVE_BYTES, usage.total // 10)


def require_free_bytes(path: Path, size: int = 0) -> None:
    """Raises DiskShort unless `size` bytes may still be written there."""
    if measure_free_bytes(path) < size:
        raise DiskShort
