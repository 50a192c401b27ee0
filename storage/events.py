"""Everything that can happen in a session. The log of these is the session.

Events are stored under their class and field names, so those never change, and a new field has a default. Each
docstring says what the event means, and which of these read it:

- the state: what the session knows between steps, in `bot/agent/state`. The card and the terminal's menus show it.
- the context: what is sent to the model, in `bot/agent/context`.
- the thread, the terminal: what people see as it happens, in Slack or at a prompt.
- the transcript, statistics: the archive, in `bot/sessions/archive`.
- search, and the other tables that `storage/derived.py` fills.
"""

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
    PullPosting,
    PullReview,
    Quorum,
    Quotable,
    Request,
    ReviewComment,
    ReviewState,
    Section,
    SessionOutcome,
    SessionState,
    Source,
    Stored,
    Task,
    Turn,
)


class Event(Stored):
    """Something that happened in a session."""

    @property
    def actor(self) -> Person | None:
        """The person whom the event is by or for, if it names one."""
        person: Person | None = vars(self).get("person") or vars(self).get("owner")
        return person


@dataclass(frozen=True, slots=True)
class Entry:
    """An event, with its number in the log and its time."""

    seq: int
    at: float
    event: Event


# The session's life


class Started(Event):
    """The session began, with this agent, owner and goal. It is the first event of every log.

    Read by the state, the terminal, the transcript and search.
    """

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
    """The drift watch started it. Its alert takes the place of a card."""
    false_alarms: list[Finding] = []
    """What the guards that it mends must stop reporting."""
    private_words: list[str] = []
    """What it was told of a private repository's record, and must not publish to a public one."""
    template: str = ""
    """The name of the channel's template that it was started from."""


class StatusChanged(Event):
    """The session's status has changed, or what it waits for. Read by the state and the terminal."""

    state: SessionState
    waiting_for: str = ""
    outcome: SessionOutcome | None = None
    context_low: bool = False


class Configured(Event):
    """A setting of the session was changed. Only the fields that changed are set.

    Read by the state, the thread and the table of participants.
    """

    person: Person | None = None
    paused: bool | None = None
    muted: bool | None = None
    autonomy: int | None = None
    model: str | None = None
    approvers: list[Person] | None = None
    quorum: Quorum | None = None
    writes_allowed: bool | None = None
    named_hosts: list[str] | None = None
    guests_have_spoken: bool | None = None
    """For a subagent: its parent has had a guest's words, so its own task may hold them."""


class Halted(Event):
    """The session stopped itself, and cannot go on until someone says Retry or Continue.

    Read by the state, the thread, the terminal, the transcript and statistics.
    """

    reason: Literal["failure", "step_limit", "session_cap", "session_cost_cap", "daily_cap", "context"]
    text: str
    cause: str = ""


class Continued(Event):
    """Someone resumed a session that was paused, stopped or halted. Read by the state."""

    person: Person | None = None


class Stopped(Event):
    """Someone stopped the work in hand. Read by the state."""

    person: Person | None = None


class Finished(Event):
    """A run or a subagent ended its work, with this result.

    Read by the state, the thread, the terminal, the transcript and search.
    """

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
    """The session was put away, by a person or for being idle. Read by the state."""

    person: Person | None = None


class Reopened(Event):
    """An archived session was taken up again. Read by the state."""


class JobQueued(Event):
    """Work that code does without the model is due: reading the repository, publishing or handing off.

    Read by the state.
    """

    job: Literal["analyze", "refresh", "publish", "hand_off"]
    person: Person | None = None


class JobEnded(Event):
    """A queued job is over, whether or not it succeeded. Read by the state."""

    job: str


class CheckedOut(Event):
    """The session now has this repository at this commit, under this name.

    Read by the state, the terminal and the transcript.
    """

    name: str
    repo: Json
    commit: str
    files: int
    is_public: bool = False
    """Its host said so. It is asked only where that decides whether the agent may search the web."""
    is_private: bool = False
    """It took a credential to read."""
    inherited_as: str = ""
    """Its name in the main repository's config, if the session has it since that inherits from it."""


# What people and Codeplot say


class Heard(Event):
    """A person wrote a message. The model gets its text through a separate `Told`.

    Read by the state, the thread, the terminal, the transcript and search.
    """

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
    """Someone edited or deleted a message that is in the log. Read by the state, the thread and the transcript."""

    person: Person
    ts: str
    text: str
    """Empty if they deleted it."""
    request_id: str = ""
    """The question that it was written under."""
    offer: str = ""
    """What they are offered to change their answer to."""


