"""Cursor."""

from collections.abc import Sequence

from bot.coding_agents.agents.agent import CodingAgent, McpFile, RuleFolder


def _format_front_matter(globs: Sequence[str]) -> str:
    # Cursor splits the line at its commas, and would take quotes for a part of a glob.
    return f"globs: {','.join(globs)}\nalwaysApply: false"


CURSOR = CodingAgent(
    name="cursor",
    signs=(".cursor", ".cursorrules"),
    mcp=McpFile(".cursor/mcp.json", "mcpServers"),
    rules=RuleFolder(".cursor/rules", ".mdc", _format_front_matter),
)
