"""Proving a central repository's new guards on the repositories that it governs, with a session's access."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.agent.session import Session
from bot.errors import Problem
from bot.guards.guard import Guard
from bot.guards.trial import Target, Trial, try_guards_elsewhere
from bot.heavy_jobs import run_in_process
from bot.repository.reading.snapshot import Snapshot
from bot.repository.repo import Repo
from bot.workspace.organisation.governing import name_governed_repo
from bot.workspace.organisation.inheritance import explain_unread_repo
from bot.workspace.organisation.session_sources import check_out_named_repo

FETCH_SECONDS = 300
MAX_FETCHES_AT_ONCE = 4
OUT_OF_TIME = "The time for the trial ran out before it."


@dataclass
class GovernedTrial:
    """What came of trying guards on one governed repository."""

    name: str
    snapshot: Snapshot | None = None
    is_private: bool = True
    trial: Trial | None = None
    cause: str = OUT_OF_TIME
    """Why there is no trial."""


async def try_on_governed(
    session: Session, central: Snapshot, repos: Sequence[Repo], guards: Sequence[Guard]
) -> list[GovernedTrial]:
    """Try guards on each governed repository that one of them applies to. One that cannot be read says why."""
    servers = session.services.settings.git_servers
    repos = [repo.apply_host_settings(servers) for repo in repos]
    repos = [repo for repo in repos if any(guard.applies_to_repo([repo.project]) for guard in guards)]
    results = [GovernedTrial(name_governed_repo(repo)) for repo in repos]
    slots = asyncio.Semaphore(MAX_FETCHES_AT_ONCE)

    async def fetch(repo: Repo, result: GovernedTrial) -> None:
        async with slots:
            try:
                checked_out, snapshot = await check_out_named_repo(session, repo)
            except Problem as problem:
                result.cause = explain_unread_repo(problem)
                return
        result.is_private = checked_out.is_private
        if snapshot.commit:
            result.snapshot = replace(snapshot, repo=repo)
        else:
            result.cause = "It has no commit yet."

    try:
        async with asyncio.timeout(FETCH_SECONDS):
            await asyncio.gather(*map(fetch, repos, results))
    except TimeoutError:
        pass  # Those that were not fetched say so. The clones that were made speed up the next trial.
    fetched = [(result, result.snapshot) for result in results if result.snapshot]
    targets = [Target(snapshot.use_mirror(), snapshot.commit, snapshot.repo.project) for _, snapshot in fetched]
    if targets:
        trials = await run_in_process(try_guards_elsewhere, central.use_mirror(), central.commit, guards, targets)
        for (result, _), trial in zip(fetched, trials, strict=False):
            result.trial = trial
    return results
