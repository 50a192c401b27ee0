"""The cache of clones: one bare repository for each remote, which holds whole commits or none."""

import asyncio
import json
import logging
import os
from contextlib import suppress
from pathlib import Path

from bot.errors import Problem
from bot.repository.clones.damage import Inspector
from bot.repository.clones.user_directory import has_uncommitted, toplevel
from bot.repository.disk import discard, locked, name_for, remove, size_of, write_whole
from bot.repository.free_space import DiskShort, require_room, room_at
from bot.repository.git import objects
from bot.repository.git.refs import COMMIT_ID, Refs, Target, list_refs, no_such_ref
from bot.repository.git.running import Auth, GitProblem, git, remote_git, run_git
from bot.repository.reading.snapshot import Snapshot
from bot.repository.repo import Repo

__all__ = ["Mirrors", "Snapshot", "has_uncommitted", "toplevel"]

logger = logging.getLogger(__name__)

_FETCH = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--update-shallow"]
_EVERYTHING = ["+refs/heads/*:refs/all/heads/*", "+refs/tags/*:refs/all/tags/*"]
_MAX_PACK_FILES = 100


class Mirrors:
    def __init__(self, data_dir: Path, *, max_bytes: int = 2 * 1024**3, timeout: float = 300, clones: int = 4) -> None:
        self._folder = data_dir.absolute() / "mirrors"
        self._max_bytes = max_bytes
        self._timeout = timeout
        self._clones = asyncio.Semaphore(clones)
        self._inspector = Inspector()

    def _mirror(self, repo: Repo) -> Path:
        # The port is part of the name, so that access to one server never opens the clone of another.
        return self._folder / name_for(repo.key, repo.host)

    async def sync(self, repo: Repo, auth: Auth, commit: str | None = None) -> Snapshot:
        """The repository at its ref, or at a pinned commit. The remote is always asked: a clone grants nothing."""
        return await self.fetch(repo, auth, await list_refs(repo, auth), commit)

    async def fetch(self, repo: Repo, auth: Auth, refs: Refs, commit: str | None = None) -> Snapshot:
        """The second half of `sync`, for a caller that has just listed the remote's refs."""
        target = refs.resolve(repo) if commit is None else _pinned(repo, refs, commit)
        mirror = self._mirror(repo)
        if not target.commit:
            return Snapshot(target.repo, "", None, mirror)
        found: str | None = target.commit
        await self._discard_if_damaged(mirror, target.commit)
        if not _holds(mirror, target.commit):
            async with locked(mirror):
                if not _holds(mirror, target.commit):
                    async with self._clones:
                        found = await self._download(mirror, target, auth, refs)
        if found is None:
            raise no_such_ref(repo, target.commit)
        snapshot = Snapshot(target.repo, found, target.branch, mirror)
        facts = json.dumps({"branch": target.branch})
        await asyncio.to_thread(write_whole, _facts_file(mirror, target.repo), facts)
        folder = target.repo.folder
        if folder and commit is None and not await objects.object_id(mirror, f"{found}:{folder}/"):
            # Bitbucket's addresses for a file and for a folder look alike.
            if not await objects.object_id(mirror, f"{found}:{folder}"):
                raise Problem(f"{repo.name} has no folder `{folder}` there. Check the address.")
            parent = target.repo.model_copy(update={"folder": folder.rpartition("/")[0] or None})
            return Snapshot(parent, found, target.branch, mirror)
        return snapshot

    async def cached(self, repo: Repo, commit: str) -> Snapshot | None:
        """For a session that has proved its access already. Nothing goes over the network."""
        mirror = self._mirror(repo)
        if not commit:
            return Snapshot(repo, "", None, mirror)
        if not _holds(mirror, commit) or await self._inspector.is_damaged(mirror, commit):
            return None
        try:
            facts = json.loads(await asyncio.to_thread(_facts_file(mirror, repo).read_text))
        except (FileNotFoundError, ValueError):
            return None
        return Snapshot(repo, commit, facts["branch"], mirror)

    async def deepen(self, repo: Repo, auth: Auth, commit: str) -> None:
        """Fetches the history behind a commit of a shallow clone, as far as the remote has it."""
        mirror = self._mirror(repo)
        async with locked(mirror), self._clones:
            if (mirror / "shallow").exists():
                await self._transfer(mirror, repo, auth, [f"+{commit}:refs/incoming"], "--unshallow")

    async def _discard_if_damaged(self, mirror: Path, commit: str) -> None:
        """A mirror that lacks the commit is judged by another, since a fetch would build on that."""
        held = commit if _holds(mirror, commit) else _newest_pin(mirror)
        if held and await self._inspector.is_damaged(mirror, held):
            async with locked(mirror):
                # Another session may have made it again meanwhile.
                if _holds(mirror, held) and await self._inspector.is_damaged(mirror, held):
                    logger.warning("The clone in %s is damaged, and is made again", mirror)
                    await discard(mirror)

    async def _download(self, mirror: Path, target: Target, auth: Auth, refs: Refs) -> str | None:
        require_room(mirror)
        await _prepare(mirror, like=next(iter(refs.branches.values()), target.commit))
        if target.source:
            await self._transfer(mirror, target.repo, auth, [f"+{target.source}:refs/incoming"])
            # The branch may have moved since it was listed.
            found = await objects.object_id(mirror, "refs/incoming^{commit}")
        elif not (found := await _reachable(mirror, target.commit)):
            if COMMIT_ID.fullmatch(target.commit):
                # Some servers hand out only what a ref names; for them, everything is fetched next.
                try:
                    await self._transfer(mirror, target.repo, auth, [f"+{target.commit}:refs/incoming"])
                except GitProblem as problem:
                    if isinstance(problem, DiskShort):
                        raise
            if not (found := await _reachable(mirror, target.commit)):
                await self._transfer(mirror, target.repo, auth, _EVERYTHING)
                found = await _reachable(mirror, target.commit)
        if found:
            await git(mirror, "update-ref", f"refs/pinned/{found}", found)
        packs = mirror / "objects" / "pack"
        if len(os.listdir(packs)) > _MAX_PACK_FILES and room_at(mirror) > await asyncio.to_thread(size_of, packs):
            await run_git("repack", "-d", "-q", "-n", "--geometric=2", git_dir=mirror, timeout=self._timeout)
        return found

    async def _transfer(self, mirror: Path, repo: Repo, auth: Auth, refspecs: list[str], *options: str) -> None:
        require_room(mirror)
        command = [*_FETCH, "--prune", *options]
        fetch = asyncio.create_task(remote_git(repo, auth, command, refspecs, git_dir=mirror, timeout=self._timeout))
        too_large = disk_short = False
        try:
            while not fetch.done() and not too_large and not disk_short:
                await asyncio.wait([fetch], timeout=0.1)
                disk_short = room_at(mirror) < 0
                too_large = await asyncio.to_thread(size_of, mirror / "objects") > self._max_bytes
        finally:
            fetch.cancel()
            await asyncio.gather(fetch, return_exceptions=True)
        if too_large:
            await discard(mirror)
            raise Problem(f"{repo.name} is larger than {self._max_bytes / 1024**3:g} GB, the most that is cloned.")
        if disk_short:
            await _give_room_back(mirror)
            raise DiskShort
        fetch.result()


