"""Look for every kind of fault in a repository's own records."""

from bot.register.entry import RecordEntry
from bot.register.inheritance.joining import JoinedRegister
from bot.register.lint.finding import Finding
from bot.register.lint.indexes import (
    find_index_faults,
    find_listed_records,
    find_log_index_faults,
    list_possible_indexes,
)
from bot.register.lint.links import find_dead_links, find_dead_paths, find_dead_scope_names
from bot.register.lint.numbers import find_number_faults
from bot.register.lint.pages import read_shown_lines
from bot.register.lint.places import Places
from bot.register.lint.statuses import find_status_faults
from bot.register.lint.successions import find_succession_faults
from bot.repository.reading.versions import FileSet
from bot.wording import format_count, join_with_and


def lint_register(register: JoinedRegister, version: FileSet) -> list[Finding]:
    """List the faults by file and line. Inherited records, and those of spec tools, are their owners' to mend."""
    entries = _list_own_records(register)
    places = Places(version)
    findings = [
        *find_number_faults(entries),
        *find_status_faults(entries, register),
        *find_succession_faults(entries, register, version),
        *find_dead_scope_names(register),
    ]
    pages = {path: read_shown_lines(places.read_text(path), path) for path in {entry.path for entry in entries}}
    for entry in entries:
        findings += find_dead_paths(entry, pages[entry.path], places)
    for log in {entry.path for entry in entries if entry.anchor is not None}:
        findings += find_log_index_faults(log, pages[log], [entry for entry in entries if entry.path == log])
    for page, records in list_possible_indexes(entries, list(version.paths)).items():
        lines = read_shown_lines(places.read_text(page), page)
        if listed := find_listed_records(page, lines, records, places):
            findings += find_index_faults(page, lines, records, listed)
            pages[page] = lines
    for page, lines in pages.items():
        findings += find_dead_links(page, lines, places, register)
    return sorted(set(findings))


def summarize_lint(register: JoinedRegister, findings: list[Finding]) -> str:
    """Count the faults, the records that were checked, and those that were not."""
    own = len(_list_own_records(register))
    inherited = sum(entry.source is not None for entry in register.entries)
    summary = "This repository has no record that I can check."
    if own or findings:
        summary = f"I found {format_count(len(findings), 'fault')} in this repository's {format_count(own, 'record')}."
    skipped = {"OpenSpec or spec-kit decision": len(register.entries) - own - inherited, "inherited record": inherited}
    if parts := [format_count(count, noun) for noun, count in skipped.items() if count]:
        summary += f" Not checked: {join_with_and(parts)}."
    return summary


def _list_own_records(register: JoinedRegister) -> list[RecordEntry]:
    return [entry for entry in register.entries if entry.source is None and not entry.is_read_only]
