"""Building the alerts that a watched branch's new commits, or the date, call for. No model is asked here."""

import asyncio
import datetime
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from async_lru import alru_cache

from bot.errors import Problem
from bot.guards.cache import load_check
from bot.guards.check import Breach, CheckReport
from bot.guards.guard import Hit
from bot.guards.guard_file import find_guard_paths
from bot.heavy_jobs import run_on_heavy_thread
from bot.register.cache import load_register
from bot.register.cited_code import CodePaths
from bot.register.entry import RecordEntry
from bot.register.register import Register, format_full_name
from bot.repository.reading import history
from bot.repository.reading.snapshot import Snapshot
from bot.repository.reading.versions import list_committed_files, open_local_git
from bot.repository.tree import decode_path
from bot.wording import clip, clip_to_line, format_count
from storage.secrets.redaction import Redactor
from storage.values import Alert, Finding

MAX_FINDINGS = 10
"""In one message. What is past it is counted."""


async def check_new_commits(old: Snapshot, new: Snapshot) -> CheckReport:
    """Run the guards on what changed between two commits.

    It compares the two trees and not the commits between them, so a rebase or a revert brings nothing in.
    """
    return await load_check(new.use_mirror(), old.commit, new.commit)


async def build_breach_alerts(report: CheckReport, snapshot: Snapshot, redactor: Redactor) -> list[Alert]:
    """Build one alert for each record whose guards the report finds broken, and a notice for each weakened guard."""
    by_record: defaultdict[str, list[Breach]] = defaultdict(list)
    alerts = []
    for breach in report.breaches:
        if breach.is_weakening:
            alerts.append(await _build_weakening_notice(breach, snapshot))
        else:
            by_record[breach.record.name].append(breach)
    for breaches in by_record.values():
        places = [(breach, hit) for breach in breaches for hit in _select_hits(breach)]
        findings = [await _build_finding(snapshot, breach, hit, redactor) for breach, hit in places[:MAX_FINDINGS]]
        alert = _attach_record(breaches[0].record, snapshot, Alert(kind="breach", findings=findings))
        alerts.append(alert.model_copy(update={"unlisted": len(places) - len(findings)}))
    return alerts


async def _build_weakening_notice(breach: Breach, snapshot: Snapshot) -> Alert:
    commit = await _find_commit_behind(snapshot, breach.hits[0])
    record = clip_to_line(format_full_name(breach.record), 200)
    return build_notice(
        f"{decode_path(breach.guard.path)}, which guards {record}, was changed in {commit.id[:7]} by "
        f"{clip_to_line(commit.author, 80)}. {clip(breach.guard.message, 500)}"
    )


def _select_hits(breach: Breach) -> Sequence[Hit]:
    """Return the matches that become findings: all of them, or only the first if the guard matches very widely."""
    if breach.has_too_many_matches:
        return breach.hits[:1]
    return breach.hits


@alru_cache(maxsize=100)
async def _find_commit_behind(snapshot: Snapshot, hit: Hit) -> history.Commit:
    """Find the commit that brought a match in. If git cannot say, the newest commit stands in, with nobody's name."""
    found: list[history.Commit] = []
    with suppress(Problem):
        if hit.text:
            found = await history.blame_lines(snapshot, hit.path, hit.line, hit.line)
        else:
            found = await history.list_commits(snapshot, "--max-count=1", snapshot.commit, "--", hit.path)
    if found:
        return found[0]
    return history.Commit(snapshot.commit, "an unknown author", "", "It came with this commit or before it.", "", [])


async def _build_finding(snapshot: Snapshot, breach: Breach, hit: Hit, redactor: Redactor) -> Finding:
    commit = await _find_commit_behind(snapshot, hit)
    path = decode_path(hit.path)
    return Finding(
        guard=breach.guard.name,
        message=clip(breach.notice if breach.has_too_many_matches else breach.guard.message, 500),
        level=breach.guard.level,
        sweeping=breach.has_too_many_matches,
        path=path,
        line=hit.line,
        text=hit.whole_line,
        url=snapshot.repo.build_file_link(snapshot.commit, path, hit.line if hit.text else None),
        commit=commit.id,
        commit_url=snapshot.repo.build_commit_link(commit.id),
        author=clip_to_line(commit.author, 80),
        subject=clip_to_line(redactor.redact(commit.subject), 120),
    )


@alru_cache(maxsize=16)
async def build_code_gone_alerts(old: Snapshot, new: Snapshot, adr_folder: str | None) -> list[Alert]:
    """Build an alert for each record in force whose cited code was there at `old`, and is all gone at `new`."""
    register = await load_register(new, adr_folder)
    old_register = await load_register(old, adr_folder)
    old_paths = await old.list_files()
    new_paths = await new.list_files()
    return await run_on_heavy_thread(_find_gone_code, register, old_register, old_paths, new_paths, new)


def _find_gone_code(
    register: Register, old_register: Register, old_paths: list[str], new_paths: list[str], new: Snapshot
) -> list[Alert]:
    before = CodePaths(old_paths)
    after = CodePaths(new_paths)
    alerts = []
    for entry in register.entries:
        cited = set(entry.cites)
        if old_entry := old_register.by_name.get(entry.name):
            cited.update(old_entry.cites)
        gone = sorted(path for path in cited if path in before)
        if entry.in_force and gone and not any(path in after for path in cited):
            text = f"All the code that it cites is gone: {clip(', '.join(gone), 300)}."
            alerts.append(_attach_record(entry, new, Alert(kind="review", text=text)))
    return alerts


def collect_revisit_dates(register: Register) -> dict[str, str]:
    """Map the path of each record in force to the date on which it is to be revisited, if it has one."""
    return {entry.name: str(entry.revisit_on) for entry in register.entries if entry.in_force and entry.revisit_on}


def find_due_revisits(dates: dict[str, str], reported: dict[str, str], today: datetime.date) -> Iterator[str]:
    """Yield the paths of the records whose date to be revisited has come, and has not been reported."""
    return (path for path, day in dates.items() if day <= str(today) and reported.get(path) != day)


def build_revisit_alert(entry: RecordEntry, snapshot: Snapshot) -> Alert:
    return _attach_record(
        entry, snapshot, Alert(kind="review", text=f"Its date to be revisited has come: {entry.revisit}")
    )


async def build_opening_notice(by: str, snapshot: Snapshot) -> Alert:
    """Build the notice that someone has turned the watch on, with the count of the repository's guards."""

    def count_guards() -> int:
        with open_local_git(snapshot.use_mirror()) as git:
            return len(find_guard_paths(list_committed_files(git, snapshot.commit)))

    guards = 0
    if snapshot.commit:
        guards = await asyncio.to_thread(count_guards)
    text = f"{by} turned on the drift watch for {snapshot.repo.name}, on {snapshot.branch or 'its default branch'}."
    if guards:
        return build_notice(
            f"{text} It has {format_count(guards, 'guard')}, and I will say here when new code breaks one."
        )
    return build_notice(f"{text} It has no guards yet: /codeplot decisions offers Guard this on each record in force.")


def build_notice(text: str) -> Alert:
    """Build an alert that only informs the channel, and is about no record."""
    return Alert(kind="notice", text=text)


def _attach_record(entry: RecordEntry, snapshot: Snapshot, alert: Alert) -> Alert:
    """Add a record's path, name and link to an alert."""
    url = snapshot.repo.build_file_link(snapshot.commit, entry.path)
    name = clip_to_line(format_full_name(entry), 200)
    return alert.model_copy(update={"record": entry.name, "record_name": name, "record_url": url})
