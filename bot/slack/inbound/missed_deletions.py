"""Finding the messages that a session took, and that were deleted while no server was connected."""

from bot.sessions.delivery import deliver_to_inbox
from bot.slack.client import SlackRefused
from bot.slack.front_end import Slack
from bot.slack.inbound.replies import build_deletion_key
from storage import events as ev
from storage import inbox, log
from storage.database import Connection
from storage.sessions import SessionRow
from storage.values import Json


async def store_missed_deletions(slack: Slack, row: SessionRow, listed: list[Json]) -> None:
    """Pass on the deletion of each message that the session took and that its thread no longer has."""
    present = {message["ts"] for message in listed if message.get("subtype") != "tombstone"}
    authors = await slack.services.db.read(_find_authors_of_taken_messages, row.id)
    for ts in sorted(authors.keys() - present):
        if listed and await _is_gone(slack, row, ts):
            key = f"{build_deletion_key(row.channel, {'ts': ts})}:{row.id}"
            await deliver_to_inbox(slack.services, row.id, key, inbox.Edit(user=authors[ts], ts=ts, text=""))


def _find_authors_of_taken_messages(db: Connection, session_id: str) -> dict[str, str]:
    """Find who wrote each message that a session's log holds, by the message's timestamp."""
    authors: dict[str, str] = {}
    for entry in log.read_kinds(db, session_id, [ev.Heard, ev.GuestWaits, ev.DiscussionRead, ev.MessageErased]):
        event = entry.event
        if isinstance(event, ev.DiscussionRead):
            authors |= {said.ts: said.person.id for said in event.messages}
        elif isinstance(event, ev.Heard | ev.GuestWaits):
            authors[event.ts] = event.person.id
        elif isinstance(event, ev.MessageErased):
            authors.pop(event.ts, None)
    authors.pop("", None)
    return authors


async def _is_gone(slack: Slack, row: SessionRow, ts: str) -> bool:
    """Ask Slack for one message. Erasing cannot be undone, and the thread's list may be cut short or out of date."""
    if float(ts) < float(row.thread or ts):
        return False  # It was handed over from another thread.
    around: Json = {"ts": row.thread, "oldest": ts, "latest": ts, "inclusive": True}
    try:
        page = await slack.client.call("conversations.replies", channel=row.channel, **around)
    except SlackRefused:
        return False
    return not any(found["ts"] == ts and found.get("subtype") != "tombstone" for found in page["messages"])
