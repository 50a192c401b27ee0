"""Staying within Slack's rate limits, and honouring Retry-After when Slack says otherwise."""

import time
from typing import NamedTuple

from cachetools import LRUCache


class Rate(NamedTuple):
    calls_a_minute: int
    burst: int
    """How many calls may come at once."""


# Posts are counted for each channel, the rest for the workspace.
RATES = {
    "chat.postMessage": Rate(60, 4),
    "chat.startStream": Rate(16, 3),
    "chat.stopStream": Rate(16, 3),
    "chat.update": Rate(40, 10),
    "chat.delete": Rate(40, 10),
    "conversations.replies": Rate(40, 10),
    "conversations.history": Rate(40, 10),
    "chat.appendStream": Rate(80, 15),
    "chat.postEphemeral": Rate(80, 15),
    "assistant.threads.setStatus": Rate(300, 30),
}
"""Other methods answer a person who is waiting, so they are tried at once."""

EDITS_SPARED_BY_PROGRESS = 5
EDITS_SPARED_BY_STREAMS = 6
"""How many of a burst of edits a progress message or a new stream must leave unused.

The edits that show answers may use them all. A stream counts because it ends in an edit.
"""


class Pacer:
    """Spaces out calls with a leaky bucket for each method. `pace` scales the spacing, and 0 turns it off."""

    def __init__(self, pace: float) -> None:
        self._pace = pace
        self._drained_at: LRUCache[str, float] = LRUCache(10_000)
        """When each bucket will be empty again, on the monotonic clock."""
        self._blocked_until: dict[str, float] = {}

    def compute_delay(self, method: str, channel: str = "", *, leaving: int = 0) -> float:
        """Compute the seconds until a call can be made while `leaving` so many calls for more important ones."""
        due = 0.0
        if method in RATES:
            spare_calls = RATES[method].burst - 1 - leaving
            due = self._drained_at.get(_build_bucket_key(method, channel), 0) - spare_calls * self._compute_spacing(
                method
            )
        return max(0, max(due, self._blocked_until.get(method, 0)) - time.monotonic())

    @property
    def is_low_on_edits(self) -> bool:
        return self.compute_delay("chat.update", leaving=EDITS_SPARED_BY_PROGRESS) > 0

    @property
    def has_room_for_stream(self) -> bool:
        waits = (
            self.compute_delay("chat.startStream"),
            self.compute_delay("chat.update", leaving=EDITS_SPARED_BY_STREAMS),
        )
        return not any(waits)

    def reserve_call(self, method: str, channel: str = "") -> float:
        """Take the next place in line for a method, and return the seconds until then."""
        delay = self.compute_delay(method, channel)
        key = _build_bucket_key(method, channel)
        if spacing := self._compute_spacing(method):
            self._drained_at[key] = max(self._drained_at.get(key, 0), time.monotonic() + delay) + spacing
        return delay

    def block_method(self, method: str, seconds: float) -> None:
        """Hold back every call of a method for so many seconds, as Retry-After asks."""
        self._blocked_until[method] = max(self._blocked_until.get(method, 0), time.monotonic() + seconds)

    def get_blocked_seconds(self, method: str) -> float:
        """Return the seconds that are left of a method's Retry-After."""
        return max(0, self._blocked_until.get(method, 0) - time.monotonic())

    def _compute_spacing(self, method: str) -> float:
        """Compute the seconds between two calls of a method at its steady rate. 0 for a method that is not paced."""
        if method not in RATES:
            return 0
        return 60 / RATES[method].calls_a_minute * self._pace


def _build_bucket_key(method: str, channel: str) -> str:
    if method == "chat.postMessage":
        return f"{method} {channel}"
    return method
