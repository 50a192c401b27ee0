"""Every coding agent that Codeplot can be installed for."""

from collections.abc import Sequence
from pathlib import Path

from bot.coding_agents.agents.agent import CodingAgent
from bot.coding_agents.agents.claude import CLAUDE
from bot.coding_agents.agents.codex import CODEX
from bot.coding_agents.agents.copilot import COPILOT
from bot.coding_agents.agents.cursor import CURSOR
from bot.errors import Problem
from bot.wording import clip, join_with_or

CODING_AGENTS = {agent.name: agent for agent in (CLAUDE, CODEX, CURSOR, COPILOT)}


def choose_agents(names: Sequence[str], root: Path) -> list[CodingAgent]:
    """Look up the named agents or, with no name, find those that the repository shows signs of."""
    for name in names:
        if name.lower() not in CODING_AGENTS:
            raise Problem(f"“{clip(name, 40)}” is no coding agent that I know. Name {join_with_or(CODING_AGENTS)}.")
    if names:
        return [agent for agent in CODING_AGENTS.values() if agent.name in map(str.lower, names)]
    return [agent for agent in CODING_AGENTS.values() if any((root / sign).exists() for sign in agent.signs)]
