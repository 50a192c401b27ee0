"""What one commit inherits, as far as one reader may see it.

Nothing here proves access. The caller's `fetch` does, each time, and the caches are keyed by what it returned.
"""

import asyncio
import posixpath
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from async_lru import alru_cache

from bot.errors import Problem
from bot.guards.cache import load_check
from bot.guards.check import CheckReport
from bot.heavy_jobs import run_on_heavy_thread
from bot.register.cache import load_register
from bot.register.entry import RecordEntry
from bot.register.inheritance.config import CONFIG_PATH, BadConfig, Config, Source
from bot.register.inheritance.joining import JoinedRegister
from bot.register.inheritance.sources import FolderFiles, describe_missing_source, read_config, refuse_self_inheritance
from bot.register.inheritance.stored_sources import StoredSource, StoredSources
from bot.register.inheritance.submodules import find_submodule_commit, find_submodule_url
from bot.register.register import Register
from bot.repository.address import parse_repo
from bot.repository.failures import AccessDenied
from bot.repository.git.objects import find_object_id
from bot.repository.git.refs import NoSuchRef
from bot.repository.reading.snapshot import Snapshot
from bot.repository.reading.versions import list_committed_files, open_local_git
from bot.repository.repo import Repo
from bot.workspace.allowed_repos import NotAllowed

NOT_OPEN = "It does not exist, or is not open to this channel. A member can add a token with /codeplot credentials."


class Fetched(NamedTuple):
    snapshot: Snapshot
    is_private: bool
    """It took a credential to read."""


Fetch = Callable[[Source, Repo], Awaitable[Fetched]]
"""Fetches a source's repository for one reader. Raises Problem if that reader may not have it."""


class OpenedSource(NamedTuple):
    source: Source
    snapshot: Snapshot
    is_private: bool = False
    folder: str = ""
    """Set for a plain folder, whose snapshot is that of the inheriting repository."""


@dataclass(frozen=True)
class InheritedSources:
    """A commit, its config, and what came of opening the sources that it names."""

    own: Snapshot
    config: Config = field(default_factory=Config)
    opened: dict[str, OpenedSource] = field(default_factory=dict)
    missing: dict[str, str] = field(default_factory=dict)
    """Why each of the others could not be opened, by its name."""
    missing_keys: set[str] = field(default_factory=set)
    """The `Repo.key` of each of those."""
    unreachable: list[str] = field(default_factory=list)
    """The names of the missing ones whose host failed, so that a later try may succeed."""
    config_error: str = ""

    @property
    def private_names(self) -> set[str]:
        """The sources that took a credential to read. Their words must stay out of a public pull request."""
        return {name for name, each in self.opened.items() if each.is_private}

    def describe_problems(self) -> list[str]:
        """Say in a sentence each what is wrong with the config, and which sources are missing."""
        missing = [describe_missing_source(name, cause) for name, cause in self.missing.items()]
        return list(filter(None, [self.config_error, *missing]))

    async def load_register(self, folder_setting: str | None = None) -> Register:
        """Read the commit's own records and those of the opened sources."""
        if self.config == Config():
            return await load_register(self.own, folder_setting)
        opened = tuple(self.opened.values())
        return await _load_joined_register(self.own, folder_setting, opened, tuple(self.missing.items()))

    def locate_record(self, entry: RecordEntry) -> tuple[Snapshot, str]:
        """Return the commit that holds a record, and the path of its file there."""
        if entry.source is None:
            return self.own, entry.path
        opened = self.opened[entry.source]
        return opened.snapshot, posixpath.join(opened.folder, entry.path)

    def locate_record_name(self, name: str) -> tuple[Repo, str]:
        """Return the repository in which a record or its guards are changed, and the record's name there."""
        source, _, within = name.partition(":")
        if source in self.missing:
            raise Problem(describe_missing_source(source, self.missing[source]))
        if source not in self.opened:
            return self.own.repo, name
        opened = self.opened[source]
        repo = opened.snapshot.repo
        if opened.snapshot.branch is None:  # A tag or a pinned commit cannot be changed.
            repo = repo.model_copy(update={"ref": None})
        return repo, posixpath.join(opened.folder, within)

    def build_record_link(self, entry: RecordEntry) -> str | None:
        snapshot, path = self.locate_record(entry)
        if entry.lines is None:
            return snapshot.repo.build_file_link(snapshot.commit, path)
        return snapshot.repo.build_file_link(snapshot.commit, path, entry.lines.start + 1, entry.lines.stop)

    def list_stored(self, base: "InheritedSources | None" = None) -> StoredSources:
        """List the opened sources as a check takes them. `base` has those of the commit before the change."""
        return StoredSources((self.own.repo.project,), self._list_copies(), base._list_copies() if base else ())

    def _list_copies(self) -> tuple[StoredSource, ...]:
        return tuple(
            StoredSource(each.source.address, each.snapshot.use_mirror(), each.snapshot.commit)
            for each in self.opened.values()
            if not each.folder
        )

    async def check_change(self, old: str, new: str, base: "InheritedSources | None" = None) -> CheckReport:
        """Run own and inherited guards on the change between two commits. A missing source is among the failures."""
        return await load_check(self.own.use_mirror(), old, new, self.list_stored(base))


