"""Telling a person that their session cannot be shown, in a channel where only some may post."""

import logging

from bot.slack.client import Client, SlackRefused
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
