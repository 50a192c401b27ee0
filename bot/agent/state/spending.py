"""What a session has spent, and from which point its caps count."""

from dataclasses import dataclass, field

from bot.agent.state.cost import Cost
from storage import events as ev
from storage.usage import format_day


@dataclass
class Spending:
    tokens: int = 0
    cost: Cost = field(default_factory=Cost)
    tokens_at_continue: int = 0
    """The tokens spent when someone last let the session go past its token cap."""
    dollars_at_continue: float = 0.0
    """The dollars spent when someone last let the session go past its cost cap."""
    day_waived: str = ""
    """The day on which someone let the session go past the daily cap."""

    def add(self, event: ev.Spent) -> None:
        """Count one model call."""
        self.tokens += event.tokens
        self.cost.add(event)

    def lift_cap(self, halt: ev.Halted, at: float) -> None:
        """Let the session go past the cap that halted it. A session's own cap then counts afresh."""
        match halt.reason:
            case "session_cap":
                self.tokens_at_continue = self.tokens
            case "session_cost_cap":
                self.dollars_at_continue = self.cost.dollars
            case "daily_cap":
                self.day_waived = format_day(at)
