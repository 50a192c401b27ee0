"""The guards that a plan's issue lists. They are read at the branch's tip, as a record gets its own once merged."""

from collections.abc import Mapping, Sequence

from bot.agent.session import Session
from bot.agent.tool import NeedsPerson
from bot.documents.prose import format_code
from bot.errors import Problem
from bot.guards.guard import Guard
from bot.guards.inheriting import read_joined_rulebook
from bot.guards.rulebook import Rulebook
from bot.guards.scope import is_covered_by_globs
from bot.heavy_jobs import run_on_heavy_thread
from bot.register.inheritance.stored_sources import open_stored_sources
from bot.repository.reading.versions import list_committed_files, open_local_git
from bot.repository.repo import Repo
from bot.wording import format_count
from bot.workspace.checkouts import check_out_repo, get_session_repo
from bot.workspace.organisation.inheritance import InheritedSources
from bot.workspace.organisation.private_words import is_open_to_anyone
from bot.workspace.organisation.session_sources import check_out_sources

MAX_LISTED = 20
HOW_TO_CHECK = "`codeplot check` runs the guards on your change."


async def describe_guards(session: Session, checkout: str | None, paths: Mapping[str, Sequence[str]]) -> str:
    """List the guards of each checkout in `paths`, first those that cover its files, for an issue in `checkout`."""
    if checkout is None:
        return ""
    is_public = await is_open_to_anyone(session, checkout)
    parts = []
    for name, files in paths.items():
        repo = get_session_repo(session, name)
        assert repo
        if list(paths) != [checkout]:
            parts.append(f"### In {format_code(repo.name)}")
        parts.append(await _describe_guards_of_repo(session, repo, files, is_public=is_public))
    return "\n\n".join([*parts, HOW_TO_CHECK])


async def _describe_guards_of_repo(session: Session, repo: Repo, files: Sequence[str], *, is_public: bool) -> str:
    """List one repository's guards. A public issue only counts those that it inherits from a private one."""
    try:
        checked_out, snapshot = await check_out_repo(session, repo)
        _, inherited = await check_out_sources(session, checked_out, snapshot)
        rulebook = await run_on_heavy_thread(_read_rulebook, inherited)
    except (NeedsPerson, Problem):
        return "The guards could not be read."
    guards = [guard for guard in rulebook.in_force if not (is_public and guard.source in inherited.private_names)]
    guards.sort(key=lambda guard: not any(is_covered_by_globs(guard, path) for path in files))
    lines = list(map(_describe_guard, guards[:MAX_LISTED]))
    if unlisted := len(rulebook.in_force) - len(lines):
        lines.append(f"- {format_count(unlisted, 'guard')} not listed here.")
    if rulebook.failures:
        lines.append("- Some guards could not be read.")
    return "\n".join(lines) or "None is in force yet."


def _read_rulebook(inherited: InheritedSources) -> Rulebook:
    own = inherited.own
    stored = inherited.list_stored()
    with open_local_git(own.use_mirror()) as git, open_stored_sources(stored) as (open_source, _):
        return read_joined_rulebook(list_committed_files(git, own.commit), open_source, stored.repo_names)


def _describe_guard(guard: Guard) -> str:
    return f"- {format_code(guard.path)} ({guard.level}): {format_code(guard.message)}"
