"""The time and memory of `codeplot decisions suggest`, on generated histories."""

import json
import random
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.decisions import CODEPLOT, measure_medians
from benchmarks.figure import Figure
from benchmarks.rig import Rig
from tests.harness import git

GIT_LOG = ["git", "log", "--first-parent", "--name-status", "--no-renames"]
SUGGEST = [*CODEPLOT, "decisions", "suggest"]
PRINT_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], capture_output=True, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


async def suggest(rig: Rig) -> list[Figure]:
    """`codeplot decisions suggest`, against `git log` on the same history."""
    short, medium, long = (make_history(rig.folder / str(size), size) for size in (2_000, 5_000, 50_000))
    short_floor, short_time = await measure_medians(9, (GIT_LOG, short), (SUGGEST, short))
    long_floor, long_time = await measure_medians(3, (GIT_LOG, long), (SUGGEST, long))
    return [
        Figure("Suggesting from 2,000 commits, against git log", short_time * 1000, "ms", short_floor * 1000, 5),
        Figure("Suggesting from 50,000 commits, against git log", long_time, "s", long_floor, 5),
        Figure("Its memory at 50,000 commits, against 5,000", _measure_peak(long), "MB", _measure_peak(medium), 2),
    ]


def _measure_peak(folder: Path) -> float:
    """The peak memory, in MB, of the largest process: Codeplot's own, or one of git's."""
    return int(subprocess.check_output([sys.executable, "-c", PRINT_PEAK, *SUGGEST], cwd=folder)) / 1024


def make_history(path: Path, size: int) -> Path:
    path.mkdir()
    git(path, "init", "--quiet", "--initial-branch=main")
    stream = []
    for number, files in enumerate(_generate_commits(size)):
        author = f"Author {number % 9} <author@example.org> {1_400_000_000 + number * 3_600} +0000"
        stream.append(f"commit refs/heads/main\ncommitter {author}\ndata <<END\nChange {number}\nEND\n")
        stream += [f"M 100644 inline {name}\ndata <<END\n{text}\nEND\n" for name, text in files.items()]
    subprocess.run(["git", "fast-import", "--quiet"], cwd=path, input="".join(stream).encode(), check=True)
    return path


def _generate_commits(size: int) -> Iterator[dict[str, str]]:
    """Each edits two files. Every 5th adds one, every 20th bumps a dependency, and every 100th swaps one."""
    chance = random.Random(1)
    paths = [f"src/part{n % 10}/topic{n % 7}/file{n}.py" for n in range(200)]
    packages = {ecosystem: {f"package{n}": "1.0" for n in range(30)} for ecosystem in ("python", "javascript")}
    for number in range(size):
        edited = chance.sample(paths, 2) if number else list(paths)
        if number % 5 == 0:
            paths.append(f"src/part{chance.randrange(10 + number // 500)}/topic{chance.randrange(7)}/new{number}.py")
            edited.append(paths[-1])
        files = {name: f"# {name}\nversion = {number}" for name in edited}
        if number % 20 == 0:
            ecosystem = chance.choice(list(packages))
            versions = packages[ecosystem]
            name = chance.choice(list(versions))
            if number % 100 == 0:
                del versions[name]
                name = f"library{number}"
            versions[name] = f"1.{number}"
            if ecosystem == "python":
                files["requirements.txt"] = "\n".join(f"{name}=={version}" for name, version in versions.items())
            else:
                files["package.json"] = json.dumps({"dependencies": versions}, indent=2)
        yield files
