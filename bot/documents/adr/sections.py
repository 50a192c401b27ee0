"""Fit an ADR's content under the headings that its repository uses."""

import re
from dataclasses import dataclass, field, replace

from bot.documents.adr.content import Adr, Filled
from bot.documents.adr.phrases import VERDICT, format_because
from bot.documents.conventions.layout import Heading, Layout
from bot.documents.conventions.learning_headings import OUTCOMES
from bot.documents.placement import Style
from bot.documents.prose import is_claiming_heading
from bot.register.outline import Outline
from bot.register.roles import classify_heading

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
_SIDES = ("positive", "negative")
_OWN_HEADINGS = {
    "alternatives": r"\balternatives\b|options considered|(considered|rejected|other) options",
    "consequences": r"\bconsequences\b",
    "questions": r"(open|unresolved) (questions?|issues?)",
}
"""How a heading that the model made up is known to stand for one of its lists. "Configuration options" does not."""
_LEGAL_HEADING = re.compile(r"copyright|licen[cs]e", re.IGNORECASE)
_OPENING_HEADING = re.compile(r"abstract|summary|tl;dr", re.IGNORECASE)
_AFTER_DECISION = (*OUTCOMES, "plan", "proposals", "questions", "unverified", "log", "references", "revisit")
"""The roles of the sections that a reader understands only once the decision is known."""
_CLOSING_HEADING = re.compile(
    r"\b(risks?|mitigations?|questions|follow.?ups?|future|plan|rollback|verif\w+|(up|down)grad\w+)\b", re.IGNORECASE
)
"""How other such sections are known."""
_GROUNDS_HEADING = re.compile(r"(decision|selection) criteria|requirements|constraints|(non.)?goals", re.IGNORECASE)
"""How a section is known that, like the drivers, says what the options are judged by."""
_WHO_AND_WHEN = ("deciders", "approvers", "date")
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

    @property
    def written_roles(self) -> set[str | None]:
        """The roles that the model's own text serves: the section's, and those of its sub-headings."""
        if not self.text:
            return set()
        return {self.role, *(_classify_own_heading(heading.name) for heading in Outline(self.text).headings)}


def arrange_sections(doc: Adr, layout: Layout, style: Style) -> list[ArrangedSection]:
    """Put an ADR's content under the repository's headings, in their order.

    The full style adds our own headings for whatever the repository has no place for.
    """
    headings = _choose_consequence_headings(layout.headings, doc.consequences, style)
    needed_roles = ["context", "decision"]
    if style == "full":
        needed_roles = list(OUR_HEADINGS)
    if layout.opens_with_context:
        top = min((heading.level for heading in headings), default=2)
        headings.insert(0, Heading(level=top, text=OUR_HEADINGS["context"], role="context", is_optional=True))
    for role in needed_roles:
        _add_heading(headings, role)
    sections = _place_own_sections(doc, headings, layout)
    _add_heading(headings, "questions")
    for last in layout.headings[-1:]:
        if _LEGAL_HEADING.fullmatch(last.text):  # It still closes the record, whatever was added.
            headings.remove(last)
            headings.append(last)
    given = {heading.text.lower(): "" for heading in headings if heading.role in (None, "summary")}
    texts = {"context": _take_sections(doc.context, given), "decision": _take_sections(doc.decision_text, given)}
    for name, text in sections:
        given[name] = f"{given.get(name, '')}\n\n{text}".strip()
    parts = []
    for heading in headings:
        pieces = [texts.get(heading.role or "", ""), given.get(heading.text.lower(), "")]
        text = "\n\n".join(filter(None, pieces))
        parts.append(ArrangedSection(heading.level, heading.text, heading.role, text, form=heading))
    if _include_consequences(parts):
        return parts
    items = _sort_consequences(doc, {heading.role for heading in headings}, layout, style)
    return [replace(part, items=items.get(part.role, [])) for part in parts]


def has_written_consequences(doc: Adr, layout: Layout) -> bool:
    """Whether the model's own text gives the consequences, so that neither style would print its list of them."""
    return all(_include_consequences(arrange_sections(doc, layout, style)) for style in ("house", "full"))


def is_author_heading(name: str) -> bool:
    """Whether a name such as "Authors" credits people. "Owners" does not, since it may head prose about the code."""
    return classify_heading(name.lower()) == "owner" and not name.lower().startswith("owner")


def list_authors(section: Filled) -> list[str]:
    """List the names in a section that credits authors. These are checked against the team's words."""
    if not is_author_heading(section.heading):
        return []
    names = (name.strip("-* ") for name in re.split(r"[,\n]| and ", section.text))
    return list(filter(None, names))


def list_named_authors(doc: Adr, layout: Layout) -> list[str]:
    """List the names that the model gave for the record's author field."""
    given = [each for each in doc.sections if each.heading.lower() == layout.author_field.lower()]
    return [name for section in given for name in list_authors(section)]


def _include_consequences(parts: list[ArrangedSection]) -> bool:
    return any(part.written_roles.intersection(OUTCOMES) for part in parts)


