"""Mark an existing ADR as superseded or amended, in the place that its layout has for it."""

import json
import re

from bot.documents.editing import edited
from bot.errors import Problem
from bot.register.outline import Outline, Section
from bot.register.status import SUPERSEDED, Place, places_of


def supersede(data: bytes, path: str, label: str, target: str) -> bytes:
    """The record with its status changed to a link to its successor. Raises Problem if that cannot be done."""
    return edited(data, lambda text, newline: _superseded(Outline(text, path), label, target, newline))


def amend(data: bytes, path: str, label: str, target: str) -> bytes:
    """The record with a link to the one that amends it. Its status stays. Raises Problem if that cannot be done."""
    return edited(data, lambda text, newline: _amended(Outline(text, path), label, target, newline))


def _superseded(outline: Outline, label: str, target: str, newline: str) -> str:
    lines, link = outline.lines, outline.markup.link(label, target)
    if any(SUPERSEDED.search(line) and (target in line or link in line) for line in lines):
        return "".join(lines)
    if any(line.startswith("+--") for line in lines[: outline.header.stop]):
        raise Problem("its header is a table that is drawn to the width of its cells")
    places, section = places_of("status", outline), outline.section("status")
    own_fields = [place for place in places_of("superseded by", outline) if outline.front_end <= place.line]
    own_field = next((place for place in own_fields if place.line in outline.header), None)
    changes = [(place, _new_status(place.text.strip("\"'"), None if own_field else link)) for place in places]
    if own_field:
        has_successor = re.search(r"\d", own_field.text)
        changes.append((own_field, f"{own_field.text}, {link}" if has_successor else link))
    # From the right, so that two cells of one row do not move each other.
    for place, new in sorted(changes, reverse=True):
        _replace(outline, place, new)
    if section and not any(section.body <= place.line < section.end for place in places):
        _insert(lines, section.body, f"Superseded by {link}", newline)
    elif not changes and outline.front_end and outline.front_rule == "---":
        lines.insert(
            outline.front_end - 1, f"status: {json.dumps(f'superseded by {link}', ensure_ascii=False)}{newline}"
        )
    elif not changes:
        _insert(lines, _below_title(outline), f"Status: Superseded by {link}", newline)
    return "".join(lines)


def _amended(outline: Outline, label: str, target: str, newline: str) -> str:
    lines, sentence = outline.lines, f"Amended by {outline.markup.link(label, target)}"
    if any(sentence in line for line in lines):
        return "".join(lines)
    links = outline.section("references")
    if section := outline.section("status"):
        _insert(lines, _end_of_text(outline, section), sentence, newline)
    elif links and (item := re.match(r"[-*+] ", lines[(end := _end_of_text(outline, links)) - 1])):
        lines[end - 1] = lines[end - 1].rstrip("\r\n") + newline + item[0] + sentence + newline
    else:
        header = Section(0, "", 0, 0, outline.header.stop)
        _insert(lines, _end_of_text(outline, header) if outline.sections else _below_title(outline), sentence, newline)
    return "".join(lines)


def _replace(outline: Outline, place: Place, new: str) -> None:
    line = outline.lines[place.line]
    before, after = line[: place.column], line[place.column + len(place.text) :]
    if place.line < outline.front_end:
        new = json.dumps(new, ensure_ascii=False)
    elif "|" in before:
        new = new.replace("|", "\\|")
        if after.startswith("  "):  # The column keeps its width, if the text fits.
            rest = after.lstrip(" ")
            new, after = f"{new} ".ljust(len(place.text) + len(after) - len(rest)), rest
    if not place.text and not before.endswith(" "):
        before += " "
    outline.lines[place.line] = before + new + after


def _below_title(outline: Outline) -> int:
    at = outline.title.body if outline.title else outline.front_end
    # AsciiDoc's attributes must stay right under the title.
    while at < len(outline.lines) and outline.lines[at].startswith(":"):
        at += 1
    return at


def _end_of_text(outline: Outline, section: Section) -> int:
    """The line after the last of a section that is neither blank nor the anchor of the next heading."""
    at = section.end
    while at > section.body and not outline.markup.anchor.sub("", outline.lines[at - 1]).strip():
        at -= 1
    return at


def _insert(lines: list[str], at: int, paragraph: str, newline: str) -> None:
    """Inserts a paragraph, with a blank line on each side that has a neighbour."""
    if at > 0:
        lines[at - 1] = lines[at - 1].rstrip("\r\n") + newline
        paragraph = newline + paragraph
    if at < len(lines) and lines[at].strip():
        paragraph += newline
    lines.insert(at, paragraph + newline)


def _new_status(old: str, link: str | None) -> str:
    """The status that replaces `old`. With no link, the record names its successor in a field of its own."""
    if SUPERSEDED.search(old) and re.search(r"\d|\]\(", old):
        return f"{old.rstrip('.')}, and by {link}" if link else old
    word = "superseded" if old[:1].islower() else "Superseded"
    if old.startswith("**"):
        word = f"**{word}**"
    new = f"{word} by {link}" if link else word
    # A status that says more than one word, such as a date or another link, is history worth keeping.
    return new if len(re.findall(r"\S*\w\S*", old)) < 2 else f"{new}. Before that: {old}"
