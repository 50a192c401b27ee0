"""What a look at a published branch stores: its cursor, the news for the thread, and when to look again."""

import time
from dataclasses import dataclass, field

from pydantic import BaseModel

from bot.errors import Problem
from bot.repository.failures import RateLimited
from bot.repository.pull_requests.reviews import ReviewCursor
from bot.sessions.polling import PollResult
from storage import events as ev
from storage.inbox import ReviewNews
from storage.polls import Poll
from storage.values import UNDER_REVIEW, Json, ReviewState

CLOSED_SECONDS = 30 * 86_400
"""For how long a closed pull request is still polled, since it may be reopened."""
CLOSED_WAIT_SHARE = 0.25
"""The wait between two looks at it is this share of the time that it has been closed."""


class Cursor(BaseModel):
    """What the thread has been told about one publication."""

    publication: str = ""
    state: ReviewState = "open"
    path: str | None = None
    head: str | None = None
    base_tip: str | None = None
    taken_by: str | None = None
    conflicts: list[str] = []
    review: ReviewCursor = ReviewCursor()
    remembered: Json = {}
    closed_at: float | None = None
    told_gaps: list[str] = []
    has_failed: bool = False
    """Whether the last look failed."""
    is_failure_told: bool = False


@dataclass
class Findings:
    """What one look has found, apart from what its cursor holds."""

    feedback: ev.FeedbackArrived | None = None
    edited_texts: dict[str, str] = field(default_factory=dict)
    gaps: list[str] = field(default_factory=list)
    """A sentence for each thing that could not be read."""


def report_failure(poll: Poll, published: ev.Published, cursor: Cursor, problem: Problem) -> PollResult:
    """Tell the thread once that the host cannot be read. A single failed look is told only if a pause follows."""
    pause_seconds = 0.0
    if isinstance(problem, RateLimited):
        pause_seconds = problem.seconds
    news = []
    if (cursor.has_failed or pause_seconds) and not cursor.is_failure_told and cursor.state in UNDER_REVIEW:
        cause = str(problem).removesuffix(" Try again.").replace("Try again", "I will try again")
        notice = f"I cannot follow the branch in {published.repo} just now, and will catch up when I can. {cause}"
        news.append(ReviewNews(repo=published.repo, commit=published.commit, notices=[notice]))
        cursor.is_failure_told = True
    cursor.has_failed = True
    return build_result(poll, cursor, news, pause_seconds=pause_seconds)


def build_result(
    poll: Poll, cursor: Cursor, news: list[ReviewNews], *, changed: bool = False, pause_seconds: float = 0
) -> PollResult:
    """Build a look's result. A merge ends the poll, and a closed pull request is looked at ever more rarely."""
    ended = cursor.state == "merged"
    if cursor.state == "closed":
        looked_at = poll.due_at or time.time()
        cursor.closed_at = cursor.closed_at or looked_at
        seconds_closed = looked_at - cursor.closed_at
        ended = seconds_closed >= CLOSED_SECONDS
        pause_seconds = max(pause_seconds, min(seconds_closed * CLOSED_WAIT_SHARE, CLOSED_SECONDS - seconds_closed))
    else:
        cursor.closed_at = None
    if ended:
        cursor.remembered = {}
    stored = cursor.model_dump(mode="json")
    return PollResult(stored, changed=changed, ended=ended, items=news, pause_seconds=pause_seconds)


def reset_cursor_if_republished(published: ev.Published, cursor: Cursor) -> Cursor:
    """Return the cursor to go on from, resetting it if there has been a new publication.

    The state is then reported afresh, but not the comments that were reported before.
    """
    publication = f"{published.commit} {published.url} {published.start_commit} {published.version}"
    if cursor.publication == publication:
        return cursor
    review = cursor.review.model_copy(update={"activity": ""})
    return Cursor(
        publication=publication, path=published.path, head=published.commit, review=review, told_gaps=cursor.told_gaps
    )


def build_news(published: ev.Published, before: Cursor, now: Cursor, findings: Findings) -> list[ReviewNews]:
    """Build the inbox item for what has changed between two cursors. Empty if nothing has."""
    moved = taken = None
    if (now.state, now.path) != (before.state, before.path):
        moved = ev.ReviewMoved(
            repo=published.repo,
            repo_key=published.repo_key,
            branch=published.branch,
            state=now.state,
            path=now.path,
            has_others_commits=not published.path and now.head not in (None, published.commit),
        )
    if now.path and now.taken_by and now.taken_by != before.taken_by:
        taken = ev.NumberTaken(repo=published.repo, path=now.path, by=now.taken_by)
    was_pushed_to = bool(published.path and now.head and now.head != before.head)
    notices = [gap for gap in dict.fromkeys(findings.gaps) if gap not in before.told_gaps]
    if not (moved or findings.feedback or taken or was_pushed_to or findings.edited_texts or notices):
        return []
    return [
        ReviewNews(
            repo=published.repo,
            commit=published.commit,
            moved=moved,
            feedback=findings.feedback,
            taken=taken,
            was_pushed_to=was_pushed_to,
            edited_texts=findings.edited_texts,
            notices=notices,
        )
    ]
