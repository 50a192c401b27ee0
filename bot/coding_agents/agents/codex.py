"""OpenAI's Codex. It reads files through its shell, and edits them with patches."""

from bot.coding_agents.agents.agent import CodingAgent, HookFile, McpFile

CODEX = CodingAgent(
    name="codex",
    signs=(".codex", "AGENTS.md"),
    mcp=McpFile(".codex/config.toml", "mcp_servers"),
    hooks=HookFile(".codex/hooks.json", reading_tools="Bash", editing_tools="apply_patch"),
    advice="Codex skips new hooks in silence. Each person trusts the project, and then the hooks with /hooks.",
)
