"""Codeplot's entry in an agent's list of MCP servers. Each function raises ValueError for a file it cannot understand.

An entry named `codeplot` that the team wrote itself is neither changed nor removed.
"""

import re
import tomllib

from bot.coding_agents.agents.agent import McpFile
from bot.coding_agents.install.json_text import JsonText

_NAME = "codeplot"
_JSON_ENTRY = {"type": "stdio", "command": "codeplot", "args": ["mcp"]}
# It does not say `required = true`, with which Codex would not start for a teammate who has no Codeplot.
_TOML_ENTRY = """\
# Written by `codeplot agents install`.
[{key}.codeplot]
command = "codeplot"
args = ["mcp"]
"""


def add_server(text: str | None, file: McpFile) -> str | None:
    if file.path.endswith(".toml"):
        return _add_toml_table(text, file.key)
    settings = JsonText(text, allows_comments=file.allows_comments)
    if _NAME not in settings.read_object(file.key):
        settings.add_item([file.key, _NAME], _JSON_ENTRY)
    return settings.text


def remove_server(text: str | None, file: McpFile) -> str | None:
    if file.path.endswith(".toml"):
        return _remove_toml_table(text, file.key)
    settings = JsonText(text, allows_comments=file.allows_comments)
    if settings.read_object(file.key).get(_NAME) == _JSON_ENTRY:
        settings.remove_item([file.key, _NAME])
    return settings.text


def _add_toml_table(text: str | None, key: str) -> str:
    table = _TOML_ENTRY.format(key=key)
    if text is None:
        return table
    if _NAME in _read_toml_servers(text, key):
        return text
    table = f"\n{table}"
    if "\r\n" in text:
        table = table.replace("\n", "\r\n")
    try:
        tomllib.loads(text + table)
    except ValueError:
        raise ValueError(f"`{key}` is an inline table, to which nothing can be added") from None
    return text + table


def _remove_toml_table(text: str | None, key: str) -> str | None:
    # Without its heading, a key that someone added to the table would fall to the table above.
    if text is None or _read_toml_servers(text, key).get(_NAME) != {"command": "codeplot", "args": ["mcp"]}:
        return text
    table = r"\r?\n".join(map(re.escape, _TOML_ENTRY.format(key=key).split("\n")))
    if re.fullmatch(table, text):
        return None
    return re.sub(rf"(?:\A|\r?\n(?={table}\Z)|(?<=\n)){table}", "", text)


def _read_toml_servers(text: str, key: str) -> dict[str, object]:
    servers = tomllib.loads(text).get(key, {})
    if not isinstance(servers, dict):
        raise ValueError(f"`{key}` is not a table")
    return servers
