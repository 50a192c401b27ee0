"""Polling a channel's open pull requests. Each new head is handed to the session that reviews its pull request."""

import time
import uuid
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from bot.agent.kinds import WATCH
from bot.agent.services import Services
from bot.errors import Problem
from bot.repository.failures import AccessDenied, RateLimited
from bot.repository.hosts.host import Api
from bot.repository.hosts.values import PullRequest
from bot.repository.repo import Repo
from bot.sessions.channel_api import call_host_api
from bot.sessions.polling import PollKind, PollResult, register_poll_kind
from bot.sessions.pull_review.comment import STATUS_NAME
from bot.sessions.pull_review.governed import NOT_INHERITING, inherits_central, plan_governed_reviews
from bot.sessions.watch.alerts import build_notice
from bot.sessions.watch.governed_poll import GovernedSubject
from bot.sessions.watch.governed_polls import describe_failing_repos
from bot.sessions.watch.poll import choose_watched_repo
from bot.sessions.watch.results import CODEPLOT, build_alert_session, store_alert_session
from bot.sessions.watch.reviewed_pulls import (
    MAX_REMEMBERED_PULLS,
    PullsCursor,
    SeenPull,
    build_governed_pulls_prefix,
    build_pulls_key,
    derive_review_id,
    read_last_review,
)
from bot.workspace.organisation.inheritance import explain_unread_repo
from storage import channels, inbox, polls, sessions, usage
from storage.database import Connection
from storage.polls import Poll
from storage.sessions import SessionRow

MAX_FOLLOWED_PULLS = 1_000
MAX_REVIEWS_PER_LOOK = 5
FAILURES_BEFORE_SAYING = 5
HOW_TO_RESUME = "Type /codeplot watch pulls to take it up again."


def start_pull_reviews(db: Connection, front_end: str, channel: str, by: str) -> None:
    """Start polling the open pull requests of a channel's repository. The first look says that it has begun."""
    subject = {"channel": channel, "by": by, "start": str(uuid.uuid4())}
    polls.start(db, build_pulls_key(channel), PULLS_POLL.name, front_end, subject)


def stop_pull_reviews(db: Connection, channel: str) -> bool:
    for governed in polls.list_with_prefix(db, build_governed_pulls_prefix(channel)):
        polls.stop(db, governed.key)
    return polls.stop(db, build_pulls_key(channel))


def describe_pull_reviews(poll: Poll | None) -> str:
    if poll is None:
        return "Open pull requests are not reviewed. Type /codeplot watch pulls to begin."
    if poll.due_at is None:
        return f"The review of open pull requests is paused, for lack of access. {HOW_TO_RESUME}"
    return "Open pull requests are reviewed. Type /codeplot watch pulls off to end that."


async def choose_reviewed_repo(services: Services, channel: str) -> Repo:
    """Choose the repository whose pull requests a channel reviews. Raises Problem if its host has no known API."""
    return _require_api(services, await choose_watched_repo(services, await services.db.read(channels.get, channel)))


def _require_api(services: Services, repo: Repo) -> Repo:
    repo = repo.apply_host_settings(services.settings.git_servers)
    if repo.kind.api is None:
        raise Problem(
            f"I can review pull requests on GitHub, GitLab, Gitea and Forgejo, and {repo.name} is on none that I know. "
            "The operator can say what kind of host it is on."
        )
    return repo


