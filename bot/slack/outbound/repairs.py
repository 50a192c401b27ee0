"""Undoing what a slow or killed replica has left in Slack: a second copy of a post, or an old edit over a newer one."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from bot.slack.client import Client, SlackRefused
from storage import posts
from storage.database import Database
from storage.values import Json

log = logging.getLogger(__name__)

EVENT_TYPE = "codeplot_post"
NO_MESSAGE = "-"
"""In place of a `ts`, for what cannot be edited: a file, a private note, or a post that Slack refused."""
CARD_LOOKBACK_SECONDS = 3_600
"""How long the double of a card may come before the card that was recorded."""


@dataclass(frozen=True)
class SuspectPost:
    """A post of which Slack may hold a copy or an edit that was never recorded."""

    session_id: str
    key: str
    channel: str
    thread: str | None
    """None for a card that is being posted."""


async def repair_suspects(client: Client, db: Database, suspects: set[SuspectPost]) -> None:
    """Repair each suspect post that is recorded by now, and take it out of the set. The others stay."""
    for suspect in list(suspects):
        post = (await db.read(posts.find, suspect.session_id, [suspect.key])).get(suspect.key)
        if post and post.ts is None:
            continue
        suspects.discard(suspect)  # First, since it may be suspected anew during the look.
        if post and post.ts and post.ts != NO_MESSAGE:
            try:
                await repair_posts(client, db, suspect.channel, await _list_nearby_messages(client, suspect, post.ts))
            except SlackRefused as refusal:
                log.info("A post could not be checked in %s: %s", suspect.channel, refusal)
            except Exception:
                suspects.add(suspect)
                raise


def read_post_tag(message: Json) -> Json:
    """Read the session, the key and, after an edit, the digest from a post's metadata.

    Empty unless Codeplot posted it.
    """
    metadata = message.get("metadata") or {}
    if message.get("bot_id") and metadata.get("event_type") == EVENT_TYPE:
        return dict(metadata.get("event_payload") or {})
    return {}


async def repair_posts(client: Client, db: Database, channel: str, messages: Iterable[Json]) -> None:
    """Delete each copy of a post but the recorded one, and have a post edited again if it shows an old edit."""
    # For each session, then each key, then each copy's timestamp: the digest in that copy's metadata.
    by_session: defaultdict[str, dict[str, dict[str, str | None]]] = defaultdict(dict)
    for message in messages:
        if tag := read_post_tag(message):
            copies = by_session[str(tag.get("session"))].setdefault(str(tag.get("key")), {})
            copies[message["ts"]] = tag.get("digest")
    for session_id, by_key in by_session.items():
        for key, post in (await db.read(posts.find, session_id, by_key)).items():
            copies = by_key[key]
            if post.ts is None or post.ts not in copies:
                continue
            if copies.pop(post.ts) not in (None, post.digest):
                await db.write(posts.check_again, session_id, key)
            for double in copies:
                with suppress(SlackRefused):
                    await client.call("chat.delete", channel=channel, ts=double)


async def _list_nearby_messages(client: Client, suspect: SuspectPost, ts: str) -> list[Json]:
    """List the messages among which a copy of the suspect post could be."""
    if suspect.thread:
        method = "conversations.replies"
        where = {"ts": suspect.thread}
    else:
        method = "conversations.history"
        where = {"oldest": f"{float(ts) - CARD_LOOKBACK_SECONDS:.6f}"}
    pages = client.list_items(method, "messages", channel=suspect.channel, include_all_metadata=True, **where)
    return [message async for message in pages]
