"""Undoing what an overtaken publisher has left in Slack: a second copy of a post, or an old edit over a newer one."""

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
    """A post of which Slack may hold a copy or an edit that was never recorded."""

    session_id: str
    key: str
    channel: str
    thread: str | None
    """None for a card that is being posted."""


async def look_into(client: Client, db: Database, suspects: set[Suspect]) -> None:
    """Repairs each suspect whose post is recorded by now. The others stay in the set."""
    for suspect in list(suspects):
        post = (await db.read(posts.find, suspect.session_id, [suspect.key])).get(suspect.key)
        if post and post.ts is None:
            continue
        suspects.discard(suspect)  # First, since it may be suspected anew during the look.
        if post and post.ts and post.ts != NO_MESSAGE:
            try:
                await repair(client, db, suspect.channel, await _messages_around(client, suspect, post.ts))
            except SlackRefused as refusal:
                log.info("A post could not be checked in %s: %s", suspect.channel, refusal)
            except Exception:
                suspects.add(suspect)
                raise


def tag_of(message: Json) -> Json:
    """The session and the key of one of Codeplot's posts, and its digest once it is edited. Empty for any other."""
    metadata = message.get("metadata") or {}
    if message.get("bot_id") and metadata.get("event_type") == EVENT_TYPE:
        return dict(metadata.get("event_payload") or {})
    return {}


async def repair(client: Client, db: Database, channel: str, messages: Iterable[Json]) -> None:
    """Deletes each copy of a post but the recorded one, and has a post edited again if an old edit stands."""
    by_session: defaultdict[str, dict[str, dict[str, str | None]]] = defaultdict(dict)
    for message in messages:
        if tag := tag_of(message):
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


async def _messages_around(client: Client, suspect: Suspect, ts: str) -> list[Json]:
    if suspect.thread:
        method, where = "conversations.replies", {"ts": suspect.thread}
    else:
        method, where = "conversations.history", {"oldest": f"{float(ts) - CARD_EARLIER_BY:.6f}"}
    pages = client.pages(method, "messages", channel=suspect.channel, include_all_metadata=True, **where)
    return [message async for message in pages]
