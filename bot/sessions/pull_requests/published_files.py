"""Giving the agent a published file as people have left it, so that a revision builds on their words."""

import logging

from bot.agent.session import Session
from bot.agent.state.following import Followed
from bot.decoding import decode
from bot.errors import Problem
from bot.repository.git.running import Auth
from bot.repository.pull_requests.branches import Branch
from bot.repository.pull_requests.publishing import Conflict, combine
from bot.repository.tree import NoSuchFile
from bot.sessions.pull_requests.checkout_updates import take_in_before_answering
from bot.sessions.pull_requests.poll import way_to_branch
from bot.sessions.pull_requests.proposals import branch_of, propose, settled_by
from bot.wording import clip
from bot.workspace.checkouts import main_name, page_size
from storage import events as ev

log = logging.getLogger(__name__)

_MOST_FILES = 10
_MAX_DIFF = 100_000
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


async def show_as_they_stand(session: Session) -> None:
    """Before the agent answers people, give it the published files that have been edited since it last saw them."""
    if session.role.leads_run:
        await take_in_before_answering(session)
        return
    if not session.state.prompted:
        return
    for followed in session.state.following.branches.values():
        try:
            await _show_edits(session, followed, *await _read(session, followed))
        except Problem as problem:
            # Publishing merges in any case, so the agent can go on without them.
            log.info("A published branch could not be read: %s", problem)


async def _show_edits(session: Session, followed: Followed, branch: Branch, auth: Auth) -> None:
    """Give the agent the files that people have edited on one branch, unless it has seen those edits."""
    now = await branch.standing.entries()
    own = [path for path in branch.published if followed.published.path in (None, path)]
    edited = [branch.place_of(path) for path in own if now.get(branch.place_of(path)) != branch.published[path]]
    if edited and followed.readings:
        _, last = followed.readings[-1]
        last_snapshot = await session.services.mirrors.fetch(branch.start.repo, auth, branch.refs, last.commit)
        seen = await last_snapshot.entries()
        if all(path in last.paths and seen.get(path) == now.get(path) for path in edited):
            return
    if edited:
        await _show(session, branch, edited, CHANGED, wake=False)


async def hand_over_conflict(session: Session, conflict: Conflict) -> None:
    """Say in the thread that publishing met people's edits, and wake the agent with their text."""
    text = f"{conflict} Nothing was pushed. I am giving the agent their text, for a version that has both."
    session.emit(ev.Noted(text=text))
    await _show(session, conflict.branch, conflict.paths, CONFLICT, wake=True)


async def _show(session: Session, branch: Branch, paths: list[str], intro: str, *, wake: bool) -> None:
    """Give the agent these files as they are in the repository, after `intro`.

    Only a file that the agent was given whole counts as read, since its next version may replace words in it.
    """
    parts = [intro]
    whole = []
    room = page_size(session) * 2
    for path in paths[:_MOST_FILES]:
        text = await _text_of(branch, path)
        if text is not None and len(text) <= room:
            whole.append(path)
        shown = clip(text or "(It is empty, or cannot be shown.)", max(room, 200))
        parts.append(f'<file path="{path}">\n{shown}\n</file>')
        room -= len(shown)
    session.emit(ev.Told(text="\n".join(parts), wake=wake))
    if branch.start.repo.name in session.state.following.branches:
        session.emit(ev.BranchRead(repo=branch.start.repo.name, commit=branch.standing.commit, paths=whole))


async def _text_of(branch: Branch, path: str) -> str | None:
    """Read a file from the branch. A deleted one gives a sentence that says so, and an unreadable one None."""
    try:
        return decode(await branch.standing.read(path))
    except NoSuchFile:
        return "(It has been deleted.)"
    except Problem:
        return None


async def show_revision(session: Session) -> None:
    """After a new version of files that people have edited, show the thread what publishing it would change."""
    state = session.state
    edited = [followed for followed in state.following.branches.values() if followed.readings]
    if not edited or state.following.compared == state.version:
        return
    diffs = []
    for followed in edited:
        try:
            branch, auth = await _read(session, followed)
            proposal = await propose(session, _checkout(session, followed), branch, auth)
            combined = await combine(branch, proposal.changes, settled_by(session, branch.start.repo))
            diffs.append(decode(combined.diff) or "")
        except Problem as problem:
            session.emit(ev.Noted(text=f"I could not compare this version with the repository. {problem}"))
    session.emit(ev.RevisionCompared(version=state.version, diff=clip("".join(diffs), _MAX_DIFF)))


async def _read(session: Session, followed: Followed) -> tuple[Branch, Auth]:
    checkout = _checkout(session, followed)
    repo, auth = await way_to_branch(session, checkout)
    return await branch_of(session, checkout, repo, auth), auth


def _checkout(session: Session, followed: Followed) -> str:
    return followed.published.checkout or main_name(session) or ""
