"""Messages: replies in a session's thread, and mentions and direct messages that start one."""

import re
import time
from dataclasses import replace
from typing import NamedTuple

from bot.agent.kinds import ASK, DEV, SESSION_KINDS
from bot.errors import Problem
from bot.sessions.archive.delete import delete_session
from bot.sessions.conversation.remembering import is_reminder, parse_fact
from bot.sessions.delivery import deliver_to_inbox
from bot.sessions.message_parsing import build_inbox_item, is_question_for_bot, is_write_down_request, strip_emphasis
from bot.sessions.start.create import NewSession, start_session
from bot.slack.client import SlackRefused
from bot.slack.front_end import Slack, parse_attachment
from bot.slack.inbound.remembering import remember_in_channel
from bot.slack.inbound.starts import add_repo_and_goal, require_may_start
from bot.slack.outbound.repairs import NO_MESSAGE
from bot.slack.outbound.thread import build_request_key
from bot.slack.text import list_message_files, read_message_text
from bot.slack.views.blocks import build_action_row, build_button
from bot.wording import join_with_or
from storage import inbox, posts, sessions
from storage.sessions import SessionRow
from storage.values import Json

LATE_AFTER_SECONDS = 1
"""A reply that arrives later than this may have been typed before the newest question was posted."""
RETRIED_AFTER_SECONDS = 5
"""A mention that arrives later than this, or is older than the server, may have been deleted unnoticed."""
TURN_SUBTYPES = (None, "thread_broadcast", "file_share", "me_message")
HOW_TO_START = (
    f"Ask me why something is as it is, or mention me with {join_with_or(SESSION_KINDS)} and then your goal, "
    "or use the button. To answer in a session, reply in its thread."
)
_START_COMMAND = re.compile(
    rf"/?(?:codeplot\s+)?({'|'.join(SESSION_KINDS)})(?:[\s:,]+(.*))?", re.IGNORECASE | re.DOTALL
)
_ASKS_FOR_RECORD = re.compile(
    r"\b(?:write|draft|create)(?: up)? (?:an?|the) (?:ADR|(?:decision )?record)\b", re.IGNORECASE
)


class StartIntent(NamedTuple):
    """The kind of session that a message asks for, and the words that go with it."""

    kind: str
    text: str
    by_command: bool = True
    """False for a plain question, whose first word is never a repository."""


class TypedText(NamedTuple):
    text: str
    """Without the bot's name before it."""
    began_with_mention: bool


def may_be_from_person(slack: Slack, message: Json) -> bool:
    """Whether a message has content and may be a person's.

    For one sent through an app, see `Slack.attribute_to_person`.
    """
    has_author = message.get("user") not in (None, slack.bot_user, "USLACKBOT")
    return (
        has_author
        and message.get("subtype") in TURN_SUBTYPES
        and bool(read_message_text(message) or list_message_files(message))
    )


async def handle_new_message(slack: Slack, event: Json) -> None:
    """Store a message as a reply to its thread's session, or start the session that it asks for."""
    if not may_be_from_person(slack, event) or (event["type"] == "app_mention" and event.get("edited")):
        return
    channel = event["channel"]
    thread = event.get("thread_ts")
    row = None
    if thread:
        row = await _find_thread_session(slack, channel, thread, event)
    direct = event.get("channel_type") == "im"
    if not (row or direct or f"<@{slack.bot_user}>" in read_message_text(event)):
        return
    if (message := await slack.attribute_to_person(event)) is None:
        return
    if row and not is_start_of_new_session(slack, row, message):
        await store_reply(slack, row, message)
        return
    await _start_or_explain(slack, message, direct=direct)


async def _start_or_explain(slack: Slack, message: Json, *, direct: bool) -> None:
    """Start the session that a mention or a direct message asks for, or show its author how to start one."""
    # A mention arrives twice, as `message` and as `app_mention`, and its author should get only one note.
    event_with_note = "message" if direct else "app_mention"
    may_send_note = message["type"] == event_with_note
    if await remember_if_asked(slack, message, direct=direct):
        return
    if wish := parse_start_intent(slack, message, direct=direct):
        if not await _is_deleted(slack, message):
            await start_from_message(slack, message, wish, show_refusal=may_send_note)
    elif may_send_note:
        explain_how_to_start(slack, message)


def parse_fact_to_remember(slack: Slack, message: Json, *, direct: bool) -> str:
    """Return what a message asks the bot to remember. Empty if it is not to the bot, or asks for something else."""
    text, addressed = strip_bot_mention(slack, message)
    if not (addressed or direct):
        return ""
    return parse_fact(text)


