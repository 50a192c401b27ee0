"""Memory for a channel and repository, and recall of what has left the context."""

from pydantic import BaseModel, Field

from bot.agent.session import Session
from bot.agent.state.histories import Call
from bot.agent.tool import SESSION_ONLY, Tool
from bot.wording import clip
from bot.workspace.checkouts import compute_page_size
from bot.workspace.memories import MAX_FACT_CHARS, format_memories, note_quoted_threads, read_memories, save_memory
from storage import search
from storage.words import split_words

MAX_RECALLED = 6


class Remember(BaseModel):
    fact: str = Field(
        min_length=1, max_length=MAX_FACT_CHARS, description="One sentence that stands alone. Say who said it."
    )


class Recall(BaseModel):
    query: str = Field(min_length=1, description="A few distinctive words.")


async def remember(session: Session, _: Call, arguments: Remember) -> str:
    """Save a fact for later sessions of this channel."""
    save_memory(session, "fact", arguments.fact)
    return f"Remembered for this channel: {arguments.fact}"


async def recall(session: Session, call: Call, arguments: Recall) -> str:
    """Search the channel's memory and this session's archived turns. A subagent gets only its own turns."""
    wanted = set(split_words(arguments.query))
    known = []
    if not session.row.parent_id:
        known = await read_memories(session)
    matching = [item for item in known if wanted.intersection(split_words(item.text))][:MAX_RECALLED]
    note_quoted_threads(session, [item.thread for item in matching], call.id)
    found = await format_memories(session, matching)
    found += await session.services.db.read(search.search_session, session.id, arguments.query, MAX_RECALLED)
    return clip("\n---\n".join(dict.fromkeys(found)), compute_page_size(session)) or "Nothing found."


TOOLS = [
    Tool(
        "remember",
        "Keep a lasting fact or preference that a teammate stated, for later sessions in this channel.",
        Remember,
        SESSION_ONLY,
        remember,
        is_for_members=True,
    ),
    Tool("recall", "Search this session's archived turns, and the channel's memory.", Recall, SESSION_ONLY, recall),
]
