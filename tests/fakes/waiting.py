"""Waiting on conditions, so that no test sleeps."""

import asyncio
import inspect
import time

PATIENCE = 30.0


class Changes:
    """Wakes whoever waits for one thing, such as a thread, when that thing changes."""

    def __init__(self):
        self._waiters = set()

    def notify(self):
        for waiter in self._waiters:
            waiter.set()

    async def until(self, condition, explain, timeout=PATIENCE):
        """Return the first true value of condition(), or fail with explain()."""
        __tracebackhide__ = True
        changed = asyncio.Event()
        self._waiters.add(changed)
        try:
            async with asyncio.timeout(timeout):
                while not (found := condition()):
                    await changed.wait()
                    changed.clear()
                return found
        except TimeoutError:
            raise AssertionError(f"After {timeout:g} s: {explain()}") from None
        finally:
            self._waiters.discard(changed)


class Gate:
    """Holds a fake at a chosen point until the test releases it."""

    def __init__(self):
        self._reached = asyncio.Event()
        self._released = asyncio.Event()
        self.abandoned = False  # The client hung up while it was held.

    async def reached(self, timeout=PATIENCE):
        try:
            await asyncio.wait_for(self._reached.wait(), timeout)
        except TimeoutError:
            raise AssertionError(f"Nothing reached the gate in {timeout:g} s") from None

    def release(self):
        self._released.set()

    async def hold(self):
        self._reached.set()
        try:
            await self._released.wait()
        except asyncio.CancelledError:
            self.abandoned = True
            raise


async def eventually(condition, timeout=PATIENCE, message=None):
    """Poll a plain or async function until it gives a true value, and return that value."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while True:
        found = condition()
        if inspect.isawaitable(found):
            found = await found
        if found:
            return found
        if time.monotonic() > deadline:
            raise AssertionError(f"After {timeout:g} s, still {found!r}: {message or condition}")
        await asyncio.sleep(0.02)
