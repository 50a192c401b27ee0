"""Installing dependencies through the gateway and from the cache, and previewing an edit to a large file."""

import asyncio
import json
import os
import random
import shutil
import sqlite3
import statistics
import time
from contextlib import closing
from dataclasses import replace

from benchmarks.figure import Figure
from benchmarks.rig import Rig
from bot.repository.clones.edits import render_diff, replace_text
from bot.sandbox.bubblewrap import SYSTEM_PATH, probe_sandbox
from bot.sandbox.installs.installers import Installer
from bot.sandbox.installs.registries import Registry, build_registry_variables
from bot.sandbox.installs.scripts import CACHE, VARIABLES, add_preparations
from tests.fakes.model import call, text
from tests.fakes.registry import FakeRegistry
from tests.harness import make_repo
from tests.scenarios.steps import agreeable, planned

PACKAGES = 40
FILES_EACH = 50
RUNS = 3
COMMANDS = {"pip": "pip install -r requirements.txt", "uv": "uv pip install -r requirements.txt", "npm": "npm install"}


async def install(rig: Rig) -> list[Figure]:
    """40 packages from a registry on loopback: through the gateway, without it, and from the cache."""
    registry = await rig.stack.enter_async_context(FakeRegistry())
    files, figures = _project(registry), []
    listed = [
        Registry.from_address("python", f"{registry.url}/simple"),
        Registry.from_address("npm", f"{registry.url}/npm"),
    ]
    sandbox = await probe_sandbox("bubblewrap", [], [])
    sandbox = replace(sandbox, limits=replace(sandbox.limits, spares_a_core=False))
    side = await rig.codeplot(
        strict=True, CODEPLOT_REPO=make_repo(rig.folder / "repo", files), CODEPLOT_AUTONOMY=10, **registry.settings
    )
    side.model.recording = True
    agreeable(side.model)
    for installer, command in COMMANDS.items():
        through, without = [], []
        for run in range(RUNS):
            one, other = (make_repo(rig.folder / f"{installer}-{run}-{name}", files) for name in "ab")
            began = time.perf_counter()
            result, _ = await Installer(sandbox, listed, [registry.files_url[7:]], None).install([command], one, files)
            assert result.exit_code == 0, result.output
            through.append(time.perf_counter() - began)
            without.append(await _directly(command, other, listed))
        direct = statistics.median(without)
        cached = statistics.median([await _in_a_run(side, command) for _ in range(RUNS + 1)][1:])
        figures.append(Figure(f"{installer} through the gateway", statistics.median(through), "s", direct, at_most=2))
        figures.append(Figure(f"{installer} from the cache", cached, "s", direct, at_most=0.1))
    return [*figures, _preview()]


def _project(registry) -> dict[str, str]:
    names, noise = [f"package{number}" for number in range(PACKAGES)], random.Random(0)
    for name in names:
        sources = [f"x = '{noise.randbytes(2_500).hex()}'\n" for _ in range(FILES_EACH)]
        registry.add_wheel(name, {f"{name}/m{at}.py": source for at, source in enumerate(sources)})
        registry.add_npm(name, {f"m{at}.js": source for at, source in enumerate(sources)})
    package = {"dependencies": dict.fromkeys(names, "1.0.0")}
    return {"requirements.txt": "\n".join(names), "package.json": json.dumps(package)}


async def _directly(command, folder, listed) -> float:
    """The same script and programs, with no sandbox and no gateway."""
    variables = {name: value.replace("/workspace", str(folder)) for name, value in VARIABLES.items()}
    path = f"{folder}/.venv/bin:{SYSTEM_PATH}:{os.path.dirname(shutil.which('uv'))}"
    environment = {"PATH": path, "HOME": str(folder / CACHE), "PIP_CONFIG_FILE": os.devnull, **variables}
    began = time.perf_counter()
    process = await asyncio.create_subprocess_exec(
        *("bash", "-c", add_preparations(command)),
        cwd=folder,
        env=environment | build_registry_variables(listed),
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    output, _ = await process.communicate()
    assert process.returncode == 0, output
    return time.perf_counter() - began


async def _in_a_run(side, command) -> float:
    """The time between the call's start and its end, as a new session's log has them."""
    side.model.script(planned() + call("install_dependencies", command=command), text("Ready."), role="Forge")
    await (await side.slack.ana.start("run install")).wait_for("Ready.", timeout=300)
    with closing(sqlite3.connect(side.server.data_dir / "codeplot.db")) as db:
        latest = "SELECT max(at) FROM codeplot_events WHERE type = ?"
        started, installed = (db.execute(latest, [kind]).fetchone()[0] for kind in ("call_started", "installed"))
    return installed - started


def _preview() -> Figure:
    lines = [f'    "key_{number % 400}": {number % 7},\n' for number in range(46_000)]
    before = "".join([*lines[:20_000], "the one\n", *lines[20_000:]]).encode()
    began = time.perf_counter()
    render_diff("data.json", before, replace_text("data.json", before, "the one", "the other"))
    return Figure("The preview of an edit to a file of 800 kB", time.perf_counter() - began, "s", at_most=1)
