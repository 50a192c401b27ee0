"""The scopes of the commits that the server has read lately, for its agents and its review of pull requests."""

from pathlib import Path

from async_lru import alru_cache

from bot.agent.session import Session
from bot.guards.governing import list_files_inside, read_scopes
from bot.guards.inheriting import read_joined_rulebook
from bot.heavy_jobs import run_on_heavy_thread
from bot.register.inheritance.stored_sources import StoredSources, open_stored_sources
from bot.register.register import Register
from bot.register.scope.matching import Governing, Scope, find_governing
from bot.repository.reading.versions import list_committed_files, open_local_git
from bot.repository.tree import clean_path
from bot.workspace.checkouts import locate_path
from bot.workspace.organisation.inheritance import InheritedSources
from bot.workspace.organisation.session_sources import open_session_sources


async def find_session_governing(session: Session, path: str) -> tuple[Register, list[Governing]]:
    """Find the records that govern a file or folder of a session, at its commit. Returns their register too."""
    checkout, path = locate_path(session, path)
    inherited = await open_session_sources(session, checkout)
    assert inherited
    register = await inherited.load_register(session.state.started.adr_folder)
    scopes = [scope for scope in await load_scopes(inherited, register) if scope.record in register.by_name]
    if not scopes:
        return register, []
    path = clean_path(path)
    paths = await inherited.own.list_files()
    return register, await run_on_heavy_thread(lambda: find_governing(scopes, path, list_files_inside(path, paths)))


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
