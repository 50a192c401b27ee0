"""Mark an existing ADR as superseded or amended, in the place that its layout has for it."""

import json
import re

from bot.documents.conventions.status_signs import NO_SIGNS, StatusSigns, remove_signs
from bot.documents.editing import edit_text_file
from bot.errors import Problem
from bot.register.markups import find_markup
from bot.register.outline import Outline, Section
from bot.register.status import SUPERSEDED, ValuePlace, find_value_places


def mark_superseded(
    data: bytes, path: str, label: str, target: str, signs: StatusSigns = NO_SIGNS, *, in_sphinx: bool = False
) -> bytes:
    """Change a record's status to a link to its successor. Raises Problem if that cannot be done."""
    link = find_markup(path, in_sphinx=in_sphinx).write_link(label, target)
    return edit_text_file(
        data, lambda text, newline: _write_superseded(Outline(text, path), link, target, signs, newline)
    )


def mark_amended(data: bytes, path: str, label: str, target: str, *, in_sphinx: bool = False) -> bytes:
    """Add to a record a link to the one that amends it. Its status stays. Raises Problem if that cannot be done."""
    link = find_markup(path, in_sphinx=in_sphinx).write_link(label, target)
    return edit_text_file(data, lambda text, newline: _write_amended(Outline(text, path), link, newline))


def _write_superseded(outline: Outline, link: str, target: str, signs: StatusSigns, newline: str) -> str:
    lines = outline.lines
    if any(SUPERSEDED.search(line) and (target in line or link in line) for line in lines):
        return "".join(lines)
    if any(line.startswith("+--") for line in lines[: outline.header.stop]):
        raise Problem("its header is a table that is drawn to the width of its cells")
    places = find_value_places("status", outline)
    section = outline.find_section("status")
    own_fields = [
        place for place in find_value_places("superseded by", outline) if outline.front_matter_end <= place.line
    ]
    own_field = next((place for place in own_fields if place.line in outline.header), None)
    changes = _plan_status_changes(places, own_field, link, signs)
    # From the right, so that two cells of one row do not move each other.
    for place, new in sorted(changes, reverse=True):
        _replace_value(outline, place, new)
    if section and not any(section.body <= place.line < section.end for place in places):
        _insert_paragraph(lines, section.body, f"Superseded by {link}", newline)
    elif not changes and outline.front_matter_end and outline.front_matter_rule == "---":
        lines.insert(
            outline.front_matter_end - 1, f"status: {json.dumps(f'superseded by {link}', ensure_ascii=False)}{newline}"
        )
    elif not changes:
        _insert_paragraph(lines, _find_line_below_title(outline), f"Status: Superseded by {link}", newline)
    return "".join(lines)


def _plan_status_changes(
    places: list[ValuePlace], successor_field: ValuePlace | None, link: str, signs: StatusSigns
) -> list[tuple[ValuePlace, str]]:
    """Pair each place with its new text. The link goes into the field for successors, or else into the status."""
    if successor_field is None:
        return [(place, build_superseded_status(place.text.strip("\"'"), link, signs)) for place in places]
    changes = [(place, build_superseded_status(place.text.strip("\"'"), None, signs)) for place in places]
    successors = link
    if re.search(r"\d", successor_field.text):
        successors = f"{successor_field.text}, {link}"
    return [*changes, (successor_field, successors)]


def _write_amended(outline: Outline, link: str, newline: str) -> str:
    lines = outline.lines
    sentence = f"Amended by {link}"
    if any(sentence in line for line in lines):
        return "".join(lines)
    if section := outline.find_section("status"):
        _insert_paragraph(lines, _find_end_of_text(outline, section), sentence, newline)
        return "".join(lines)
    if links := outline.find_section("references"):
        last = _find_end_of_text(outline, links) - 1
        if bullet := re.match(r"[-*+] ", lines[last]):
            lines[last] = lines[last].rstrip("\r\n") + newline + bullet[0] + sentence + newline
            return "".join(lines)
    if outline.sections:
        header = Section(level=0, name="", start=0, body=0, end=outline.header.stop)
        _insert_paragraph(lines, _find_end_of_text(outline, header), sentence, newline)
    else:
        _insert_paragraph(lines, _find_line_below_title(outline), sentence, newline)
    return "".join(lines)


def _replace_value(outline: Outline, place: ValuePlace, new: str) -> None:
    line = outline.lines[place.line]
    before = line[: place.column]
    after = line[place.column + len(place.text) :]
    if place.line < outline.front_matter_end:
        new = json.dumps(new, ensure_ascii=False)
    elif "|" in before:
        new = new.replace("|", "\\|")
        if after.startswith("  "):  # The column keeps its width, if the text fits.
            rest = after.lstrip(" ")
            new = f"{new} ".ljust(len(place.text) + len(after) - len(rest))
            after = rest
    if not place.text and not before.endswith(" "):
        before += " "
    outline.lines[place.line] = before + new + after


def _find_line_below_title(outline: Outline) -> int:
    at = outline.title_end
    # A date with no label is known only by its place, so nothing goes between it and the title.
    for place in find_value_places("date", outline):
        if place.line in outline.header[at:] and not re.search(r"[:：|]", outline.lines[place.line]):
            at = place.line + 1
    # AsciiDoc's attributes must stay right under the title.
    while at < len(outline.lines) and outline.lines[at].startswith(":"):
        at += 1
    return at


def _find_end_of_text(outline: Outline, section: Section) -> int:
    """Find the line after the last of a section that is neither blank nor the anchor of the next heading."""
    at = section.end
    while at > section.body and not outline.markup.anchor.sub("", outline.lines[at - 1]).strip():
        at -= 1
    return at


def _insert_paragraph(lines: list[str], at: int, paragraph: str, newline: str) -> None:
    """Insert a paragraph, with a blank line on each side that has a neighbour."""
    if at > 0:
        lines[at - 1] = lines[at - 1].rstrip("\r\n") + newline
        paragraph = newline + paragraph
    if at < len(lines) and lines[at].strip():
        paragraph += newline
    lines.insert(at, paragraph + newline)


def build_superseded_status(old: str, link: str | None, signs: StatusSigns) -> str:
    """Build the status that replaces `old`. With no link, the record names its successor in a field of its own."""
    has_successor = SUPERSEDED.search(old) and re.search(r"\d|\]\(", old)
    if has_successor and link:
        return f"{old.rstrip('.')}, and by {link}"
    if has_successor:
        return old
    old = remove_signs(old)
    new = "Superseded"
    if old[:1].islower():
        new = "superseded"
    new = signs.add_sign(new)
    if old.startswith("**"):
        new = f"**{new}**"
    if link:
        new += f" by {link}"
    # A status that says more than one word, such as a date or another link, is history worth keeping.
    if len(re.findall(r"\S*\w\S*", old)) > 1:
        new += f". Before that: {old}"
    return new
