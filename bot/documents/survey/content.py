"""What the model submits for a survey, and what Codeplot adds to that from git."""

import datetime
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema

from bot.documents.schema import CITATIONS, Content, Document, Paths, Text, Texts, Title, coerce_list

MAX_RECORDS = 10
"""Slack shows ten checkboxes in one question, and few people would review more records at once."""
MAX_COMMITS = 5
NOT_RECORDED = "The reason was not recorded"
SHORT_ID_LENGTH = 8


class Change(BaseModel):
    """A commit that carried a decision out, as git has it."""

    model_config = ConfigDict(frozen=True)

    commit: str
    date: datetime.date
    author: str
    subject: str
    is_first_commit: bool = False
    """The history begins with it. It may be an import or a shallow clone's edge, so its date and author say nothing."""

    @property
    def short_id(self) -> str:
        return self.commit[:SHORT_ID_LENGTH]


class Reason(Content):
    expected = ("said",)
    synonyms = {"reason": "text"} | dict.fromkeys(("quote", "quotation"), "said")

    text: Text = Field(
        description="The reason in a whole sentence or two, with no argument that `said` does not make, and with its "
        "doubt if it has any. Name no source: Codeplot adds it."
    )
    said: Text = Field(
        description="The words that give this reason, copied exactly; several passages on a line each. Checked "
        "against the source, and not printed."
    )
    source: Title = Field(
        "",
        description="Where those words stand: a commit's id, `#12` for a pull request or issue, or a file's path. "
        "Leave it out if a teammate wrote them here.",
    )
    attribution: SkipJsonSchema[str] = ""
    """Who or what gave it, in Markdown. Codeplot sets it when it has found the words there."""


class PastDecision(Content):
    expected = ("context", "commits", "applies_to", "citations")

    title: Title = Field(description='The decision as a short imperative, with no number: "Keep carts in Redis".')
    commits: Paths = Field(
        description=f"The ids of up to {MAX_COMMITS} commits that carried it out. The first is the one that brought "
        "it in, and gives the record its date and its author."
    )
    context: Text = Field(
        description="What this part of the system is for, and how it worked before if the history shows that. Facts "
        "only, and no motive. Markdown, with no heading."
    )
    decision: Text = Field(
        description="What was chosen and how it works today, naming files, symbols and settings in backticks, "
        "without line numbers. No reason. Markdown, with no heading."
    )
    reasons: Annotated[list[Reason], BeforeValidator(coerce_list)] = Field(
        [], description=f"Why, and why not another way. With none, the record says “{NOT_RECORDED}.”"
    )
    consequences: Texts = Field(
        [],
        description="Up to three things that someone who changes or runs this code must know or do, a sentence each, "
        "as the code shows them. No benefits.",
    )
    applies_to: Paths = Field(
        description="The code that it governs, as a few globs in the form of .gitignore, such as `shop/catalog/**`; "
        "`**` for the whole repository. Those who change these files are shown the record."
    )
    citations: Paths = Field(description=CITATIONS)
    changes: SkipJsonSchema[list[Change]] = []
    """Those of `commits` that Codeplot found in the history."""


class Survey(Document):
    """The records of decisions that a repository made and never wrote down."""

    title: SkipJsonSchema[Title] = "Past decisions"
    records: Annotated[list[PastDecision], BeforeValidator(coerce_list)] = Field(
        min_length=1, max_length=MAX_RECORDS, description="One for each decision that the team wants recorded."
    )

    @property  # type: ignore[misc]
    def citations(self) -> list[str]:
        return [citation for record in self.records for citation in record.citations]

    @property  # type: ignore[misc]
    def open_questions(self) -> list[str]:
        return []
