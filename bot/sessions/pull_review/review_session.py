"""The session that reviews one pull request. It has no thread, and its one worker is what keeps the comment single.

Each step is stored before the next, and asking again does only what is left. So the poll asks until all is done.
"""

import logging
import secrets
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from bot.agent.kinds import WATCH
from bot.agent.redacting import redact_value
from bot.agent.session import Session
from bot.errors import Problem
from bot.repository.failures import AccessDenied
from bot.repository.git.refs import list_refs
from bot.repository.git.running import Auth
from bot.repository.hosts.host import Api
from bot.repository.hosts.values import PullRequest
from bot.repository.reading.snapshot import Snapshot
from bot.repository.repo import Repo
from bot.sessions.channel_access import read_channel_inheritance, run_with_channel_access
from bot.sessions.channel_api import call_host_api
from bot.sessions.pull_review import channel_alerts, comment
from bot.sessions.pull_review.posting import create_comment_once, edit_comment
from bot.sessions.pull_review.reviewing import SEE_LOG, Reviewer, build_failed_review
from bot.sessions.pull_review.session_reader import SessionReader
from bot.sessions.watch.results import CODEPLOT, build_alert_session
from bot.sessions.watch.reviewed_pulls import build_pulls_key, hash_texts, read_last_review
from storage import channels, inbox, polls, sessions
from storage import events as ev
from storage.database import Unavailable
from storage.log import Stale
from storage.values import Alert, PullPosting, PullReview

log = logging.getLogger(__name__)

T = TypeVar("T")

FIRST_RETRY_INTERVALS = 15
MAX_RETRIES = 7
"""The wait doubles each time. At the default interval the tries span more than a day, and so outlast a daily cap."""


async def review_pull_request(session: Session, wanted: inbox.ReviewWanted) -> None:
    """Review a pull request's head unless that is done, and post what is not yet posted."""
    services = session.services
    repo = Repo.model_validate(wanted.repo)
    if not session.state.seq:
        goal = f"Review of pull request {wanted.number} of {repo.name}"
        autonomy = services.settings.autonomy
        session.emit(
            ev.Started(agent=WATCH, owner=CODEPLOT, goal=goal, repo=wanted.repo, autonomy=autonomy, unprompted=True),
            ev.Archived(),
        )
    last = await services.db.read(read_last_review, session.id)
    if last and wanted.is_allowed:  # It is stored at once, so that the click is not lost if the host fails now.
        posting = last.posting.model_copy(update={"is_asking": False, "is_allowed": True})
        last = last.model_copy(update={"posting": posting})
        session.emit(last)
    poll = await services.db.read(polls.get, build_pulls_key(wanted.channel))
    if poll is None:
        return  # It has been turned off meanwhile.
    try:
        pull = await call_host_api(services, wanted.channel, repo, lambda api: api.read_pull_request(wanted.number))
        if pull.state == "open" and not pull.is_draft:
            await _Review(session, wanted, pull, last, is_governed=poll.cursor.get("repo") != repo.key).run()
    except (Stale, *Unavailable):
        raise
    except Problem as problem:
        log.info("A pull request could not be read, and will be read again: %s", problem)
    except Exception:
        log.exception("The review of a pull request failed")


