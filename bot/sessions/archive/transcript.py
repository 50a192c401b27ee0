"""A session as people saw it, read from its log. What only the model or one person was told is left out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from heapq import merge

from bot.agent.kinds import ROLES
from bot.agent.roles import ANVIL
from bot.agent.state.cost import Cost
from bot.agent.state.histories import extract_goal
from bot.agent.tool import SHOWN_BY_THEIR_RESULT, describe_call
from bot.repository.repo import Repo
from bot.wording import clip_to_line, format_time
from storage import events as ev
from storage import log, sessions
from storage.database import Connection
from storage.secrets.redaction import Redactor
from storage.sessions import SessionRow
from storage.values import RESOLUTION_WORDS, Alert, Cited, Json, Person, Request

HUMAN = "human"
SYSTEM = "system"
SETTLED = {
    "option": "Chose: {answer}",
    "text": "Answered: {answer}",
    "unknown": "Left it as an open question.",
    "confirmed": "Confirmed it.",
    "corrected": "Corrected it: {answer}",
    "approved": "Approved it.",
    "denied": "Denied it.",
    "supplied": "Supplied a credential.",
    "skipped": "Chose to skip it.",
}


@dataclass(frozen=True)
class TranscriptMessage:
    agent: str
    """A role's name, `human` or `system`."""
    speaker: str
    text: str
    kind: str = "said"
    """Or `request`, `answer`, `call`, `result` or `note`."""
    attached: str = ""
    """A document, a diff or a command, to be shown as it is."""
    at: float = 0
    iteration: int = 0
    subagent: str = ""

    @property
    def byline(self) -> str:
        return f"{self.speaker} ({self.subagent})" if self.subagent else self.speaker


@dataclass(frozen=True)
class Transcript:
    row: SessionRow
    goal: str
    facts: dict[str, str]
    messages: list[TranscriptMessage]
    iterations: int


def read_transcript(db: Connection, row: SessionRow, redactor: Redactor) -> Transcript:
    """Build the transcript of a session and its subagents from their logs.

    It is redacted once more, since a secret may have reached the vault only after it was logged.
    """
    readers = {member: _Reader(row.agent) for member in sessions.list_family(db, row.id)}
    main = readers[row.id]
    streams = [reader.read(log.read_visible(db, member)) for member, reader in readers.items()]
    messages = []
    iteration = 0
    for message in merge(*streams, key=lambda message: message.at):
        if not message.subagent:  # A subagent's messages count toward its parent's iteration.
            iteration = message.iteration
        text = redactor.redact(message.text)
        attached = redactor.redact(message.attached)
        messages.append(replace(message, text=text, attached=attached, iteration=iteration))
    people = dict.fromkeys(message.speaker for message in messages if message.agent == HUMAN)
    facts = {
        "Session": row.id,
        "Agent": f"{main.role} ({row.agent})",
        "Repository": main.repository,
        "People": ", ".join(people),
        "Started": format_time(row.created_at),
        "State": row.state,
        "Outcome": row.outcome or "",
        "Tokens": f"{main.tokens:,}",
        "Cost": str(main.cost) if main.cost.dollars else "",
    }
    row = replace(row, title=redactor.redact(row.title))
    known = {name: value for name, value in facts.items() if value}
    return Transcript(row, redactor.redact(main.goal), known, messages, main.iteration)


