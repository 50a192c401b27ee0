"""Read a record's status, wherever its layout keeps it."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from bot.register.dates import has_date, match_bare_date
from bot.register.outline import Outline, Section
from bot.register.remarks import takes_decision_back
from bot.register.roles import classify_heading
from bot.register.status_meaning import RETIRED, classify_status, is_status_statement

# Templates leave "Superseded by: none" in records that are in force.
SUPERSEDED = re.compile(r"super[sc]eded(?![ _-]by(?:\W*+(?:none|null|n/?a)|[*_]*+:)\W*+$)", re.IGNORECASE)
_NO_STATUS = re.compile(r"\W*(?:super[sc]ede|amend|clarifie|relate|see\b)|\s*(?:<!--|\||!!!|:::|\.\. )", re.IGNORECASE)
_VALUE = re.compile(r".*?(?=(?<!\s)\s*+(?:<!--|<br|(?<=\s)[|·•]\s|\\$|$))")
_FRONT_VALUE = re.compile(r""""(?:\\.|[^"\\])*+"|'(?:''|[^'])*+'|.*?(?=(?<!\s)\s++#|$)""")
_RELATION = re.compile(
    r"\W*(?:super[sc]ede|amend|clarifie|relate|see\b|replaces|extend|update[sd]|refine)", re.IGNORECASE
)
_NEW_ITEM = re.compile(r"\s*(?:[-*+] |\||\d+\. |\W*\w[\w ]{0,24}[*_]*:)")
_CHECKBOX = re.compile(r"\s*(?:[-*+] )?\[([ xX])\] ")
_BOLD_LABEL = re.compile(r"\s*(?:[-*+] )?(?:\*\*|__)?Status(?:\*\*|__|\s+[-\u2013—=])\s+(\S.*?)\s*$", re.IGNORECASE)
_DATE_LABEL = re.compile(r"(?:(?:[-*+] )?[*_]{0,2}Date[*_]{0,2}(?: +[-\u2013—=])?|v\d[\d.]*,) +(\S.{5,18}\d)\s*")
"""A date after a label with no colon, or after the version on AsciiDoc's revision line."""
_HTML_ROW = re.compile(
    r"<t[dh]\b[^<>]*+>(?:\s|<\w+>)*+status:?(?:\s|</\w+>)*+<td\b[^<>]*+>(?:\s|<\w+>)*+([^<>]*[^<>\s])", re.IGNORECASE
)
_LABEL_ALONE = re.compile(r"\s*(?:\* - |\||<t[hd]>|<dt>)?[\s*]*Status[\s*:]*(?:</\w+>\s*)?", re.IGNORECASE)
_VALUE_BELOW = re.compile(r"\s*(?:- |: |\||<[td]d>)\s*(\S.*?)(?:</\w+>)?\s*")
# "Superseded: no" and "Superseded: ADR 3" are fields of a template.
_SUPERSEDED_WITH_A_REASON = re.compile(r"superseded: (?!adr)(?:[^\W\d]\S* ){5}", re.IGNORECASE)
_BADGE = re.compile(r"/badge/(?:adr|status)[-/](\w+)", re.IGNORECASE)
_TITLE_TAG = re.compile(r"[\[(]([^\W\d][^\])]{2,40})[\])]|^([A-Z]{5,}):")
_SUPERSEDES_THIS = re.compile(
    r"(?:super[sc]edes|replaces) this (?:decision|adr|record|document|one)\W*$", re.IGNORECASE
)
_MAX_SECTION_LINES = 60
_MAX_LINE_CHARACTERS = 500


class ValuePlace(NamedTuple):
    """Where a record states something."""

    line: int
    column: int
    text: str


