"""What happens to a message after it is sent, an edit or its deletion, and the bot's return to a channel."""

from bot.sessions.start.create import deliver, session_id_for
from bot.slack.front_end import Slack
from bot.slack.inbound import replies
from bot.slack.text import words_of
from storage import inbox, sessions
from storage.database import Connection
from storage.sessions import SessionRow
from storage.values import Json

RETURNS = ("member_joined_channel", "channel_unarchive", "group_unarchive")


async def on_message(slack: Slack, event: Json) -> None:
    """Any event of the type `message`."""
    subtype, now = event.get("subtype"), event.get("message") or {}
    if subtype not in ("message_changed", "message_deleted"):
        await replies.on_message(slack, event)
        return
    before = {**(event.get("previous_message") or {}), "channel": event["channel"]}
    if not replies.is_turn(slack, before):
        return
    # A deleted message that has replies leaves a tombstone.
    if subtype == "message_deleted" or now.get("subtype") == "tombstone":
        await _on_deletion(slack, event, before)
    elif now.get("text") != before.get("text"):  # A link's preview changes only the attachments.
        await _on_edit(slack, event, before, {**now, "channel": event["channel"]})


async def on_return(slack: Slack, event: Json) -> None:
    """Slack sends nothing of what was said while the bot was out of a channel, so its threads are read again."""
    if event["type"] == "member_joined_channel" and event.get("user") != slack.bot_user:
        return
    slack.unheard.update(await slack.services.db.read(sessions.live_in, slack.name, event["channel"]))
    await slack.publisher.let_back_in(event["channel"])


async def _on_edit(slack: Slack, event: Json, before: Json, now: Json) -> None:
    row, direct = await _session_around(slack, now), event.get("channel_type") == "im"
    wish = replies.wish_in(slack, now, direct=direct)
    is_new_wish = wish and not replies.wish_in(slack, before, direct=direct)
    if wish and is_new_wish and row is None:
        if written := await slack.as_written(now):
            # With others' messages around it, the session joins as of the edit, and reads them all first.
            joins_at = event["ts"] if now.get("thread_ts") else None
            await replies.start_wished(slack, written, wish, tell_refusal=True, joins_at=joins_at)
    elif row and (typed := replies.words_to_the_bot(slack, now)[0]):
        text = slack.services.redactor.redact_typed(typed)
        edit = inbox.Edit(user=before["user"], ts=now["ts"], text=text, had_secret=text != typed)
        await deliver(slack.services, row.id, f"edit:{row.channel}:{now['ts']}:{event['ts']}", edit)


async def _on_deletion(slack: Slack, event: Json, message: Json) -> None:
    channel, row = event["channel"], await _session_around(slack, message)
    if not (row or event.get("channel_type") == "im" or f"<@{slack.bot_user}>" in words_of(message)):
        return
    gone = replies.deletion_key(channel, message)
    await slack.services.db.write(_forget, replies.key_of(channel, message), gone)
    if row:
        await deliver(slack.services, row.id, gone, inbox.Edit(user=message["user"], ts=message["ts"], text=""))


def _forget(db: Connection, key: str, deletion_key: str) -> None:
    """Drop a message that is still unread, and with it a session that it was to start."""
    inbox.dismiss(db, deletion_key)
    if inbox.drop(db, key) == session_id_for(key):
        sessions.delete(db, session_id_for(key))


async def _session_around(slack: Slack, message: Json) -> SessionRow | None:
    thread = message.get("thread_ts") or message["ts"]
    return await slack.services.db.read(sessions.in_thread, message["channel"], thread)
