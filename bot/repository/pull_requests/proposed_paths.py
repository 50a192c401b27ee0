"""The files that are on their way into a repository, which a new record's number must not clash with."""

import asyncio
from contextlib import suppress

from bot.repository.clones.mirrors import Mirrors
from bot.repository.failures import AccessDenied
from bot.repository.git import objects
from bot.repository.git.running import Auth
from bot.repository.pull_requests.branches import BRANCH_PREFIX, Branch, find_merge_base
from bot.repository.pull_requests.host_api import open_host_api

_MAX_BRANCHES = 100
_MAX_CALLS_AT_ONCE = 5


async def find_paths_on_other_branches(mirrors: Mirrors, branch: Branch, auth: Auth) -> set[str]:
    """Finds the paths that Codeplot's other branches add to the base or change in it."""
    start = branch.start
    paths: set[str] = set()
    tips = [tip for name, tip in branch.refs.branches.items() if name.startswith(BRANCH_PREFIX) and name != branch.name]
    for tip in tips[:_MAX_BRANCHES]:
        await mirrors.fetch_from_refs(start.repo, auth, branch.refs, tip)
        if fork := await find_merge_base(start.use_mirror(), start.commit, tip):
            changes = await objects.compare_trees(start.use_mirror(), fork, tip)
            paths.update(path for path, entry in changes.items() if entry)
    return paths


async def find_paths_in_pull_requests(branch: Branch, auth: Auth) -> set[str]:
    """Finds the paths that other open pull requests change. Without a token that may list them, finds none."""
    repo = branch.start.repo
    at_once = asyncio.Semaphore(_MAX_CALLS_AT_ONCE)
    if not (repo.kind.api and auth.token):
        return set()
    with suppress(AccessDenied):
        async with open_host_api(repo, auth.token) as api:

            async def list_paths(number: int) -> list[str]:
                async with at_once:
                    return await api.list_changed_paths(number)

            others = [pull for pull in await api.list_open_pull_requests() if pull.branch != branch.name]
            listings = await asyncio.gather(*(list_paths(pull.number) for pull in others))
            return {path for paths in listings for path in paths}
    return set()
