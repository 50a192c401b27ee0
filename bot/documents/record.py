"""The part of a document that comes from the session's log, and never from the model."""

import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict

from bot.documents.citations import Citation
from bot.repository.repo import Repo

NOT_READ = "It was not read by a second reader, so nobody has held its claims against their sources."


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class CheckedPosition(_Frozen):
    """Where someone stood. Only `stance` is the model's: the rest is taken from the stored message."""

    user: str
    who: str
    stance: str
    quotation: str
    url: str = ""


class Report(_Frozen):
    """The result of a draft's checks. `problems` holds everything that failed, the citations' problems too."""

    problems: list[str] = []
    citations: list[Citation] = []
    positions: list[CheckedPosition] = []
    was_read: bool = False
    """A second reading of this version was completed."""
    objections: list[str] = []
    """What the second reader still objects to."""
    confirmed: list[str] = []
    """The labels of the citations that the second reader saw and did not object to."""

    @property
    def found(self) -> int:
        """How many of the cited places exist."""
        return sum(citation.problem is None for citation in self.citations)

    @property
    def unverified(self) -> list[str]:
        """What a reviewer must not take as verified, a sentence each."""
        doubts = [*self.problems, *self.objections]
        if not self.was_read:
            doubts.append(NOT_READ)
        return doubts

    @property
    def total(self) -> int:
        return len(self.citations)


class Dissent(_Frozen):
    """What one person said against an answer or, in a vote, for their choice."""

    who: str
    text: str


class ChangedAnswer(_Frozen):
    """An answer that was changed later."""

    who: str
    answer: str


class VotesFor(_Frozen):
    """One option of a vote, and who voted for it. A voter's text is their reason."""

    option: str
    voters: list[Dissent]
    is_chosen: bool


class DecidedQuestion(_Frozen):
    """A question of the interview with its answer, and any dissent, earlier answers and votes."""

    question: str
    answer: str
    who: str
    when: datetime.datetime
    recommended: bool = False
    is_fact: bool = False
    """It asked what the team knows, and not for a choice."""
    is_typed: bool = False
    """The answer is in the person's own words, and no option's label."""
    dissent: list[Dissent] = []
    earlier: list[ChangedAnswer] = []
    votes: list[VotesFor] = []
    """The options that got a vote, the most voted first."""
    reason: str = ""
    """Why the vote was closed as it was."""
    reasons: list[Dissent] = []
    """Why it has this answer, as people added afterwards."""

    @property
    def count(self) -> str:
        return ", ".join(f"{len(each.voters)} for “{each.option}”" for each in self.votes)

    @property
    def outvoted(self) -> list[VotesFor]:
        return [each for each in self.votes if not each.is_chosen]


class RaisedConcern(_Frozen):
    """An objection to a draft, and how it ended."""

    who: str
    text: str
    ending: Literal["open", "withdrawn", "overruled"] = "open"
    ended_by: str = ""
    reason: str = ""


class Revision(_Frozen):
    """What someone said about a draft, and the version that followed."""

    version: int
    who: str
    text: str


class DocumentFacts(_Frozen):
    """Who decided what, and when. People are given by their display names."""

    owner: str
    date: datetime.date
    repo: Repo | None = None
    commit: str = ""
    decisions: list[DecidedQuestion] = []
    revisions: list[Revision] = []
    open_questions: list[str] = []
    question_owners: dict[str, str] = {}
    """Who is to find each answer, where that is not the session's owner."""
    approved_by: list[str] = []
    """Empty until it is Accepted."""
    signed_by: list[str] = []
    """Those who have approved it while it is still Proposed."""
    awaited: list[str] = []
    left_unsigned: list[str] = []
    """Approvers who left the workspace."""
    concerns: list[RaisedConcern] = []
    rejected_by: list[str] = []
    rejection: str = ""
    """Why it is rejected or, while nobody has confirmed that, why it is to be."""
    version: int = 1
    report: Report = Report()
    thread_url: str | None = None
    source: str | None = None
    """The title of the document that this one designs."""

    @property
    def folder(self) -> str | None:
        """The folder of the repository that the session was started on."""
        if self.repo is None:
            return None
        return self.repo.folder

    @property
    def status(self) -> str:
        if self.rejected_by:
            return "Rejected"
        if self.approved_by:
            return "Accepted"
        return "Proposed"

    @property
    def deciders(self) -> list[str]:
        """The names of those who decided a question, approved or rejected, each once, or else the owner's."""
        names = [*(decision.who for decision in self.decisions), *self.approved_by, *self.rejected_by]
        return list(dict.fromkeys(names)) or [self.owner]

    def get_question_owner(self, question: str) -> str:
        return self.question_owners.get(question, self.owner)
