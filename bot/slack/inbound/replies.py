"""Messages: replies in a session's thread, and mentions and direct messages that start one."""

import re
import time
from dataclasses import replace
from typing import NamedTuple

from bot.agent.kinds import ASK, DEV, KINDS
from bot.errors import Problem
from bot.sessions.start.create import Start, deliver, start
from bot.sessions.typed import asks_something, asks_to_write_down, read_typed, without_emphasis
from bot.slack.client import SlackRefused
from bot.slack.front_end import Slack, attachment_of
from bot.slack.inbound.starts import starter, with_text
from bot.slack.outbound.posting import NO_MESSAGE
from bot.slack.outbound.thread import request_key
from bot.slack.text import files_of, words_of
from bot.slack.views.blocks import actions, button
from bot.wording import either
from storage import inbox, posts, sessions
from storage.sessions import SessionRow
from storage.values import Json

LATE_AFTER = 1
RETRIED_AFTER = 30
"""Seconds. A mention that arrives later than this may have been deleted since."""
TURNS = (None, "thread_broadcast", "file_share", "me_message")
HOW_TO_START = (
    f"Ask me why something is as it is, or mention me with {either(KINDS)} and then your goal, or use the button. "
    "To answer in a session, reply in its thread."
)
_START = re.compile(rf"/?(?:codeplot\s+)?({'|'.join(KINDS)})(?:[\s:,]+(.*))?", re.IGNORECASE | re.DOTALL)


class Wish(NamedTuple):
    """The session that a message asks for."""

    kind: str
    text: str
    by_command: bool = True
    """False for a plain question, whose first word is never a repository."""


def is_turn(slack: Slack, message: Json) -> bool:
    """Whether a message may be a person's turn. Of one sent through an app, `Slack.as_written` has the last word."""
    has_author = message.get("user") not in (None, slack.bot_user, "USLACKBOT")
    return has_author and message.get("subtype") in TURNS and bool(words_of(message) or files_of(message))


async def on_message(slack: Slack, event: Json) -> None:
    if not is_turn(slack, event) or (event["type"] == "app_mention" and event.get("edited")):
        return
    channel, thread = event["channel"], event.get("thread_ts")
    row = await _session_of(slack, channel, thread, event) if thread else None
    direct = event.get("channel_type") == "im"
    if not (row or direct or f"<@{slack.bot_user}>" in words_of(event)):
        return
    if (message := await slack.as_written(event)) is None:
        return
    if row and not starts_another(slack, row, message):
        await store_reply(slack, row, message)
        return
    # A mention arrives twice, as `message` and as `app_mention`, and a note is due only once.
    notes = direct == (event["type"] == "message")
    if wish := wish_in(slack, message, direct=direct):
        if not await _is_deleted(slack, message):
            await start_wished(slack, message, wish, tell_refusal=notes)
    elif notes:
        offer = actions(button("Start a session", "pick", channel, thread or event["ts"], style="primary"))
        slack.later(slack.whisper(channel, thread, event["user"], HOW_TO_START, offer))


def starts_another(slack: Slack, row: SessionRow, message: Json) -> bool:
    """After a session has ended, "@Codeplot dev …" starts another. In a run, "@Codeplot run the tests" is a reply."""
    if row.state not in ("done", "archived") or (wish := wish_in(slack, message, direct=False)) is None:
        return False
    return wish.by_command and not (wish.kind == row.agent and KINDS[wish.kind].command_is_a_verb)


async def start_missed(slack: Slack, message: Json, *, direct: bool) -> SessionRow | None:
    """Start the session that a missed message asked for."""
    wish = wish_in(slack, message, direct=direct)
    return await start_wished(slack, message, wish, tell_refusal=True) if wish else None


def wish_in(slack: Slack, message: Json, *, direct: bool) -> Wish | None:
    """The session that a message asks for, if it is addressed to the bot and is a command or a question."""
    text, addressed = words_to_the_bot(slack, message)
    command = _START.fullmatch(without_emphasis(text))
    if command and (addressed or direct):
        return Wish(command[1].lower(), command[2] or "")
    question = re.sub(rf"\s*<@{slack.bot_user}>", "", text)
    is_to_the_bot = addressed or direct or question != text
    if is_to_the_bot and message.get("thread_ts") and asks_to_write_down(question):
        return Wish(DEV.command, question.strip(), by_command=False)
    if is_to_the_bot and asks_something(question):
        return Wish(ASK.command, question.strip(), by_command=False)
    return None


def key_of(channel: str, message: Json) -> str:
    """The same however often, and by whichever way, the message arrives."""
    return f"message:{channel}:{message['ts']}"


def deletion_key(channel: str, message: Json) -> str:
    return f"deleted:{channel}:{message['ts']}"