async def open_sources(own: Snapshot, fetch: Fetch) -> InheritedSources:
    """Open each source that a commit's config names. One that cannot be opened is missing, and raises nothing."""
    try:
        config = await load_config(own)
    except BadConfig as error:
        return InheritedSources(own, config_error=str(error))
    inherited = InheritedSources(own, config)
    results = await asyncio.gather(*(_open_source(inherited, source, fetch) for source in config.inherits))
    for source, result in zip(config.inherits, results, strict=True):
        if isinstance(result, OpenedSource):
            inherited.opened[source.name] = result
        else:
            inherited.missing[source.name] = result
    return inherited


async def _open_source(inherited: InheritedSources, source: Source, fetch: Fetch) -> OpenedSource | str:
    """Open one source, or say why it is missing."""
    own = inherited.own
    try:
        repo = source.repo or await _find_submodule(own, source.folder)
    except Problem as problem:
        return str(problem)
    if repo is None:
        return OpenedSource(source, own, folder=source.folder)
    try:
        fetched = await fetch(source, repo)
    except Problem as problem:
        inherited.missing_keys.add(repo.key)
        if not isinstance(problem, AccessDenied | NotAllowed | NoSuchRef):
            inherited.unreachable.append(source.name)
        return explain_unread_repo(problem)
    if not fetched.snapshot.commit:
        return "It has no commit yet."
    return OpenedSource(source, fetched.snapshot, fetched.is_private)


def explain_unread_repo(problem: Problem) -> str:
    """Say why a repository that a config names was not read. A private one sounds like one that does not exist."""
    if isinstance(problem, AccessDenied):
        return NOT_OPEN
    return str(problem)


@alru_cache(maxsize=64)
async def load_config(snapshot: Snapshot) -> Config:
    """Read a commit's config. Raises BadConfig."""

    def read() -> Config:
        with open_local_git(snapshot.use_mirror()) as git:
            return read_config(list_committed_files(git, snapshot.commit))

    if not (snapshot.commit and await find_object_id(snapshot.use_mirror(), f"{snapshot.commit}:{CONFIG_PATH}")):
        return Config()
    config = await run_on_heavy_thread(read)
    for source in config.inherits:
        refuse_self_inheritance(source, [snapshot.repo.key])
    return config


@alru_cache(maxsize=64)
async def _find_submodule(own: Snapshot, folder: str) -> Repo | None:
    """Find the repository and the commit of a submodule. None for a plain folder."""

    def read() -> tuple[str | None, str | None]:
        with open_local_git(own.use_mirror()) as git:
            return find_submodule_commit(git, own.commit, folder), find_submodule_url(git, own.commit, folder)

    if any(path.startswith(f"{folder}/") for path in await own.read_entries()):
        return None
    commit, url = await asyncio.to_thread(read)
    if commit is None or url is None:
        raise Problem(f"There is no folder or submodule `{folder}`.")
    if url.startswith(("./", "../")):
        start, _, end = own.repo.url.rpartition(own.repo.path)
        url = start + posixpath.normpath(posixpath.join(own.repo.path + end, url))
    return parse_repo(url).model_copy(update={"ref": commit, "folder": None})


@alru_cache(maxsize=16)
async def _load_joined_register(
    own: Snapshot, folder_setting: str | None, opened: tuple[OpenedSource, ...], missing: tuple[tuple[str, str], ...]
) -> Register:
    sources = {each.source.name: await load_source_register(each) for each in opened}
    own_register = await load_register(own, folder_setting)
    return await run_on_heavy_thread(JoinedRegister, own_register, await load_config(own), sources, dict(missing))


async def load_source_register(opened: OpenedSource) -> Register:
    """Read a source's own records, under the names that they have there."""
    snapshot = opened.snapshot

    def read_folder() -> Register:
        with open_local_git(snapshot.use_mirror()) as git:
            return Register.read(FolderFiles(list_committed_files(git, snapshot.commit), opened.folder))

    if opened.folder:
        return await run_on_heavy_thread(read_folder)
    return await load_register(snapshot)
