"""The files that are on their way into a repository, which a new record's number must not clash with."""

import asyncio
import os
import re
from contextlib import suppress
from pathlib import Path

from bot.repository.clones.mirrors import Mirrors
from bot.repository.failures import AccessDenied
from bot.repository.git.command import limit_to_path
from bot.repository.git.running import Auth, read_git_output
from bot.repository.pull_requests.branches import BRANCH_PREFIX, Branch, find_merge_base
from bot.repository.pull_requests.host_api import open_host_api

_MAX_CALLS_AT_ONCE = 5


async def find_paths_on_other_branches(mirrors: Mirrors, branch: Branch, auth: Auth) -> set[str]:
    """Finds the paths that Codeplot's other branches add to the base or change in it."""
    listed = await _compare_other_branches(mirrors, branch, auth, "-z", "--name-only", "--diff-filter=d")
    return set(os.fsdecode(listed).split("\0")) - {""}


async def _compare_other_branches(mirrors: Mirrors, branch: Branch, auth: Auth, *options: str) -> bytes:
    """Compares each of Codeplot's other branches with the commit at which it leaves the base, by `git diff-tree`.

    A repository may have hundreds of them, so git is run for all at once.
    """
    if not any(name.startswith(BRANCH_PREFIX) and name != branch.name for name in branch.refs.branches):
        return b""
    mirror = branch.start.use_mirror()
    tips = await mirrors.fetch_branches(branch.start.repo, auth, BRANCH_PREFIX)
    tips.pop(branch.name, None)
    forks = await _find_forks(mirror, branch.start.commit, set(tips.values()))
    pairs = "".join(f"{tip} {fork}\n" for tip, fork in forks.items())
    return await read_git_output(
        mirror, "diff-tree", "--stdin", "--no-commit-id", "-r", "--no-renames", *options, stdin=pairs.encode()
    )


async def _find_forks(mirror: Path, base: str, tips: set[str]) -> dict[str, str]:
    """Finds where each tip leaves the base. One that is merged, or shares no history with it, is left out."""
    wanted = "\n".join([*tips, f"^{base}"]) + "\n"
    listed = await read_git_output(
        mirror, "rev-list", "--stdin", "--parents", "--topo-order", "--reverse", stdin=wanted.encode()
    )
    # For each commit that the base lacks, the commits of the base that it builds on. Parents are listed first.
    built_on: dict[str, set[str]] = {}
    for line in listed.decode().splitlines():
        commit, *parents = line.split()
        built_on[commit] = set().union(*(built_on.get(parent, {parent}) for parent in parents))
    forks = {}
    for tip in tips & built_on.keys():
        if len(built_on[tip]) == 1:
            [forks[tip]] = built_on[tip]
        elif built_on[tip]:  # The base was merged into the branch.
            forks[tip] = await find_merge_base(mirror, base, tip)
    return forks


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
    on_branches = await _compare_other_branches(mirrors, branch, auth, "-p", *limit_to_path(path))
    diffs = [on_branches.decode(errors="replace")]
    if pulls:
        async with open_host_api(branch.start.repo, auth.token) as api:
            for number in pulls:
                files = re.split(r"(?m)^(?=diff --git )", await api.read_diff(number))
                # A diff quotes a name with other letters than ASCII, so every such file may be the one.
                diffs += [diff for diff in files if re.match(rf'diff --git (?:"|.* b/{re.escape(path)}\r?\n)', diff)]
    return [line[1:] for diff in diffs for line in diff.splitlines() if line.startswith("+")]
