"""Keeping mirrors, packs, checkouts and installs within their disk space. Each is made again when it is needed."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bot.repository.disk import hold_lock, measure_size, remove_atomically
from bot.repository.free_space import RESERVE_BYTES, measure_free_bytes

_KINDS = ("mirrors", "packs", "checkouts", "histories", "installs")
IN_USE_SECONDS = 900
"""How long after its last use an item is left alone. It is longer than a command may take."""
CHECKOUT_LIFETIME_SECONDS = 86_400
"""Only the replica that archives or deletes a session frees its checkout, so the others' go by age."""


class _CachedItem(NamedTuple):
    used_at: float
    size: int
    path: Path


async def prune_cache(data_dir: Path, max_bytes: int) -> None:
    """Removes cached items, the least recently used first, while they are over their limit or the disk is short."""
    items = await asyncio.to_thread(_list_cached_items, data_dir)
    total = sum(item.size for item in items)
    for item in sorted(items):
        is_crowded = total > max_bytes or measure_free_bytes(data_dir) < RESERVE_BYTES
        is_expired = _is_checkout(item.path) and item.used_at < time.time() - CHECKOUT_LIFETIME_SECONDS
        if (is_crowded or is_expired) and await _remove_unless_in_use(item.path):
            total -= item.size


def _is_checkout(path: Path) -> bool:
    return path.parent.name == "checkouts"


async def _remove_unless_in_use(path: Path) -> bool:
    """Removes an item that is neither locked nor recently used, and says whether it did."""
    if _is_checkout(path):  # A session's folder of checkouts has no lock of its own.
        return await _remove_if_idle(path)
    async with hold_lock(path, wait=False) as has_lock:
        if not has_lock:
            return False
        return await _remove_if_idle(path)


async def _remove_if_idle(path: Path) -> bool:
    if not path.exists() or path.stat().st_mtime > time.time() - IN_USE_SECONDS:
        return False
    await remove_atomically(path)
    return True


def _list_cached_items(data_dir: Path) -> list[_CachedItem]:
    items = []
    for kind in _KINDS:
        for path in data_dir.glob(f"{kind}/*"):
            with suppress(FileNotFoundError):
                if path.suffix != ".lock":
                    items.append(_CachedItem(path.stat().st_mtime, measure_size(path), path))
    return items
