"""Following a published branch: its pull request through the host's API, or else the branch itself through git."""

from contextlib import suppress

from pydantic import BaseModel

from bot.agent.services import Services
from bot.agent.session import Session
from bot.documents.conventions.series import has_same_number
from bot.repository.failures import AccessDenied, GitProblem
from bot.repository.git.conflict_markers import find_conflicts
from bot.repository.git.refs import list_refs
from bot.repository.git.running import Auth
from bot.repository.pull_requests.branches import Branch, LastPublication, find_merge_base, read_branch
from bot.repository.pull_requests.host_api import open_host_api
from bot.repository.pull_requests.reviews import ReviewCursor, read_review
from bot.repository.repo import Repo
from bot.repository.tree import decode_path
from bot.sessions.polling import PollKind, PollResult, register_poll_kind
from bot.sessions.pull_requests.proposals import load_published_version
from bot.wording import clip
from bot.workspace.access import build_git_need, find_fitting_credentials, load_git_access
from bot.workspace.checkouts import get_session_repo
from storage import events as ev
from storage import polls
from storage.inbox import ReviewNews
from storage.polls import Poll
from storage.values import UNDER_REVIEW, CheckFailure, Json, ReviewState


class _Subject(BaseModel):
    """What is polled: a publication, and the credential that reaches it."""

    repo: Repo
    channel: str
    credential_id: str | None
    published: ev.Published
    is_run: bool = False


class _Cursor(BaseModel):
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
    key = _build_poll_key(session, repo)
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
    if poll := await services.db.read(polls.get, _build_poll_key(session, repo)):
        return await load_git_access(services, repo, channel, poll.subject["credential_id"])
    # It was published by a release that followed nothing.
    usable = [
        each.id
        for each in await find_fitting_credentials(services, build_git_need(repo, ""), channel, session.id)
        if each.without_asking
    ]
    return await load_git_access(services, repo, channel, next(iter(usable), None))


def _build_poll_key(session: Session, repo: Repo) -> str:
    return f"pull-request:{session.id}:{repo.name}"


async def _poll_publication(services: Services, poll: Poll) -> PollResult:
    """Look once at a published branch, and return what is new since the poll's cursor."""
    subject = _Subject.model_validate(poll.subject)
    published = subject.published
    repo, auth = await load_git_access(services, subject.repo, subject.channel, subject.credential_id)
    repo = repo.model_copy(update={"ref": published.base, "folder": None})
    before = _reset_cursor_if_republished(published, _Cursor.model_validate(poll.cursor))
    now = before.model_copy()
    feedback = None

    if published.number and repo.kind.api and auth.token:
        feedback = await _read_new_feedback(services, repo, auth, published, now)
        if published.path and now.head != before.head:
            with suppress(GitProblem):  # What the API has said must be told, even if a rename goes unseen.
                now.path = (await _read_published_branch(services, poll, repo, auth, published, now)).find_current_path(
                    published.path
                )
    else:
        refs = await list_refs(repo, auth)
        now.head = refs.branches.get(published.branch)
        now.base_tip = refs.branches.get(published.base)
        if (now.head, now.base_tip) != (before.head, before.base_tip):
            _update_cursor_from_branch(
                await _read_published_branch(services, poll, repo, auth, published, now), published, now
            )

    ended = now.state not in UNDER_REVIEW
    if ended:
        now.remembered = {}
    elif subject.is_run and (now.base_tip, now.head) != (before.base_tip, before.head):
        with suppress(GitProblem):
            now.conflicts = await _find_conflicts(services, repo, auth, published)
        if now.conflicts and now.conflicts != before.conflicts:
            feedback = _add_conflict_check(feedback, published, now.conflicts)
    elif (now.base_tip, now.path) != (before.base_tip, before.path):
        now.taken_by = await _find_number_clash(services, repo, auth, now)
    news = _build_news(published, before, now, feedback)
    return PollResult(
        now.model_dump(mode="json"), changed=bool(news) or now.head != before.head, ended=ended, items=news
    )


