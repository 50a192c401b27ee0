"""Locks, scratch folders and removal in the data folder, safe across tasks and processes."""

import asyncio
import hashlib
import os
import subprocess
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout


def hash_to_name(*parts: str) -> str:
    """Hashes any texts into a name that is safe for a file."""
    return hashlib.sha256("\0".join(parts).encode(errors="surrogateescape")).hexdigest()[:32]


@asynccontextmanager
async def hold_lock(path: Path, *, wait: bool = True) -> AsyncIterator[bool]:
    """Holds the lock beside a path, and says whether it got it. The system frees it if the process dies."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = FileLock(f"{path}.lock", thread_local=False)
    pause = 0.005
    # Polling, unlike a blocked thread, can be cancelled and cannot use up the thread pool.
    while not _try_to_lock(lock):
        if not wait:
            yield False
            return
        await asyncio.sleep(pause)
        pause = min(pause * 2, 0.2)
    try:
        yield True
    finally:
        lock.release()


def _try_to_lock(lock: FileLock) -> bool:
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return False
    return True


@asynccontextmanager
async def make_scratch_folder(parent: Path | None = None) -> AsyncIterator[Path]:
    """Yields a new temporary folder, and removes it when the block ends."""
    folder = Path(tempfile.mkdtemp(prefix="codeplot-", dir=parent))
    try:
        yield folder
    finally:
        removal = asyncio.get_running_loop().run_in_executor(None, _force_removal, folder)
        if parent:  # One that stands alone may hold thousands of files, and is in nobody's way while it goes.
            await removal


async def remove_path(path: Path) -> None:
    """Removes a file or a folder with all that is in it, if it exists."""
    await asyncio.to_thread(_force_removal, path)


async def remove_atomically(path: Path) -> None:
    """Removes a file or a folder after renaming it, so that nobody finds half of it."""
    renamed = path.with_suffix(".old")
    if path != renamed:
        await remove_path(renamed)
        path.rename(renamed)
    await remove_path(renamed)


def _force_removal(path: Path) -> None:
    # A command can leave folders that are unreadable, or deeper than shutil can recurse.
    if os.path.lexists(path) and subprocess.run(["rm", "-rf", "--", path], capture_output=True).returncode != 0:
        subprocess.run(["chmod", "-R", "u+rwx", path], capture_output=True)
        subprocess.run(["rm", "-rf", "--", path], capture_output=True, check=True)


def measure_size(path: Path) -> int:
    """Adds up the bytes of a file, or of the files under a folder."""
    if path.is_file():
        return path.stat().st_size
    total = 0
    with suppress(RecursionError):  # A command can leave folders that are unreadable, or very deep.
        for folder, _, names in os.walk(path):
            for name in names:
                with suppress(OSError):
                    total += os.lstat(os.path.join(folder, name)).st_size
    return total


def write_atomically(path: Path, text: str) -> None:
    """Writes a file so that a reader, or a crash, finds the old text or the new and nothing between."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, suffix=".tmp", delete=False) as file:
        file.write(text)
    os.replace(file.name, path)
