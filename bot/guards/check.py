"""Checking a change against a repository's guards."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from bot.guards.guard import FOLDER, BadGuard, Guard, Hit, UnreadGuards
from bot.guards.guard_file import get_guard_name
from bot.guards.inheriting import describe_limited_guards, prove_guards_for_others, read_joined_rulebook
from bot.guards.rulebook import Rulebook
from bot.guards.running import Outcome, run_guards
from bot.guards.weakening import Edit, find_edits, touches_only_guards_and_records
from bot.register.entry import RecordEntry
from bot.register.inheritance.config import CONFIG_PATH
from bot.register.inheritance.sources import OpenSource
from bot.register.inheritance.stored_sources import NO_SOURCES, StoredSources, open_stored_sources
from bot.register.markups import SUFFIXES
from bot.repository.reading.versions import (
    Change,
    FilesBefore,
    FileSet,
    compare_commits,
    list_committed_files,
    open_local_git,
)
from bot.repository.tree import decode_path
from bot.wording import clip, format_count

MAX_REPORTED_MATCHES = 10
"""Past this many matches, a guard gives one notice instead."""


@dataclass(frozen=True)
class Breach:
    """All that one guard found."""

    guard: Guard
    record: RecordEntry
    hits: list[Hit]
    is_weakening: bool = False
    """Whether the finding is that the change weakens the guard. Its one hit is then its file, or the config."""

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
    """The files in scope that could not be read whole. A note names them."""
    news: list[str] = field(default_factory=list)
    """Those of the notes that say what the change does to the guards: a mend, a weakening, a waiver or a move."""
    left_out: list[str] = field(default_factory=list)
    """The files with a new match that are left out as tests, prose or generated code. A note names them."""

    def add_news(self, note: str) -> None:
        self.news.append(note)
        self.notes.append(note)


def check_change(
    version: FileSet, change: Change, open_source: OpenSource, open_base_source: OpenSource, repo_names: Sequence[str]
) -> CheckReport:
    """Check a change against the guards, records and config of its base, and against the guards that it adds or edits.

    `version` is the state after the change.
    """
    after = read_joined_rulebook(version, open_source, repo_names)
    if not change.has_base or not _may_alter_guards(change, after):
        report = check_against_rulebook(after, version, change)
    else:
        before = read_joined_rulebook(FilesBefore(version, change), open_base_source, repo_names)
        report = _check_against_both(before, after, version, change)
    report.failures += prove_guards_for_others(after, version)
    report.notes += describe_limited_guards(after, repo_names)
    return report


def _may_alter_guards(change: Change, after: Rulebook) -> bool:
    # A change does not list a submodule that moves to another commit.
    if any(source.folder for source in after.inheritance.config.inherits):
        return True
    changed = [*change.touched, *change.before.paths]
    return any(path.startswith((FOLDER, CONFIG_PATH)) or path.endswith(SUFFIXES) for path in changed)


def check_commits(git_dir: Path, old: str, new: str, sources: StoredSources = NO_SOURCES) -> CheckReport:
    """Check the change from one commit or tree to another."""
    with open_local_git(git_dir) as git, open_stored_sources(sources) as (open_source, open_base_source):
        version = list_committed_files(git, new)
        return check_change(version, compare_commits(git, old, new), open_source, open_base_source, sources.repo_names)


def check_against_rulebook(rulebook: Rulebook, version: FileSet, change: Change) -> CheckReport:
    """Run the guards of one rulebook over a change, whatever the change does to them."""
    outcome = run_guards(rulebook.in_force, version, change)
    report = CheckReport(failures=[*rulebook.failures, *outcome.failures.values()])
    _note_skipped(report, rulebook.skipped, rulebook)
    _add_results(report, outcome, {guard: rulebook.records[guard.record] for guard in outcome.new}, change)
    return report


def _check_against_both(before: Rulebook, after: Rulebook, version: FileSet, change: Change) -> CheckReport:
    """Check a change that may alter the guards or their records."""
    touched = set(change.touched)
    # A source that was opened once for both versions is the same in both.
    altered = {
        name for name, files in after.inheritance.opened.items() if files is not before.inheritance.opened.get(name)
    }
    untouched = {
        guard.path: guard for guard in after.in_force if guard.path not in touched and guard.source not in altered
    }
    old_guards = [untouched.get(guard.path, guard) for guard in before.in_force]
    only_old = [guard for guard in old_guards if guard not in after.in_force]
    outcome = run_guards([*only_old, *after.in_force], version, change, of_base=only_old)

    report = CheckReport(failures=list(after.failures))
    report.failures += [outcome.failures[guard] for guard in after.in_force if guard in outcome.failures]
    unread = [failure for failure in before.failures if isinstance(failure, UnreadGuards) and failure.source]
    failed = [*before.failures, *(outcome.failures[guard] for guard in only_old if guard in outcome.failures)]
    _note_base_failures(report, [failure for failure in failed if failure not in unread])
    _add_unread_sources(report, unread, before, version, change)
    running = {guard: before.records[guard.record] for guard in only_old if guard in outcome.new}
    edits = list(find_edits(list(running), before, after, version, change))
    for edit in edits:
        if not edit.weakening and edit.successor in outcome.new:
            del running[edit.guard]
    running |= {guard: after.records[guard.record] for guard in after.in_force if guard in outcome.new}
    names = {guard.name for guard in running}
    _note_skipped(report, [guard for guard in after.skipped if guard.name not in names], after)
    _add_results(report, outcome, running, change)
    _add_weakenings(report, [edit for edit in edits if edit.weakening], before, version, change)
    return report


def _note_skipped(report: CheckReport, guards: Sequence[Guard], rulebook: Rulebook) -> None:
    for guard in guards:
        record = rulebook.records[guard.record]
        report.notes.append(f"{guard.name} is skipped: its record, {record.name}, is {record.status}.")


def _note_base_failures(report: CheckReport, failures: Sequence[BadGuard]) -> None:
    """Note the base's guards that cannot be run, unless the change leaves them so, which is an error."""
    still_bad = {get_guard_name(failure.path) for failure in report.failures}
    for failure in failures:
        if get_guard_name(failure.path) not in still_bad:
            report.add_news(f"A guard of the base cannot be run, so it gives way to the change's version. {failure}")