class MessageErased(Event):
    """A deleted message was erased from the events before this one, so whoever holds those reads them again.

    Read by the state and the thread.
    """

    ts: str
    withdraws_version: bool = False
    """The newest draft or result drew on it."""


class GuestWaits(Event):
    """A guest's message, click or form is kept, unread, until a member lets them in.

    Read by the state and the thread.
    """

    person: Person
    item_type: str
    item: Json
    """The inbox item. Empty once its message is deleted."""
    ts: str = ""


class GuestLetIn(Event):
    """A member let a guest take part in this session. Read by the state and the thread."""

    person: Person
    guest: Person


class DiscussionRead(Event):
    """What people said in the thread before the session joined it, as far as the agent was given it.

    Read by the state.
    """

    messages: list[Quotable]
    is_decided: bool = False
    """The team has decided already, and wants it written down."""


class Noted(Event):
    """Codeplot's own words to everyone, as plain text. The model does not get them.

    Read by the thread, the terminal and the transcript.
    """

    text: str
    mention: list[str] = []
    preformatted: bool = False


class Whispered(Event):
    """Codeplot's own words to one person, which Slack shows to nobody else. Read by the thread and the terminal."""

    person: Person
    text: str


class Greeted(Event):
    """The session's opening words to the team. Read by the state, the thread, the terminal and the transcript."""

    text: str


# The model


class Told(Event):
    """Text for the model, rendered once so that its context only ever grows. People do not see it.

    Read by the context and the state.
    """

    text: str
    section: Section = "recent"
    wake: bool = False
    images: list[Json] = []
    message_ts: str = ""
    """For an attachment, the message that it came with."""


class Replied(Event):
    """The model answered, with these content blocks: text, thinking and tool calls.

    Read by the context, the state, the thread, the terminal, the transcript, statistics and search.
    """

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
    """A model request, or a subagent, used these tokens.

    Read by the state, the transcript, statistics and the daily caps.
    """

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
    """The model is overloaded or out of reach. A deadline ends the wait, so no worker is held. Read by the state."""

    text: str


class DelayEnded(Event):
    """The wait that `ModelDelayed` began is over, so the model is tried again. Read by the state."""


class ContextStarted(Event):
    """The model's context begins anew, as after a compression or a change of model, prompt or tools.

    Read by the context and search.
    """

    fingerprint: str
    budget: int
    overhead: int
    """Tokens of the system prompt and the tools."""
    turns: list[Turn] | None = None
    """None keeps the turns so far, less their thinking."""
    compression: Compression | None = None


# Tool calls


class CallStarted(Event):
    """A tool with effects is about to run. After a crash, its outcome is unknown.

    Read by the state and the thread.
    """

    call_id: str


class CallDeferred(Event):
    """A call is answered with "still pending", so that the model can speak. The result comes as a message.

    Read by the context and the state.
    """

    call_id: str
    text: str


class CallEnded(Event):
    """A tool call has its result, which goes to the model.

    Read by the context, the state, the thread, the terminal, the transcript and statistics.
    """

    call_id: str
    text: str
    status: Literal["ok", "failed", "refused", "skipped"] = "ok"
    wake: bool = True


class ChecksFailed(Event):
    """A question or a draft went back to the model, for these problems. Read by the state and statistics."""

    problems: list[str]
    by_reader: bool = False
    """The second reader found them, and not code."""


class ReadingStarted(Event):
    """A draft or an answer went to the second reader. Read by the state, for the card."""


class IterationStarted(Event):
    """A run's agent proposed these tool calls as its next numbered step.

    Read by the state, the thread, the terminal and the transcript.
    """

    number: int
    call_ids: list[str]
    retry: bool = False


class Reviewed(Event):
    """A reviewing agent approved of a run's proposed step, or objected to it.

    Read by the state, the thread, the terminal and the transcript.
    """

    agent: str
    verdict: Literal["approve", "object"]
    reason: str
    high_risk: bool = False


class Decided(Event):
    """What is done with a run's proposed step, given its reviews. It is not a team's decision.

    Read by the state, the thread, the terminal and the transcript.
    """

    action: Literal["execute", "revise", "escalate", "complete"]
    reason: str


# Requests


