"""What the model submits for an ADR."""

import re
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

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
    coerce_names,
)

_NEW = re.compile(r"\s*[(\[]new(?: file)?[)\]]$|^(?:new:|[(\[]new[)\]])\s*", re.IGNORECASE)
_ENDINGS = {"markdown": "md", "restructuredtext": "rst", "asciidoc": "adoc"}


class Alternative(Content):
    expected = ("reason",)
    synonyms = dict.fromkeys(("name", "title", "alternative"), "option") | {"why": "reason", "why_not": "reason"}

    option: Title = Field(
        description="Another way to solve the same problem, named in a few words that make sense alone. Not the "
        "losing answer to a side question."
    )
    reason: Text = Field(
        description="Why it lost here: the specific cost or risk, for this code and this team. "
        "With `said`, it stands as the team's reason, so add no argument that they did not make. "
        "Without, Codeplot marks it as analysis: write no such label yourself. Markdown."
    )
    said: Text = Field(
        "",
        description="The words that the reason rests on, copied exactly from what a teammate wrote or confirmed; "
        "several passages on a line each. Checked, and not printed. Leave it out if nobody gave a reason: a click on "
        "another option is none.",
    )
    discussed: bool | None = Field(
        None,
        description="With no `said`: true if the team named this option or was offered it and chose another, false "
        "if it never came before them, which the record then says.",
    )

    @classmethod
    def _parse_text(cls, text: str) -> dict[str, Any]:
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
    covers: Annotated[list[RequirementId], BeforeValidator(coerce_names)] = Field(
        [], description="When designing a PRD: the requirements that it meets, such as FR-1."
    )

    @classmethod
    def _tidy_fields(cls, fields: dict[str, Any]) -> dict[str, Any]:
        files = [str(path).strip() for path in coerce_names(fields["files"])]
        new = [*map(str, coerce_names(fields.get("new_files"))), *(path for path in files if _NEW.search(path))]
        new = list(dict.fromkeys(_NEW.sub("", path).strip() for path in new))
        return {**fields, "files": [path for path in files if _NEW.sub("", path) not in new], "new_files": new}


class Filled(Content):
    expected = ("text",)
    synonyms = dict.fromkeys(("heading", "title"), "name") | dict.fromkeys(("content", "body", "value"), "text")

    name: Title = Field(description="The heading or the field's name, exactly as you were given it.")
    text: Text = Field(
        description="Markdown, without the heading itself. Sub-headings, nested lists, tables and code are all kept."
    )

    @property
    def heading(self) -> str:
        """Its name, without the colon that the model may copy from a field."""
        return self.name.rstrip(":")


class Position(Content):
    expected = ("stance",)
    synonyms = dict.fromkeys(("quotation", "text", "words"), "quote") | {"position": "stance", "number": "message"}

    quote: Text = Field(description="A sentence of theirs, copied exactly. Codeplot checks it against the message.")
    stance: Title = Field(description='What they were for or against, in a few words and with no name: "for Redis".')
    message: int | None = Field(None, description="The message's number, only if you were shown one.")

    @classmethod
    def _tidy_fields(cls, fields: dict[str, Any]) -> dict[str, Any]:
        return {**fields, "message": str(fields.get("message", "")).strip("#[] ") or None}


def _coerce_sections(value: Any) -> list[Any]:
    """Read a list of sections that may have come as one object, with the headings as its keys."""
    items = coerce_list(value)
    if len(items) == 1 and isinstance(items[0], dict) and not {"name", "heading", "title"} & set(items[0]):
        return [{"name": name, "text": text} for name, text in items[0].items()]
    return items


