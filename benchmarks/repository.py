"""From the command to a session that has read a large repository."""

import asyncio
import time
from pathlib import Path
from statistics import median

from benchmarks.figure import Figure
from benchmarks.rig import PATIENCE, Rig, Side
from bot.repository.reading.repomix import choose_repomix_command
from tests.harness import SHOP, git, make_repo
from tests.scenarios.steps import VIEWS

FILES = 5_000
ROUNDS = 3


async def ready(rig: Rig) -> list[Figure]:
    """Ready on 5,000 files, against a bare clone and repomix."""
    ours = await rig.codeplot(CODEPLOT_REPOMIX_COMMAND=None, CODEPLOT_ALLOWED_REPOS=rig.folder)
    bare, first, again = [], [], []
    for number in range(ROUNDS):
        repo = await asyncio.to_thread(_large_repo, rig.folder / f"large-{number}", number)
        bare.append(await _clone_and_pack(repo, rig.folder / f"clone-{number}"))
        first.append(await _until_ready(ours, repo))
        again.append(await _until_ready(ours, repo))
    return [
        Figure("Ready on 5,000 files, against clone and repomix", median(first), "s", median(bare), 0.5),
        Figure("Ready on them again", median(again), "s", median(bare), 0.1),
    ]


def _large_repo(path: Path, variant: int) -> Path:
    """No two files are alike, so that neither git nor repomix can reuse its work."""
    code = SHOP[VIEWS] * 3
    make_repo(path, {f"app{n % 50}/part{n % 7}/views{n}.py": f"# {variant} {n}\n{code}" for n in range(FILES)})
    git(path, "repack", "-a", "-d", "-q")
    return path


async def _clone_and_pack(repo: Path, clone: Path) -> float:
    began = time.perf_counter()
    pack = [*choose_repomix_command(None), "--quiet", "--output", f"{clone}.xml", str(clone)]
    for command in (["git", "clone", "--quiet", repo.as_uri(), str(clone)], pack):
        process = await asyncio.create_subprocess_exec(*command, cwd=clone.parent, stdout=asyncio.subprocess.DEVNULL)
        assert await process.wait() == 0, f"{command[0]} failed"
    return time.perf_counter() - began


async def _until_ready(ours: Side, repo: Path) -> float:
    await ours.settle()
    began = time.perf_counter()
    thread = await ours.slack.ana.start(f"dev {repo}")
    await thread.wait_for("What do you want to build?", timeout=PATIENCE)
    assert not thread.saying("could not pack"), thread.transcript()
    return time.perf_counter() - began