def read_status_text(outline: Outline) -> str:
    """Read the record's own words for its status, without markup. Empty if it states none.

    Where two places disagree, the one that takes the record out of force is returned.
    """
    section = outline.find_section("status")
    places = [place for place in find_value_places("status", outline) if place.line in outline.header]
    stated = [_strip_markup(place.text, outline) for place in places]
    if section:
        stated.append(_read_status_section(section, outline))
    stated = [text for text in [*stated, *_read_banners(outline)] if text]
    stated = stated or _read_stray_field(outline) or _read_changelog(outline)
    not_accepted = (text for text in stated if classify_status(text) not in ("accepted", "unknown"))
    status = next(not_accepted, None) or next(iter(stated), "")
    status = SUPERSEDED.sub("superseded", status)
    return status[:1].upper() + status[1:]


def _read_status_section(section: Section, outline: Outline) -> str:
    """Read a section's opening status or, if later lines change that, the line that decides."""
    body = range(section.body, min(section.end, section.body + _MAX_SECTION_LINES))
    labelled = [
        text for place in _find_labelled_places("status", outline, body) for text in _read_column(place, outline)
    ]
    paragraphs = _split_paragraphs([outline.lines[at][:_MAX_LINE_CHARACTERS] for at in body], outline)
    if not labelled and not paragraphs:
        return _read_empty_section(section, outline)
    if labelled:
        paragraphs = [*labelled, *filter(SUPERSEDED.search, paragraphs)]
    texts = [_strip_markup(paragraph, outline) for paragraph in paragraphs]
    # A template's advice may stand in a quotation above the status.
    if len(texts) > 1 and paragraphs[0].startswith(">") and not is_status_statement(texts[0]):
        del texts[0]
    texts = [text for text in texts if text and (_says_superseded(text) or not _RELATION.match(text))]
    if not texts:
        return ""
    history = [texts[0], *filter(_may_change_status, texts[1:])]
    whole = ". ".join(text.rstrip(".") for text in history)
    status = classify_status(whole)
    return next((text for text in history if classify_status(text) == status), whole)


def _read_column(place: ValuePlace, outline: Outline) -> list[str]:
    """Read a value or, if it is the first of a table's column with several rows, each row's with its date."""
    roles = outline.read_column_roles(max(place.line - 2, 0))
    rows = list(takewhile(lambda line: "|" in line, outline.lines[place.line : place.line + _MAX_SECTION_LINES]))
    if "status" not in roles or len(rows) < 2:
        return [place.text]
    columns = [roles.index(role) for role in ("status", "date") if role in roles]
    return [
        " ".join(cells[at].strip() for at in columns if at < len(cells)) for cells in (row.split("|") for row in rows)
    ]


def _may_change_status(paragraph: str) -> bool:
    return is_status_statement(paragraph) or _says_superseded(paragraph) or takes_decision_back(paragraph)


def _says_superseded(text: str) -> bool:
    # adr-tools, which long spelt it "Superceded", may leave "Accepted" above such a line.
    return bool(SUPERSEDED.search(text)) and classify_status(text) == "superseded"


def _split_paragraphs(lines: list[str], outline: Outline) -> list[str]:
    """Split a section into paragraphs and items, each on one line. Of checkboxes, only the ticked ones are kept."""
    lines = outline.markup.comments.sub("", "".join(lines)).splitlines()
    boxes = [box for box in map(_CHECKBOX.match, lines) if box]
    if boxes and all(box[1] == " " for box in boxes) and _CHECKBOX.match("".join(lines)):
        return [" | ".join(_CHECKBOX.sub("", line) for line in lines if line.strip())]
    paragraphs: list[str] = []
    is_open = False
    for line in lines:
        box = _CHECKBOX.match(line)
        if not line.strip(" \t>|:-=") or (box and box[1] == " ") or outline.markup.anchor.fullmatch(line):
            is_open = False
        elif _continues_relation(paragraphs, line) or (is_open and not _starts_statement(line)):
            if " " not in paragraphs[-1] and line[:1].isupper():
                paragraphs[-1] += ","  # One word on a line of its own is complete.
            paragraphs[-1] += f" {line.strip().removeprefix('>')}"
        else:
            paragraphs.append(re.sub(r"^[-*+] ", "", _CHECKBOX.sub("", line).strip()))
            is_open = True
    return paragraphs


