"""Walk a file's headings, and tell those that are decisions from those that group them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from bot.register.logs.fields import Field, classify_field, read_fields
from bot.register.logs.items import find_items
from bot.register.logs.labels import Label, cut_to_title, parse_label
from bot.register.logs.log_entry import Group, LogEntry, trim_span
from bot.register.logs.rows import find_rows
from bot.register.outline import Section

NAMED_FOR_DECISIONS = re.compile(
    r"\b(?:d[eé]cisions|decision (?:log|records?|register)|adrs|choices|entscheidungen|decisiones|decisões|решения)\b"
    r"|决策|決策|決定|결정|^(?:log|entries)$",
    re.IGNORECASE,
)
_ASIDE = re.compile(
    r"(?:(?:adr|decision|entry|record|log|status|quick) )*(?:templates?|format|index|legend|values|key|summary)"
    r"|(?:template|format) (?:for|of) .*|how (?:to|we) (?:use|add|read|write|record|update|make)\b.*"
    r"|(?:adding|writing|recording) .{0,12}(?:decisions?|entr\w+|adrs?)|(?:table of )?contents|toc|overview"
    r"|introduction|purpose|about(?: this \w+)?|usage|conventions|rules|guidelines|instructions|see also"
    r"|conclusions?|appendix.*|glossary|licen[sc]e|todo|next steps|related \w+"
    r"|open questions|statuses|(?:revision|change) (?:notes|history|log)|schema|summary of .*|.* decisions? summary"
    r"|known (?:gaps|issues|limitations)|limitations|lessons learn\w+|future \w+|目[录錄次]|목차|inhalt|índice",
    re.IGNORECASE,
)
_STATUS_GROUP = re.compile(
    r"(?:(?P<Proposed>deferred|open|pending|proposed|postponed|future|undecided|parked|unresolved)"
    r"|(?P<Rejected>rejected|declined)|(?P<Superseded>superseded|replaced)|(?P<Deprecated>deprecated|retired|reversed)"
    r"|(?P<Accepted>accepted|active|approved))"
    r"(?:(?: [/&]| and| or) \w+)?(?:(?: \w+)? (?:decisions?|adrs?|ideas|proposals|items|entries))?(?: \(.*\))?",
    re.IGNORECASE,
)
_SIGNS_OF_AN_ENTRY = ("decision", "reason", "status", "context", "alternatives", "consequences")
_MAX_INTRODUCTION_WORDS = 40


@dataclass
class Node:
    """A heading, with the headings below it. It ends where the last of those does."""

    section: Section
    end: int
    children: list["Node"] = field(default_factory=list)


def build_tree(headings: Sequence[Section], start: int, end: int) -> Node:
    """Nest a file's headings under a root that has no name."""
    first = next((heading.start for heading in headings), end)
    root = Node(Section(0, "", start, start, first), end)
    above = [root]
    for heading in headings:
        while above[-1].section.level >= heading.level:
            above.pop().end = heading.start
        node = Node(heading, end)
        above[-1].children.append(node)
        above.append(node)
    return root


def find_entries_below(lines: Sequence[str], node: Node, group: Group) -> list[LogEntry]:
    """Find the entries under a heading that is known to be no entry itself."""
    return [*_find_in_own_text(lines, node, group), *_find_in_children(lines, node, group)]


def _find_in_own_text(lines: Sequence[str], node: Node, group: Group) -> list[LogEntry]:
    span = range(node.section.body, node.section.end)
    takes_plain = group.is_named_for_decisions or group.dated_heading is node.section
    return list(find_rows(lines, span, group)) or find_items(lines, span, group, takes_plain=takes_plain)


def _find_in_children(lines: Sequence[str], node: Node, group: Group) -> list[LogEntry]:
    return [entry for child in node.children for entry in find_entries_at(lines, child, group)]


