"""Polling a channel's open pull requests. Each new head is handed to the session that reviews its pull request."""

import time
import uuid
from collections.abc import Callable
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
from bot.sessions.watch.alerts import build_notice
from bot.sessions.watch.poll import choose_watched_repo
from bot.sessions.watch.results import CODEPLOT, build_alert_session, store_alert_session
from bot.sessions.watch.reviewed_pulls import (
    MAX_REMEMBERED_PULLS,
    PullsCursor,
    SeenPull,
    build_pulls_key,
    derive_review_id,
    read_last_review,
)
from storage import channels, inbox, polls, sessions, usage
from storage.database import Connection
from storage.polls import Poll
from storage.sessions import SessionRow

MAX_REVIEWS_PER_LOOK = 5
FAILURES_BEFORE_SAYING = 5
HOW_TO_RESUME = "Type /codeplot watch pulls to take it up again."


def start_pull_reviews(db: Connection, front_end: str, channel: str, by: str) -> None:
    """Start polling the open pull requests of a channel's repository. The first look says that it has begun."""
    subject = {"channel": channel, "by": by, "start": str(uuid.uuid4())}
    polls.start(db, build_pulls_key(channel), PULLS_POLL.name, front_end, subject)


def stop_pull_reviews(db: Connection, channel: str) -> bool:
    return polls.stop(db, build_pulls_key(channel))


def describe_pull_reviews(poll: Poll | None) -> str:
    if poll is None:
        return "Open pull requests are not reviewed. Type /codeplot watch pulls to begin."
    if poll.due_at is None:
        return f"The review of open pull requests is paused, for lack of access. {HOW_TO_RESUME}"
    return "Open pull requests are reviewed. Type /codeplot watch pulls off to end that."


async def choose_reviewed_repo(services: Services, channel: str) -> Repo:
    """Choose the repository whose pull requests a channel reviews. Raises Problem if its host has no known API."""
    repo = await choose_watched_repo(services, await services.db.read(channels.get, channel))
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

    async def check_pull_requests(self) -> None:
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
        ready = [pull for pull in listed if pull.head and not pull.is_draft]
        new = [pull for pull in ready if not self._has_seen_head(pull)]
        unfinished = [pull for pull in ready if pull not in new and await self._needs_another_try(repo, pull)]
        self._has_new_head = bool(new)
        for pull in [*new[:MAX_REVIEWS_PER_LOOK], *unfinished[:MAX_REVIEWS_PER_LOOK]]:
            self._ask_for_review(repo, pull)
        self.cursor.pulls = dict(list(self.cursor.pulls.items())[-MAX_REMEMBERED_PULLS:])
        self.cursor.failures = 0

    async def _list_open(self, api: Api) -> list[PullRequest]:
        listed = await api.list_open_pull_requests()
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
            return False
        session_id = derive_review_id(repo, pull.number)
        if await self._services.db.read(inbox.list_unread, session_id):
            return False
        last = await self._services.db.read(read_last_review, session_id)
        if last is None or (last.review.head_commit, last.review.base) != (pull.head, pull.base):
            return True
        seen.comment_id = last.posting.comment_id
        seen.is_finished = last.posting.is_finished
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

    def _ask_for_review(self, repo: Repo, pull: PullRequest) -> None:
        seen = SeenPull(head=pull.head, base=pull.base)
        if earlier := self.cursor.pulls.pop(pull.number, None):
            seen.comment_id = earlier.comment_id
        self.cursor.pulls[pull.number] = seen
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
        return PollResult(cursor, changed=self._has_new_head, writes=self._writes, wake=self._wake)


def _store_wanted_review(db: Connection, row: SessionRow, item: inbox.ReviewWanted) -> None:
    sessions.create(db, row)
    inbox.add(db, row.id, f"poll:{uuid.uuid4()}", item)


async def _poll_pull_requests(services: Services, poll: Poll) -> PollResult:
    """Look once at the open pull requests. The channel is told when several looks in a row have failed."""
    look = _Look(services, poll)
    try:
        await look.check_pull_requests()
    except (AccessDenied, RateLimited):
        raise
    except Problem as problem:
        look.cursor.failures += 1
        if look.cursor.failures == FAILURES_BEFORE_SAYING:
            look.add_notice(f"I cannot list the open pull requests, and keep trying. {problem}")
    return look.build_result()


async def _report_lost_access(services: Services, poll: Poll, reason: str) -> PollResult:
    look = _Look(services, poll)
    look.add_notice(f"The review of open pull requests is paused, since it needs a token. {reason} {HOW_TO_RESUME}")
    return look.build_result()


PULLS_POLL = register_poll_kind(PollKind(name="open pulls", look=_poll_pull_requests, refused=_report_lost_access))
