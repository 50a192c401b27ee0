"""Figures about a set of sessions, computed from their logs."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from statistics import mean, median
from typing import NamedTuple

from bot.agent.kinds import ROLES
from bot.agent.state.cost import Cost
from bot.agent.state.requests_and_calls import RequestsAndCalls
from bot.repository.repo import Repo
from bot.sessions.archive.facts import (
    FATES,
    SIGN_OFF,
    SessionFacts,
    count_failures,
    count_fates,
    list_spending,
    word_failures,
)
from bot.sessions.archive.query import OUTCOMES
from bot.sessions.archive.selection import Selection
from bot.wording import format_count, format_dollars, format_duration
from storage import archive, log
from storage import events as ev
from storage.database import Connection
from storage.sessions import SessionRow
from storage.values import Json

MAX_FAILURE_CAUSES = 5
SESSIONS_PER_QUERY = 100
FINDINGS = {
    "fix": "sent to a run",
    "waive": "waived",
    "not_a_breach": "not a breach",
    "revisit": "led to revisiting the decision",
    "dismissed": "dismissed on a second look",
    "open": "open",
}
DECIDING = {
    "votes": "votes called",
    "ballots": "votes cast",
    "against_the_count": "closed against the count",
    "signatures": "approvals of drafts",
    "concerns": "concerns raised",
    "withdrawn": "concerns withdrawn",
    "overruled": "concerns overruled",
    "rejections": "drafts rejected",
}
_OF_REQUESTS = (ev.Asked, ev.Settled, ev.Retracted, ev.AnswerChanged, ev.VoteOpened, ev.VoteCast)
_OF_DRAFTS = (ev.Drafted, ev.Signed, ev.ConcernRaised, ev.ConcernEnded, ev.Approved, ev.Rejected)
_OF_REPOSITORIES = (ev.Started, ev.CheckedOut, ev.Published, ev.ReviewMoved, ev.RecordEdited)
_OF_ALERTS = (ev.Alerted, ev.AlertSettled)
_COUNTED = (*_OF_REQUESTS, *_OF_DRAFTS, *_OF_REPOSITORIES, *_OF_ALERTS, ev.Spent, ev.Halted, ev.ChecksFailed)
_OF_TOOLS = (ev.Replied, ev.CallEnded)
"""Bulky, and so read only for sessions that act, and in which a call has failed."""


class Statistics(NamedTuple):
    figures: Json
    """The totals, as `codeplot stats --json` prints them."""
    sessions: list[SessionFacts]


def compute_statistics(db: Connection, selection: Selection) -> Statistics:
    """Compute the figures of the selected sessions from their logs. A subagent's work counts for its parent."""
    tally = _Tally()
    sessions = []
    for row, logs in _read_logs(db, archive.list_all(db, selection.channels, selection.since)):
        repos = _list_repos(logs[0])
        if selection.repo:
            repos = list(filter(selection.repo.matches, repos))
            if not repos:
                continue
        facts = SessionFacts(row.agent, row.outcome or "open", row.created_at, repos[0].name if repos else "")
        for entries in logs:
            facts.add_log(entries)
            tally.add_log(entries)
        sessions.append(facts)
    return Statistics(_build_figures(sessions, tally), sessions)


def _read_logs(db: Connection, rows: list[SessionRow]) -> Iterator[tuple[SessionRow, list[list[ev.Entry]]]]:
    """Yield each top-level session with what is counted of its log, followed by that of each subagent's."""
    subagents = defaultdict(list)
    for row in rows:
        subagents[row.parent_id].append(row)
    parents = subagents.pop(None, [])
    for first in range(0, len(parents), SESSIONS_PER_QUERY):
        families = [[row, *subagents.get(row.id, [])] for row in parents[first : first + SESSIONS_PER_QUERY]]
        batch = [row for family in families for row in family]
        acting = [row.id for row in batch if not ROLES[row.agent].interviews]
        failing = log.list_sessions_with_failed_calls(db, acting)
        logs = log.read_kinds_of_sessions(db, [row.id for row in batch if row.id not in failing], _COUNTED)
        logs |= log.read_kinds_of_sessions(db, failing, _COUNTED + _OF_TOOLS)
        for family in families:
            yield family[0], [logs[row.id] for row in family]


