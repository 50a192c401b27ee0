"""The cache of clones: one bare repository for each remote, which holds whole commits or none."""

import asyncio
import json
import logging
import os
from contextlib import suppress
from pathlib import Path

from bot.errors import Problem
from bot.repository.clones.damage import DamageChecker
from bot.repository.disk import hash_to_name, hold_lock, measure_size, remove_atomically, remove_path, write_atomically
from bot.repository.failures import GitProblem
from bot.repository.free_space import DiskShort, measure_free_bytes, require_free_bytes
from bot.repository.git import objects
from bot.repository.git.refs import COMMIT_ID, Refs, ResolvedRef, build_missing_ref_error, list_refs
from bot.repository.git.running import Auth, read_git_output, run_git, run_remote_git
from bot.repository.reading.snapshot import Snapshot
from bot.repository.repo import Repo

logger = logging.getLogger(__name__)

MAX_CLONE_BYTES = 2 * 1024**3
MAX_CLONES_AT_ONCE = 4
CLONE_TIMEOUT_SECONDS = 300

_FETCH = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--update-shallow"]
_ALL_REFSPECS = ["+refs/heads/*:refs/all/heads/*", "+refs/tags/*:refs/all/tags/*"]
_MAX_PACK_FILES = 100


class Mirrors:
    """The server's clones. It fetches a commit when one is first asked for, and returns a snapshot of it."""

    def __init__(self, data_dir: Path) -> None:
        self._folder = data_dir.absolute() / "mirrors"
        self._clone_slots = asyncio.Semaphore(MAX_CLONES_AT_ONCE)
        self._damage_checker = DamageChecker()

    def _locate_mirror(self, repo: Repo) -> Path:
        # The port is part of the name, so that access to one server never opens the clone of another.
        return self._folder / hash_to_name(repo.key, repo.host)

    async def fetch_snapshot(self, repo: Repo, auth: Auth, commit: str | None = None) -> Snapshot:
        """Fetches the repository at its ref, or at a pinned commit, and returns a snapshot of it.

        The remote is always asked, since having a clone grants nobody access.
        """
        return await self.fetch_from_refs(repo, auth, await list_refs(repo, auth), commit)

    async def fetch_from_refs(self, repo: Repo, auth: Auth, refs: Refs, commit: str | None = None) -> Snapshot:
        """Does what `fetch_snapshot` does, for a caller that has just listed the remote's refs."""
        target = refs.resolve_ref(repo) if commit is None else _resolve_pinned_commit(repo, refs, commit)
        mirror = self._locate_mirror(repo)
        if not target.commit:
            return Snapshot(target.repo, "", None, mirror)
        found: str | None = target.commit
        await self._discard_if_damaged(mirror, target.commit)
        if not _has_commit(mirror, target.commit):
            async with hold_lock(mirror):
                if not _has_commit(mirror, target.commit):
                    async with self._clone_slots:
                        found = await self._download(mirror, target, auth, refs)
        if found is None:
            raise build_missing_ref_error(repo, target.commit)
        snapshot = Snapshot(target.repo, found, target.branch, mirror)
        facts = json.dumps({"branch": target.branch})
        await asyncio.to_thread(write_atomically, _locate_branch_note(mirror, target.repo), facts)
        folder = target.repo.folder
        if folder and commit is None and not await objects.find_object_id(mirror, f"{found}:{folder}/"):
            # Bitbucket's addresses for a file and for a folder look alike.
            if not await objects.find_object_id(mirror, f"{found}:{folder}"):
                raise Problem(f"{repo.name} has no folder `{folder}` there. Check the address.")
            parent = target.repo.model_copy(update={"folder": folder.rpartition("/")[0] or None})
            return Snapshot(parent, found, target.branch, mirror)
        return snapshot

    async def find_cached_snapshot(self, repo: Repo, commit: str) -> Snapshot | None:
        """Returns a snapshot of a commit if the clone has it undamaged. Nothing goes over the network.

        It is for a session that has proved its access already.
        """
        mirror = self._locate_mirror(repo)
        if not commit:
            return Snapshot(repo, "", None, mirror)
        if not _has_commit(mirror, commit) or await self._damage_checker.is_damaged(mirror, commit):
            return None
        try:
            facts = json.loads(await asyncio.to_thread(_locate_branch_note(mirror, repo).read_text))
        except (FileNotFoundError, ValueError):
            return None
        return Snapshot(repo, commit, facts["branch"], mirror)

    async def fetch_history(self, repo: Repo, auth: Auth, commit: str) -> None:
        """Fetches the history behind a commit of a shallow clone, as far as the remote has it."""
        mirror = self._locate_mirror(repo)
        async with hold_lock(mirror), self._clone_slots:
            if (mirror / "shallow").exists():
                await self._fetch_within_limits(mirror, repo, auth, [f"+{commit}:refs/incoming"], "--unshallow")

    async def fetch_branches(self, repo: Repo, auth: Auth, prefix: str) -> dict[str, str]:
        """Fetches, all at once, the branches whose names start with a prefix. Returns each one's tip, by its name.

        The clone must exist already.
        """
        mirror = self._locate_mirror(repo)
        async with hold_lock(mirror), self._clone_slots:
            await asyncio.to_thread(_clear_leftovers, mirror)
            await self._fetch_within_limits(mirror, repo, auth, [f"+refs/heads/{prefix}*:refs/branches/{prefix}*"])
            await _repack_if_scattered(mirror)
            listed = await read_git_output(
                mirror, "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", f"refs/branches/{prefix}"
            )
        return dict(line.split(" ") for line in os.fsdecode(listed).split("\n") if line)

    async def _discard_if_damaged(self, mirror: Path, commit: str) -> None:
        """Removes a damaged mirror. One that lacks the commit is checked at another, since a fetch builds on that."""
        held: str | None = commit
        if not _has_commit(mirror, commit):
            held = _find_newest_pin(mirror)
        if held and await self._damage_checker.is_damaged(mirror, held):
            async with hold_lock(mirror):
                # Another session may have made it again meanwhile.
                if _has_commit(mirror, held) and await self._damage_checker.is_damaged(mirror, held):
                    logger.warning("The clone in %s is damaged, and is made again", mirror)
                    await remove_atomically(mirror)

    async def _download(self, mirror: Path, target: ResolvedRef, auth: Auth, refs: Refs) -> str | None:
        """Fetches the target's commit and pins it. Returns its id, or None if the remote lacks it."""
        require_free_bytes(mirror)
        await _prepare_mirror(mirror, like=next(iter(refs.branches.values()), target.commit))
        if target.source:
            await self._fetch_within_limits(mirror, target.repo, auth, [f"+{target.source}:refs/incoming"])
            # The branch may have moved since it was listed.
            found = await objects.find_object_id(mirror, "refs/incoming^{commit}")
        else:
            found = await self._download_by_id(mirror, target, auth)
        if found:
            await read_git_output(mirror, "update-ref", f"refs/pinned/{found}", found)
        await _repack_if_scattered(mirror)
        return found

    async def _download_by_id(self, mirror: Path, target: ResolvedRef, auth: Auth) -> str | None:
        """Fetches a commit that is known by its id alone. Returns the full id, or None if the remote lacks it."""
        if found := await _find_reachable_commit(mirror, target.commit):
            return found
        if COMMIT_ID.fullmatch(target.commit):
            try:
                await self._fetch_within_limits(mirror, target.repo, auth, [f"+{target.commit}:refs/incoming"])
            except DiskShort:
                raise
            except GitProblem:
                pass  # Some servers hand out only what a ref names; for them, everything is fetched next.
        if found := await _find_reachable_commit(mirror, target.commit):
            return found
        await self._fetch_within_limits(mirror, target.repo, auth, _ALL_REFSPECS)
        return await _find_reachable_commit(mirror, target.commit)

    async def _fetch_within_limits(
        self, mirror: Path, repo: Repo, auth: Auth, refspecs: list[str], *options: str
    ) -> None:
        """Runs `git fetch`, and stops it if the clone passes its size limit or the disk runs short."""
        require_free_bytes(mirror)
        command = [*_FETCH, "--prune", *options]
        fetch = asyncio.create_task(
            run_remote_git(repo, auth, command, refspecs, git_dir=mirror, timeout=CLONE_TIMEOUT_SECONDS)
        )
        too_large = False
        disk_short = False
        try:
            while not fetch.done() and not too_large and not disk_short:
                await asyncio.wait([fetch], timeout=0.1)
                disk_short = measure_free_bytes(mirror) < 0
                too_large = await asyncio.to_thread(measure_size, mirror / "objects") > MAX_CLONE_BYTES
        finally:
            fetch.cancel()
            await asyncio.gather(fetch, return_exceptions=True)
        if too_large:
            await remove_atomically(mirror)
            raise Problem(f"{repo.name} is larger than {MAX_CLONE_BYTES / 1024**3:g} GB, the most that is cloned.")
        if disk_short:
            await _clean_up_stopped_fetch(mirror)
            raise DiskShort
        fetch.result()


