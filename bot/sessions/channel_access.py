"""Reading a repository for a channel, outside any session, where nobody can be asked for access."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from bot.agent.services import Services
from bot.register.register import Register
from bot.repository.failures import AccessDenied, UnknownHostKey
from bot.repository.git.running import Auth
from bot.repository.reading.snapshot import Snapshot
from bot.repository.repo import Repo
from bot.workspace.access import build_git_need, find_fitting_credentials, load_git_access
from bot.workspace.allowed_repos import require_allowed_repo
from bot.workspace.organisation.inheritance import Fetched, InheritedSources, open_sources
from storage import channels

T = TypeVar("T")


async def run_with_channel_access(
    services: Services,
    channel: str,
    repo: Repo,
    operation: Callable[[Repo, Auth], Awaitable[T]],
    first: str | None = None,
) -> T:
    """Run `operation` on a repository with the first of the channel's credentials that gets in.

    It tries no credential, and each one that may be used without asking, beginning with `first`. Raises AccessDenied if
    none gets in.
    """
    repo = require_allowed_repo(repo, services.settings).apply_host_settings(services.settings.git_servers)
    stored = await find_fitting_credentials(services, build_git_need(repo, ""), channel)
    candidates: list[str | None] = []
    if not repo.is_ssh:
        candidates.append(None)
    candidates += [credential.id for credential in stored if credential.without_asking]
    for credential_id in sorted(candidates, key=lambda candidate: candidate != first):
        try:
            return await operation(*await load_git_access(services, repo, channel, credential_id))
        except (AccessDenied, UnknownHostKey):
            continue
    raise AccessDenied(
        f"This channel has no credential for {repo.name} that works and may be used without asking. "
        "Add one with /codeplot credentials, or run /codeplot ask, which asks for one."
    )


async def fetch_for_channel(services: Services, channel: str, repo: Repo) -> Fetched:
    """Fetch a repository with a channel's access. The remote is always asked: a cached clone grants nothing."""

    async def fetch(target: Repo, auth: Auth) -> Fetched:
        return Fetched(await services.mirrors.fetch_snapshot(target, auth), is_private=auth != Auth())

    return await run_with_channel_access(services, channel, repo, fetch)


async def read_channel_inheritance(services: Services, channel: str, snapshot: Snapshot) -> InheritedSources:
    """Open what a commit inherits with a channel's access. What is not allowed, or not open to it, is missing."""
    return await open_sources(snapshot, lambda _, repo: fetch_for_channel(services, channel, repo))


async def read_channel_register(services: Services, channel: str, repo: Repo) -> tuple[InheritedSources, Register]:
    """Read a repository's newest commit and what it inherits, and the records of both."""
    fetched = await fetch_for_channel(services, channel, repo)
    inherited = await read_channel_inheritance(services, channel, fetched.snapshot)
    return inherited, await inherited.load_register((await services.db.read(channels.get, channel)).adr_folder)