def _list_repos(entries: list[ev.Entry]) -> list[Repo]:
    """List the repositories that a session worked on, its own first. One that it only inherits from is not one."""
    events = [entry.event for entry in entries]
    addresses = [event.repo for event in events if isinstance(event, ev.CheckedOut) and not event.inherited_as]
    if not addresses:  # It could not read the one that it was given.
        addresses = [event.repo for event in events if isinstance(event, ev.Started) and event.repo]
    return [_build_repo(address["url"]) for address in addresses]


@lru_cache(maxsize=1_000)
def _build_repo(url: str) -> Repo:
    return Repo(url=url)


def _build_figures(sessions: list[SessionFacts], tally: "_Tally") -> Json:
    outcomes_by_agent: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for session in sessions:
        outcomes_by_agent[session.agent][session.outcome] += 1
    all_waits = [wait for session in sessions for wait in session.waits]
    answers = [wait for wait in all_waits if wait.kind != SIGN_OFF]
    waits = [wait.seconds for wait in answers]
    fates = count_fates(sessions)
    return {
        "sessions": len(sessions),
        "outcomes": {
            agent: {outcome: outcomes[outcome] for outcome in (*OUTCOMES, "open")}
            for agent, outcomes in sorted(outcomes_by_agent.items())
        },
        "documents": len(tally.questions),
        "questions_per_document": round(mean(tally.questions), 1) if tally.questions else None,
        "recommendations": {"answered": len(tally.recommended), "taken": sum(tally.recommended)},
        "interventions": dict(sorted(Counter(wait.kind for wait in answers).items())),
        "median_seconds_to_answer": round(median(waits), 1) if waits else None,
        "seconds_waiting": round(sum(wait.seconds for wait in all_waits), 1),
        "pull_requests": {fate.replace(" ", "_"): fates[fate] for fate in FATES},
        "failures": dict(count_failures(sessions).most_common(MAX_FAILURE_CAUSES)),
        "findings": {outcome: tally.findings[outcome] for outcome in FINDINGS},
        "deciding": {name: tally.deciding[name] for name in DECIDING},
        "tokens": tally.tokens.total(),
        "tokens_by_agent": dict(tally.tokens.most_common()),
        "cache_reads": tally.cache_reads,
        "dollars": round(sum(cost.dollars for cost in tally.costs.values()), 6),
        "dollars_by_agent": {
            agent: round(cost.dollars, 6)
            for agent, cost in sorted(tally.costs.items(), key=lambda pair: -pair[1].dollars)
            if cost.dollars
        },
        "unpriced_tokens": sum(cost.unpriced_tokens for cost in tally.costs.values()),
    }


def describe_statistics(figures: Json) -> dict[str, list[str]]:
    """Put the figures into words, as lines under headings."""
    documents = format_count(figures["documents"], "document")
    if questions := figures["questions_per_document"]:
        documents += f", after {questions:g} {'question' if questions == 1 else 'questions'} each"
    recommendations = []
    if answered := figures["recommendations"]["answered"]:
        taken = figures["recommendations"]["taken"]
        recommendations.append(f"Taken in {taken:,} of {format_count(answered, 'answer')} ({taken / answered:.0%})")
    interventions = [format_count(number, kind) for kind, number in figures["interventions"].items()]
    if (wait := figures["median_seconds_to_answer"]) is not None:
        interventions.append(f"Median time to answer: {format_duration(wait)}")
    if figures["seconds_waiting"]:
        interventions.append(f"Time spent waiting for people: {format_duration(figures['seconds_waiting'])}")
    failures = word_failures(figures["failures"])
    pulls = [f"{fate.replace('_', ' ')}: {number:,}" for fate, number in figures["pull_requests"].items() if number]
    return {
        format_count(figures["sessions"], "session"): [
            f"{agent}: " + ", ".join(f"{number:,} {outcome}" for outcome, number in outcomes.items() if number)
            for agent, outcomes in figures["outcomes"].items()
        ],
        "Documents": [documents],
        "Pull requests": pulls,
        "Recommendations": recommendations,
        "Deciding": [f"{DECIDING[name]}: {number:,}" for name, number in figures["deciding"].items() if number],
        "Human interventions": interventions,
        "Commonest failures": [f"{cause}: {number:,}" for cause, number in failures.most_common()],
        "Drift findings": [f"{FINDINGS[how]}: {number:,}" for how, number in figures["findings"].items() if number],
        "Cost": _format_cost_lines(figures),
        "Tokens": [
            f"{figures['tokens']:,}, and {figures['cache_reads']:,} read from the cache",
            *(f"{agent}: {tokens:,}" for agent, tokens in figures["tokens_by_agent"].items()),
        ],
    }


