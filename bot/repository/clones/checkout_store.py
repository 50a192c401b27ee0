"""Where sessions' checkouts are kept. Each can be rebuilt from its commit and its patch, so none is precious."""

import asyncio
import hashlib
import json
import os
from pathlib import Path

from bot.errors import Problem
from bot.repository.clones.checkout import Checkout
from bot.repository.disk import hash_to_name, hold_lock, remove_path
from bot.repository.free_space import require_free_bytes
from bot.repository.git import objects
from bot.repository.git.running import read_git_output
from bot.repository.reading.snapshot import Snapshot

_MAX_RECENT_CHECKOUTS = 16


class Checkouts:
    """Opens and removes the checkouts of all sessions."""

    def __init__(self, data_dir: Path) -> None:
        self._folder = data_dir.absolute() / "checkouts"
        # An open checkout knows its files' hashes, which makes the next look at it quick.
        self._recent: dict[Path, Checkout] = {}

    async def open(self, session_id: str, name: str, snapshot: Snapshot, patch: bytes) -> Checkout:
        """Returns a session's checkout of the commit with the patch applied, rebuilt if it holds anything else."""
        home = self._locate_session_folder(session_id) / hash_to_name(name)
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        async with hold_lock(home):
            os.utime(home.parent)  # Pruning goes by this.
            checkout = await self._find_reusable(home, snapshot, patch)
            if checkout is None:
                checkout = await _build_checkout(home, snapshot, patch)
        self._recent[home] = checkout
        if len(self._recent) > _MAX_RECENT_CHECKOUTS:
            del self._recent[next(iter(self._recent))]
        return checkout

    async def remove_for_session(self, session_id: str) -> None:
        """Removes all of a session's checkouts from the disk."""
        folder = self._locate_session_folder(session_id)
        self._recent = {home: checkout for home, checkout in self._recent.items() if home.parent != folder}
        await remove_path(folder)

    def _locate_session_folder(self, session_id: str) -> Path:
        return self._folder / hash_to_name(str(session_id))

    async def _find_reusable(self, home: Path, snapshot: Snapshot, patch: bytes) -> Checkout | None:
        """Returns the checkout in `home` if its files are still exactly the commit with the patch."""
        checkout = self._recent.pop(home, None)
        try:
            state = json.loads(await asyncio.to_thread((home / "state.json").read_bytes))
            if (state["commit"], state["patch"]) != (snapshot.commit, hashlib.sha256(patch).hexdigest()):
                return None
            if not (home / "work").is_dir() or not (home / "git").is_dir():
                return None
            if checkout is None or checkout.commit != snapshot.commit:
                tracked = await objects.read_entries(home / "git", state["tree"])
                checkout = Checkout(home, snapshot.commit, state["tree"], tracked, state["written"])
            if await checkout.compute_digest(None) != state["digest"]:
                return None
            return checkout
        except (OSError, ValueError, KeyError, Problem):
            return None


async def _build_checkout(home: Path, snapshot: Snapshot, patch: bytes) -> Checkout:
    git_dir = home / "git"
    await remove_path(home)
    if snapshot.commit:
        # Once for git's copy, and once for the files.
        require_free_bytes(home, 2 * await objects.estimate_disk_bytes(snapshot.use_mirror(), snapshot.commit))
    home.mkdir(parents=True)
    await objects.create_repository(git_dir, like=snapshot.commit)
    if snapshot.commit:
        # The checkout gets its own copy of the commit's files, so that it owes nothing to the mirror.
        line = await read_git_output(snapshot.use_mirror(), "rev-parse", f"{snapshot.commit}^{{tree}}")
        target = str(git_dir / "objects" / "pack" / "pack")
        await read_git_output(
            snapshot.use_mirror(), "pack-objects", "--quiet", "--revs", "--window=0", target, stdin=line
        )
    else:
        line = await read_git_output(git_dir, "mktree")
    tree = line.decode().strip()
    patched = await objects.apply_patch(git_dir, tree, patch)
    await objects.export_tree(git_dir, patched, home / "work")
    changes = await objects.compare_trees(git_dir, tree, patched)
    checkout = Checkout(home, snapshot.commit, tree, await snapshot.read_entries(), list(changes))
    await checkout.scanner.note_exported_files(changes)
    await checkout.save_state(patch, changes)
    return checkout
