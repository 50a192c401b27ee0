"""What the team has decided and discussed: the repository's records, and earlier threads."""

import asyncio

from pydantic import BaseModel, Field

from bot.agent.services import KnowsChannels
from bot.agent.session import Session
from bot.agent.state.histories import Call
from bot.agent.tool import READ, Refused, Tool
from bot.errors import Problem
from bot.heavy_jobs import run_on_heavy_thread
from bot.register import briefing
from bot.register.register import Register
from bot.register.status_meaning import Status
from bot.repository.repo import Repo
from bot.tools.research.reading import format_numbered_page
from bot.wording import clip, format_time
from bot.workspace.checkouts import compute_page_size, get_session_repo
from bot.workspace.decision_status import (
    is_awaiting_merge,
    list_discussion_kinds,
    read_document_outcomes,
    read_session_register,
)
from bot.workspace.memories import note_quoted_threads
from bot.workspace.organisation.other_threads import drop_closed_threads
from bot.workspace.organisation.session_sources import open_session_sources
from bot.workspace.scopes import find_session_governing
from storage import events as ev
from storage import log, memory, nearest, publications
from storage.database import Connection
from storage.words import pick_keywords

MAX_FOUND_RECORDS = 12
MAX_FOUND_THREADS = 6
MAX_CANDIDATE_THREADS = 30


class ListDecisions(BaseModel):
    query: str | None = Field(None, description="A plain question or a few words. The best records come first.")
    status: Status | None = None
    path: str | None = Field(None, description="Instead, a file or folder: the records in force that govern it.")


class ReadDecision(BaseModel):
    id: str | int = Field(description="The record's number or path.")
    start: int | None = Field(None, description="The first line, for a long record.")


class SearchThreads(BaseModel):
    query: str = Field(min_length=1, description="A plain question or a few words.")


