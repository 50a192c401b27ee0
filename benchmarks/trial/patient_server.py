"""Runs Codeplot with its long timers stretched, so that no time-out fires while a player of the relay thinks."""

import asyncio
import runpy
from typing import Any

LONG_SECONDS = 40
STRETCH = 1_000

_call_at = asyncio.BaseEventLoop.call_at


def call_at_stretched(loop: asyncio.BaseEventLoop, when: float, *arguments: Any, **options: Any) -> asyncio.TimerHandle:
    """Set a timer as the loop does, but put a long one off. Time-outs of asyncio and aiohttp all come here."""
    delay = when - loop.time()
    if delay > LONG_SECONDS:
        when += delay * STRETCH
    return _call_at(loop, when, *arguments, **options)


if __name__ == "__main__":
    asyncio.BaseEventLoop.call_at = call_at_stretched
    runpy.run_module("bot", run_name="__main__")
