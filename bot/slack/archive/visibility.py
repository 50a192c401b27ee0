"""Whose sessions a person may see. Nothing is cached: people leave channels, and channels are made private."""

import asyncio

from bot.errors import Problem
from bot.slack.client import SlackRefused
from bot.slack.front_end import SESSION_GONE_TEXT, Slack
from storage import sessions
from storage.sessions import SessionRow


async def list_visible_channels(slack: Slack, user: str) -> set[str]:
    """List the channels whose sessions a user may see: their own and, unless they are a guest, the public ones."""
    return set(await name_visible_channels(slack, user))


async def name_visible_channels(slack: Slack, user: str) -> dict[str, str]:
    """Find the name of each channel that `list_visible_channels` lists, by its id. A direct message has none."""
    own, public = await asyncio.gather(list_own_channels(slack, user), _list_public_channels(slack, user))
    return own | public


async def may_see_channel(slack: Slack, user: str, channel: str) -> bool:
    return channel in await list_own_channels(slack, user) or channel in await _list_public_channels(slack, user)


async def require_visible_session(slack: Slack, user: str, session_id: str) -> SessionRow:
    """Return a session's row, or raise Problem. One that the user may not see looks like one that is missing."""
    row = await slack.services.db.read(sessions.get, session_id)
    # Slack is asked even for a missing session, so that the time taken does not give away which it is.
    is_visible = await may_see_channel(slack, user, row.channel if row else "")
    if not is_visible or row is None or row.parent_id:
        raise Problem(SESSION_GONE_TEXT)
    return row


async def list_own_channels(slack: Slack, user: str) -> dict[str, str]:
    """List a user's channels, as names by id. Of private ones and DMs, Slack lists those that the bot is in too."""
    try:
        return await _list_channels(slack, user=user, types="public_channel,private_channel,mpim,im")
    except SlackRefused as refusal:
        if refusal.error not in ("user_not_found", "user_not_visible"):
            raise
        return {}


async def _list_public_channels(slack: Slack, user: str) -> dict[str, str]:
    if (await slack.look_up_person(user)).guest:
        return {}
    return await _list_channels(slack, types="public_channel")


async def _list_channels(slack: Slack, **which: str) -> dict[str, str]:
    listed = slack.client.list_items("users.conversations", "channels", **which)
    return {channel["id"]: channel.get("name", "") async for channel in listed}
