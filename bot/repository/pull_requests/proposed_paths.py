"""The files that are on their way into a repository, which a new record's number must not clash with."""

import asyncio
import re
from contextlib import suppress

from bot.repository.clones.mirrors import Mirrors
from bot.repository.failures import AccessDenied
from bot.repository.git import objects
from bot.repository.git.command import limit_to_path
from bot.repository.git.running import Auth, read_git_output
from bot.repository.pull_requests.branches import BRANCH_PREFIX, Branch, find_merge_base
from bot.repository.pull_requests.host_api import open_host_api

_MAX_BRANCHES = 100
_MAX_CALLS_AT_ONCE = 5


async def find_paths_on_other_branches(mirrors: Mirrors, branch: Branch, auth: Auth) -> set[str]:
    """Finds the paths that Codeplot's other branches add to the base or change in it."""
    paths: set[str] = set()
    for fork, tip in await _fetch_other_branches(mirrors, branch, auth):
        changes = await objects.compare_trees(branch.start.use_mirror(), fork, tip)
        paths.update(path for path, entry in changes.items() if entry)
    return paths


async def _fetch_other_branches(mirrors: Mirrors, branch: Branch, auth: Auth) -> list[tuple[str, str]]:
    """Fetches Codeplot's other branches. Returns, for each, where it leaves the base and its tip."""
    start = branch.start
    fetched = []
    tips = [tip for name, tip in branch.refs.branches.items() if name.startswith(BRANCH_PREFIX) and name != branch.name]
    for tip in tips[:_MAX_BRANCHES]:
        await mirrors.fetch_from_refs(start.repo, auth, branch.refs, tip)
        if fork := await find_merge_base(start.use_mirror(), start.commit, tip):
            fetched.append((fork, tip))
    return fetched


async def find_paths_in_pull_requests(branch: Branch, auth: Auth) -> dict[int, list[str]]:
    """Finds the paths that each other open pull request changes. Without a token that may list them, finds none."""
    repo = branch.start.repo
    at_once = asyncio.Semaphore(_MAX_CALLS_AT_ONCE)
    if not (repo.kind.api and auth.token):
        return {}
    with suppress(AccessDenied):
        async with open_host_api(repo, auth.token) as api:

            async def list_paths(number: int) -> list[str]:
                async with at_once:
                    return await api.list_changed_paths(number)

            others = [pull.number for pull in await api.list_open_pull_requests() if pull.branch != branch.name]
            return dict(zip(others, await asyncio.gather(*map(list_paths, others)), strict=True))
    return {}


async def find_proposed_lines(mirrors: Mirrors, branch: Branch, auth: Auth, path: str, pulls: list[int]) -> list[str]:
    """Finds the lines that Codeplot's other branches, and these pull requests, add to one file."""
    diffs = []
    for fork, tip in await _fetch_other_branches(mirrors, branch, auth):
        output = await read_git_output(branch.start.use_mirror(), "diff-tree", "-p", fork, tip, *limit_to_path(path))
        diffs.append(output.decode(errors="replace"))
    if pulls:
        async with open_host_api(branch.start.repo, auth.token) as api:
            for number in pulls:
                files = re.split(r"(?m)^(?=diff --git )", await api.read_diff(number))
                # A diff quotes a name with other letters than ASCII, so every such file may be the one.
                diffs += [diff for diff in files if re.match(rf'diff --git (?:"|.* b/{re.escape(path)}\r?\n)', diff)]
    return [line[1:] for diff in diffs for line in diff.splitlines() if line.startswith("+")]
