"""Which of the governed repositories break a central record's guards today, and which could not be checked."""

import asyncio
from dataclasses import dataclass

from bot.agent.services import Services
from bot.errors import Problem
from bot.guards.governed import CentralGuards, Compliance
from bot.register.inheritance.config import BadConfig
from bot.repository.reading.snapshot import Snapshot
from bot.repository.repo import Repo
from bot.sessions.channel_access import fetch_for_channel
from bot.sessions.watch.governed_poll import GovernedCursor, build_governed_key, build_governed_prefix
from bot.sessions.watch.governed_polls import MAX_ASKED_AT_ONCE
from bot.wording import clip, format_count, join_with_and
from bot.workspace.organisation.governing import (
    list_governed_repos,
    load_central_guards,
    load_compliance,
    name_governed_repo,
    pair_commits,
)
from bot.workspace.organisation.inheritance import explain_unread_repo
from storage import polls

WAIT_SECONDS = 20
MAX_NAMED = 10
STILL_READING = "It is still being read. Open this again in a minute."
NOT_WATCHED = "So many are checked by the watch, which has not got to these. /codeplot watch starts it."

_checks_under_way: set[asyncio.Task[Compliance | str]] = set()
"""A check that outlasts its view goes on, so that the next view has its result."""


@dataclass(frozen=True)
class GovernedCompliance:
    guards: CentralGuards
    results: dict[str, Compliance | str]
    """By each governed repository's name: what its check found, or why there was none."""
    is_from_watch: bool = False

    def describe_overall(self) -> str:
        """Say how many repositories are governed, and why any could not be checked."""
        lines = [f"It governs {format_count(len(self.results), 'other')}."]
        if self.is_from_watch:
            lines[0] += " What is said of them is from the watch's last look at each."
        unchecked: dict[str, list[str]] = {}
        for name, result in self.results.items():
            if isinstance(result, str):
                unchecked.setdefault(result, []).append(name)
        lines += [f"Could not be checked: {_list_names(names)}. {cause}" for cause, names in unchecked.items()]
        lines += [f"A guard cannot be run: {failure}" for failure in self.guards.failures]
        return clip("\n".join(lines), 2_500)

    def describe_record(self, record: str) -> str:
        """Say which repositories break a record's guards, and which could not be checked. Empty if it has no guard."""
        if record not in self.guards.records:
            return ""
        broken = []
        unchecked = []
        passed_over = []
        clean = 0
        for name, result in self.results.items():
            if isinstance(result, str) or record in result.incomplete:
                unchecked.append(name)
            if isinstance(result, str) or record not in result.matches:
                continue
            if count := result.matches[record]:
                broken.append(f"{name} ({format_count(count, 'place')})")
            elif record in result.left_out:
                passed_over.append(name)
            elif record not in result.incomplete:
                clean += 1
        lists = {
            "⚠️ Broken today in": broken,
            "Could not be checked:": unchecked,
            "Matches only in files taken for tests, prose or generated code:": passed_over,
        }
        parts = [f"{label} {_list_names(names)}." for label, names in lists.items() if names]
        if clean:
            parts.append(f"No breach in {clean:,} of {len(self.results):,}.")
        return " ".join(parts) or "Its guards apply to none of the governed repositories."


def _list_names(names: list[str]) -> str:
    if len(names) > MAX_NAMED:
        return f"{', '.join(names[:MAX_NAMED])} and {len(names) - MAX_NAMED:,} more"
    return join_with_and(names)


async def read_governed_compliance(services: Services, channel: str, central: Snapshot) -> GovernedCompliance | None:
    """Check a few governed repositories now, or read what the watch found in many. None if it governs none."""
    try:
        repos = await list_governed_repos(central)
    except BadConfig:
        return None
    if not repos:
        return None
    guards = await load_central_guards(central)
    names = list(map(name_governed_repo, repos))
    if not guards.digest:
        return GovernedCompliance(guards, dict.fromkeys(names, Compliance({}, [])))
    is_from_watch = len(repos) > MAX_ASKED_AT_ONCE
    if is_from_watch:
        results = await _read_from_watch(services, channel, repos, guards.digest)
    else:
        results = await _check_now(services, channel, repos, central)
    return GovernedCompliance(guards, dict(zip(names, results, strict=True)), is_from_watch)


async def _check_now(services: Services, channel: str, repos: list[Repo], central: Snapshot) -> list[Compliance | str]:
    async def check(repo: Repo) -> Compliance | str:
        try:
            fetched = await fetch_for_channel(services, channel, repo)
            return await load_compliance(await pair_commits(central, fetched.snapshot))
        except Problem as problem:
            return explain_unread_repo(problem)

    tasks = [asyncio.create_task(check(repo)) for repo in repos]
    for task in tasks:
        _checks_under_way.add(task)
        task.add_done_callback(_checks_under_way.discard)
    await asyncio.wait(tasks, timeout=WAIT_SECONDS)
    return [task.result() if task.done() else STILL_READING for task in tasks]


async def _read_from_watch(services: Services, channel: str, repos: list[Repo], digest: str) -> list[Compliance | str]:
    stored = await services.db.read(polls.list_with_prefix, build_governed_prefix(channel))
    cursors = {poll.key: GovernedCursor.model_validate(poll.cursor) for poll in stored if poll.due_at is not None}
    results: list[Compliance | str] = []
    for repo in repos:
        cursor = cursors.get(build_governed_key(channel, repo), GovernedCursor())
        if cursor.problem or cursor.digest != digest or cursor.compliance is None:
            results.append(cursor.problem or NOT_WATCHED)
        else:
            results.append(cursor.compliance)
    return results
