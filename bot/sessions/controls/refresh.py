"""Moving a session to the newest commit of its branch, and checking again what it has cited."""

from bot.agent.session import Session
from bot.decoding import decode
from bot.documents.citations import Citation, check_citations
from bot.errors import Problem
from bot.register import briefing
from bot.register.cache import load_register
from bot.repository.git import objects
from bot.repository.reading.snapshot import Snapshot
from bot.sessions.pull_requests.checkout_updates import merge_base_branch
from bot.sessions.start.organisation import refresh_sources
from bot.wording import clip, format_count
from bot.workspace.checkouts import (
    check_out_repo,
    get_main_checkout_name,
    get_session_repo,
    list_edited_checkouts,
    open_main_snapshot,
)
from storage import events as ev
from storage.values import Person


async def queue_refresh(session: Session, person: Person) -> None:
    """Queue the job that moves the session to the newest commit. Raises Problem if it cannot move now."""
    if not session.state.checkouts:
        raise Problem("This session has read no repository, so there is nothing to refresh.")
    if session.state.plan.running_agents:
        raise Problem("A subagent is at work on the present commit. Say “refresh” when it has ended.")
    if await list_edited_checkouts(session) and not session.role.leads_run:
        raise Problem("This session has changes of its own, which belong to its commit, so it cannot be refreshed.")
    if session.state.controls.is_held:
        raise Problem("This session is not running. Say “resume”, and then “refresh”.")
    session.emit(ev.JobQueued(job="refresh", person=person))


async def refresh_checkout(session: Session) -> None:
    """Move the session to its branch's newest commit. A run merges its base instead.

    Raises NeedsPerson if the repository can no longer be read.
    """
    if session.role.leads_run:
        await merge_base_branch(session)
        return
    repo = get_session_repo(session)
    old = await open_main_snapshot(session)
    assert repo and old
    try:
        checked_out, new = await check_out_repo(session, repo)
    except Problem as problem:
        session.emit(ev.JobEnded(job="refresh"), ev.Noted(text=f"I could not refresh, and stay where I was. {problem}"))
        return
    await refresh_sources(session, session.state.checkouts[get_main_checkout_name(session) or ""], new)
    if new.commit == old.commit:
        session.emit(ev.JobEnded(job="refresh"), ev.Noted(text=f"{new.commit[:7]} is still the newest commit."))
        return
    await _move_to_commit(session, checked_out, old, new)


async def _move_to_commit(session: Session, checked_out: ev.CheckedOut, old: Snapshot, new: Snapshot) -> None:
    """Pin the session to the new commit, and report the files, citations and records that have changed."""
    if old.commit:
        changed = list(await objects.compare_trees(new.use_mirror(), old.commit, new.commit))
    else:
        changed = list(await new.list_files())
    stale = await _find_stale_citations(session, old, new, set(changed))
    moved = (
        f"Moved from {old.commit[:7] or 'no commit'} to {new.commit[:7]}: {format_count(len(changed), 'file')} changed."
    )
    verdict = "Each citation still holds."
    if stale:
        verdict = "\n• ".join(["These citations no longer hold:", *stale[:20]])
    register = await load_register(new, session.state.started.adr_folder)
    records = briefing.format_record_list(
        register, [entry for entry in register.entries if entry.path in changed], 4_000
    )
    lines = [f"[Codeplot] {moved} Read them again before you rely on them: {clip(', '.join(changed), 3_000)}", verdict]
    if records:
        lines.append(f"These records are new or changed:\n{records}")
    needs_redraft = bool(stale and session.state.drafts)
    if needs_redraft:
        lines.append("If the draft rests on one of these citations, mend it and submit it again.")
    session.emit(
        checked_out.model_copy(update={"name": get_main_checkout_name(session)}),
        ev.JobEnded(job="refresh"),
        ev.Noted(text=f"{moved} {verdict}"),
        ev.Told(text="\n".join(lines), wake=needs_redraft),
    )


def _list_citations(session: Session) -> list[str]:
    """List the citations in the session's questions, answers and newest draft."""
    state = session.state
    texts = [cited.text for tracked in state.asks.all.values() for cited in tracked.request.citations]
    texts += [cited.text for each in state.answers for cited in each.answered.citations]
    if state.drafts:
        texts += [Citation.model_validate(each).label for each in state.drafts[-1].drafted.report.get("citations", [])]
    return texts


async def _find_stale_citations(session: Session, old: Snapshot, new: Snapshot, changed: set[str]) -> list[str]:
    """Describe each citation that held at the old commit and does not at the new.

    A range that still exists may hold other lines now, so their text is compared.
    """
    stale = []
    for citation in await check_citations(_list_citations(session), "", old):
        if citation.problem or citation.path not in changed:
            continue
        if citation.path not in await new.list_files():
            stale.append(f"{citation.label}: the file is gone.")
        elif citation.first and citation.last:
            was = (await _read_lines(old, citation.path))[citation.first - 1 : citation.last]
            now = await _read_lines(new, citation.path)
            starts = [at + 1 for at in range(len(now)) if now[at] == was[0] and now[at : at + len(was)] == was]
            if not starts:
                stale.append(f"{citation.label}: those lines have changed.")
            elif citation.first not in starts:
                stale.append(f"{citation.label}: those lines now start at {starts[0]}.")
    return stale


async def _read_lines(snapshot: Snapshot, path: str) -> list[str]:
    """Read a file's lines. Empty if it cannot be read."""
    try:
        return (decode(await snapshot.read(path)) or "").replace("\r\n", "\n").split("\n")
    except Problem:
        return []
