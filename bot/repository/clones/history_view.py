"""A git folder that holds one commit and its history, for commands to read. Sessions on that commit share it."""

import asyncio
import os
import shutil
from pathlib import Path

from bot.repository.disk import hash_to_name, hold_lock, remove_path
from bot.repository.git import objects
from bot.repository.git.running import read_git_output
from bot.repository.reading.snapshot import Snapshot

_NEVER_UNTRACKED = ".venv/\nnode_modules/\n"


async def prepare_history_view(data_dir: Path, snapshot: Snapshot) -> Path:
    """Returns a git folder with the snapshot's commit and its history, and makes it if it is not there yet.

    The objects are copied, because the mirror also holds what other sessions have not yet published.
    """
    view = (
        data_dir.absolute() / "histories" / hash_to_name(snapshot.mirror.name, snapshot.commit, snapshot.branch or "")
    )
    async with hold_lock(view):
        if not view.exists():
            fresh = view.with_suffix(".new")
            await remove_path(fresh)
            await _copy_history(fresh, snapshot)
            fresh.rename(view)
        os.utime(view)  # Pruning goes by this.
    return view


async def _copy_history(view: Path, snapshot: Snapshot) -> None:
    await objects.create_repository(view, like=snapshot.commit)
    if snapshot.commit:
        target = str(view / "objects" / "pack" / "pack")
        wanted = f"{snapshot.commit}\n".encode()
        await read_git_output(
            snapshot.use_mirror(), "pack-objects", "--quiet", "--revs", "--window=0", target, stdin=wanted
        )
        if snapshot.is_shallow:
            await asyncio.to_thread(shutil.copyfile, snapshot.mirror / "shallow", view / "shallow")
        branch = f"refs/heads/{snapshot.branch or 'main'}"
        await read_git_output(view, "update-ref", branch, snapshot.commit)
        await read_git_output(view, "symbolic-ref", "HEAD", branch)
        await read_git_output(view, "read-tree", snapshot.commit)
    await asyncio.to_thread((view / "info" / "exclude").write_text, _NEVER_UNTRACKED)
    await read_git_output(view, "config", "core.bare", "false")
