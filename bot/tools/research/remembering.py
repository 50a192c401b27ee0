"""Memory for a channel and repository, and recall of what has left the context."""

from collections.abc import Sequence

from pydantic import BaseModel, Field

from bot.agent.session import Session
from bot.agent.state.records import Call
from bot.agent.tool import NOTE, Refused, Tool
from bot.repository.repo import Repo
from bot.tools.research.decisions import register_of
from bot.wording import clip
from bot.workspace.checkouts import page_size
from bot.workspace.decision_status import trails
from storage import memory, search
from storage.memory import Memory
from storage.words import words

RECALLED = 6


class Remember(BaseModel):
    fact: str = Field(min_length=1, max_length=500, description="One sentence that stands alone. Say who said it.")


class Recall(BaseModel):
    query: str = Field(min_length=1, description="A few distinctive words.")


def keep_in_memory(session: Session, kind: memory.Kind, text: str) -> None:
    text = session.services.redactor.redact(text)
    session.also(memory.add, session.id, session.row.channel, _repo_key(session), kind, text)


async def memories_of(session: Session) -> list[Memory]:
    return await session.services.db.read(memory.find, [session.row.channel], repo=_repo_key(session))


async def memory_lines(session: Session, memories: Sequence[Memory]) -> list[str]:
    """Each decision is given as it stands in the repository at the session's commit."""
    found = await session.services.db.read(trails, memories)
    register = await register_of(session) if found and session.state.checkouts else None
    standings = {session_id: trail.standing(register) for session_id, trail in found.items()}
    return [memory_line(session, each, standings.get(each.session_id, "approved")) for each in memories]


def memory_line(session: Session, found: Memory, standing: str = "approved") -> str:
    source = session.services.front_end.link(found.channel, found.thread) or f"session {found.session_id}"
    label = f"Decision ({standing})" if found.kind == "decision" else "Noted"
    return f"- {label}: {found.text} (source: {source})"


async def remember(session: Session, _: Call, arguments: Remember) -> str:
    if session.state.guest_spoke_last:
        raise Refused("What a guest says is not kept for later sessions.")
    keep_in_memory(session, "fact", arguments.fact)
    return f"Remembered for this channel: {arguments.fact}"


async def recall(session: Session, _: Call, arguments: Recall) -> str:
    wanted = set(words(arguments.query))
    known = [] if session.row.parent_id else await memories_of(session)
    found = await memory_lines(session, [item for item in known if wanted.intersection(words(item.text))][:RECALLED])
    found += await session.services.db.read(search.within, session.id, arguments.query, RECALLED)
    return clip("\n---\n".join(dict.fromkeys(found)), page_size(session)) or "Nothing found."


def _repo_key(session: Session) -> str:
    repo = session.state.started.repo
    return Repo.model_validate(repo).key if repo else ""


TOOLS = [
    Tool(
        "remember",
        "Keep a lasting fact or preference that a teammate stated, for later sessions in this channel.",
        Remember,
        NOTE,
        remember,
    ),
    Tool("recall", "Search this session's archived turns, and the channel's memory.", Recall, NOTE, recall),
]
