"""The measures that the headlines, the charts and the tables share, and their names."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from bot.agent.kinds import WATCH
from bot.sessions.archive.facts import SessionFacts
from bot.wording import format_dollars

KIND_NAMES = {
    "dev": "Design interviews",
    "pm": "Product interviews",
    "run": "Runs",
    "ask": "Questions",
    "guard": "Guards",
    "survey": "Surveys",
    WATCH: "Reviews and alerts",
}
_RATED_OUTCOMES = ("success", "failed", "escalated")
MIN_COUNT_FOR_PERCENT = 10
MIN_DOLLARS_WITHOUT_CENTS = 1_000


class Share(NamedTuple):
    part: float
    whole: float

    @property
    def percent(self) -> float | None:
        if not self.whole:
            return None
        return 100 * self.part / self.whole

    def __str__(self) -> str:
        """Format it in whole percent. Only none is 0%, and only all is 100%."""
        if self.percent is None:
            return "–"
        if 0 < self.part < self.whole:
            return f"{min(max(self.percent, 1), 99):.0f}%"
        return f"{self.percent:.0f}%"

    def describe_count(self) -> str:
        """Format a share of things that are counted. Of a few it is "2 of 3", since a percentage would overstate it."""
        if self.whole < MIN_COUNT_FOR_PERCENT:
            return f"{self.part} of {self.whole}"
        return str(self)


def format_total_dollars(dollars: float) -> str:
    """Format a sum for a headline or a title, without cents if it is large."""
    if dollars >= MIN_DOLLARS_WITHOUT_CENTS:
        return f"${dollars:,.0f}"
    return format_dollars(dollars)


def name_kind(agent: str) -> str:
    return KIND_NAMES.get(agent, agent)


def measure_success(sessions: Iterable[SessionFacts]) -> Share:
    """Measure how many of the ended tasks succeeded. A review or an alert is no task: nobody set it."""
    outcomes = [each.outcome for each in sessions if each.outcome in _RATED_OUTCOMES and each.agent != WATCH]
    return Share(outcomes.count("success"), len(outcomes))


def sum_dollars(sessions: Iterable[SessionFacts]) -> float:
    return sum(session.cost.dollars for session in sessions)


def group_sessions(
    sessions: Iterable[SessionFacts], find_key: Callable[[SessionFacts], str]
) -> dict[str, list[SessionFacts]]:
    """Group sessions by a key, the largest group first."""
    groups = defaultdict(list)
    for session in sessions:
        groups[find_key(session)].append(session)
    return dict(sorted(groups.items(), key=lambda pair: (-len(pair[1]), pair[0])))


def group_by_kind(sessions: Iterable[SessionFacts]) -> dict[str, list[SessionFacts]]:
    return group_sessions(sessions, lambda session: name_kind(session.agent))