def _place_own_sections(doc: Adr, headings: list[Heading], layout: Layout) -> list[tuple[str, str]]:
    """Find or add a heading for each section that the model wrote. Returns each text after its heading, in lower case.

    A summary comes first. `_find_place` says where any other new heading goes.
    """
    top = min(heading.level for heading in headings)
    previous = next(heading for heading in headings if heading.role == "decision")
    placed = []
    for section in _split_off_sides(doc.sections, headings):
        name = section.heading
        role = _classify_own_heading(name)
        same_name = [heading for heading in headings if heading.text.lower() == name.lower()]
        same_role = [heading for heading in headings if role and heading.role == role]
        if name.lower() == layout.author_field.lower():
            continue  # Codeplot writes these names, also where they have a section.
        if not section.text or (name.lower() in layout.field_names and not same_name):
            continue
        if any(heading.role in _WHO_AND_WHEN for heading in same_name):
            continue  # Here the model's names and days would pass for the log's, unchecked.
        if same_name or same_role:
            previous = (same_name or same_role)[0]
        elif is_claiming_heading(name):
            placed.append((previous.text.lower(), f"### {name}\n\n{section.text}"))  # It is shown as the agent's.
            continue
        elif previous.role in _SIDES and name.lower().startswith("neutral"):
            at = max(at for at, heading in enumerate(headings) if heading.role in _SIDES) + 1
            previous = Heading(level=previous.level, text=name, role=None, is_optional=True)
            headings.insert(at, previous)
        elif _OPENING_HEADING.fullmatch(name):
            at = next(at for at, heading in enumerate(headings) if heading.role == "context")
            headings.insert(at, Heading(level=top, text=name, role="summary", is_optional=True))
            placed.append((name.lower(), section.text))
            continue
        else:
            added = Heading(level=top, text=name, role=role, is_optional=True)
            headings.insert(_find_place(added, previous, headings), added)
            if _gives_grounds(name):
                placed.append((name.lower(), section.text))
                continue
            previous = added
        placed.append((previous.text.lower(), section.text))
    return placed


def _find_place(added: Heading, previous: Heading, headings: list[Heading]) -> int:
    """Find the index for a heading that the repository lacks. It follows `previous`, the section written before it.

    But drivers come before the options and the decision, and what results from the decision comes after it.
    """
    roles = [heading.role for heading in headings]
    tops = [at for at, heading in enumerate(headings) if heading.level == added.level]
    after = headings.index(previous)
    if _gives_grounds(added.text):
        choices = [at for at in tops if roles[at] in ("options", "alternatives", "decision")]
        return next((at for at in choices if at > roles.index("context")), roles.index("context") + 1)
    role = added.role or classify_heading(added.text)
    if role in _AFTER_DECISION or (role is None and _CLOSING_HEADING.search(added.text)):
        after = max(after, roles.index("decision"))
    return next((at for at in tops if at > after), len(headings))


def _gives_grounds(name: str) -> bool:
    return classify_heading(name) == "drivers" or bool(_GROUNDS_HEADING.fullmatch(name))


def _split_off_sides(sections: list[Filled], headings: list[Heading]) -> list[Filled]:
    """Make a section of each side that the model wrote as a sub-heading of the consequences, or of another side.

    The same words in any other section stay there, since an alternative has its good and bad sides too.
    """
    sides = [heading.text.lower() for heading in headings if heading.role in _SIDES]
    if not sides:
        return sections
    outcomes = [heading.text.lower() for heading in headings if heading.role in OUTCOMES]
    split = []
    for section in sections:
        found = dict.fromkeys([*sides, "neutral"], "")
        name = section.heading.lower()
        if name not in {*found, *outcomes} and _classify_own_heading(name) != "consequences":
            split.append(section)
            continue
        split.append(Filled(name=section.name, text=_take_sections(section.text, found)))
        split += [Filled(name=side.capitalize(), text=text) for side, text in found.items() if text]
    return split


def _classify_own_heading(name: str) -> str | None:
    return next((role for role, words in _OWN_HEADINGS.items() if re.search(words, name, re.IGNORECASE)), None)


def _add_heading(headings: list[Heading], role: str) -> None:
    """Insert our own heading for a role at its usual place, unless some heading already serves it."""
    if any(heading.role in (role, _STAND_INS.get(role, role)) for heading in headings):
        return
    top = min((heading.level for heading in headings), default=2)
    order = list(OUR_HEADINGS)
    later = ["references"]
    if role in ("context", "decision", "alternatives"):
        later = order[order.index(role) + 1 :]
    start = 0
    if role in _AFTER_DECISION:
        start = next((at for at, heading in enumerate(headings) if heading.role == "decision"), 0)
    places = (at for at in range(start, len(headings)) if headings[at].role in later and headings[at].level == top)
    at = next(places, len(headings))
    headings.insert(at, Heading(level=top, text=OUR_HEADINGS[role], role=role, is_optional=True))


def _choose_consequence_headings(headings: list[Heading], consequences: list[str], style: Style) -> list[Heading]:
    """Keep separate headings for good and bad only if the model said which each consequence is, or listed none."""
    sides = [heading for heading in headings if heading.role in _SIDES]
    are_sorted = len(sides) == 2 and all(map(VERDICT.match, consequences))
    if not sides or not consequences or style == "house" or are_sorted:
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
