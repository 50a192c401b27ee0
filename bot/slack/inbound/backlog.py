"""The threads or channels that are still to be read after a gap in the connection to Slack."""

import math
import time
from collections.abc import Awaitable, Callable, Iterable

URGENT_PLACES = 20
"""After a new gap, so many of the most pressing places go before those that are left from the last."""


class Backlog:
    """A queue of places to read, which is filled again after each gap."""

    def __init__(
        self, list_places: Callable[[], Awaitable[list[str]]], read_place: Callable[[str], Awaitable[None]]
    ) -> None:
        self._list_places = list_places
        self._read_place = read_place
        self._listed_at = -math.inf
        self._unread: dict[str, None] = {}
        """Used as a set that keeps its order."""

    def move_to_front(self, places: Iterable[str]) -> None:
        self._unread = dict.fromkeys([*places, *self._unread])

    async def read_next(self, gap_at: float) -> bool:
        """Read the next place. Returns False once all have been read since `gap_at`, a time on the monotonic clock."""
        if gap_at > self._listed_at:
            began_at = time.monotonic()
            places = await self._list_places()
            self._listed_at = began_at
            self._unread = dict.fromkeys([*places[:URGENT_PLACES], *self._unread, *places])
        if (place := next(iter(self._unread), None)) is None:
            return False
        try:
            await self._read_place(place)
        except Exception:
            self._unread[place] = self._unread.pop(place)  # To the back, so that it holds up no other.
            raise
        del self._unread[place]
        return True