async def _repack_if_scattered(mirror: Path) -> None:
    """Joins the packs that many fetches have left, if the disk has room for it."""
    packs = mirror / "objects" / "pack"
    if len(os.listdir(packs)) <= _MAX_PACK_FILES:
        return
    if measure_free_bytes(mirror) > await asyncio.to_thread(measure_size, packs):
        await run_git("repack", "-d", "-q", "-n", "--geometric=2", git_dir=mirror, timeout=CLONE_TIMEOUT_SECONDS)


async def _clean_up_stopped_fetch(mirror: Path) -> None:
    """Drops what a stopped fetch has left. Commits that sessions have pinned stay."""
    if _find_newest_pin(mirror):
        await asyncio.to_thread(_clear_leftovers, mirror)
    else:
        await remove_atomically(mirror)


def _find_newest_pin(mirror: Path) -> str | None:
    with suppress(FileNotFoundError, ValueError):
        pins = [pin for pin in mirror.glob("refs/pinned/*") if COMMIT_ID.fullmatch(pin.name)]
        return max(pins, key=lambda pin: pin.stat().st_mtime).name
    return None


def _resolve_pinned_commit(repo: Repo, refs: Refs, commit: str) -> ResolvedRef:
    """Builds the target for a pinned commit, with the repository's branch if that still exists."""
    if commit and not COMMIT_ID.fullmatch(commit):
        raise build_missing_ref_error(repo, commit)
    try:
        target = refs.resolve_ref(repo)
    except Problem:
        # The branch is gone, but the commit may not be.
        return ResolvedRef(repo, commit, None)
    return ResolvedRef(target.repo, commit, None, target.branch)


