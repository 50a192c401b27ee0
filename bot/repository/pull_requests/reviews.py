"""Reading what is new in a pull request's review, with as few HTTP requests as will do."""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from pydantic import BaseModel

from bot.errors import Problem
from bot.repository.failures import AccessDenied, RateLimited
from bot.repository.hosts.host import Api
from bot.repository.hosts.values import Comment, FailedCheck, PullRequest
from bot.wording import clip, clip_to_line
from storage.values import CheckFailure, ReviewComment, ReviewState

MAX_EXPLAINED_CHECKS = 10
"""Of more checks that fail at once, the rest come without annotations and logs."""
SUMMARY_LOG_LINES = 5
MAX_COMMENT_CHARS = 2_000
MAX_SUMMARY_CHARS = 2_700
"""With the check's name, this fits one block of a Slack message."""
_OWN_REPLY = re.compile(r"<!-- codeplot reply to \S+ -->\s*\Z")


def build_reply_mark(key: str) -> str:
    """Builds the hidden mark that ends a reply of Codeplot's.

    The account does not show whose a comment is, since a token's owner may review as well.
    """
    return f"<!-- codeplot reply to {key} -->"


class ReviewCursor(BaseModel):
    """How much of a pull request's review has been read. It is stored between polls."""

    activity: str = ""
    is_settled: bool = False
    """Whether a reading has found nothing new since the last activity.

    Hosts give times in whole seconds, so after any activity the comments are read once more.
    """
    changes_requested: bool = False
    comment_ids: list[str] = []
    checksums: dict[str, int] = {}
    """Of each comment's text, by its id, to tell when it has been edited."""
    failing: list[str] = []


@dataclass(frozen=True, kw_only=True)
class ReviewUpdate:
    """A pull request's state, what is new in its review, and the cursor for the next reading."""

    url: str
    head: str
    state: ReviewState
    comments: list[ReviewComment]
    checks: list[CheckFailure]
    cursor: ReviewCursor
    edited_texts: dict[str, str] = field(default_factory=dict)


async def read_review(api: Api, number: int, since: ReviewCursor) -> ReviewUpdate:
    """Reads the pull request's state, with the comments and the failed checks that `since` does not have."""
    pull = await api.read_pull_request(number)
    cursor = since.model_copy()
    if pull.state != "open":
        return ReviewUpdate(url=pull.url, head=pull.head, state=pull.state, comments=[], checks=[], cursor=cursor)
    comments = []
    edited_texts = {}
    if pull.activity != since.activity or not since.is_settled:
        said = await _read_reviewers_comments(api, pull, cursor)
        comments = await _pick_new_comments(api, said, since)
        edited_texts = {
            each.id: _tidy_text(each)
            for each in said
            if each.id in since.checksums and since.checksums[each.id] != cursor.checksums[each.id]
        }
        cursor.is_settled = pull.activity == since.activity and not comments
        cursor.comment_ids = [*since.comment_ids, *(comment.id for comment in comments)]
    failing = {f"{pull.head} {check.name}": check for check in await api.list_failed_checks(pull.tested or pull.head)}
    cursor.failing = list(failing)
    new = [check for key, check in failing.items() if key not in since.failing]
    checks = [await _explain_failure(api, check) for check in new[:MAX_EXPLAINED_CHECKS]]
    checks += [_build_check_failure(check, [], "") for check in new[MAX_EXPLAINED_CHECKS:]]
    state: ReviewState = "open"
    if cursor.changes_requested:
        state = "changes requested"
    elif failing:
        state = "checks failing"
    return ReviewUpdate(
        url=pull.url,
        head=pull.head,
        state=state,
        comments=comments,
        checks=checks,
        cursor=cursor,
        edited_texts=edited_texts,
    )


async def read_comment_texts(api: Api, number: int) -> dict[str, str]:
    """Reads the words that each comment on a pull request has now, by its id."""
    conversation = await api.read_conversation(await api.read_pull_request(number))
    return {comment.id: _tidy_text(comment) for comment in conversation.comments}


async def _explain_failure(api: Api, check: FailedCheck) -> CheckFailure:
    """Reads a failed check's annotations and the end of its log."""
    annotations: list[str] = []
    log_end = ""
    with _note_gap(api, "annotations"):
        annotations = await api.list_annotations(check)
    with _note_gap(api, "log"):
        log_end = await api.read_log_end(check)
    return _build_check_failure(check, annotations, log_end)


def _build_check_failure(check: FailedCheck, annotations: list[str], log_end: str) -> CheckFailure:
    """Builds what is told of a failed check. Where it gives no reason, the last lines of its log stand for one."""
    summary = "\n".join(filter(None, [clip(check.summary, MAX_COMMENT_CHARS), *annotations]))
    if not summary:
        summary = "\n".join(log_end.splitlines()[-SUMMARY_LOG_LINES:])
    return CheckFailure(
        name=clip_to_line(check.name, 200), summary=clip(summary, MAX_SUMMARY_CHARS), url=check.url, log_end=log_end
    )


@contextmanager
def _note_gap(api: Api, part: str) -> Iterator[None]:
    """Notes that a part of a failed check cannot be read, and goes on, so that the failure itself is still told."""
    try:
        yield
    except RateLimited:
        raise
    except Problem as problem:
        api.gaps.append(f"I cannot read the {part} of a failed check, so the agent will go without. {problem}")


async def _read_reviewers_comments(api: Api, pull: PullRequest, cursor: ReviewCursor) -> list[Comment]:
    """Reads the comments that are not Codeplot's own, and notes in the cursor how the review stands."""
    conversation = await api.read_conversation(pull)
    said = [each for each in conversation.comments if each.text.strip() and not _OWN_REPLY.search(each.text)]
    cursor.activity = pull.activity
    cursor.changes_requested = conversation.changes_requested
    cursor.checksums = {each.id: zlib.crc32(each.text.encode(errors="replace")) for each in said}
    return said


async def _pick_new_comments(api: Api, said: list[Comment], since: ReviewCursor) -> list[ReviewComment]:
    """Picks the comments that the cursor does not have, and asks the host which of their authors may write."""
    known = set(since.comment_ids)
    new = [comment for comment in said if comment.id not in known]
    writers = {account: await _may_write(api, account) for account in {comment.account for comment in new}}
    return [_build_review_comment(comment, writers[comment.account]) for comment in new]


async def _may_write(api: Api, account: str) -> bool:
    try:
        return await api.may_write(account)
    except AccessDenied:
        return False  # Hosts answer so for someone who is no member.


def _tidy_text(comment: Comment) -> str:
    return clip(comment.text.replace("\r", "").strip(), MAX_COMMENT_CHARS)


def _build_review_comment(comment: Comment, may_write: bool) -> ReviewComment:
    return ReviewComment(
        id=comment.id,
        author=clip_to_line(comment.author, 100),
        may_write=may_write,
        text=_tidy_text(comment),
        place=clip_to_line(comment.place, 300),
        url=comment.url,
        thread_id=comment.thread,
    )
