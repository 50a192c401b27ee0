"""The hook that coding agents run."""

import json
import subprocess
import sys
import time
from itertools import count
from pathlib import Path

from benchmarks.decisions import CODEPLOT, PARAGRAPH, Command, make_guarded, measure_medians
from benchmarks.figure import Figure
from benchmarks.rig import Rig
from tests.harness import git, make_repo

HOOK = [*CODEPLOT, "hook"]
RECORDS = 1_000
FILE = "app7/part0/views7.py"


async def hook(rig: Rig) -> list[Figure]:
    """`codeplot hook` for a read and an edit, against starting Python, and at the stop, against `check --base`."""
    small, large = (_make_governed(rig.folder / str(size), size) for size in (1_000, 100_000))
    python, read, edit, large_read, large_edit = await measure_medians(
        25,
        Command([sys.executable, "-c", "pass"], small),
        *(
            _use_tool(repo, *use)
            for repo in (small, large)
            for use in (("PostToolUse", "Read"), ("PreToolUse", "Edit"))
        ),
    )

    guarded = make_guarded(rig.folder / "guarded", 5_000)
    head = git(guarded, "rev-parse", "HEAD").strip()
    git(guarded, "checkout", "--quiet", "HEAD^")
    session = {"session_id": "one", "cwd": str(guarded)}
    _send_event(json.dumps(session | {"hook_event_name": "SessionStart"}))
    git(guarded, "checkout", "--quiet", head)
    time.sleep(1)
    git(guarded, "status")  # An index written in the same second as its files makes git read them all.
    stopping = json.dumps(session | {"hook_event_name": "Stop"})
    _send_event(stopping)  # This one sends the agent back. The later ones run the same check, and tell the person.
    check, stop = await measure_medians(
        15,
        Command([*CODEPLOT, "check", "--base", "HEAD^"], guarded, expected="1 finding"),
        Command(HOOK, guarded, lambda: stopping, expected="still have 1 finding"),
    )
    return [
        Figure("A read with 1,000 records, against starting Python", read * 1000, "ms", python * 1000, 5),
        Figure("An edit with 1,000 records, against starting Python", edit * 1000, "ms", python * 1000, 5),
        Figure("The read in 100,000 files, against 1,000", large_read * 1000, "ms", read * 1000, 1.5),
        Figure("The edit in 100,000 files, against 1,000", large_edit * 1000, "ms", edit * 1000, 1.5),
        Figure("The stop, against `check --base`", stop * 1000, "ms", check * 1000, 1.2),
    ]


def _send_event(event: str) -> None:
    subprocess.run(HOOK, input=event, text=True, check=True, capture_output=True)


def _use_tool(repo: Path, event: str, tool: str) -> Command:
    """Each use is in a new session, so that each gets a delivery."""
    fields = {"hook_event_name": event, "cwd": str(repo), "tool_name": tool, "tool_input": {"file_path": FILE}}
    sessions = (json.dumps(fields | {"session_id": f"{tool}-{number}"}) for number in count())
    return Command(HOOK, repo, sessions.__next__, expected="more decisions left out")


def _make_governed(path: Path, size: int) -> Path:
    """A repository in which half the records declare a scope. Each of the others has one inferred from ten files."""
    files = {f"app{n % 50}/part{n // 1000}/views{n}.py": "PAGE_SIZE = 20\n" for n in range(size)}
    for number in range(RECORDS):
        header = f"Applies to: app{number % 50}/**\n\n" * (number % 2)
        named = [f"`app{n % 50}/part0/views{n % 1000}.py`" for n in range(number, number + 10)]
        decision = f"We page the results in {', '.join(named)}.\n\n{PARAGRAPH * 2}"
        sections = f"## Status\n\nAccepted\n\n## Context\n\n{PARAGRAPH * 4}## Decision\n\n{decision}"
        files[f"docs/adr/{number + 1:04}-choice.md"] = f"# {number + 1}. Café choice {number}\n\n{header}{sections}"
    return make_repo(path, files)
