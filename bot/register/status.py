"""Read a record's status, wherever its layout keeps it."""

import re
from typing import Literal, NamedTuple

from bot.register.outline import Outline
from bot.register.roles import classify_heading

Status = Literal["proposed", "accepted", "rejected", "deprecated", "superseded", "unknown"]

_WORDS: dict[Status, str] = {
    "proposed": r"propos\w+|draft|pending|provisional|review|on hold|wip|in progress|open|discuss\w*|deferred|postponed"
    r"|vorgeschlagen|entwurf|brouillon|propuest[oa]|borrador|предложено|черновик|提案\w*|提议|草案",
    "accepted": r"accept(?:ed|ée?)?|approved?|implemented|implementable|adopt(?:ed|ée?)|final|done|active|agreed"
    r"|decided|merged|completed?|akzeptiert|angenommen|entschieden|aceptad[oa]|aprobad[oa]|aceit[oa]|aprovad[oa]|accettat[oa]"
    r"|принято?|承認\w*|採用|已?接受|已?采纳",
    "rejected": r"rejected|declined|withdrawn|abandoned|cancell?ed|abgelehnt|verworfen|rejetée?|rechazad[oa]"
    r"|rejeitad[oa]|отклонено|却下|已?拒绝",
    "deprecated": r"deprecated|obsoleted?|retired|outdated|archived|reverted|veraltet|obsolète|dépréciée?|obsolet[oa]"
    r"|устарело|廃止|非推奨|已?弃用",
    "superseded": r"super[sc]e+ded|replaced|ersetzt|abgelöst|remplacée?|reemplazad[oa]|substituíd[oa]|заменено",
}
_WORD = re.compile(
    r"\b(?P<hedge>not (?:yet )?|partial(?:ly)? |partly |in part |to be )?(?:"
    + "|".join(f"(?P<{status}>{words})" for status, words in _WORDS.items())
    + r")\b(?P<in_part> in part)?",
    re.IGNORECASE,
)
# Templates leave "Superseded by: none" in records that are in force.
SUPERSEDED = re.compile(r"super[sc]eded(?![ _-]by(?:\W*+(?:none|null|n/?a)|[*_]*+:)\W*+$)", re.IGNORECASE)
_NO_STATUS = re.compile(r"\W*(?:super[sc]ede|amend|clarifie|relate|see\b)|\s*(?:<!--|\||!!!|:::|\.\. )", re.IGNORECASE)
_VALUE = re.compile(r".*?(?=(?<!\s)\s*+(?:<!--|<br|(?<=\s)[|·•]\s|\\$|$))")
_FRONT_VALUE = re.compile(r""""(?:\\.|[^"\\])*+"|'(?:''|[^'])*+'|.*?(?=(?<!\s)\s++#|$)""")
_DATED = re.compile(r"\d{4}-\d\d-\d\d")
_MAX_LINE_CHARACTERS = 500


class ValuePlace(NamedTuple):
    """Where a record states something."""

    line: int
    column: int
    text: str


def read_status_text(outline: Outline) -> str:
    """Read the record's own words for its status, without markup. Empty if it states none."""
    stated = [place.text for place in find_value_places("status", outline)]
    if section := outline.find_section("status"):
        lines = [line[:_MAX_LINE_CHARACTERS] for line in outline.read_section(section).splitlines()]
        history = [line for line in lines if _DATED.search(line) and _WORD.search(line) and "|" not in line]
        if len(history) > 1 and not _NO_STATUS.match(history[-1]):
            stated.insert(0, max(reversed(history), key=lambda line: _DATED.findall(line)[0]))
        # adr-tools, which long spelt it "Superceded", may leave "Accepted" above that line.
        stated += filter(SUPERSEDED.search, lines)
    cleaned = [_strip_markup(line, outline) for line in stated]
    superseded = (text for text in cleaned if SUPERSEDED.search(text) and classify_status(text) == "superseded")
    status = next(superseded, None) or next(filter(None, cleaned), "")
    status = SUPERSEDED.sub("superseded", status)
    return status[:1].upper() + status[1:]


def classify_status(words: str) -> Status:
    """Find which of the six statuses a record's own words mean."""
    found: list[Status] = []
    for word in _WORD.finditer(words):
        status = next(status for status in _WORDS if word[status])
        hedge = (word["hedge"] or word["in_part"] or "").lower()
        if hedge.startswith(("not", "to be")) or (hedge and status != "accepted"):
            continue
        found.append(status)
    if len(set(found)) > 2 and re.search(r"[|/,]", words) and not re.search(r"\d{4}-", words):
        return "unknown"  # The template's list of choices was left in.
    if "superseded" in found:
        return "superseded"
    if not found:
        return "unknown"
    return found[0]


def find_value_places(role: str, outline: Outline) -> list[ValuePlace]:
    """Find where a record gives a value such as its status: in a field, a table's column or a section's first line."""
    places = _find_labelled_places(role, outline, None)
    section = outline.find_section(role)
    if section is None:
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
        roles = outline.read_column_roles(at)
        if role in roles:
            cells = outline.lines[at + 2].split("|")[: roles.index(role) + 1]
            text = cells[-1].strip()
            places.append(ValuePlace(at + 2, len("|".join(cells).rstrip()) - len(text), text))
    return places


def _strip_markup(text: str, outline: Outline) -> str:
    not_struck_out = re.sub(r"~~[^~]*~~", "", text[:_MAX_LINE_CHARACTERS])
    return re.sub(r'[\["\]]', "", outline.markup.extract_text(not_struck_out)).strip(" '_-")
