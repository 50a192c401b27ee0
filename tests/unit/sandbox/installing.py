"""Installing in a folder as a run does, and then running a command on what is kept of the install."""

import shutil
from dataclasses import dataclass

import pytest

from bot.sandbox.bubblewrap import probe_sandbox
from bot.sandbox.installs.installers import Installer
from bot.sandbox.installs.registries import Registry
from bot.sandbox.installs.scripts import CACHE
from bot.sandbox.installs.store import InstallContents, list_installed_paths, store_install
from tests.record_tools import written


@dataclass
class Installed:
    exit_code: int
    output: str
    refusals: list
    tree: object


async def find_sandbox():
    if not (shutil.which("npm") and shutil.which("uv")):
        pytest.skip("npm and uv are not installed")
    if isinstance(found := await probe_sandbox("auto", [], []), str):
        pytest.skip(found)
    return found


async def install(registry, folder, files, *commands, authorize=None):
    tree = written(folder / "work", files)
    listed = [
        Registry.from_address("npm", f"{registry.url}/npm"),
        Registry.from_address("python", f"{registry.url}/simple"),
    ]
    installer = Installer(await find_sandbox(), listed, [registry.files_url.partition("://")[2]], authorize)
    for count in range(1, len(commands) + 1):
        result, refusals = await installer.install(commands[:count], tree, files)
    return Installed(result.exit_code, result.output, refusals, tree)


async def run_after_install(installed, files, command):
    """Gives the command's output. It must succeed, and the install must have left the project's files as they were."""
    assert (installed.exit_code, installed.refusals) == (0, []), installed.output
    tree = installed.tree
    for path, content in files.items():
        assert (tree / path).read_bytes() == (content.encode() if isinstance(content, str) else content), path
    shutil.rmtree(tree / CACHE)
    contents = InstallContents(folders=list_installed_paths(tree, files)[0], files=[], credentials=[], is_shared=True)
    stored = store_install(tree.parent, "key", tree, contents)
    result = await (await find_sandbox()).run(command, written(tree.with_name("run"), files), given=stored.provisions)
    assert result.exit_code == 0, result.output
    return result.output