def _continues_relation(paragraphs: list[str], line: str) -> bool:
    """Whether a line is an item of a list of records, under words such as "Supersedes:"."""
    is_item = bool(re.match(r"\s*[-*+] ", line)) and not is_status_statement(line)
    return is_item and bool(paragraphs) and bool(_RELATION.match(paragraphs[-1]))


def _starts_statement(line: str) -> bool:
    """Whether a line starts something new, and is not the rest of a wrapped sentence."""
    if _NEW_ITEM.match(line):
        return True
    return not line.lstrip()[:1].islower() and bool(_RELATION.match(line) or is_status_statement(line))


def _read_empty_section(section: Section, outline: Outline) -> str:
    """Read a status that is a heading below the section's own, or a template's list that is left in a comment."""
    below = next((each for each in outline.sections if each.start == section.end), None)
    if below and below.level > section.level and not below.name.lower().endswith(" status"):
        return _strip_markup(below.name, outline)
    comment = " ".join(outline.read_section(section)[:_MAX_LINE_CHARACTERS].split())
    if "accepted" in comment.lower():
        return f"{{{comment.strip('<!->. ')}}}"
    return ""


def _read_banners(outline: Outline) -> Iterator[str]:
    """Yield the statuses above the first section that have no label: a badge, a tag in the title or a warning."""
    for tag in _TITLE_TAG.finditer((outline.name or "")[:_MAX_LINE_CHARACTERS]):
        words = tag[1] or tag[2]
        if is_status_statement(words) and (classify_status(words) in RETIRED or words.lower() in ("draft", "wip")):
            yield words
    for line in outline.lines[outline.title_end : min(outline.header.stop, _MAX_SECTION_LINES)]:
        if not line.strip() or line.startswith("Date:"):
            continue
        if badge := _BADGE.search(line):
            yield badge[1]
        elif _SUPERSEDES_THIS.search(line[:_MAX_LINE_CHARACTERS]):
            yield "Superseded"
        elif is_status_statement(line[:_MAX_LINE_CHARACTERS]) and not re.match(r"\W*\w+[ _-]\w+[*_ ]*[:|]", line):
            words = _strip_markup(line, outline).lstrip("> ")
            if _SUPERSEDED_WITH_A_REASON.match(words):
                yield "Superseded"
            elif classify_status(words) in RETIRED and not _NO_STATUS.match(words):
                yield words


def _read_stray_field(outline: Outline) -> list[str]:
    """Read a `Status:` line that stands in one of the main sections, if there is just one and it is no example."""
    found = []
    for section in outline.sections:
        text = outline.read_section(section)
        if "Status" not in text or section.level > outline.sections[0].level or "```" in text:
            continue
        if classify_heading(section.name) not in ("alternatives", "options", "plan", "status"):
            found += _find_labelled_places("status", outline, range(section.body, section.end))
    texts = [_strip_markup(place.text, outline) for place in found]
    if len(texts) == 1 and classify_status(texts[0]) != "unknown":
        return texts
    return []


def _read_changelog(outline: Outline) -> list[str]:
    """Read the history of a changelog whose every item is a status that links to its pull request."""
    section = outline.find_section("changelog")
    if section is None:
        return []
    text = outline.markup.comments.sub("", outline.read_section(section)[:5_000])
    steps = re.findall(r"(?m)^[-*+] \[(\w+) ?\]\(", text)
    if not steps or not all(map(is_status_statement, steps)):
        return []
    return [" → ".join(steps)]


