"""Places in Slack that are still to be read after a gap in listening."""

import math
import time
from collections.abc import Awaitable, Callable, Iterable

FIRST = 20
"""After a new gap, so many of the most pressing places go before those that are left from the last."""


class Backlog:
    def __init__(self, listing: Callable[[], Awaitable[list[str]]], read: Callable[[str], Awaitable[None]]) -> None:
        self._listing, self._read = listing, read
        self._listed_at = -math.inf
        self._left: dict[str, None] = {}

    def put_first(self, places: Iterable[str]) -> None:
        self._left = dict.fromkeys([*places, *self._left])

    async def read_next(self, gap_at: float) -> bool:
        """False once all has been read since the gap, which is a time on the monotonic clock."""
        if gap_at > self._listed_at:
            began_at, places = time.monotonic(), await self._listing()
            self._listed_at, self._left = began_at, dict.fromkeys([*places[:FIRST], *self._left, *places])
        if (place := next(iter(self._left), None)) is None:
            return False
        try:
            await self._read(place)
        except Exception:
            self._left[place] = self._left.pop(place)  # To the back, so that it holds up no other.
            raise
        del self._left[place]
        return True
