"""Write the text of an ADR, and what the house style leaves to the pull request."""

import re
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from bot.documents.adr.content import Adr
from bot.documents.adr.header import HeaderFacts, with_fields_for, write_header
from bot.documents.adr.sections import OUR_HEADINGS, ArrangedSection, arrange, as_clause
from bot.documents.conventions.finding import Convention
from bot.documents.conventions.layout import Heading
from bot.documents.filling import macros_of
from bot.documents.placement import Style
from bot.documents.prose import ModelText
from bot.documents.record import Record

_LEFT_TO_THE_PULL_REQUEST = ("plan", "proposals", "questions", "unverified", "log", "references")


class Related(NamedTuple):
    """A record that this one supersedes or amends."""

    relation: str
    link: str
    """In Markdown."""


def _is_missed(part: ArrangedSection) -> bool:
    """Whether the repository requires a section that only the model can fill. Its heading then stays, for a person."""
    return part.role in (None, "negative") and part.form is not None and not part.form.is_optional


class AdrText:
    """One version of a record, fitted to a repository's convention."""

    def __init__(
        self,
        doc: Adr,
        record: Record,
        convention: Convention,
        style: Style,
        number: int | None,
        related: Sequence[Related],
    ) -> None:
        if record.rejection:
            related = []  # It replaces nothing, and no tool may read it so.
        self._doc, self._record, self._convention, self._related = doc, record, convention, related
        self._manner, self._is_house = convention.manner, style == "house"
        self._layout = with_fields_for(convention.layout, self._roles_to_state(), prefers_front_matter=self._is_house)
        self._parts = arrange(doc, self._layout, style)
        if related and self._lists_relations and not any(part.role == "references" for part in self._parts):
            links = Heading(level=2, text="Links", role="references", is_optional=True)
            self._parts.append(ArrangedSection(links.level, links.text, links.role, form=links))
        self._roles = {part.role for part in self._parts}
        self._facts = self._gather_facts(number)
        self._macros = macros_of(
            "adr.md.j2",
            doc,
            record,
            layout=self._layout,
            house=self._is_house,
            roles=self._roles,
            words=self._facts.words,
            opening_sentence=re.split(r"(?<=[.!?])\s", record.rejection or doc.decision, maxsplit=1)[0],
            as_clause=partial(as_clause, doc=doc),
        )
        self._bodies = [self._body(part) for part in self._parts]

    @property
    def title(self) -> str:
        return self._facts.words["title"]

    @property
    def status(self) -> str:
        return self._facts.words["status"]

    def file(self) -> str:
        manner = self._manner
        blocks = [write_header(self._layout, manner, self._facts)]
        if "status" not in self._roles and not self._lists_relations:
            blocks += self._relation_lines()
        if not self._is_house:
            blocks.append(manner.text(self._macros.notices()))
        for at, (part, body) in enumerate(zip(self._parts, self._bodies, strict=True)):
            if body or part.role in ("context", "decision") or _is_missed(part) or self._has_filled_subsection(at):
                heading = manner.written_heading(manner.markup.plain(part.heading), part.level)
                anchor = part.form.anchor if part.form else ""
                blocks += [f"{heading}\n{anchor}".rstrip(), body]
        if not self._is_house:
            blocks += [manner.markup.rule, manner.text(self._macros.footer())]
        return "\n\n".join(filter(None, blocks)) + "\n"

    def description(self) -> str:
        """In Markdown, what the house style has no place for in the file."""
        if not self._is_house:
            return ""
        in_file = {part.role for part, body in zip(self._parts, self._bodies, strict=True) if body}
        blocks = [self._macros.notices().strip()]
        for role in _LEFT_TO_THE_PULL_REQUEST:
            part = ArrangedSection(
                2, OUR_HEADINGS[role], role, form=Heading(level=2, text=OUR_HEADINGS[role], role=role)
            )
            if role not in in_file and (text := self._macros.section(part).strip()):
                blocks += [f"## {part.heading}", text]
        return "\n\n".join(filter(None, [*blocks, self._macros.footer().strip()])) + "\n"

    def unfilled(self) -> list[str]:
        """The names of the sections and fields that the repository requires, and the model left out."""
        bodies = enumerate(zip(self._parts, self._bodies, strict=True))
        sections = [
            part.heading
            for at, (part, body) in bodies
            if not body and _is_missed(part) and not self._has_filled_subsection(at)
        ]
        fields = [field for field in self._layout.front_matter + self._layout.fields if field.needs_the_model]
        return sections + [field.name for field in fields if field.name.lower() not in self._facts.markdown]

    @property
    def _lists_relations(self) -> bool:
        """log4brains reads a record's relations from the list under "Links"."""
        return self._convention.tool == "log4brains"

    def _roles_to_state(self) -> list[str]:
        """What is stated even where the neighbours do not. A record with no status is taken to stand."""
        if not self._is_house:
            return ["status", "date"]
        return [] if self._record.status == "Accepted" else ["status"]

    def _gather_facts(self, number: int | None) -> HeaderFacts:
        doc, record, layout = self._doc, self._record, self._layout
        people = {"deciders": record.deciders, "owner": [record.owner], "approvers": record.approved_by}
        words = {role: ", ".join(names) or "nobody yet" for role, names in people.items()} | {
            "status": layout.status(record.status),
            "date": f"{record.date:{layout.date_format}}",
            "title": layout.title(number, doc.title),
            "bare title": doc.title,
            "number": str(number or 0),
            "id": f"{number or 0:0{self._convention.width}}",
        }
        tame = ModelText(record).line
        own = {field.name.lower() for field in layout.fields + layout.front_matter if field.role == "own"}
        given = {section.name.lower().rstrip(":"): section.text for section in doc.sections if section.text}
        markdown = {name: tame(text) for name, text in given.items() if name in own}
        if doc.revisit:
            markdown["revisit"] = tame(doc.revisit)
        for relation in {related.relation for related in self._related}:
            markdown[relation] = ", ".join(related.link for related in self._related if related.relation == relation)
        return HeaderFacts(words, people, markdown)

    def _relation_lines(self) -> list[str]:
        """A line for each relation that has no field. Tools read these line by line, so they are not wrapped."""
        lines = []
        for relation, link in self._related:
            if not any(field.role == relation for field in self._layout.fields):
                verb = relation.title() if self._record.approved_by else f"Would {relation.removesuffix('s')}"
                lines.append(self._manner.line(f"{verb} {link}"))
        return lines

    def _body(self, part: ArrangedSection) -> str:
        manner = self._manner
        if part.role == "status":
            mark = self._layout.status_mark
            relations = [] if self._lists_relations else self._relation_lines()
            return "\n\n".join([f"{mark}{self.status}{mark}", *relations])
        blocks = [manner.text(self._macros.section(part), part.level)]
        if part.role == "decision":
            blocks.append(manner.text(self._macros.after_decision(part), part.level))
        if part.role == "references" and self._lists_relations:
            items = "\n".join(f"{manner.bullet} {line}" for line in self._relation_lines())
            is_one_list = blocks[0].startswith(f"{manner.bullet} ")
            return f"{items}\n{blocks[0]}".strip() if is_one_list else f"{items}\n\n{blocks[0]}".strip()
        return "\n\n".join(filter(None, blocks))

    def _has_filled_subsection(self, at: int) -> bool:
        for part, body in zip(self._parts[at + 1 :], self._bodies[at + 1 :], strict=True):
            if part.level <= self._parts[at].level:
                return False
            if body:
                return True
        return False
