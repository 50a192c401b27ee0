"""How the readers' time and memory grow on input that repeats a piece of their own syntax."""

import os
import random
import time
import tracemalloc
from contextlib import suppress

from benchmarks.figure import Figure
from benchmarks.rig import Rig
from bot.errors import Problem
from tests.readers import READERS

SMALL, LARGE = 4_000, 16_000
PAIRS = 20
NOTICED_SECONDS, NOTICED_BYTES = 0.01, 200_000
"""Less than this counts as this, since a ratio of two tiny figures is noise."""


async def readers(_: Rig) -> list[Figure]:
    """The worst growth for each character, at 16,000 characters against 4,000. Quadratic growth gives 4."""
    os.environ["XDG_CACHE_HOME"] = os.devnull  # A record that is in the parse cache would not be read.
    figures, chance = [], random.Random(1)
    for name, (read, pieces) in READERS.items():
        units = [*pieces, *("".join(chance.sample(pieces, 2)) for _ in range(PAIRS))]
        slowest, unit = max((_growth(_seconds, read, unit, NOTICED_SECONDS), unit) for unit in units)
        largest = max(_growth(_peak_bytes, read, unit, NOTICED_BYTES) for unit in units)
        figures.append(Figure(f"Time of {name}, on {unit[:8]!r}", slowest, "x", at_most=2))
        figures.append(Figure(f"Memory of {name}", largest, "x", at_most=2))
    return figures


def _growth(measure, read, unit: str, noticed: float) -> float:
    small, large = (measure(read, f"a{unit * (size // len(unit))}a") for size in (SMALL, LARGE))
    return large / max(small, noticed) / (LARGE / SMALL)


def _seconds(read, text: str) -> float:
    times = []
    for _ in range(2):
        began = time.process_time()
        with suppress(Problem):
            read(text)
        times.append(time.process_time() - began)
    return min(times)


def _peak_bytes(read, text: str) -> int:
    tracemalloc.start()
    with suppress(Problem):
        read(text)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak
