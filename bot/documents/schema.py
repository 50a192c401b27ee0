"""What the model submits. The descriptions are its instructions.

Validation only asks for the shape. Whether the content is good enough is for the checks, because a draft that fails
them is still shown.
"""

import contextlib
import json
import re
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

_BULLET = re.compile(r"^(?:[-*•]|\d+[.)])\s+", re.MULTILINE)
_NEW = re.compile(r"\s*[(\[]new(?: file)?[)\]]$|^(?:new:|[(\[]new[)\]])\s*", re.IGNORECASE)


def _unpacked(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with contextlib.suppress(ValueError):
            return json.loads(value, strict=False)
    return value


def _items(value: Any) -> list[Any]:
    value = _unpacked(value)
    if isinstance(value, str) and _BULLET.match(value.strip()):
        value = _BULLET.split(value.strip())
    items = value if isinstance(value, list | tuple) else [value]
    return [item for item in items if item is not None and str(item).strip()]


def _names(value: Any) -> list[Any]:
    """Paths or ids, which may come as one string with commas."""
    items = _items(value)
    if isinstance(_unpacked(value), str):
        items = [part for item in items for part in re.split(r",(?!\s*\d)|\n", item) if part.strip()]
    return [_citation(item) if isinstance(item, dict) and "path" in item else item for item in items]


def _citation(item: dict[str, Any]) -> str:
    lines = "-".join(str(item[key]) for key in ("lines", "line", "start", "first", "end", "last") if item.get(key))
    return f"{item['path']}{':' if lines else ''}{lines}{' (new)' if item.get('new') else ''}"


def _text(value: Any) -> Any:
    if isinstance(value, list):
        return "\n\n".join(str(_text(item)) for item in value)
    if isinstance(value, dict):
        return ": ".join(str(_text(item)) for item in value.values())
    return "" if value is None else value


def requirement_id(text: str) -> str:
    """`fr1`, `FR 01` and `1` are all `FR-1`."""
    match = re.fullmatch(r"([A-Za-z]*)[-_ ]?(\d{1,6})", text.strip())
    return f"{match[1].upper() or 'FR'}-{int(match[2])}" if match else text.strip()


Text = Annotated[str, BeforeValidator(_text)]
Title = Annotated[Text, AfterValidator(lambda title: " ".join(title.lstrip("# ").split()))]
Texts = Annotated[list[Text], BeforeValidator(_items)]
Paths = Annotated[list[Annotated[str, AfterValidator(lambda path: path.strip("` "))]], BeforeValidator(_names)]
RequirementId = Annotated[str, AfterValidator(requirement_id)]

_CITATIONS = (
    "The code that the document relies on, each as `path`, `path:line` or `path:first-last` from the repository's "
    "root. Cite only what you have read: each one is checked against the commit."
)
_OPEN = "What is still undecided or unknown, each as a question. Put it here instead of guessing or writing TBD."


class Content(BaseModel):
    model_config = ConfigDict(frozen=True, str_strip_whitespace=True, coerce_numbers_to_str=True)

    # Fields that the tool's schema asks for, and whose absence is a failed check instead of an error.
    expected: ClassVar[tuple[str, ...]] = ()
    synonyms: ClassVar[dict[str, str]] = {}

    @model_validator(mode="before")
    @classmethod
    def _tolerate(cls, value: Any) -> Any:
        value = _unpacked(value)
        if isinstance(value, str):
            value = cls._from_text(value)
        if not isinstance(value, dict):
            return value
        renamed = {cls.synonyms[key]: item for key, item in value.items() if key in cls.synonyms}
        given = {key: item for key, item in value.items() if item is not None}
        return cls._tidy({**dict.fromkeys(cls.expected, ""), **renamed, **given})

    @classmethod
    def _from_text(cls, text: str) -> dict[str, Any]:
        return {next(iter(cls.model_fields)): text}

    @classmethod
    def _tidy(cls, fields: dict[str, Any]) -> dict[str, Any]:
        return fields


class Alternative(Content):
    expected = ("reason",)
    synonyms = dict.fromkeys(("name", "title", "alternative"), "option") | {"why": "reason", "why_not": "reason"}

    option: Title = Field(description="An option that a sensible engineer might have chosen, in a few words.")
    reason: Text = Field(description="Why it lost here: the specific cost or risk, for this code and this team.")

    @classmethod
    def _from_text(cls, text: str) -> dict[str, Any]:
        parts = re.split(r":\s+|\s+[-–—]\s+|,?\s+because\s+|\.\s+", text, maxsplit=1)
        return dict(zip(("option", "reason"), parts, strict=False))


class Step(Content):
    expected = ("files", "done_when")
    synonyms = dict.fromkeys(("step", "name"), "title") | dict.fromkeys(("done", "verification"), "done_when")

    title: Title = Field(description="What the step ships, as an imperative, with no number.")
    description: Text = Field("", description="How, where the title does not say it. Markdown.")
    files: Paths = Field(description="Existing files or folders that it changes, if any, from the repository's root.")
    new_files: Paths = Field([], description="Files that it creates.")
    done_when: Text = Field(description="How to tell that it is done: a test, a command or a visible result.")
    covers: Annotated[list[RequirementId], BeforeValidator(_names)] = Field(
        [], description="When designing a PRD: the requirements that it meets, such as FR-1."
    )

    @classmethod
    def _tidy(cls, fields: dict[str, Any]) -> dict[str, Any]:
        files = [str(path).strip() for path in _names(fields["files"])]
        new = [*map(str, _names(fields.get("new_files"))), *(path for path in files if _NEW.search(path))]
        new = list(dict.fromkeys(_NEW.sub("", path).strip() for path in new))
        return {**fields, "files": [path for path in files if _NEW.sub("", path) not in new], "new_files": new}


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
    text: Text = Field(description="One thing that the product must do, without saying how.")
    acceptance_criteria: Texts = Field(description="At least one observable result that a tester could pass or fail.")

    @classmethod
    def _from_text(cls, text: str) -> dict[str, Any]:
        match = re.match(r"([A-Z]+-\d+)[:.]?\s+(.+)", text, re.DOTALL)
        return {"id": match[1], "text": match[2]} if match else {"text": text}


class Adr(Content):
    """An architecture decision record with its plan. Status, date, names and the answers are added from the log."""

    expected = ("rejected_alternatives", "consequences", "plan", "citations")

    title: Title = Field(description='The decision as a short imperative, with no number: "Cache pages in Redis".')
    context: Text = Field(
        description="The problem and its constraints, for a reader who was not in the thread. Say how the code works "
        "today, citing it in backticks as `path:first-last`. Markdown, with no heading of its own."
    )
    decision: Text = Field(
        description='What will be done and why, from "We will …" on, specific enough to build. Markdown. '
        "Do not say who agreed or approved."
    )
    rejected_alternatives: Annotated[list[Alternative], BeforeValidator(_items)] = Field(
        description="At least one real option that was considered and not chosen."
    )
    consequences: Texts = Field(
        description='What gets easier and what gets harder, a sentence each, starting "Good: " or "Bad: ". '
        "Every decision has a cost: name it."
    )
    plan: Annotated[list[Step], BeforeValidator(_items)] = Field(description="Ordered steps that can each ship alone.")
    citations: Paths = Field(description=_CITATIONS)
    open_questions: Texts = Field([], description=_OPEN)
    supersedes: str | None = Field(None, description="The path or number of an existing ADR that this one replaces.")

    @classmethod
    def _tidy(cls, fields: dict[str, Any]) -> dict[str, Any]:
        old = _items(fields.get("supersedes"))
        if isinstance(title := fields.get("title"), str):
            fields = {**fields, "title": re.sub(r"^[#\s]*ADR[- ]?\d*\s*[:.–—]\s+", "", title)}
        if len(old) > 1:
            return fields
        return {**fields, "supersedes": old[0] if old and str(old[0]).lower() not in ("none", "null", "n/a") else None}


class Prd(Content):
    """A product requirements document. Status, date, names and the answers are added from the log."""

    expected = ("goals", "non_goals", "user_stories", "requirements", "citations")

    title: Title = Field(description="The feature's name, in a few words.")
    problem: Text = Field(
        description="Who has what problem, the evidence, and what the product does today, citing code in backticks "
        "as `path:first-last`. Markdown, with no heading of its own."
    )
    goals: Annotated[list[Goal], BeforeValidator(_items)] = Field(description="What success is, and its measure.")
    non_goals: Texts = Field(description="What a reader might expect, and is left out on purpose.")
    user_stories: Texts = Field(description='Each as "As a …, I want …, so that …".')
    requirements: Annotated[list[Requirement], BeforeValidator(_items)] = Field(description="Most important first.")
    citations: Paths = Field(description=_CITATIONS)
    open_questions: Texts = Field([], description=_OPEN)

    @classmethod
    def _tidy(cls, fields: dict[str, Any]) -> dict[str, Any]:
        if isinstance(title := fields.get("title"), str):
            return {**fields, "title": re.sub(r"^[#\s]*PRD\s*[:–—]\s+", "", title)}
        return fields

    @model_validator(mode="after")
    def _number_requirements(self) -> "Prd":
        taken = {requirement.id for requirement in self.requirements}
        free = (f"FR-{n}" for n in range(1, len(self.requirements) + 1) if f"FR-{n}" not in taken)
        self.requirements[:] = [r if r.id else r.model_copy(update={"id": next(free)}) for r in self.requirements]
        return self


Document = Adr | Prd


def parse_document(kind: Literal["adr", "prd"], data: dict[str, Any]) -> Document:
    """Raises pydantic's ValidationError when the content has no usable shape."""
    return Adr.model_validate(data) if kind == "adr" else Prd.model_validate(data)
