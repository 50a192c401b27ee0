"""What happens to a message, an edit or its deletion, and to a channel: a new id, or the bot's return."""

from bot.sessions.delivery import deliver_to_inbox
from bot.sessions.start.create import derive_session_id
from bot.slack.front_end import Slack
from bot.slack.inbound import remembering, replies
from bot.slack.text import read_message_text
from storage import inbox, memory, sessions
from storage.channel_ids import move_channel
from storage.database import Connection
from storage.sessions import SessionRow
from storage.values import Json

RETURN_EVENTS = ("member_joined_channel", "channel_unarchive", "group_unarchive")


async def handle_message_event(slack: Slack, event: Json) -> None:
    """Handle an event of the type `message`: a new message, an edit or a deletion."""
    subtype = event.get("subtype")
    after = event.get("message") or {}
    if subtype not in ("message_changed", "message_deleted"):
        await replies.handle_new_message(slack, event)
        return
    before = {**(event.get("previous_message") or {}), "channel": event["channel"]}
    if not replies.may_be_from_person(slack, before):
        return
    # A deleted message that has replies leaves a tombstone.
    if subtype == "message_deleted" or after.get("subtype") == "tombstone":
        await _handle_deletion(slack, event, before)
    elif after.get("text") != before.get("text"):  # A link's preview changes only the attachments.
        await _handle_edit(slack, event, before, {**after, "channel": event["channel"]})


async def handle_return_to_channel(slack: Slack, event: Json) -> None:
    """Catch up with a channel that the bot is back in. Slack sends nothing of what was said while it was out."""
    if event["type"] == "member_joined_channel" and event.get("user") != slack.bot_user:
        return
    await _catch_up_with_channel(slack, event["channel"])


async def handle_new_channel_id(slack: Slack, event: Json) -> None:
    """Move all that is stored for a channel to its new id, and post what could not be posted under the old one."""
    channel = event["new_channel_id"]
    await slack.services.db.write(move_channel, event["old_channel_id"], channel)
    await _catch_up_with_channel(slack, channel)


async def _catch_up_with_channel(slack: Slack, channel: str) -> None:
    slack.sessions_to_catch_up.update(await slack.services.db.read(sessions.list_live_in, slack.name, channel))
    await slack.thread_updater.resume_channel(channel)


async def _handle_edit(slack: Slack, event: Json, before: Json, after: Json) -> None:
    """Pass an edit to the thread's session. One that turns a message to the bot is answered as if it was sent so."""
    row = await _find_session_of_message(slack, after)
    written = await slack.attribute_to_person(after)
    if written is None:
        return
    direct = event.get("channel_type") == "im"
    if replies.parse_fact_to_remember(slack, before, direct=direct):
        await remembering.follow_edit(slack, after, replies.parse_fact_to_remember(slack, after, direct=direct))
    if row is None and await replies.remember_if_asked(slack, written, direct=direct):
        return
    mention = f"<@{slack.bot_user}>"
    adds_mention = mention in read_message_text(after) and mention not in read_message_text(before)
    key = f"edit:{event['channel']}:{after['ts']}:{event['ts']}"
    wish = replies.parse_start_intent(slack, after, direct=direct)
    is_new_wish = not replies.parse_start_intent(slack, before, direct=direct)
    # With others' messages around it, a session joins as of the edit, and reads them all first.
    joins_at = event["ts"] if after.get("thread_ts") else None
    if row is None:
        if wish and is_new_wish:
            await replies.start_from_message(slack, written, wish, show_refusal=True, joins_at=joins_at)
        elif adds_mention and not wish:
            replies.explain_how_to_start(slack, written)
    elif wish and adds_mention and joins_at and replies.is_start_of_new_session(slack, row, after):
        await replies.start_from_message(slack, written, wish, show_refusal=True, joins_at=joins_at, key=key)
    elif (typed := replies.strip_bot_mention(slack, after).text) or adds_mention:
        as_sent = None
        if adds_mention:
            as_sent = await replies.build_reply_item(slack, row, written, written_at=event["ts"])
        text = slack.services.redactor.redact_typed(typed)
        # An edit with no text stands for a deletion.
        edit = inbox.Edit(
            user=before["user"], ts=after["ts"], text=text or "@Codeplot", had_secret=text != typed, as_sent=as_sent
        )
        await deliver_to_inbox(slack.services, row.id, key, edit)


async def _handle_deletion(slack: Slack, event: Json, message: Json) -> None:
    """Drop a deleted message if it is still unread, and pass its deletion to the thread's session."""
    channel = event["channel"]
    row = await _find_session_of_message(slack, message)
    if not (row or event.get("channel_type") == "im" or f"<@{slack.bot_user}>" in read_message_text(message)):
        return
    deletion_key = replies.build_deletion_key(channel, message)
    await slack.services.db.write(_drop_unread_message, replies.build_message_key(channel, message), deletion_key)
    await slack.services.db.write(memory.forget_said, channel, message["ts"])
    if fact := replies.parse_fact_to_remember(slack, message, direct=event.get("channel_type") == "im"):
        await remembering.erase_fact_from_sessions(slack, message, fact, deletion_key)
    deletion = inbox.Edit(user=message["user"], ts=message["ts"], text="")
    thread = message.get("thread_ts") or message["ts"]
    # An earlier session of the thread may have taken the message, and a later one may have read it as discussion.
    for session_id in await slack.services.db.read(sessions.list_ids_in_thread, channel, thread):
        await deliver_to_inbox(slack.services, session_id, f"{deletion_key}:{session_id}", deletion)


def _drop_unread_message(db: Connection, key: str, deletion_key: str) -> None:
    """Drop a message that is still unread, and with it a session that it was to start."""
    inbox.dismiss(db, deletion_key)
    if inbox.drop(db, key) == derive_session_id(key):
        sessions.delete(db, derive_session_id(key))


async def _find_session_of_message(slack: Slack, message: Json) -> SessionRow | None:
    thread = message.get("thread_ts") or message["ts"]
    return await slack.services.db.read(sessions.find_in_thread, message["channel"], thread)
