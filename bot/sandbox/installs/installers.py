"""Running a project's installer in the sandbox, with the gateway as its only way out."""

import re
from collections.abc import Sequence
from pathlib import Path

from bot.sandbox.bubblewrap import WORKSPACE, CommandResult, Provisions, Sandbox
from bot.sandbox.installs.registries import SETTINGS, Registry, build_registry_variables
from bot.sandbox.installs.registry_client import Authorize
from bot.sandbox.limits import GB

MAX_INSTALL_BYTES = 5 * GB
NO_REGISTRY_MESSAGE = (
    f"This server has no package registry ({', '.join(SETTINGS.values())}), so nothing can be installed."
)
MANIFESTS = (
    *("pyproject.toml", "setup.py", "setup.cfg", "*requirements*.txt", "*constraints*.txt", "pylock*.toml"),
    *("uv.lock", "uv.toml", ".python-version", "poetry.lock", "pdm.lock", "Pipfile", "Pipfile.lock"),
    *("package.json", "package-lock.json", "npm-shrinkwrap.json", ".npmrc", "yarn.lock", "pnpm-*.yaml", "*.patch"),
)
"""The files that say what a project installs."""

CACHE = ".codeplot-downloads"
"""It lies in the work tree, so that it is on disk and uv can link to its files."""
VARIABLES = {
    "VIRTUAL_ENV": f"{WORKSPACE}/.venv",
    "TMPDIR": f"{WORKSPACE}/{CACHE}",
    "UV_CACHE_DIR": f"{WORKSPACE}/{CACHE}/uv",
    "UV_PYTHON_DOWNLOADS": "never",
    "PIP_NO_CACHE_DIR": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PIP_NO_INPUT": "1",
    "PIP_PROGRESS_BAR": "off",
    "npm_config_cache": f"{WORKSPACE}/{CACHE}/npm",
    "npm_config_audit": "false",
    "npm_config_fund": "false",
    "npm_config_update_notifier": "false",
    "HUSKY": "0",
}


async def run_installer(
    sandbox: Sandbox,
    command: str,
    work_tree: Path,
    history: Path | None,
    registries: Sequence[Registry],
    listed_hosts: Sequence[str],
    authorize: Authorize,
) -> tuple[CommandResult, list[str]]:
    """Run an install command behind a gateway. Returns how it ended, and what the gateway refused it."""
    from bot.sandbox.gateway_proxy import open_proxy
    from bot.sandbox.installs.gateway import open_gateway

    async with open_gateway(registries, listed_hosts, authorize) as gateway, open_proxy(gateway.handle_request) as door:
        given = Provisions(
            folders={".git": history} if history else {},
            programs=[".venv/bin"],
            variables=VARIABLES | build_registry_variables(list(registries)),
            door=door,
        )
        return await sandbox.run(build_install_script(command), work_tree, given=given), list(gateway.refusals)


def build_install_script(command: str) -> str:
    """Build the script that runs a command, first making a virtual environment if pip or `uv pip` needs one."""
    lines = ["set -o pipefail", f"mkdir -p {CACHE}"]
    makes_its_own = re.search(r"(?<![./\w])(?:venv|virtualenv) ", command)
    if re.search(r"\buv pip\b", command) and not makes_its_own:
        lines.append("test -d .venv || uv venv --quiet .venv || exit")
    elif re.search(r"\bpip3?\b", command) and not makes_its_own:
        # Debian's Python lacks ensurepip until python3-venv is installed.
        lines.append("test -x .venv/bin/pip || python3 -m venv .venv || uv venv --quiet --clear --seed .venv || exit")
    return "\n".join([*lines, command])
