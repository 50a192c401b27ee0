"""Learn which sections a record has, and which of them it needs."""

import re
from collections import Counter

from bot.documents.conventions.layout import Heading
from bot.register.outline import Outline, Section
from bot.register.roles import role_of
from bot.wording import one_line

_CORE = ("status", "context", "decision", "consequences", "positive", "negative", "alternatives", "options")
_FILLED_BY_THE_MODEL = ("drivers", "supersedes", "superseded by", "amends")
_MARK = re.compile(r"\s*(?:<!--.*?-->|[(\[]optional[)\]])", re.IGNORECASE)
_OPTIONAL_HINT = re.compile(r"\W*(?:optional|if |maybe )|.*\bthis section is optional", re.IGNORECASE)
_ENOUGH_RECORDS = 3
"""With this many records, what they do counts for more than what the template says."""


def most_typical(records: list[Outline]) -> Outline | None:
    """The record that has most of the headings that its neighbours share. A tie goes to the newest."""
    usual = {name for name, times in _uses(records).items() if times > 1 and times * 2 >= len(records)}
    complete = [record for record in records if record.section("context") and record.section("decision")]
    if not complete and not usual:
        return None
    return max(complete or records, key=lambda record: len(usual & _names(record)))


def learn_headings(model: Outline, records: list[Outline], *, is_template: bool) -> list[Heading]:
    top = min(section.level for section in model.sections)
    uses = _uses(records)
    holders = _holders([section for section in model.sections if section.level == top], uses)
    headings: list[Heading] = []
    parent_role = None
    for at, section in enumerate(model.sections):
        text, role = _text(section), role_of(section.name)
        if section.level == top:
            parent_role = role
        if re.match(r"[\[{<]", text):
            continue  # It stands for a heading of the writer's choice.
        times = uses[text.lower()]
        is_usual = times > 1 and times * 2 > len(records)
        if section.level > top:
            # Deeper headings are mostly one record's own: its options, its steps.
            is_outcome = role in ("consequences", "positive", "negative") and parent_role in (
                "decision",
                "consequences",
            )
            if not is_outcome or role in holders or any(heading.role == role for heading in headings):
                if not (is_template and parent_role == "decision"):
                    continue
                role = None
        elif role in _FILLED_BY_THE_MODEL or holders.get(role) is not section:
            role = None
        if not (is_template or is_usual or role in _CORE):
            continue
        hint = one_line(model.markup.visible(model.text(section)[:1000]), 200) if is_template else ""
        is_neglected = len(records) >= _ENOUGH_RECORDS and times * 2 < len(records)
        if section.level > top and role is None:
            is_neglected = not is_usual
        following = model.sections[at + 1 : at + 2]
        headings.append(
            Heading(
                level=section.level,
                text=model.markup.visible(text),
                role=role,
                is_optional=is_neglected or (is_template and _is_marked_optional(model, section, hint)),
                hint=hint,
                anchor=_anchor(model, section),
                has_subheadings=any(other.level > section.level for other in following),
            )
        )
    return _with_place_for_decision(headings, top) if is_template else headings


def _with_place_for_decision(headings: list[Heading], top: int) -> list[Heading]:
    """Where no heading is named like a decision, the first required one after the context takes it."""
    roles = [heading.role for heading in headings]
    if "decision" in roles or "context" not in roles:
        return headings
    for at in range(roles.index("context"), len(headings)):
        heading = headings[at]
        if heading.role is None and heading.level == top and not heading.is_optional:
            return [*headings[:at], heading.model_copy(update={"role": "decision"}), *headings[at + 1 :]]
    return headings


def _holders(sections: list[Section], uses: Counter[str]) -> dict[str | None, Section]:
    """The section that gets each role. Of two such as "Design" and "Decision", that is the one more in use."""
    holders: dict[str | None, Section] = {}
    for section in sorted(sections, key=lambda section: -uses[_text(section).lower()]):
        if not re.match(r"[\[{<]", section.name):
            holders.setdefault(role_of(section.name), section)
    return holders


def _text(section: Section) -> str:
    return _MARK.sub("", section.name[:200])


def _names(record: Outline) -> set[str]:
    return {_text(section).lower() for section in record.sections}


def _uses(records: list[Outline]) -> Counter[str]:
    return Counter(name for record in records for name in _names(record))


def _is_marked_optional(template: Outline, section: Section, hint: str) -> bool:
    """A template says so on the heading's line, in a comment above it, or in the section's first words."""
    above = template.lines[section.start - 1] if section.start else ""
    is_commented = above.startswith(("<!--", "//", ".. ")) and "optional" in above.lower()
    return is_commented or "optional" in section.name.lower() or bool(_OPTIONAL_HINT.match(hint))


def _anchor(model: Outline, section: Section) -> str:
    line = model.lines[section.body].strip() if section.body < section.end else ""
    return line if model.markup.anchor.fullmatch(line) else ""
