"""Keeping one poll for each repository that a watched one governs, and telling the channel of those that fail."""

import asyncio
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from bot.agent.services import Services
from bot.errors import Problem
from bot.repository.git.refs import list_refs
from bot.repository.git.running import Auth
from bot.repository.reading.snapshot import Snapshot
from bot.repository.repo import Repo
from bot.sessions.channel_access import run_with_channel_access
from bot.sessions.polling import DEFAULT_INTERVAL_SECONDS
from bot.sessions.watch.governed_poll import (
    GOVERNED_POLL,
    GovernedCursor,
    GovernedSubject,
    build_governed_key,
    build_governed_prefix,
)
from bot.sessions.watch.results import FAILURES_BEFORE_SAYING
from bot.wording import clip
from bot.workspace.organisation.governing import list_governed_repos, load_central_guards, name_governed_repo
from storage import polls
from storage.database import Connection
from storage.polls import Poll

MAX_ASKED_AT_ONCE = 20
"""Up to this many governed repositories are asked together. More are left to their polls, which are paced."""
SECONDS_PER_REPO = 1.6
"""A look takes two requests, so a round at this pace stays under the 5,000 an hour that GitHub allows a token."""
_MISSING = "These governed repositories are missing, so I am not checking them:"
_PAUSE_STEP = 10
"""The pause follows the count of repositories in such steps, so that one more does not restart every poll."""


class GovernedUpdate(NamedTuple):
    """What a look at the central repository does to the polls of the governed ones."""

    writes: list[Callable[[Connection], object]]
    governed: int
    failing: dict[str, str]
    """Why each repository that the channel should hear of cannot be checked, by its name."""


async def update_governed_polls(services: Services, channel: str, central: Snapshot) -> GovernedUpdate:
    """Work out which polls to start, restart and stop for a central commit. Raises BadConfig."""
    wanted = {build_governed_key(channel, repo): repo for repo in await list_governed_repos(central)}
    present = {
        poll.key: poll for poll in await services.db.read(polls.list_with_prefix, build_governed_prefix(channel))
    }
    writes: list[Callable[[Connection], object]] = [partial(polls.stop, key=key) for key in present.keys() - wanted]
    if not wanted:
        return GovernedUpdate(writes, 0, {})
    digest = (await load_central_guards(central)).digest
    pace = SECONDS_PER_REPO * min(1, services.settings.poll_interval / DEFAULT_INTERVAL_SECONDS)
    pause = math.ceil(len(wanted) / _PAUSE_STEP) * _PAUSE_STEP * pace
    first_commits = await _read_first_commits(services, channel, [wanted[key] for key in wanted.keys() - present])
    central_repo = Repo(url=central.repo.url)
    for key, repo in wanted.items():
        subject = GovernedSubject(channel=channel, repo=repo, central=central_repo, digest=digest, pause_seconds=pause)
        poll = present.get(key)
        if poll is None or poll.due_at is None or GovernedSubject.model_validate(poll.subject) != subject:
            first_commit = poll.subject["first_commit"] if poll else first_commits.get(repo, "")
            stored = subject.model_dump() | {"first_commit": first_commit}
            front_end = services.front_end.name
            writes.append(partial(polls.start, key=key, kind=GOVERNED_POLL.name, front_end=front_end, subject=stored))
    return GovernedUpdate(writes, len(wanted), _list_failing([present[key] for key in wanted if key in present]))


async def _read_first_commits(services: Services, channel: str, repos: Sequence[Repo]) -> dict[Repo, str]:
    """Note where a few new repositories are now, so that what is pushed before their first look is checked too."""

    async def read_head(target: Repo, auth: Auth) -> str:
        return (await list_refs(target, auth)).resolve_ref(target).commit

    async def try_to_read(repo: Repo) -> str:
        try:
            return await run_with_channel_access(services, channel, repo, read_head)
        except Problem:
            return ""  # Its own poll says why.

    if len(repos) > MAX_ASKED_AT_ONCE:
        return {}
    return dict(zip(repos, await asyncio.gather(*map(try_to_read, repos)), strict=True))


def _list_failing(governed: Sequence[Poll]) -> dict[str, str]:
    failing = {}
    for poll in governed:
        cursor = GovernedCursor.model_validate(poll.cursor)
        if cursor.failures >= FAILURES_BEFORE_SAYING:
            failing[name_governed_repo(Repo.model_validate(poll.subject["repo"]))] = cursor.problem
    return failing


def describe_failing_repos(failing: dict[str, str], opening: str = _MISSING) -> str:
    """Say which governed repositories are not being checked, with those that have the same cause on one line."""
    by_cause: dict[str, list[str]] = {}
    for name, cause in failing.items():
        by_cause.setdefault(cause, []).append(name)
    lines = [f"• {clip(', '.join(names), 600)}: {cause}" for cause, names in by_cause.items()]
    return clip("\n".join([opening, *lines]), 2_500)
