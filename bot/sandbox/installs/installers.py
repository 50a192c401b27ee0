"""Running a project's installer in the sandbox, in two steps, so that no code is there while a registry can be reached.

The fetch runs the command among the manifests alone, with the gateway as its way out. The install runs it again in the
whole checkout, where it gets only the answers that the fetch recorded.
"""

import asyncio
import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from bot.errors import Problem
from bot.repository.clones.checkout_files import Worktree
from bot.repository.disk import make_scratch_folder
from bot.sandbox.bubblewrap import CommandResult, Provisions, Sandbox
from bot.sandbox.gateway_proxy import Handler, open_proxy
from bot.sandbox.installs.manifests import MAX_MANIFEST_BYTES, read_manifests
from bot.sandbox.installs.registries import SETTINGS, Registry, build_registry_variables
from bot.sandbox.installs.registry_client import Authorize
from bot.sandbox.installs.scripts import (
    CACHE,
    TOOLS,
    VARIABLES,
    build_fetch_script,
    build_install_script,
    makes_own_environment,
)
from bot.sandbox.installs.stand_ins import add_stand_ins
from bot.sandbox.limits import GB

MAX_INSTALL_BYTES = 5 * GB
_FETCH_OUTPUT_SHOWN = 1_500
NO_REGISTRY_MESSAGE = (
    f"This server has no package registry ({', '.join(SETTINGS.values())}), so nothing can be installed."
)


@dataclass(frozen=True)
class Installer:
    """Runs install commands in a sandbox, against the operator's registries."""

    sandbox: Sandbox
    registries: Sequence[Registry]
    listed_hosts: Sequence[str]
    authorize: Authorize

    async def install(
        self, commands: Sequence[str], work_tree: Path, project_files: Collection[str], history: Path | None = None
    ) -> tuple[CommandResult, list[str]]:
        """Run the last command in a checkout that has what the others installed.

        Returns how it ended, and what it asked for in vain. What the others installed has seen the code, so the fetch
        cannot have it, and runs them again.
        """
        from bot.sandbox.installs.gateway import open_gateway
        from bot.sandbox.installs.recording import Recording

        async with make_scratch_folder(work_tree.parent) as scratch:
            bare_tree = scratch / "manifests"
            await asyncio.to_thread(_copy_manifests, work_tree, project_files, "\n".join(commands), bare_tree)
            recording = Recording(scratch)
            async with open_gateway(self.registries, self.listed_hosts, self.authorize, recording) as gateway:
                fetched = await self._run_script(build_fetch_script(commands), bare_tree, gateway.handle_request)
            if fetched.ended_by:
                return fetched, recording.refusals
            await asyncio.to_thread(_move_downloads, bare_tree, work_tree, commands)
            script = build_install_script(commands[-1])
            result = await self._run_script(script, work_tree, recording.replay_answer, history)
        if result.exit_code and fetched.exit_code and recording.refusals:
            why = f"The fetch, which has only the manifests, failed first:\n{fetched.output[-_FETCH_OUTPUT_SHOWN:]}"
            result = replace(result, output=f"{result.output}\n{why}")
        return result, recording.refusals

    async def _run_script(
        self, script: str, work_tree: Path, handler: Handler, history: Path | None = None
    ) -> CommandResult:
        async with open_proxy(handler) as door:
            given = Provisions(
                folders={".git": history} if history else {},
                programs=[".venv/bin", f"{TOOLS}/bin"],
                variables=VARIABLES | build_registry_variables(self.registries),
                door=door,
            )
            return await self.sandbox.run(script, work_tree, given=given)


def _copy_manifests(work_tree: Path, project_files: Collection[str], command: str, target: Path) -> None:
    tree = Worktree(work_tree, "sha1")
    manifests = read_manifests(tree, project_files, command)
    add_stand_ins(manifests, tree, project_files, command)
    target.mkdir()
    copy = Worktree(target, "sha1")
    for path, data in manifests.items():
        copy.save(path, data)


def _move_downloads(bare_tree: Path, work_tree: Path, commands: Sequence[str]) -> None:
    """Move into the checkout what the fetch made, as far as the install would only make the same again."""
    names = [CACHE, TOOLS]
    if len(commands) == 1 and not makes_own_environment(commands[0]):
        names.append(".venv")
    if len(commands) == 1 and _are_npm_packages_complete(bare_tree):
        names.append("node_modules")
    for name in names:
        if os.path.lexists(bare_tree / name) and not os.path.lexists(work_tree / name):
            (bare_tree / name).rename(work_tree / name)


def _are_npm_packages_complete(bare_tree: Path) -> bool:
    """Return whether npm has installed packages, of which none has a script to run or comes from the checkout."""
    with suppress(Problem):
        installed = Worktree(bare_tree, "sha1").load_content("node_modules/.package-lock.json", MAX_MANIFEST_BYTES)
        return not re.search(rb'"hasInstallScript"|"link"|"file:', installed.data)
    return False
