"""Everything that can happen in a session. The log of these is the session."""

from dataclasses import dataclass
from typing import Literal

from storage.values import (
    Alert,
    AlertOutcome,
    Assignment,
    Check,
    CheckFailure,
    Cited,
    Compression,
    Finding,
    Json,
    Outcome,
    Person,
    Quorum,
    Quotable,
    Request,
    ReviewComment,
    ReviewState,
    Section,
    SessionState,
    Source,
    Stored,
    Task,
    Turn,
)


class Event(Stored):
    @property
    def actor(self) -> Person | None:
        """The person whom the event is by or for, if it names one."""
        person: Person | None = vars(self).get("person") or vars(self).get("owner")
        return person


@dataclass(frozen=True, slots=True)
class Entry:
    seq: int
    at: float
    event: Event


# The session's life


class Started(Event):
    agent: str
    owner: Person
    goal: str = ""
    repo: Json | None = None
    repo_guessed: bool = False
    """It was read from a command's first word, which may have been prose."""
    autonomy: int
    adr_folder: str | None = None
    adr_style: Literal["house", "full"] | None = None
    source: Source | None = None
    assignment: Assignment | None = None
    unprompted: bool = False
    """The drift watch started it. Its alert stands in the place of a card."""
    false_alarms: list[Finding] = []
    """What the guards that it mends must stop reporting."""
    template: str = ""
    """The name of the channel's template that it was started from."""


class StatusChanged(Event):
    state: SessionState
    waiting_for: str = ""
    outcome: Outcome | None = None
    context_low: bool = False


class Configured(Event):
    """Only the fields that changed are set."""

    person: Person | None = None
    paused: bool | None = None
    muted: bool | None = None
    autonomy: int | None = None
    model: str | None = None
    approvers: list[Person] | None = None
    quorum: Quorum | None = None
    writes_allowed: bool | None = None
    named_hosts: list[str] | None = None


class Halted(Event):
    """The work cannot go on until someone says Retry or Continue."""

    reason: Literal["failure", "step_limit", "session_cap", "session_cost_cap", "daily_cap", "context"]
    text: str
    cause: str = ""


class Continued(Event):
    person: Person | None = None


class Stopped(Event):
    person: Person | None = None


class Finished(Event):
    outcome: Outcome
    summary: str
    diff: str = ""
    remarks: list[str] = []
    title: str = ""
    """What its change does, for the commit and the pull request."""
    branch: str = ""
    commit_message: str = ""
    change_type: str = ""
    checks: list[Check] = []
    steps: list[str] = []
    """What became of each step of the plan that it built."""


class Archived(Event):
    person: Person | None = None


class Reopened(Event):
    pass


class JobQueued(Event):
    job: Literal["analyze", "refresh", "publish"]
    person: Person | None = None


class JobEnded(Event):
    job: str


class CheckedOut(Event):
    name: str
    repo: Json
    commit: str
    files: int


# What is said


class Heard(Event):
    person: Person
    text: str
    aside: bool = False
    files: list[str] = []
    unseen: bool = False
    """It was typed into a form, so the thread does not show it yet."""
    ts: str = ""
    url: str = ""
    request_id: str = ""
    """The question that it was written under."""


class Reworded(Event):
    """Someone edited a message that is in the log."""

    person: Person
    ts: str
    text: str
    """Empty if they deleted it."""
    request_id: str = ""
    """The question that it was written under."""
    offer: str = ""
    """What they are offered to change their answer to."""


class DiscussionRead(Event):
    """What people said in the thread before the session joined it, as far as the agent was given it."""

    messages: list[Quotable]
    is_decided: bool = False
    """The team has decided already, and wants it written down."""


class Noted(Event):
    """Codeplot's own words to everyone, as plain text."""

    text: str
    mention: list[str] = []
    preformatted: bool = False


class Whispered(Event):
    person: Person
    text: str


class Greeted(Event):
    text: str


# The model


class Told(Event):
    """Text for the model, rendered once so that its context only ever grows."""

    text: str
    section: Section = "recent"
    wake: bool = False
    images: list[Json] = []


