"""Figures about a set of sessions, computed from their logs."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from statistics import mean, median

from bot.agent.kinds import ROLES
from bot.agent.state.cost import Cost
from bot.agent.state.requests_and_calls import RequestsAndCalls
from bot.sessions.archive.query import OUTCOMES
from bot.wording import format_count, format_dollars, format_duration
from storage import archive, log
from storage import events as ev
from storage.database import Connection
from storage.sessions import SessionRow
from storage.values import Json

MAX_FAILURE_CAUSES = 5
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
_OF_DRAFTS = (ev.Signed, ev.ConcernRaised, ev.ConcernEnded, ev.Rejected)
_COUNTED = (*_OF_REQUESTS, *_OF_DRAFTS, ev.Spent, ev.Halted, ev.ChecksFailed, ev.Drafted, ev.Alerted, ev.AlertSettled)
_OF_TOOLS = (ev.Replied, ev.CallEnded)
"""Bulky, and so read only for sessions that act."""


def compute_statistics(db: Connection, channels: archive.Channels) -> Json:
    """Compute the figures of `codeplot stats` from the logs of these channels' sessions."""
    tally = _Tally()
    for row in archive.list_all(db, channels):
        kinds: list[type[ev.Event]] = list(_COUNTED)
        if not ROLES[row.agent].interviews:
            kinds += _OF_TOOLS
        tally.add_session(row, log.read_kinds(db, row.id, kinds))
    waits = [wait for of_kind in tally.waits.values() for wait in of_kind]
    return {
        "sessions": sum(outcomes.total() for outcomes in tally.outcomes.values()),
        "outcomes": {
            agent: {outcome: outcomes[outcome] for outcome in (*OUTCOMES, "open")}
            for agent, outcomes in sorted(tally.outcomes.items())
        },
        "documents": len(tally.questions),
        "questions_per_document": round(mean(tally.questions), 1) if tally.questions else None,
        "recommendations": {"answered": len(tally.recommended), "taken": sum(tally.recommended)},
        "interventions": {kind: len(of_kind) for kind, of_kind in sorted(tally.waits.items())},
        "median_seconds_to_answer": round(median(waits), 1) if waits else None,
        "failures": dict(tally.failures.most_common(MAX_FAILURE_CAUSES)),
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
        documents += f", after {questions:g} questions each"
    recommendations = []
    if answered := figures["recommendations"]["answered"]:
        taken = figures["recommendations"]["taken"]
        recommendations.append(f"Taken in {taken:,} of {format_count(answered, 'answer')} ({taken / answered:.0%})")
    interventions = [format_count(number, kind) for kind, number in figures["interventions"].items()]
    if (wait := figures["median_seconds_to_answer"]) is not None:
        interventions.append(f"Median time to answer: {format_duration(wait)}")
    return {
        format_count(figures["sessions"], "session"): [
            f"{agent}: " + ", ".join(f"{number:,} {outcome}" for outcome, number in outcomes.items() if number)
            for agent, outcomes in figures["outcomes"].items()
        ],
        "Documents": [documents],
        "Recommendations": recommendations,
        "Deciding": [f"{DECIDING[name]}: {number:,}" for name, number in figures["deciding"].items() if number],
        "Human interventions": interventions,
        "Commonest failures": [f"{cause}: {number:,}" for cause, number in figures["failures"].items()],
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

    outcomes: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    questions: list[int] = field(default_factory=list)
    """For each document, the questions before its latest version."""
    recommended: list[bool] = field(default_factory=list)
    waits: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    failures: Counter[str] = field(default_factory=Counter)
    findings: Counter[str] = field(default_factory=Counter)
    deciding: Counter[str] = field(default_factory=Counter)
    tokens: Counter[str] = field(default_factory=Counter)
    cache_reads: int = 0
    costs: defaultdict[str, Cost] = field(default_factory=lambda: defaultdict(Cost))

    def add_session(self, row: SessionRow, entries: list[ev.Entry]) -> None:
        """Count one session, from the entries of its log."""
        if not row.parent_id:
            self.outcomes[row.agent][row.outcome or "open"] += 1
        self._count_requests(entries)
        events = [entry.event for entry in entries]
        self._count_failures(events)
        self._count_sign_offs(events)
        self._count_findings(events)
        self._count_spending(events)

    def _count_failures(self, events: list[ev.Event]) -> None:
        tool_names: dict[str, str] = {}
        for event in events:
            match event:
                case ev.Asked() if event.request.kind == "credential":
                    self.failures["no access"] += 1
                case ev.Halted():
                    self.failures[event.cause or event.reason] += 1
                case ev.ChecksFailed() if event.problems:  # An editor's advice alone is no failure.
                    self.failures["failed checks"] += 1
                case ev.Replied():
                    tool_names.update((call["id"], call["name"]) for call in event.calls)
                case ev.CallEnded(status="failed"):
                    self.failures[f"{tool_names[event.call_id]} failed"] += 1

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
        for event in events:
            if isinstance(event, ev.Spent) and event.model:  # With no model it repeats what a subagent's log holds.
                self.tokens[event.agent] += event.tokens
                self.cache_reads += event.cache_reads
                self.costs[event.agent].add(event)

    def _count_requests(self, entries: list[ev.Entry]) -> None:
        """Count how long each request waited for a person, and what became of the questions."""
        asks = RequestsAndCalls()
        drafted_at = 0
        for entry in entries:
            event = entry.event
            if isinstance(event, _OF_REQUESTS):
                asks.apply(entry)
            if isinstance(event, ev.Settled) and event.person:
                tracked = asks.all[event.request_id]
                self.waits[tracked.request.kind].append(entry.at - tracked.at)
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