class _Reader:
    """Turns one session's log into messages, and keeps the facts for the transcript's heading."""

    def __init__(self, agent: str) -> None:
        self.role = ROLES[agent].name
        self.is_run = ROLES[agent].leads_run
        self.goal = ""
        self.repository = ""
        self.subagent = ""
        self.iteration = 0
        self.tokens = 0
        self.cost = Cost()
        self._calls: dict[str, Json] = {}
        self._requests: dict[str, Request] = {}
        self._signed: set[tuple[str, int]] = set()
        self._typed: set[tuple[str, str]] = set()

    def read(self, entries: list[ev.Entry]) -> Iterator[TranscriptMessage]:
        for entry in entries:
            self._track_event(entry.event)
            if message := self._describe_event(entry.event):
                yield replace(message, at=entry.at, iteration=self.iteration, subagent=self.subagent)

    def _describe_event(self, event: ev.Event) -> TranscriptMessage | None:
        """Build the message that people saw for an event. None if they saw none."""
        return (
            self._describe_person_event(event)
            or self._describe_deciding_event(event)
            or self._describe_publishing(event)
            or self._describe_agent_event(event)
            or self._describe_result(event)
        )

    def _track_start(self, started: ev.Started) -> None:
        self.role = ROLES[started.agent].name
        self.goal = started.goal
        if started.assignment:
            self.subagent = started.assignment.agent_id
        if started.repo:
            self.repository = Repo.model_validate(started.repo).name

    def _track_event(self, event: ev.Event) -> None:
        """Keep what later messages, and the heading, need to know of an event."""
        match event:
            case ev.Started():
                self._track_start(event)
            case ev.CheckedOut() if event.commit and Repo.model_validate(event.repo).name == self.repository:
                self.repository += f" @ {event.commit[:7]}"
            case ev.Heard(aside=False):
                self.goal = self.goal or extract_goal(event)
                self._typed.add((event.person.id, event.text))
            case ev.Replied():
                self._calls.update((call["id"], call) for call in event.calls)
                if not self.is_run:
                    self.iteration += 1  # An interview's iteration is one reply of its agent.
            case ev.Asked():
                self._requests[event.request.id] = event.request
            case ev.IterationStarted():
                self.iteration = event.number
            case ev.Spent():
                self.tokens += event.tokens
                self.cost.add(event)

    def _describe_person_event(self, event: ev.Event) -> TranscriptMessage | None:
        match event:
            case ev.Started(assignment=None, unprompted=False):
                return _build_human_message(event.owner, event.goal or "Started the session.")
            case ev.Heard():
                return _build_human_message(
                    event.person, "\n".join([event.text, *(f"Attached {name}" for name in event.files)])
                )
            case ev.Settled(how="text" | "corrected", person=Person() as person) if (
                person.id,
                event.answer,
            ) in self._typed:
                return None
            case ev.Settled(person=Person() as person) if event.how in SETTLED:
                return _build_human_message(
                    person, _append_reason(SETTLED[event.how].format(answer=event.answer), event.reason), "answer"
                )
            case ev.AnswerChanged():
                return _build_human_message(
                    event.person, _append_reason(f"Changed an answer to: {event.answer}", event.reason), "answer"
                )
            case ev.ReasonGiven() | ev.Dissented():
                verb = "Said why" if isinstance(event, ev.ReasonGiven) else "Disagreed"
                return _build_human_message(event.person, f"{verb}: {event.text}", "answer")
            case ev.AlertSettled():
                return _build_human_message(
                    event.person, f"{RESOLUTION_WORDS[event.how].capitalize()}. {event.reason}", "answer"
                )
        return None

    def _describe_publishing(self, event: ev.Event) -> TranscriptMessage | None:
        match event:
            case ev.Published():
                return _build_human_message(
                    event.person, f"Published {event.branch} to {event.repo}. {event.url or ''}", "answer"
                )
            case ev.IssuePosted():
                return _build_human_message(event.person, f"Handed the plan off in {event.url}", "answer")
            case ev.IssueWritten():
                return _build_human_message(event.person, f"Handed the plan off as {event.name}.", "answer")
            case ev.FeedbackTaken():
                return _build_human_message(
                    event.person, "Gave the agent the pull request's feedback to address.", "answer"
                )
        return None

    def _describe_deciding_event(self, event: ev.Event) -> TranscriptMessage | None:
        """Describe an approval, a vote, a concern, a rejection or an edited message."""
        match event:
            case ev.Approved() if (event.person.id, event.version) in self._signed:
                return TranscriptMessage(SYSTEM, "Codeplot", f"Version {event.version} is Accepted.", "note")
            case ev.Signed() | ev.Approved():
                self._signed.add((event.person.id, event.version))
                said = f"Approved version {event.version}."
            case ev.VoteOpened():
                said = "Put the question to a vote."
            case ev.VoteCast():
                label = self._requests[event.request_id].options[event.option - 1].label
                said = _append_reason(f"Voted for: {label}", event.reason)
            case ev.ConcernRaised():
                said = f"Raised a concern: {event.text}"
            case ev.ConcernEnded():
                said = _append_reason(f"Concern {event.number} is {event.how}.", event.reason)
            case ev.Rejected():
                said = _append_reason(f"Rejected version {event.version}.", event.reason)
            case ev.Reworded(text=""):
                said = "Deleted a message."
            case ev.Reworded():
                said = f"Edited a message to: {event.text}"
            case _:
                return None
        return _build_human_message(event.person, said, "answer")

    def _describe_agent_event(self, event: ev.Event) -> TranscriptMessage | None:
        match event:
            case ev.Greeted():
                return _build_agent_message(self.role, event.text)
            case ev.Replied() if event.text:
                return _build_agent_message(event.agent, event.text)
            case ev.Asked(request=request):
                return _build_agent_message(request.agent, _format_request(request), "request", request.shown)
            case ev.Reviewed():
                return _build_agent_message(event.agent, _describe_review(event))
            case ev.Decided():
                return _build_agent_message(ANVIL.name, f"{event.action.capitalize()}. {event.reason}")
            case ev.CallEnded():
                return self._describe_ended_call(self._calls.pop(event.call_id), event)
            case ev.AgentSpawned():
                return _build_agent_message(self.role, f"Handed to {event.agent_id} ({event.role}): {event.task}")
        return None

    def _describe_result(self, event: ev.Event) -> TranscriptMessage | None:
        """Describe a draft, a run's result, an answer, an alert or a note of Codeplot's own."""
        match event:
            case ev.Drafted():
                lines = [f"{event.heading}, version {event.version}", event.summary, *event.changes]
                return _build_agent_message(
                    self.role, "\n".join(lines), "result", f"{event.markdown}\n{event.description}".strip()
                )
            case ev.Finished():
                lines = [
                    f"Outcome: {event.outcome}",
                    event.summary,
                    *(check.text for check in event.checks),
                    *event.remarks,
                ]
                return _build_agent_message(self.role, "\n".join(lines), "result", event.diff)
            case ev.Answered():
                return _build_agent_message(
                    self.role, "\n".join([event.text, *map(_format_citation, event.citations)]), "result"
                )
            case ev.Alerted():
                return TranscriptMessage(SYSTEM, "Codeplot", _format_alert(event.alert), "note")
            case ev.Noted() | ev.Halted():
                return TranscriptMessage(SYSTEM, "Codeplot", event.text, "note")
        return None

    def _describe_ended_call(self, call: Json, ended: ev.CallEnded) -> TranscriptMessage | None:
        """Describe a tool call that has ended. None if it was refused, or if another event shows it."""
        if ended.status == "refused" or call["name"] in (*SHOWN_BY_THEIR_RESULT, "spawn_agent"):
            return None
        text = describe_call(call["name"], call["input"], 400)
        if ended.status != "ok":
            text += f" ({ended.status}: {clip_to_line(ended.text, 200)})"
        return _build_agent_message(self.role, text, "call")


