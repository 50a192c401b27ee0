"""Checking a change against a repository's guards."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, field

from bot.guards.guard import BadGuard, Guard, Hit
from bot.guards.guard_file import find_guard_paths, get_guard_name, read_guard
from bot.guards.running import run_guards
from bot.register.entry import RecordEntry
from bot.register.filenames import get_record_folder
from bot.register.folders import list_record_pages
from bot.register.listing import read_records
from bot.register.markups import SUFFIXES
from bot.register.register import build_reader
from bot.repository.reading.versions import Change, FileSet
from bot.wording import clip, format_count

MAX_REPORTED_MATCHES = 10
"""Past this many matches, a guard gives one notice instead."""


@dataclass(frozen=True)
class Breach:
    """All that one guard found."""

    guard: Guard
    record: RecordEntry
    hits: list[Hit]

    @property
    def has_too_many_matches(self) -> bool:
        return len(self.hits) > MAX_REPORTED_MATCHES

    @property
    def notice(self) -> str:
        """The one message that is reported when there are too many matches to list."""
        files = format_count(len({hit.path for hit in self.hits}), "file")
        return f"{len(self.hits):,} matches in {files}: the guard or its record may be outdated. {self.guard.message}"


@dataclass
class CheckReport:
    """The result of a check: the guards that ran, what they found, and those that could not be used."""

    checked: list[Guard] = field(default_factory=list)
    breaches: list[Breach] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    failures: list[BadGuard] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    """The files in scope that are too large, or are symbolic links. A note names them."""


def check_change(version: FileSet, change: Change) -> CheckReport:
    """Check a change against the guards and records of `version`, the state after the change."""
    guards, failures = read_guards(version)
    return check_against_guards(guards, version, change, CheckReport(failures=failures))


def check_against_guards(guards: Sequence[Guard], version: FileSet, change: Change, report: CheckReport) -> CheckReport:
    """Run those of the guards whose record is in force, and add the results to `report`."""
    records = read_guarded_records(guards, version)
    in_force = []
    for guard in guards:
        record = records.get(guard.record)
        if record is None:
            report.failures.append(BadGuard(guard.path, _explain_missing_record(guard.record, version)))
        elif record.problem:
            report.failures.append(BadGuard(guard.path, f"its record cannot be read. {record.problem}"))
        elif record.in_force:
            in_force.append(guard)
        else:
            report.notes.append(f"{guard.name} is skipped: its record, {record.path}, is {record.status}.")
    outcome = run_guards(in_force, version, change)
    report.checked = list(outcome.new)
    report.breaches = [Breach(guard, records[guard.record], hits) for guard, hits in outcome.new.items() if hits]
    report.failures += outcome.failures
    report.unread = sorted(outcome.unread)
    if report.unread:
        report.notes.append(describe_unread_files(report.unread))
    return report


def describe_unread_files(paths: Sequence[str]) -> str:
    return f"Links, and files over 2 MB, are not read: {clip(', '.join(paths), 300)}"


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
    """Read the guards' records and their neighbours, by path.

    The neighbours matter because a newer record may be alone in saying that it supersedes one.
    """
    named = {guard.record for guard in guards if guard.record.endswith(SUFFIXES) and version.has(guard.record)}
    records: dict[str, str] = {}
    for folder in {get_record_folder(path) for path in named}:
        neighbours = list_record_pages(folder, [path for path in version.paths if path.startswith(folder)])
        records |= {path: folder for path in neighbours if version.has(path)}
    records |= {path: get_record_folder(path) for path in named}
    return {entry.path: entry for entry in read_records(records, [], build_reader(version), known_records=named)}


def _explain_missing_record(record: str, version: FileSet) -> str:
    if version.has(record):
        return f"its record, {record}, is not a Markdown, reStructuredText or AsciiDoc file."
    name = posixpath.basename(record).lstrip("0123456789")
    for path in version.paths:
        if name and path.endswith(name) and version.has(path):
            return f"its record, {record}, does not exist. Is it now {path}?"
    return f"its record, {record}, does not exist."