async def remember_if_asked(slack: Slack, message: Json, *, direct: bool) -> bool:
    """Keep the fact of a message that is outside any session. Returns whether the message asks for that."""
    fact = parse_fact_to_remember(slack, message, direct=direct)
    if fact and not await _is_deleted(slack, message):
        await remember_in_channel(slack, message, fact, build_message_key(message["channel"], message))
    return bool(fact)


def explain_how_to_start(slack: Slack, message: Json) -> None:
    """Show the author of a mention that asks for nothing how to start a session."""
    channel = message["channel"]
    thread = message.get("thread_ts")
    offer = build_action_row(build_button("Start a session", "pick", channel, thread or message["ts"], style="primary"))
    slack.run_in_background(slack.post_private_note(channel, thread, message["user"], HOW_TO_START, offer))


def is_start_of_new_session(slack: Slack, row: SessionRow, message: Json) -> bool:
    """Whether a message in a session's thread starts another session there.

    After a session has ended, "@Codeplot dev …" does. In a run, "@Codeplot run the tests" is a reply.
    """
    if row.state not in ("done", "archived") or (wish := parse_start_intent(slack, message, direct=False)) is None:
        return False
    return wish.by_command and not (wish.kind == row.agent and SESSION_KINDS[wish.kind].command_is_a_verb)


async def start_from_missed_message(slack: Slack, message: Json, *, direct: bool) -> SessionRow | None:
    """Start the session that a missed message asked for, or keep the fact that it asked to have remembered."""
    if await remember_if_asked(slack, message, direct=direct):
        return None
    wish = parse_start_intent(slack, message, direct=direct)
    if wish is None:
        return None
    return await start_from_message(slack, message, wish, show_refusal=True)


def parse_start_intent(slack: Slack, message: Json, *, direct: bool) -> StartIntent | None:
    """Work out which session a message asks for. None unless it is a command, a question or a reminder."""
    text, addressed = strip_bot_mention(slack, message)
    command = _START_COMMAND.fullmatch(strip_emphasis(text))
    if command and (addressed or direct):
        return StartIntent(command[1].lower(), command[2] or "")
    question = re.sub(rf"\s*<@{slack.bot_user}>", "", text)
    is_to_the_bot = addressed or direct or question != text
    if is_to_the_bot and message.get("thread_ts") and is_write_down_request(question):
        return StartIntent(DEV.command, question.strip(), by_command=False)
    if is_to_the_bot and is_reminder(question) and _ASKS_FOR_RECORD.search(question):
        return StartIntent(DEV.command, question.strip(), by_command=False)
    if is_to_the_bot and (is_question_for_bot(question) or is_reminder(question)):
        return StartIntent(ASK.command, question.strip(), by_command=False)
    return None


def build_message_key(channel: str, message: Json) -> str:
    """Build a message's inbox key, which is the same however often, and by whichever way, it arrives."""
    return f"message:{channel}:{message['ts']}"


def build_deletion_key(channel: str, message: Json) -> str:
    return f"deleted:{channel}:{message['ts']}"


async def _is_deleted(slack: Slack, message: Json) -> bool:
    """Whether a message was deleted. Slack may deliver one after its deletion, or long before the news of that."""
    channel = message["channel"]
    ts = message["ts"]
    if await slack.services.db.read(inbox.is_dismissed, build_deletion_key(channel, message)):
        return True
    if float(ts) > max(slack.started_at, time.time() - RETRIED_AFTER_SECONDS):
        return False
    around = {"ts": message.get("thread_ts") or ts, "oldest": ts, "latest": ts, "inclusive": True}
    try:
        page = await slack.client.call("conversations.replies", channel=channel, **around)
    except SlackRefused as refusal:
        return refusal.error == "thread_not_found"
    return not any(found["ts"] == ts and found.get("subtype") != "tombstone" for found in page["messages"])


async def store_reply(slack: Slack, row: SessionRow, message: Json) -> None:
    """Put a reply into its session's inbox, unless it was written before the session began."""
    ts = message["ts"]
    if float(ts) > float(row.first_ts or row.thread or 0):
        item = await build_reply_item(slack, row, message, written_at=ts)
        await deliver_to_inbox(slack.services, row.id, build_message_key(row.channel, message), item)


async def build_reply_item(
    slack: Slack, row: SessionRow, message: Json, *, written_at: str
) -> inbox.Message | inbox.Control:
    """Build the inbox item for a message in a session's thread. `written_at` is its time, or that of its edit."""
    ts = message["ts"]
    text, addressed = strip_bot_mention(slack, message)
    return build_inbox_item(
        slack.services.redactor,
        message["user"],
        text,
        ts=ts,
        seen=await _find_last_seen_seq(slack, row, written_at),
        attachments=[parse_attachment(file) for file in list_message_files(message)],
        url=slack.build_permalink(row, ts),
        addressed=addressed or f"<@{slack.bot_user}>" in text,
    )