async def _is_deleted(slack: Slack, message: Json) -> bool:
    """Slack may deliver a message after its deletion, or long before the news of that."""
    channel, ts = message["channel"], message["ts"]
    if await slack.services.db.read(inbox.is_dismissed, deletion_key(channel, message)):
        return True
    if time.time() - float(ts) < RETRIED_AFTER:
        return False
    around = {"ts": message.get("thread_ts") or ts, "oldest": ts, "latest": ts, "inclusive": True}
    try:
        page = await slack.client.call("conversations.replies", channel=channel, **around)
    except SlackRefused as refusal:
        return refusal.error == "thread_not_found"
    return not any(found["ts"] == ts and found.get("subtype") != "tombstone" for found in page["messages"])


async def store_reply(slack: Slack, row: SessionRow, message: Json) -> None:
    ts, services = message["ts"], slack.services
    if float(ts) <= float(row.first_ts or row.thread or 0):
        return
    text, addressed = words_to_the_bot(slack, message)
    item = read_typed(
        services.redactor,
        message["user"],
        text,
        ts=ts,
        seen=await _seen(slack, row, ts),
        attachments=[attachment_of(file) for file in files_of(message)],
        url=slack.permalink(row, ts),
        addressed=addressed or f"<@{slack.bot_user}>" in text,
    )
    await deliver(services, row.id, key_of(row.channel, message), item)


async def _seen(slack: Slack, row: SessionRow, ts: str) -> int:
    """A reply can arrive minutes late. Its author had not seen the requests that were posted after it."""
    if time.time() - float(ts) < LATE_AFTER:
        return row.shown
    messages = await slack.services.db.read_one(posts.messages_of_each, row.id) - {NO_MESSAGE}
    if all(posted and float(posted) <= float(ts) for posted in messages):
        return row.shown
    asks = (await slack.publisher.thread(row)).state.asks
    asked = {request_key(key): asking for key, asking in asks.all.items()}
    known = await slack.services.db.read(posts.find, row.id, asked)
    # Of a post that is not on record yet, all that is known is that it came after its request.
    posted = {key: float(post.ts or asked[key].at) for key, post in known.items() if post.ts != NO_MESSAGE}
    return min([row.shown, *(asked[key].seq - 1 for key, at in posted.items() if at > float(ts))])


def words_to_the_bot(slack: Slack, message: Json) -> tuple[str, bool]:
    """The text without the bot's name before it, and whether that was there."""
    text = words_of(message)
    if re.match(rf"[*_]+<@{slack.bot_user}>", text):
        text = without_emphasis(text)
    rest = re.sub(rf"^(?:<@{slack.bot_user}>[\s:,]*)+", "", text)
    if rest != text and rest.startswith(("<@", "<!subteam")):
        return f"@Codeplot {rest}", True  # Without the name, it would pass for an aside to someone else.
    return rest, rest != text


async def _session_of(slack: Slack, channel: str, thread: str, event: Json) -> SessionRow | None:
    db = slack.services.db
    row = await db.read_one(sessions.in_threads, (channel, thread))
    if row or event.get("parent_user_id") not in (None, slack.bot_user):
        return row
    if not await db.read(sessions.any_without_thread, channel):
        return await db.read(sessions.in_thread, channel, thread)  # It may have been recorded just now.
    # The reply has overtaken the record of the card, whose metadata says whose it is.
    try:
        page = await slack.client.call(
            "conversations.replies", channel=channel, ts=thread, limit=1, include_all_metadata=True
        )
    except SlackRefused:
        return None
    owner = page["messages"][0].get("metadata", {}).get("event_payload", {}).get("session")
    row = await db.read(sessions.get, str(owner))
    return row if row and row.channel == channel else None


async def start_wished(
    slack: Slack, event: Json, wish: Wish, *, tell_refusal: bool, joins_at: str | None = None
) -> SessionRow | None:
    """What was said before `joins_at`, by default the message's own time, is read as the discussion so far."""
    channel, ts = event["channel"], event["ts"]
    try:
        wanted = Start(
            key=key_of(channel, event),
            agent=wish.kind,
            owner=await starter(slack, event["user"], channel),
            channel=channel,
            thread=event.get("thread_ts") or ts,
            first_ts=joins_at or ts,
            attachments=[attachment_of(file) for file in files_of(event)],
        )
        wanted = with_text(wanted, wish.text) if wish.by_command else replace(wanted, goal=wish.text)
        return (await start(slack.services, wanted))[0]
    except Problem as problem:
        await slack.services.db.write(inbox.dismiss, key_of(channel, event))
        if tell_refusal:
            slack.later(slack.whisper(channel, event.get("thread_ts"), event["user"], str(problem)))
        return None
