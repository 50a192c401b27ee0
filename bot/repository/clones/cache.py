"""Keeping mirrors, packs, checkouts and installs within their disk space. Each is made again when it is needed."""

import asyncio
import time
from contextlib import nullcontext, suppress
from pathlib import Path

from bot.repository.disk import discard, locked, size_of
from bot.repository.free_space import RESERVE, room_at

_KINDS = ("mirrors", "packs", "checkouts", "histories", "installs")
IN_USE_FOR = 900
"""Seconds after its last use. It is longer than a command may take."""
CHECKOUTS_LAST = 86_400
"""Only the replica that archives or deletes a session frees its checkout, so the others' go by age."""


async def prune(data_dir: Path, max_bytes: int) -> None:
    """Drops the least recently used first, when they are over their limit or the disk runs short."""
    items = await asyncio.to_thread(_inventory, data_dir)
    total = sum(size for _, size, _ in items)
    for used_at, size, path in sorted(items):
        is_checkout = path.parent.name == "checkouts"
        is_crowded = total > max_bytes or room_at(data_dir) < RESERVE
        if is_crowded or (is_checkout and used_at < time.time() - CHECKOUTS_LAST):
            async with nullcontext(True) if is_checkout else locked(path, wait=False) as held:
                if held and path.exists() and path.stat().st_mtime <= time.time() - IN_USE_FOR:
                    await discard(path)
                    total -= size


def _inventory(data_dir: Path) -> list[tuple[float, int, Path]]:
    items = []
    for path in (path for kind in _KINDS for path in data_dir.glob(f"{kind}/*")):
        with suppress(FileNotFoundError):
            if path.suffix != ".lock":
                items.append((path.stat().st_mtime, size_of(path), path))
    return items
