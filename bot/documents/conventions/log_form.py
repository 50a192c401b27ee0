"""Learn how a one-file log writes an entry, and where the next one goes."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import pairwise

from bot.documents.conventions.layout import HeaderField, Heading, Layout
from bot.documents.conventions.learning import find_commonest
from bot.documents.conventions.status_signs import learn_status_signs, remove_signs
from bot.register.dates import find_date
from bot.register.layouts.one_file_log import find_log_entries
from bot.register.logs.fields import HEADER_ROLES, Field
from bot.register.logs.labels import parse_label
from bot.register.logs.log_entry import LogEntry
from bot.register.logs.splitting import LogFile
from bot.register.names import build_anchor, parse_anchor_number, split_record_name
from bot.register.status_meaning import classify_status

_NEWEST_FIRST = re.compile(r"(?:newest|latest|most recent)\b.{0,20}\b(?:first|top)|reverse.chron", re.IGNORECASE)
_ENTRY_MARKER = re.compile(r"[#=]+ +|[-*+] +|(?=\*\*|\d+\. +\*\*)")
_SAMPLED_ENTRIES = 10
_ADDED_SECTIONS = {"alternatives": "Alternatives", "consequences": "Consequences"}


@dataclass(frozen=True)
class LogForm:
    """A log, and the entries that a new one takes after."""

    path: str
    log: LogFile
    entries: list[LogEntry]
    peers: list[LogEntry]
    """The entries in the log's usual form, oldest first. The new one follows them."""
    is_newest_first: bool

    @property
    def newest(self) -> LogEntry:
        return self.peers[-1]

    @property
    def typical(self) -> LogEntry:
        """The newest entry that has the labels which most of the recent ones have."""
        recent = self.peers[: -_SAMPLED_ENTRIES - 1 : -1]
        usual = find_commonest(map(_list_roles, recent), ())
        return next(entry for entry in recent if _list_roles(entry) == usual)

    def list_fields(self) -> list[Field]:
        """List the labelled pieces, or the cells, that a new entry has."""
        if self.newest.form == "row":
            return list(self.newest.fields)
        uses = Counter(field.name for entry in self.peers for field in entry.fields)
        fields = {field.name: field for field in reversed(self.typical.fields)}
        usual = [field for field in fields.values() if uses[field.name] * 2 > len(self.peers)]
        return sorted((field for field in usual if field.role or len(self.peers) > 1), key=_get_place)

    def find_next_number(self, taken: Collection[str]) -> int | None:
        """Find the number after the log's highest, and after those of the entries named in `taken`."""
        if self.newest.label.number is None:
            return None
        prefix = self.newest.label.prefix
        numbers = [entry.label.number for entry in self.entries if entry.label.prefix == prefix]
        has_same_prefix = re.compile(rf"(?:[\d-]{{11,}})?{re.escape(build_anchor(prefix))}-?\d")
        for path, anchor in map(split_record_name, taken):
            if path == self.path and anchor and has_same_prefix.match(anchor):
                numbers.append(parse_anchor_number(anchor))
        return max(number or 0 for number in numbers) + 1

    def find_gap(self) -> str:
        """Find what stands between two entries, such as a blank line or a rule."""
        lines = self.log.outline.lines
        in_order = sorted(self.peers, key=lambda entry: entry.lines.start)
        gaps = ("".join(lines[one.lines.stop : other.lines.start]) for one, other in pairwise(in_order))
        is_tight = self.newest.form == "row" or lines[self.newest.lines.start].startswith(("- ", "* ", "+ "))
        plain = (gap.replace("\r", "") for gap in gaps if not re.search(r"\w", gap))
        return find_commonest(plain, "" if is_tight else "\n")

    def build_layout(self) -> Layout:
        """Describe an entry as a record's layout, so that its sections are filled as any record's are."""
        fields = self.list_fields()
        header = [HeaderField(before="", role=each.role) for each in fields if each.role in HEADER_ROLES]
        if self.newest.form != "heading":
            header.append(HeaderField(before="", role="revisit"))
        statuses = [each.value.strip("*_ .") for entry in self.peers for each in entry.fields if each.role == "status"]
        signs = learn_status_signs(statuses, [], [])
        statuses = [remove_signs(status) for status in statuses]
        words = {classify_status(word): word for word in statuses if word.isalpha()}
        return Layout(
            front_rule="---",
            front_matter=[],
            fields=header,
            headings=self._build_headings(fields),
            status_words={"accepted": words["accepted"]} if "accepted" in words else {},
            status_signs=signs,
            lower_case_status=find_commonest((word.islower() for word in statuses), default=False),
            date_format=self._find_date_format(),
        )

    def _build_headings(self, fields: list[Field]) -> list[Heading]:
        level = 2
        if self.newest.heading:
            level = self.newest.heading.level + any(not field.opening for field in fields)
        headings: list[Heading] = []
        for field in fields:
            if field.role in (*HEADER_ROLES, "id", "title"):
                continue
            role = field.role
            if role == "reason" and not any(each.role == "context" for each in fields):
                role = "context"
            if role in ("reason", "other") or any(heading.role == role for heading in headings):
                role = None
            headings.append(Heading(level=level, text=field.name, role=role))
        roles = {heading.role for heading in headings}
        if "options" in roles:
            roles.add("alternatives")
        added = [(role, name) for role, name in _ADDED_SECTIONS.items() if role not in roles]
        return headings + [Heading(level=level, text=name, role=role, is_optional=True) for role, name in added]

    def _find_date_format(self) -> str:
        written = _get_date_text(self.newest)
        if re.fullmatch(r"\d{4}-\d\d", written):
            return "%Y-%m"
        if found := find_date(written, "day first"):
            return found.format
        return "%Y-%m-%d"


