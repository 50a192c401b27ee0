"""Describe a repository's records to a model, in a limited number of characters."""

import re
from collections.abc import Sequence

from bot.register.entry import RecordEntry
from bot.register.register import Register, format_full_name
from bot.wording import clip, format_count

_MAX_WHOLE_RECORDS = 3
_COUNT_LINE_CHARACTERS = 70
_NUMBERED = re.compile(r"(?:\b(?:ADR|record|decision|RFC)[ -]?|\A)(\d{1,9})\b", re.IGNORECASE)
_INHERITED = re.compile(r"\b([\w-]{1,40}):(\d{1,9})\b")


def format_record_line(register: Register, entry: RecordEntry) -> str:
    """Format a record as a list item: its name, status, date and path, with its gist below."""
    facts = ", ".join(filter(None, [register.describe_status(entry), str(entry.date or "")]))
    return f"- {clip(format_full_name(entry), 200)} ({facts}), `{entry.name}`\n  {entry.gist}".rstrip()


def format_record_list(register: Register, entries: Sequence[RecordEntry], room: int) -> str:
    """List as many records as fit in `room` characters. None is cut in the middle, and those left out are counted."""
    lines: list[str] = []
    room -= _COUNT_LINE_CHARACTERS
    for entry in entries:
        line = format_record_line(register, entry)
        room -= len(line) + 1
        if room < 0:
            lines.append(
                f"({format_count(len(entries) - len(lines), 'more record')} not shown. list_decisions searches all.)"
            )
            break
        lines.append(line)
    return "\n".join(lines)


def sort_by_relevance(register: Register, goal: str) -> list[RecordEntry]:
    """List every record: those that bear on the goal first, then the others, newest first."""
    newest_first = reversed(register.entries)
    others = sorted(newest_first, key=lambda entry: entry.is_read_only)
    return _drop_duplicates([*_find_relevant(register, goal), *others])


def _find_relevant(register: Register, goal: str) -> list[RecordEntry]:
    """Find the records that the goal names by number or path or, if it names none, those that share its words."""
    cited: set[tuple[str | None, int]] = {(None, int(number)) for number in _NUMBERED.findall(goal)}
    cited |= {(source, int(number)) for source, number in _INHERITED.findall(goal)}
    named = [entry for entry in register.entries if entry.name in goal or (entry.source, entry.number) in cited]
    return named or register.list_records(goal)


def _drop_duplicates(entries: list[RecordEntry]) -> list[RecordEntry]:
    return list({entry.name: entry for entry in entries}.values())


def format_record_heading(register: Register, entry: RecordEntry) -> str:
    """Format a record's name, status and successors, which its own text may not give."""
    facts = [f"{format_full_name(entry)}, `{entry.name}`. Status: {register.describe_status(entry)}."]
    for relation, paths in (("Superseded by", entry.superseded_by), ("Amended by", entry.amended_by)):
        if paths:
            facts.append(f"{relation}: {', '.join(paths)}.")
    return " ".join(facts)


def describe_records(register: Register, goal: str, room: int) -> str:
    """Describe the records for an agent that works on them: all in brief, and those nearest its goal in full."""
    if not register.entries:
        return "The repository has no decision records."
    text = f"Its decision records:\n{format_record_list(register, sort_by_relevance(register, goal), room // 2)}"
    if whole := _format_best_in_full(register, goal, room):
        text += f"\n\nThese seem to bear most on what is asked:\n{whole}"
    return text


def _format_best_in_full(register: Register, goal: str, room: int) -> str:
    """Format the few records that bear most on a goal, each whole, as far as they fit."""
    shown = []
    for entry in _find_relevant(register, goal)[:_MAX_WHOLE_RECORDS]:
        text = f"<record>\n{format_record_heading(register, entry)}\n\n{register.read_text(entry).strip()}\n</record>"
        if len(text) <= room:
            room -= len(text)
            shown.append(text)
    return "\n".join(shown)