def _locate_branch_note(mirror: Path, repo: Repo) -> Path:
    """Names the file that remembers which branch the repository's ref stood for."""
    return mirror / f"ref-{hash_to_name(repo.ref or '')}.json"


def _has_commit(mirror: Path, commit: str) -> bool:
    """Whether the commit is there in whole: its pin is written last, and refs are never packed."""
    with suppress(FileNotFoundError):
        os.utime(mirror)
    return bool(COMMIT_ID.fullmatch(commit)) and (mirror / "refs" / "pinned" / commit).exists()


async def _find_reachable_commit(mirror: Path, name: str) -> str | None:
    """Finds the commit's full id, if a ref leads to it. One that a broken fetch left behind may lack its files."""
    commit = await objects.find_object_id(mirror, f"{name}^{{commit}}")
    if commit and await read_git_output(mirror, "for-each-ref", "--count=1", "--contains", commit):
        return commit
    return None


async def _prepare_mirror(mirror: Path, like: str) -> None:
    """Makes the mirror, or clears away what a crash left in it. The caller holds its lock."""
    if not mirror.exists():
        fresh = mirror.with_suffix(".new")
        await remove_path(fresh)
        await objects.create_repository(fresh, like)
        fresh.rename(mirror)
    await asyncio.to_thread(_clear_leftovers, mirror)


def _clear_leftovers(mirror: Path) -> None:
    for pattern in ("*.lock", "refs/**/*.lock", "objects/pack/tmp_*", "objects/pack/*.keep"):
        for path in mirror.glob(pattern):
            path.unlink(missing_ok=True)
