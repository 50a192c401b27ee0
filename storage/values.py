"""The values that events and inbox items are made of. They are stored, so fields are only ever added, with defaults."""

import re
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict

Json = dict[str, Any]
SessionState = Literal["analyzing", "working", "waiting", "paused", "done", "archived"]
Outcome = Literal["success", "failed", "escalated"]
SessionOutcome = Literal[Outcome, "stopped"]
"""A session that a person stopped has neither succeeded nor failed."""
Priority = Literal["high", "medium", "low"]
TaskStatus = Literal["waiting", "active", "blocked", "completed", "abandoned"]
ReviewState = Literal["open", "changes requested", "checks failing", "merged", "closed"]
UNDER_REVIEW: tuple[ReviewState, ...] = ("open", "changes requested", "checks failing")
Section = Literal["goal", "memory", "state", "summary", "retrieved", "recent", "debt", "minor"]
"""The share of the context budget that a text counts toward. `minor` is recent text that is dropped first."""


class Value(BaseModel):
    """An immutable value that is stored as JSON."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Stored(Value):
    """A value that is stored under its class's name, in snake case. A released class is never renamed."""

    type: ClassVar[str]

    def __init_subclass__(cls) -> None:
        cls.type = re.sub(r"(?<!^)(?=[A-Z])", "_", cls.__name__).lower()


class Person(Value):
    id: str
    name: str
    guest: bool = False
    """A guest, or someone from another organisation."""
    admin: bool = False


Quorum = int | Literal["all"]
"""How many of the named approvers must sign a draft. With 0, one of them, the owner or an admin is enough."""


class SignOff(Value):
    """Who must approve a session's drafts."""

    approvers: list[Person] = []
    quorum: Quorum = 0


class Quotable(Value):
    """A person's message, as a record may quote it."""

    person: Person
    text: str
    ts: str = ""
    url: str = ""
    number: int | None = None
    """Its place in the discussion that the session joined."""


class Option(Value):
    label: str
    detail: str = ""

    @property
    def full_text(self) -> str:
        if self.detail:
            return f"{self.label}: {self.detail}"
        return self.label


class Cited(Value):
    """A citation as people see it, and whether code has confirmed it."""

    text: str
    url: str | None = None
    verified: bool = True
    """Code has found that it exists."""
    checked: bool = False
    """The second reader saw it, and had no objection. Only this earns a tick."""


class Request(Value):
    """Something that only a person can settle."""

    id: str
    kind: Literal["question", "clarification", "approval", "credential"]
    agent: str
    question: str
    context: str = ""
    urgency: Priority = "medium"
    options: list[Option] = []
    recommended: int | None = None
    several: bool = False
    """It is a question of fact: people tick any of its options, and none is recommended."""
    read_back: list[str] = []
    """Statements to confirm, in place of options."""
    stop_option: int | None = None
    """The option that ends the session with no record."""
    questions_left: int | None = None
    """Roughly how many more the agent expects to ask."""
    citations: list[Cited] = []
    phase: str = ""
    best_guess: str = ""
    call_id: str | None = None
    job: str | None = None
    """The job that waits for it, where no tool call does."""
    shown: str = ""
    """For an approval, the exact call."""
    language: str = ""
    digest: str = ""
    """The state of the files that an approval holds for."""
    offers_writes: bool = False
    later_call_ids: list[str] = []
    """The other calls of the step that an approval is for."""
    host_key: str = ""
    url: str = ""
    """What a credential is wanted for."""
    is_git: bool = False
    takes_ssh: bool = False
    saved_credential: str | None = None
    """A stored credential that would do, but may not be used without asking."""

    @property
    def is_choice(self) -> bool:
        """Whether it is an interview's question that has one answer, and a recommended option."""
        return self.kind == "question" and not self.several and not self.read_back

    @property
    def numbered_statements(self) -> list[str]:
        return [f"{number}. {statement}" for number, statement in enumerate(self.read_back, 1)]