def _describe_review(review: ev.Reviewed) -> str:
    verdict = "Approves" if review.verdict == "approve" else "Objects"
    if review.high_risk:
        verdict += ", with high risk"
    return f"{verdict}. {review.reason}"


def _build_human_message(person: Person, text: str, kind: str = "said") -> TranscriptMessage:
    return TranscriptMessage(HUMAN, person.name, text.strip(), kind)


def _append_reason(text: str, reason: str) -> str:
    if reason:
        return f"{text}\nReason: {reason}"
    return text


def _build_agent_message(name: str, text: str, kind: str = "said", attached: str = "") -> TranscriptMessage:
    return TranscriptMessage(name, name, text, kind, attached)


def _format_citation(cited: Cited) -> str:
    if cited.verified:
        return cited.text
    return f"{cited.text} (unverified)"


def _format_alert(alert: Alert) -> str:
    lines = [alert.title, alert.text]
    for each in alert.findings:
        verdict = each.message
        if each.dismissed:
            verdict = f"Dismissed on a second look: {each.dismissed}"
        lines.append(f"{each.path}:{each.line}, commit {each.commit[:7]} by {each.author}. {verdict}")
    return "\n".join(filter(None, dict.fromkeys(lines)))


def _format_request(request: Request) -> str:
    options = []
    for number, option in enumerate(request.options, 1):
        line = f"{number}. {option.label}"
        if number == request.recommended:
            line += " (Recommended)"
        if option.detail:
            line += f": {option.detail}"
        options.append(line)
    cited = ", ".join(map(_format_citation, request.citations))
    question = request.question
    if request.kind == "approval":
        question = f"May I run this? {question}"
    return "\n".join(filter(None, [question, request.context, cited, *options, *request.numbered_statements]))
