"""The tools of the operator's MCP servers."""

import json
from typing import Any

from pydantic import BaseModel, ConfigDict

from bot.agent.autonomy import Assessment, Effect
from bot.agent.consulting import cut_to_bytes
from bot.agent.session import Session
from bot.agent.state.histories import Call
from bot.agent.tool import EXTERNAL, Tool
from bot.errors import Problem
from bot.mcp_client.servers import McpServers, McpTool
from bot.workspace.checkouts import compute_page_size


class Anything(BaseModel):
    """Takes any input, since the MCP server checks its own."""

    model_config = ConfigDict(extra="allow")


def build_operator_tools(servers: McpServers) -> list[Tool[Any]]:
    return [_wrap_mcp_tool(servers, tool) for tool in servers.tools]


def _wrap_mcp_tool(servers: McpServers, tool: McpTool) -> Tool[Anything]:
    """Wrap an MCP server's tool as one of Codeplot's, with approval and redaction."""
    effects = _derive_effects(tool)

    async def assess(_: Session, arguments: Anything) -> Assessment:
        shown = f"{tool.name} {json.dumps(arguments.model_dump(), indent=2, ensure_ascii=False)}"
        # What it destroys is outside the checkout, where no patch can bring it back.
        return Assessment(effects, shown, "json", data_loss="destructive" in (effects or ()))

    async def run(session: Session, _: Call, arguments: Anything) -> str:
        text, failed = await servers.call_tool(tool.name, arguments.model_dump())
        text = cut_to_bytes(session.services.redactor.redact(text), compute_page_size(session))
        if failed:
            raise Problem(text)
        return text

    return Tool(
        tool.name, tool.description, Anything, effects, run, assess, schema=tool.input_schema, is_for_members=True
    )


def _derive_effects(tool: McpTool) -> frozenset[Effect] | None:
    """Derive a tool's effects from its server's hints. Returns None if the server gives too few."""
    if tool.read_only:
        return EXTERNAL
    if tool.destructive is None:
        return None
    if tool.destructive:
        return frozenset({"external", "write", "destructive"})
    return frozenset({"external", "write"})