class Task(Value):
    id: str
    description: str
    priority: Priority = "medium"
    status: TaskStatus = "waiting"
    notes: list[str] = []
    parent_id: str | None = None
    related_to_goal: bool = True
    is_planned: bool = False
    """It is a step of the plan that the run builds."""
    created_at: float
    updated_at: float


class Source(Value):
    """The document that a session designs or builds."""

    session_id: str
    kind: str
    document: Json
    markdown: str
    heading: str = ""
    path: str = ""
    url: str | None = None
    """Of its pull request."""
    approvers: list[Person] = []
    is_edited: bool = False
    """People changed it after it was published. `markdown` is then their file, and `document` only its title."""
    is_elsewhere: bool = False
    """It is kept in another repository than this session's."""
    is_private: bool = False
    """It is kept in a private repository, and this session's is not one."""
    steps: list[Json] | None = None
    """The part of its plan that this session builds, where the plan reaches beyond its own session's repository."""
    requirements: list[str] = []
    """Those that its plan is to meet, each with its acceptance criteria."""


class Check(Value):
    """What code found out about a run's work, such as how its tests ended."""

    passed: bool
    text: str
    public_text: str = ""
    """What a public pull request says instead, if `text` may have words of a private repository."""


class Finding(Value):
    """New code that a guard has matched."""

    guard: str
    message: str
    sweeping: bool = False
    """It stands for more than ten matches, and is the first of them."""
    path: str
    line: int
    text: str = ""
    """The line. A forbidden path has none."""
    url: str | None = None
    commit: str
    commit_url: str | None = None
    author: str
    subject: str
    dismissed: str = ""
    """Why the second look holds it to be no breach."""
    level: Literal["warning", "error"] = "warning"

    @property
    def may_be_dismissed(self) -> bool:
        """Whether a model's word can set it aside. It cannot for an `error` guard, or for a notice of many matches."""
        return self.level != "error" and not self.sweeping


class PullFinding(Value):
    """A line of a pull request that goes against a record. With no guard, it is a model's advice."""

    record: str = ""
    record_name: str = ""
    record_url: str | None = None
    inherited_as: str = ""
    """For an inherited record, a name that has none of its words, such as `arch:17`."""
    sentence: str
    """The record's own words."""
    reason: str
    path: str
    line: int
    text: str
    is_removed: bool = False
    url: str | None = None
    commit: str
    """The head in which it was found."""
    guard: str = ""
    level: Literal["warning", "error"] = "warning"
    is_weakening: bool = False
    digest: str = ""
    """What a guard's match is known by, after the merge too."""
    matches: int = 1
    """How many its guard had in all."""


ModelReading = Literal["needless", "done", "waiting", "too_large", "failed"]


class PullReview(Value):
    """What the guards and the model have found in one head of a pull request."""

    head_commit: str
    base: str
    guards_run: int = 0
    guard_failure: str = ""
    """Why a guard could not be run. `public_failure` is as much of it as the host may be told."""
    public_failure: str = ""
    unread_files: int = 0
    guard_findings: list[PullFinding] = []
    unlisted: int = 0
    guard_changes: list[str] = []
    reading: ModelReading = "needless"
    reading_digest: str = ""
    """Of the diff and the records that `advice` and `new_decision` come from."""
    model_failure: str = ""
    is_failure_passing: bool = False
    """The model was out of reach, or a daily cap was reached, so a later try may succeed."""
    advice: list[PullFinding] = []
    new_decision: str = ""
    withholds_inherited: bool = False
    """The pull request may be public, and records that its repository inherits are not."""
    is_provisional: bool = False
    """Something could not be fetched, so the review is to be made again."""


