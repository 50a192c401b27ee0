"""Telling from a server's count of input tokens that it cut the context, as Ollama does without saying so."""

import json
import secrets

from bot.agent.context.turns import format_block
from bot.agent.models.errors import NeedsOperator
from storage.values import Json

PROBE_PROMPT = "You are Doctor, a check of the connection. Answer with the word OK, and use no tool."
REMEDY = "raise its context length (for Ollama, OLLAMA_CONTEXT_LENGTH), and set CODEPLOT_CONTEXT_WINDOW to match"
_MOST_CHARACTERS_PER_TOKEN = 5


class ContextCut(NeedsOperator):
    """The server answered from a part of what it was sent."""

    def __init__(self, counted: int, sent: int) -> None:
        fault = f"The model's server cut the context: it read {counted:,} of at least {sent:,} tokens."
        super().__init__(fault, REMEDY, "context cut")


def estimate_fewest_tokens(system: str, tools: list[Json], messages: list[Json]) -> int:
    """Estimate a request's tokens on the low side. Images, thinking and indentation are not counted."""
    texts = [system, json.dumps(tools, ensure_ascii=False)]
    for block in (block for message in messages for block in message["content"]):
        if block["type"] == "tool_result" and isinstance(block.get("content"), list):
            texts += map(format_block, block["content"])
        else:
            texts.append(format_block(block))
    return sum(len(" ".join(text.split())) for text in texts) // _MOST_CHARACTERS_PER_TOKEN


def build_probe_text(tokens: int) -> str:
    """Build a text of at least so many tokens. Its random start keeps it out of the server's cache."""
    return secrets.token_hex(8) + " word" * tokens


def is_counted_short(counted: int, sent: int) -> bool:
    """Whether a server counted clearly fewer tokens than it was sent. One that counts none shows nothing."""
    return 0 < counted < sent * 0.9
