"""What each chart shows: its numbers, and a title that says what to read from them."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain
from statistics import median

from bot.agent.kinds import WATCH
from bot.sessions.archive.dashboard.measures import (
    KIND_NAMES,
    MIN_COUNT_FOR_PERCENT,
    Share,
    format_total_dollars,
    group_by_kind,
    measure_success,
    name_kind,
    sum_dollars,
)
from bot.sessions.archive.dashboard.timeline import Timeline
from bot.sessions.archive.facts import (
    AFTER_CHANGES,
    AS_WRITTEN,
    SIGN_OFF,
    SessionFacts,
    count_failures,
    count_fates,
    word_failures,
)
from bot.sessions.archive.statistics import MAX_FAILURE_CAUSES
from bot.wording import format_count, format_duration

MIN_TASKS_FOR_A_TREND = 20
MIN_POINTS_FOR_A_TREND = 5
MIN_SHARE_OF_USUAL_TASKS = 0.2
OUTCOME_NAMES = {
    "success": "Succeeded",
    "failed": "Failed",
    "escalated": "Left to people",
    "stopped": "Stopped",
    "open": "Open",
}
_OTHER_CAUSES = "other causes"
_OUTCOME_COLOURS = {
    "Succeeded": "green",
    "Left to people": "amber",
    "Failed": "red",
    "Stopped": "brown",
    "Open": "grey",
    name_kind(WATCH): "teal",
}
_FATE_COLOURS = {AS_WRITTEN: "green", AFTER_CHANGES: "blue", "closed": "red", "open": "grey"}
_PLAIN_COLOURS = ("blue", "amber", "violet", "teal", "pink", "brown", "grey")
_KIND_COLOURS = dict(
    zip(KIND_NAMES.values(), ("amber", "pink", "blue", "violet", "brown", "grey", "teal"), strict=True)
)
"""A kind of task has the same colour in each chart, whatever the period."""
_WAIT_NAMES = {"question": "answers", "clarification": "answers", "approval": "approvals", "credential": "access"}

Sessions = list[SessionFacts]


@dataclass(frozen=True)
class Series:
    name: str
    colour: str
    """One of the page's colours, each of which has a light and a dark form."""
    values: list[float | None]


@dataclass(frozen=True)
class Chart:
    topic: str
    title: str
    unit: str = ""
    series: list[Series] = field(default_factory=list)
    """Empty if there is nothing to draw."""
    value_format: str = "{:,.0f}"
    is_percent: bool = False
    """Shares are drawn as lines. Anything else adds up, and is drawn as stacked bars."""

    def format_value(self, value: float | None) -> str:
        if value is None:
            return "–"
        return self.value_format.format(value)


def list_charts(timeline: Timeline) -> list[Chart]:
    sessions = [*chain(*timeline.steps)]
    kind_colours = {kind: _KIND_COLOURS.get(kind, "grey") for kind in group_by_kind(sessions)}
    return [
        _chart_outcomes(timeline, sessions),
        _chart_success(timeline, sessions, kind_colours),
        _chart_pull_requests(timeline, sessions),
        _chart_failures(timeline, sessions),
        _chart_waiting(timeline, sessions),
        _chart_cost(timeline, sessions, kind_colours),
    ]


def _chart_outcomes(timeline: Timeline, sessions: Sessions) -> Chart:
    def count(step: Sessions) -> Counter[str]:
        return Counter(map(_name_outcome, step))

    success = measure_success(sessions)
    title = "No task has ended yet"
    if success.whole:
        title = f"{_describe_part(success, 'ended task')} succeeded{_describe_trend(timeline)}"
    series = _build_series(timeline, count, _OUTCOME_COLOURS)
    return Chart("Outcomes", title, f"Sessions a {timeline.unit}", series)


def _describe_part(share: Share, noun: str) -> str:
    """Say "80% of ended tasks" or, of a few, "2 of 3 ended tasks"."""
    if share.whole < MIN_COUNT_FOR_PERCENT:
        return f"{share.part} of {format_count(int(share.whole), noun)}"
    return f"{share} of {noun}s"


def _name_outcome(session: SessionFacts) -> str:
    if session.agent == WATCH:
        return name_kind(WATCH)
    return OUTCOME_NAMES[session.outcome]


def _describe_trend(timeline: Timeline) -> str:
    """Compare the two halves of the period, if each has enough tasks and they differ."""
    middle = len(timeline.steps) // 2
    before = measure_success(chain(*timeline.steps[:middle]))
    after = measure_success(chain(*timeline.steps[middle:]))
    if min(before.whole, after.whole) < MIN_TASKS_FOR_A_TREND:
        return ""
    if abs((after.percent or 0) - (before.percent or 0)) < MIN_POINTS_FOR_A_TREND:
        return ""
    return f": {before} before {timeline.labels[middle]}, and {after} since"


