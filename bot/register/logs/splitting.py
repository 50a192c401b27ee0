"""Split a file into the entries that it holds, and give each an anchor."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from bot.errors import Problem
from bot.register.logs.headings import NAMED_FOR_DECISIONS, build_tree, find_entries_at, find_entries_below
from bot.register.logs.labels import parse_label
from bot.register.logs.log_entry import Group, LogEntry
from bot.register.names import build_anchor
from bot.register.outline import Outline, Section
from bot.register.status_meaning import is_status_statement

_SECTION_OF_DECISIONS = re.compile(rf"{NAMED_FOR_DECISIONS.pattern}|decision$", re.IGNORECASE)
_MAX_ENTRIES = 10_000
_FENCE = re.compile(r"\s*+(?:[-*+] +)?(`{3,}+(?!.*`)|~{3,}+)")
_PLACEHOLDER = re.compile(
    r"\W*+|[\[<{][^\[\]<>{}]*[\]>}]|(?:(?:short|decision|the|brief) )*(?:title|decision)|example\b.{0,3}:.*"
    r"|tbd|none( yet)?\.?|.*\b(?:YYYY|X{3,}|N{3,})\b.*|(?:adr |decision )?(?:log )?template\b.{0,10}",
    re.IGNORECASE,
)


class LogFile:
    """A file that may hold many decisions. Its `lines` are blank where the file has code or comments."""

    def __init__(self, text: str, path: str) -> None:
        self._path = path
        self.outline = Outline(text, path)
        self.lines = _blank_code_and_comments(self.outline.lines)
        self.root = build_tree(self.outline.headings, self.outline.front_matter_end, len(self.lines))

    def find_entries(self) -> list[LogEntry]:
        """Find the entries of a file that is a log from top to bottom."""
        top = self.root
        if len(top.children) == 1 and _is_title(top.children[0].section):
            top = top.children[0]
        entries = find_entries_below(self.lines, top, Group())
        if not entries:
            entries = find_entries_below(self.lines, top, Group(is_named_for_decisions=True))
        return self._name_entries(_drop_the_unlike(entries))

    def find_entries_in_sections(self) -> list[LogEntry]:
        """Find the entries of a document that has sections such as "Decisions" among its others."""
        entries = []
        waiting = list(reversed(self.root.children))
        while waiting:
            node = waiting.pop()
            label = parse_label(node.section.name)
            if label.says_decision:
                entries += find_entries_at(self.lines, node, Group())
            elif node.section.level > 1 and _SECTION_OF_DECISIONS.search(label.title):
                entries += _drop_the_unlike(find_entries_below(self.lines, node, Group(is_named_for_decisions=True)))
            else:
                waiting += reversed(node.children)
        return self._name_entries(entries)

    def _name_entries(self, entries: Sequence[LogEntry]) -> list[LogEntry]:
        """Give each entry an anchor. One that repeats gets `-1`, `-2` and so on, as on a git host."""
        if len(entries) > _MAX_ENTRIES:
            raise Problem(f"`{self._path}` has {len(entries):,} decisions. The most that can be read is 10,000.")
        uses: Counter[str] = Counter()
        named = []
        for entry in entries:
            anchor = first_choice = build_anchor(self.outline.markup.extract_text(_choose_words(entry))) or "decision"
            while uses[anchor]:
                anchor = f"{first_choice}-{uses[first_choice]}"
                uses[first_choice] += 1
            uses[anchor] += 1
            named.append(replace(entry, anchor=anchor))
        return named


def _is_title(heading: Section) -> bool:
    """Whether the one heading at the top names the file. In a new log, it may be the first entry."""
    return heading.level == 1 and not parse_label(heading.name).digits


def _choose_words(entry: LogEntry) -> str:
    if entry.heading:
        return re.sub(r"<[^<>]*>|\{#[\w-]+\}", "", entry.heading.name[:500])
    return f"{entry.label.prefix}{entry.label.digits} {entry.label.title}"


def _drop_the_unlike(entries: list[LogEntry]) -> list[LogEntry]:
    """Leave out placeholders and, where most headings are plainly entries, what only introduces or lists them."""
    entries = [entry for entry in entries if not _is_placeholder(entry)]
    headings = [entry for entry in entries if entry.form == "heading"]
    sure = [entry for entry in headings if is_surely_an_entry(entry)]
    others = [entry for entry in entries if entry.form != "heading"]
    has_ids = any(entry.label.prefix for entry in sure)
    if has_ids or len(sure) * 2 > len(headings):
        headings = [
            entry for entry in headings if is_surely_an_entry(entry) or _stands_among(entry, sure, has_ids=has_ids)
        ]
    elif not sure and sum(map(is_surely_an_entry, others)) > len(headings):
        headings = []
    if headings:
        others = _drop_listed(others, headings)
        # Bold words above plain headings introduce the log. Beside sure ones, they are notes wherever they stand.
        others = [
            entry
            for entry in others
            if is_surely_an_entry(entry)
            or entry.group.is_named_for_decisions
            or (not sure and entry.lines.start > headings[0].lines.start)
        ]
    return sorted(headings + others, key=lambda entry: entry.lines.start)


def _drop_listed(others: list[LogEntry], headings: list[LogEntry]) -> list[LogEntry]:
    """Leave out the rows and items that only list an entry which has a heading of its own."""
    ids = {(entry.label.prefix, entry.label.number) for entry in headings if entry.label.digits}
    numbers = {entry.label.number for entry in headings}
    titles = {entry.label.title.lower() for entry in headings}
    return [
        entry
        for entry in others
        if (entry.label.prefix, entry.label.number) not in ids
        and not (entry.form == "row" and entry.label.digits and entry.label.number in numbers)
        and entry.label.title.lower() not in titles
    ]


def _stands_among(entry: LogEntry, sure: list[LogEntry], *, has_ids: bool) -> bool:
    """Whether a plain heading has its place among the entries: under a status or a date, or between two of them."""
    if entry.group.status or entry.group.date:
        return True
    return not has_ids and sure[0].lines.start < entry.lines.start < sure[-1].lines.start


def is_surely_an_entry(entry: LogEntry) -> bool:
    """Whether it has a number, a date, a labelled piece or a row, which a heading of any other page lacks."""
    has_fields = any(field.role in ("reason", "status", "date") for field in entry.fields)
    return entry.is_marked or has_fields or bool(entry.label.digits) or entry.form == "row"


def _is_placeholder(entry: LogEntry) -> bool:
    """Whether an entry is a template's, or explains a status as in "**Accepted**: in force"."""
    title = entry.label.title.strip("*_` ")
    return bool(_PLACEHOLDER.fullmatch(title)) or (" " not in title and is_status_statement(title))


def _blank_code_and_comments(lines: Sequence[str]) -> list[str]:
    visible = []
    closing = ""
    for line in lines:
        fence = _FENCE.match(line)
        is_hidden = bool(closing)
        if closing:
            if (closing == "-->" and closing in line) or (fence and fence[1].startswith(closing)):
                closing = ""
        elif fence:
            is_hidden = True
            closing = fence[1]
        elif line.lstrip().startswith("<!--"):
            is_hidden = True
            if "-->" not in line:
                closing = "-->"
        visible.append("\n" if is_hidden else line.replace("\xa0", " "))
    return visible
