"""Following a published branch: its pull request through the host's API, or else the branch itself through git."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pydantic import BaseModel

from bot.agent.services import Services
from bot.agent.session import Session
from bot.errors import Problem
from bot.register.names import get_record_file
from bot.repository.failures import AccessDenied, GitProblem, Redirected
from bot.repository.git.conflict_markers import find_conflicts
from bot.repository.git.refs import list_refs
from bot.repository.git.running import Auth
from bot.repository.pull_requests.branches import Branch, LastPublication, find_merge_base, read_branch
from bot.repository.pull_requests.host_api import open_host_api
from bot.repository.pull_requests.reviews import read_comment_texts, read_review
from bot.repository.repo import Repo
from bot.repository.tree import decode_path
from bot.sessions.polling import PollKind, PollResult, register_poll_kind
from bot.sessions.pull_requests.log_entries import find_current_name, find_number_clash
from bot.sessions.pull_requests.poll_results import (
    Cursor,
    Findings,
    build_news,
    build_result,
    report_failure,
    reset_cursor_if_republished,
)
from bot.sessions.pull_requests.proposals import load_published_version
from bot.wording import clip
from bot.workspace.access import build_git_need, find_fitting_credentials, load_git_access
from bot.workspace.checkouts import get_session_repo
from storage import events as ev
from storage import polls
from storage.inbox import ReviewNews
from storage.polls import Poll
from storage.values import UNDER_REVIEW, CheckFailure


class _Subject(BaseModel):
    """What is polled: a publication, and the credential that reaches it."""

    repo: Repo
    channel: str
    credential_id: str | None
    published: ev.Published
    is_run: bool = False


def follow_publication(session: Session, repo: Repo, credential_id: str | None) -> None:
    """Start to poll what was last published to a repository, or take that up again after a pause."""
    published = session.state.published[repo.name].model_copy(update={"description": "", "record_text": ""})
    subject = _Subject(
        repo=repo,
        channel=session.row.channel,
        credential_id=credential_id,
        published=published,
        is_run=session.role.leads_run,
    )
    key = _build_poll_key(session, repo.name)
    front_end = session.row.front_end
    session.on_commit(polls.start, key, PULL_REQUEST.name, front_end, subject.model_dump(mode="json"), session.id)


async def find_branch_access(session: Session, checkout: str) -> tuple[Repo, Auth]:
    """Find the address and the credential that published a checkout, asking nobody.

    Raises AccessDenied if that credential is gone.
    """
    services = session.services
    channel = session.row.channel
    repo = get_session_repo(session, checkout)
    assert repo
    if poll := await services.db.read(polls.get, _build_poll_key(session, repo.name)):
        return await load_git_access(services, repo, channel, poll.subject["credential_id"])
    # It was published by a release that followed nothing.
    usable = [
        each.id
        for each in await find_fitting_credentials(services, build_git_need(repo, ""), channel, session.id)
        if each.without_asking
    ]
    return await load_git_access(services, repo, channel, next(iter(usable), None))


async def fetch_comment_texts(session: Session, arrived: ev.FeedbackArrived) -> dict[str, str]:
    """Fetch the words that these comments have now, by id, and "" for a deleted one. Empty if the host cannot say."""
    services = session.services
    poll = await services.db.read(polls.get, _build_poll_key(session, arrived.repo))
    if not (poll and arrived.comments):
        return {}
    subject = _Subject.model_validate(poll.subject)
    number = subject.published.number
    if not (number and arrived.url.endswith(f"/{number}")):
        return {}  # They are on an earlier pull request.
    try:
        repo, auth = await load_git_access(services, subject.repo, subject.channel, subject.credential_id)
        async with open_host_api(repo, auth.token) as api:
            texts = await read_comment_texts(api, number)
    except Problem:
        return {}
    return {comment.id: session.redactor.redact(texts.get(comment.id, "")) for comment in arrived.comments}


def _build_poll_key(session: Session, repo_name: str) -> str:
    return f"pull-request:{session.id}:{repo_name}"


async def _poll_publication(services: Services, poll: Poll) -> PollResult:
    """Look once at a published branch, and return what is new since the poll's cursor, or that the look failed."""
    subject = _Subject.model_validate(poll.subject)
    before = reset_cursor_if_republished(subject.published, Cursor.model_validate(poll.cursor))
    now = before.model_copy(update={"has_failed": False, "is_failure_told": False})
    try:
        findings = await _read_publication(services, poll, subject, before, now)
    except AccessDenied:
        raise
    except Problem as problem:
        return report_failure(poll, subject.published, before, problem)
    news = build_news(subject.published, before, now, findings)
    now.told_gaps = list(dict.fromkeys([*before.told_gaps, *findings.gaps]))
    return build_result(poll, now, news, changed=bool(news) or now.head != before.head)


