"""Many threads that answer in the same instant."""

import asyncio
from statistics import median

from benchmarks.figure import Figure
from benchmarks.rig import Rig, Side

ROUNDS = 3


async def burst(rig: Rig) -> list[Figure]:
    """200 threads at once, with a model that takes a second."""
    ours, floor = await rig.codeplot(), await rig.floor()
    threads = {side: await _open_threads(side, 200) for side in (ours, floor)}
    slowest = {ours: [], floor: []}
    for _ in range(ROUNDS):
        for side in slowest:
            side.think_for(1)
            slowest[side].append(await _slowest(side, threads[side]))
    return [
        Figure("200 at once: the slowest, against the floor", median(slowest[ours]), "s", median(slowest[floor]), 1.5),
        Figure("200 at once: the latest ack", max(ours.acks), "s", at_most=3),
    ]


async def crowd(rig: Rig) -> list[Figure]:
    """2,000 threads at once against 200, with an instant model, which hides no queueing."""
    few, many = await rig.codeplot(), await rig.codeplot()
    threads = {few: await _open_threads(few, 200), many: await _open_threads(many, 2000)}
    each = {few: [], many: []}
    for side in (few, few, many, few):
        each[side].append(await _slowest(side, threads[side]) / len(threads[side]) * 1000)
    return [
        Figure("Time for each turn, 2,000 threads against 200", median(each[many]), "ms", median(each[few]), 1.2),
        Figure("2,000 at once: the latest ack", max(many.acks), "s", at_most=3),
    ]


async def _open_threads(side: Side, count: int) -> list:
    threads = await side.open_threads(count)
    await side.settle()
    return threads


async def _slowest(side: Side, threads: list) -> float:
    loop = asyncio.get_running_loop()
    began = loop.time()
    await asyncio.gather(*map(side.turn, threads))
    took = loop.time() - began
    await side.settle()
    return took