def find_value_places(role: str, outline: Outline) -> list[ValuePlace]:
    """Find where a record gives a value such as its status: in a field, a table's column or a section's first line."""
    places = _find_labelled_places(role, outline, None)
    section = outline.find_section(role)
    if section is None:
        if role == "date" and not places:
            return _find_date_without_colon(outline) or _find_bare_date(outline)
        return places
    body = range(section.body, section.end)
    if labelled := _find_labelled_places(role, outline, body):
        return places + labelled
    first = next((at for at in body if outline.markup.comments.sub("", outline.lines[at]).strip()), None)
    if first is None:
        return places
    line = outline.lines[first]
    text = re.sub(r"^\s*[-*+>] ", "", line).strip()
    if SUPERSEDED.search(text) or not _NO_STATUS.match(line[:_MAX_LINE_CHARACTERS]):
        places.append(ValuePlace(first, line.index(text), text))
    return places


def _find_date_without_colon(outline: Outline) -> list[ValuePlace]:
    labelled = ((at, _DATE_LABEL.fullmatch(outline.lines[at][:_MAX_LINE_CHARACTERS])) for at in outline.header)
    return [ValuePlace(at, found.start(1), found[1]) for at, found in labelled if found and has_date(found[1])]


def _find_bare_date(outline: Outline) -> list[ValuePlace]:
    """Find a date that has no label, on the first line under the title."""
    first = next((at for at in outline.header[outline.title_end :] if outline.lines[at].strip()), None)
    if first is not None and (bare := match_bare_date(outline.lines[first])):
        return [ValuePlace(first, bare.start("date"), bare["date"])]
    return []


def _find_labelled_places(role: str, outline: Outline, lines: range | None) -> list[ValuePlace]:
    """Find the values that a field's name or a column's head labels with a role, by default in the header."""
    places = []
    for at, field in outline.find_fields(lines):
        if classify_heading(field["name"]) == role:
            pattern = _FRONT_VALUE if at < outline.front_matter_end else _VALUE
            value = pattern.match(field["value"])
            places.append(ValuePlace(at, field.start("value"), value[0] if value else ""))
    if lines is None:
        lines = outline.header
    for at in lines:
        if role == "status" and not places:
            places += _find_status_without_colon(outline, at)
        roles = outline.read_column_roles(at)
        if role in roles:
            cells = outline.lines[at + 2].split("|")[: roles.index(role) + 1]
            text = cells[-1].strip()
            places.append(ValuePlace(at + 2, len("|".join(cells).rstrip()) - len(text), text))
    return places


def _find_status_without_colon(outline: Outline, at: int) -> list[ValuePlace]:
    """Find the status after a bold label or an HTML cell, or on the next line in a list table or a definition list."""
    line = outline.lines[at][:_MAX_LINE_CHARACTERS]
    if beside := _BOLD_LABEL.match(line) or _HTML_ROW.search(line):
        return [ValuePlace(at, beside.start(1), beside[1])]
    if at + 1 < len(outline.lines) and _LABEL_ALONE.fullmatch(line):
        below = _VALUE_BELOW.fullmatch(outline.lines[at + 1][:_MAX_LINE_CHARACTERS])
        if below:
            return [ValuePlace(at + 1, below.start(1), below[1])]
    return []


def _strip_markup(text: str, outline: Outline) -> str:
    """Reduce a status to its words. What is struck out is left out, unless nothing else is there."""
    text = text[:_MAX_LINE_CHARACTERS]
    not_struck_out = re.sub(r"~~[^~]*~~|<(del|s|strike)>.*?</\1>", "", text)
    if not_struck_out != text and not re.search(r"[^\W\d_]", not_struck_out):
        return f"Struck out: {outline.markup.extract_text(text).strip('~ ')}"
    not_struck_out = re.sub(r"(?i)!\[[^\]]*\]\([^)]*/badge/(?:adr|status)[-/](\w+)[^)]*\)", r"\1", not_struck_out)
    not_struck_out = re.sub(r"\[ \]\s*$", "☐", not_struck_out)  # An empty box must outlast the removal of brackets.
    return re.sub(r'[\["\]]', "", outline.markup.extract_text(not_struck_out)).strip(" '_-")
