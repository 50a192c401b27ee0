"""Write the text of an ADR, and what the house style leaves to the pull request."""

import re
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from bot.documents.adr.content import Adr
from bot.documents.adr.header import HeaderFacts, add_missing_fields, write_header
from bot.documents.adr.phrases import (
    format_as_clause,
    word_reason,
    write_analysis_note,
    write_revisit_sentence,
)
from bot.documents.adr.reasons import explains_alternative, is_comparison, list_unexplained
from bot.documents.adr.sections import ArrangedSection, arrange_sections, list_named_authors
from bot.documents.conventions.finding import Convention
from bot.documents.conventions.layout import IDENTIFIER, SCOPE, Heading
from bot.documents.conventions.learning_headings import OUTCOMES
from bot.documents.conventions.naming import build_slug
from bot.documents.filling import load_macros, write_log, write_references
from bot.documents.placement import Style
from bot.documents.prose import ModelText, escape_markdown, format_code
from bot.documents.record import DocumentFacts
from bot.register.outline import Outline
from bot.register.roles import classify_heading
from bot.register.scope.declared import NO_CODE, SCOPE_FIELD
from bot.register.scope.matching import WHOLE_REPOSITORY


class Related(NamedTuple):
    """A record that this one supersedes or amends."""

    relation: str
    link: str
    """In Markdown."""


def _is_required_of_model(part: ArrangedSection) -> bool:
    """Whether the repository requires a section that only the model can fill. Its heading then stays, for a person."""
    return part.role in (None, "negative") and part.form is not None and not part.form.is_optional


