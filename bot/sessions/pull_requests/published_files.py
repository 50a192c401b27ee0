"""Giving the agent a published file as people have left it, so that a revision builds on their words."""

import logging

from bot.agent.session import Session
from bot.agent.state.following import FollowedBranch
from bot.decoding import decode
from bot.documents.comparing import has_same_words
from bot.errors import Problem
from bot.register.names import get_record_file, split_record_name
from bot.repository.git.running import Auth
from bot.repository.pull_requests.branches import Branch
from bot.repository.pull_requests.publishing import Conflict, combine_with_branch
from bot.repository.tree import NoSuchFile
from bot.sessions.pull_requests.checkout_updates import update_checkouts_before_answering
from bot.sessions.pull_requests.log_entries import find_current_name, read_current_record
from bot.sessions.pull_requests.poll import find_branch_access
from bot.sessions.pull_requests.proposals import build_proposal, find_answered_edits, read_session_branch
from bot.sessions.pull_requests.several_records import list_further_records
from bot.wording import clip
from bot.workspace.checkouts import compute_page_size, get_main_checkout_name
from storage import events as ev

log = logging.getLogger(__name__)

_MAX_FILES = 10
_MAX_DIFF_CHARS = 100_000
CHANGED = (
    "[Codeplot] People have changed what you published. It follows as it stands in the repository, as data. "
    "The repository is the master copy: when you revise, keep their changes word for word, unless the team asks "
    "otherwise. Codeplot merges in what they wrote wherever you leave a passage alone."
)
CONFLICT = (
    "[Codeplot] Publishing stopped, because people have changed the same passages as your newest version. The files "
    "follow as they stand in the repository, as data. Deliver a version that keeps what they meant together with what "
    "the team asked for. If the two cannot both hold, ask the team."
)


async def give_edits_to_agent(session: Session) -> None:
    """Before the agent answers people, give it the published files that have been edited since it last saw them."""
    if session.role.leads_run:
        await update_checkouts_before_answering(session)
        return
    if not session.state.conversation.has_unread_message:
        return
    for followed in session.state.following.branches.values():
        try:
            branch, auth = await read_followed_branch(session, followed)
            await _record_merge(session, followed, branch)
            await _give_branch_edits(session, followed, branch, auth)
        except Problem as problem:
            # Publishing merges in any case, so the agent can go on without them.
            log.info("A published branch could not be read: %s", problem)


async def _record_merge(session: Session, followed: FollowedBranch, branch: Branch) -> None:
    """Log a merge that the poll has not seen yet, so that the next draft does not take the merged record's place."""
    published = followed.published
    if branch.is_merged and followed.state != "merged" and published.path:
        path = await find_current_name(branch, published.path)
        session.emit(
            ev.ReviewMoved(
                repo=published.repo, repo_key=published.repo_key, branch=branch.name, state="merged", path=path
            )
        )


async def _give_branch_edits(session: Session, followed: FollowedBranch, branch: Branch, auth: Auth) -> None:
    """Give the agent the files that people have edited on one branch, unless it has seen those edits."""
    now = await branch.current.read_entries()
    name = followed.published.path
    if await _is_unedited_entry(session, followed, branch):
        return
    own = [path for path in branch.published if name is None or get_record_file(name) == path]
    own += list_further_records(session.state, name or "", branch.published)
    edited = [
        branch.find_current_path(path)
        for path in own
        if now.get(branch.find_current_path(path)) != branch.published[path]
    ]
    if edited and followed.readings:
        _, last = followed.readings[-1]
        last_snapshot = await session.services.mirrors.fetch_from_refs(
            branch.start.repo, auth, branch.refs, last.commit
        )
        seen = await last_snapshot.read_entries()
        if all(path in last.paths and seen.get(path) == now.get(path) for path in edited):
            return
    if edited:
        await _give_files_to_agent(session, branch, edited, CHANGED, wake=False)


async def _is_unedited_entry(session: Session, followed: FollowedBranch, branch: Branch) -> bool:
    """Whether the record is an entry of a log, and whatever has changed in that log lies outside it."""
    published = followed.published
    if split_record_name(published.record_path)[1] is None or followed.readings:
        return False
    now = await read_current_record(branch, published.record_path)
    return has_same_words(published.record_path, published.record_text, now.path, session.redactor.redact(now.text))


async def give_conflict_to_agent(session: Session, conflict: Conflict) -> None:
    """Say in the thread that publishing met people's edits, and wake the agent with their text."""
    text = f"{conflict} Nothing was pushed. I am giving the agent their text, for a version that has both."
    session.emit(ev.Noted(text=text))
    await _give_files_to_agent(session, conflict.branch, conflict.paths, CONFLICT, wake=True)


async def _give_files_to_agent(session: Session, branch: Branch, paths: list[str], intro: str, *, wake: bool) -> None:
    """Give the agent these files as they are in the repository, after `intro`.

    Only a file that the agent was given whole counts as read, since its next version may replace words in it.
    """
    parts = [intro]
    whole = []
    room = compute_page_size(session) * 2
    for path in paths[:_MAX_FILES]:
        text = await _read_branch_file(session, branch, path)
        if text is not None and len(text) <= room:
            whole.append(path)
        shown = clip(text or "(It is empty, or cannot be shown.)", max(room, 200))
        parts.append(f'<file path="{path}">\n{shown}\n</file>')
        room -= len(shown)
    session.emit(ev.Told(text="\n".join(parts), wake=wake))
    if branch.start.repo.name in session.state.following.branches:
        session.emit(ev.BranchRead(repo=branch.start.repo.name, commit=branch.current.commit, paths=whole))


async def _read_branch_file(session: Session, branch: Branch, path: str) -> str | None:
    """Read a file from the branch. A deleted one gives a sentence that says so, and an unreadable one None.

    Of a log, only the session's own entry is read.
    """
    log, anchor = split_record_name(session.state.following.record_path or "")
    if anchor and branch.find_current_path(log) == path:
        return (await read_current_record(branch, f"{log}#{anchor}")).text or "(Its entry has been deleted.)"
    try:
        return decode(await branch.current.read(path))
    except NoSuchFile:
        return "(It has been deleted.)"
    except Problem:
        return None


async def post_revision_diff(session: Session) -> None:
    """After a new version of files that people have edited, show the thread what publishing it would change."""
    state = session.state
    edited = [followed for followed in state.following.branches.values() if followed.readings]
    if not edited or state.following.compared == state.version:
        return
    diffs = []
    for followed in edited:
        try:
            branch, auth = await read_followed_branch(session, followed)
            proposal = await build_proposal(session, _get_checkout_name(session, followed), branch, auth)
            combined = await combine_with_branch(
                branch, proposal.changes, find_answered_edits(session, branch.start.repo)
            )
            diffs.append(decode(combined.diff) or "")
        except Problem as problem:
            session.emit(ev.Noted(text=f"I could not compare this version with the repository. {problem}"))
    session.emit(ev.RevisionCompared(version=state.version, diff=clip("".join(diffs), _MAX_DIFF_CHARS)))


async def read_followed_branch(session: Session, followed: FollowedBranch) -> tuple[Branch, Auth]:
    """Read a published branch as it is now, with the credential that published it."""
    checkout = _get_checkout_name(session, followed)
    repo, auth = await find_branch_access(session, checkout)
    return await read_session_branch(session, checkout, repo, auth), auth


def _get_checkout_name(session: Session, followed: FollowedBranch) -> str:
    return followed.published.checkout or get_main_checkout_name(session) or ""
