"""How long one person waits."""

import asyncio
import time
from statistics import median

from benchmarks.figure import Figure
from benchmarks.rig import Rig
from tests.fakes.model import text
from tests.harness import eventually

THREADS, TURNS = 15, 7
SAMPLES = 15


async def reply(rig: Rig) -> list[Figure]:
    """From a reply to the next question, with an instant model."""
    ours, floor = await rig.codeplot(CODEPLOT_REPO=rig.shop()), await rig.floor()
    samples = {ours: [], floor: []}
    for _ in range(THREADS):
        threads = {side: await side.open_thread() for side in samples}
        for _ in range(TURNS):
            for side, thread in threads.items():
                await asyncio.sleep(0.05)
                samples[side].append(await side.turn(thread) * 1000)
    return [
        Figure(
            "Reply to next question, median, against the floor",
            median(samples[ours]),
            "ms",
            median(samples[floor]),
            4.5 if rig.on_postgres else 2.5,
        )
    ]


async def reaction(rig: Rig) -> list[Figure]:
    """From a click to the model's next request, and from the model's first text to Slack."""
    ours = await rig.codeplot(CODEPLOT_REPO=rig.shop())
    slack, asked_at, clicks, texts = ours.slack, [], [], []
    slack.recording = True

    def write(_):
        asked_at.append(time.monotonic())
        return text("Product pages change rarely, so they can be kept. " * 4, chunk_delay=0.03)

    for thread in await ours.open_threads(SAMPLES):
        await ours.settle()
        ours.model.script(write)
        slack.calls.clear()
        clicked_at = time.monotonic()
        await slack.ana.click(thread.messages[-1], "1 ")
        (first, *_) = await eventually(lambda: slack.calls_to("chat.startStream"))
        clicks.append((asked_at[-1] - clicked_at) * 1000)
        texts.append((first.at - asked_at[-1]) * 1000)
        await thread.card_says("Waiting for a reply")
    return [
        Figure("Model's first text to Slack, median", median(texts), "ms", at_most=100),
        Figure("Click to resumed work, median", median(clicks), "ms", at_most=2000),
    ]
