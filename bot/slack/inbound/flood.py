"""Slack wants each ack within three seconds, so in a flood of events, storing them goes before working on them."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

FLOOD = 32
"""So many events that wait for their acks at once."""
LONGEST_WAIT = 10
"""Seconds, so that a flood that does not end slows the work and never stops it."""


class Flood:
    def __init__(self) -> None:
        self._unacknowledged = 0
        self._over = asyncio.Event()
        self._over.set()

    @contextmanager
    def counting(self) -> Iterator[None]:
        """Counts an event for as long as it is being stored."""
        self._unacknowledged += 1
        if self._unacknowledged >= FLOOD:
            self._over.clear()
        try:
            yield
        finally:
            self._unacknowledged -= 1
            if self._unacknowledged < FLOOD // 2:
                self._over.set()

    async def make_way(self) -> None:
        """Returns at once unless there is a flood."""
        if not self._over.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._over.wait(), LONGEST_WAIT)
