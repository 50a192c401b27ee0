"""The structure of a record: front matter, title, header fields and sections."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile

from bot.register.markups import find_markup
from bot.register.roles import classify_heading

_LINE = re.compile(r"[^\r\n]*+(?:\r\n|\r|\n)|[^\r\n]+")
_FIELD = re.compile(
    r"(?P<before>[ \t]*+(?:(?:[-*+>]|#{2,}+)[ \t]++|\|[ \t]*+|:)?[*_]{0,2}(?P<name>[^\W\d][\w ()-]{0,24}?)[*_]{0,2}"
    r"[ \t]*+(?:[:：](?:\*\*|__|:)?(?:[ \t]*+\|)?|\|)[ \t]*+)(?P<value>(?:.*[^ \t|])?)(?P<after>[ \t|]*)"
)
_FRONT_FIELD = re.compile(
    r"(?P<before>[ \t]*+(?P<name>\w[\w -]{0,40}?)[ \t]*+[:=][ \t]*+)(?P<value>(?:.*[^ \t])?)(?P<after>[ \t]*)"
)
_HEADER_HEADING = re.compile(r"meta(?:[- ]?data)?$|\W*+(?:status|date)[^\w:]*+:\W*+\w", re.IGNORECASE)
_SECTION_NAME = re.compile(r"status|summary|abstract|motivation|context(?: and problem statement)?", re.IGNORECASE)
_TABLE_RULE = re.compile(r"[ :-]*+\|[ :|-]*+")
_OPENING_COMMENTS = re.compile(r"(?:<!--(?>.*?-->)\s*+)++(?<=[\r\n])", re.DOTALL)
_TITLE_FIELDS = ("title", "name", "feature name")
_HEADER_LINES = 30


@dataclass(frozen=True)
class Section:
    """A heading and its text. The heading starts on line `start`, and the text runs from `body` up to `end`."""

    level: int
    name: str
    start: int
    body: int
    end: int
    style: str = ""


class Outline:
    """A record's lines and headings. `lines` keep their ends, so joining them gives the text back exactly."""

    def __init__(self, text: str, path: str = "") -> None:
        self.markup = find_markup(path)
        self.lines: list[str] = split_lines(text)
        self.front_matter_start = _count_comment_lines(text)
        """The number of the line on which front matter would open. A licence comment may stand above it."""
        self.front_matter_rule = "---"
        if "".join(self.lines[self.front_matter_start : self.front_matter_start + 1]).startswith("+++"):
            self.front_matter_rule = "+++"
        self.front_matter_end = self._find_front_matter_end()
        found = self.markup.find_headings(["\n"] * self.front_matter_end + self.lines[self.front_matter_end :])
        ends = [*(heading.start for heading in found[1:]), len(self.lines)]
        self.headings = [
            Section(heading.level, heading.name, heading.start, heading.body, end, heading.style)
            for heading, end in zip(found, ends, strict=False)
        ]
        """Every heading, the title's too."""
        self.title: Section | None = None
        below_title = self.headings
        if _is_first_heading_title(self.headings):
            self.title = self.headings[0]
            below_title = self.headings[1:]
        # "## Metadata" and "## Status: Accepted" are ways to write the lines under the title.
        self.sections = list(dropwhile(lambda section: _HEADER_HEADING.match(section.name), below_title))
        self.header = range(min(_HEADER_LINES, len(self.lines)))
        """The numbers of the lines above the first section."""
        if self.sections:
            self.header = range(self.sections[0].start)

    def _find_front_matter_end(self) -> int:
        """Find the number of the line after the front matter, which is 0 if there is none."""
        start = self.front_matter_start
        opening = [line.rstrip() for line in self.lines[start : start + 2]]
        if len(opening) < 2 or opening[0] != self.front_matter_rule:
            return 0
        if start and not _FRONT_FIELD.fullmatch(opening[1]):
            return 0  # Below a comment, the line may be a rule across the page.
        for at in range(start + 1, len(self.lines)):
            if self.lines[at].rstrip() == self.front_matter_rule:
                return at + 1
        return 0

    @property
    def title_end(self) -> int:
        """The number of the line after the title or, with no title, after the front matter."""
        if self.title:
            return self.title.body
        return self.front_matter_end

    @property
    def name(self) -> str | None:
        """The title, which some records keep in the front matter or in a field."""
        if self.title:
            return self.title.name
        named = (match["value"].strip("\"'") for _, match in self.find_fields() if is_title_field(match["name"]))
        return next(named, None)

    def find_fields(self, lines: range | None = None) -> list[tuple[int, re.Match[str]]]:
        """Find the `Name: value` lines, by default of the header and front matter, with their line numbers."""
        if lines is None:
            return self._header_fields
        return self._find_fields_in(lines)

    @cached_property
    def _header_fields(self) -> list[tuple[int, re.Match[str]]]:
        return self._find_fields_in(self.header)

    def _find_fields_in(self, lines: range) -> list[tuple[int, re.Match[str]]]:
        found = []
        for at in lines:
            if at < self.front_matter_start < self.front_matter_end:
                continue
            pattern = _FRONT_FIELD if at < self.front_matter_end else _FIELD
            match = pattern.fullmatch(self.lines[at].rstrip("\r\n"))
            if match and not self.read_column_roles(at):
                found.append((at, match))
        return found

    def is_table_head(self, line: int) -> bool:
        return line + 2 < len(self.lines) and bool(_TABLE_RULE.fullmatch(self.lines[line + 1].strip()))

    def read_column_roles(self, line: int) -> list[str | None]:
        """Read the role of each cell, if the line heads a table with a column for each field."""
        if not self.is_table_head(line):
            return []
        roles = [classify_heading(cell) for cell in self.lines[line].split("|")]
        if sum(role is not None for role in roles) < 2:
            return []
        return roles

    def find_section(self, role: str) -> Section | None:
        """Find the first section that has a role, such as `status` or `context`."""
        return self._by_role.get(role)

    @cached_property
    def _by_role(self) -> dict[str | None, Section]:
        by_role = {classify_heading(section.name): section for section in reversed(self.sections)}
        # Deep in a design, "State" or "Status" names a part of the system.
        statuses = [section for section in self.sections if classify_heading(section.name) == "status"]
        if statuses:
            by_role["status"] = min(statuses, key=lambda section: section.level)
        return by_role

    def read_section(self, section: Section) -> str:
        return "".join(self.lines[section.body : section.end]).strip()


def split_lines(text: str) -> list[str]:
    """Split a text into lines that keep their ends."""
    return _LINE.findall(text)


def _count_comment_lines(text: str) -> int:
    """Count the lines of the HTML comments that open a text, with the blank lines after them."""
    if comments := _OPENING_COMMENTS.match(text):
        return len(split_lines(comments[0]))
    return 0


def is_title_field(name: str) -> bool:
    return name.lower() in _TITLE_FIELDS


def _is_first_heading_title(headings: list[Section]) -> bool:
    if not headings:
        return False
    first, *others = headings
    if (
        _SECTION_NAME.fullmatch(first.name)
        or _HEADER_HEADING.match(first.name)
        or classify_heading(first.name) == "status"
    ):
        return False
    return first.level == 1 or (bool(others) and all(first.level < other.level for other in others))
