"""Who people are, and where a session may be held."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from async_lru import alru_cache
from cachetools import LRUCache, TTLCache

from bot.errors import Problem
from bot.slack.client import Client, SlackRefused, Throttled, Unreachable
from bot.wording import clip_to_line
from storage.values import Json, Person

CACHE_SECONDS = 60
"""Someone who is made a guest loses a member's rights within this time."""
INVITE_ME = (
    "I am not in this conversation. Type /invite @Codeplot here and try again, or send me a direct message instead."
)


class _Sharing(NamedTuple):
    """Whether a channel was shared with another organisation, and when Slack said so, on the monotonic clock."""

    is_shared: bool
    seen_at: float


def explain_barred_channel(channel: str) -> str:
    """Say why no session is shown in a shared channel, and how to allow it."""
    return (
        "This channel is shared with another organisation, and a session shows code. "
        f"To allow that here, ask whoever runs Codeplot to add {channel} to CODEPLOT_SHARED_CHANNELS."
    )


class Directory:
    """Looks up people and channels in Slack, and remembers the answers for a minute."""

    def __init__(self, client: Client, me: Json, admins: Sequence[str], shared_channels: Sequence[str]) -> None:
        self._client = client
        self._me = me
        self._admins = admins
        self._shared_channels = shared_channels
        self._cached_person = alru_cache(maxsize=5_000, ttl=CACHE_SECONDS)(self._fetch_person)
        self._humans: set[str] = set()
        self._is_open: TTLCache[str, bool] = TTLCache(5_000, CACHE_SECONDS)
        self._sharing: LRUCache[str, _Sharing] = LRUCache(10_000)

    async def find_person(self, user: str) -> Person:
        """Look up a person. Raises while Slack cannot say, since nobody may be taken for a member on a guess."""
        return await self._cached_person(user)

    async def is_bot(self, user: str) -> bool:
        """Whether a user is a bot or an app. True also for a user whom Slack does not show."""
        await self.find_person(user)
        return user not in self._humans

    async def require_member(self, user: str, action: str) -> Person:
        """Return the person, or raise Problem for a guest. `action` completes "they cannot …"."""
        person = await self.find_person(user)
        if person.guest:
            raise Problem(
                f"Guests and people from other organisations cannot {action}. Ask a member of this workspace."
            )
        return person

    async def require_channel(self, channel: str) -> None:
        """Raise Problem unless the bot can post in the channel and the operator allows it."""
        try:
            info = await self._fetch_channel(channel)
        except SlackRefused as refusal:
            if refusal.error in ("channel_not_found", "not_in_channel"):
                raise Problem(INVITE_ME) from None
            raise
        if not info.get("is_member", info.get("is_im") or info.get("is_mpim")):
            raise Problem(INVITE_ME)
        if await self.is_barred(channel):
            raise Problem(explain_barred_channel(channel))

    async def is_barred(self, channel: str) -> bool:
        """Whether a channel is shared with another organisation, and the operator has not allowed that.

        While Slack cannot say, its last answer stands. With none, this raises Unreachable or Throttled.
        """
        if channel in self._shared_channels:
            return False
        known = self._sharing.get(channel)
        if known and time.monotonic() - known.seen_at < CACHE_SECONDS:
            return known.is_shared
        try:
            return _is_shared(await self._fetch_channel(channel, wait_if_throttled=not known))
        except (SlackRefused, Unreachable, Throttled) as failure:
            if known:
                return known.is_shared
            if not isinstance(failure, SlackRefused):
                raise
            if failure.error in ("channel_not_found", "not_in_channel"):
                return False  # Slack refuses a post there too, and that is dealt with where it happens.
            raise Unreachable(str(failure)) from None

    async def has_access(self, user: str, channel: str) -> bool:
        """Whether a user has access to a channel. Only a private channel's members are checked."""
        try:
            if channel not in self._is_open:
                await self._fetch_channel(channel)
            if self._is_open.get(channel):
                return True
            return user in [
                member async for member in self._client.list_items("conversations.members", "members", channel=channel)
            ]
        except SlackRefused as refusal:
            if refusal.error in ("channel_not_found", "not_in_channel"):
                return False
            raise Unreachable(str(refusal)) from None

    async def list_quotable_channels(self, channel: str) -> set[str]:
        """List the channels whose threads may be quoted here: the public ones, or none in a shared channel."""
        try:
            info = await self._fetch_channel(channel)
            if _is_shared(info):
                return set()
            listed = self._client.list_items("users.conversations", "channels", types="public_channel")
            return {public["id"] async for public in listed}
        except (SlackRefused, Unreachable):
            return set()

    async def _fetch_channel(self, channel: str, *, wait_if_throttled: bool = True) -> Json:
        """Fetch a channel's details. Remember whether it is shared, and whether only its members have access."""
        info: Json = (
            await self._client.call("conversations.info", wait_if_throttled=wait_if_throttled, channel=channel)
        )["channel"]
        self._sharing[channel] = _Sharing(_is_shared(info), time.monotonic())
        # Nobody leaves a direct message.
        self._is_open[channel] = bool(info.get("is_im") or not info.get("is_private"))
        return info

    async def _fetch_person(self, user: str) -> Person:
        try:
            info = (await self._client.call("users.info", user=user))["user"]
        except SlackRefused as refusal:
            if refusal.error in ("user_not_found", "user_not_visible"):
                return Person(id=user, name="Someone outside the workspace", guest=True)
            raise Unreachable(str(refusal)) from None
        if not (info.get("is_bot") or info.get("is_app_user")):
            self._humans.add(user)
        profile = info.get("profile", {})
        enterprise = self._me.get("enterprise_id")
        name = profile.get("display_name") or profile.get("real_name") or info.get("real_name") or info.get("name")
        same_organisation = enterprise and info.get("enterprise_user", {}).get("enterprise_id") == enterprise
        outsider = info.get("team_id") != self._me["team_id"] and not same_organisation
        limits = ("is_restricted", "is_ultra_restricted", "is_stranger", "is_bot", "deleted")
        guest = outsider or any(info.get(flag) for flag in limits)
        admin = not guest and bool(info.get("is_admin") or info.get("is_owner") or user in self._admins)
        return Person(id=user, name=clip_to_line(name or user, 80), guest=guest, admin=admin)


def _is_shared(channel: Json) -> bool:
    """Whether another organisation is in a channel, or has been invited to it."""
    return bool(channel.get("is_ext_shared") or channel.get("is_pending_ext_shared"))