class Asked(Event):
    """A request now waits for a person: a question, an approval or a credential.

    Read by the state, the thread, the transcript, statistics, search and the table of requests.
    """

    request: Request


class Suggested(Event):
    """Someone wrote free text under a question. It becomes the answer if the agent moves on. Read by the state."""

    request_id: str
    person: Person
    text: str


class Settled(Event):
    """A request was closed: by an answer, by a timeout, or by being withdrawn.

    Read by the state, the thread, the terminal, the transcript, statistics, search and the table of requests.
    """

    request_id: str
    how: Literal[
        "option",
        "text",
        "unknown",
        "confirmed",
        "corrected",
        "approved",
        "denied",
        "supplied",
        "skipped",
        "timeout",
        "withdrawn",
    ]
    person: Person | None = None
    answer: str = ""
    option: int | None = None
    credential_id: str | None = None
    reason: str = ""
    """Why a vote was closed with this answer."""
    ticked: list[int] = []
    """The options that were ticked, in a question of fact."""
    words: str = ""
    """What the person wrote in a form, beside their ticks."""


class Retracted(Event):
    """What settled the question turned out to be no answer. Read by the state, the thread and statistics."""

    request_id: str


class AnswerChanged(Event):
    """Someone replaced the answer to a settled question.

    Read by the state, the thread, the terminal, the transcript, statistics and search.
    """

    request_id: str
    person: Person
    answer: str
    option: int | None = None
    reason: str = ""
    ticked: list[int] = []
    words: str = ""


class ReasonGiven(Event):
    """Someone said why a choice was answered as it was.

    Read by the state, the thread, the terminal, the transcript and search.
    """

    request_id: str
    person: Person
    text: str


class Dissented(Event):
    """Someone put their disagreement with a question's answer on record.

    Read by the state, the thread, the transcript and search.
    """

    request_id: str
    person: Person
    text: str


class Referred(Event):
    """A colleague was asked, and owns the question if it is left open. Read by the state."""

    request_id: str
    colleague: Person


class VoteOpened(Event):
    """Someone put a question to a vote. Read by the state, the thread, the transcript and statistics."""

    request_id: str
    person: Person


class VoteCast(Event):
    """Someone voted. It replaces that person's earlier vote.

    Read by the state, the thread, the transcript, statistics and search.
    """

    request_id: str
    person: Person
    option: int
    reason: str = ""


# Documents


class Drafted(Event):
    """The agent wrote a new version of the session's document.

    Read by the state, the thread, the terminal, the transcript, statistics, search and a decision's status.
    """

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
    left_to_tools: list[str] = []
    """A sentence for each generated file, which is left alone on purpose."""
    diff: str = ""
    """Against the version before."""
    confirm_publish: bool = False
    """No longer read. `AudienceChecked` has taken its place."""


class Signed(Event):
    """Someone gave an approval that is not yet enough to accept the draft.

    Read by the state, the thread, the transcript and statistics.
    """

    version: int
    person: Person


class SignersReminded(Event):
    """These approvers were reminded that the draft waits for their signatures. Read by the state."""

    people: list[Person]


class ApproverLeft(Event):
    """An approver is no longer a full member, so their signature is no longer awaited.

    Read by the state and the thread.
    """

    person: Person


class ConcernRaised(Event):
    """Someone raised a concern about the draft. Concerns are numbered from 1 in a session.

    Read by the state, the thread, the transcript, statistics and search.
    """

    person: Person
    text: str


class ConcernEnded(Event):
    """A concern was withdrawn or overruled. Read by the state, the thread, the transcript, statistics and search."""

    number: int
    person: Person
    how: Literal["withdrawn", "overruled"]
    reason: str = ""


class Rejected(Event):
    """The draft is Rejected. It holds the document as it reads with that status.

    Read by the state, the thread, the terminal, the transcript, statistics, search and a decision's status.
    """

    version: int
    person: Person
    names: list[str]
    """Of all who rejected it."""
    reason: str
    path: str
    markdown: str
    description: str = ""


class Approved(Event):
    """The draft is Accepted, and this person is the latest to have signed it.

    Read by the state, the thread, the terminal, the transcript and a decision's status.
    """

    version: int
    person: Person
    path: str
    markdown: str
    description: str = ""


class AudienceChecked(Event):
    """The hosts were asked whether all the session's repositories are private. Read by the state and the thread."""

    is_private: bool