class Adr(Document):
    """An architecture decision record with its plan. Status, date, names and the answers are added from the log."""

    expected = ("rejected_alternatives", "consequences", "plan", "citations")

    title: Title = Field(description='The decision as a short imperative, with no number: "Cache pages in Redis".')
    slug: Title = Field("", description="The words of the file's name, with no number, as short as its neighbours'.")
    context: Text = Field(
        description="The problem, what prompted it and the constraints, for a reader who was not in the thread, with "
        "the incidents and figures that the team gave. Names of code go in backticks, without line numbers. "
        "Markdown: paragraphs, and lists, tables or code where they help. Do not repeat the section's heading."
    )
    decision: Text = Field(
        description='What will be done, from "We will …" on, and the deciding reason. Give every value, name, '
        "threshold, order and exception that the team settled. Markdown. No steps of work, and nothing on who agreed "
        "or approved."
    )
    sections: Annotated[list[Filled], BeforeValidator(_coerce_sections)] = Field(
        [],
        description="Every section but the context and the decision, in order, written as you want it to stand in the "
        "file, and the header fields that Codeplot named. A section that you write here replaces the plain list that "
        "Codeplot would make from `rejected_alternatives`, `consequences` or `open_questions`. Fill "
        "`rejected_alternatives` all the same, briefly and with the same names for the options, "
        "and revise both together.",
    )
    rejected_alternatives: Annotated[list[Alternative], BeforeValidator(coerce_list)] = Field(
        description="Every other way that the team weighed. At least one, which may be to leave things as they are."
    )
    consequences: Texts = Field(
        description='What gets easier and what gets harder, each in a full sentence or two that start "Good: ", '
        '"Bad: " or "Neutral: ". Codeplot turns that label into the form that the repository uses. Every decision has '
        "a cost: name it, and who bears it. Do not restate the decision. Empty if `sections` has them."
    )
    plan: Annotated[list[Step], BeforeValidator(coerce_list)] = Field(
        description="A few brief, ordered steps that can each ship alone. They are not part of the record, so nothing "
        "of the decision may stand only here. Empty, with `plan_is_mine`, if it is built already."
    )
    plan_is_mine: bool = Field(
        False,
        description="True if the team did not discuss the steps or ask for them. The plan then stays in the thread, "
        "where it can be built, and is left out of the pull request.",
    )
    citations: Paths = Field(description=CITATIONS)
    open_questions: Texts = Field([], description=OPEN_QUESTIONS)
    supersedes: str | list[str] | None = Field(
        None, description="The path or number of the existing ADR that this one replaces, or a list of several."
    )
    amends: Paths = Field([], description="Those that it changes in part, and that otherwise still stand.")
    proposals: Texts = Field(
        [],
        description="Details that the decision needs and that the team neither gave nor confirmed, a full sentence "
        "each. They follow the decision, marked as undecided, which maintainers dislike: prefer a plain open "
        "question, or leave it to whoever builds it.",
    )
    category: str | None = Field(None, description="Where Codeplot named category folders: the one that fits, if any.")
    folder: str | None = Field(
        None,
        description="The folder for the record, if not the one named: any that holds records or their template, or "
        "a new one for a first record.",
    )
    new_words: Paths = Field([], description="Only where Codeplot named a spell checker's word list.")
    markup: Literal["md", "rst", "adoc"] | None = Field(None, description="For a first record only: its file's ending.")
    repository: Title = Field(
        "", description="Where Codeplot named inherited repositories: the name of the one that this record belongs in."
    )
    applies_to: Paths = Field(
        [],
        description="The code that this decision governs, as one to three broad globs as in .gitignore, such as "
        "`shop/catalog/**`; `**` for the whole repository, or `no code` for a decision that no file carries out. "
        "Those who change these files are shown the record. Leave it out only if that code is in no repository that "
        "you have read.",
    )
    decided_on: date | None = Field(
        None, description="Only if the team named the very day on which it decided or proposed this."
    )
    decided_by: Texts = Field([], description="Only if a teammate said who decided: those names, as they were written.")
    revisit: Text = Field(
        "",
        description='When to look at this again, as the end of the sentence "Revisit this …": "if pages '
        'become personal", "on 2031-03-01". Only if the team named it.',
    )
    positions: Annotated[list[Position], BeforeValidator(coerce_list)] = Field(
        [],
        description="Only where people argued for different options: one for each side. Codeplot adds name and link.",
    )
    rejection: Text = Field(
        "",
        description="Only if the team decided against the proposal: its reason, in one plain sentence for the thread. "
        "`title` then names the proposal, `decision` gives it in a sentence, `consequences` are those of saying no, "
        "and `plan` is empty.",
    )
    rejection_text: Text = Field(
        "",
        description="Always with `rejection`: the record's whole decision section, printed in place of `decision`, "
        'to be read straight through. From "We will not …" on: why, what was proposed, and what is done instead. '
        "Markdown. Nothing on who rejected it.",
    )

    @classmethod
    def _tidy_fields(cls, fields: dict[str, Any]) -> dict[str, Any]:
        tidied = dict(fields)
        if tidied.get("rejection"):
            tidied["plan"] = []
        else:
            tidied["rejection_text"] = ""
        if isinstance(markup := fields.get("markup"), str):
            name = markup.strip("`. ").lower()
            tidied["markup"] = _ENDINGS.get(name, name) or None
        tidied["decided_on"] = fields.get("decided_on") or None
        if isinstance(title := fields.get("title"), str):
            tidied["title"] = re.sub(r"^[#\s]*ADR[- ]?\d*\s*[:.–—]\s+", "", title)
        for relation in ("supersedes", "amends"):
            names = [name for item in coerce_list(fields.get(relation)) for name in _split_references(str(item))]
            names = [name.removeprefix(f"{fields.get('repository')}:") for name in names]
            tidied[relation] = [name for name in names if name.lower() not in ("none", "null", "n/a")]
        if len(tidied["supersedes"]) < 2:
            tidied["supersedes"] = next(iter(tidied["supersedes"]), None)
        return tidied

    @field_validator("decided_on")
    @classmethod
    def _refuse_future_day(cls, day: date | None) -> date | None:
        latest_today = datetime.now(UTC).date() + timedelta(days=1)  # The team may live east of Greenwich.
        if day and day > latest_today:
            raise ValueError("that day has not come yet")
        return day

    @property
    def decision_text(self) -> str:
        """What the record's decision section says."""
        return self.rejection_text or self.decision

    @property
    def relations(self) -> list[tuple[str, str]]:
        """Each record that it names, with `supersedes` or `amends` before it."""
        superseded = [("supersedes", name) for name in coerce_list(self.supersedes)]
        return [*superseded, *(("amends", name) for name in self.amends)]


def _split_references(text: str) -> list[str]:
    """Split `4, 7`. A comma elsewhere may be part of a title or a file's name."""
    parts = [part.strip() for part in re.split(r",| and ", text)]
    if all(re.fullmatch(r"\S*\d\S*", part) for part in parts):
        return parts
    return [text]
