"""Fit an ADR's content under the headings that its repository uses."""

import re
from dataclasses import dataclass, field

from bot.documents.adr.content import Adr
from bot.documents.adr.phrases import VERDICT, format_because
from bot.documents.conventions.layout import Heading, Layout
from bot.documents.placement import Style
from bot.register.outline import Outline

OUR_HEADINGS = {
    "context": "Context",
    "decision": "Decision",
    "alternatives": "Rejected alternatives",
    "consequences": "Consequences",
    "plan": "Implementation plan",
    "proposals": "Proposed by the agent",
    "questions": "Open questions",
    "unverified": "Unverified",
    "log": "Decision log",
    "references": "Code references",
}
_STAND_INS = {"alternatives": "options", "consequences": "positive"}


@dataclass(frozen=True)
class ArrangedSection:
    """A heading of the new record, with what the model wrote for it."""

    level: int
    heading: str
    role: str | None
    text: str = ""
    items: list[str] = field(default_factory=list)
    """Its consequences. Those that have no section of their own go under the decision."""
    form: Heading | None = None


def arrange_sections(doc: Adr, layout: Layout, style: Style) -> list[ArrangedSection]:
    """Put an ADR's content under the repository's headings, in their order.

    The full style adds our own headings for whatever the repository has no place for.
    """
    headings = _choose_consequence_headings(layout.headings, doc.consequences, style)
    needed_roles = ["context", "decision"]
    if style == "full":
        needed_roles = list(OUR_HEADINGS)
    for role in needed_roles:
        _add_heading(headings, role)
    given = {heading.text.lower(): "" for heading in headings if heading.role in (None, "summary")}
    texts = {"context": _take_sections(doc.context, given), "decision": _take_sections(doc.decision, given)}
    names = {heading.text.lower() for heading in headings}
    names |= {header_field.name.lower() for header_field in layout.fields + layout.front_matter}
    for section in doc.sections:
        name = section.name.lower().rstrip(":")
        if name in names:
            given[name] = f"{given.get(name, '')}\n\n{section.text}".strip()
        elif section.text:
            texts["decision"] += f"\n\n### {section.name}\n\n{section.text}"  # Nothing that was written is lost.
    items = _sort_consequences(doc, {heading.role for heading in headings}, layout, style)
    parts = []
    for heading in headings:
        pieces = [texts.get(heading.role or "", ""), given.get(heading.text.lower(), "")]
        text = "\n\n".join(filter(None, pieces))
        parts.append(
            ArrangedSection(heading.level, heading.text, heading.role, text, items.get(heading.role, []), heading)
        )
    return parts


def _add_heading(headings: list[Heading], role: str) -> None:
    """Insert our own heading for a role at its usual place, unless some heading already serves it."""
    if any(heading.role in (role, _STAND_INS.get(role, role)) for heading in headings):
        return
    top = min((heading.level for heading in headings), default=2)
    order = list(OUR_HEADINGS)
    later = ["references"]
    if role in ("context", "decision", "alternatives"):
        later = order[order.index(role) + 1 :]
    at = next((at for at, h in enumerate(headings) if h.role in later and h.level == top), len(headings))
    headings.insert(at, Heading(level=top, text=OUR_HEADINGS[role], role=role, is_optional=True))


def _choose_consequence_headings(headings: list[Heading], consequences: list[str], style: Style) -> list[Heading]:
    """Keep separate headings for good and bad only if the model said which each consequence is."""
    sides = [heading for heading in headings if heading.role in ("positive", "negative")]
    if not sides or style == "house" or (len(sides) == 2 and all(map(VERDICT.match, consequences))):
        return list(headings)
    kept = [heading for heading in headings if heading not in sides]
    if not any(heading.role == "consequences" for heading in kept):
        kept.insert(headings.index(sides[0]), Heading(level=sides[0].level, text="Consequences", role="consequences"))
    return kept


def _sort_consequences(doc: Adr, roles: set[str | None], layout: Layout, style: Style) -> dict[str | None, list[str]]:
    """Group the consequences by the role of the section that takes each, worded as that section words them."""
    general = "consequences" if "consequences" in roles else "decision"
    items: dict[str | None, list[str]] = {"positive": [], "negative": [], general: []}
    for consequence in doc.consequences:
        verdict = VERDICT.match(consequence)
        if verdict is None:
            items[general].append(consequence)
            continue
        side = "negative"
        if verdict["good"]:
            side = "positive"
        elif verdict["neutral"]:
            side = "neutral"
        rest = consequence[verdict.end() :]
        if side in roles:
            items[side].append(_capitalise_sentence(rest))
        elif layout.says_because:
            items[general].append(format_because(verdict, rest, doc))
        elif style == "house":
            items[general].append(_capitalise_sentence(rest))
        else:
            items[general].append(consequence)
    return items


def _capitalise_sentence(text: str) -> str:
    if re.match(r"[a-z]+ ", text):
        return text[0].upper() + text[1:]
    return text


def _take_sections(text: str, wanted: dict[str, str]) -> str:
    """Move what the model wrote under one of the template's own headings into `wanted`, and return the rest."""
    outline = Outline(text)
    lines = list(outline.lines)
    for section in reversed(outline.headings):
        if section.name.lower() in wanted:
            wanted[section.name.lower()] = f"{outline.read_section(section)}\n\n{wanted[section.name.lower()]}".strip()
            del lines[section.start : section.end]
        elif section.start == 0 and section.name.lower() in ("context", "decision"):
            del lines[: section.body]
    return "".join(lines)
