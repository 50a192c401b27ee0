"""Reading a repository's records."""

import time

from benchmarks.figure import Figure
from benchmarks.rig import Rig
from bot.register.listing import find_records, read_records

SENTENCE = "The page is read far more often than it changes, as `shop/catalog/views.py` shows. "
MALFORMED = ["[", "> ```\na\n", "- ", "|", "`", "<!--", "a/", "Supersedes 1 ", "a\n===\n", "|a|b|\n|-|-|\n"]


def _record(number: int, sentences: int) -> str:
    return (
        f"# {number}. Café decision {number}\n\nDate: 2024-01-31\n\n## Status\n\nAccepted\n\n"
        f"Amends [{number - 1}. Before]({number - 1:04}-decision.md)\n\n## Context\n\n{SENTENCE * (sentences // 2)}\n\n"
        "## Decision\n\nWe will **cache** it.\n\n## Consequences\n\n" + f"- {SENTENCE}\n" * (sentences // 2)
    )


def _folder(records: int, sentences: int = 16) -> dict[str, bytes]:
    return {f"docs/adr/{n:04}-decision.md": _record(n, sentences).encode() for n in range(1, records + 1)}


def _milliseconds(work) -> float:
    start = time.process_time()
    work()
    return (time.process_time() - start) * 1000


def _listing(files: dict[str, bytes]) -> float:
    paths = list(files)
    return _milliseconds(lambda: read_records(find_records(paths, files.__getitem__), paths, files.__getitem__))


async def malformed(_: Rig) -> list[Figure]:
    """How the time to read malformed records grows with their size."""
    small, large = (
        {
            f"adr/{n}-a.md": ("# A\n## Status\n" + piece * (size // len(piece))).encode()
            for n, piece in enumerate(MALFORMED)
        }
        for size in (50_000, 500_000)
    )
    return [
        Figure("Each 50 kB of malformed records, at 500 against 50", _listing(large) / 10, "ms", _listing(small), 1.5),
    ]
