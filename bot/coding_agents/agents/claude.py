"""Claude Code."""

from bot.coding_agents.agents.agent import CodingAgent, HookFile, McpFile

CLAUDE = CodingAgent(
    name="claude",
    signs=(".claude", "CLAUDE.md"),
    mcp=McpFile(".mcp.json", "mcpServers"),
    hooks=HookFile(
        ".claude/settings.json",
        reading_tools="Read|Bash",
        editing_tools="Edit|MultiEdit|Write|NotebookEdit",
        has_batch_event=True,
    ),
    advice="Start Claude Code at the repository's root. In a subfolder it runs none of the project's hooks.",
)
