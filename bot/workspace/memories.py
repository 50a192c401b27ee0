"""Saving and reading what is remembered for a session's channel and repository."""

from collections.abc import Sequence

from bot.agent.session import Session
from bot.repository.repo import Repo
from bot.workspace.decision_status import register_of, trails
from storage import memory
from storage.memory import Memory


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


def _repo_key(session: Session) -> str:
    repo = session.state.started.repo
    return Repo.model_validate(repo).key if repo else ""
