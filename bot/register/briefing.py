"""The register as a model is given it."""

import re
from collections.abc import Sequence

from bot.register.entry import RecordEntry
from bot.register.register import Register, full_name
from bot.wording import clip, count

_MOST_WHOLE = 3
_ROOM_FOR_THE_COUNT = 70
_NUMBERED = re.compile(r"(?:\b(?:ADR|record|decision|RFC)[ -]?|\A)(\d{1,9})\b", re.IGNORECASE)


def line_for(register: Register, entry: RecordEntry) -> str:
    facts = ", ".join(filter(None, [register.standing(entry), str(entry.date or "")]))
    return f"- {clip(full_name(entry), 200)} ({facts}), `{entry.path}`\n  {entry.gist}".rstrip()


def listing(register: Register, entries: Sequence[RecordEntry], room: int) -> str:
    """As many records as fit, in the order given. None is cut in the middle, and those left out are counted."""
    lines: list[str] = []
    room -= _ROOM_FOR_THE_COUNT
    for entry in entries:
        line = line_for(register, entry)
        room -= len(line) + 1
        if room < 0:
            lines.append(f"({count(len(entries) - len(lines), 'more record')} not shown. list_decisions searches all.)")
            break
        lines.append(line)
    return "\n".join(lines)


def most_relevant(register: Register, goal: str) -> list[RecordEntry]:
    """Every record: those that bear on the goal first, then the others, newest first."""
    return _each_once([*_bearing_on(register, goal), *reversed(register.entries)])


def _bearing_on(register: Register, goal: str) -> list[RecordEntry]:
    """The records that the goal names by number or path. If it names none, the records that share its words."""
    numbers = {int(number) for number in _NUMBERED.findall(goal)}
    named = [entry for entry in register.entries if entry.path in goal or entry.number in numbers]
    return named or register.listed(goal)


def _each_once(entries: list[RecordEntry]) -> list[RecordEntry]:
    return list({entry.path: entry for entry in entries}.values())


def heading_for(register: Register, entry: RecordEntry) -> str:
    """What the register knows of a record, which its own text may not say."""
    facts = [f"{full_name(entry)}, `{entry.path}`. It is {register.standing(entry)}."]
    for relation, paths in (("Superseded by", entry.superseded_by), ("Amended by", entry.amended_by)):
        if paths:
            facts.append(f"{relation}: {', '.join(paths)}.")
    return " ".join(facts)


def records_for(register: Register, goal: str, room: int) -> str:
    """For an agent whose work is the records: all in brief, and those that bear most on its goal in full."""
    if not register.entries:
        return "The repository has no decision records."
    text = f"Its decision records:\n{listing(register, most_relevant(register, goal), room // 2)}"
    if whole := _best_in_full(register, goal, room):
        text += f"\n\nThese seem to bear most on what is asked:\n{whole}"
    return text


def _best_in_full(register: Register, goal: str, room: int) -> str:
    """The few records that bear most on a goal, each whole, as far as they fit."""
    shown = []
    for entry in _bearing_on(register, goal)[:_MOST_WHOLE]:
        text = f"<record>\n{heading_for(register, entry)}\n\n{register.text(entry).strip()}\n</record>"
        if len(text) <= room:
            room -= len(text)
            shown.append(text)
    return "\n".join(shown)