class Published(Event):
    """A draft or a run's result was pushed to a branch, with a pull request where one could be opened.

    Read by the state, the thread, the terminal, the transcript, the table of publications and a decision's status.
    """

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
    record_path: str = ""
    record_text: str = ""
    """A document as that commit has it, with people's edits and under the name that they gave it."""


class IssuePosted(Event):
    """Hand off opened a plan's issue on the host, or brought it up to date.

    Read by the state, the thread, the terminal and the transcript.
    """

    person: Person
    key: str
    """The same for each version of one record."""
    repo: str
    number: int
    url: str
    title: str
    description: str
    is_update: bool = False

    @property
    def news(self) -> str:
        """What happened, for the team."""
        if self.is_update:
            return f"{self.person.name} brought issue #{self.number} in {self.repo} up to date."
        return f"{self.person.name} handed the plan off as issue #{self.number} in {self.repo}."


class IssueWritten(Event):
    """Hand off could not post a plan's issue, and gave it as a file.

    Read by the state, the thread, the terminal and the transcript.
    """

    person: Person
    name: str
    text: str


# After Publish


class RecordEdited(Event):
    """People have changed the words of a published document, which clears its signatures.

    Read by the state, the thread and the terminal.
    """

    repo: str
    version: int
    """The draft that was published."""
    path: str
    text: str
    """The whole file. Empty if it was deleted."""
    diff: str
    """Against what the thread had seen."""
    gist: str
    is_merged: bool
    signers: list[str]
    """The names of those whose signatures it cleared."""

    @property
    def news(self) -> str:
        """What happened, and what follows from it, for the team."""
        if self.is_merged:
            news = f"Someone has changed {self.path}, and it is merged with that change."
        else:
            news = f"Someone has changed {self.path} on its branch."
        if self.signers:
            news += f" The approval of {', '.join(self.signers)} was for other words, and no longer counts."
        return news


class ReviewMoved(Event):
    """A published branch or its pull request has a new state, or its record a new path.

    Read by the state, the thread, the terminal, statistics and the table of publications.
    """

    repo: str
    repo_key: str
    branch: str
    state: ReviewState
    path: str | None = None
    has_others_commits: bool = False
    """A run's branch is no longer at the commit that was published. For a record, `RecordEdited` tells of changes."""


class FeedbackArrived(Event):
    """A pull request has new comments or failed checks. These events are numbered from 1 in a session.

    Read by the state, the thread and the terminal.
    """

    repo: str
    url: str
    comments: list[ReviewComment] = []
    checks: list[CheckFailure] = []


class CommentPicked(Event):
    """A comment of someone without write access is to go to the agent, or no longer is.

    Read by the state and the thread.
    """

    person: Person
    feedback: int
    comment_id: str


class CommentsEdited(Event):
    """Comments of the `FeedbackArrived` of this number were edited or deleted before the agent was given them.

    Read by the state, the thread and the terminal.
    """

    feedback: int
    texts: dict[str, str]
    """The new words, by the comment's id. Empty for a comment that was deleted."""


class FeedbackTaken(Event):
    """Someone had the agent address the `FeedbackArrived` of this number.

    Read by the state, the thread and the transcript.
    """

    person: Person
    feedback: int


class RuleKept(Event):
    """A member had the rule in a reviewer's comment remembered. Read by the state and the thread."""

    person: Person
    feedback: int
    comment_id: str


class RepliesDrafted(Event):
    """The agent wrote replies to a pull request's comments. They are not posted yet.

    Read by the state, the thread and the terminal.
    """

    replies: dict[str, str]
    """By the id of the comment that each answers."""


class RepliesPosted(Event):
    """The drafted replies to these comments are now on the pull request.

    Read by the state, the thread and the terminal.
    """

    comment_ids: list[str]


class NumberTaken(Event):
    """Another record has taken the number of the published one. Read by the state, the thread and the terminal."""

    repo: str
    path: str
    by: str


class BranchRead(Event):
    """The agent was given these files as they are at a commit. Read by the state."""

    repo: str
    commit: str
    paths: list[str]


class RevisionCompared(Event):
    """What publishing a version would change in the repository. Read by the state, the thread and the terminal."""

    version: int
    diff: str


# Questions about decisions, and the drift watch


class Linked(Event):
    """A full member has named links or repositories, which an agent that asks for no approvals may then read.

    Read by the state.
    """

    places: list[str]


