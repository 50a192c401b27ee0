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
    most = 2.5 if rig.on_postgres else 2
    return [
        Figure("200 at once: the slowest, against the floor", median(slowest[ours]), "s", median(slowest[floor]), most),
        Figure("200 at once: the latest ack", max(ours.acks), "s", at_most=3),
    ]


async def flood(rig: Rig) -> list[Figure]:
    """The acks of 1,000 events at once, with an instant model, whose turns compete with them."""
    ours = await rig.codeplot()
    await _slowest(ours, await _open_threads(ours, 1000))
    return [Figure("1,000 at once: the latest ack", max(ours.acks), "s", at_most=3)]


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