class _Review:
    """One worker's turn at a pull request."""

    def __init__(
        self,
        session: Session,
        wanted: inbox.ReviewWanted,
        pull: PullRequest,
        last: ev.PullRequestReviewed | None,
        *,
        is_governed: bool,
    ) -> None:
        self._is_governed = is_governed
        self._session = session
        self._services = session.services
        self._wanted = wanted
        self._repo = Repo.model_validate(wanted.repo)
        self._pull = pull
        self._last = last
        self._posting = PullPosting(comment_id=wanted.comment_id)
        if last:
            self._posting = last.posting

    async def run(self) -> None:
        review = await self._get_or_make_review()
        self._alert_channel(review)
        troubles = []
        if review.guard_failure:
            troubles.append(f"Not every guard could be run. {review.guard_failure}")
        if review.model_failure:
            troubles.append(f"The model did not read it. {review.model_failure} {self._describe_next_reading()}")
        is_finished = not review.is_provisional
        for what, post in (("comment on it", self._post_comment), ("set its commit status", self._post_status)):
            await self._store(review)
            try:
                await post(review)
            except AccessDenied:
                is_finished = False
                troubles.append(f"No token of this channel may {what}. Add one with /codeplot credentials.")
            except Problem as problem:
                is_finished = False
                troubles.append(f"I could not {what}, and keep trying. {problem}")
        self._update_posting(is_finished=is_finished, troubles=troubles)
        await self._store(review)

    def _describe_next_reading(self) -> str:
        if self._posting.retry_at:
            return "I will try again."
        return "It is read at its next push."

    async def _get_or_make_review(self) -> PullReview:
        earlier = None
        if self._last:
            earlier = self._last.review
        if earlier and (earlier.head_commit, earlier.base) == (self._pull.head, self._pull.base):
            is_let_through = self._posting.is_allowed and earlier.reading == "waiting"
            is_retry_due = 0 < self._posting.retry_at <= time.time()
            if not (earlier.is_provisional or is_let_through or is_retry_due):
                return earlier
        else:
            self._update_posting(retries=0)
        self._update_posting(is_finished=False)
        try:
            review = await self._make_review(earlier)
        except Problem as problem:
            review = build_failed_review(self._pull, earlier, str(problem))
        except Unavailable:
            raise
        except Exception:
            log.exception("The guards could not be run on a pull request")
            review = build_failed_review(self._pull, earlier, SEE_LOG)
        self._plan_retry(review)
        if not (review.is_provisional or self._posting.retry_at):
            self._update_posting(is_allowed=False)
        return redact_value(review, self._services.redactor)

    def _plan_retry(self, review: PullReview) -> None:
        """Note when to ask the model again, if its failure may pass."""
        retries = self._posting.retries
        if not review.is_failure_passing or retries >= MAX_RETRIES:
            self._update_posting(retry_at=0)
            return
        wait = self._services.settings.poll_interval * FIRST_RETRY_INTERVALS * 2**retries
        self._update_posting(retries=retries + 1, retry_at=time.time() + wait)

    async def _make_review(self, earlier: PullReview | None) -> PullReview:
        services = self._services
        channel = await services.db.read(channels.get, self._wanted.channel)
        snapshot = await run_with_channel_access(services, channel.id, self._repo, self._fetch_commits)
        inherited = await read_channel_inheritance(services, channel.id, snapshot)
        # Earlier findings may be carried over, so what was withheld once stays so.
        withholds = bool(earlier and earlier.withholds_inherited)
        is_on_the_server = any(each.snapshot.repo.is_local for each in inherited.opened.values())
        if inherited.private_names or inherited.missing or is_on_the_server:
            withholds = withholds or not await self._call_host(lambda api: api.is_private())
        reviewer = Reviewer(
            pull=self._pull,
            base=inherited,
            register=await inherited.load_register(None if self._is_governed else channel.adr_folder),
            reader=SessionReader(self._session),
            redactor=services.redactor,
            may_use_model=self._posting.is_allowed or await self._is_author_trusted(),
            withholds_inherited=withholds,
            earlier=earlier,
        )
        return await reviewer.review_head()

    async def _fetch_commits(self, repo: Repo, auth: Auth) -> Snapshot:
        """Fetch the head and the base, and return the base."""
        mirrors = self._services.mirrors
        repo = repo.model_copy(update={"ref": f"refs/heads/{self._pull.base}"})
        refs = await list_refs(repo, auth)
        base = await mirrors.fetch_from_refs(repo, auth, refs)
        await mirrors.fetch_from_refs(repo, auth, refs, self._pull.head)
        return base

    async def _is_author_trusted(self) -> bool:
        """Whether the author may write. Hosts list no App as a writer, so for a bot its branch's place shows that."""
        pull = self._pull
        if pull.author.endswith("[bot]") and not pull.is_from_fork:
            return True
        try:
            return await self._call_host(lambda api: api.may_write(pull.account))
        except AccessDenied:
            return False  # Hosts answer so for someone who is no member.

    def _alert_channel(self, review: PullReview) -> None:
        """Start the alerts that are due. They are stored together with the note that they were."""
        posting = self._posting
        reference = channel_alerts.build_reference(self._pull, self._session.id)
        if review.reading == "waiting" and not posting.is_asking:
            self._start_alert(channel_alerts.build_reading_request(self._pull, reference))
            self._update_posting(is_asking=True)
        if review.new_decision and not posting.has_offered:
            self._start_alert(channel_alerts.build_new_decision_offer(review, reference))
            self._update_posting(has_offered=True)
        withheld = channel_alerts.list_withheld_findings(review)
        if withheld and hash_texts(*withheld) != posting.withheld_digest:
            self._start_alert(channel_alerts.build_withheld_notice(withheld, reference))
            self._update_posting(withheld_digest=hash_texts(*withheld))

    def _start_alert(self, alert: Alert) -> None:
        row, begin = build_alert_session(self._services, self._wanted.channel, alert, None)
        started = begin.started.model_copy(update={"repo": self._wanted.repo})
        self._session.on_commit(sessions.create, row)
        self._session.send_to_session(row.id, begin.model_copy(update={"started": started}))

    async def _post_comment(self, review: PullReview) -> None:
        number = self._pull.number
        text = comment.render_comment(review)
        is_needed = comment.has_something_to_say(review)
        # A comment that says "resolved" is left alone until there is something to say again.
        digest = hash_texts(text if is_needed else "")
        if digest == self._posting.comment_digest:
            return
        if comment_id := self._posting.comment_id:
            is_edited = await self._call_host(partial(edit_comment, number=number, comment_id=comment_id, text=text))
            if not is_edited:
                self._update_posting(comment_id="", marker_id="")
        if is_needed and not (self._posting.comment_id or self._posting.marker_id):
            self._update_posting(marker_id=secrets.token_hex(8), comment_digest="")
            await self._store(review)
        if self._posting.marker_id and not self._posting.comment_id:
            marker_id = self._posting.marker_id
            create = partial(create_comment_once, number=number, text=text, marker_id=marker_id, is_needed=is_needed)
            self._update_posting(comment_id=await self._call_host(create))
        self._update_posting(comment_digest=digest)

    async def _post_status(self, review: PullReview) -> None:
        status = comment.build_status(review)
        digest = hash_texts(review.head_commit, status.state, status.description)
        if digest != self._posting.status_digest:
            await self._call_host(lambda api: api.set_commit_status(self._pull, status))
            self._update_posting(status_digest=digest)

    async def _call_host(self, operation: Callable[[Api], Awaitable[T]]) -> T:
        return await call_host_api(
            self._services, self._wanted.channel, self._repo, operation, check_write=self._session.require_current
        )

    def _update_posting(self, **fields: object) -> None:
        self._posting = self._posting.model_copy(update=fields)

    async def _store(self, review: PullReview) -> None:
        """Store the review and how far it is posted, if either has changed. Raises Stale for a worker that is late."""
        event = ev.PullRequestReviewed(review=review, posting=self._posting)
        if event != self._last:
            self._session.emit(event)
            self._last = event
        await self._session.commit()
