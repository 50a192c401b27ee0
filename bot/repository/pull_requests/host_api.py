"""Opening the API of the host that a repository is on."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from bot.errors import Problem
from bot.repository.git.running import Auth
from bot.repository.hosts.calls import CheckWrite, open_calls
from bot.repository.hosts.host import Api
from bot.repository.redirects import check_move_allowed
from bot.repository.repo import Repo


@asynccontextmanager
async def open_host_api(
    repo: Repo, token: str | None, remembered: Mapping[str, Any] | None = None, *, check_write: CheckWrite | None = None
) -> AsyncIterator[Api]:
    """Yields the API of the repository's host. Raises Problem if Codeplot knows none for it.

    `remembered` is `api.calls.remembered` of an earlier connection, and makes the same HTTP requests conditional.
    """
    api = repo.kind.api
    if api is None:
        raise Problem(f"Codeplot knows no API for {repo.name}. The operator can say what kind of host it is on.")
    check_move = None
    if repo.redirect_limits:
        check_move = partial(_check_move_to_project, repo)
    async with open_calls(
        api.build_address(repo.server_url, repo.project),
        token,
        accept=api.accept,
        size_field=api.size_field,
        refusals=repo.kind.refusals,
        secrets=Auth(token).list_secret_forms(repo),
        remembered=remembered,
        check_move=check_move,
        check_write=check_write,
    ) as calls:
        yield api(calls, repo.project)


def _check_move_to_project(repo: Repo, project: str) -> None:
    check_move_allowed(repo, f"{repo.server_url}/{project}.git")


async def is_known_to_be_public(repo: Repo) -> bool:
    """Returns whether the host tells someone with no token that the repository is public."""
    try:
        async with open_host_api(repo, None) as api:
            return not await api.is_private()
    except Problem:
        return False
