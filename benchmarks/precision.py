"""Replay guards over the commits that followed their records, and count true and false findings.

FOLDER holds a subfolder for each commit at which guards were written, named by that commit, with the guards' files.
A run writes each finding to FOLDER/findings/ID.txt, as the second look would be given it. FOLDER/labels.yml then says
of each ID whether it is a `breach`, and whether the second look `dismissed` it. FOLDER/planted.yml is a list of
breaches, each with the `guard` that should find it, a `path`, and the `text` that is added to that file.
"""

import argparse
import asyncio
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import yaml

from benchmarks.figure import Figure
from bot.guards.check import Breach, CheckReport
from bot.guards.guard import Guard
from bot.guards.guard_file import read_guard
from bot.guards.rulebook import read_guarded_records
from bot.guards.running import run_guards
from bot.guards.trial import list_recent_commits, replay_commits
from bot.repository.reading.snapshot import Snapshot
from bot.repository.reading.versions import Change, FileSet, LocalGit, list_committed_files, open_local_git
from bot.repository.repo import Repo
from bot.sessions.watch.alerts import build_breach_alerts
from bot.sessions.watch.second_look import build_review_brief
from storage.secrets.redaction import Redactor
from storage.values import Alert

COMMITS = 300


class Edited:
    """Some files, laid over another version."""

    def __init__(self, files: dict[str, bytes], under: FileSet | None = None) -> None:
        self._files, self._under = files, under
        self.paths = {*files, *(under.paths if under else ())}

    def has(self, path: str) -> bool:
        return path in self.paths

    def read(self, path: str) -> bytes | None:
        if path in self._files or self._under is None:
            return self._files.get(path)
        return self._under.read(path)


class AsWritten:
    """The files of a later commit, with the record as it was when its guards were written."""

    def __init__(self, later: Snapshot, record: str, text: bytes) -> None:
        self._later, self._record, self._text = later, record, text

    async def read(self, path: str) -> bytes:
        return self._text if path == self._record else await self._later.read(path)


def findings(git: LocalGit, start: str, guards: list[Guard], tally: Counter[str]) -> Iterator[tuple[str, str]]:
    """The id and the brief of each finding in the commits after `start`."""
    after = int(git.try_command("rev-list", "--first-parent", "--count", f"{start}..HEAD") or 0)
    later = list_recent_commits(git, "HEAD", after)[::-1][:COMMITS]
    tally["checked"] += len(later) * len(guards)
    written_at = list_committed_files(git, start)
    records = read_guarded_records(guards, written_at)
    git_dir = Path(git.try_command("rev-parse", "--absolute-git-dir") or "")
    for past, new in replay_commits(git, later, guards):
        snapshot = Snapshot(Repo(url=str(git.folder)), past.id, None, git_dir)
        report = CheckReport(breaches=[Breach(guard, records[guard.record], hits) for guard, hits in new.items()])
        for alert in asyncio.run(build_breach_alerts(report, snapshot, Redactor())):
            files = AsWritten(snapshot, alert.record, written_at.read(alert.record) or b"")
            for number, finding in enumerate(alert.findings, 1):
                alone = Alert(kind="breach", record=alert.record, findings=[finding])
                yield (
                    f"{finding.guard}-{past.id[:8]}-{number}",
                    asyncio.run(build_review_brief(alone, files, Redactor())),
                )


def is_found(version: FileSet, guard: Guard, path: str, text: str) -> bool:
    old = version.read(path)
    change = Change(Edited({} if old is None else {path: old}), [path])
    after = Edited({path: (old or b"") + text.encode()}, version)
    return bool(run_guards([guard], after, change, prove=False).new.get(guard))


def measure(repository: Path, folder: Path) -> Counter[str]:
    labels, planted = (_loaded(folder / name) for name in ("labels.yml", "planted.yml"))
    tally: Counter[str] = Counter()
    (folder / "findings").mkdir(exist_ok=True)
    with open_local_git(repository) as git:
        for written in sorted(path for path in folder.iterdir() if path.is_dir() and path.name != "findings"):
            guards = [read_guard(str(path), path.read_bytes()) for path in sorted(written.glob("*.y*ml"))]
            tally["guards"] += len(guards)
            for name, brief in findings(git, written.name, guards, tally):
                (folder / "findings" / f"{name}.txt").write_text(brief)
                if label := (labels or {}).get(name):
                    kind = "true" if label["breach"] else "false"
                    tally.update({kind: 1, f"{kind} told": int(not label["dismissed"])})
                else:
                    tally["unlabelled"] += 1
            for guard in guards:
                for each in (each for each in planted or [] if each["guard"] == guard.name):
                    found = is_found(list_committed_files(git, written.name), guard, each["path"], each["text"])
                    tally.update(planted=1, found=int(found))
    return tally


def _loaded(path: Path):
    return yaml.safe_load(path.read_text()) if path.exists() else None


def main() -> int:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.precision", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("repository", type=Path, help="a clone, with its history")
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    tally = measure(options.repository.absolute(), options.folder)
    if not tally["checked"]:
        parser.error("no guard was replayed over any commit")
    figures = [
        Figure(f"Commits checked by a guard, with {tally['guards']} guards", tally["checked"], ""),
        Figure("Findings with no label yet", tally["unlabelled"], "", at_most=0),
        Figure("True findings", tally["true"], ""),
        Figure("True findings, after the second look", tally["true told"], ""),
        Figure("False findings", tally["false"], ""),
        Figure("False findings, after the second look", tally["false told"], ""),
        Figure("The same, for 1,000 commits checked", 1000 * tally["false told"] / tally["checked"], "", at_most=1),
        Figure(
            f"Found, of {tally['planted']} planted breaches",
            tally["found"],
            "",
            at_least=0.9 * max(tally["planted"], 1),
        ),
    ]
    print(*figures, sep="\n")
    return 0 if all(figure.met for figure in figures) else 1


if __name__ == "__main__":
    sys.exit(main())
