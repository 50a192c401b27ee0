"""What a run pays for a large repository and for a long memory: one shell command, and finding episodes."""

import asyncio
import random
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks.figure import Figure
from benchmarks.rig import PATIENCE, Rig, Side
from benchmarks.seeding import analyze, services_of
from bot.workspace.episodes.episode import Episode
from bot.workspace.episodes.finding import find_experience
from bot.workspace.episodes.keeping import store_episode
from storage import sessions
from storage.database import Connection
from storage.sessions import SessionRow
from tests.fakes.model import call, text
from tests.harness import git, make_repo
from tests.scenarios.steps import agreeable, planned

FILES = 100_000
RUNS = 3
TASKS = 50
_SUBJECTS = [f"subject{number}x" for number in range(2_000)]
_FREQUENCIES = [1 / rank for rank in range(1, len(_SUBJECTS) + 1)]


async def shell(rig: Rig) -> list[Figure]:
    """What a run adds to one shell command among 100,000 files, against `git status` there."""
    repo = await asyncio.to_thread(_make_huge_repo, rig.folder / "huge")
    side = await rig.codeplot(strict=True, CODEPLOT_REPO=repo, CODEPLOT_AUTONOMY=10)
    agreeable(side.model)
    side.model.script(planned() + call("run_command", command="true"), text("Ready."), role="Forge")
    thread = await side.slack.ana.start("run change a file")
    await thread.wait_for("Ready.", timeout=PATIENCE)
    first = _measure_last_step(side)
    ours = []
    status = []
    for number in range(RUNS):
        command = f"echo {number} >> app0/part0/views0.py"
        side.model.script(call("run_command", command=command), text(f"Changed {number}."), role="Forge")
        await side.slack.ana.say(thread, "again")
        await thread.wait_for(f"Changed {number}.", timeout=PATIENCE)
        ours.append(_measure_last_step(side))
        await side.settle()
        began = time.perf_counter()
        await asyncio.to_thread(git, repo, "status")
        status.append(time.perf_counter() - began)
    return [
        Figure("A command among 100,000 files, against git status", median(ours), "s", median(status), 3),
        Figure("The first command, which makes the checkout", first, "s"),
    ]


def _make_huge_repo(path: Path) -> Path:
    make_repo(path, {f"app{n % 100}/part{n // 100 % 50}/views{n}.py": f"PAGE = {n % 500}\n" for n in range(FILES)})
    time.sleep(1)  # git reads again each file that is as new as its index.
    git(path, "status")
    return path


def _measure_last_step(side: Side) -> float:
    """The time from the model's reply with a command to that command's result, its review included."""
    with closing(sqlite3.connect(side.server.data_dir / "codeplot.db")) as db:
        ended, result = db.execute("SELECT max(at), data FROM codeplot_events WHERE type = 'call_ended'").fetchone()
        [replied] = db.execute(
            "SELECT max(at) FROM codeplot_events WHERE type = 'replied' AND at < ?", [ended]
        ).fetchone()
    assert '"status":"ok"' in result, result
    return ended - replied


async def episodes(rig: Rig) -> list[Figure]:
    """Finding a task's episodes among 10,000 of its own channel and repository, against 1,000."""
    times = {}
    for count in (1_000, 10_000):
        async with services_of(await rig.codeplot(start=False)) as services:
            await services.db.write(_store_episodes, count)
            times[count] = median([await services.db.read(_time_searches) for _ in range(RUNS)])
    return [Figure("Finding episodes among 10,000, against 1,000", times[10_000], "ms", times[1_000], 2)]


def _make_task(noise: random.Random) -> str:
    """Make a task of five words, of which a few are in most tasks and most are rare, as in prose."""
    return " ".join(noise.choices(_SUBJECTS, _FREQUENCIES, k=5))


def _store_episodes(db: Connection, count: int) -> None:
    noise = random.Random(0)
    for number in range(count):
        row = SessionRow(id=f"{number:012d}", front_end="slack", agent="run", channel="C1", owner="U1")
        sessions.create(db, row)
        episode = Episode(task=_make_task(noise), outcome="success", installs=["uv sync"], test_command="pytest")
        store_episode(db, row.id, row.channel, "shop", episode)
    analyze(db)


def _time_searches(db: Connection) -> float:
    """The mean milliseconds for tasks that each have an episode among the oldest."""
    noise = random.Random(0)
    began = time.perf_counter()
    for _ in range(TASKS):
        found = find_experience(db, "C1", "shop", _make_task(noise))
        assert found.test_command and found.similar
    return (time.perf_counter() - began) * 1_000 / TASKS
