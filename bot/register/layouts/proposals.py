"""Numbered enhancement proposals whose facts stand at the top: PEPs, OEPs and the processes that took after them."""

import re

from bot.register.entry import read_gist, read_status_folder
from bot.register.found_record import FoundRecord
from bot.register.layouts.layout import RecordLayout
from bot.register.outline import Outline
from bot.register.roles import classify_heading
from bot.register.status import read_status_text
from bot.register.titles import strip_title

_SERIES = r"(?!(?:step|tip|ship|trip|clip|skip|deep|prep|sleep|zip|rep)s?[-_/\d])[a-z]{1,4}[ei]p"
_SURE_SERIES = re.compile(r"(?:^|/)[pko]ep-?\d[^/]*$", re.IGNORECASE)
_NUMBER = re.compile(r"(?:^|/)(?:[a-z]{3,6}[-_]?)?(\d{1,6})(?!\d)[^/]*(?:/(?:README|index)\.\w+)?$", re.IGNORECASE)
# "Status: Final", ":Status: Final", a row of a grid, and a row of a list-table.
_FIELD = re.compile(
    r"^(?:[ \t]{0,4}:?(?=\w)|\|[ \t]*+|[ \t]*+\* -[ \t]++)(?P<name>[A-Za-z][A-Za-z -]{1,20}?)"
    r"(?::[ \t]*+|[ \t]*+\|[ \t]*+|[ \t\r]*+\n[ \t]++-[ \t]++)"
    r"(?P<value>[^|\r\n]*+(?:\r?\n[ \t]++(?![-*:]|\w+:)\S.*+)*+)",
    re.MULTILINE,
)
_HTML_FIELD = re.compile(r"<tr>\s*+<t[dh]>\s*+(?P<name>[A-Za-z]{2,20}+)\s*+</t[dh]>\s*+<td>(?P<value>[^<>]*+)")
_RELATIONS = ("supersedes", "superseded by")
_HEADER_LINES = 80


def _read_proposal(path: str, text: str, _: str) -> list[FoundRecord]:
    outline = Outline(text, path.replace(".txt", ".rst"))
    stated = _read_header(outline)
    if "status" not in stated:
        stated["status"] = read_status_text(outline) or read_status_folder(path)
    digits = _NUMBER.search(path)
    if digits is None or not (stated["status"] or _SURE_SERIES.search(path)):
        return []
    number = int(digits[1])
    title = stated.pop("title", "").strip("\"'") or strip_title(outline.name or "", number)
    fields = []
    for name, value in stated.items():
        if classify_heading(name) in _RELATIONS:
            value = ", ".join(dict.fromkeys(re.findall(r"(?<![\d.])0*(\d{1,6})(?!\d)", value)))
        elif name == "creation-date":
            name = "date"
        fields.append((name, re.sub(r" ?<[^<>]*>", "", value)))
    # "Created" is the proposal's date, even where "Last updated" stands first.
    fields.sort(key=lambda field: field[0] != "created")
    return [FoundRecord(title=title, number=number, fields=fields, decision=read_gist(outline))]


def _read_header(outline: Outline) -> dict[str, str]:
    """Read the fields above the first section, by their names in lower case."""
    stated: dict[str, str] = {}
    end = min(max(outline.header.stop, outline.front_matter_end), _HEADER_LINES)
    header = "".join(line[:500] for line in outline.lines[:end])
    for field in [*_FIELD.finditer(header), *_HTML_FIELD.finditer(header)]:
        if value := " ".join(field["value"].split()):
            stated.setdefault(field["name"].lower(), value)
    return stated


PROPOSALS = RecordLayout(
    paths=re.compile(
        rf"(?:^|/)(?:(?P<folder>{_SERIES}s)/(?:[^/]+/)?(?:{_SERIES}[-_]?)?|{_SERIES}[-_]?(?=\d{{3}}))"
        r"(?!0+[-_.]|\d+-template)\d{1,6}(?:[-_][^/]*)?(?:/README|/index)?\.(?:md|rst|txt|adoc)$",
        re.IGNORECASE,
    ),
    read=_read_proposal,
    needs_status=True,
)
