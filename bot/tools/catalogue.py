"""Every tool that this server can offer. A role names those that it may use."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from bot.agent.tool import Tool
from bot.mcp_client.config import read_mcp_config
from bot.mcp_client.servers import McpServers
from bot.sandbox.bubblewrap import probe_sandbox
from bot.settings.schema import Settings
from bot.tools.interview import drafting, questions, review_replies, surveying
from bot.tools.mcp.operator import build_operator_tools
from bot.tools.research import answering, decisions, history, links, reading, remembering, remote
from bot.tools.runs import base_merging, editing, finishing, guarding, scoping, subagents, tasks
from bot.tools.runs.installing import build_install_tool
from bot.tools.runs.shell import build_shell_tool
from storage.secrets.redaction import Redactor

log = logging.getLogger(__name__)

TOOL_MODULES: list[Any] = [
    questions,
    drafting,
    surveying,
    reading,
    editing,
    remote,
    tasks,
    subagents,
    remembering,
    finishing,
    review_replies,
    history,
    decisions,
    links,
    answering,
    guarding,
    scoping,
    base_merging,
]


@asynccontextmanager
async def open_tools(settings: Settings, redactor: Redactor) -> AsyncIterator[tuple[dict[str, Tool[Any]], str]]:
    """Probe the sandbox and start the MCP servers. Yields the tools by name, and why there is no shell, or ""."""
    tools: list[Tool[Any]] = [tool for family in TOOL_MODULES for tool in family.TOOLS]
    sandbox = await probe_sandbox(settings.sandbox, settings.sandbox_mounts, [settings.data_dir])
    no_shell_reason = ""
    if isinstance(sandbox, str):
        no_shell_reason = sandbox
    else:
        tools += [build_shell_tool(sandbox), build_install_tool(sandbox)]
    configs = {}
    if settings.mcp_config:
        configs = read_mcp_config(settings.mcp_config)
    servers = McpServers(configs)
    for secret in servers.secrets:
        redactor.learn(secret)
    try:
        await servers.start()
        for name, failure in servers.failures.items():
            log.warning("The MCP server %s is left out: %s", name, failure)
        tools += build_operator_tools(servers)
        yield {tool.name: tool for tool in tools}, no_shell_reason
    finally:
        await servers.close()
