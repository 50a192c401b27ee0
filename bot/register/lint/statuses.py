"""Find the records of which nobody can tell whether they are in force."""

from collections.abc import Iterator, Sequence

from bot.register.entry import RecordEntry
from bot.register.lint.finding import Finding, find_status_line, get_first_line
from bot.register.register import Register
from bot.wording import clip

_ADVICE = "Write Proposed, Accepted, Rejected, Deprecated or Superseded, and put any remark in another section."


def find_status_faults(entries: Sequence[RecordEntry], register: Register) -> Iterator[Finding]:
    """Yield each status that cannot be read. To state none is no fault, except in a proposal such as a PEP."""
    for entry in entries:
        if entry.problem:
            yield Finding(entry.path, 1, "status", f"{entry.problem} Save it as an ordinary text file of at most 1 MB.")
        elif entry.has_unreadable_status:
            cause = f"The status “{clip(entry.status_text, 80)}” cannot be read, so the record is not in force."
            yield Finding(entry.path, find_status_line(entry, register), "status", f"{cause} {_ADVICE}")
        elif entry.needs_status and entry.status == "unknown":
            cause = "This proposal states no status, so it is not in force."
            yield Finding(entry.path, get_first_line(entry), "status", f"{cause} {_ADVICE}")