async def _read_publication(services: Services, poll: Poll, subject: _Subject, before: Cursor, now: Cursor) -> Findings:
    """Read the pull request, or else the branch, and move the cursor `now` on."""
    published = subject.published
    repo, auth = await load_git_access(services, subject.repo, subject.channel, subject.credential_id)
    repo = repo.model_copy(update={"ref": published.base, "folder": None})
    findings = Findings()

    if published.number and repo.kind.api and auth.token:
        findings = await _read_pull_request(services, repo, auth, published, now)
        if published.path and now.head != before.head:
            # What the API has said must be told, even if the record's new name goes unseen.
            with suppress(GitProblem), _note_redirect(findings):
                branch = await _read_published_branch(services, poll, repo, auth, published, now)
                now.path = await find_current_name(branch, published.path)
    else:
        refs = await list_refs(repo, auth)
        now.head = refs.branches.get(published.branch)
        now.base_tip = refs.branches.get(published.base)
        if (now.head, now.base_tip) != (before.head, before.base_tip):
            await _update_cursor_from_branch(
                await _read_published_branch(services, poll, repo, auth, published, now), published, now
            )

    if now.state not in UNDER_REVIEW:
        return findings
    if subject.is_run and (now.base_tip, now.head) != (before.base_tip, before.head):
        with suppress(GitProblem), _note_redirect(findings):
            now.conflicts = await _find_conflicts(services, repo, auth, published)
        if now.conflicts and now.conflicts != before.conflicts:
            findings.feedback = _add_conflict_check(findings.feedback, published, now.conflicts)
    elif (now.base_tip, now.path) != (before.base_tip, before.path):
        with _note_redirect(findings):
            now.taken_by = await _find_number_clash(services, repo, auth, now)
        if not now.taken_by:
            with suppress(GitProblem), _note_redirect(findings):
                findings.gaps += await _explain_conflict_in_log(services, repo, auth, published)
    return findings


@contextmanager
def _note_redirect(findings: Findings) -> Iterator[None]:
    """Go on without git if the host sends it to another server, or to a page that is no repository."""
    try:
        yield
    except Redirected as redirected:
        findings.gaps.append(f"I still follow the pull request, but can no longer read its files. {redirected}")


async def _read_pull_request(
    services: Services, repo: Repo, auth: Auth, published: ev.Published, cursor: Cursor
) -> Findings:
    """Read the pull request from the host's API, move the cursor on, and return what is new in its review."""
    assert published.number
    redact = services.redactor.redact_data
    async with open_host_api(repo, auth.token, cursor.remembered) as api:
        review = await read_review(api, published.number, cursor.review)
        if review.state in UNDER_REVIEW:
            with suppress(AccessDenied):  # The base may have been renamed.
                cursor.base_tip = await api.read_branch_tip(published.base)
    remembered = api.calls.remembered
    if cursor.head and cursor.head != review.head:
        remembered = {}  # Much of it is about the checks of the old commit.
    if remembered != cursor.remembered:
        cursor.remembered = redact(remembered)
    cursor.state = review.state
    cursor.head = review.head
    cursor.review = review.cursor
    findings = Findings(edited_texts=redact(review.edited_texts), gaps=api.gaps)
    if review.comments or review.checks:
        feedback = ev.FeedbackArrived(
            repo=published.repo, url=review.url, comments=review.comments, checks=review.checks
        )
        findings.feedback = ev.FeedbackArrived.model_validate(redact(feedback.model_dump()))
    return findings


