"""Whether a session gets slower or dearer as it goes on."""

import asyncio
from statistics import median

from benchmarks import seeding
from benchmarks.figure import Figure
from benchmarks.rig import Rig
from storage import sessions

REMARK = "Prices change by the hour, and the stock changes faster still. " * 10
WINDOW = 32_000
"""Small enough that both sessions have been compressed, so that they differ in their logs and not their contexts."""
SAMPLES = 60
QUESTIONS = 30


async def history(rig: Rig) -> list[Figure]:
    """A turn at 10,000 events against one at 1,000."""
    ours = await rig.codeplot(CODEPLOT_CONTEXT_WINDOW=WINDOW)
    short, long = await ours.open_threads(2)
    ours.model.always(REMARK)
    ours.model.always("They talked about prices.", role="Summariser")
    async with seeding.services_of(ours) as services:
        for thread, events in [(short, 1_000), (long, 10_000)]:
            session_id = thread.card.metadata["event_payload"]["session"]
            while (await services.db.read(sessions.get, session_id)).seq < events:
                await ours.turn(thread, REMARK)
    warm, cold = {short: [], long: []}, {}
    for thread in [short, long] * SAMPLES:
        await asyncio.sleep(0.03)
        warm[thread].append(await ours.turn(thread, REMARK) * 1000)

    await ours.server.restart()
    await ours.open_thread()
    for thread in (short, long):
        await ours.settle()
        cold[thread] = await ours.turn(thread, REMARK) * 1000
    return [
        Figure("A turn at 10,000 events against 1,000", median(warm[long]), "ms", median(warm[short]), 1.5),
        Figure("The first such turn after a restart", cold[long], "ms", cold[short]),
    ]


async def cache(rig: Rig) -> list[Figure]:
    """The share of a long interview's input that can be read from the prompt cache."""
    ours = await rig.codeplot(strict=True, CODEPLOT_REPO=rig.shop())
    ours.model.recording = True
    thread = await ours.open_thread()
    for number in range(1, QUESTIONS):
        await ours.turn(thread, "1" if number % 3 else REMARK)
    requests = ours.model.requests
    share = sum(request.usage["cache_read_input_tokens"] for request in requests) / sum(r.tokens for r in requests)
    return [Figure(f"Input read from the cache, over {QUESTIONS} questions", share * 100, "%", at_least=90)]
