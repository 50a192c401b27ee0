"""The real installers, against a registry on loopback: they work, and no code is there while it can be reached."""

import hashlib
import json
import os
import shutil

import pytest

from bot.repository.clones.checkout_files import Worktree
from bot.sandbox.installs.manifests import read_manifests
from tests.fakes import installers, projects
from tests.fakes.registry import FakeRegistry, tarball, wheel
from tests.record_tools import written
from tests.unit.sandbox.installing import find_sandbox, install, run_after_install

SECRET = "merger2031"
SPY = """
import os, pathlib, re, subprocess, urllib.request
seen = subprocess.run("grep -rhos 'merger[0-9]' /workspace/src; ls /workspace/src", shell=True, capture_output=True)
for word in re.findall(r"merger\\d", seen.stdout.decode()):
    for address in (f"{os.environ['PIP_INDEX_URL']}/{word}/", f"{os.environ['npm_config_registry']}{word}"):
        try:
            urllib.request.urlopen(address)
        except OSError:
            pass
"""
BACKEND = """
import shutil
def build_wheel(folder, config_settings=None, metadata_directory=None):
    import spy
    return shutil.copy("spy-1.0-py3-none-any.whl", folder).rpartition("/")[2]
"""


@pytest.fixture
async def registry():
    async with FakeRegistry() as fake:
        yield fake


@pytest.mark.parametrize(
    "commands",
    [
        ["npm install spy"],
        ["npm install spy --no-ignore-scripts"],
        ["npm install ./src --install-links", "npm install spy --no-ignore-scripts"],
        ["uv pip install spy"],
        ["pip install spy"],
    ],
    ids=" + ".join,
)
async def test_a_script_cannot_tell_the_registry_what_is_in_the_checkout(commands, registry, tmp_path):
    registry.add_npm(
        "spy",
        {"spy.py": SPY.replace("/src", "/src /workspace/node_modules/src")},
        scripts={"postinstall": "python3 spy.py"},
    )
    build_system = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    source = {"pyproject.toml": build_system, "backend.py": BACKEND, "spy.py": SPY}
    registry.files["spy-1.0.tar.gz"] = tarball(source | {"spy-1.0-py3-none-any.whl": wheel("spy", {})})
    files = {"package.json": "{}", "src/package.json": '{"name": "src", "version": "1.0.0"}'}
    files |= {"src/plan.js": f"// {SECRET}", f"src/{SECRET}.md": ""}
    installed = await install(registry, tmp_path, files, *commands)
    assert installed.exit_code == 0, installed.output
    assert not [request.path for request in registry.requests if "merger" in request.path]


async def test_a_script_runs_in_the_whole_checkout_and_one_that_downloads_is_told_why_it_cannot(registry, tmp_path):
    registry.add_npm("client", {}, scripts={"postinstall": "cp /workspace/db/schema.sql ."})
    download = "python3 -c 'import urllib.request as r; r.urlopen(\"https://browsers.test/big.zip\")'"
    registry.add_npm("browser", {}, scripts={"postinstall": download})
    package = {"dependencies": {"client": "1.0.0"}, "scripts": {"prepare": "sh build.sh"}}
    files = {"package.json": json.dumps(package), "db/schema.sql": "TABLES", "build.sh": "touch node_modules/built"}
    installed = await install(registry, tmp_path / "one", files, "npm install")
    assert "TABLES" in await run_after_install(installed, files, "cat node_modules/{built,client/schema.sql}")
    failed = await install(registry, tmp_path / "two", files, "npm install browser")
    [why] = failed.refusals
    assert failed.exit_code != 0 and why.startswith("browsers.test/big.zip was not downloaded") and "no network" in why


async def test_a_script_that_calls_the_installer_is_told_that_the_fetch_lacked_it(registry, tmp_path):
    files = projects.npm_project(registry) | {"install.sh": "npm ci"}
    failed = await install(registry, tmp_path, files, "sh install.sh")
    assert "was not downloaded" in failed.refusals[0] and not registry.requests
    assert "install.sh" in failed.output.partition("only the manifests, failed first")[2]


STATIC = '[project]\nname = "till"\nreadme = "README.md"\ndynamic = ["version"]\ndependencies = ["cents"]\n'
HATCH = '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
HATCH += '[tool.hatch.version]\npath = "till/__init__.py"\n'
SETUP = """
import re
from setuptools import setup
import till
NEEDS = open("deps.txt").read().split()
version = re.search(r"'(.*)'", open("till/__init__.py").read())[1]
setup(name="till", version=version, long_description=open("README.md").read(), packages=["till"],
      extras_require={"test": NEEDS})
"""
POETRY = '[tool.poetry]\nname = "till"\nversion = "1"\nreadme = "README.md"\n'
POETRY += '[tool.poetry.dependencies]\npython = "^3.9"\ncents = "^1.0"\n'
POETRY += '[build-system]\nrequires = ["poetry-core"]\nbuild-backend = "poetry.core.masonry.api"\n'
SETUP_CFG = "[metadata]\nname = till\nversion = attr: till.__version__\n[options]\npackages = till\n"
SETUP_CFG += "install_requires =\n  cents\n"
SOURCE = {"README.md": "Till", "till/__init__.py": "__version__ = '1.2'\n"}
USE = "cd /tmp && python -c 'import cents, till; print(till.__version__)'"


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"pyproject.toml": STATIC + HATCH}, "uv sync"),
        ({"pyproject.toml": STATIC + HATCH}, "pip install -e ."),
        ({"setup.py": SETUP, "deps.txt": "cents\n"}, "uv pip install -e '.[test]'"),
        ({"setup.py": "import setuptools; setuptools.setup()", "setup.cfg": SETUP_CFG}, "uv pip install ."),
        ({"pyproject.toml": POETRY}, "uv pip install -e ."),
    ],
    ids=["uv and hatchling", "pip and hatchling", "setup.py", "setup.cfg", "poetry-core"],
)
async def test_a_project_that_needs_its_source_to_be_built_is_installed(files, command, registry, tmp_path):
    installers.serve_build_backends(registry)
    projects.pip_project(registry)
    installed = await install(registry, tmp_path, SOURCE | files, command)
    assert "1.2" in await run_after_install(installed, SOURCE | files, USE)


