"""What one heavy job does to everyone else."""

import asyncio
import os
import shutil
import time
from statistics import mean

from benchmarks.decisions import make_records
from benchmarks.figure import Figure
from benchmarks.rig import PATIENCE, Rig, Side
from tests.guard_samples import BREACH, GUARDED
from tests.harness import SHOP, git, make_repo
from tests.scenarios.steps import VIEWS

WATCHES = 8
FILES = 2_000
IDLE_TURNS = 15
INTERVIEWS = 5
PAUSE_SECONDS = 0.1
COUNTING_GIT = '#!/bin/sh\ncase "$*" in *"diff-tree -r -z"*) echo >> {log};; esac\nexec {git} "$@"\n'


async def watches(rig: Rig) -> list[Figure]:
    """An unrelated turn, while eight channels watch one repository and a push changes 2,000 files."""
    files = {f"shop/part{n // 100}/views{n}.py": f"# {n}\n{SHOP[VIEWS] * 10}" for n in range(FILES)}
    repo = make_repo(rig.folder / "watched", GUARDED | files)
    checks = rig.folder / "checks"
    ours = await rig.codeplot(
        CODEPLOT_POLL_INTERVAL="1s", CODEPLOT_ALLOWED_REPOS=repo, PATH=_count_comparisons(rig, checks)
    )
    threads = await ours.open_threads(10)
    channels = ours.channels[-WATCHES:]
    for channel in channels:
        channel.members.add(ours.slack.admin.id)
        await ours.slack.admin.command(f"repo {repo}", channel)
        await ours.slack.admin.command("watch", channel)
        await channel.wait_for("turned on the drift watch")
    idle = [await take_turn(ours, threads[number % len(threads)]) for number in range(IDLE_TURNS)]

    def push() -> None:
        for path, text in (files | {"shop/carts.py": BREACH}).items():
            (repo / path).write_text(f"{text}# Edited.\n")
        git(repo, "add", ".")
        git(repo, "commit", "--quiet", "--message", "Edit everything")

    await asyncio.to_thread(push)
    busy: list[float] = []
    deadline = time.monotonic() + PATIENCE
    while not all(any("shop/carts.py" in message.text for message in each.messages) for each in channels):
        assert time.monotonic() < deadline, "A channel was never told of the breach."
        busy.append(await take_turn(ours, threads[len(busy) % len(threads)]))
    usual = mean(idle) * 1000
    return [
        Figure("The mean turn beside 8 watches and a push, against idle", mean(busy) * 1000, "ms", usual, 3),
        Figure("The slowest such turn, against idle", max(busy) * 1000, "ms", usual),
        Figure("Checks made of that push", len(checks.read_text()), "", at_most=1, at_least=1),
    ]


def _count_comparisons(rig: Rig, log) -> str:
    """Return a PATH whose git notes each comparison of two commits, of which a check makes one."""
    program = rig.folder / "bin" / "git"
    program.parent.mkdir()
    program.write_text(COUNTING_GIT.format(log=log, git=shutil.which("git")))
    program.chmod(0o755)
    return f"{program.parent}{os.pathsep}{os.environ['PATH']}"


async def take_turn(side: Side, thread) -> float:
    await asyncio.sleep(PAUSE_SECONDS)
    return await side.turn(thread)


async def starts(rig: Rig) -> list[Figure]:
    """The acks of other people's commands, while five interviews start on 10,000 records."""
    ours = await rig.codeplot(CODEPLOT_REPO=make_records(rig.folder / "records", 10_000))
    began = time.perf_counter()
    opening = asyncio.ensure_future(ours.open_threads(INTERVIEWS))
    acks = []
    while not opening.done():
        receipt = await ours.slack.ana.command("help")
        acks.append(receipt.seconds if receipt.acked else PATIENCE)
        await asyncio.sleep(PAUSE_SECONDS)
    await opening
    return [
        Figure("Five interviews on 10,000 records: the latest ack", max(acks), "s", at_most=3),
        Figure("Their first questions have all come after", time.perf_counter() - began, "s"),
    ]
