"""The shell scripts and variables under which an install command runs: once to fetch, and once to install."""

import re
from collections.abc import Sequence

from bot.sandbox.bubblewrap import WORKSPACE
from bot.sandbox.installs.stand_in_backend import GENERATOR

CACHE = ".codeplot-downloads"
"""It lies in the work tree, so that it is on disk and uv can link to its files."""
TOOLS = ".codeplot-tools"
"""Holds the installers that came from a registry. It is kept with the install, since `pnpm test` needs pnpm."""
SHARED_VARIABLES = {
    "COREPACK_HOME": f"{WORKSPACE}/{TOOLS}/corepack",
    "COREPACK_DEFAULT_TO_LATEST": "0",
    "COREPACK_ENABLE_AUTO_PIN": "0",
    "POETRY_KEYRING_ENABLED": "false",
    # Plug'n'Play keeps packages where only Yarn finds them, outside what is kept of an install.
    "YARN_NODE_LINKER": "node-modules",
    "YARN_INSTALL_STATE_PATH": f"{WORKSPACE}/{TOOLS}/yarn-state.gz",
    "YARN_ENABLE_TELEMETRY": "0",
    "npm_config_update_notifier": "false",
}
"""For the install, and for the commands that use it."""
VARIABLES = SHARED_VARIABLES | {
    "VIRTUAL_ENV": f"{WORKSPACE}/.venv",
    "TMPDIR": f"{WORKSPACE}/{CACHE}",
    "XDG_CACHE_HOME": f"{WORKSPACE}/{CACHE}",
    "XDG_DATA_HOME": f"{WORKSPACE}/{CACHE}/data",
    "UV_PYTHON_DOWNLOADS": "never",
    "PIP_NO_CACHE_DIR": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PIP_NO_INPUT": "1",
    "PIP_PROGRESS_BAR": "off",
    "npm_config_cache": f"{WORKSPACE}/{CACHE}/npm",
    "npm_config_prefix": f"{WORKSPACE}/{TOOLS}",
    "npm_config_prefer_offline": "true",
    "npm_config_audit": "false",
    "npm_config_fund": "false",
    # Mirrors drop npm's signatures. The hash in `packageManager` is still checked.
    "COREPACK_INTEGRITY_KEYS": "0",
    "HUSKY": "0",
}
_SKIP_SCRIPTS = [
    "export npm_config_ignore_scripts=true pnpm_config_ignore_scripts=true YARN_ENABLE_SCRIPTS=0",
    "echo 'ignore-scripts true' > ~/.yarnrc",
]
_REMOVE_STAND_INS = (
    f"grep -ls {GENERATOR} .venv/lib/*/site-packages/*.dist-info/WHEEL | sed 's,/WHEEL$,,' | xargs -r rm -r"
)
# node-gyp would download them.
_USE_NODE_HEADERS = (
    'prefix=$(dirname "$(dirname "$(readlink -f "$(command -v node)")")"); '
    'test -d "$prefix/include/node" && export npm_package_config_node_gyp_nodedir="$prefix"'
)
_ENABLE_COREPACK_IN_TOOLS = (
    f'corepack() {{ if [ "$1" = enable ]; then set -- "$@" --install-directory {WORKSPACE}/{TOOLS}/bin; fi; '
    'command corepack "$@"; }'
)
_INSTALL_POETRY = (
    f"command -v poetry >/dev/null || {{ python3 -m venv {TOOLS}/poetry "
    f"|| uv venv --quiet --clear --seed {TOOLS}/poetry; "
    f"{TOOLS}/poetry/bin/pip install --quiet poetry && ln -s ../poetry/bin/poetry {TOOLS}/bin; }} || exit"
)


def build_fetch_script(commands: Sequence[str]) -> str:
    """Build the script that has each command download all that it can, with no source to build or scripts to run."""
    steps = []
    for command in commands:
        # What fails for lack of the source must not keep the rest from being fetched. The install judges the lock.
        command = re.sub(r"\s--locked\b", "", command.replace("&&\n", ";").replace("&&", ";"))
        steps.append(f"(\n{add_preparations(command)}\n)")
    return "\n".join([*_SKIP_SCRIPTS, *steps])


def build_install_script(command: str) -> str:
    """Build the script that runs a command in the whole checkout, on top of what the fetch left."""
    return "\n".join([_REMOVE_STAND_INS, "set -o pipefail", add_preparations(command)])


def makes_own_environment(command: str) -> bool:
    return bool(re.search(r"(?<![./\w])(?:venv|virtualenv) ", command))


def add_preparations(command: str) -> str:
    """Put before a command what its installer needs: a virtual environment, or the installer itself."""
    lines = [f"mkdir -p {CACHE}"]
    words = set(re.findall(r"\w+", command))
    if words & {"corepack", "pnpm", "yarn", "poetry"}:
        lines += [f"mkdir -p {TOOLS}/bin", _ENABLE_COREPACK_IN_TOOLS]
    if words & {"npm", "pnpm", "yarn"}:
        lines.append(_USE_NODE_HEADERS)
    for name in sorted(words & {"pnpm", "yarn"}):
        if "corepack" in words:
            lines.append(f"corepack enable {name}")
        else:
            lines.append(f"{name} --version >/dev/null 2>&1 || {{ corepack enable {name}; hash -r; }}")
    if re.search(r"(?:^|[;&|\n] *)poetry ", command):
        lines.append(_INSTALL_POETRY)
    return "\n".join([*lines, *_list_environment_steps(command), command])


def _list_environment_steps(command: str) -> list[str]:
    if makes_own_environment(command):
        return []
    if re.search(r"\buv pip\b", command):
        return ["test -d .venv || uv venv --quiet .venv || exit"]
    if re.search(r"\b(pip3?|poetry)\b", command):
        # Debian's Python lacks ensurepip until python3-venv is installed.
        return ["test -x .venv/bin/pip || python3 -m venv .venv || uv venv --quiet --clear --seed .venv || exit"]
    return []
