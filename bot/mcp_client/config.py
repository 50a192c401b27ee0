"""Reading the operator's `mcpServers` file. Its values may be secrets, so an error names only the place."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal
from urllib.parse import parse_qsl, urlsplit

from bot.decoding import read_text
from bot.errors import Problem

STRING = r'("(?:[^"\\\n]|\\.)*")'
COMMENT_OR_ODD_SPACE = re.compile(STRING + r"|//[^\n]*|(?:#|```)[^\n]*|/\*(?s:.*?)\*/|[\u00a0\u200b\ufeff\x1a]")
TRAILING_COMMA = re.compile(STRING + r"|,(?=\s*[}\]])")
VARIABLE = re.compile(r"\$\{(?:env:)?([^}:]+)(?::-([^}]*)|(:[^}]*))?\}")
SECRET_NAME = re.compile(r"token|secret|passw|key|auth|credential|cookie|signature|(\b|_)(pat|pass|pwd)\b", re.I)
RANDOM_LOOKING = re.compile(r"(?=.*\d)(?=.*[a-zA-Z])[\w+=.-]{24,}")
MIN_SECRET_CHARACTERS = 6  # Redacting anything shorter would riddle ordinary text.

Transport = Literal["stdio", "http", "sse"]
TRANSPORTS: dict[str, Transport] = {"stdio": "stdio", "http": "http", "streamablehttp": "http", "sse": "sse"}


@dataclass(frozen=True)
class ServerConfig:
    """How to reach one MCP server: a command to start, or a URL."""

    transport: Transport
    command: str = ""
    args: tuple[str, ...] = field(default=(), repr=False)
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    cwd: str | None = None
    url: str = field(default="", repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def secrets(self) -> set[str]:
        """The configured values that look secret, by their names or their form."""
        named = [*self.env.items(), *self.headers.items(), *parse_qsl(urlsplit(self.url).query)]
        named += [(flag, value) for flag, value in pairwise(self.args) if flag.startswith("--")]
        named += [(word.partition("=")[0], word.partition("=")[2]) for word in self.args]
        found = {value for name, value in named if SECRET_NAME.search(name) or RANDOM_LOOKING.fullmatch(value)}
        found |= {re.sub(r"(?i)^(bearer|basic|token) +", "", value) for value in found}
        for value in (self.url, *self.args, *self.env.values()):
            found.update(re.findall(r"://[^/:@\s]*:([^/@\s]+)@", value))
        return {value for value in found if len(value) >= MIN_SECRET_CHARACTERS}


def read_mcp_config(path: Path | str, environ: Mapping[str, str] = os.environ) -> dict[str, ServerConfig]:
    """Read the servers that are not disabled, by name."""
    document = _load_json(Path(path))
    servers = None
    if isinstance(document, dict):
        servers = document.get("mcpServers", document.get("servers"))
    if not isinstance(servers, dict):
        raise Problem(f'{path} needs an "mcpServers" object, with an entry for each server.')
    found = {}
    for name, entry in servers.items():
        place = f"{path}: mcpServers.{name}"
        if not isinstance(entry, dict):
            raise Problem(f'{place} must be an object with a "command" or a "url".')
        if not _read_flag(entry, "disabled", False, place) and _read_flag(entry, "enabled", True, place):
            found[name] = _parse_server(
                {key: value for key, value in entry.items() if value is not None}, place, environ
            )
    return found


def _load_json(path: Path) -> Any:
    """Load a JSON file that may have comments and trailing commas. Refuses a key that has two different values."""
    try:
        text = read_text(path.expanduser())
    except OSError as error:
        raise Problem(f"The MCP configuration {path} cannot be read: {error.strerror}.") from None
    text = re.sub(r"\r+\n?", "\n", text)
    for ignored in (COMMENT_OR_ODD_SPACE, TRAILING_COMMA):
        # Blanked, not cut, so that an error's line and column stay true.
        text = ignored.sub(lambda match: match[1] or re.sub(r"[^\n]", " ", match[0]), text)

    def refuse_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        merged = dict(pairs)
        if repeated := [key for key, value in pairs if repr(merged[key]) != repr(value)]:
            raise Problem(f'{path} gives "{repeated[0]}" twice in one object. Keep one.')
        return merged

    try:
        return json.loads(text, object_pairs_hook=refuse_repeats)
    except json.JSONDecodeError as error:
        raise Problem(f"{path} is not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}.") from None


def _read_flag(entry: dict[str, Any], key: str, default: bool, place: str) -> bool:
    if entry.get(key) is None:
        return default
    said = str(entry[key]).strip().lower()
    if said not in ("true", "false", "1", "0"):
        raise Problem(f"{place}.{key} must be true or false.")
    return said in ("true", "1")


def _expand_value(value: object, place: str, environ: Mapping[str, str]) -> str:
    """Turn a JSON value into text, and fill in each `${VARIABLE}` from the environment."""

    def expand(match: re.Match[str]) -> str:
        name, default, unknown_form = match.groups()
        if unknown_form or (name not in environ and default is None):
            raise Problem(f"{place} uses ${{{name}}}, which is not set in the environment.")
        return environ.get(name) or default or ""

    if isinstance(value, str):
        return VARIABLE.sub(expand, value)
    if isinstance(value, int | float):
        return json.dumps(value)
    raise Problem(f"{place} must be text.")


def _parse_server(entry: dict[str, Any], place: str, environ: Mapping[str, str]) -> ServerConfig:
    """Check one server's entry, and build its configuration. `place` names the entry in errors."""

    def read_field(key: str) -> str:
        return _expand_value(entry.get(key, ""), f"{place}.{key}", environ).strip()

    def read_table(key: str) -> dict[str, str]:
        if not isinstance(given := entry.get(key, {}), dict):
            raise Problem(f"{place}.{key} must be an object of names and values.")
        return {
            name: _expand_value(value, f"{place}.{key}.{name}", environ)
            for name, value in given.items()
            if value is not None
        }

    command = read_field("command")
    url = read_field("url") or read_field("serverUrl") or read_field("httpUrl")
    if bool(command) == bool(url):
        raise Problem(f'{place} needs either a "command" or a "url".')
    kind = re.sub(r"[-_]", "", (read_field("type") or read_field("transport")).lower())
    if not kind:
        kind = "stdio" if command else "http"
    if kind not in TRANSPORTS or (kind == "stdio") != bool(command):
        raise Problem(f'{place}.type must be "stdio" with a command, or "http" or "sse" with a url.')
    if url:
        if not re.match(r"(?i)https?://([^\s/\[\]]+|\[[\da-f:]+\](:\d+)?)(/\S*)?$", url):
            raise Problem(f"{place}.url must be an http:// or https:// address.")
        headers = {name: " ".join(value.split()) for name, value in read_table("headers").items()}
        return ServerConfig(TRANSPORTS[kind], url=url, headers=headers)
    if not isinstance(given := entry.get("args", []), list):
        raise Problem(f"{place}.args must be a list.")
    args = tuple(_expand_value(value, f"{place}.args[{index}]", environ) for index, value in enumerate(given))
    return ServerConfig(
        "stdio",
        command=os.path.expanduser(command),
        args=args,
        env=read_table("env"),
        cwd=os.path.expanduser(read_field("cwd")) or None,
    )
