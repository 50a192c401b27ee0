"""Telling people that a session cannot be shown: only some may post in its channel, or the channel is shared."""

import logging

from bot.slack.client import Client, SlackRefused
from bot.slack.directory import explain_barred_channel
from storage.sessions import SessionRow

log = logging.getLogger(__name__)

NOT_ALLOWED = (
    "I am not allowed to post in <#{channel}>, so your session there cannot be shown. "
    "Ask the channel's manager to let Codeplot post and reply in threads, or start in another channel."
)


async def notify_owner(client: Client, row: SessionRow) -> None:
    """Let a session's owner know that the bot may not post: by private note or, failing that, direct message."""
    text = NOT_ALLOWED.format(channel=row.channel)
    try:
        await client.call("chat.postEphemeral", channel=row.channel, user=row.owner, text=text)
    except SlackRefused:
        try:
            await client.call("chat.postMessage", channel=row.owner, text=text)
        except SlackRefused as refusal:
            log.warning("The owner could not be told that posting is not allowed: %s", refusal)


async def announce_held_posts(client: Client, channel: str, thread: str | None) -> None:
    """Say, in a channel that has been shared or in one of its threads, that nothing more is posted there."""
    text = f"I am holding back what I would post here, and nothing is lost. {explain_barred_channel(channel)}"
    await client.call("chat.postMessage", channel=channel, thread_ts=thread, text=text)
