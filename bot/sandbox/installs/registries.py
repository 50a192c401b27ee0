"""The package registries that installs may read: the operator's, or else those of the server's own pip and npm."""

import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from async_lru import alru_cache
from yarl import URL

from bot.errors import Problem
from bot.repository.processes import run_program

Language = Literal["python", "npm"]

SETTINGS: dict[Language, str] = {"python": "CODEPLOT_PYTHON_INDEX", "npm": "CODEPLOT_NPM_REGISTRY"}
_ADDRESS = r"(https?://[^\s)>]+)"
# The help shows the current index, also when no file or variable sets one.
_PIP_DEFAULT = rf"(?s)--index-url <url>.{{0,200}}?\(default\s+{_ADDRESS}"
_ADDRESS_COMMANDS: dict[Language, list[tuple[list[str], str]]] = {
    "python": [
        (["pip", "install", "--help"], _PIP_DEFAULT),
        (["pip3", "install", "--help"], _PIP_DEFAULT),
        ([sys.executable, "-m", "pip", "install", "--help"], _PIP_DEFAULT),
        (["uv", "pip", "install", "--help"], rf"UV_(?:DEFAULT_INDEX|INDEX_URL)={_ADDRESS}\]"),
        (["uv", "pip", "install", "--help"], rf"by default:\s+<{_ADDRESS}"),
    ],
    "npm": [(["npm", "config", "get", "registry"], _ADDRESS)],
}
"""Commands that print a registry's address, each with the pattern that finds it. The first answer counts."""


@dataclass(frozen=True)
class Registry:
    """A Python index or an npm registry."""

    language: Language
    url: URL
    """It ends in a slash, and holds no user or password."""

    @classmethod
    def from_address(cls, language: Language, address: str) -> "Registry":
        return cls(language, URL(address.rstrip("/") + "/").with_user(None))

    def is_same_origin(self, url: URL) -> bool:
        """Return whether an address has this registry's scheme, host and port."""
        return (url.scheme, url.host, url.port) == (self.url.scheme, self.url.host, self.url.port)

    def find_relative_path(self, url: URL) -> str | None:
        """Return the rest of an address that lies within this registry, or None if it lies outside."""
        if self.is_same_origin(url) and url.raw_path.startswith(self.url.raw_path):
            return url.raw_path.removeprefix(self.url.raw_path)
        return None


async def find_registries(python_index: str | None, npm_registry: str | None) -> list[Registry]:
    """Find each language's registry: the one that is set, or else the server's own. One set to `off` is left out."""
    chosen: dict[Language, str | None] = {"python": python_index, "npm": npm_registry}
    found = []
    for language, setting in chosen.items():
        address = setting or await _find_own_registry(language)
        if address and address != "off":
            found.append(Registry.from_address(language, address))
    return found


@alru_cache(ttl=600)
async def _find_own_registry(language: Language) -> str | None:
    """Ask this server's pip, uv or npm which registry it uses."""
    environment = {**os.environ, "COLUMNS": "1000", "NO_COLOR": "1"}
    for command, pattern in _ADDRESS_COMMANDS[language]:
        try:
            finished = await run_program(command, env=environment, cwd="/", timeout=30)
        except (Problem, OSError):
            continue
        if finished.code == 0 and (found := re.search(pattern, finished.output.decode(errors="replace"))):
            return found[1]
    return None


def build_registry_variables(listed: Sequence[Registry]) -> dict[str, str]:
    """Build the environment variables that point the installers at the registries."""
    variables: dict[str, str] = {}
    for registry in listed:
        address = str(registry.url)
        if registry.language == "npm":
            variables |= dict.fromkeys(["npm_config_registry", "pnpm_config_registry", "YARN_REGISTRY"], address)
            variables |= dict.fromkeys(["YARN_NPM_REGISTRY_SERVER", "COREPACK_NPM_REGISTRY"], address.rstrip("/"))
            variables["YARN_UNSAFE_HTTP_WHITELIST"] = registry.url.host or ""
            continue
        variables |= dict.fromkeys(["PIP_INDEX_URL", "UV_DEFAULT_INDEX"], address.rstrip("/"))
        if registry.url.scheme == "http":
            variables["PIP_TRUSTED_HOST"] = registry.url.host or ""
    return variables
