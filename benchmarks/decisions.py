"""The commands that need no server: listing the register, and checking a change."""

import asyncio
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple
from unittest import mock

import yaml

from benchmarks.figure import Figure
from benchmarks.rig import Rig
from bot.mcp_server.server import Tools
from bot.register.outline import Outline
from bot.register.parse_cache import find_cache_folder
from bot.register.register import read_commit_register
from tests.guard_samples import RECORD, RECORD_TEXT
from tests.harness import SHOP, git, make_repo
from tests.scenarios.steps import VIEWS

CODEPLOT = [str(Path(sys.executable).with_name("codeplot"))]
LIST = [*CODEPLOT, "decisions", "list"]
CHECK = [*CODEPLOT, "check", "--base", "HEAD^"]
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
    """`codeplot decisions list` with an empty cache and with a full one, against parsing with markdown-it."""
    few = make_records(rig.folder / "few", 3_000)
    floor, first, again = await measure_medians(
        3,
        ([sys.executable, "-c", PARSE_ALL], few),
        Command(LIST, few, _empty_cache, "choice 3000"),
        Command(LIST, few, expected="choice 3000"),
    )
    return [
        Figure("Listing 3,000 records, against markdown-it", first, "s", floor, 1.2),
        Figure("The same again", again, "s", floor, 0.25),
    ]


async def tenfold(rig: Rig) -> list[Figure]:
    """How `codeplot decisions list` grows with the records, with an empty cache."""
    folders = [make_records(rig.folder / str(size), size) for size in (1_000, 10_000)]
    few, many = await measure_medians(2, *(Command(LIST, folder, _empty_cache) for folder in folders))
    return [Figure("Listing 10,000 records, against 1,000", many, "s", few, 12)]


def _empty_cache() -> str:
    """Remove what was parsed so far, and give a command no input."""
    shutil.rmtree(find_cache_folder(), ignore_errors=True)
    return ""


async def beside(rig: Rig) -> list[Figure]:
    """`codeplot check --base` beside 10,000 records, against beside one."""
    one = make_guarded(rig.folder / "one", 5_000)
    many = make_guarded(rig.folder / "many", 5_000, write_records(range(2, 10_001)))
    first_alone, first = await measure_medians(5, *(Command(CHECK, repo, _empty_cache) for repo in (one, many)))
    alone, crowded = await measure_medians(15, (CHECK, one), (CHECK, many))
    return [
        Figure("A check beside 10,000 records, against beside one", crowded * 1000, "ms", alone * 1000, 1.5),
        Figure("The same with an empty cache", first * 1000, "ms", first_alone * 1000, 1.5),
    ]


async def reparsing(rig: Rig) -> list[Figure]:
    """The pages that are parsed after a commit that touches no record, by MCP calls and for the server's register."""
    repo = make_records(rig.folder / "shop", 1_000)
    tools = Tools(str(repo))

    def call_tools() -> None:
        assert tools.list_decisions([])["total"] == 1_000
        tools.search_decisions([], "stock")
        tools.read_decision([], 7)
        tools.decisions_for([], "shop/orders.py")

    def read_as_server() -> None:
        assert len(read_commit_register(repo, git(repo, "rev-parse", "HEAD").strip(), None).entries) == 1_000

    figures = []
    for name, read in (("four MCP calls", call_tools), ("the server", read_as_server)):
        _empty_cache()
        figures.append(Figure(f"Pages parsed by {name} at first", _count_parses(read), "", at_least=1_000))
        (repo / "notes.py").write_text(f"# {name}\n")
        git(repo, "add", "notes.py")
        git(repo, "commit", "--quiet", "--message", "An ordinary change")
        figures.append(Figure("The same after a commit that touches no record", _count_parses(read), "", at_most=0))
    return figures


def _count_parses(read: Callable[[], None]) -> int:
    with mock.patch.object(Outline, "__init__", autospec=True, side_effect=Outline.__init__) as parse:
        read()
    return parse.call_count


