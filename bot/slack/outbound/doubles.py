"""Deleting the second copy of a post, which a publisher that was overtaken has made and could not take back."""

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
CARD_EARLIER_BY = 3_600
"""Seconds by which the double of a card may come before the card that was recorded."""


@dataclass(frozen=True)
class Suspect:
    """A post of which Slack may hold a copy that was never recorded."""

    session_id: str
    key: str
    channel: str
    thread: str | None
    """None for a card."""


async def look_into(client: Client, db: Database, suspects: set[Suspect]) -> None:
    """Deletes the doubles of each suspect whose post is recorded by now. The others stay in the set."""
    for suspect in list(suspects):
        post = (await db.read(posts.find, suspect.session_id, [suspect.key])).get(suspect.key)
        if post and post.ts is None:
            continue
        if post and post.ts and post.ts != NO_MESSAGE:
            try:
                await delete_doubles(client, db, suspect.channel, await _messages_around(client, suspect, post.ts))
            except SlackRefused as refusal:
                log.info("A double could not be looked for in %s: %s", suspect.channel, refusal)
        suspects.discard(suspect)


async def delete_doubles(client: Client, db: Database, channel: str, messages: Iterable[Json]) -> None:
    """Of the messages that have the same metadata, keeps the recorded one. With none recorded, it keeps them all."""
    copies: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for message in messages:
        metadata = message.get("metadata") or {}
        if message.get("bot_id") and metadata.get("event_type") == EVENT_TYPE:
            payload = metadata.get("event_payload") or {}
            copies[str(payload.get("session")), str(payload.get("key"))].add(message["ts"])
    for (session_id, key), stamps in copies.items():
        if len(stamps) == 1:
            continue
        kept = (await db.read(posts.find, session_id, [key])).get(key)
        if kept and kept.ts in stamps:
            for double in stamps - {kept.ts}:
                with suppress(SlackRefused):
                    await client.call("chat.delete", channel=channel, ts=double)


async def _messages_around(client: Client, suspect: Suspect, ts: str) -> list[Json]:
    if suspect.thread:
        method, where = "conversations.replies", {"ts": suspect.thread}
    else:
        method, where = "conversations.history", {"oldest": f"{float(ts) - CARD_EARLIER_BY:.6f}"}
    pages = client.pages(method, "messages", channel=suspect.channel, include_all_metadata=True, **where)
    return [message async for message in pages]
