"""What was spent: in dollars where the prices were known, and in tokens where they were not."""

from dataclasses import dataclass

from bot.wording import format_count, format_dollars
from storage import events as ev


@dataclass
class Cost:
    dollars: float = 0
    unpriced_tokens: int = 0

    def add(self, spent: ev.Spent) -> None:
        if spent.dollars is None:
            self.unpriced_tokens += spent.tokens
        else:
            self.dollars += spent.dollars

    def __str__(self) -> str:
        """Format it as `$0.42`, `12,000 tokens` or `$0.42 and 12,000 tokens`. Empty if nothing was spent."""
        parts = []
        if self.dollars:
            parts.append(format_dollars(self.dollars))
        if self.unpriced_tokens:
            parts.append(format_count(self.unpriced_tokens, "token"))
        return " and ".join(parts)
