"""Building the alerts that a watched branch's new commits, or the date, call for. No model is asked here."""

import asyncio
import datetime
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from async_lru import alru_cache
from pydantic import BaseModel

from bot.documents.reading import read_text
from bot.errors import Problem
from bot.guards.check import Breach, CheckReport, describe_left_out_files, describe_unread_files
from bot.guards.guard import Hit
from bot.guards.guard_file import find_guard_paths
from bot.heavy_jobs import run_on_heavy_thread
from bot.register.cache import load_register
from bot.register.cited_code import CodePaths
from bot.register.entry import RecordEntry
from bot.register.inheritance.sources import FolderFiles
from bot.register.layout_records import extract_record_text
from bot.register.register import Register, format_full_name
from bot.repository.clones.mirrors import Mirrors
from bot.repository.git.running import Auth
from bot.repository.reading import history
from bot.repository.reading.snapshot import Snapshot
from bot.repository.reading.versions import list_committed_files, open_local_git
from bot.repository.repo import Repo
from bot.repository.tree import decode_path
from bot.wording import clip, clip_to_line, format_count
from bot.workspace.organisation.inheritance import InheritedSources
from storage.secrets.redaction import Redactor
from storage.values import Alert, Finding, RecordHome

MAX_FINDINGS = 10
"""In one message. What is past it is counted."""
MAX_REMEMBERED_FILES = 200
MAX_RECORD_CHARS = 16_000


class ToldOfChecks(BaseModel):
    """The part of a poll's cursor that keeps a fault of the checks from being told twice."""

    bad_guards: list[str] = []
    unread_told: list[str] = []
    """The latest files that the channel was told no guard could read."""
    left_out_told: list[str] = []
    """The latest files that the channel was told have a match, but are taken for tests, prose or generated code."""


def describe_check(report: CheckReport, commit: str, told: ToldOfChecks, redactor: Redactor) -> list[str]:
    """Say what a commit does to the guards, and which guards and files cannot be read. `told` gains what is said."""
    texts = []
    if report.news:
        listed = clip(redactor.redact("\n".join(report.news)), 2_500)
        texts.append(f"What came with {commit[:7]} changes what the guards report:\n{listed}")
    if newly_bad := [str(failure) for failure in report.failures if failure.path not in told.bad_guards]:
        listed = clip("\n".join(newly_bad), 1_500)
        texts.append(f"{format_count(len(newly_bad), 'guard')} cannot be run until mended:\n{listed}")
    told.bad_guards = [failure.path for failure in report.failures]
    if unread := [path for path in report.unread if path not in told.unread_told]:
        texts.append(f"A change was not checked in full. {describe_unread_files(unread)}")
        told.unread_told = [*told.unread_told, *unread][-MAX_REMEMBERED_FILES:]
    if left_out := [path for path in report.left_out if path not in told.left_out_told]:
        texts.append(describe_left_out_files(left_out))
        told.left_out_told = [*told.left_out_told, *left_out][-MAX_REMEMBERED_FILES:]
    return texts


async def fetch_earlier_commit(mirrors: Mirrors, repo: Repo, auth: Auth, commit: str) -> Snapshot:
    """Fetch the commit of the last look. Raises NoSuchRef if a force-push took it away before the server had it."""
    return await mirrors.find_cached_snapshot(repo, commit) or await mirrors.fetch_snapshot(repo, auth, commit)


def build_rewrite_notice(repo: Repo, commit: str) -> Alert:
    text = f"The history of {repo.name} was rewritten, so what came after {commit[:7]} could not be checked."
    return build_notice(f"{text} I go on from its newest commit.")


async def build_breach_alerts(report: CheckReport, inherited: InheritedSources, redactor: Redactor) -> list[Alert]:
    """Build one alert for each record whose guards the report finds broken, and a notice for each weakened guard."""
    snapshot = inherited.own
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
        if breaches[0].record.source:
            alert = await _attach_source(breaches[0].record, inherited, alert, redactor)
        alerts.append(alert.model_copy(update={"unlisted": len(places) - len(findings)}))
    return alerts


async def _attach_source(entry: RecordEntry, inherited: InheritedSources, alert: Alert, redactor: Redactor) -> Alert:
    """Add where an inherited record is kept, and its text, which the watched repository does not have."""
    opened = inherited.opened[entry.source or ""]
    repo, name = inherited.locate_record_name(entry.name)
    snapshot, path = inherited.locate_record(entry)
    text = await asyncio.to_thread(extract_record_text, name, await read_text(snapshot, path))
    text = clip(await asyncio.to_thread(redactor.redact, text), MAX_RECORD_CHARS)
    home = RecordHome(repo=repo.model_dump(), name=name, text=text, is_private=opened.is_private)
    return alert.model_copy(update={"home": home, "record_url": inherited.build_record_link(entry)})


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


async def build_opening_notice(by: str, inherited: InheritedSources) -> Alert:
    """Build the notice that someone has turned the watch on, with the count of guards, and what is missing."""
    snapshot = inherited.own

    def count_guards(of: Snapshot, folder: str) -> int:
        with open_local_git(of.use_mirror()) as git:
            version = list_committed_files(git, of.commit)
            return len(find_guard_paths(FolderFiles(version, folder) if folder else version))

    guards = 0
    if snapshot.commit:
        guards = await asyncio.to_thread(count_guards, snapshot, "")
    for opened in inherited.opened.values():
        guards += await asyncio.to_thread(count_guards, opened.snapshot, opened.folder)
    sentences = [
        f"{by} turned on the drift watch for {snapshot.repo.name}, on {snapshot.branch or 'its default branch'}."
    ]
    if guards:
        sentences.append(f"It has {format_count(guards, 'guard')}, and I will say here when new code breaks one.")
    else:
        sentences.append("It has no guards yet: /codeplot decisions offers Guard this on each record in force.")
    if inherited.config.governs:
        sentences.append(f"The watch covers the {len(inherited.config.governs):,} that it governs too.")
    return build_notice(" ".join([*sentences, *inherited.describe_problems()]))


def build_notice(text: str) -> Alert:
    """Build an alert that only informs the channel, and is about no record."""
    return Alert(kind="notice", text=text)


def _attach_record(entry: RecordEntry, snapshot: Snapshot, alert: Alert) -> Alert:
    """Add a record's path, name and link to an alert."""
    url = snapshot.repo.build_file_link(snapshot.commit, entry.path)
    name = clip_to_line(format_full_name(entry), 200)
    return alert.model_copy(update={"record": entry.name, "record_name": name, "record_url": url})