class PullPosting(Value):
    """How much of a review the host and the channel have been told."""

    marker_id: str = ""
    comment_id: str = ""
    comment_digest: str = ""
    status_digest: str = ""
    withheld_digest: str = ""
    has_offered: bool = False
    """The channel has been offered Write this down."""
    is_asking: bool = False
    """The channel has been asked whether the model may read it. After a yes, `is_allowed` holds for one head."""
    is_allowed: bool = False
    retries: int = 0
    """How often the model was asked again about this head."""
    retry_at: float = 0
    """When it is next asked, or 0."""
    is_finished: bool = False
    troubles: list[str] = []
    """What went wrong, in words for the channel."""


class PullReference(Value):
    """The pull request that an alert is about."""

    number: int
    name: str
    url: str
    review_id: str
    """The session that reviews it."""


class RecordHome(Value):
    """Where an inherited record is kept, and what it says."""

    repo: Json
    name: str
    """What it is called there."""
    text: str
    is_private: bool = False


class Alert(Value):
    """What the watch has to say: of new code, a record that is due for review, a pull request, or the watch itself."""

    kind: Literal["breach", "review", "notice", "new_decision", "outsider"]
    text: str = ""
    record: str = ""
    record_name: str = ""
    record_url: str | None = None
    findings: list[Finding] = []
    unlisted: int = 0
    unreviewed: bool = False
    """The second look failed."""
    pull: PullReference | None = None
    home: RecordHome | None = None
    """Set if the record is not in the repository of the code."""
    governed: str = ""
    """The repository of the code, if the channel's own governs it."""

    @property
    def place(self) -> str:
        """The words that follow the record's name in the heading."""
        return f", in {self.governed}" if self.governed else ""

    @property
    def undismissed_findings(self) -> list[Finding]:
        """The findings that the second look did not dismiss."""
        return [finding for finding in self.findings if not finding.dismissed]

    @property
    def is_posted(self) -> bool:
        """Whether the alert is posted. It is not, if the second look dismissed every finding."""
        return bool(self.undismissed_findings or self.unlisted or not self.findings)

    @property
    def title(self) -> str:
        if self.kind == "breach":
            return f"New code may go against {self.record_name}{self.place}"
        if self.kind == "review":
            return f"Time to look again at {self.record_name}"
        if self.pull:
            return f"{self.pull.name} {PULL_ALERT_WORDS[self.kind]}"
        return self.text


PULL_ALERT_WORDS = {"new_decision": "seems to make a new decision", "outsider": "waits for the model's review"}
"""How each kind of alert about a pull request is headed, after the pull request's name."""

AlertOutcome = Literal["fix", "waive", "not_a_breach", "revisit", "keep", "write_down", "read"]
RESOLUTION_WORDS: dict[AlertOutcome, str] = {
    "fix": "started a run to fix it",
    "waive": "waived it",
    "not_a_breach": "says it is no breach, and is having the guard mended",
    "revisit": "started an interview to revisit the decision",
    "keep": "says that the decision still holds",
    "write_down": "started an interview to write it down",
    "read": "let the model read it",
}
"""How each way of resolving an alert is worded, after the name of the person who chose it."""


class Assignment(Value):
    """What a subagent was given."""

    agent_id: str
    context: str = ""
    files: list[str] = []
    max_iterations: int
    token_budget: int


class ReviewComment(Value):
    """A comment on a pull request."""

    id: str
    author: str
    may_write: bool
    text: str
    place: str = ""
    """The file and line that it is about."""
    url: str = ""
    thread_id: str = ""

    @property
    def byline(self) -> str:
        if self.place:
            return f"{self.author}, on {self.place}"
        return self.author


class CheckFailure(Value):
    """A check that failed on a pull request."""

    name: str
    summary: str = ""
    url: str = ""
    log_end: str = ""


class Part(Value):
    """One content block of the model's context."""

    block: Json
    section: Section = "recent"


class Turn(Value):
    role: Literal["user", "assistant"]
    parts: list[Part]


class Compression(Value):
    """How the model's context was made smaller, with its tokens before and after."""

    before: int
    after: int
    strategies: list[str]
    archived_turns: int = 0
    archived: list[str] = []
    """What was taken out of the context, in chunks that `recall` can find."""
