"""Memory for a channel and repository, and recall of what has left the context."""

from pydantic import BaseModel, Field

from bot.agent.session import Session
from bot.agent.state.records import Call
from bot.agent.tool import NOTE, Refused, Tool
from bot.wording import clip
from bot.workspace.checkouts import page_size
from bot.workspace.memories import keep_in_memory, memories_of, memory_lines
from storage import search
from storage.words import words

MAX_RECALLED = 6


class Remember(BaseModel):
    fact: str = Field(min_length=1, max_length=500, description="One sentence that stands alone. Say who said it.")


class Recall(BaseModel):
    query: str = Field(min_length=1, description="A few distinctive words.")


async def remember(session: Session, _: Call, arguments: Remember) -> str:
    """Save a fact for later sessions of this channel, unless a guest spoke last."""
    if session.state.guest_spoke_last:
        raise Refused("What a guest says is not kept for later sessions.")
    keep_in_memory(session, "fact", arguments.fact)
    return f"Remembered for this channel: {arguments.fact}"


async def recall(session: Session, _: Call, arguments: Recall) -> str:
    """Search the channel's memory and this session's archived turns. A subagent gets only its own turns."""
    wanted = set(words(arguments.query))
    known = []
    if not session.row.parent_id:
        known = await memories_of(session)
    found = await memory_lines(
        session, [item for item in known if wanted.intersection(words(item.text))][:MAX_RECALLED]
    )
    found += await session.services.db.read(search.within, session.id, arguments.query, MAX_RECALLED)
    return clip("\n---\n".join(dict.fromkeys(found)), page_size(session)) or "Nothing found."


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
