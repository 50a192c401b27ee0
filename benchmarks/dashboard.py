"""The dashboard, as the archive grows, and what making it does to everyone else."""

import asyncio
import time
from statistics import mean, median
from typing import NamedTuple

from benchmarks import seeding
from benchmarks.figure import Figure
from benchmarks.rig import PATIENCE, Rig, Side
from benchmarks.strain import IDLE_TURNS, take_turn
from tests.busy_team import record_team

RUNS = 3
DAYS = 700


class Made(NamedTuple):
    seconds: float
    kilobytes: float
    turn_seconds: float
    """The mean of other people's turns meanwhile."""


async def dashboard(rig: Rig) -> list[Figure]:
    """The dashboard on 100,000 sessions against 10,000, and an unrelated turn while it is made."""
    small_side = await _with_sessions(rig, 10_000)
    large_side = await _with_sessions(rig, 100_000)
    small_threads = await small_side.open_threads(10)
    large_threads = await large_side.open_threads(10)
    await large_side.settle()
    idle = mean([await take_turn(large_side, large_threads[number % 10]) for number in range(IDLE_TURNS)])
    small = []
    large = []
    for _ in range(RUNS):
        small.append(await _make(small_side, small_threads))
        large.append(await _make(large_side, large_threads))
    few = Made(*map(median, zip(*small, strict=True)))
    many = Made(*map(median, zip(*large, strict=True)))
    return [
        Figure("The dashboard on 100,000 sessions, against 10,000", many.seconds, "s", few.seconds, 12),
        Figure("Its file, 100,000 against 10,000", many.kilobytes, "kB", few.kilobytes, 1.5),
        Figure("The mean turn while it is made, against idle", many.turn_seconds * 1000, "ms", idle * 1000, 3),
    ]


async def _make(side: Side, threads: list) -> Made:
    """Ask for the dashboard, and take turns in other threads until it has come."""
    asker = side.slack.ben
    sent = len(asker.dm.messages)
    began = time.perf_counter()
    await asker.command("stats")
    turns = []
    while len(asker.dm.messages) == sent:
        assert time.perf_counter() - began < PATIENCE, "The dashboard never came."
        turns.append(await take_turn(side, threads[len(turns) % len(threads)]))
    seconds = time.perf_counter() - began
    (file,) = asker.dm.messages[-1].files
    page = side.slack.files[file["id"]].text
    assert "acme/payments" in page, "The dashboard has not counted the archive."
    await asyncio.sleep(0.2)
    return Made(seconds, len(page.encode()) / 1000, mean(turns))


async def _with_sessions(rig: Rig, count: int) -> Side:
    side = await rig.codeplot(start=False)
    async with seeding.services_of(side) as services:
        await services.db.write(record_team, count, DAYS, side.slack.general.id)
        await services.db.write(seeding.analyze)
    await side.start()
    return side
