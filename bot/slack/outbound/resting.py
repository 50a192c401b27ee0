"""When a session that has only edits to make is passed over: while there is no allowance, and during a rush."""

import time
from collections import deque

from cachetools import LRUCache

from bot.slack.outbound.thread import Thread
from storage.sessions import SessionRow

RUSH = 40
RUSH_WITHIN = 1.5
"""So many appends within so many seconds are more than Slack would let anyone show by edits."""
LONGEST_PUT_OFF = 5


class Rest:
    def __init__(self) -> None:
        self._appends: deque[float] = deque(maxlen=RUSH)
        self._resting: LRUCache[tuple[str, float], tuple[int, float]] = LRUCache(10_000)

    def count_append(self) -> None:
        self._appends.append(time.monotonic())

    def in_rush(self) -> bool:
        return len(self._appends) == RUSH and time.monotonic() - self._appends[0] < RUSH_WITHIN

    def for_rush(self, row: SessionRow) -> float:
        """Seconds for which the session's edits make way for other sessions' turns and questions."""
        return RUSH_WITHIN if self.in_rush() and 0 <= time.time() - row.updated_at < LONGEST_PUT_OFF else 0

    def begin(self, row: SessionRow, seq: int, seconds: float) -> None:
        """Up to this event, the session has only edits left."""
        self._resting[row.identity] = seq, time.monotonic() + seconds

    def left(self, row: SessionRow, thread: Thread | None) -> float:
        """Seconds until the session is worth looking at."""
        seq, due = self._resting.get(row.identity, (0, 0))
        if seq == row.seq:
            return max(due - time.monotonic(), self.for_rush(row))
        only_edits = thread and thread.seq >= row.seq and thread.last_born <= max(seq, row.published)
        return self.for_rush(row) if only_edits else 0
