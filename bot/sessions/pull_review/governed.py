"""Keeping one poll of open pull requests for each repository that a channel's own governs."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from bot.agent.services import Services
from bot.sessions.channel_access import fetch_for_channel, read_channel_inheritance
from bot.sessions.watch.governed_poll import GovernedSubject, build_governed_prefix
from bot.sessions.watch.reviewed_pulls import (
    PullsCursor,
    build_governed_pulls_key,
    build_governed_pulls_prefix,
    build_pulls_key,
)
from storage import polls
from storage.database import Connection
from storage.polls import Poll

NOT_INHERITING = "Its .codeplot/config.yml does not inherit from this channel's repository."


class GovernedReviews(NamedTuple):
    """What a look at the central repository's pull requests does to the polls of the governed ones."""

    writes: list[Callable[[Connection], object]]
    has_repos: bool
    unreviewed: dict[str, str]
    """Why a repository's pull requests are not reviewed, by its name."""


def plan_governed_reviews(db: Connection, own: Poll, front_end: str) -> GovernedReviews:
    """Work out which polls to start and stop. A repository that another channel reviews as its own is left to that."""
    channel = own.subject["channel"]
    watched = polls.list_with_prefix(db, build_governed_prefix(channel))
    taken = set()
    if watched:
        taken = {
            each.cursor.get("repo") for each in polls.list_with_prefix(db, build_pulls_key("")) if _is_running(each)
        }
    wanted = {}
    for poll in watched:
        subject = GovernedSubject.model_validate(poll.subject)
        subject.repo = subject.repo.model_copy(update={"ref": None, "folder": None})
        subject.digest = ""
        if subject.repo.key not in taken:
            wanted[build_governed_pulls_key(channel, subject.repo)] = subject
    present = {poll.key: poll for poll in polls.list_with_prefix(db, build_governed_pulls_prefix(channel))}
    writes: list[Callable[[Connection], object]] = [partial(polls.stop, key=key) for key in present.keys() - wanted]
    unreviewed = {}
    for key, subject in wanted.items():
        stored = subject.model_dump(mode="json")
        if key not in present or present[key].subject != stored or not _is_running(present[key]):
            writes.append(partial(polls.start, key=key, kind=own.kind, front_end=front_end, subject=stored))
        elif cause := PullsCursor.model_validate(present[key].cursor).why_unreviewed:
            unreviewed[subject.repo.name] = cause
    return GovernedReviews(writes, bool(wanted), unreviewed)


def _is_running(poll: Poll) -> bool:
    return poll.due_at is not None


async def inherits_central(services: Services, governed: GovernedSubject, branch: str) -> bool:
    """Whether a branch inherits the central decisions. If not, a review of it would pass what their guards forbid."""
    repo = governed.repo.model_copy(update={"ref": f"refs/heads/{branch}"})
    fetched = await fetch_for_channel(services, governed.channel, repo)
    inherited = await read_channel_inheritance(services, governed.channel, fetched.snapshot)
    opened = {each.snapshot.repo.key for each in inherited.opened.values()}
    return governed.central.key in opened | inherited.missing_keys