class Replied(Event):
    agent: str
    content: list[Json]
    stop_reason: str
    context_tokens: int = 0

    @property
    def text(self) -> str:
        """The words for the team: the prose, then the `reply` field of each call to one of Codeplot's own tools."""
        prose = "".join(block["text"] for block in self.content if block["type"] == "text")
        fields = [call["input"].get("reply") for call in self.calls if not call["name"].startswith("mcp__")]
        said = [words.strip() for words in (prose, *fields) if isinstance(words, str) and words.strip()]
        return "\n\n".join(dict.fromkeys(said))

    @property
    def calls(self) -> list[Json]:
        return [block for block in self.content if block["type"] == "tool_use"]


class Spent(Event):
    agent: str
    model: str = ""
    tokens: int
    """Input, output and cache writes."""
    cache_reads: int = 0
    kinds: dict[str, int] = {}
    """The count of each thing that has a price of its own."""
    dollars: float | None = None
    """At the prices of that day. None if they were not known."""


class ModelDelayed(Event):
    """The model is overloaded or out of reach. A deadline ends the wait, so no worker is held."""

    text: str


class DelayEnded(Event):
    pass


class ContextStarted(Event):
    fingerprint: str
    budget: int
    overhead: int
    """Tokens of the system prompt and the tools."""
    turns: list[Turn] | None = None
    """None keeps the turns so far, less their thinking."""
    compression: Compression | None = None


# Tool calls


class CallStarted(Event):
    call_id: str


class CallDeferred(Event):
    """The model is told that the call is still pending, so that it can speak. The result comes as a message."""

    call_id: str
    text: str


class CallEnded(Event):
    call_id: str
    text: str
    status: Literal["ok", "failed", "refused", "skipped"] = "ok"
    wake: bool = True


class ChecksFailed(Event):
    """A question or a draft went back to the model."""

    problems: list[str]


class IterationStarted(Event):
    number: int
    call_ids: list[str]
    retry: bool = False


class Reviewed(Event):
    agent: str
    verdict: Literal["approve", "object"]
    reason: str
    high_risk: bool = False


class Decided(Event):
    action: Literal["execute", "revise", "escalate", "complete"]
    reason: str


# Requests


class Asked(Event):
    request: Request


class Suggested(Event):
    """Free text under a question. It becomes the answer if the agent moves on."""

    request_id: str
    person: Person
    text: str


class Settled(Event):
    request_id: str
    how: Literal["option", "text", "unknown", "approved", "denied", "supplied", "skipped", "timeout", "withdrawn"]
    person: Person | None = None
    answer: str = ""
    option: int | None = None
    credential_id: str | None = None
    reason: str = ""
    """Why a vote was closed with this answer."""


class Retracted(Event):
    """What settled the question turned out to be no answer."""

    request_id: str


class AnswerChanged(Event):
    request_id: str
    person: Person
    answer: str
    option: int | None = None
    reason: str = ""


class Dissented(Event):
    request_id: str
    person: Person
    text: str


class Referred(Event):
    """A colleague was asked, and owns the question if it is left open."""

    request_id: str
    colleague: Person


class VoteOpened(Event):
    request_id: str
    person: Person


class VoteCast(Event):
    """It replaces that person's earlier vote."""

    request_id: str
    person: Person
    option: int
    reason: str = ""


# Documents


class Drafted(Event):
    version: int
    kind: str
    document: Json
    report: Json
    heading: str
    path: str
    markdown: str
    summary: str
    changes: list[str] = []
    style: Literal["house", "full"] = "full"
    description: str = ""
    """What the house style leaves to the pull request."""
    form: str = ""
    """Which file it takes after, such as "like 0012"."""
    remarks: list[str] = []
    """What will not be done when it is published."""
    diff: str = ""
    """Against the version before."""
    confirm_publish: bool = False
    """The channel is private, and the repository is not known to be."""


class Signed(Event):
    """An approval that is not yet enough to accept the draft."""

    version: int
    person: Person


class SignersReminded(Event):
    people: list[Person]


class ApproverLeft(Event):
    """They are no longer a full member, so their signature is no longer awaited."""

    person: Person


