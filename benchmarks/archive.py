"""Search and App Home, as the archive grows."""

import asyncio
import itertools
import random
import time
from statistics import median

from benchmarks import seeding
from benchmarks.figure import Figure
from benchmarks.rig import Rig, Side
from storage import events as ev
from storage.values import Person

MESSAGES_A_SESSION = 20
WORDS = [f"word{rank}" for rank in range(1, 20_001)]
SEARCHES = {"a common word": "word3", "two rarer words": "word40 word90", "a rare word": "word2000"}


async def search(rig: Rig) -> list[Figure]:
    """Search and App Home over 100,000 messages against 10,000."""
    small, large = await _with_messages(rig, 10_000), await _with_messages(rig, 100_000)
    figures = []
    for what, words in {"App Home": None, **{f"Search for {what}": w for what, w in SEARCHES.items()}}.items():
        samples = {small: [], large: []}
        for side in [small, large] * 25:
            await asyncio.sleep(0.01)
            samples[side].append(await _look(side, words) * 1000)
        title = f"{what}, 100,000 against 10,000"
        figures.append(Figure(title, median(samples[large]), "ms", median(samples[small]), 2))
    return figures


async def _look(side: Side, words: str | None) -> float:
    person, began = side.slack.people["U0OWNER0"], time.perf_counter()
    if words is None:
        await person.open_home()
        await person.home("Waiting for you")
    else:
        await person.command(f"search {words}", side.channels[0])
        await person.modal("Add a cache")
    return time.perf_counter() - began


async def _with_messages(rig: Rig, count: int) -> Side:
    """Fifteen words each, as frequent as words are in a language."""
    side, choices = await rig.codeplot(CODEPLOT_SLACK_PACE=1), random.Random(0).choices
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
    ana = Person(id=side.slack.ana.id, name="Ana")

    def message() -> ev.Heard:
        return ev.Heard(person=ana, text=" ".join(choices(WORDS, cum_weights=weights, k=15)), aside=True)

    talk = [[message() for _ in range(MESSAGES_A_SESSION)] for _ in range(count // MESSAGES_A_SESSION)]
    original = await seeding.template(side)
    async with seeding.services_of(side) as services:
        await services.db.write(seeding.copy, original, talk)
        await services.db.write(seeding.analyze)
    await side.start()
    return side
