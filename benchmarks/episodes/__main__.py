"""Count the model calls before a second task's first passing test, with the first task's episode and without."""

import argparse
import asyncio
import json
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

from benchmarks.episodes.playing import Count, open_team
from benchmarks.trial.case import TrialError
from benchmarks.trial.models import Json, Models, Relay
from tests.fakes.registry import FakeRegistry
from tests.harness import git

CASES = tomllib.loads((Path(__file__).parent / "cases.toml").read_text(encoding="utf-8"))
CONVERSATIONS = ("first", "with", "without")
BUILD_TOOLS = ("pip", "setuptools", "wheel")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.episodes", description=__doc__)
    parser.add_argument("case", choices=CASES)
    parser.add_argument("output", type=Path, help="a new folder, for the threads and counts.json")
    parser.add_argument("--relay", type=Path, metavar="DIR", required=True, help="where players find the requests")
    parser.add_argument("--clone", metavar="DIR", help="a clone of the repository; by default GitHub is asked")
    parser.add_argument("--wheels", type=Path, metavar="DIR", help="what the run can install; by default pip gets them")
    return parser.parse_args()


def prepare_repository(case: Json, source: str | None, output: Path) -> Path:
    clone = output / case["repository"].partition("/")[2]
    subprocess.run(["git", "clone", "--quiet", source or f"https://github.com/{case['repository']}", clone], check=True)
    git(clone, "checkout", "--quiet", "-B", "trial", case["commit"])
    return clone


def download_wheels(case: Json, folder: Path) -> Path:
    """Download for the system's Python, which is the sandbox's. Each goes alone, so that two versions can be had."""
    for wanted in (*case["needs"], *BUILD_TOOLS):
        download = ["/usr/bin/python3", "-m", "pip", "download", "--quiet", "--only-binary", ":all:", "--dest", folder]
        subprocess.run([*download, wanted], check=True)
    return folder


async def run_trial(name: str, clone: Path, wheels: Path, models: Models, output: Path) -> dict[str, Count]:
    """Run the first task and then the second on one server, and meanwhile the second alone on another."""
    # Cancelling ends the servers, which would outlive a process that was simply terminated.
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, asyncio.current_task().cancel)
    counts = {}

    async def run_on_one_server(conversations: list[str]) -> None:
        async with open_team(clone, registry, models, output / f"server-{conversations[-1]}") as team:
            for each in conversations:
                task = CASES[name]["first" if each == "first" else "second"]
                counts[each] = await team.run_task(f"{name}-{each}", task, to_the_end=each == "first")

    async with FakeRegistry() as registry, asyncio.TaskGroup() as group:
        registry.files |= {wheel.name.lower(): wheel.read_bytes() for wheel in wheels.glob("*.whl")}
        group.create_task(run_on_one_server(["first", "with"]))
        group.create_task(run_on_one_server(["without"]))
    return counts


def describe_count(conversation: str, count: Count) -> str:
    when = "before the first passing test" if count.has_passed else "and no test passed"
    given = "given episodes" if count.had_episodes else "given no episodes"
    return f"{conversation}: {count.calls} model calls ({count.forge_calls} by Forge) {when}; {given}"


def main() -> None:
    arguments = parse_arguments()
    name = arguments.case
    output = arguments.output.absolute()
    if output.exists():
        raise TrialError(f"{output} exists. Give a new folder, since earlier episodes would spoil the count.")
    models = Relay(arguments.relay, [f"{name}-{each}" for each in CONVERSATIONS])
    output.mkdir(parents=True)
    clone = prepare_repository(CASES[name], arguments.clone, output)
    wheels = arguments.wheels or download_wheels(CASES[name], output / "wheels")
    counts = asyncio.run(run_trial(name, clone, wheels, models, output))
    (output / "counts.json").write_text(json.dumps({each: count._asdict() for each, count in counts.items()}))
    for each in CONVERSATIONS:
        print(describe_count(f"{name}-{each}", counts[each]))


if __name__ == "__main__":
    try:
        main()
    except TrialError as error:
        sys.exit(str(error))
