"""The things whose history spans several events: tool calls, requests, iterations and drafts."""

import re
from dataclasses import dataclass, field

from storage import events as ev
from storage.values import Json, Person, Request

_NO_GOAL = re.compile(r"(?:(?:hi|hello|hey)(?: there| all| team| codeplot)?|:[a-z_]+:|[\W\d])*", re.IGNORECASE)


@dataclass
class Call:
    """A tool call that has not ended."""

    id: str
    name: str
    input: Json
    siblings: list[str]
    """The names of the other calls in the same reply."""
    deferred: bool = False
    """The model was told that it is still pending."""
    decided: bool = False
    """Anvil has let it go on."""
    has_newer_message: bool = False
    """Someone has written to the agent since the reviewers saw it."""
    escalation: str = ""
    """Why Anvil wants a person to approve it, if it does."""
    high_risk: bool = False
    approved_for: str | None = None
    """The digest of the files as they were shown to the approver."""
    approved_with_step: bool = False
    """It was approved together with an earlier call, so the files that the calls before it change do not count."""
    later_ids: list[str] = field(default_factory=list)
    """The calls after it that were shown in its approval."""
    started: bool = False
    """Its start is stored, so it may have had effects."""
    retry: bool = False
    """It is tried again, since someone has supplied a credential."""
    request_id: str | None = None
    """The request that it waits for."""
    agent_id: str | None = None
    """The subagent that it waits for."""

    @property
    def is_waiting(self) -> bool:
        return self.request_id is not None or self.agent_id is not None


@dataclass
class TrackedRequest:
    """A request, and what became of it."""

    request: Request
    seq: int
    at: float
    number: int
    """Its place among the interview's questions."""
    suggestion: ev.Suggested | None = None
    """What someone typed under it. That becomes the answer if the agent goes on."""
    suggestion_replied_to: bool = False
    """The agent has replied since then, without going on."""
    came_second: dict[str, Person] = field(default_factory=dict)
    """Who else typed what may be an answer, after the suggestion."""
    settlement: ev.Settled | None = None
    settled_at: float = 0
    dissent: list[ev.Dissented] = field(default_factory=list)
    reasons: list[ev.ReasonGiven] = field(default_factory=list)
    """Why it has its current answer, as people added afterwards."""
    earlier: list[ev.Settled] = field(default_factory=list)
    """The answers that it had before they were changed."""
    vote: ev.VoteOpened | None = None
    ballots: dict[str, ev.VoteCast] = field(default_factory=dict)
    """Each person's latest vote."""
    colleague: Person | None = None
    """Whom it was referred to."""
    offers: dict[str, str] = field(default_factory=dict)
    """For each person who edited their answer, what they were offered to change it to."""

    @property
    def is_left_open(self) -> bool:
        """Whether someone answered that they don't know."""
        return self.settlement is not None and self.settlement.how == "unknown"

    def list_ballots_for(self, option: int | None) -> list[ev.VoteCast]:
        return [ballot for ballot in self.ballots.values() if ballot.option == option]

    def is_outvoted(self, option: int | None) -> bool:
        """Whether another option has more votes. Choosing in a tie does not."""
        most = max(len(self.list_ballots_for(number)) for number in range(1, len(self.request.options) + 1))
        return len(self.list_ballots_for(option)) < most

    @property
    def decider(self) -> Person | None:
        """Who decided it, if it is a decision."""
        if self.settlement and self.settlement.how in ("option", "text"):
            return self.settlement.person
        return None

    @property
    def answerer(self) -> Person | None:
        """Who decided it or, if it is a read-back, confirmed it."""
        if self.settlement and self.settlement.how == "confirmed":
            return self.settlement.person
        return self.decider

    @property
    def is_changeable(self) -> bool:
        """Whether Change answer is offered: it is an interview's question that a person answered or left open."""
        return self.request.kind == "question" and bool(self.answerer or self.is_left_open)

    @property
    def was_answered_by_message(self) -> bool:
        """Whether its answer is what someone typed in the thread."""
        if self.settlement is None or self.settlement.how not in ("text", "corrected"):
            return False
        return self.suggestion is not None and self.suggestion.text == self.answer

    @property
    def ends_session(self) -> bool:
        """Whether its answer is that no record is needed."""
        stop = self.request.stop_option
        return stop is not None and self.settlement is not None and self.settlement.option == stop

    @property
    def progress(self) -> str:
        """Its place in the interview, such as "Question 2 of about 5"."""
        if self.request.questions_left is None:
            return f"Question {self.number}"
        if self.request.questions_left == 0:
            return "Probably the last question"
        return f"Question {self.number} of about {self.number + self.request.questions_left}"

    @property
    def answer(self) -> str:
        return self.settlement.answer if self.settlement else ""

    @property
    def has_fresh_answer(self) -> bool:
        """Whether someone typed what may be its answer, and the agent has not yet let that pass."""
        return bool(self.suggestion and not self.suggestion_replied_to and not is_question(self.suggestion.text))


OTHER_QUESTION_MARKS = "？؟፧\u037e⁇﹖"
"""Those of Chinese and Japanese, Arabic, Ethiopic and Greek, and two variants. No code or link holds one."""


def is_question(text: str) -> bool:
    return text.rstrip().rstrip("\u200e\u200f").endswith(("?", *OTHER_QUESTION_MARKS))


@dataclass(frozen=True)
class Exchange:
    """A question to Guide, with the name of the person who asked, and its answer."""

    question: str
    answered: ev.Answered


def extract_goal(message: ev.Heard) -> str:
    """Return the goal that a message names. It is empty for a greeting or an option's number."""
    if len(message.text) > 40 or not _NO_GOAL.fullmatch(message.text):
        return message.text
    if message.files:
        return f"See {', '.join(message.files)}"
    return ""


def format_preference(answer: str) -> str:
    """Format the dissent of someone whose answer came second."""
    return f"prefers “{answer}”"


def is_preference(dissent: str) -> bool:
    """Whether a dissent was worded by `format_preference`, and so not by its author."""
    return dissent.startswith("prefers “") and dissent.endswith("”")


@dataclass
class Iteration:
    """One proposal of a run, with its reviews and Anvil's decision."""

    number: int
    call_ids: list[str]
    reviews: list[ev.Reviewed] = field(default_factory=list)
    decision: ev.Decided | None = None


@dataclass
class Draft:
    """One version of a document in the thread, and what people have done about it."""

    drafted: ev.Drafted
    seq: int
    at: float
    """When it was written, or last approved or rejected."""
    comments: list[ev.Heard] = field(default_factory=list)
    """What people said about it, less what the agent answered without revising."""
    approvals: list[ev.Approved] = field(default_factory=list)
    """Empty unless it is Accepted."""
    signatures: dict[str, Person] = field(default_factory=dict)
    """Everyone who has pressed Approve."""
    reminded: set[str] = field(default_factory=set)
    rejection: ev.Rejected | None = None
    edit: ev.RecordEdited | None = None
    """The latest change that people made to this version after it was published."""

    @property
    def is_turned_down(self) -> bool:
        """Whether it is Rejected, or will be once it is approved."""
        return bool(self.rejection or self.drafted.document.get("rejection"))

    @property
    def conclusion(self) -> ev.Approved | ev.Rejected | None:
        """What made it Accepted or Rejected, which holds its final text."""
        if self.approvals:
            return self.approvals[-1]
        return self.rejection


@dataclass
class Concern:
    """An objection that someone has raised against a draft, and how it ended."""

    number: int
    raised: ev.ConcernRaised
    ended: ev.ConcernEnded | None = None