def _format_cost_lines(figures: Json) -> list[str]:
    lines = []
    if figures["dollars"]:
        lines.append(format_dollars(figures["dollars"]))
        lines += [f"{agent}: {format_dollars(dollars)}" for agent, dollars in figures["dollars_by_agent"].items()]
    if figures["unpriced_tokens"]:
        lines.append(f"{format_count(figures['unpriced_tokens'], 'token')} of unknown price")
    return lines


@dataclass
class _Tally:
    """The running counts over all the sessions added so far."""

    questions: list[int] = field(default_factory=list)
    """For each document, the questions before its latest version."""
    recommended: list[bool] = field(default_factory=list)
    findings: Counter[str] = field(default_factory=Counter)
    deciding: Counter[str] = field(default_factory=Counter)
    tokens: Counter[str] = field(default_factory=Counter)
    cache_reads: int = 0
    costs: defaultdict[str, Cost] = field(default_factory=lambda: defaultdict(Cost))

    def add_log(self, entries: list[ev.Entry]) -> None:
        """Count the entries of one log."""
        self._count_requests(entries)
        events = [entry.event for entry in entries]
        self._count_sign_offs(events)
        self._count_findings(events)
        self._count_spending(events)

    def _count_sign_offs(self, events: list[ev.Event]) -> None:
        for event in events:
            match event:
                case ev.Signed():
                    self.deciding["signatures"] += 1
                case ev.ConcernRaised():
                    self.deciding["concerns"] += 1
                case ev.ConcernEnded():
                    self.deciding[event.how] += 1
                case ev.Rejected():
                    self.deciding["rejections"] += 1

    def _count_findings(self, events: list[ev.Event]) -> None:
        open_findings = 0
        for event in events:
            match event:
                case ev.Alerted():
                    open_findings = len(event.alert.undismissed_findings)
                    self.findings["open"] += open_findings
                    self.findings["dismissed"] += len(event.alert.findings) - open_findings
                case ev.AlertSettled():
                    self.findings["open"] -= open_findings
                    self.findings[event.how] += open_findings

    def _count_spending(self, events: list[ev.Event]) -> None:
        for spent in list_spending(events):
            self.tokens[spent.agent] += spent.tokens
            self.cache_reads += spent.cache_reads
            self.costs[spent.agent].add(spent)

    def _count_requests(self, entries: list[ev.Entry]) -> None:
        """Count what became of the questions."""
        asks = RequestsAndCalls()
        drafted_at = 0
        for entry in entries:
            event = entry.event
            if isinstance(event, _OF_REQUESTS):
                asks.apply(entry)
            if isinstance(event, ev.Drafted):
                drafted_at = entry.seq
        self._count_questions(asks, drafted_at)

    def _count_questions(self, asks: RequestsAndCalls, drafted_at: int) -> None:
        """Count the votes, the recommendations taken, and the questions before the draft numbered `drafted_at`."""
        withdrawn = {tracked.request.id for tracked in asks.list_settled_as("withdrawn")}
        questions = [
            asked
            for asked in asks.all.values()
            if asked.request.kind == "question" and asked.request.id not in withdrawn
        ]
        for voted in (tracked for tracked in questions if tracked.vote):
            self.deciding.update(votes=1, ballots=len(voted.ballots))
            if voted.settlement and voted.decider and voted.is_outvoted(voted.settlement.option):
                self.deciding["against_the_count"] += 1
        if drafted_at:
            self.questions.append(sum(tracked.seq < drafted_at for tracked in questions))
        self.recommended += [
            tracked.settlement.option == tracked.request.recommended
            for tracked in questions
            if tracked.settlement and tracked.decider and tracked.request.is_choice
        ]
