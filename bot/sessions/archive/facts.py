"""What one session adds to the figures that are shown over time: its failures, waits, cost and pull requests."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from bot.agent.reads import is_read, name_source
from bot.agent.state.cost import Cost
from storage import events as ev
from storage.values import ReviewState

AS_WRITTEN = "merged as written"
AFTER_CHANGES = "merged after changes"
FATES = (AS_WRITTEN, AFTER_CHANGES, "closed", "open")
SIGN_OFF = "sign-off"

_TOOL_STEPS = {
    "run_command": "a command",
    "install_dependencies": "an install",
    "web_fetch": "fetching a page",
    "merge_base": "merging the base branch",
    **dict.fromkeys(("write_file", "edit_file", "delete_file"), "changing a file"),
    **dict.fromkeys(("spawn_agent", "wait_agent"), "a subagent"),
}


class Wait(NamedTuple):
    kind: str
    """A request's kind, or `SIGN_OFF` for the time from a draft to its approval or rejection."""
    seconds: float


@dataclass(slots=True)
class SessionFacts:
    """The facts of a session, together with those of its subagents."""

    agent: str
    outcome: str
    began_at: float
    repo: str
    cost: Cost = field(default_factory=Cost)
    failures: list[str] = field(default_factory=list)
    waits: list[Wait] = field(default_factory=list)
    pull_requests: list[str] = field(default_factory=list)
    """What became of each, as one of `FATES`."""

    def add_log(self, entries: list[ev.Entry]) -> None:
        """Add the log of the session itself, or of one of its subagents."""
        events = [entry.event for entry in entries]
        self.failures += _list_failures(events)
        self.waits += _list_waits(entries)
        self.pull_requests += _list_fates(events)
        for spent in list_spending(events):
            self.cost.add(spent)


def list_spending(events: list[ev.Event]) -> list[ev.Spent]:
    """List what model requests used. An event with no model repeats what a subagent's log holds."""
    return [event for event in events if isinstance(event, ev.Spent) and event.model]


def count_failures(sessions: Iterable[SessionFacts]) -> Counter[str]:
    return Counter(cause for session in sessions for cause in session.failures)


def word_failures(counts: Mapping[str, int]) -> Counter[str]:
    """Put counted failures into words for people. The JSON figures keep the tools' own names."""
    worded: Counter[str] = Counter()
    for cause, number in counts.items():
        worded[_word_failure(cause)] += number
    return worded


def _word_failure(cause: str) -> str:
    tool, _, rest = cause.partition(" ")
    if rest != "failed":
        return cause
    if tool.startswith("mcp__"):
        return f"a call to {name_source(tool)} failed"
    if is_read(tool):
        return f"reading {name_source(tool)} failed"
    return f"{_TOOL_STEPS.get(tool, 'another step')} failed"


def count_fates(sessions: Iterable[SessionFacts]) -> Counter[str]:
    return Counter(fate for session in sessions for fate in session.pull_requests)


def _list_failures(events: list[ev.Event]) -> list[str]:
    causes = []
    tool_names: dict[str, str] = {}
    for event in events:
        match event:
            case ev.Asked() if event.request.kind == "credential":
                causes.append("no access")
            case ev.Halted():
                causes.append(event.cause or event.reason)
            case ev.ChecksFailed():
                causes.append("failed checks")
            case ev.Replied():
                tool_names.update((call["id"], call["name"]) for call in event.calls)
            case ev.CallEnded(status="failed"):
                causes.append(f"{tool_names[event.call_id]} failed")
    return causes


def _list_waits(entries: list[ev.Entry]) -> list[Wait]:
    """List how long each request and each draft waited, of those that a person then settled."""
    waits = []
    asked: dict[str, tuple[str, float]] = {}
    drafted_at = None
    for entry in entries:
        match entry.event:
            case ev.Asked(request=request):
                asked[request.id] = request.kind, entry.at
            case ev.Settled(person=person, request_id=request_id) if person:
                kind, asked_at = asked[request_id]
                waits.append(Wait(kind, entry.at - asked_at))
            case ev.Drafted():
                drafted_at = entry.at
            case ev.Approved() | ev.Rejected() if drafted_at is not None:
                waits.append(Wait(SIGN_OFF, entry.at - drafted_at))
                drafted_at = None
    return waits


@dataclass
class _PullRequest:
    first: ev.Published
    state: ReviewState = "open"
    was_changed: bool = False

    def is_updated_by(self, published: ev.Published) -> bool:
        """Whether a later publication went to this pull request, and opened no other."""
        is_another = self.first.number is not None and self.first.number != published.number
        return self.state != "merged" and self.first.branch == published.branch and not is_another

    @property
    def fate(self) -> str:
        if self.state == "merged" and self.was_changed:
            return AFTER_CHANGES
        if self.state == "merged":
            return AS_WRITTEN
        if self.state == "closed":
            return "closed"
        return "open"


def _list_fates(events: list[ev.Event]) -> list[str]:
    """List what became of each pull request. A branch that was pushed without one counts as one."""
    pulls: list[_PullRequest] = []
    newest: dict[str, _PullRequest] = {}
    for event in events:
        match event:
            case ev.Published() if event.repo in newest and newest[event.repo].is_updated_by(event):
                pull = newest[event.repo]
                pull.state = "open"
                pull.was_changed |= event.version != pull.first.version
            case ev.Published():
                newest[event.repo] = _PullRequest(event)
                pulls.append(newest[event.repo])
            case ev.RecordEdited() if event.repo in newest:
                newest[event.repo].was_changed = True
            case ev.ReviewMoved() if event.repo in newest:
                newest[event.repo].state = event.state
                newest[event.repo].was_changed |= event.has_others_commits
    return [pull.fate for pull in pulls]
