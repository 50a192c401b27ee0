"""Measure Codeplot beside the floor bot, and print each ratio against its target."""

import argparse
import asyncio
import os
import platform
import sys
import tempfile
from contextlib import AsyncExitStack, nullcontext
from pathlib import Path
from unittest import mock

from benchmarks import (
    allowance,
    archive,
    calls,
    cost,
    dashboard,
    decisions,
    fuzzing,
    governed,
    hooks,
    installs,
    job_logs,
    latency,
    load,
    long_sessions,
    memory,
    polling,
    pull_reviews,
    records,
    redaction,
    repository,
    runs,
    strain,
)
from benchmarks.commands.timing import commands
from benchmarks.rig import Rig
from benchmarks.suggestions import speed as suggestion_speed
from tests.fakes.postgres import Postgres, find_binaries

ON_EACH_DATABASE = [
    *(latency.reply, latency.reaction, load.burst, load.flood, memory.idle, memory.growth, memory.waiting),
    *(long_sessions.history, archive.search),
]
ON_ONE = [
    repository.ready,
    calls.answer,
    calls.steps,
    calls.pace,
    allowance.interviews,
    allowance.streams,
    long_sessions.cache,
    decisions.register,
    decisions.tenfold,
    decisions.reparsing,
    decisions.check,
    decisions.beside,
    decisions.regex,
    hooks.hook,
    suggestion_speed.suggest,
    strain.watches,
    strain.starts,
    dashboard.dashboard,
    records.malformed,
    fuzzing.readers,
    redaction.secrets,
    polling.following,
    governed.governed,
    pull_reviews.pulls,
    job_logs.logs,
    cost.interview,
    cost.survey,
    cost.run,
    installs.install,
    runs.shell,
    runs.episodes,
    commands,
]
BENCHMARKS = {each.__name__: each for each in [*ON_EACH_DATABASE, *ON_ONE]}


async def measure(benchmark, postgres, label: str) -> bool:
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="codeplot-benchmark-")))
        stack.enter_context(mock.patch.dict(os.environ, XDG_CACHE_HOME=str(folder / "cache")))
        figures = await benchmark(Rig(stack, folder, postgres))
    for figure in figures:
        print(f"{benchmark.__name__:<10}{label:<9}{figure}", flush=True)
    return all(figure.met for figure in figures)


def main() -> int:
    listing = "\n".join(f"  {name:<9} {each.__doc__.splitlines()[0]}" for name, each in BENCHMARKS.items())
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, epilog=listing, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="all of them, by default")
    parser.add_argument("--database", choices=["sqlite", "postgres"], help="both, by default")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark named {', '.join(sorted(unknown))}")
    databases = [options.database] if options.database else ["sqlite", "postgres"]
    if "postgres" in databases and not find_binaries():
        parser.error("PostgreSQL is not installed. Install it, or pass --database sqlite.")

    print(f"Python {platform.python_version()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}", flush=True)
    met = True
    with Postgres(find_binaries(), durable=True) if "postgres" in databases else nullcontext() as postgres:
        for benchmark in map(BENCHMARKS.get, options.names or BENCHMARKS):
            for database in databases if benchmark in ON_EACH_DATABASE else databases[:1]:
                met &= asyncio.run(measure(benchmark, postgres if database == "postgres" else None, database))
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