def _add_unread_sources(
    report: CheckReport, failures: Sequence[BadGuard], before: Rulebook, version: FileSet, change: Change
) -> None:
    """Fail a check for each source that is missing only at the base, unless there is no code to hold to its guards."""
    still_missing = {failure.source for failure in report.failures if isinstance(failure, UnreadGuards)}
    for failure in failures:
        if failure.source in still_missing:
            continue
        alters = f"the change drops or alters `{failure.source}`, whose guards at the base could not be read"
        if touches_only_guards_and_records(before, version, change):
            report.add_news(f"{CONFIG_PATH}: {alters}.")
        else:
            cause = f"{alters}. Do that in a change of its own. At the base: {failure.cause}"
            report.failures.append(UnreadGuards(CONFIG_PATH, cause, failure.source))


def _add_weakenings(
    report: CheckReport, edits: Sequence[Edit], before: Rulebook, version: FileSet, change: Change
) -> None:
    """Add a finding for each weakened guard, or a note if its record is retired or the change leaves the code alone."""
    leaves_code_alone = bool(edits) and touches_only_guards_and_records(before, version, change)
    for edit in edits:
        guard = edit.guard
        if edit.retires_record:
            report.add_news(f"{guard.path}: the change retires its record, and {edit.weakening}.")
        elif leaves_code_alone:
            report.add_news(f"{guard.path}: the change {edit.weakening}.")
        else:
            message = f"This guard is weakened: the change {edit.weakening}. Do that in a change of its own."
            record = before.records[guard.record]
            place = guard.path
            if guard.source is not None:
                place = CONFIG_PATH
            report.breaches.append(Breach(replace(guard, message=message), record, [Hit(place, 1)], is_weakening=True))


def _add_results(report: CheckReport, outcome: Outcome, guards: dict[Guard, RecordEntry], change: Change) -> None:
    """Add what these guards found, and notes on what they did not check.

    Where two versions of a guard match one place, it is reported once, at the higher level.
    """
    seen: set[tuple[str, Hit]] = set()
    for guard in sorted(guards, key=lambda guard: (guard.path, guard.level)):
        if guard.name not in {each.name for each in report.checked}:
            report.checked.append(guard)
        hits = [hit for hit in outcome.new[guard] if (guard.name, hit) not in seen]
        seen.update((guard.name, hit) for hit in hits)
        if hits:
            report.breaches.append(Breach(guard, guards[guard], hits))
    if change.has_base:
        _note_waivers(report, sorted({(hit, guard.name) for guard in guards for hit in outcome.waived[guard]}))
    report.unread = sorted(outcome.unread)
    if report.unread:
        report.notes.append(describe_unread_files(report.unread))
    left_out = {hit for guard in guards for hit in outcome.left_out[guard]}
    report.left_out = sorted({hit.path for hit in left_out})
    if left_out:
        report.notes.append(describe_left_out_files(report.left_out))
    unedited = [guard for guard in guards if guard.path not in change.touched]  # An edited one may follow its files.
    if moved_in := sorted({hit.path for guard in unedited for hit in outcome.moved_in[guard]}):
        report.add_news(f"Not reported: old matches in files that moved into a guard's scope: {_list_paths(moved_in)}")


def _note_waivers(report: CheckReport, waived: Sequence[tuple[Hit, str]]) -> None:
    for hit, name in waived[:MAX_REPORTED_MATCHES]:
        report.add_news(f"{decode_path(hit.path)}:{hit.line}: a new waiver of {name}, because {hit.waiver}")
    if rest := waived[MAX_REPORTED_MATCHES:]:
        paths = sorted({hit.path for hit, _ in rest})
        report.add_news(f"{format_count(len(rest), 'more new waiver')}, in {_list_paths(paths)}")


def describe_unread_files(paths: Sequence[str]) -> str:
    what = (
        "Source that is not text, a `rule` guard's notebooks and templates, "
        "a `regex` guard's lines past 10,000 characters, links, and files over 2 MB,"
    )
    return f"{what} are not read: {_list_paths(paths)}"


def describe_left_out_files(paths: Sequence[str]) -> str:
    return (
        f"Not reported: {format_count(len(paths), 'file')} with a match, taken for tests, prose or "
        f"generated code: {_list_paths(paths)}. `all_files: true` in the guard takes those in."
    )


def _list_paths(paths: Sequence[str]) -> str:
    return clip(", ".join(map(decode_path, paths)), 300)