class AdrText:
    """One version of a record, fitted to a repository's convention."""

    def __init__(
        self,
        doc: Adr,
        record: DocumentFacts,
        convention: Convention,
        style: Style,
        number: int | None,
        related: Sequence[Related],
    ) -> None:
        if record.rejection:
            related = []  # It replaces nothing, and no tool may read it so.
        self._doc = doc
        self._record = record
        self._convention = convention
        self._related = related
        self._deciders = doc.decided_by or record.deciders
        self._manner = convention.writer
        self._is_house = style == "house"
        self._layout = add_missing_fields(
            convention.layout, self._list_roles_to_state(), prefers_front_matter=self._is_house
        )
        self._parts = arrange_sections(doc, self._layout, style)
        if related and self._has_relations_under_links and not any(part.role == "references" for part in self._parts):
            links = Heading(level=2, text="Links", role="references", is_optional=True)
            self._parts.append(ArrangedSection(links.level, links.text, links.role, form=links))
        self._roles = {part.role for part in self._parts}
        self._facts = self._gather_facts(number)
        written = {role for part in self._parts for role in part.written_roles}
        self._unexplained = list_unexplained(self._parts, doc.rejected_alternatives)
        self._parts = [part for part in self._parts if not self._would_repeat_reasons(part)]
        self._macros = load_macros(
            "adr.md.j2",
            doc,
            record,
            layout=self._layout,
            is_house=self._is_house,
            written=written,
            has_written_outcomes=not written.isdisjoint(OUTCOMES),
            unexplained_alternatives=self._unexplained,
            analysis_note=write_analysis_note(doc.rejected_alternatives),
            word_reason=partial(word_reason, doc=doc, says_because=self._layout.says_because),
            says_revisit=self._says_when_to_revisit(),
            revisit_sentence=write_revisit_sentence(doc.revisit),
            roles=self._roles,
            deciders=self._deciders,
            describes_rejected_proposal=bool(record.rejection) and not doc.rejection_text,
            words=self._facts.words,
            opening_sentence=re.split(r"(?<=[.!?])\s", doc.rejection_text or record.rejection or doc.decision)[0],
            as_clause=partial(format_as_clause, doc=doc),
        )
        self._part_with_reasons = self._find_part_with_reasons()
        self._bodies = [self._write_body(part) for part in self._parts]

    @property
    def title(self) -> str:
        return self._facts.words["title"]

    @property
    def status(self) -> str:
        """The folder's word for the record's status, without its sign."""
        return self._layout.choose_status_word(self._record.status)

    def write_file(self) -> str:
        """Write the whole record, in its folder's markup. Optional sections with no text are left out."""
        manner = self._manner
        blocks = [write_header(self._layout, manner, self._facts)]
        if "status" not in self._roles and not self._has_relations_under_links:
            blocks += self._write_relation_lines()
        if not self._is_house:
            blocks.append(manner.convert_text(self._macros.notices()))
        for at, (part, body) in enumerate(zip(self._parts, self._bodies, strict=True)):
            if at == 0 and self._needs_no_heading(part, body):
                blocks.append(body)
            elif (
                body
                or part.role in ("context", "decision")
                or _is_required_of_model(part)
                or self._has_filled_subsection(at)
            ):
                heading = manner.write_heading(manner.markup.escape_text(part.heading), part.level)
                if part.form:
                    heading += f"\n{part.form.anchor}"
                blocks += [heading.rstrip(), body]
        if not self._is_house:
            blocks += [manner.markup.rule, manner.convert_text(self._macros.footer())]
        return "\n\n".join(filter(None, blocks)) + "\n"

    def list_sections(self) -> list[tuple[ArrangedSection, str]]:
        """List the sections that have text, each with that text, for a caller that lays them out itself."""
        return [(part, body) for part, body in zip(self._parts, self._bodies, strict=True) if body]

    def write_value(self, role: str) -> str:
        """Write what a header field with this role states. It is empty if there is nothing to state."""
        markdown = self._facts.markdown.get(role) or escape_markdown(self._facts.words.get(role, ""))
        return self._manner.convert_line(markdown)

    def write_left_out(self) -> tuple[tuple[str, str], ...]:
        """Write, as titled Markdown for the pull request, what the house style keeps out of the file."""
        if not self._is_house:
            return ()
        plan = ""
        if not self._record.rejection and not self._doc.plan_is_mine:
            plan = self._macros.brief_plan()
        positions = ""
        if self._record.report.positions:
            positions = self._macros.positions()
        return ("Implementation plan", plan), ("Positions", positions), write_log(self._doc, self._record)

    def write_notes(self) -> tuple[tuple[str, str], ...]:
        """Write, as titled Markdown, what only the thread is shown: the whole plan, and links to the cited lines."""
        if not self._is_house:
            return ()
        plan = ""
        if self._doc.plan and not self._record.rejection:
            plan = self._macros.plan()
        return ("The plan in full", plan), write_references(self._doc, self._record)

    def list_unfilled(self) -> list[str]:
        """List the names of the sections and fields that the repository requires, and the model left out."""
        bodies = enumerate(zip(self._parts, self._bodies, strict=True))
        sections = [
            part.heading
            for at, (part, body) in bodies
            if not body and _is_required_of_model(part) and not self._has_filled_subsection(at)
        ]
        fields = [field for field in self._layout.front_matter + self._layout.fields if field.needs_the_model]
        return sections + [field.name for field in fields if field.name.lower() not in self._facts.markdown]

    @property
    def _has_relations_under_links(self) -> bool:
        """log4brains reads a record's relations from the list under "Links"."""
        return self._convention.tool == "log4brains"

    def _would_repeat_reasons(self, part: ArrangedSection) -> bool:
        """Whether an optional section for the alternatives would only list reasons that the model's text gives."""
        is_optional = part.form is not None and part.form.is_optional
        is_our_list = part.role == "alternatives" and not part.text
        return self._is_house and is_optional and is_our_list and not self._unexplained

    def _needs_no_heading(self, part: ArrangedSection, body: str) -> bool:
        """Whether a section is the context, and can stand under the title without being read as part of the header."""
        if not (self._is_house and self._layout.opens_with_context and part.role == "context"):
            return False
        outline = Outline(f"\n{body}", self._convention.ending)
        names = (match["name"] for _, match in outline.find_fields(range(len(outline.lines))))
        has_fields = any(classify_heading(name) or SCOPE_FIELD.fullmatch(name) for name in names)
        return not outline.headings and not has_fields

    def _list_roles_to_state(self) -> list[str]:
        """List the fields to write even where the neighbours have none. A record with no status is in force."""
        roles = []
        if not self._is_house:
            roles += ["status", "date"]
        elif self._record.status != "Accepted":
            roles.append("status")
        if self._doc.applies_to and self._convention.has_own_format and not self._doc.rejection:
            roles.append(SCOPE)
        return roles

    def _gather_facts(self, number: int | None) -> HeaderFacts:
        doc = self._doc
        record = self._record
        layout = self._layout
        authors = list_named_authors(doc, layout) or [record.owner]
        lists = {"deciders": self._deciders, "owner": authors, "approvers": record.approved_by}
        words = {role: ", ".join(names) or "nobody yet" for role, names in lists.items()} | {
            "status": layout.format_status(record.status),
            "date": f"{record.date:{layout.date_format}}",
            "title": layout.format_title(number, doc.title),
            "bare title": doc.title,
            IDENTIFIER: build_slug(doc.slug or doc.title),
            "number": str(number or 0),
            "id": f"{number or 0:0{self._convention.width}}",
        }
        format_line = ModelText(record).format_line
        own = {field.name.lower() for field in layout.fields + layout.front_matter if field.role == "own"}
        given = {section.heading.lower(): section.text for section in doc.sections if section.text}
        markdown = {name: format_line(text) for name, text in given.items() if name in own}
        if doc.applies_to:
            lists[SCOPE] = doc.applies_to
            words[SCOPE] = ", ".join(doc.applies_to)
            markdown[SCOPE] = ", ".join(map(format_code, doc.applies_to))
        if doc.applies_to == [WHOLE_REPOSITORY]:
            markdown[SCOPE] = "the whole repository"
        if doc.applies_to == [NO_CODE]:
            markdown[SCOPE] = NO_CODE
        if doc.revisit:
            markdown["revisit"] = format_line(doc.revisit)
        for relation in {related.relation for related in self._related}:
            markdown[relation] = ", ".join(related.link for related in self._related if related.relation == relation)
        return HeaderFacts(words, lists, markdown)

    def _write_relation_lines(self) -> list[str]:
        """Write a line for each relation that has no field. Tools read these by line, so they are not wrapped."""
        lines = []
        for relation, link in self._related:
            if not any(field.role == relation for field in self._layout.fields):
                verb = f"Would {relation.removesuffix('s')}"
                if self._record.approved_by:
                    verb = relation.title()
                lines.append(self._manner.convert_line(f"{verb} {link}"))
        return lines

    def _write_body(self, part: ArrangedSection) -> str:
        manner = self._manner
        if part.role == "status":
            mark = self._layout.status_mark
            lines = [f"{mark}{self._facts.words['status']}{mark}{self._record.date.strftime(self._layout.status_date)}"]
            if not self._has_relations_under_links:
                lines += self._write_relation_lines()
            return "\n\n".join(lines)
        blocks = [manner.convert_text(self._macros.section(part), part.level)]
        if part.role == "decision":
            blocks.append(manner.convert_text(self._macros.after_decision(part), part.level))
        if part.role == "consequences":
            blocks.append(manner.convert_text(self._macros.revisit(), part.level))
        if part is self._part_with_reasons:
            if is_comparison(part) and not self._lists_all_reasons():
                blocks.append(manner.convert_text(self._macros.left_out_reasons(), part.level))
            note = manner.convert_text(self._macros.mark_analysis())
            # After sub-headings, it would seem to be about the last option alone.
            has_subheadings = part.role == "alternatives" and Outline(self._macros.section(part)).headings
            blocks.insert(0 if has_subheadings else len(blocks), note)
        if part.role == "references" and self._has_relations_under_links:
            items = "\n".join(f"{manner.bullet} {line}" for line in self._write_relation_lines())
            is_one_list = blocks[0].startswith(f"{manner.bullet} ")
            if is_one_list:
                return f"{items}\n{blocks[0]}".strip()
            return f"{items}\n\n{blocks[0]}".strip()
        return "\n\n".join(filter(None, blocks))

    def _find_part_with_reasons(self) -> ArrangedSection:
        """Find the section that says why the alternatives lost."""
        candidates = [
            *(part for part in self._parts if "alternatives" in part.written_roles),
            *(part for role in ("alternatives", "options") for part in self._parts if part.role == role),
        ]
        if candidates:
            return candidates[0]
        if self._unexplained:
            return next(part for part in self._parts if part.role == "decision")
        analysed = [each for each in self._doc.rejected_alternatives if not each.said]
        return max(self._parts, key=lambda part: sum(explains_alternative([part], each) for each in analysed))

    def _lists_all_reasons(self) -> bool:
        """Whether the list of options is Codeplot's own, and is the place for their reasons."""
        options = [part for part in self._parts if part.role == "options"]
        return bool(options) and "alternatives" not in self._roles and not any(part.text for part in options)

    def _says_when_to_revisit(self) -> bool:
        """Whether the model's own text does. For a reminder, a date must stand where the register looks for it."""
        text = "\n".join(part.text for part in self._parts)
        if re.search(r"\d{4}-\d\d-\d\d", self._doc.revisit):
            return bool(re.search(r"^Revisit ", text, re.MULTILINE))
        headings = [part.heading for part in self._parts if part.text]
        return bool(re.search("revisit|reconsider|re-?evaluat", " ".join([text, *headings]), re.IGNORECASE))

    def _has_filled_subsection(self, at: int) -> bool:
        for part, body in zip(self._parts[at + 1 :], self._bodies[at + 1 :], strict=True):
            if part.level <= self._parts[at].level:
                return False
            if body:
                return True
        return False
