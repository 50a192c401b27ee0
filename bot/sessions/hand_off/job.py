"""Opening a plan's issue in the repository that its record goes to, or else giving the issue as a file."""

import hashlib

from bot.agent.session import Session
from bot.agent.tool import NeedsPerson
from bot.drafts.destination import get_destination_name
from bot.errors import Problem
from bot.register.filenames import get_record_stem
from bot.repository.git.running import Auth
from bot.repository.hosts.posted_text import escape_for_host
from bot.repository.hosts.values import Issue
from bot.repository.pull_requests.host_api import open_host_api
from bot.repository.pull_requests.opening import Wording, open_issue, revise_issue
from bot.repository.repo import Repo
from bot.sessions.hand_off.issue_text import write_issue
from bot.sessions.pull_requests.audience import require_same_audience
from bot.sessions.pull_requests.edited_records import check_published_record
from bot.workspace.access import build_api_need, run_with_git_access
from bot.workspace.checkouts import get_session_repo
from bot.workspace.organisation.private_words import explain_private_words
from storage import events as ev
from storage.values import Person


async def hand_off_plan(session: Session) -> None:
    """Open or update the one issue of the newest draft's record.

    Each part can be repeated, so a crash midway or a second click gives one issue.
    """
    person = session.state.jobs["hand_off"]
    assert person
    try:
        await _deliver_issue(session, person)
    except Problem as problem:
        session.emit(ev.Noted(text=f"I could not finish the hand-off. {problem}"))
    session.emit(ev.JobEnded(job="hand_off"))


async def _deliver_issue(session: Session, person: Person) -> None:
    """Write the issue, and post it on the host. Where that is not possible, the thread gets it as a file."""
    await check_published_record(session)
    checkout = get_destination_name(session.state)
    wording = await write_issue(session, checkout)
    repo = get_session_repo(session, checkout)
    if not (checkout and repo and repo.kind.api):
        if not _give_file(session, person, wording):
            session.emit(ev.Whispered(person=person, text="That is handed off already, as the file above."))
        return
    await require_same_audience(session)
    if cause := await explain_private_words(session, checkout, f"{wording.title}\n{wording.body}"):
        raise Problem(f"Nothing was posted. {cause} Ask for a version without them.")
    try:
        await _post_issue(session, person, repo, wording)
    except (NeedsPerson, Problem):
        _give_file(session, person, wording)
        raise


def _give_file(session: Session, person: Person, wording: Wording) -> bool:
    """Give the issue as a file, unless the last file had the same text. Returns whether it did."""
    state = session.state
    text = escape_for_host(f"# {wording.title}\n\n{wording.body}\n")  # Someone will paste it on a host.
    if state.hand_offs.file and state.hand_offs.file.text == text:
        return False
    name = f"{get_record_stem(state.drafts[-1].drafted.path)}-issue.md"
    session.emit(ev.IssueWritten(person=person, name=name, text=text))
    return True


async def _post_issue(session: Session, person: Person, repo: Repo, wording: Wording) -> None:
    """Open the record's issue, or bring it up to date if it has one."""
    state = session.state
    key = _build_issue_key(session, repo)
    earlier = state.hand_offs.issues.get(key)
    if earlier and Wording(earlier.title, earlier.description) == wording:
        session.emit(ev.Whispered(person=person, text=f"That is handed off already: {earlier.url}"))
        return

    async def post(target: Repo, auth: Auth) -> Issue:
        async with open_host_api(target, auth.token, check_write=session.require_current) as api:
            if earlier:
                return await revise_issue(api, earlier.number, wording, Wording(earlier.title, earlier.description))
            return await open_issue(api, wording, key=key, first_tried_at=state.hand_offs.first_tried_at)

    need = build_api_need(repo, f"open an issue on {repo.name}, with a token that may write issues", anonymous=False)
    issue = await run_with_git_access(session, repo, need, post)
    session.emit(
        ev.IssuePosted(
            person=person,
            key=key,
            repo=repo.name,
            number=issue.number,
            url=issue.url,
            title=wording.title,
            description=wording.body,
            is_update=earlier is not None,
        )
    )


def _build_issue_key(session: Session, repo: Repo) -> str:
    """Build the key of the issue for the record in hand. A later decision in the same thread has another.

    It cannot be worked out from what is public, so nobody else's issue can be taken for this one.
    """
    facts = (session.row.identity, session.state.following.merged_versions, repo.key)
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:24]
