"""GitHub Copilot. Its MCP entry is the one that VS Code reads."""

from collections.abc import Sequence

from bot.coding_agents.agents.agent import CodingAgent, McpFile, RuleFolder


def _format_front_matter(globs: Sequence[str]) -> str:
    return f'applyTo: "{",".join(globs)}"'


COPILOT = CodingAgent(
    name="copilot",
    signs=(".github/copilot-instructions.md", ".github/instructions"),
    mcp=McpFile(".vscode/mcp.json", "servers", allows_comments=True),
    rules=RuleFolder(".github/instructions", ".instructions.md", _format_front_matter),
)
