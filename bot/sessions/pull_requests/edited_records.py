"""A signature covers the text that was signed. When people change a published record, it is signed again.

`report_record_edit` is the one check. It runs when a poll sees a push or a merge, before a signature is taken, and
before Codeplot pushes.
"""

import difflib
import logging

from bot.agent.context.turns import Context
from bot.agent.requests import schedule_signature_reminder
from bot.agent.session import Session
from bot.agent.state.following import FollowedBranch
from bot.agent.state.session_state import State
from bot.documents.comparing import has_same_words
from bot.documents.kinds import DOCUMENT_KINDS
from bot.errors import Problem
from bot.register.cache import load_register
from bot.register.names import split_record_name
from bot.repository.pull_requests.branches import Branch
from bot.sessions.pull_requests.log_entries import RecordText, read_file_text
from bot.sessions.pull_requests.proposals import Proposal
from bot.sessions.pull_requests.published_files import read_followed_branch
from bot.sessions.pull_requests.several_records import list_further_records, read_records_as_one
from bot.sessions.start.handover import apply_edit
from bot.wording import clip_to_line, join_with_and
from bot.workspace.memories import forget_decision, save_memory
from storage import events as ev
from storage import log as event_log
from storage import sessions

log = logging.getLogger(__name__)

MAX_GIST_CHARS = 500
SEE_THE_CHANGE = "Someone has changed the published record. Read the change in the thread, and then approve again."


async def check_published_record(session: Session, *, is_merged: bool = False) -> None:
    """Read the session's published record, and report a change to it. If it was just merged, remember its words."""
    followed = session.state.following.current_record
    if followed is None:
        return
    try:
        branch, _ = await read_followed_branch(session, followed)
    except Problem as problem:
        # Publish checks again, and cannot push without reading the branch.
        log.info("A published record could not be read: %s", problem)
        if is_merged:
            session.emit(ev.Noted(text=f"I could not read the merged record, so an edit to it is unseen. {problem}"))
        return
    await report_record_edit(session, branch)
    if is_merged:
        await _remember_merged_record(session, followed, branch)


async def take_in_latest_edit(session: Session, started: ev.Started) -> ev.Started:
    """Bring the document that a session starts from up to date with its branch, which a poll may not have read yet."""
    source = started.source
    services = session.services
    if source is None or not source.path or not (row := await services.db.read(sessions.get, source.session_id)):
        return started
    state = State()
    for entry in await services.db.read(event_log.read_visible, row.id):
        state.apply(entry)
    # Nothing is committed, so it is still that session's own worker that tells its thread.
    await check_published_record(Session(services, row, state, Context()))
    edited = apply_edit(source, state.drafts[-1].edit)
    handover = DOCUMENT_KINDS[source.kind].handover
    if edited == source or handover is None:
        return started
    return started.model_copy(update={"source": edited, "goal": f"{handover.goal} {edited.heading}"})


async def require_edits_were_shown(session: Session) -> None:
    """Raise Problem if the published record has a change that the thread did not show when Approve was pressed."""
    seq = session.state.seq
    await check_published_record(session)
    edited_seq = session.state.edited_seq
    row = await session.services.db.read(sessions.get, session.id)
    is_thread_behind = row is not None and 0 < row.shown < edited_seq
    if edited_seq > seq or is_thread_behind:
        raise Problem(SEE_THE_CHANGE)


async def report_record_edit(session: Session, branch: Branch) -> bool:
    """Show the thread a change to the record that it has not seen, which clears the signatures. True if it did."""
    state = session.state
    followed = state.following.current_record
    if followed is None or not (branch.tip or branch.is_merged):
        return False
    known = await _read_known_text(followed, branch)
    if known is None:
        return False
    now = await _read_current_text(state, followed, branch)
    now = now._replace(text=session.redactor.redact(now.text))
    if has_same_words(known.path, session.redactor.redact(known.text), now.path, now.text):
        return False
    diff = difflib.unified_diff(known.text.splitlines(), now.text.splitlines(), known.path, now.path, n=1, lineterm="")
    session.emit(
        ev.RecordEdited(
            repo=followed.published.repo,
            version=followed.published.version or state.version,
            path=now.path,
            text=now.text,
            diff="\n".join(diff),
            gist=await _read_gist(session, branch, now),
            is_merged=branch.is_merged,
            signers=[person.name for person in state.drafts[-1].signatures.values()],
        )
    )
    forget_decision(session)
    schedule_signature_reminder(session)
    return True


async def read_record_in_tree(state: State, branch: Branch, tree: str, proposal: Proposal) -> RecordText:
    """Read a record from the tree that is pushed to its branch. A run has no record, so its text is empty."""
    if proposal.path is None:
        return RecordText("", "")
    added = [path for path, entry in proposal.changes.items() if entry]
    return await read_records_as_one(branch, proposal.path, list_further_records(state, proposal.path, added), tree)


def _find_own_path(followed: FollowedBranch, branch: Branch) -> str | None:
    """Find the record's path as Codeplot wrote it. What the first release published has none in the log."""
    if followed.published.path:
        return followed.published.path
    added = [path for path, entry in branch.published.items() if entry]
    return max(added, default=None, key=lambda path: any(map(str.isdigit, path)))


async def _read_known_text(followed: FollowedBranch, branch: Branch) -> RecordText | None:
    """Read the record as the thread last saw it: with the latest change that was shown, or as it was published."""
    if followed.edit:
        return RecordText(followed.edit.path, followed.edit.text)
    path = _find_own_path(followed, branch)
    if path is None:
        return None
    if followed.published.record_text:
        return RecordText(followed.published.record_path, followed.published.record_text)
    return RecordText(path, await read_file_text(branch.start.use_mirror(), branch.published.get(path)))


async def _read_current_text(state: State, followed: FollowedBranch, branch: Branch) -> RecordText:
    name = _find_own_path(followed, branch) or ""
    if followed.edit and split_record_name(name)[1]:
        name = followed.edit.path  # People may have changed the entry's title, and with it its name.
    added = [path for path, entry in branch.published.items() if entry]
    return await read_records_as_one(branch, name, list_further_records(state, name, added))


async def _read_gist(session: Session, branch: Branch, record: RecordText) -> str:
    """Read a record's title and the opening of its decision, from the file itself. Of several, only the titles."""
    register = await load_register(branch.current, session.state.started.adr_folder)
    further = list_further_records(session.state, record.path, branch.published)
    if further:
        entries = [register.by_name.get(name) for name in [record.path, *map(branch.find_current_path, further)]]
        return "; ".join(entry.title for entry in entries if entry) + "."
    if entry := register.by_name.get(record.path):
        return f"{entry.title}. {entry.gist}"
    return clip_to_line(record.text, MAX_GIST_CHARS)


async def _remember_merged_record(session: Session, followed: FollowedBranch, branch: Branch) -> None:
    """Replace what the channel remembers of the decision by the words of the merged file."""
    state = session.state
    draft = state.drafts[-1]
    is_newest = followed.published.version == state.version
    if is_newest and draft.rejection:
        return  # Its words are unchanged, and its memory has the reason too.
    forget_decision(session)
    if gist := await _read_gist(session, branch, await _read_current_text(state, followed, branch)):
        if is_newest and draft.approvals:
            gist += f" Approved by {join_with_and(person.name for person in draft.signatures.values())}."
        save_memory(session, "decision", gist)
