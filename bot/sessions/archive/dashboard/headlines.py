"""The few figures that lead the dashboard, and that Slack shows."""

from typing import NamedTuple

from bot.sessions.archive.dashboard.measures import format_total_dollars, measure_success
from bot.sessions.archive.facts import AFTER_CHANGES, AS_WRITTEN, count_fates
from bot.sessions.archive.statistics import Statistics
from bot.wording import format_count, format_dollars, format_duration


class Headline(NamedTuple):
    name: str
    value: str
    detail: str


def list_headlines(statistics: Statistics) -> list[Headline]:
    figures = statistics.figures
    success = measure_success(statistics.sessions)
    fates = count_fates(statistics.sessions)
    merged = fates[AS_WRITTEN] + fates[AFTER_CHANGES]
    return [
        Headline("Sessions", f"{figures['sessions']:,}", f"{format_count(figures['documents'], 'document')} drafted"),
        Headline("Succeeded", str(success), f"of {format_count(int(success.whole), 'ended task')}"),
        Headline("Pull requests merged", f"{merged:,}", f"{fates[AS_WRITTEN]:,} as written"),
        _build_wait_headline(statistics),
        _build_cost_headline(statistics),
    ]


def _build_wait_headline(statistics: Statistics) -> Headline:
    seconds = statistics.figures["median_seconds_to_answer"]
    if seconds is None:
        return Headline("Time to answer", "–", "no answers yet")
    answers = sum(statistics.figures["interventions"].values())
    return Headline("Time to answer", format_duration(seconds), f"median of {format_count(answers, 'answer')}")


def _build_cost_headline(statistics: Statistics) -> Headline:
    figures = statistics.figures
    dollars = figures["dollars"]
    if unpriced := figures["unpriced_tokens"]:
        tokens = f"{format_count(unpriced, 'token')} of unknown price"
        if not dollars:
            return Headline("Cost", "–", tokens)
        return Headline("Cost", format_total_dollars(dollars), f"and {tokens}")
    each = dollars / max(figures["sessions"], 1)
    return Headline("Cost", format_total_dollars(dollars), f"{format_dollars(each)} a session")
