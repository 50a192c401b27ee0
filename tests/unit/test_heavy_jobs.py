"""Heavy work runs beside the event loop, and once for the same input."""

import asyncio
import os
import threading

import pytest

from bot.documents.conventions import finding
from bot.errors import Problem
from bot.guards.cache import load_check
from bot.heavy_jobs import run_in_process
from bot.register.cache import load_register
from bot.repository.address import parse_repo
from bot.repository.reading.snapshot import Snapshot
from tests.fakes.git_repos import commit, git, make_repository
from tests.guard_samples import BREACH, GUARDED, RECORD_TEXT


async def test_a_job_runs_in_another_process_and_loads_nothing_from_the_working_directory(tmp_path, monkeypatch):
    (tmp_path / "pickle.py").write_text("raise SystemExit(3)")
    monkeypatch.chdir(tmp_path)
    assert await run_in_process(os.getpid) != os.getpid()


async def test_eight_watches_share_one_check_and_its_problems_come_back(tmp_path):
    repo = make_repository(tmp_path / "shop", GUARDED)
    old = git(repo, "rev-parse", "HEAD")
    new = commit(repo, {"shop/carts.py": BREACH, ".codeplot/guards/bad.yml": "[]"})
    first, *others = await asyncio.gather(*(load_check(repo, old, new) for _ in range(8)))
    assert all(report is first for report in others)
    assert (first.breaches[0].hits[0].path, first.failures[0].path) == ("shop/carts.py", ".codeplot/guards/bad.yml")
    with pytest.raises(Problem, match="git failed"):
        await load_check(repo, old, "f" * 40)


@pytest.mark.parametrize("count", [2, 150])
async def test_five_interviews_share_one_register_and_one_convention(tmp_path, monkeypatch, count):
    repo = make_repository(tmp_path / "shop", {f"adr/{n:04}-a.md": RECORD_TEXT for n in range(1, count + 1)})
    snapshot = Snapshot(parse_repo(str(repo)), git(repo, "rev-parse", "HEAD"), "main", repo / ".git")
    threads = []
    learn_series = finding.learn_series

    def note_thread(*arguments):
        threads.append(threading.current_thread())
        return learn_series(*arguments)

    monkeypatch.setattr(finding, "learn_series", note_thread)
    conventions = await asyncio.gather(*(finding.discover_convention(snapshot, None, taken=[]) for _ in range(5)))
    assert [each.next_number for each in conventions] == [count + 1] * 5
    assert len(threads) == 1 and threads[0] is not threading.current_thread()
    first, *others = await asyncio.gather(*(load_register(snapshot) for _ in range(5)))
    assert len(first.entries) == count and all(register is first for register in others)
