"""Read the guards of one version of a repository, with their records, and sort out those that can judge a change."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bot.guards.guard import BadGuard, Guard
from bot.guards.guard_file import find_guard_paths, get_guard_name, read_guard
from bot.register.entry import RecordEntry
from bot.register.inheritance.sources import Inheritance
from bot.register.named_records import read_named_records
from bot.register.names import split_record_name
from bot.repository.reading.versions import FileSet
from bot.wording import clip


@dataclass
class Rulebook:
    """A version's guards: those in force, those whose record is not, and those that cannot be used."""

    records: dict[str, RecordEntry]
    in_force: list[Guard] = field(default_factory=list)
    skipped: list[Guard] = field(default_factory=list)
    failures: list[BadGuard] = field(default_factory=list)
    for_others: list[Guard] = field(default_factory=list)
    """Those in force whose `repos` leaves this repository out."""
    inheritance: Inheritance = field(default_factory=Inheritance)

    def add_guard(self, guard: Guard, record: RecordEntry) -> None:
        """Put a guard where its record's status says that it belongs."""
        self.records[guard.record] = record
        if record.problem:
            self.failures.append(BadGuard(guard.path, f"its record cannot be read. {record.problem}"))
        elif record.has_unreadable_status:
            cause = f"the status of its record, {record.name}, cannot be read: “{clip(record.status_text, 100)}”."
            self.failures.append(BadGuard(guard.path, f"{cause} Start it with a word such as Accepted or Rejected."))
        elif record.in_force:
            self.in_force.append(guard)
        else:
            self.skipped.append(guard)


def read_rulebook(version: FileSet) -> Rulebook:
    guards, failures = read_guards(version)
    rulebook = build_rulebook(guards, version)
    rulebook.failures[:0] = failures
    return rulebook


def build_rulebook(guards: Sequence[Guard], version: FileSet) -> Rulebook:
    """Sort guards by what their records say in a version."""
    rulebook = Rulebook(read_guarded_records(guards, version))
    for guard in guards:
        record = rulebook.records.get(guard.record)
        if record is None:
            rulebook.failures.append(BadGuard(guard.path, _explain_missing_record(guard.record, version)))
        else:
            rulebook.add_guard(replace(guard, record=record.name), record)
    return rulebook


def read_guards(version: FileSet) -> tuple[list[Guard], list[BadGuard]]:
    """Read a version's guard files. Returns the usable guards, and what is wrong with the others."""
    guards: dict[str, Guard] = {}
    failures = []
    for path in find_guard_paths(version):
        try:
            if twin := guards.get(get_guard_name(path)):
                raise BadGuard(path, f"it has the same name as {twin.path}.")
            if (data := version.read(path)) is None:
                raise BadGuard(path, "it is a link, or is larger than 64 kB, the most for a guard.")
            guards[get_guard_name(path)] = read_guard(path, data)
        except BadGuard as failure:
            failures.append(failure)
    return list(guards.values()), failures


def read_guarded_records(guards: Sequence[Guard], version: FileSet) -> dict[str, RecordEntry]:
    """Read the guards' records, by the names that the guards give them."""
    return read_named_records({guard.record for guard in guards}, version)


def _explain_missing_record(record: str, version: FileSet) -> str:
    log, anchor = split_record_name(record)
    if anchor and version.has(log):
        return f"its record, {record}, is no entry of {log}. `codeplot decisions list` names the entries."
    if version.has(record):
        return f"its record, {record}, is not a Markdown, reStructuredText or AsciiDoc file."
    name = posixpath.basename(record).lstrip("0123456789")
    for path in version.paths:
        if name and path.endswith(name) and version.has(path):
            return f"its record, {record}, does not exist. Is it now {path}?"
    return f"its record, {record}, does not exist."
