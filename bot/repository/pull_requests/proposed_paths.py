"""The files that are on their way into a repository, which a new record's number must not clash with."""

import asyncio
from contextlib import suppress

from bot.repository.clones.mirrors import Mirrors
from bot.repository.failures import AccessDenied
from bot.repository.git import objects
from bot.repository.git.running import Auth
from bot.repository.pull_requests.branches import PREFIX, Branch, merge_base
from bot.repository.pull_requests.host_api import connect

_MOST_BRANCHES = 100
_AT_ONCE = 5


async def on_other_branches(mirrors: Mirrors, branch: Branch, auth: Auth) -> set[str]:
    """What Codeplot's other branches add to the base."""
    start, paths = branch.start, set[str]()
    tips = [tip for name, tip in branch.refs.branches.items() if name.startswith(PREFIX) and name != branch.name]
    for tip in tips[:_MOST_BRANCHES]:
        await mirrors.fetch(start.repo, auth, branch.refs, tip)
        if fork := await merge_base(start.use(), start.commit, tip):
            paths.update(path for path, entry in (await objects.differences(start.use(), fork, tip)).items() if entry)
    return paths


async def in_open_requests(branch: Branch, auth: Auth) -> set[str]:
    """What other open pull requests change. Without a token that may list them, that is not known."""
    repo, at_once = branch.start.repo, asyncio.Semaphore(_AT_ONCE)
    if not (repo.kind.api and auth.token):
        return set()
    with suppress(AccessDenied):
        async with connect(repo, auth.token) as api:

            async def paths_of(number: int) -> list[str]:
                async with at_once:
                    return await api.paths(number)

            others = [pull for pull in await api.open_requests() if pull.branch != branch.name]
            return {
                path for paths in await asyncio.gather(*(paths_of(pull.number) for pull in others)) for path in paths
            }
    return set()
