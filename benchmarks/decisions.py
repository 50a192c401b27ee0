"""The commands that need no server: listing the register, and checking a change."""

import asyncio
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

import yaml

from benchmarks.figure import Figure
from benchmarks.rig import Rig
from tests.guard_samples import RECORD, RECORD_TEXT
from tests.harness import SHOP, git, make_repo
from tests.scenarios.steps import VIEWS

CODEPLOT = [str(Path(sys.executable).with_name("codeplot"))]
AST_GREP = str(Path(sys.executable).with_name("ast-grep"))
GUARDS = 20
PARSE_ALL = """
import pathlib, markdown_it
parser = markdown_it.MarkdownIt()
for path in pathlib.Path("docs/adr").iterdir():
    parser.parse(path.read_text())
"""
RUN_ONCE = "import subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)"
PARAGRAPH = (
    "The order service in `shop/orders.py` reads the **stock** for each line, and [the dashboard](https://example.org) "
    "shows that this is where a slow request spends most of its time. We looked at it in March, and again in May.\n\n"
)


async def register(rig: Rig) -> list[Figure]:
    """`codeplot decisions list`, against parsing the same files with markdown-it."""
    few, many = (make_records(rig.folder / str(size), size) for size in (1_000, 10_000))
    listing = [*CODEPLOT, "decisions", "list"]
    floor, ours, large = await measure_medians(
        5, ([sys.executable, "-c", PARSE_ALL], few), (listing, few), (listing, many)
    )
    return [
        Figure("Listing 1,000 records, against markdown-it", ours, "s", floor, 1.5),
        Figure("Listing 10,000 records, against 1,000", large, "s", ours, 12),
    ]


async def check(rig: Rig) -> list[Figure]:
    """`codeplot check --base` with 20 guards, against starting Python and running ast-grep once."""
    small, large = (make_guarded(rig.folder / str(size), size) for size in (5_000, 50_000))
    rules = rig.folder / "rules.yml"
    rules.write_text(yaml.safe_dump_all({"id": str(n), "language": "python", "rule": _rule(n)} for n in range(GUARDS)))
    changed = git(small, "diff", "--name-only", "HEAD^").split()
    once = [sys.executable, "-c", RUN_ONCE, AST_GREP, "scan", "--rule", str(rules), "--json", *changed]
    checking = [*CODEPLOT, "check", "--base", "HEAD^"]
    floor, ours, tenfold = await measure_medians(15, (once, small), (checking, small), (checking, large))
    return [
        Figure("A check in 5,000 files, against one run of ast-grep", ours * 1000, "ms", floor * 1000, 6),
        Figure("The same in 50,000 files, against 5,000", tenfold * 1000, "ms", ours * 1000, 1.5),
    ]


class Command(NamedTuple):
    words: list[str]
    folder: Path
    make_input: Callable[[], str] = str
    expected: str = ""
    """Words of its output, without which it has not done the work that is timed."""


async def measure_medians(rounds: int, *commands: Command | tuple[list[str], Path]) -> list[float]:
    """The commands take turns, after one round that warms the caches, Python's own bytecode among them."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}

    def seconds(command: Command) -> float:
        given = command.make_input().encode()
        began = time.perf_counter()
        ended = subprocess.run(
            command.words, cwd=command.folder, env=environment, input=given, check=True, capture_output=True
        )
        elapsed = time.perf_counter() - began
        assert command.expected.encode() in ended.stdout, ended.stdout
        return elapsed

    samples = [[await asyncio.to_thread(seconds, Command(*each)) for each in commands] for _ in range(rounds + 1)]
    return [median(column) for column in zip(*samples[1:], strict=True)]


def make_records(path: Path, size: int) -> Path:
    """Records of about 350 words, of which every tenth supersedes the one before."""
    files = {}
    for number in range(1, size + 1):
        status = "Accepted" if number % 10 else f"Accepted\n\nSupersedes [{number - 1}]({number - 1:04}-choice.md)"
        sections = f"## Context\n\n{PARAGRAPH * 4}## Decision\n\n{PARAGRAPH * 2}## Consequences\n\n"
        text = f"# {number}. Café choice {number}\n\nDate: 2024-03-01\n\n## Status\n\n{status}\n\n{sections}"
        files[f"docs/adr/{number:04}-choice.md"] = text + f"- {PARAGRAPH.strip()}\n" * 3
    return make_repo(path, files)


def _rule(number: int) -> dict:
    return {"pattern": f"library{number}.connect($$$)"}


def make_guarded(path: Path, size: int) -> Path:
    """A repository whose last commit edits three files, one of them in each guard's scope, and brings in one breach."""
    files = {f"app{n % 50}/part{n // 1000}/views{n}.py": f"# {n}\n{SHOP[VIEWS]}" for n in range(size)}
    for number in range(GUARDS):
        guard = {"record": RECORD, "message": "No.", "include": ["app0/**", f"app{number + 20}/**"]}
        guard |= {"language": "python", "rule": _rule(number), "examples": {"breaks": [f"library{number}.connect()"]}}
        files[f".codeplot/guards/guard-{number}.yml"] = yaml.safe_dump(guard)
    make_repo(path, files | {RECORD: RECORD_TEXT})
    for number in range(3):
        edited = path / f"app{number}/part0/views{number}.py"
        edited.write_text(f"{edited.read_text()}library0.connect()\n")
    git(path, "commit", "--quiet", "--all", "--message", "An ordinary change")
    git(path, "repack", "-a", "-d", "-q")
    time.sleep(1)
    git(path, "status")  # An index written in the same second as its files makes git read them all.
    return path
