"""The dashboard's page: the headlines, the charts with their numbers, and tables by kind of task and by repository."""

import time
from collections import Counter
from dataclasses import replace
from importlib import resources
from itertools import chain
from typing import NamedTuple

from bot.agent.kinds import WATCH
from bot.agent.state.cost import Cost
from bot.sessions.archive.dashboard.charts import OUTCOME_NAMES, list_charts
from bot.sessions.archive.dashboard.drawing import draw_chart
from bot.sessions.archive.dashboard.headlines import list_headlines
from bot.sessions.archive.dashboard.measures import group_by_kind, group_sessions, measure_success, sum_dollars
from bot.sessions.archive.dashboard.timeline import build_timeline
from bot.sessions.archive.facts import AFTER_CHANGES, AS_WRITTEN, SessionFacts, count_fates
from bot.sessions.archive.selection import Selection
from bot.sessions.archive.statistics import Statistics, describe_statistics
from bot.wording import clip_to_line, format_count, format_time
from storage.secrets.redaction import Redactor

MAX_TABLE_ROWS = 12
MAX_NAME_CHARS = 80
FURTHER_FIGURES = ("Documents", "Recommendations", "Deciding", "Drift findings")


class _Table(NamedTuple):
    title: str
    headings: list[str]
    rows: list[list[str]]


def render_dashboard(statistics: Statistics, selection: Selection, redactor: Redactor) -> str:
    """Render the dashboard as one HTML file."""
    from jinja2 import Environment, StrictUndefined

    now = time.time()
    sessions = _clean_names(statistics.sessions, redactor)
    timeline = build_timeline(sessions, now)
    described = describe_statistics(statistics.figures)
    source = resources.files(__package__).joinpath("page.html.j2").read_text("utf-8")
    environment = Environment(autoescape=True, trim_blocks=True, undefined=StrictUndefined, keep_trailing_newline=True)
    return environment.from_string(source).render(
        scope=redactor.redact(selection.describe()),
        is_narrowed=bool(selection.since or selection.repo),
        made_at=format_time(now),
        has_sessions=bool(sessions),
        headlines=list_headlines(statistics),
        timeline=timeline,
        charts=list_charts(timeline),
        draw_chart=draw_chart,
        tables=[
            _build_table("Kind of task", group_by_kind(sessions)),
            _build_table("Repository", group_sessions(sessions, lambda session: session.repo or "No repository")),
        ],
        further={title: described[title] for title in FURTHER_FIGURES if described[title]},
    )


def _clean_names(sessions: list[SessionFacts], redactor: Redactor) -> list[SessionFacts]:
    """Redact and clip the names of repositories and failures, which are the only words that code did not write."""
    names = {name for session in sessions for name in (session.repo, *session.failures)}
    cleaned = {name: clip_to_line(redactor.redact(name), MAX_NAME_CHARS) for name in names}
    if all(name == clean for name, clean in cleaned.items()):
        return sessions
    return [
        replace(session, repo=cleaned[session.repo], failures=[cleaned[cause] for cause in session.failures])
        for session in sessions
    ]


def _build_table(heading: str, groups: dict[str, list[SessionFacts]]) -> _Table:
    """Build a table with a row for each group. The smallest of many share the last row."""
    named = list(groups.items())
    if len(named) > MAX_TABLE_ROWS:
        rest = [group for _, group in named[MAX_TABLE_ROWS - 1 :]]
        named[MAX_TABLE_ROWS - 1 :] = [(format_count(len(rest), "other"), [*chain(*rest)])]
    headings = [heading, "Sessions", "Success rate", "Cost", *OUTCOME_NAMES.values(), "Merged"]
    return _Table(f"By {heading.lower()}", headings, [[name, *_format_cells(group)] for name, group in named])


def _format_cells(sessions: list[SessionFacts]) -> list[str]:
    # A review or an alert is no task, and so has no outcome.
    outcomes = Counter(session.outcome for session in sessions if session.agent != WATCH)
    fates = count_fates(sessions)
    cost = Cost(sum_dollars(sessions), sum(session.cost.unpriced_tokens for session in sessions))
    return [
        f"{len(sessions):,}",
        str(measure_success(sessions)),
        str(cost) or "–",
        *(f"{outcomes[outcome]:,}" for outcome in OUTCOME_NAMES),
        f"{fates[AS_WRITTEN] + fates[AFTER_CHANGES]:,}",
    ]