async def regex(rig: Rig) -> list[Figure]:
    """`codeplot check` of a whole repository with a regex guard, against the same with an ast-grep guard."""
    code = {f"app{n % 50}/views{n}.py": f"# {n}\n{SHOP[VIEWS] * 10}" for n in range(5_000)}
    code["app0/breach.py"] = "library0.connect()\n"
    commands = []
    for matcher in ({"regex": r"\blibrary0\.connect\("}, {"language": "python", "rule": _rule(0)}):
        guard = {"record": RECORD, "message": "No.", "include": ["app*/**"]} | matcher
        guard["examples"] = {"breaks": ["library0.connect()"]}
        files = code | {RECORD: RECORD_TEXT, ".codeplot/guards/guard.yml": yaml.safe_dump(guard)}
        repo = make_repo(rig.folder / str(len(commands)), files)
        commands.append(Command([*CODEPLOT, "check"], repo, expected="app0/breach.py"))
    by_regex, by_syntax = await measure_medians(3, *commands)
    return [Figure("A regex guard over 5,000 files, against an ast-grep guard", by_regex, "s", by_syntax, 1)]


async def check(rig: Rig) -> list[Figure]:
    """`codeplot check --base` with 20 guards, against starting Python and running ast-grep once."""
    small, large = (make_guarded(rig.folder / str(size), size) for size in (5_000, 50_000))
    rules = rig.folder / "rules.yml"
    rules.write_text(yaml.safe_dump_all({"id": str(n), "language": "python", "rule": _rule(n)} for n in range(GUARDS)))
    changed = git(small, "diff", "--name-only", "HEAD^").split()
    once = [sys.executable, "-c", RUN_ONCE, AST_GREP, "scan", "--rule", str(rules), "--json", *changed]
    floor, ours, larger = await measure_medians(15, (once, small), (CHECK, small), (CHECK, large))
    return [
        Figure("A check in 5,000 files, against one run of ast-grep", ours * 1000, "ms", floor * 1000, 6),
        Figure("The same in 50,000 files, against 5,000", larger * 1000, "ms", ours * 1000, 1.5),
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
    return make_repo(path, write_records(range(1, size + 1)))


def write_records(numbers: range) -> dict[str, str]:
    """Records of about 350 words, of which every tenth supersedes the one before."""
    files = {}
    for number in numbers:
        status = "Accepted" if number % 10 else f"Accepted\n\nSupersedes [{number - 1}]({number - 1:04}-choice.md)"
        sections = f"## Context\n\n{PARAGRAPH * 4}## Decision\n\n{PARAGRAPH * 2}## Consequences\n\n"
        text = f"# {number}. Café choice {number}\n\nDate: 2024-03-01\n\n## Status\n\n{status}\n\n{sections}"
        files[f"docs/adr/{number:04}-choice.md"] = text + f"- {PARAGRAPH.strip()}\n" * 3
    return files


def _rule(number: int) -> dict:
    return {"pattern": f"library{number}.connect($$$)"}


def make_guarded(path: Path, size: int, records: dict[str, str] | None = None) -> Path:
    """A repository whose last commit edits three files, one of them in each guard's scope, and brings in one breach."""
    files = {f"app{n % 50}/part{n // 1000}/views{n}.py": f"# {n}\n{SHOP[VIEWS]}" for n in range(size)}
    for number in range(GUARDS):
        guard = {"record": RECORD, "message": "No.", "include": ["app0/**", f"app{number + 20}/**"]}
        guard |= {"language": "python", "rule": _rule(number), "examples": {"breaks": [f"library{number}.connect()"]}}
        files[f".codeplot/guards/guard-{number}.yml"] = yaml.safe_dump(guard)
    make_repo(path, files | (records or {}) | {RECORD: RECORD_TEXT})
    for number in range(3):
        edited = path / f"app{number}/part0/views{number}.py"
        edited.write_text(f"{edited.read_text()}library0.connect()\n")
    git(path, "commit", "--quiet", "--all", "--message", "An ordinary change")
    git(path, "repack", "-a", "-d", "-q")
    time.sleep(2)
    git(path, "status")  # An index written in the same second as its files makes git read them all.
    return path