async def list_decisions(session: Session, _: Call, arguments: ListDecisions) -> str:
    """List the records that best match a query, or else all from the newest, and then the unmerged ones."""
    if arguments.path:
        return await _list_governing(session, arguments.path)
    register = await read_session_register(session)
    entries = await run_on_heavy_thread(register.list_records, arguments.query or None, arguments.status)
    if arguments.query:
        entries = entries[:MAX_FOUND_RECORDS]
    else:
        entries.reverse()
    nothing = "No record matches." if register.entries else "This repository has no decision records."
    listed = briefing.format_record_list(register, entries, compute_page_size(session) // 2) or nothing
    return "\n\n".join(filter(None, [listed, await _describe_unmerged_records(session, register)]))


async def _list_governing(session: Session, path: str) -> str:
    """List the records in force that govern a file or folder, the most specific first."""
    register, found = await find_session_governing(session, path)
    if not found:
        return "No record's scope covers that path. A search by words may still find one that bears on it."
    declared = ", ".join(each.record for each in found if each.is_declared) or "none"
    entries = [register.by_name[each.record] for each in found]
    listed = briefing.format_record_list(register, entries, compute_page_size(session) // 2)
    return f"{listed}\nThese declare their scope: {clip(declared, 1_000)}. Any other was inferred."


async def _describe_unmerged_records(session: Session, register: Register) -> str:
    """List Codeplot's own records that are not merged. Those of other channels are left to `search_threads`."""
    repo = get_session_repo(session)
    if repo is None:
        return ""
    found = await session.services.db.read(publications.list_for_repo, repo.key)
    lines = [
        f"- {each.title} ({each.state}) {each.url or ''}".rstrip()
        for each in found
        if is_awaiting_merge(each, register) and each.channel == session.row.channel and each.session_id != session.id
    ]
    if not lines:
        return ""
    return "\n".join(["Not merged, so not in force:", *lines[:MAX_FOUND_RECORDS]])


async def read_decision(session: Session, _: Call, arguments: ReadDecision) -> str:
    """Return a page of one record, redacted, under a heading that gives its status."""
    register = await read_session_register(session)
    entry = register.find_record(str(arguments.id))
    if entry.problem:
        raise Problem(entry.problem)
    text = await asyncio.to_thread(session.services.redactor.redact, register.read_text(entry))
    page = format_numbered_page(session, entry.name, text.removesuffix("\n").split("\n"), arguments.start, None)
    return f"{briefing.format_record_heading(register, entry)}\n{page}"


async def search_threads(session: Session, call: Call, arguments: SearchThreads) -> str:
    """Quote the earlier threads that best match a query, each with the status of its document."""
    if session.row.parent_id:
        raise Refused("A subagent sees only its task and its files.")
    db = session.services.db
    channels = await _list_quotable_channels(session)
    repo = get_session_repo(session)
    related = await db.read(_find_related_threads, session.id, repo, channels, arguments.query)
    inherited = await open_session_sources(session)
    found = await db.read(drop_closed_threads, [near for near, _ in related], session.row.channel, inherited)
    related = [(near, its_repo) for near, its_repo in related if near in found]
    if any(near.row.channel != session.row.channel for near in found):
        session.emit(ev.OtherChannelsRead())
    note_quoted_threads(session, [near.row.thread for near in found], call.id)
    memories = await db.read(memory.list_for_sessions, [near.row.id for near in found])
    outcomes = await db.read(read_document_outcomes, memories)
    approved = {each.session_id: outcomes[each.id] for each in reversed(memories) if each.id in outcomes}
    register = await read_session_register(session)
    entries = []
    for near, its_repo in related:
        row = near.row
        status = "no record was approved"
        if outcome := approved.get(row.id):
            same_repo = repo and outcome.repo and outcome.repo.key == repo.key
            status = f"its document is {outcome.describe_status(register if same_repo else None)}"
        source = session.services.front_end.build_link(row.channel, row.thread) or f"session {row.id}"
        said = clip("\n…\n".join(near.passages), compute_page_size(session) // (2 * MAX_FOUND_THREADS))
        place = f"in {its_repo.name}" if its_repo else "no repository"
        heading = f"{row.title} ({place}; {format_time(row.updated_at)}; {status}) {source}"
        entries.append(f"<thread>\n{heading}\n{said}\n</thread>")
    return "\n".join(entries) or "No thread matches. Fewer words find more."


def _find_related_threads(
    db: Connection, session_id: str, repo: Repo | None, channels: set[str], query: str
) -> list[tuple[nearest.NearSession, Repo | None]]:
    """Find other threads on a subject, each with its repository, this repository's first.

    One shared word is chance. A thread of this repository needs two of the query's words, and any other most of them.
    """
    words = pick_keywords(query)
    candidates = nearest.find_nearest_sessions(db, channels, list_discussion_kinds(), query, MAX_CANDIDATE_THREADS)
    candidates = [near for near in candidates if near.row.id != session_id]
    matched = nearest.count_matched_words(db, [near.row.id for near in candidates], words)
    here = []
    elsewhere = []
    for near in candidates:
        its_repo = _read_thread_repo(db, near.row.id)
        count = matched[near.row.id]
        if repo and its_repo and its_repo.key != repo.key:
            if count >= 0.75 * len(words):
                elsewhere.append((near, its_repo))
        elif count >= min(2, len(words)):
            here.append((near, its_repo))
    return [*here, *elsewhere][:MAX_FOUND_THREADS]


def _read_thread_repo(db: Connection, session_id: str) -> Repo | None:
    """Read which repository a session checked out first."""
    for entry in log.read_kinds(db, session_id, [ev.CheckedOut]):
        assert isinstance(entry.event, ev.CheckedOut)
        return Repo.model_validate(entry.event.repo)
    return None


async def _list_quotable_channels(session: Session) -> set[str]:
    """List the session's own channel and, while only full members have taken part, the public ones."""
    front_end = session.services.front_end
    own = session.row.channel
    if not isinstance(front_end, KnowsChannels) or any(person.guest for person in session.state.people.values()):
        return {own}
    return {own, *await front_end.list_quotable_channels(own)}


TOOLS = [
    Tool("list_decisions", "List or search the repository's decision records.", ListDecisions, READ, list_decisions),
    Tool("read_decision", "Read one decision record, with where it stands today.", ReadDecision, READ, read_decision),
    Tool("search_threads", "Search the team's earlier threads with Codeplot.", SearchThreads, READ, search_threads),
]
