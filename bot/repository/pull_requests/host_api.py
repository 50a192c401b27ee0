"""Opening the API of the host that a repository is on."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

from bot.errors import Problem
from bot.repository.git.refs import list_refs
from bot.repository.git.running import Auth
from bot.repository.hosts.calls import open_calls
from bot.repository.hosts.host import Api
from bot.repository.repo import Repo


@asynccontextmanager
async def connect(repo: Repo, token: str | None, remembered: Mapping[str, Any] | None = None) -> AsyncIterator[Api]:
    """`remembered` is `api.calls.remembered` of an earlier connection, and makes the same requests conditional."""
    api = repo.kind.api
    if api is None:
        raise Problem(f"Codeplot knows no API for {repo.name}. The operator can say what kind of host it is on.")
    async with open_calls(
        api.address(repo.server_url, repo.project),
        token,
        accept=api.accept,
        size_field=api.size_field,
        refusals=repo.kind.refusals,
        secrets=Auth(token).secrets(repo),
        remembered=remembered,
    ) as calls:
        yield api(calls, repo.project)


async def branch_tip(
    repo: Repo, auth: Auth, branch: str, remembered: Mapping[str, Any]
) -> tuple[str | None, dict[str, Any]]:
    """A branch's newest commit, by a conditional request if the host takes one, and what to remember for the next."""
    if not (repo.kind.api and auth.token):
        return (await list_refs(repo, auth)).branches.get(branch), {}
    async with connect(repo, auth.token, remembered) as api:
        return await api.tip(branch), api.calls.remembered
