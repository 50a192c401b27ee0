"""The operator's MCP servers, as tools for the model."""

import asyncio
import hashlib
import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from bot.errors import Problem
from bot.mcp_client.config import ServerConfig
from bot.mcp_client.connection import McpConnection

if TYPE_CHECKING:
    from mcp.types import CallToolResult, Tool


MAX_NAME_CHARACTERS = 64
_NOT_IN_A_PROPERTY = re.compile(r"[^a-zA-Z0-9_.-]")
MAX_OUTPUT_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class McpTool:
    """An MCP server's tool, with a name and a schema that the model's API accepts."""

    name: str
    description: str
    input_schema: dict[str, Any]
    read_only: bool | None  # None where the server does not say.
    destructive: bool | None


class McpServers:
    """The connections to all of the operator's MCP servers, with their tools and why any of them failed."""

    def __init__(
        self, config: Mapping[str, ServerConfig], *, start_timeout: float = 60, call_timeout: float = 120
    ) -> None:
        self.tools: list[McpTool] = []
        self.failures: dict[str, str] = {}
        self.secrets: list[str] = sorted({secret for server in config.values() for secret in server.secrets})
        self._connections = {name: McpConnection(config[name], start_timeout) for name in sorted(config)}
        self._call_timeout = call_timeout
        self._routes: dict[str, tuple[str, str]] = {}
        self._real_properties: dict[str, dict[str, str]] = {}

    async def start(self) -> None:
        """Connect to each server. The tools are listed once, sorted: a change would void the model's prompt cache."""
        await asyncio.gather(*map(self._connect, self._connections))
        for server, connection in self._connections.items():
            for tool in sorted(connection.tools, key=lambda tool: tool.name):
                if (server, tool.name) not in self._routes.values():
                    name = self._choose_tool_name(server, tool.name)
                    self._routes[name] = (server, tool.name)
                    aliases = _choose_property_aliases(tool.input_schema.get("properties") or {})
                    self._real_properties[name] = {alias: real for real, alias in aliases.items()}
                    self.tools.append(_convert_tool(name, tool, aliases))

    async def close(self) -> None:
        await asyncio.gather(*(connection.close() for connection in self._connections.values()))

    async def call_tool(self, name: str, arguments: dict[str, Any]) -> tuple[str, bool]:
        """Call a tool by the name that the model knows. Returns the result as text, and whether it is an error."""
        if name not in self._routes:
            return f"There is no tool named {name}.", True
        server, tool = self._routes[name]
        connection = self._connections[server]
        arguments = {self._real_properties[name].get(key, key): value for key, value in arguments.items()}
        try:
            result = await connection.call_tool(tool, arguments, self._call_timeout)
        except Problem as problem:
            self.failures[server] = str(problem)
            return f"The MCP server {server} is not available: {problem}. Nothing was run.", True
        except TimeoutError:
            return f"{name} did not answer within {self._call_timeout:g} seconds. Its outcome is unknown.", True
        except Exception as error:
            return f"{name} failed: {connection.describe_error(error)}. Its outcome is unknown.", True
        self.failures.pop(server, None)
        return _format_result(result), bool(result.is_error)

    async def _connect(self, server: str) -> None:
        try:
            await self._connections[server].open()
        except Problem as problem:
            self.failures[server] = str(problem)

    def _choose_tool_name(self, server: str, tool: str) -> str:
        """Choose a name for a server's tool that the model's API accepts and that no other tool has."""
        name = re.sub(r"[^a-zA-Z0-9_-]", "_", f"mcp__{server}__{tool}")
        if len(name) <= MAX_NAME_CHARACTERS and name not in self._routes:
            return name
        suffix = hashlib.sha256(json.dumps([server, tool]).encode()).hexdigest()[:8]
        return f"{name[: MAX_NAME_CHARACTERS - len(suffix) - 1]}_{suffix}"


def _choose_property_aliases(properties: Collection[str]) -> dict[str, str]:
    """Map each property to a name that the API takes. One such as `$top` would get every model request refused."""
    aliases: dict[str, str] = {}
    for real in properties:
        alias = _NOT_IN_A_PROPERTY.sub("_", real)[:MAX_NAME_CHARACTERS] or "_"
        if alias != real and (alias in properties or alias in aliases.values()):
            alias = f"{alias[: MAX_NAME_CHARACTERS - 9]}_{hashlib.sha256(real.encode()).hexdigest()[:8]}"
        aliases[real] = alias
    return aliases


def _convert_tool(name: str, tool: "Tool", aliases: Mapping[str, str]) -> McpTool:
    # The Messages API takes only a plain object at the top of a schema. The server still checks the rest.
    schema = {key: value for key, value in tool.input_schema.items() if key not in ("oneOf", "anyOf", "allOf")}
    schema["properties"] = {alias: schema["properties"][real] for real, alias in aliases.items()}
    if isinstance(required := schema.get("required"), list):
        schema["required"] = [aliases.get(real, real) for real in required]
    hints = tool.annotations
    return McpTool(
        name=name,
        description=tool.description or tool.title or tool.name,
        input_schema={**schema, "type": "object"},
        read_only=hints.read_only_hint if hints else None,
        destructive=hints.destructive_hint if hints else None,
    )


def _format_result(result: "CallToolResult") -> str:
    parts = []
    for block in result.content:
        if block.type == "text":
            parts.append(block.text)
        elif block.type == "resource":
            parts.append(getattr(block.resource, "text", f"[binary resource {block.resource.uri}]"))
        elif block.type == "resource_link":
            parts.append(f"[{block.name}]({block.uri})")
        else:
            parts.append(f"[{block.type}, not shown]")
    text = "\n".join(parts)
    if not text.strip() and result.structured_content is not None:
        text = json.dumps(result.structured_content, ensure_ascii=False)
    if len(text) > MAX_OUTPUT_CHARACTERS:
        return text[:MAX_OUTPUT_CHARACTERS] + "\n[Cut at the limit of 1 MB.]"
    if not text.strip():
        return "(no output)"
    return text