class OtherChannelsRead(Event):
    """The agent has been given threads of other channels, which a guest cannot see. Read by the state."""


class ThreadsQuoted(Event):
    """The agent is given words from other threads: memories, episodes or the results of a search.

    Read when a message of one of those threads is deleted.
    """

    thread_ids: list[str]
    call_id: str = ""
    """The call whose result holds the words. Without one, they are told in the section "memory"."""


class PrivateIssueRead(Event):
    """The agent has been given an issue or a pull request that took a token to read. Read by the state."""


class Answered(Event):
    """The Guide agent answered a question about the team's decisions.

    Read by the state, the thread, the terminal, the transcript and search.
    """

    text: str
    citations: list[Cited] = []
    record: str | None = None
    """The path of the record that it is about."""
    record_name: str = ""
    in_force: bool = False
    advice: bool = False
    """It reviews a change."""
    cautions: list[str] = []
    """What the second reader still objects to, or that it could not read the answer."""


class Alerted(Event):
    """The drift watch raised an alert, which this session is about.

    Read by the state, the thread, the transcript and statistics.
    """

    alert: Alert


class PullRequestReviewed(Event):
    """The review of the open pull request that this session is about, and how much of it is posted.

    Only the last counts. Read by the review itself, by its poll, and by the drift watch after the merge.
    """

    review: PullReview
    posting: PullPosting


class AlertSettled(Event):
    """Someone resolved the session's alert, with one of its buttons.

    Read by the state, the thread, the transcript and statistics.
    """

    person: Person
    how: AlertOutcome
    reason: str = ""
    session_id: str | None = None
    """The session that the click started."""


# A run's checkout


class Installed(Event):
    """A checkout's dependencies were installed. Read by the state."""

    checkout: str
    commands: list[str]
    """All that it takes to make the install again, in order."""
    key: str
    refusals: list[str] = []
    """What the install asked for in vain, although it ended well."""
    has_copy: bool = False
    """The project itself was installed as a copy, which does not follow its edits."""


class InstallFailed(Event):
    """A command that was to install a checkout's dependencies failed. Read by the state."""

    checkout: str
    command: str
    reason: str


class SuiteRan(Event):
    """A command ran tests. Read by the state."""

    checkout: str
    command: str
    exit_code: int
    digest: str
    """The state of the files after it."""
    not_started: str = ""
    """Why the command ran none after all."""
    reported_failure: str = ""
    """The line of its output that sums up failed tests, if there is one."""
    failed_tests: list[str] = []
    """The first of those that its output names."""
    failed_before_changes: bool = False
    """It named failed tests while the checkout had no changes."""


class SourceIgnored(Event):
    """A command changed which source files of a checkout git ignores. Read by the state."""

    checkout: str
    paths: list[str]
    """All that commands have put there, and that no build made."""


class TookIn(Event):
    """The checkout was merged with its branch, or with its base. Read by the state."""

    repo: str
    checkout: str
    fork_commit: str = ""
    was_merged: bool = False
    conflicts: list[str] = []


# Tasks and subagents


class TaskSaved(Event):
    """A task was added or changed. It replaces any earlier one with its id. Read by the state and the thread."""

    task: Task
    by_finish: bool = False
    """The agent completed it by finishing. If the run goes on, so does this task."""


class TaskChosen(Event):
    """The agent turned to this task. Read by the state and the thread."""

    task_id: str


class DebtRecorded(Event):
    """The agent noted technical debt. Read by the state."""

    debt_id: str
    description: str
    path: str | None = None


class DebtCleared(Event):
    """Technical debt that was noted has been dealt with. Read by the state."""

    debt_id: str


class AgentSpawned(Event):
    """A subagent was started, as a session of its own. Read by the state, the terminal and the transcript."""

    agent_id: str
    session_id: str
    role: str
    task: str
    files: list[str] = []


class AgentAwaited(Event):
    """A tool call waits for a subagent's result. Read by the state and the thread."""

    call_id: str
    agent_id: str


class AgentHeldUp(Event):
    """A subagent waits for a person, or has stopped waiting. Read by the state."""

    agent_id: str
    waiting_for: str
    """Empty once it goes on."""


class AgentEnded(Event):
    """A subagent reported back, with this result. Read by the state and the terminal."""

    agent_id: str
    result: str


TYPES: dict[str, type[Event]] = {kind.type: kind for kind in Event.__subclasses__()}
