"""What a server holds while it waits, and whether that grows."""

import time
from statistics import median
from types import SimpleNamespace

from benchmarks import seeding
from benchmarks.figure import Figure
from benchmarks.rig import Rig, Side, at_most
from bot.schedule import Clock

TURNS_A_THREAD = 10


async def idle(rig: Rig) -> list[Figure]:
    """Memory at rest, and the time to start."""
    ours, floor = await rig.codeplot(CODEPLOT_REPO=rig.shop()), await rig.floor()
    starts = {ours: [], floor: []}
    for side in [ours, floor] * 3:
        await side.server.kill()
        starts[side].append(await side.start())
    for side in starts:
        await side.turn(await side.open_thread())
        await side.settle()
    return [
        Figure("Idle memory after a turn, against the floor", ours.megabytes, "MB", floor.megabytes, 1.75),
        Figure("Time to start, against the floor", median(starts[ours]), "s", median(starts[floor])),
    ]


async def growth(rig: Rig) -> list[Figure]:
    """Memory after 10,000 turns against after 1,000."""
    ours = await rig.codeplot()

    async def interview() -> None:
        thread = await ours.open_thread()
        for _ in range(TURNS_A_THREAD - 1):
            await ours.turn(thread)

    async def after(turns: int) -> float:
        await at_most(20, [interview] * (turns // TURNS_A_THREAD))
        await ours.settle()
        return ours.megabytes

    early = await after(1_000)
    return [Figure("Memory after 10,000 turns against 1,000", await after(9_000), "MB", early, 1.1)]


async def waiting(rig: Rig) -> list[Figure]:
    """What 10,000 waiting sessions cost in memory, and on each tick."""
    none, some, many = [await _with_waiting(rig, count) for count in (0, 1_000, 10_000)]
    for side in (none, many):
        await side.start()
        await side.turn(await side.open_thread())
        await side.settle()
    memory = Figure("Idle memory, 10,000 waiting sessions against none", many.megabytes, "MB", none.megabytes, 1.1)
    for side in (none, many):
        await side.server.stop()

    ticks = {}
    for side in (some, many):
        services = await rig.stack.enter_async_context(seeding.services_of(side))
        services.front_end = SimpleNamespace(name="slack")
        ticks[Clock(services)] = []
    for clock, samples in [*ticks.items()] * 200:
        began = time.perf_counter()
        await clock.tick()
        await clock.sweep()
        samples.append((time.perf_counter() - began) * 1000)
    small, large = map(median, ticks.values())
    return [memory, Figure("A tick and a sweep, 10,000 waiting against 1,000", large, "ms", small, 2)]


async def _with_waiting(rig: Rig, count: int) -> Side:
    # Paced, because a server that starts reads each live thread for what it missed.
    side = await rig.codeplot(CODEPLOT_SLACK_PACE=1)
    original = await seeding.template(side)
    async with seeding.services_of(side) as services:
        await services.db.write(seeding.copy, original, [[]] * count)
        await services.db.write(seeding.analyze)
    return side