def _reset_cursor_if_republished(published: ev.Published, cursor: _Cursor) -> _Cursor:
    """Return the cursor to go on from, resetting it if there has been a new publication.

    The state is then reported afresh, but not the comments that were reported before.
    """
    publication = f"{published.commit} {published.url} {published.start_commit} {published.version}"
    if cursor.publication == publication:
        return cursor
    review = cursor.review.model_copy(update={"activity": ""})
    return _Cursor(publication=publication, path=published.path, head=published.commit, review=review)


def _build_news(
    published: ev.Published, before: _Cursor, now: _Cursor, feedback: ev.FeedbackArrived | None
) -> list[ReviewNews]:
    """Build the inbox item for what has changed between two cursors. Empty if nothing has."""
    moved = taken = None
    if (now.state, now.path) != (before.state, before.path):
        moved = ev.ReviewMoved(
            repo=published.repo, repo_key=published.repo_key, branch=published.branch, state=now.state, path=now.path
        )
    if now.path and now.taken_by and now.taken_by != before.taken_by:
        taken = ev.NumberTaken(repo=published.repo, path=now.path, by=now.taken_by)
    was_pushed_to = bool(published.path and now.head and now.head != before.head)
    if not (moved or feedback or taken or was_pushed_to):
        return []
    return [
        ReviewNews(
            repo=published.repo,
            commit=published.commit,
            moved=moved,
            feedback=feedback,
            taken=taken,
            was_pushed_to=was_pushed_to,
        )
    ]


async def _read_new_feedback(
    services: Services, repo: Repo, auth: Auth, published: ev.Published, cursor: _Cursor
) -> ev.FeedbackArrived | None:
    """Read the pull request from the host's API, move the cursor on, and return the new comments and failed checks."""
    assert published.number
    redact = services.redactor.redact_data
    async with open_host_api(repo, auth.token, cursor.remembered) as api:
        review = await read_review(api, published.number, cursor.review)
        if review.state in UNDER_REVIEW:
            with suppress(AccessDenied):  # The base may have been renamed.
                cursor.base_tip = await api.read_branch_tip(published.base)
    remembered = api.calls.remembered
    if cursor.head and cursor.head != review.head:
        remembered = {path: answer for path, answer in remembered.items() if cursor.head not in path}
    if remembered != cursor.remembered:
        cursor.remembered = redact(remembered)
    cursor.state = review.state
    cursor.head = review.head
    cursor.review = review.cursor
    if not (review.comments or review.checks):
        return None
    feedback = ev.FeedbackArrived(repo=published.repo, url=review.url, comments=review.comments, checks=review.checks)
    return ev.FeedbackArrived.model_validate(redact(feedback.model_dump()))


async def _read_published_branch(
    services: Services, poll: Poll, repo: Repo, auth: Auth, published: ev.Published, cursor: _Cursor
) -> Branch:
    assert poll.session_id
    version = await load_published_version(services.db, poll.session_id, published)
    earlier = LastPublication(commit=published.commit, version=version, is_merged=cursor.state == "merged")
    return await read_branch(services.mirrors, repo, auth, published.branch, earlier)


def _update_cursor_from_branch(branch: Branch, published: ev.Published, cursor: _Cursor) -> None:
    """Update the cursor from the branch itself: whether it is merged or deleted, and where the record now is."""
    if branch.is_merged:
        cursor.state = "merged"
    elif branch.tip is None:
        cursor.state = "closed"
    if published.path:
        cursor.path = branch.find_current_path(published.path)


async def _find_number_clash(services: Services, repo: Repo, auth: Auth, cursor: _Cursor) -> str | None:
    """Find the record in the base that has the same number as the published one, if there is one."""
    if not (cursor.path and cursor.base_tip):
        return None
    base = await services.mirrors.find_cached_snapshot(repo, cursor.base_tip) or await services.mirrors.fetch_snapshot(
        repo, auth
    )
    return next((other for other in await base.list_files() if has_same_number(cursor.path, other)), None)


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
    published = _Subject.model_validate(poll.subject).published
    return PollResult(poll.cursor, items=[ReviewNews(repo=published.repo, commit=published.commit, paused=reason)])


PULL_REQUEST = register_poll_kind(PollKind(name="pull request", look=_poll_publication, refused=_report_lost_access))
