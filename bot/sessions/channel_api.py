"""Calling a host's API with a channel's tokens."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar

from bot.agent.services import Services
from bot.repository.failures import AccessDenied
from bot.repository.git.running import Auth
from bot.repository.hosts.calls import CheckWrite
from bot.repository.hosts.host import Api
from bot.repository.pull_requests.host_api import open_host_api
from bot.repository.repo import Repo
from bot.sessions.channel_access import run_with_channel_access

T = TypeVar("T")


async def call_host_api(
    services: Services,
    channel: str,
    repo: Repo,
    operation: Callable[[Api], Awaitable[T]],
    remembered: Mapping[str, Any] | None = None,
    *,
    check_write: CheckWrite | None = None,
) -> T:
    """Run an operation with the first of the channel's tokens that is allowed it. Raises AccessDenied if none is."""

    async def attempt(target: Repo, auth: Auth) -> T:
        if not auth.token:
            raise AccessDenied("The host's API takes a token.")
        async with open_host_api(target, auth.token, remembered, check_write=check_write) as api:
            return await operation(api)

    return await run_with_channel_access(services, channel, repo, attempt)
