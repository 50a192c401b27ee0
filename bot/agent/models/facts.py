"""What a model can do: as the Models API says, or as its name implies where there is no such API."""

import re
from dataclasses import dataclass
from typing import Any

from bot.agent.models.prices import Prices
from storage.values import Json

DEFAULT_WINDOW_TOKENS = 200_000
DEFAULT_OUTPUT_TOKENS = 16_000
MAX_OUTPUT_TOKENS = 32_000
FIRST_THINKING_VERSION = (4, 6)
"""The first version of Claude with adaptive thinking and effort."""


@dataclass(frozen=True)
class ModelFacts:
    """What one model can do, its sizes in tokens, and its prices."""

    window: int = DEFAULT_WINDOW_TOKENS
    max_output: int = DEFAULT_OUTPUT_TOKENS
    thinks: bool = False
    searches: bool = False
    listed: bool = False
    """The Models API knows this model."""
    takes_effort: bool = True
    """True unless it is known not to."""
    prices: Prices | None = None

    @property
    def budget(self) -> int:
        """The tokens that a context may take. The rest of the window is left for the reply."""
        return self.window * 8 // 10


def parse_model_description(found: Json) -> ModelFacts:
    """Read a model's facts from its entry in the Models API.

    `found` is empty for a compatible server, which may serve anything under any name, so little is assumed.
    """
    return ModelFacts(
        window=_get_nested(found, "max_input_tokens") or DEFAULT_WINDOW_TOKENS,
        max_output=min(_get_nested(found, "max_tokens") or DEFAULT_OUTPUT_TOKENS, MAX_OUTPUT_TOKENS),
        thinks=bool(_get_nested(found, "capabilities", "thinking", "types", "adaptive", "supported")),
        searches=bool(_get_nested(found, "capabilities", "server_tools", "web_search", "supported")),
        listed=bool(found),
        takes_effort=_get_nested(found, "capabilities", "effort", "supported") is not False,
    )


def infer_facts_from_name(name: str, window: int | None, *, searches: bool) -> ModelFacts:
    """Infer a model's facts from the version in its name.

    The clouds' ids hold that name: `eu.anthropic.claude-sonnet-5-6`, `claude-haiku-4-5@2025…`.
    """
    version = re.search(r"claude-[a-z]+-(\d{1,2})(?:-(\d{1,2}))?(?!\d)", name)
    if version is None:
        return ModelFacts(window=window or DEFAULT_WINDOW_TOKENS)
    thinks = (int(version[1]), int(version[2] or 0)) >= FIRST_THINKING_VERSION
    return ModelFacts(
        window or DEFAULT_WINDOW_TOKENS, MAX_OUTPUT_TOKENS, thinks=thinks, searches=searches, takes_effort=thinks
    )


def _get_nested(data: Any, *path: str) -> Any:
    """Follow a path of keys through nested dicts. Returns None where the path ends early."""
    for key in path:
        if not isinstance(data, dict):
            return None
        data = data.get(key)
    return data