class _Look:
    """One look at the open pull requests. It moves the cursor on, and collects reviews to ask for and notices."""

    def __init__(self, services: Services, poll: Poll) -> None:
        self._services = services
        self._poll = poll
        self._channel: str = poll.subject["channel"]
        self.cursor = PullsCursor.model_validate(poll.cursor)
        self._writes: list[Callable[[Connection], object]] = []
        self._wake: list[str] = []
        self._has_new_head = False
        self.governed = None
        if "central" in poll.subject:
            self.governed = GovernedSubject.model_validate(poll.subject)

    async def check_own_repo(self) -> None:
        repo = await choose_reviewed_repo(self._services, self._channel)
        if self.cursor.repo != repo.key:
            self.cursor = PullsCursor(start=self.cursor.start, repo=repo.key)
        listed = await call_host_api(self._services, self._channel, repo, self._list_open, self.cursor.remembered)
        if self.cursor.start != self._poll.subject["start"]:
            self.cursor.start = self._poll.subject["start"]
            self.add_notice(
                f"{self._poll.subject['by']} turned on the review of open pull requests for {repo.name}. I will set "
                f"the status {STATUS_NAME} on each, and comment only when I have something to say."
            )
        await self._ask_for_reviews(repo, listed)
        await self._follow_governed_repos()

    async def check_governed_repo(self, governed: GovernedSubject) -> None:
        repo = _require_api(self._services, governed.repo)
        listed = await call_host_api(self._services, self._channel, repo, self._list_open, self.cursor.remembered)
        new = [pull for pull in listed if _is_ready(pull) and not self._has_seen_head(pull)]
        bases = dict.fromkeys(pull.base for pull in new)
        outside = [base for base in bases if not await inherits_central(self._services, governed, base)]
        for pull in new:
            if pull.base in outside:
                self._note_head(pull).is_finished = True
        if new or self.cursor.why_unreviewed != NOT_INHERITING:
            self.cursor.why_unreviewed = NOT_INHERITING if outside else ""
        await self._ask_for_reviews(repo, listed)

    async def _follow_governed_repos(self) -> None:
        """Keep a poll for each governed repository, and tell the channel once of those that are not reviewed."""
        plan = await self._services.db.read(plan_governed_reviews, self._poll, self._services.front_end.name)
        self._writes += plan.writes
        if plan.has_repos and not self.cursor.is_governing_told:
            self.add_notice("I also review open pull requests in the governed repositories that inherit from this one.")
        self.cursor.is_governing_told = plan.has_repos
        if untold := {name: why for name, why in plan.unreviewed.items() if name not in self.cursor.unreviewed_told}:
            opening = "I am not reviewing the pull requests of these governed repositories:"
            self.add_notice(describe_failing_repos(untold, opening))
        self.cursor.unreviewed_told = list(plan.unreviewed)

    async def _ask_for_reviews(self, repo: Repo, listed: list[PullRequest]) -> None:
        ready = list(filter(_is_ready, listed))
        new = [pull for pull in ready if not self._has_seen_head(pull)]
        unfinished = [pull for pull in ready if pull not in new and await self._needs_another_try(repo, pull)]
        self._has_new_head = bool(new)
        # Those that were asked for longest ago go first, so that a few which keep failing hold up no others.
        order = {number: place for place, number in enumerate(self.cursor.pulls)}
        unfinished.sort(key=lambda pull: order[pull.number])
        for pull in [*new[:MAX_REVIEWS_PER_LOOK], *unfinished[:MAX_REVIEWS_PER_LOOK]]:
            self._ask_for_review(repo, pull)
        kept = {*list(self.cursor.pulls)[-MAX_REMEMBERED_PULLS:], *(pull.number for pull in listed)}
        self.cursor.pulls = {number: seen for number, seen in self.cursor.pulls.items() if number in kept}
        self.cursor.failures = 0

    async def _list_open(self, api: Api) -> list[PullRequest]:
        listed = await api.list_open_pull_requests(MAX_FOLLOWED_PULLS)
        if api.calls.remembered != self.cursor.remembered:
            self.cursor.remembered = self._services.redactor.redact_data(api.calls.remembered)
        return listed

    def _has_seen_head(self, pull: PullRequest) -> bool:
        seen = self.cursor.pulls.get(pull.number)
        return seen is not None and (seen.head, seen.base) == (pull.head, pull.base)

    async def _needs_another_try(self, repo: Repo, pull: PullRequest) -> bool:
        """Take note of how a review that was asked for has gone, and return whether to ask again."""
        seen = self.cursor.pulls[pull.number]
        if seen.is_finished:
            return 0 < seen.retry_at <= time.time()
        session_id = derive_review_id(repo, pull.number)
        if await self._services.db.read(inbox.list_unread, session_id):
            return False
        last = await self._services.db.read(read_last_review, session_id)
        if last is None or (last.review.head_commit, last.review.base) != (pull.head, pull.base):
            return True
        seen.comment_id = last.posting.comment_id
        seen.is_finished = last.posting.is_finished
        seen.retry_at = last.posting.retry_at
        for trouble in last.posting.troubles:
            self._tell_trouble(pull, trouble)
        return not seen.is_finished

    def _tell_trouble(self, pull: PullRequest, trouble: str) -> None:
        """Add a notice, once a day for each cause, however many pull requests it affects."""
        today = usage.format_day(time.time())
        self.cursor.troubles_told = {told: day for told, day in self.cursor.troubles_told.items() if day == today}
        if trouble not in self.cursor.troubles_told:
            self.cursor.troubles_told[trouble] = today
            self.add_notice(f"The review of {pull.url} is not complete. {trouble}")

    def _note_head(self, pull: PullRequest) -> SeenPull:
        seen = SeenPull(head=pull.head, base=pull.base)
        if earlier := self.cursor.pulls.pop(pull.number, None):
            seen.comment_id = earlier.comment_id
        self.cursor.pulls[pull.number] = seen
        return seen

    def _ask_for_review(self, repo: Repo, pull: PullRequest) -> None:
        seen = self._note_head(pull)
        row = SessionRow(
            id=derive_review_id(repo, pull.number),
            front_end=self._services.front_end.name,
            agent=WATCH,
            channel=self._channel,
            thread="",  # It will never have one.
            owner=CODEPLOT.id,
        )
        item = inbox.ReviewWanted(
            channel=self._channel, repo=repo.model_dump(), number=pull.number, comment_id=seen.comment_id
        )
        self._writes.append(partial(_store_wanted_review, row=row, item=item))
        self._wake.append(row.id)

    def add_notice(self, text: str) -> None:
        row, begin = build_alert_session(self._services, self._channel, build_notice(text), None)
        self._writes.append(partial(store_alert_session, row=row, begin=begin))
        self._wake.append(row.id)

    def build_result(self) -> PollResult:
        cursor = self.cursor.model_dump(mode="json")
        pause = self.governed.pause_seconds if self.governed else 0
        return PollResult(cursor, changed=self._has_new_head, writes=self._writes, wake=self._wake, pause_seconds=pause)