async def _find_last_seen_seq(slack: Slack, row: SessionRow, ts: str) -> int:
    """Find the last event that a reply's author could have seen in the thread.

    A reply can arrive minutes late, and does not answer the requests that were posted after it was written.
    """
    if time.time() - float(ts) < LATE_AFTER_SECONDS:
        return row.shown
    messages = await slack.services.db.read(posts.read_timestamps, row.id) - {NO_MESSAGE}
    if all(posted and float(posted) <= float(ts) for posted in messages):
        return row.shown
    asks = (await slack.thread_updater.load_thread(row)).state.asks
    asked = {build_request_key(key): tracked for key, tracked in asks.all.items()}
    known = await slack.services.db.read(posts.find, row.id, asked)
    # Of a post that is not on record yet, all that is known is that it came after its request.
    posted = {key: float(post.ts or asked[key].at) for key, post in known.items() if post.ts != NO_MESSAGE}
    return min([row.shown, *(asked[key].seq - 1 for key, at in posted.items() if at > float(ts))])


def strip_bot_mention(slack: Slack, message: Json) -> TypedText:
    """Return a message's text without the bot's name before it, and whether that was there."""
    text = read_message_text(message)
    if re.match(rf"[*_]+<@{slack.bot_user}>", text):
        text = strip_emphasis(text)
    rest = re.sub(rf"^(?:<@{slack.bot_user}>[\s:,]*)+", "", text)
    if rest != text and rest.startswith(("<@", "<!subteam")):
        # Without the name, it would pass for an aside to someone else.
        return TypedText(f"@Codeplot {rest}", began_with_mention=True)
    return TypedText(rest, began_with_mention=rest != text)


async def _find_thread_session(slack: Slack, channel: str, thread: str, event: Json) -> SessionRow | None:
    """Find the session of a thread, even if its card was posted so lately that it is not recorded yet."""
    db = slack.services.db
    row = await db.read(sessions.find_in_thread, channel, thread)
    if row or event.get("parent_user_id") not in (None, slack.bot_user):
        return row
    if not await db.read(sessions.has_session_without_thread, channel):
        return await db.read(sessions.find_in_thread, channel, thread)  # It may have been recorded just now.
    # The reply has overtaken the record of the card, whose metadata says whose it is.
    try:
        page = await slack.client.call(
            "conversations.replies", channel=channel, ts=thread, limit=1, include_all_metadata=True
        )
    except SlackRefused:
        return None
    session_id = page["messages"][0].get("metadata", {}).get("event_payload", {}).get("session")
    row = await db.read(sessions.get, str(session_id))
    if row and row.channel == channel:
        return row
    return None


async def start_from_message(
    slack: Slack, event: Json, wish: StartIntent, *, show_refusal: bool, joins_at: str | None = None, key: str = ""
) -> SessionRow | None:
    """Start the session that a message asks for. Returns None if that is refused, or the message is deleted meanwhile.

    What was said before `joins_at`, by default the message's own time, is read as the discussion so far. A message that
    an earlier session has had needs a `key` other than its own.
    """
    channel = event["channel"]
    ts = event["ts"]
    services = slack.services
    deletion_key = build_deletion_key(channel, event)
    try:
        wanted = NewSession(
            key=key or build_message_key(channel, event),
            agent=wish.kind,
            owner=await require_may_start(slack, event["user"], channel),
            channel=channel,
            thread=event.get("thread_ts") or ts,
            first_ts=joins_at or ts,
            attachments=[parse_attachment(file) for file in list_message_files(event)],
        )
        wanted = add_repo_and_goal(wanted, wish.text) if wish.by_command else replace(wanted, goal=wish.text)
        if await services.db.read(inbox.is_dismissed, deletion_key):
            return None
        row, is_new = await start_session(services, wanted)
    except Problem as problem:
        await slack.services.db.write(inbox.dismiss, build_message_key(channel, event))
        if show_refusal:
            slack.run_in_background(
                slack.post_private_note(channel, event.get("thread_ts"), event["user"], str(problem))
            )
        return None
    # A deletion that was handled just before the session was stored has found no session to tell.
    if is_new and await services.db.read(inbox.is_dismissed, deletion_key):
        await delete_session(services.db, services.checkouts, row.id)
        return None
    return row
