"""What is stored of the pull requests that a channel reviews, and what the watch therefore need not tell again."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from functools import partial

from pydantic import BaseModel

from bot.agent.services import Services
from bot.errors import Problem
from bot.guards.check import Breach, CheckReport
from bot.guards.guard import Hit
from bot.repository.disk import hash_to_name
from bot.repository.hosts.host import Api
from bot.repository.repo import Repo
from bot.sessions.channel_api import call_host_api
from bot.sessions.start.create import derive_session_id
from bot.wording import clip_to_line
from storage import events as ev
from storage import log, polls
from storage.database import Connection
from storage.values import Json, PullReview

MAX_REMEMBERED_PULLS = 500
MAX_NEWS_CHARACTERS = 400


class SeenPull(BaseModel):
    """A pull request whose review has been asked for."""

    head: str
    base: str
    is_finished: bool = False
    retry_at: float = 0
    """When the model is next asked, after a failure that passes."""
    comment_id: str = ""
    """A copy, which outlives a session that is deleted while its pull request is open."""


class PullsCursor(BaseModel):
    """How far the review of a channel's open pull requests has got. It is stored with the poll."""

    start: str = ""
    """The start that has been announced."""
    repo: str = ""
    pulls: dict[int, SeenPull] = {}
    """By number, the one with the latest head last. Some have been merged or closed since."""
    troubles_told: dict[str, str] = {}
    """The day on which the channel was last told of each."""
    remembered: Json = {}
    failures: int = 0
    why_unreviewed: str = ""
    """Of a governed repository: why its pull requests are not reviewed."""
    is_governing_told: bool = False
    """Of a central repository: the channel was told that the governed ones are reviewed too."""
    unreviewed_told: list[str] = []


def build_pulls_key(channel: str) -> str:
    """Return the key under which a channel's review of pull requests is stored among the polls."""
    return f"pulls:{channel}"


def build_governed_pulls_prefix(channel: str) -> str:
    return f"governed-pulls:{channel}:"


def build_governed_pulls_key(channel: str, repo: Repo) -> str:
    return build_governed_pulls_prefix(channel) + hash_to_name(repo.key, repo.host)


def derive_review_id(repo: Repo, number: int) -> str:
    """Derive the id of the session that reviews a pull request. There is one, however many channels watch."""
    return derive_session_id(f"pull-review:{repo.key}:{repo.host}:{number}")


def read_last_review(db: Connection, session_id: str) -> ev.PullRequestReviewed | None:
    entries = log.read_kinds(db, session_id, [ev.PullRequestReviewed])
    if not entries:
        return None
    assert isinstance(entries[-1].event, ev.PullRequestReviewed)
    return entries[-1].event


def hash_texts(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="replace")).hexdigest()[:16]


def hash_match(breach: Breach, hit: Hit) -> str:
    """Name a guard's match in a way that stays the same when its line moves."""
    return hash_texts(breach.guard.name, hit.path, hit.whole_line.strip())


async def drop_told_findings(
    services: Services, channel: str, repo: Repo, report: CheckReport, merged: list[int]
) -> CheckReport:
    """Return a report of new commits without what the comments on their pull requests have said.

    `merged` has the pull requests that this was done for, and gains the new ones. Each counts once, so that the same
    breach is told if it comes back later.
    """
    if not (report.breaches or report.news):
        return report
    for number, review in (await services.db.read(_read_posted_reviews, channel, repo)).items():
        rest = _subtract_review(report, review)
        if number in merged or rest == report:
            continue
        with suppress(Problem):  # Better told twice than never.
            if await call_host_api(services, channel, repo, partial(_is_merged, number=number)):
                merged.append(number)
                report = rest
    del merged[:-MAX_REMEMBERED_PULLS]
    return report


async def _is_merged(api: Api, number: int) -> bool:
    return (await api.read_pull_request(number)).state == "merged"


def _read_posted_reviews(db: Connection, channel: str, repo: Repo) -> dict[int, PullReview]:
    """Read the last review of each pull request that the channel has lately seen, if its comment is posted."""
    poll = polls.get(db, build_governed_pulls_key(channel, repo)) or polls.get(db, build_pulls_key(channel))
    if poll is None:
        return {}
    reviews = {}
    for number in PullsCursor.model_validate(poll.cursor).pulls:
        last = read_last_review(db, derive_review_id(repo, number))
        if last and last.posting.comment_id:
            reviews[number] = last.review
    return reviews


def _subtract_review(report: CheckReport, review: PullReview) -> CheckReport:
    told = {finding.digest: finding for finding in review.guard_findings}
    breaches = []
    for breach in report.breaches:
        found = {hit: told.get(hash_match(breach, hit)) for hit in breach.hits}
        # Of very many matches, the comment gives the first and their count.
        if breach.has_too_many_matches and any(each and each.matches >= len(found) for each in found.values()):
            continue
        if hits := [hit for hit, finding in found.items() if finding is None]:
            breaches.append(replace(breach, hits=hits))
    news = report.news
    if not review.withholds_inherited:
        news = [each for each in news if clip_to_line(each, MAX_NEWS_CHARACTERS) not in review.guard_changes]
    return replace(report, breaches=breaches, news=news)