def _is_ready(pull: PullRequest) -> bool:
    return bool(pull.head) and not pull.is_draft


def _store_wanted_review(db: Connection, row: SessionRow, item: inbox.ReviewWanted) -> None:
    sessions.create(db, row)
    inbox.add(db, row.id, f"poll:{uuid.uuid4()}", item)


async def _poll_pull_requests(services: Services, poll: Poll) -> PollResult:
    """Look once at the open pull requests. The channel is told when several looks in a row have failed."""
    look = _Look(services, poll)
    if look.governed:
        return await _poll_governed_repo(services, look, look.governed)
    try:
        await look.check_own_repo()
    except (AccessDenied, RateLimited):
        raise
    except Problem as problem:
        look.cursor.failures += 1
        if look.cursor.failures == FAILURES_BEFORE_SAYING:
            look.add_notice(f"I cannot list the open pull requests, and keep trying. {problem}")
    return look.build_result()


async def _poll_governed_repo(services: Services, look: _Look, governed: GovernedSubject) -> PollResult:
    """Look once at a governed repository. A failure is kept in the cursor, and the central one's poll tells of it."""
    central = await services.db.read(polls.get, build_pulls_key(governed.channel))
    if central is None or central.due_at is None:
        return replace(look.build_result(), ended=True)
    try:
        await look.check_governed_repo(governed)
    except RateLimited:
        raise
    except Problem as problem:
        look.cursor.failures += 1
        if look.cursor.failures >= FAILURES_BEFORE_SAYING:
            look.cursor.why_unreviewed = explain_unread_repo(problem)
    return look.build_result()


async def _report_lost_access(services: Services, poll: Poll, reason: str) -> PollResult:
    look = _Look(services, poll)
    look.add_notice(f"The review of open pull requests is paused, since it needs a token. {reason} {HOW_TO_RESUME}")
    return look.build_result()


PULLS_POLL = register_poll_kind(PollKind(name="open pulls", look=_poll_pull_requests, refused=_report_lost_access))
