"""The scopes of the commits that the server has read lately, for its agents and its review of pull requests."""

from pathlib import Path

from async_lru import alru_cache

from bot.guards.governing import read_scopes
from bot.guards.inheriting import read_joined_rulebook
from bot.heavy_jobs import run_on_heavy_thread
from bot.register.inheritance.stored_sources import StoredSources, open_stored_sources
from bot.register.register import Register
from bot.register.scope.matching import Scope
from bot.repository.reading.versions import list_committed_files, open_local_git
from bot.workspace.organisation.inheritance import InheritedSources


async def load_scopes(inherited: InheritedSources, register: Register) -> list[Scope]:
    """Work out what each record of a commit's register governs. With a config that cannot be read, that is unknown."""
    if inherited.config_error or not any(entry.in_force for entry in register.entries):
        return []
    return await _load_scopes(inherited.own.use_mirror(), inherited.own.commit, register, inherited.list_stored())


@alru_cache(maxsize=16)
async def _load_scopes(git_dir: Path, commit: str, register: Register, sources: StoredSources) -> list[Scope]:
    return await run_on_heavy_thread(_read_commit_scopes, git_dir, commit, register, sources)


def _read_commit_scopes(git_dir: Path, commit: str, register: Register, sources: StoredSources) -> list[Scope]:
    with open_local_git(git_dir) as git, open_stored_sources(sources) as (open_source, _):
        version = list_committed_files(git, commit)
        return read_scopes(version, register, read_joined_rulebook(version, open_source, sources.repo_names))