def learn_log_form(path: str, text: str) -> LogForm | None:
    """Learn the form of the log at `path`. Returns None if the file has no entry."""
    log = LogFile(text, path)
    entries = find_log_entries(log, path)
    # A new decision does not belong under a heading such as "Deferred".
    current = [entry for entry in entries if entry.group.status in ("", "Accepted")] or entries
    if not current:
        return None
    usual = find_commonest(map(_classify_entry, current), _classify_entry(current[0]))
    peers = [entry for entry in current if _classify_entry(entry) == usual]
    first = _build_age_key(peers[0])
    last = _build_age_key(peers[-1])
    introduction = "".join(log.lines[: entries[0].lines.start])
    is_newest_first = first > last or (first == last and bool(_NEWEST_FIRST.search(introduction)))
    if is_newest_first:
        peers.reverse()
    return LogForm(path, log, entries, peers, is_newest_first)


def name_claimed_entries(path: str, lines: Iterable[str]) -> set[str]:
    """Name, as `path#id`, each entry that some lines of a change to a log begin."""
    openings = []
    for line in lines:
        if line.startswith("|"):
            openings += [f"{cell.strip()}: " for cell in line.split("|")[1:3]]
        elif marker := _ENTRY_MARKER.match(line):
            openings.append(line[marker.end() :])
    labels = [label for label in map(parse_label, openings) if label.number is not None]
    return {f"{path}#{build_anchor(label.prefix + label.digits)}" for label in labels}


def _classify_entry(entry: LogEntry) -> tuple[str, str, bool]:
    return entry.form, entry.label.prefix, entry.label.number is not None


def _build_age_key(entry: LogEntry) -> tuple[int, str]:
    found = find_date(_get_date_text(entry), "day first")
    return entry.label.number or 0, found.day.isoformat() if found else ""


def _get_date_text(entry: LogEntry) -> str:
    field = entry.find_field("date")
    return entry.label.date or entry.group.date or (field.value if field else "")


def _list_roles(entry: LogEntry) -> tuple[str, ...]:
    return tuple(field.role for field in entry.fields if field.role)


def _get_place(field: Field) -> tuple[int, int]:
    return field.line, field.column
