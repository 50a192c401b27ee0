"""Reading a repository for a channel, outside any session, where nobody can be asked for access."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from bot.agent.services import Services
from bot.register.cache import register_at
from bot.register.register import Register
from bot.repository.failures import AccessDenied, UnknownHostKey
from bot.repository.git.running import Auth
from bot.repository.reading.snapshot import Snapshot
from bot.repository.repo import Repo
from bot.workspace.access import git_need, in_reach, way_in
from bot.workspace.allowed_repos import allowed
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
    repo = allowed(repo, services.settings).on(services.settings.git_servers)
    stored = await in_reach(services, git_need(repo, ""), channel)
    candidates: list[str | None] = []
    if not repo.is_ssh:
        candidates.append(None)
    candidates += [credential.id for credential in stored if credential.without_asking]
    for credential_id in sorted(candidates, key=lambda candidate: candidate != first):
        try:
            return await operation(*await way_in(services, repo, channel, credential_id))
        except (AccessDenied, UnknownHostKey):
            continue
    raise AccessDenied(
        f"This channel has no credential for {repo.name} that works and may be used without asking. "
        "Add one with /codeplot credentials, or run /codeplot ask, which asks for one."
    )


async def channel_register(services: Services, channel: str, repo: Repo) -> tuple[Snapshot, Register]:
    """Read a repository's newest commit, and its records.

    The remote is asked each time, since a cached clone grants nothing.
    """
    snapshot = await run_with_channel_access(services, channel, repo, services.mirrors.sync)
    return snapshot, await register_at(snapshot, (await services.db.read(channels.get, channel)).adr_folder)