async def _give_room_back(mirror: Path) -> None:
    """Drops what a stopped fetch has left. Commits that sessions have pinned stay."""
    if _newest_pin(mirror):
        await asyncio.to_thread(_clear_leftovers, mirror)
    else:
        await discard(mirror)


def _newest_pin(mirror: Path) -> str | None:
    with suppress(FileNotFoundError, ValueError):
        pins = [pin for pin in mirror.glob("refs/pinned/*") if COMMIT_ID.fullmatch(pin.name)]
        return max(pins, key=lambda pin: pin.stat().st_mtime).name
    return None


def _pinned(repo: Repo, refs: Refs, commit: str) -> Target:
    if commit and not COMMIT_ID.fullmatch(commit):
        raise no_such_ref(repo, commit)
    try:
        target = refs.resolve(repo)
    except Problem:
        # The branch is gone, but the commit may not be.
        return Target(repo, commit, None)
    return Target(target.repo, commit, None, target.branch)


def _facts_file(mirror: Path, repo: Repo) -> Path:
    return mirror / f"ref-{name_for(repo.ref or '')}.json"


def _holds(mirror: Path, commit: str) -> bool:
    """Whether the commit is there in whole: its pin is written last, and refs are never packed."""
    with suppress(FileNotFoundError):
        os.utime(mirror)
    return bool(COMMIT_ID.fullmatch(commit)) and (mirror / "refs" / "pinned" / commit).exists()


async def _reachable(mirror: Path, name: str) -> str | None:
    """The commit, if a ref leads to it; one that a broken fetch left behind may lack its files."""
    commit = await objects.object_id(mirror, f"{name}^{{commit}}")
    return commit if commit and await git(mirror, "for-each-ref", "--count=1", "--contains", commit) else None


async def _prepare(mirror: Path, like: str) -> None:
    """Makes the mirror, or clears away what a crash left in it. The caller holds its lock."""
    if not mirror.exists():
        fresh = mirror.with_suffix(".new")
        await remove(fresh)
        await objects.create(fresh, like)
        fresh.rename(mirror)
    await asyncio.to_thread(_clear_leftovers, mirror)


def _clear_leftovers(mirror: Path) -> None:
    for pattern in ("*.lock", "refs/**/*.lock", "objects/pack/tmp_*", "objects/pack/*.keep"):
        for path in mirror.glob(pattern):
            path.unlink(missing_ok=True)