def _chart_success(timeline: Timeline, sessions: Sessions, colours: Mapping[str, str]) -> Chart:
    topic = "Success by kind of task"
    shares = {kind: measure_success(group) for kind, group in group_by_kind(sessions).items()}
    ranked = sorted((kind for kind in shares if shares[kind].whole), key=lambda kind: shares[kind].percent or 0)
    if not ranked:
        return Chart(topic, "No task has ended yet")
    worst = ranked[0]
    best = ranked[-1]
    title = (
        f"{best} succeed most often ({shares[best].describe_count()}), "
        f"and {worst.lower()} least ({shares[worst].describe_count()})"
    )
    if best == worst:
        title = f"Only {best.lower()} have ended, and {shares[best].describe_count()} succeeded"
    elif str(shares[best]) == str(shares[worst]):
        title = f"Each kind of task succeeds {shares[best]} of the time"
    elif shares[ranked[-2]].percent == shares[best].percent or shares[ranked[1]].percent == shares[worst].percent:
        title = (
            f"Success ranges from {shares[worst].describe_count()} for {worst.lower()} "
            f"to {shares[best].describe_count()} for {best.lower()}"
        )
    steps = [group_by_kind(step) for step in timeline.steps]
    series = [
        Series(kind, colours[kind], _list_percents([measure_success(step.get(kind, [])) for step in steps]))
        for kind in shares
        if kind in ranked
    ]
    return Chart(topic, title, f"Percent of ended tasks, each {timeline.unit}", series, "{:.0f}%", is_percent=True)


def _list_percents(shares: list[Share]) -> list[float | None]:
    """List each share in percent. One of far fewer tasks than usual, as on a month's first day, would mislead."""
    least = MIN_SHARE_OF_USUAL_TASKS * median(share.whole for share in shares if share.whole)
    return [share.percent if share.whole >= min(least, MIN_TASKS_FOR_A_TREND) else None for share in shares]


def _chart_pull_requests(timeline: Timeline, sessions: Sessions) -> Chart:
    fates = count_fates(sessions)
    settled = fates.total() - fates["open"]
    if not fates:
        return Chart("Pull requests", "Nothing has been published yet")
    title = "No pull request has been merged or closed yet"
    if settled:
        title = f"{_describe_part(Share(fates[AS_WRITTEN], settled), 'finished pull request')} merged as written"
    series = _build_series(timeline, count_fates, _FATE_COLOURS)
    return Chart("Pull requests", title, f"Pull requests a {timeline.unit}", series)


def _chart_failures(timeline: Timeline, sessions: Sessions) -> Chart:
    failures = word_failures(count_failures(sessions))
    if not failures:
        return Chart("Commonest failures", "No failure is on record")
    commonest = dict(failures.most_common(MAX_FAILURE_CAUSES))

    def count(step: Sessions) -> Counter[str]:
        counts: Counter[str] = Counter()
        for cause, number in word_failures(count_failures(step)).items():
            counts[cause if cause in commonest else _OTHER_CAUSES] += number
        return counts

    cause, number = failures.most_common(1)[0]
    title = f"The commonest failure is “{cause}” ({number:,} of {failures.total():,})"
    series = _build_series(timeline, count, _choose_colours(commonest) | {_OTHER_CAUSES: "grey"})
    return Chart("Commonest failures", title, f"Failed steps and halts a {timeline.unit}", series)


def _chart_waiting(timeline: Timeline, sessions: Sessions) -> Chart:
    totals = _sum_waits(sessions, 1)
    seconds = sum(totals.values())
    if not seconds:
        return Chart("Waiting for people", "No wait is on record")
    busiest = max(sum(_sum_waits(step, 1).values()) for step in timeline.steps)
    unit, size = ("Hours", 3_600) if busiest >= 2 * 3_600 else ("Minutes", 60)
    longest = max(totals, key=totals.__getitem__)
    title = f"Sessions waited {format_duration(seconds)} in all, {Share(totals[longest], seconds)} of it for {longest}"
    colours = _choose_colours(["answers", "approvals", SIGN_OFF, "access"])
    series = _build_series(timeline, lambda step: _sum_waits(step, size), colours)
    return Chart("Waiting for people", title, f"{unit} a {timeline.unit}", series, "{:,.1f}")


def _sum_waits(sessions: Sessions, unit_seconds: int) -> dict[str, float]:
    totals: dict[str, float] = {}
    for wait in chain.from_iterable(session.waits for session in sessions):
        name = _WAIT_NAMES.get(wait.kind, wait.kind)
        totals[name] = totals.get(name, 0) + max(wait.seconds, 0) / unit_seconds
    return totals


def _chart_cost(timeline: Timeline, sessions: Sessions, colours: Mapping[str, str]) -> Chart:
    def count(step: Sessions) -> dict[str, float]:
        return {kind: sum_dollars(group) for kind, group in group_by_kind(step).items()}

    totals = count(sessions)
    dollars = sum(totals.values())
    if not dollars:
        return Chart("Cost", "No cost with a known price is on record")
    dearest = max(totals, key=totals.__getitem__)
    title = f"{dearest} took {Share(totals[dearest], dollars)} of the {format_total_dollars(dollars)} spent"
    return Chart("Cost", title, f"US dollars a {timeline.unit}", _build_series(timeline, count, colours), "${:,.2f}")


def _choose_colours(names: Iterable[str]) -> dict[str, str]:
    return {name: _PLAIN_COLOURS[number % len(_PLAIN_COLOURS)] for number, name in enumerate(names)}


def _build_series(
    timeline: Timeline, count: Callable[[Sessions], Mapping[str, float]], colours: Mapping[str, str]
) -> list[Series]:
    """Count each step of the timeline, and make a series for each name of `colours` that is ever above zero."""
    counts = [count(step) for step in timeline.steps]
    series = [Series(name, colour, [step.get(name, 0) for step in counts]) for name, colour in colours.items()]
    return [each for each in series if any(each.values)]
