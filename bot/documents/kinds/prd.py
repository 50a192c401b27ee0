"""The product requirements document."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from bot.documents.conventions.siblings import Sibling
from bot.documents.kinds.kind import CheckContext, DocumentKind, Handover, ListItem, report_empty_fields
from bot.documents.schema import (
    CITATIONS,
    OPEN_QUESTIONS,
    Content,
    Document,
    Paths,
    RequirementId,
    Text,
    Texts,
    Title,
    coerce_list,
)
from bot.documents.sibling_writing import build_sibling_writer
from bot.register.folders import PRD_FOLDER_NAMES

_SIBLING = Sibling("PRD", PRD_FOLDER_NAMES)
_ASKS_FOR_A_METRIC = re.compile(r"metric|measur", re.IGNORECASE)
_NO_SOURCE = re.compile(r"(?:|unknown|none|n/a|tbd|open|-|\?)\.?", re.IGNORECASE)


class Goal(Content):
    synonyms = dict.fromkeys(("text", "title", "description"), "goal")

    goal: Text = Field(description="An outcome for users or the business, not a feature.")
    metric: Text = Field("", description="What is measured. With no agreed target, name it in open_questions too.")
    target: Text = Field("", description="The number to reach, with its unit and date. Never invent one.")
    source: Text = Field("", description="Where the number is read: a dashboard, a survey, a log, or a citation.")


class Requirement(Content):
    expected = ("id", "acceptance_criteria")
    synonyms = dict.fromkeys(("requirement", "description", "title"), "text") | {"criteria": "acceptance_criteria"}

    id: RequirementId = Field(description="FR-1, FR-2 and so on. Keep each id the same across revisions.")
    text: Text = Field(
        description="What the product must do, as one short sentence in bold. Then each value, limit and reason that "
        "the team gave for it."
    )
    acceptance_criteria: Texts = Field(
        description="One to three cases that a tester could pass or fail, each as “situation → result”."
    )
    proposed: bool = Field(
        False, description="True if it is your idea, and the team neither asked for it nor confirmed it. Marked so."
    )

    def describe(self) -> str:
        return f"{self.id}: {self.text} Criteria: {' '.join(self.acceptance_criteria)}"

    @classmethod
    def _parse_text(cls, text: str) -> dict[str, Any]:
        match = re.match(r"([A-Z]+-\d+)[:.]?\s+(.+)", text, re.DOTALL)
        if match is None:
            return {"text": text}
        return {"id": match[1], "text": match[2]}


class Prd(Document):
    """A product requirements document. Status, date, names and the answers are added from the log."""

    expected = ("goals", "requirements", "citations")

    title: Title = Field(description="The feature's name, in a few words.")
    problem: Text = Field(
        description="Who has what problem, the evidence that the team gave, and what the product does today. Name a "
        "file only where a reader needs it, without line numbers. Markdown: paragraphs, and lists or a table where "
        "they help. Do not repeat the section's heading."
    )
    goals: Annotated[list[Goal], BeforeValidator(coerce_list)] = Field(description="What success is, and its measure.")
    overview: Text = Field(
        "",
        description="What the user will see and do, in a paragraph or two, with one realistic example such as a "
        "command or a screen. Give the approach that the team has agreed. Markdown.",
    )
    non_goals: Texts = Field(
        [], description="What a reader might expect and is left out or put off, with the team's reason if it gave one."
    )
    user_stories: Texts = Field(
        [], description='Only where kinds of user want different things. Each as "As a …, I want …, so that …".'
    )
    requirements: Annotated[list[Requirement], BeforeValidator(coerce_list)] = Field(
        description="Most important first."
    )
    release: Text = Field(
        "", description="How it reaches users: the order, any gate or migration, and what must be updated. Markdown."
    )
    other_approaches: Texts = Field(
        [],
        description="Each other way to meet the need that the team weighed, with the reason that it gave against it.",
    )
    risks: Texts = Field(
        [],
        description="What it costs or could break, and for whom, and what it depends on that is not confirmed. A "
        "sentence or two each, those that the team accepts first.",
    )
    citations: Paths = Field(description=CITATIONS)
    open_questions: Texts = Field([], description=OPEN_QUESTIONS)

    @classmethod
    def _tidy_fields(cls, fields: dict[str, Any]) -> dict[str, Any]:
        if isinstance(title := fields.get("title"), str):
            return {**fields, "title": re.sub(r"^[#\s]*PRD\s*[:–—]\s+", "", title)}
        return fields

    @model_validator(mode="after")
    def _number_requirements(self) -> "Prd":
        taken = {requirement.id for requirement in self.requirements}
        free = (f"FR-{n}" for n in range(1, len(self.requirements) + 1) if f"FR-{n}" not in taken)
        for index, requirement in enumerate(self.requirements):
            if not requirement.id:
                self.requirements[index] = requirement.model_copy(update={"id": next(free)})
        return self


async def _check_prd(doc: Prd, _: CheckContext) -> list[str]:
    return [*_find_gaps(doc), *_check_metrics(doc)]


def _find_gaps(doc: Prd) -> Iterator[str]:
    yield from report_empty_fields(doc, "title", "problem", "goals", "requirements")
    for requirement in doc.requirements:
        if not requirement.acceptance_criteria:
            yield f"{requirement.id} has no acceptance criterion. Give a result that a tester could pass or fail."
    for name, times in Counter(requirement.id for requirement in doc.requirements).items():
        if times > 1:
            yield f"{times} requirements have the id {name}. Give each its own."


def _check_metrics(doc: Prd) -> Iterator[str]:
    """Yield a problem for each goal whose metric lacks a number or a source, unless an open question names it."""
    # One goal may go unmeasured beside measured ones, but leaving out every metric is no way round the check.
    measured = [goal for goal in doc.goals if goal.metric or goal.target]
    for goal in measured or doc.goals:
        has_number = re.search(r"(?<![A-Za-z\d])\d|\bzero\b", goal.target or goal.metric, re.IGNORECASE)
        lacks = []
        if not has_number:
            lacks.append("number")
        if _NO_SOURCE.fullmatch(goal.source):
            lacks.append("source")
        asks_for_any_metric = not measured and any(map(_ASKS_FOR_A_METRIC.search, doc.open_questions))
        if lacks and not asks_for_any_metric and not _is_named_in_question(goal, doc.open_questions):
            yield (
                f"The metric for “{goal.metric or goal.goal}” has no {' and no '.join(lacks)}. "
                "Give what the team said, or name the metric in an open question."
            )


def _is_named_in_question(goal: Goal, questions: list[str]) -> bool:
    def find_stems(text: str) -> set[str]:
        return {word[:5] for word in re.findall(r"\w{3,}", text.lower())} - {"the", "and", "for", "that", "with"}

    return any(
        name.lower() in question.lower() or len(find_stems(name) & find_stems(question)) > len(find_stems(name)) / 2
        for name in (goal.metric, goal.goal)
        for question in questions
        if name
    )


PRD = DocumentKind[Prd](
    name="prd",
    content=Prd,
    submitting="Submit the product requirements.",
    gist=lambda doc: doc.problem,
    check=_check_prd,
    write=build_sibling_writer(_SIBLING, "prd.md.j2"),
    sibling=_SIBLING,
    handover=Handover(
        button="Design this",
        word="design",
        agent="dev",
        goal="Design",
        instruction="Design what this PRD requires. "
        "Keep its requirement ids: each must be in some plan step's `covers`.",
    ),
    lists={
        "goals": ListItem("goal", "goal"),
        "non_goals": ListItem("non-goal"),
        "user_stories": ListItem("user story"),
        "requirements": ListItem("requirement", "id"),
        "other_approaches": ListItem("alternative"),
        "risks": ListItem("risk"),
    },
    requirements=lambda doc: [requirement.describe() for requirement in doc.requirements],
    requirement_ids=lambda doc: [requirement.id for requirement in doc.requirements],
)
