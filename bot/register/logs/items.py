"""Find the decisions that are paragraphs led by bold words, or items of a list."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from bot.register.logs.fields import classify_field, read_fields
from bot.register.logs.labels import Label, cut_to_title, parse_label
from bot.register.logs.log_entry import Group, LogEntry, trim_span

ITEM_MARKER = re.compile(r"[-*+] +|(?P<number>\d{1,6})[.)] +")

_BOLD = re.compile(r"(\*\*|__)(?P<words>.{1,400}?)\1[:：.]?(?: +[-–—])? *")
_ONLY_A_LINK = re.compile(r"[^\[\]]{0,20}\[[^\[\]]*\]\((?:#|[^()\s]*\.(?:md|rst|adoc)\b)")
_MAX_OPENING_LINES = 12


class _Start(NamedTuple):
    """The first paragraph of what may be an entry."""

    line: int
    label: Label
    rest: str
    is_plain: bool = False
    is_field: bool = False
    """Whether it is only "Decision: …", which may as well be a piece of the entry above."""


def find_items(lines: Sequence[str], span: range, group: Group, *, takes_plain: bool) -> list[LogEntry]:
    """Find the items in some lines. With `takes_plain`, a list needs no bold words, ids or dates."""
    starts = [start for at in span if (start := _read_start(lines, at, span))]
    led = _drop_own_fields([start for start in starts if not start.is_plain])
    if any(start.label.is_marked for start in led):
        starts = [start for start in led if start.label.is_marked or start.label.digits]
    elif takes_plain and len(led) * 2 < len(starts) and starts[0].is_plain:
        starts = [start for start in starts if ITEM_MARKER.match(lines[start.line])]
    else:
        starts = [start for start in led if _has_same_marker(lines[start.line], lines[led[0].line])]
    edges = [*(start.line for start in starts), span.stop]
    return [
        _build_item(lines, trim_span(lines, first, end), start, group)
        for start, (first, end) in zip(starts, pairwise(edges), strict=True)
    ]


def _has_same_marker(line: str, other: str) -> bool:
    """Whether both lines start a paragraph, or both an item. A list under a paragraph is a part of it."""
    return bool(ITEM_MARKER.match(line)) == bool(ITEM_MARKER.match(other))


def _drop_own_fields(starts: list[_Start]) -> list[_Start]:
    """Leave out each "Decision: …" that follows a title of its own."""
    kept = starts[:1]
    for before, start in pairwise(starts):
        if not start.is_field or before.is_field or before.rest:
            kept.append(start)
    return kept


def _read_start(lines: Sequence[str], at: int, span: range) -> _Start | None:
    line = lines[at]
    marker = ITEM_MARKER.match(line)
    follows_text = at > span.start and bool(lines[at - 1].strip())
    if not line[:1].strip() or line.startswith(("|", ">")) or (follows_text and not marker):
        return None
    text = _join_paragraph(lines, at, span.stop)
    if marker:
        text = text.partition(" ")[2].strip()
    if _ONLY_A_LINK.match(text):
        return None
    start = _parse_start(at, text)
    if start is None or (start.is_plain and not marker):
        return None
    if marker and marker["number"] and not start.label.digits:
        return start._replace(label=start.label._replace(digits=marker["number"], number=int(marker["number"])))
    return start


def _parse_start(at: int, text: str) -> _Start | None:
    """Read the title of a paragraph. Returns None for one that is a piece of an entry, such as "Why: …"."""
    fields = read_fields([text], range(1))
    if fields and text.startswith(fields[0].opening) and fields[0].role:
        if fields[0].role != "decision" or not fields[0].text:
            return None
        label = Label(cut_to_title(fields[0].text), lead=fields[0].opening, says_decision=True)
        return _Start(at, label, fields[0].text, is_field=True)
    if bold := _BOLD.match(text):
        label = parse_label(bold["words"].rstrip(":："))
        rest = text[bold.end() :]
        if not label.title:
            dated = parse_label(rest)
            if dated.date and not dated.digits:
                rest = rest[len(dated.lead) :]
            label = label._replace(title=cut_to_title(rest), date=label.date or dated.date)
        return _Start(at, label, rest)
    label = parse_label(text)
    rest = text[len(label.lead) :]
    if not label.title or classify_field(label.title):
        return None
    return _Start(at, label._replace(title=cut_to_title(rest)), rest, is_plain=not label.is_marked)


def _join_paragraph(lines: Sequence[str], start: int, end: int) -> str:
    taken = [lines[start].strip()]
    for line in lines[start + 1 : min(end, start + _MAX_OPENING_LINES)]:
        if not line.strip() or ITEM_MARKER.match(line.lstrip()) or read_fields([line], range(1)):
            break
        taken.append(line.strip())
    return " ".join(taken)


def _build_item(lines: Sequence[str], span: range, start: _Start, group: Group) -> LogEntry:
    fields = [field for field in read_fields(lines, span) if field.role or field.line > span.start]
    opening = start.rest or "".join(lines[span.start + 1 : span.stop])
    return LogEntry(form="item", lines=span, label=start.label, fields=fields, opening=opening.strip(), group=group)
