"""Learn which sections a record has, and which of them it needs."""

import re
from collections import Counter
from itertools import takewhile

from bot.documents.conventions.layout import Heading
from bot.register.outline import Outline, Section
from bot.register.roles import classify_heading
from bot.wording import clip_to_line

_CORE = ("status", "context", "decision", "consequences", "positive", "negative", "alternatives", "options")
OUTCOMES = ("consequences", "positive", "negative")
_FILLED_BY_THE_MODEL = ("drivers", "supersedes", "superseded by", "amends")
_MARK = re.compile(r"\s*(?:<!--.*?-->|[(\[]optional[)\]])", re.IGNORECASE)
_OPTIONAL_HINT = re.compile(r"\W*(?:optional|if |maybe )|.*\bthis section is optional", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"[\[{<]|(?:option|alternative|solution|approach) (?:[XYN]\b|[\[{<])", re.IGNORECASE)
"""How a heading starts that stands for one of the writer's choice."""
ENOUGH_RECORDS = 3
"""With this many records, what they do counts for more than what the template says."""


def find_most_typical(records: list[Outline]) -> Outline | None:
    """Find the record that has most of the headings that its neighbours share. A tie goes to the newest."""
    usual = {name for name, times in _count_heading_uses(records).items() if times > 1 and times * 2 >= len(records)}
    complete = [record for record in records if record.find_section("context") and record.find_section("decision")]
    if not complete and not usual:
        return None
    return max(complete or records, key=lambda record: len(usual & _collect_heading_names(record)))


def learn_headings(model: Outline, records: list[Outline], *, is_template: bool) -> list[Heading]:
    """Learn a new record's headings from `model`, a template or a typical record, and from how `records` use them."""
    top = min(section.level for section in model.sections)
    uses = _count_heading_uses(records)
    holders = _choose_role_holders([section for section in model.sections if section.level == top], uses)
    headings: list[Heading] = []
    parent_role = None
    # These belong under the writer's own heading, so they stay where the writer puts them.
    under_placeholders = [part for each in _list_placeholders(model, top) for part in _list_subsections(model, each)]
    for at, section in enumerate(model.sections):
        text = _strip_heading_marks(section)
        role = classify_heading(section.name)
        if section.level == top:
            parent_role = role
        if _PLACEHOLDER.match(text):
            continue
        times = uses[text.lower()]
        is_usual = times > 1 and times * 2 > len(records)
        if section.level > top:
            # Deeper headings are mostly one record's own: its options, its steps.
            is_outcome = role in OUTCOMES and parent_role in ("decision", "consequences")
            if not is_outcome or role in holders or any(heading.role == role for heading in headings):
                if not (is_template and parent_role in ("decision", "consequences")) or section in under_placeholders:
                    continue
                role = None
        elif role in _FILLED_BY_THE_MODEL or holders.get(role) is not section:
            role = None
        if not (is_template or is_usual or role in _CORE):
            continue
        is_neglected = len(records) >= ENOUGH_RECORDS and times * 2 < len(records)
        if section.level > top and role is None:
            is_neglected = not is_usual
        headings.append(_build_heading(model, at, role, is_template=is_template, is_neglected=is_neglected))
    return _assign_decision_heading(headings, top) if is_template else headings


def _build_heading(model: Outline, at: int, role: str | None, *, is_template: bool, is_neglected: bool) -> Heading:
    """Build the heading for the section at index `at`. One that the records neglect is optional."""
    section = model.sections[at]
    following = model.sections[at + 1 : at + 2]
    hint = ""
    if is_template:
        hint = clip_to_line(model.markup.extract_text(model.read_section(section)[:1000]), 200)
        hint += _describe_placeholder(model, section)
    return Heading(
        level=section.level,
        text=model.markup.extract_text(_strip_heading_marks(section)),
        role=role,
        is_optional=is_neglected or (is_template and _is_marked_optional(model, section, hint)),
        hint=hint,
        anchor=_find_anchor(model, section),
        has_subheadings=any(other.level > section.level for other in following),
    )


def _list_subsections(model: Outline, parent: Section) -> list[Section]:
    following = model.sections[model.sections.index(parent) + 1 :]
    return list(takewhile(lambda section: section.level > parent.level, following))


def _list_placeholders(model: Outline, below: int) -> list[Section]:
    """List the headings deeper than a level that stand for one of the writer's choice, such as "Option X"."""
    return [section for section in model.sections if section.level > below and _PLACEHOLDER.match(section.name)]


def _describe_placeholder(model: Outline, parent: Section) -> str:
    """Say which headings a template has under a section's first placeholder. Empty if it has none."""
    inside = _list_subsections(model, parent)
    for placeholder in _list_placeholders(model, parent.level):
        if placeholder in inside and (parts := _list_subsections(model, placeholder)):
            names = clip_to_line(", ".join(part.name for part in parts), 200)
            return f" Then comes a sub-heading of your own for “{placeholder.name[:80]}”, and under it: {names}."
    return ""


def _assign_decision_heading(headings: list[Heading], top: int) -> list[Heading]:
    """Give the decision to the first required heading after the context, if none is named like a decision."""
    roles = [heading.role for heading in headings]
    if "decision" in roles or "context" not in roles:
        return headings
    for at in range(roles.index("context"), len(headings)):
        heading = headings[at]
        if heading.role is None and heading.level == top and not heading.is_optional:
            return [*headings[:at], heading.model_copy(update={"role": "decision"}), *headings[at + 1 :]]
    return headings


def _choose_role_holders(sections: list[Section], uses: Counter[str]) -> dict[str | None, Section]:
    """Choose the section for each role. Of two such as "Design" and "Decision", it is the one more in use."""
    holders: dict[str | None, Section] = {}
    for section in sorted(sections, key=lambda section: -uses[_strip_heading_marks(section).lower()]):
        if not _PLACEHOLDER.match(section.name):
            holders.setdefault(classify_heading(section.name), section)
    return holders


def _strip_heading_marks(section: Section) -> str:
    return _MARK.sub("", section.name[:200])


def _collect_heading_names(record: Outline) -> set[str]:
    return {_strip_heading_marks(section).lower() for section in record.sections}


def _count_heading_uses(records: list[Outline]) -> Counter[str]:
    return Counter(name for record in records for name in _collect_heading_names(record))


def _is_marked_optional(template: Outline, section: Section, hint: str) -> bool:
    """Whether a template calls a section optional: in its heading, in a comment above, or in its first words."""
    above = template.lines[section.start - 1] if section.start else ""
    is_commented = above.startswith(("<!--", "//", ".. ")) and "optional" in above.lower()
    return is_commented or "optional" in section.name.lower() or bool(_OPTIONAL_HINT.match(hint))


def _find_anchor(model: Outline, section: Section) -> str:
    if section.body >= section.end:
        return ""
    line = model.lines[section.body].strip()
    if not model.markup.anchor.fullmatch(line):
        return ""
    return line
