"""One fault of a register, and where it stands."""

import re
from typing import Literal, NamedTuple

from bot.register.entry import RecordEntry
from bot.register.outline import split_lines
from bot.register.register import Register

FaultKind = Literal["number", "link", "path", "succession", "index", "status"]


class Finding(NamedTuple):
    path: str
    line: int
    """Counted from 1."""
    kind: FaultKind
    message: str
    """What is wrong, and then what to do."""


def get_first_line(entry: RecordEntry) -> int:
    """Get the line of its file on which a record starts."""
    if entry.lines is None:
        return 1
    return entry.lines.start + 1


def find_line(entry: RecordEntry, register: Register, *patterns: str) -> int:
    """Find the line of a record that has the first pattern or else a later one. By default it is its first."""
    lines = split_lines(register.read_text(entry))
    for pattern in patterns:
        for at, line in enumerate(lines):
            if re.search(pattern, line, re.IGNORECASE):
                return get_first_line(entry) + at
    return get_first_line(entry)


def find_status_line(entry: RecordEntry, register: Register) -> int:
    """Find the line on which a record states its status."""
    words = re.findall(r"\w+", entry.status_text)[:3]
    if not words:
        return get_first_line(entry)
    stated = r"\W{1,20}".join(words)
    return find_line(entry, register, rf"status\W{{1,80}}{stated}", rf"^\W*+{stated}", "status", stated)