def find_entries_at(lines: Sequence[str], node: Node, outer: Group) -> list[LogEntry]:
    """Find the entry that a heading is, or else the entries below it."""
    label = parse_label(node.section.name)
    words = re.sub(r"^\W+|[*_:]", "", label.title)
    fields = _read_own_fields(lines, node)
    group = _enter_group(outer, node.section, label, words)
    is_piece = classify_field(words) and not group.is_named_for_decisions
    is_aside = not label.is_marked and (_ASIDE.fullmatch(words) or is_piece)
    if is_aside and group.status == outer.status and not (label.digits and fields):
        return []
    own = _find_in_own_text(lines, node, group)
    below = _find_in_children(lines, node, group)
    is_group_name = group.is_named_for_decisions or group.status != outer.status
    if is_group_name and not label.is_marked and not (label.digits and _has_signs_of_an_entry(fields)):
        return own + below
    entry = _build_entry(lines, node, label, fields, outer)
    if _groups_entries(entry, label, own, below):
        return own + below
    return [entry]


def _enter_group(outer: Group, section: Section, label: Label, words: str) -> Group:
    """Add what a heading says of the entries below it, should it turn out to group some."""
    group = outer._replace(is_named_for_decisions=bool(NAMED_FOR_DECISIONS.search(words)))
    if status := _STATUS_GROUP.fullmatch(words):
        group = group._replace(status=status.lastgroup or "", is_named_for_decisions=True)
    if label.date:
        group = group._replace(date=label.date, dated_heading=section)
    return group


def _groups_entries(entry: LogEntry, label: Label, own: list[LogEntry], below: list[LogEntry]) -> bool:
    """Whether a heading only groups the entries in its `own` text and under the headings `below` it."""
    if label.prefix:
        return any(each.label.prefix == label.prefix for each in below)
    if label.date and label.title:
        has_own_ids = any(each.label.prefix.strip("#") and not each.label.says_decision for each in own)
        return has_own_ids or (not entry.opening and not entry.fields and any(each.is_marked for each in below))
    decisions = [each for each in entry.fields if each.role == "decision"]
    if len(decisions) == 1:
        return False
    if any(each.is_marked for each in [*own, *below]):
        return True
    first_field = min((each.line for each in entry.fields if each.role), default=entry.lines.stop)
    leading = [each for each in own if each.lines.start < first_field]
    if leading and (not label.title or leading[0].form == "row" or _are_statements(own, label)):
        return True
    if _has_signs_of_an_entry(entry.fields) or label.is_marked:
        return not entry.label.title
    if below:
        return len(entry.opening.split()) <= _MAX_INTRODUCTION_WORDS
    return not entry.opening and not entry.fields


def _are_statements(items: list[LogEntry], label: Label) -> bool:
    """Whether the bold items under a heading without a number are decisions, and not the details of one."""
    statements = [item for item in items if item.label.title.endswith(".") and len(item.label.title.split()) > 2]
    return not label.digits and len(statements) > 1 and len(statements) * 2 > len(items)


def _has_signs_of_an_entry(fields: Sequence[Field]) -> bool:
    return any(each.role in _SIGNS_OF_AN_ENTRY for each in fields)


def _read_own_fields(lines: Sequence[str], node: Node) -> list[Field]:
    """Read the labels in a heading's own text, and the sub-headings that name a piece of an entry."""
    fields = read_fields(lines, range(node.section.body, node.section.end))
    has_pieces = any(classify_field(child.section.name) for child in node.children)
    for child in node.children:
        name, _, stated = child.section.name.partition(": ")
        role = classify_field(name)
        if role is None or (stated and not has_pieces):
            continue
        body = range(child.section.body, child.end)
        first = next((at for at in body if lines[at].strip()), child.section.start)
        text = "".join(lines[body.start : body.stop]).strip()
        if stated:
            column = max(lines[child.section.start].find(stated), 0)
            fields.append(Field(name, role, f"{stated}\n\n{text}", child.section.start, column, stated))
        elif text:
            fields.append(Field(name, role, text, first, 0, lines[first].rstrip()))
    return fields


def _build_entry(lines: Sequence[str], node: Node, label: Label, fields: list[Field], group: Group) -> LogEntry:
    section = node.section
    first_label = min((each.line for each in fields if each.opening), default=section.end)
    opening = "".join(lines[section.body : first_label]).strip()
    if not label.title:
        decided = next((each.text for each in fields if each.role == "decision"), opening)
        label = label._replace(title=cut_to_title(decided.partition("\n\n")[0]))
    span = trim_span(lines, section.start, node.end)
    return LogEntry(
        form="heading", lines=span, label=label, fields=fields, opening=opening, group=group, heading=section
    )