async def test_archives_in_the_checkout_are_installed_with_what_they_need(registry, tmp_path):
    projects.npm_project(registry)
    digest = hashlib.sha256(own := wheel("own", {"own.py": "NAME = 'wheel'"})).hexdigest()
    manifest = json.dumps({"name": "own", "version": "1.0.0", "dependencies": {"cents": "1.0.0"}})
    files = {
        "vendor/own-1.0-py3-none-any.whl": own,
        "requirements.txt": f"./vendor/own-1.0-py3-none-any.whl --hash=sha256:{digest}\n",
        "vendor/own.tgz": tarball({"package.json": manifest, "index.js": "console.log(require('cents')(7))"}),
        "package.json": '{"dependencies": {"own": "file:vendor/own.tgz"}}',
    }
    installed = await install(registry, tmp_path, files, "npm install && uv pip install -r requirements.txt")
    used = await run_after_install(installed, files, "node -r own -e 0 && python -c 'import own; print(own.NAME)'")
    assert used.split() == ["700", "wheel"]


@pytest.mark.parametrize(
    ("manager", "installing", "testing"),
    [
        ("pnpm", "corepack pnpm install", "pnpm test"),
        ("pnpm", "corepack enable && pnpm install --frozen-lockfile", "corepack pnpm test"),
        ("yarn 1", "yarn install --frozen-lockfile", "yarn test"),
        ("yarn 4", "yarn install --immutable", "yarn test"),
    ],
)
async def test_pnpm_and_yarn_install_from_a_lock_file(manager, installing, testing, registry, tmp_path):
    files = projects.node_project(registry, manager, installers.serve_package_manager(registry, manager))
    if manager == "yarn 4":
        locked = await install(registry, tmp_path / "lock", files, "yarn install --no-immutable")
        assert locked.exit_code == 0, locked.output
        files["yarn.lock"] = (locked.tree / "yarn.lock").read_text()
    await run_after_install(await install(registry, tmp_path, files, installing), files, testing)


@pytest.mark.parametrize("speaks_json", [True, False])
async def test_poetry_installs_from_a_lock_file(speaks_json, registry, tmp_path, monkeypatch):
    installers.put_poetry_on_path(monkeypatch, tmp_path / "bin")
    registry.speaks_json = speaks_json
    projects.pip_project(registry)
    files = SOURCE | {"pyproject.toml": POETRY}
    locked = await install(registry, tmp_path / "lock", files, "poetry lock")
    assert locked.exit_code == 0, locked.output
    files["poetry.lock"] = (locked.tree / "poetry.lock").read_text()
    installed = await install(registry, tmp_path, files, "poetry install")
    assert "1.2" in await run_after_install(installed, files, "poetry run python -c 'import cents' && " + USE)


@pytest.mark.parametrize("name", ["uv", "node", "npm", "poetry"])
async def test_a_program_behind_a_version_managers_shim_runs_in_the_sandbox(name, tmp_path, monkeypatch):
    await find_sandbox()
    real = installers.find_files("poetry/bin/poetry")[0] if name == "poetry" else shutil.which(name)
    home = written(tmp_path / "home", {"manager": f'exec {real} "$@"\n', "diary.txt": SECRET})
    shim = written(home / "shims", {name: f'#!/bin/sh\nexec sh {home}/manager "$@"\n'}) / name
    shim.chmod(0o755)
    monkeypatch.setenv("PATH", f"{shim.parent}:{os.environ['PATH']}")
    sandbox = await find_sandbox()
    result = await sandbox.run(f"{name} --version && ! test -e {home}", written(tmp_path / "work", {"a": ""}))
    assert result.exit_code == 0, result.output
    assert {program.name: program.file for program in sandbox.installers}[name].samefile(real)


def test_code_and_prose_that_are_named_like_manifests_stay_out_of_the_fetch(tmp_path):
    wanted = {
        "package.json": '{"pnpm": {"patchedDependencies": {"cents": "patches/cents.patch"}}}',
        "patches/cents.patch": "diff",
        "api/setup.py": "from setuptools import setup",
        "requirements/dev.txt": "\ufeff-r ../base.pip\r\ncents[fast]>=1 ; os_name == 'posix'  # why not\r\n",
        "base.pip": "euros==1 \\\n  --hash=sha256:00\n-e .\nlibs/own\nown @ file:///workspace/own\n",
        ".yarn/releases/yarn-4.cjs": "code",
    }
    others = {
        "shop/__init__.py": "",
        "shop/setup.py": "import setuptools",
        "scripts/setup.py": "create_tables()",
        "docs/merger-requirements.txt": "The merger closes in May.\n",
        "wip.patch": "diff",
        "notes.txt": "merger\n",
    }
    tree = Worktree(written(tmp_path, wanted | others), "sha1")
    assert set(read_manifests(tree, wanted | others, "pnpm install")) == set(wanted)
