"""Deleting a session for good."""

from bot.repository.clones.checkout_store import Checkouts
from storage import sessions
from storage.database import Database


async def delete_session(db: Database, checkouts: Checkouts, session_id: str) -> None:
    """Delete a session with its subagents and their checkouts.

    A worker that still holds it fails on its next append.
    """
    family = await db.read(sessions.list_family, session_id)
    await db.write(sessions.delete, session_id)
    for member in family:
        await checkouts.remove_for_session(member)
