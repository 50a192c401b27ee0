"""Saving and reading what is remembered for a session's channel and repository."""

from collections.abc import Iterable, Sequence

from bot.agent.session import Session
from bot.repository.repo import Repo
from bot.workspace.decision_status import read_document_outcomes, read_session_register
from storage import events as ev
from storage import memory
from storage.memory import Memory

MAX_FACT_CHARS = 500


def save_memory(session: Session, kind: memory.Kind, text: str) -> None:
    """Save a fact or decision, redacted, for later sessions of the same channel and repository."""
    text = session.services.redactor.redact(text)
    session.on_commit(memory.add, session.id, session.row.channel, get_repo_key(session), kind, text)


def forget_decision(session: Session) -> None:
    """Forget the decision that the session is working on. One that it has had merged before stays."""
    session.on_commit(memory.forget_decision, session.id, session.state.record_begun_at)


async def read_memories(session: Session) -> list[Memory]:
    """Read what is remembered for the session's channel and repository."""
    return await session.services.db.read(memory.find, [session.row.channel], repo=get_repo_key(session))


def note_quoted_threads(session: Session, threads: Iterable[str | None], call_id: str = "") -> None:
    """Log which threads the agent is given words from, so that it loses those of a message that is deleted there."""
    if thread_ids := sorted({thread for thread in threads if thread}):
        session.emit(ev.ThreadsQuoted(thread_ids=thread_ids, call_id=call_id))


async def format_memories(session: Session, memories: Sequence[Memory]) -> list[str]:
    """Format memories for the model, a line each. A decision has the status that it has at the session's commit."""
    found = await session.services.db.read(read_document_outcomes, memories)
    register = None
    if found and session.state.checkouts:
        register = await read_session_register(session)
    statuses = {memory_id: outcome.describe_status(register) for memory_id, outcome in found.items()}
    return [_format_memory(session, each, statuses.get(each.id, "approved")) for each in memories]


def _format_memory(session: Session, found: Memory, status: str) -> str:
    source = session.services.front_end.build_link(found.channel, found.thread) or f"session {found.session_id}"
    label = f"Decision ({status})" if found.kind == "decision" else "Noted"
    return f"- {label}: {found.text} (source: {source})"


def get_repo_key(session: Session) -> str:
    """Return the key under which memories of the session's repository are stored."""
    repo = session.state.started.repo
    if not repo:
        return ""
    return Repo.model_validate(repo).key
