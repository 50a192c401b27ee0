"""What the team has decided and discussed: the repository's records, and earlier threads."""

import asyncio

from pydantic import BaseModel, Field

from bot.agent.services import KnowsChannels
from bot.agent.session import Session
from bot.agent.state.records import Call
from bot.agent.tool import READ, Refused, Tool
from bot.errors import Problem
from bot.register import briefing
from bot.register.register import Register
from bot.register.status import Status
from bot.tools.research.reading import numbered_page
from bot.wording import clip, moment
from bot.workspace.checkouts import page_size, repo_of
from bot.workspace.decision_status import awaits_merge, discussing_kinds, register_of, trails
from storage import events as ev
from storage import memory, nearest, publications

FOUND_RECORDS = 12
FOUND_THREADS = 6


class ListDecisions(BaseModel):
    query: str | None = Field(None, description="A plain question or a few words. The best records come first.")
    status: Status | None = None


class ReadDecision(BaseModel):
    id: str | int = Field(description="The record's number or path.")
    start: int | None = Field(None, description="The first line, for a long record.")


class SearchThreads(BaseModel):
    query: str = Field(min_length=1, description="A plain question or a few words.")


async def list_decisions(session: Session, _: Call, arguments: ListDecisions) -> str:
    register = await register_of(session)
    entries = await asyncio.to_thread(register.listed, arguments.query or None, arguments.status)
    entries = entries[:FOUND_RECORDS] if arguments.query else entries[::-1]
    nothing = "No record matches." if register.entries else "This repository has no decision records."
    listed = briefing.listing(register, entries, page_size(session) // 2) or nothing
    return "\n\n".join(filter(None, [listed, await unmerged_drafts(session, register)]))


async def unmerged_drafts(session: Session, register: Register) -> str:
    """Codeplot's own records that are under review. Those of other channels are left to `search_threads`."""
    repo = repo_of(session)
    found = await session.services.db.read(publications.of_repo, repo.key) if repo else []
    lines = [
        f"- {each.title} ({each.state}) {each.url or ''}".rstrip()
        for each in found
        if awaits_merge(each, register) and each.channel == session.row.channel and each.session_id != session.id
    ]
    return "\n".join(["Not merged, so not in force:", *lines[:FOUND_RECORDS]]) if lines else ""


async def read_decision(session: Session, _: Call, arguments: ReadDecision) -> str:
    register = await register_of(session)
    entry = register.find(str(arguments.id))
    if entry.problem:
        raise Problem(entry.problem)
    text = await asyncio.to_thread(session.services.redactor.redact, register.text(entry))
    page = numbered_page(session, entry.path, text.removesuffix("\n").split("\n"), arguments.start, None)
    return f"{briefing.heading_for(register, entry)}\n{page}"


async def search_threads(session: Session, _: Call, arguments: SearchThreads) -> str:
    if session.row.parent_id:
        raise Refused("A subagent sees only its task and its files.")
    db, channels = session.services.db, await _quotable_channels(session)
    found = await db.read(nearest.nearest, channels, discussing_kinds(), arguments.query, FOUND_THREADS + 1)
    found = [near for near in found if near.row.id != session.id][:FOUND_THREADS]
    if any(near.row.channel != session.row.channel for near in found):
        session.emit(ev.OtherChannelsRead())
    approved = await db.read(trails, await db.read(memory.of_sessions, [near.row.id for near in found]))
    register, repo = await register_of(session), repo_of(session)
    entries = []
    for near in found:
        row, standing = near.row, "no record was approved"
        if trail := approved.get(row.id):
            same_repo = repo and trail.repo and trail.repo.key == repo.key
            standing = f"its document is {trail.standing(register if same_repo else None)}"
        source = session.services.front_end.link(row.channel, row.thread) or f"session {row.id}"
        said = clip("\n…\n".join(near.passages), page_size(session) // (2 * FOUND_THREADS))
        entries.append(f"<thread>\n{row.title} ({moment(row.updated_at)}; {standing}) {source}\n{said}\n</thread>")
    return "\n".join(entries) or "No thread matches."


async def _quotable_channels(session: Session) -> set[str]:
    """The session's own channel and, while only full members have taken part, the public ones."""
    front_end, own = session.services.front_end, session.row.channel
    if not isinstance(front_end, KnowsChannels) or any(person.guest for person in session.state.people.values()):
        return {own}
    return {own, *await front_end.quotable_in(own)}


TOOLS = [
    Tool("list_decisions", "List or search the repository's decision records.", ListDecisions, READ, list_decisions),
    Tool("read_decision", "Read one decision record, with where it stands today.", ReadDecision, READ, read_decision),
    Tool("search_threads", "Search the team's earlier threads with Codeplot.", SearchThreads, READ, search_threads),
]