async def _read_published_branch(
    services: Services, poll: Poll, repo: Repo, auth: Auth, published: ev.Published, cursor: Cursor
) -> Branch:
    assert poll.session_id
    version = await load_published_version(services.db, poll.session_id, published)
    earlier = LastPublication(commit=published.commit, version=version, is_merged=cursor.state == "merged")
    return await read_branch(services.mirrors, repo, auth, published.branch, earlier)


async def _update_cursor_from_branch(branch: Branch, published: ev.Published, cursor: Cursor) -> None:
    """Update the cursor from the branch itself: whether it is merged or deleted, and where the record now is."""
    if branch.is_merged:
        cursor.state = "merged"
    elif branch.tip is None:
        cursor.state = "closed"
    else:
        cursor.state = "open"
    if published.path:
        cursor.path = await find_current_name(branch, published.path)


async def _find_number_clash(services: Services, repo: Repo, auth: Auth, cursor: Cursor) -> str | None:
    """Find the record in the base that has the same number as the published one, if there is one."""
    if not (cursor.path and cursor.base_tip):
        return None
    base = await services.mirrors.find_cached_snapshot(repo, cursor.base_tip) or await services.mirrors.fetch_snapshot(
        repo, auth
    )
    return await find_number_clash(cursor.path, base)


async def _explain_conflict_in_log(services: Services, repo: Repo, auth: Auth, published: ev.Published) -> list[str]:
    """Say, if it is so, that another entry has been merged at the place in the log where this one goes."""
    log = get_record_file(published.path or "")
    if log == (published.path or "") or log not in await _find_conflicts(services, repo, auth, published):
        return []
    return [
        f"`{log}` has changed in {published.base}, and {published.commit[:7]} now conflicts with it. "
        "Press Publish to bring the branch up to date."
    ]


async def _find_conflicts(services: Services, repo: Repo, auth: Auth, published: ev.Published) -> list[str]:
    """List the files in which the branch and its base conflict."""
    refs = await list_refs(repo, auth)
    tip = refs.branches.get(published.branch)
    if tip is None or refs.branches.get(published.base) in (None, published.start_commit):
        return []
    base = await services.mirrors.fetch_from_refs(repo, auth, refs)
    await services.mirrors.fetch_from_refs(repo, auth, refs, tip)
    fork = await find_merge_base(base.use_mirror(), base.commit, tip)
    if not fork:
        return []
    return [decode_path(path) for path in await find_conflicts(base.use_mirror(), fork, base.commit, tip)]


def _add_conflict_check(
    feedback: ev.FeedbackArrived | None, published: ev.Published, paths: list[str]
) -> ev.FeedbackArrived:
    """Add a conflict to the feedback as a failed check, so that Address hands it to the agent."""
    feedback = feedback or ev.FeedbackArrived(repo=published.repo, url=published.url or "")
    conflict = CheckFailure(name=f"Conflicts with {published.base}", summary=clip(", ".join(paths), 1_000))
    return feedback.model_copy(update={"checks": [*feedback.checks, conflict]})


async def _report_lost_access(services: Services, poll: Poll, reason: str) -> PollResult:
    if poll.cursor.get("state") == "closed":
        return PollResult(poll.cursor)  # The thread waits for nothing.
    published = _Subject.model_validate(poll.subject).published
    return PollResult(poll.cursor, items=[ReviewNews(repo=published.repo, commit=published.commit, paused=reason)])


PULL_REQUEST = register_poll_kind(PollKind(name="pull request", look=_poll_publication, refused=_report_lost_access))
