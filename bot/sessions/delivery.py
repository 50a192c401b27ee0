"""Passing what people do to a session. It is stored before anyone is told so."""

from bot.agent.services import Services
from storage import inbox
from storage.database import Gone


async def deliver_to_inbox(services: Services, session_id: str, key: str, item: inbox.Item) -> bool:
    """Store a message or a click in a session's inbox, and wake the session. False if the session is gone.

    An item whose `key` came before is ignored. Waking makes a worker call `runner.advance_session`, which handles it.
    """
    try:
        new = await services.db.write(inbox.add_unless_dismissed, session_id, key, item)
    except Gone:
        return False
    if new:
        await services.workers.wake(session_id)
    return True