class ConcernRaised(Event):
    """Concerns are numbered from 1 in a session."""

    person: Person
    text: str


class ConcernEnded(Event):
    number: int
    person: Person
    how: Literal["withdrawn", "overruled"]
    reason: str = ""


class Rejected(Event):
    version: int
    person: Person
    names: list[str]
    """Of all who rejected it."""
    reason: str
    path: str
    markdown: str
    description: str = ""


class Approved(Event):
    """The draft is Accepted, and this person is the latest to have signed it."""

    version: int
    person: Person
    path: str
    markdown: str
    description: str = ""


class Published(Event):
    person: Person
    repo: str
    branch: str
    commit: str
    kind: str
    url: str | None = None
    repo_key: str = ""
    checkout: str = ""
    base: str = ""
    start_commit: str = ""
    """The commit that the session's own version of the files is a patch to."""
    version: int = 0
    """The draft or the result that was published."""
    path: str | None = None
    title: str = ""
    description: str = ""
    number: int | None = None


# After Publish


class ReviewMoved(Event):
    """A published branch or its pull request has a new state, or its record a new path."""

    repo: str
    repo_key: str
    branch: str
    state: ReviewState
    path: str | None = None


class FeedbackArrived(Event):
    """New comments and failed checks. They are numbered from 1 in a session."""

    repo: str
    url: str
    comments: list[ReviewComment] = []
    checks: list[CheckFailure] = []


class CommentPicked(Event):
    """A comment of someone without write access is to go to the agent, or no longer is."""

    person: Person
    feedback: int
    comment_id: str


class FeedbackTaken(Event):
    person: Person
    feedback: int


class RepliesDrafted(Event):
    replies: dict[str, str]
    """By the id of the comment that each answers."""


class RepliesPosted(Event):
    comment_ids: list[str]


class NumberTaken(Event):
    repo: str
    path: str
    by: str


class BranchRead(Event):
    """The agent was given these files as they stand at a commit."""

    repo: str
    commit: str
    paths: list[str]


class RevisionCompared(Event):
    """What publishing a version would change in the repository."""

    version: int
    diff: str


# Keeping a decision


class Linked(Event):
    """A full member has named links or repositories, which an agent that asks for no approvals may then read."""

    places: list[str]


class OtherChannelsRead(Event):
    """The agent has been given threads of other channels, which a guest cannot see."""


class Answered(Event):
    """Guide's answer."""

    text: str
    citations: list[Cited] = []
    record: str | None = None
    """The path of the record that it is about."""
    record_name: str = ""
    in_force: bool = False
    advice: bool = False
    """It reviews a change."""


class Alerted(Event):
    alert: Alert


class AlertSettled(Event):
    person: Person
    how: AlertOutcome
    reason: str = ""
    session_id: str | None = None
    """The session that the click started."""


# A run's checkout


class Installed(Event):
    checkout: str
    commands: list[str]
    """All that it takes to make the install again, in order."""
    key: str


class InstallFailed(Event):
    checkout: str
    command: str
    reason: str


class SuiteRan(Event):
    """A command ran tests."""

    checkout: str
    command: str
    exit_code: int
    digest: str
    """The state of the files after it."""
    not_started: str = ""
    """Why the command ran none after all."""


class TookIn(Event):
    """The checkout was merged with its branch, or with its base."""

    repo: str
    checkout: str
    fork_commit: str = ""
    was_merged: bool = False
    conflicts: list[str] = []


# Tasks and subagents


class TaskSaved(Event):
    task: Task


class TaskChosen(Event):
    task_id: str


class DebtRecorded(Event):
    debt_id: str
    description: str
    path: str | None = None


class DebtCleared(Event):
    debt_id: str


class AgentSpawned(Event):
    agent_id: str
    session_id: str
    role: str
    task: str
    files: list[str] = []


class AgentAwaited(Event):
    call_id: str
    agent_id: str


class AgentHeldUp(Event):
    agent_id: str
    waiting_for: str
    """Empty once it goes on."""


class AgentEnded(Event):
    agent_id: str
    result: str


TYPES: dict[str, type[Event]] = {kind.type: kind for kind in Event.__subclasses__()}
