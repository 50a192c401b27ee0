"""Fit an ADR's content under the headings that its repository uses."""

import re
from dataclasses import dataclass, field

from bot.documents.adr.content import Adr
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
_VERDICT = re.compile(r"(?:(good|positive|pro)|bad|negative|con)(?::|, because) +", re.IGNORECASE)


@dataclass(frozen=True)
class ArrangedSection:
    level: int
    heading: str
    role: str | None
    text: str = ""
    items: list[str] = field(default_factory=list)
    """Its consequences. Those that have no section of their own go under the decision."""
    form: Heading | None = None


def arrange(doc: Adr, layout: Layout, style: Style = "full") -> list[ArrangedSection]:
    """The repository's headings in its order. The full style adds ours for whatever it has no place for."""
    headings = _for_consequences(layout.headings, doc.consequences, style)
    for role in OUR_HEADINGS if style == "full" else ("context", "decision"):
        _add_heading(headings, role)
    given = {heading.text.lower(): "" for heading in headings if heading.role in (None, "summary")}
    texts = {"context": _take_sections(doc.context, given), "decision": _take_sections(doc.decision, given)}
    names = {heading.text.lower() for heading in headings} | {
        f.name.lower() for f in layout.fields + layout.front_matter
    }
    for section in doc.sections:
        name = section.name.lower().rstrip(":")
        if name in names:
            given[name] = f"{given.get(name, '')}\n\n{section.text}".strip()
        elif section.text:
            texts["decision"] += f"\n\n### {section.name}\n\n{section.text}"  # Nothing that was written is lost.
    items = _sorted_consequences(doc, {heading.role for heading in headings}, layout, style)
    parts = []
    for heading in headings:
        pieces = [texts.get(heading.role or "", ""), given.get(heading.text.lower(), "")]
        text = "\n\n".join(filter(None, pieces))
        parts.append(
            ArrangedSection(heading.level, heading.text, heading.role, text, items.get(heading.role, []), heading)
        )
    return parts


def _add_heading(headings: list[Heading], role: str) -> None:
    if any(heading.role in (role, _STAND_INS.get(role, role)) for heading in headings):
        return
    top = min((heading.level for heading in headings), default=2)
    order = list(OUR_HEADINGS)
    later = order[order.index(role) + 1 :] if role in ("context", "decision", "alternatives") else order[-1:]
    at = next((at for at, h in enumerate(headings) if h.role in later and h.level == top), len(headings))
    headings.insert(at, Heading(level=top, text=OUR_HEADINGS[role], role=role, is_optional=True))


def _for_consequences(headings: list[Heading], consequences: list[str], style: Style) -> list[Heading]:
    """Keeps separate headings for good and bad only if the model said which each consequence is."""
    sides = [heading for heading in headings if heading.role in ("positive", "negative")]
    if not sides or style == "house" or (len(sides) == 2 and all(map(_VERDICT.match, consequences))):
        return list(headings)
    kept = [heading for heading in headings if heading not in sides]
    if not any(heading.role == "consequences" for heading in kept):
        kept.insert(headings.index(sides[0]), Heading(level=sides[0].level, text="Consequences", role="consequences"))
    return kept


def _sorted_consequences(doc: Adr, roles: set[str | None], layout: Layout, style: Style) -> dict[str | None, list[str]]:
    """The consequences by the role of the section that takes each, worded as that section words them."""
    general = "consequences" if "consequences" in roles else "decision"
    items: dict[str | None, list[str]] = {"positive": [], "negative": [], general: []}
    for consequence in doc.consequences:
        verdict = _VERDICT.match(consequence)
        if verdict is None:
            items[general].append(consequence)
            continue
        side, word = ("positive", "Good") if verdict[1] else ("negative", "Bad")
        rest = consequence[verdict.end() :]
        if side in roles:
            items[side].append(_capitalised(rest))
        elif layout.says_because:
            items[general].append(f"{word}, because {as_clause(rest, doc)}")
        else:
            items[general].append(_capitalised(rest) if style == "house" else consequence)
    return items


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:] if re.match(r"[a-z]+ ", text) else text


def as_clause(text: str, doc: Adr) -> str:
    """Lowers a sentence's first letter, unless the record uses its first word as a name."""
    word = re.match(r"(?:A|[A-Z][a-z]+)(?= )", text)
    if word is None:
        return text
    options = [alternative.option for alternative in doc.rejected_alternatives]
    prose = "\n".join([doc.title, doc.context, doc.decision, *doc.consequences, *options])
    is_name = word[0] in options or re.search(rf"[a-z,] {word[0]}\b", prose)
    return text if is_name else text[0].lower() + text[1:]


def _take_sections(text: str, wanted: dict[str, str]) -> str:
    """Moves what the model wrote under one of the template's own headings into `wanted`, and returns the rest."""
    outline = Outline(text)
    lines = list(outline.lines)
    for section in reversed(outline.headings):
        if section.name.lower() in wanted:
            wanted[section.name.lower()] = f"{outline.text(section)}\n\n{wanted[section.name.lower()]}".strip()
            del lines[section.start : section.end]
        elif section.start == 0 and section.name.lower() in ("context", "decision"):
            del lines[: section.body]
    return "".join(lines)
