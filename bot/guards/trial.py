"""Trying new guards on a repository and on its recent history, before anyone is shown them."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from bot.guards.check import check_against_rulebook
from bot.guards.guard import BadGuard, Guard, Hit
from bot.guards.rulebook import Rulebook, build_rulebook
from bot.guards.running import run_guards
from bot.guards.scope import is_in_scope
from bot.repository.reading.versions import (
    LocalGit,
    compare_commits,
    list_committed_files,
    open_local_git,
    treat_all_as_added,
)

REPLAYED_COMMITS = 100
_REPLAY_SECONDS = 30
_ELSEWHERE_SECONDS = 600


class Target(NamedTuple):
    """A commit of a governed repository."""

    git_dir: Path
    commit: str
    repo_name: str


class PastCommit(NamedTuple):
    id: str
    parent: str
    subject: str


@dataclass
class Proof:
    """What one guard matches today, and what it would have reported in recent commits."""

    guard: Guard
    files_in_scope: list[str]
    today: list[Hit]
    would_have_reported: list[tuple[PastCommit, list[Hit]]] = field(default_factory=list)


@dataclass
class Trial:
    """The result of trying guards: a proof for each that works, and the failures of the others."""

    proofs: list[Proof]
    failures: list[BadGuard]
    replayed: int = 0
    """How many of the newest commits were replayed."""


def try_guards(folder: Path, commit: str, guards: Sequence[Guard]) -> Trial:
    """Run guards on all the files of a commit, then on each recent commit until the time is up."""
    with open_local_git(folder) as git:
        version = list_committed_files(git, commit)
        return _try_rulebook(git, commit, build_rulebook(guards, version), _REPLAY_SECONDS)


def try_guards_elsewhere(folder: Path, commit: str, guards: Sequence[Guard], targets: Sequence[Target]) -> list[Trial]:
    """Try a central repository's guards on those that it governs, in order, and stop early if the time is up."""
    with open_local_git(folder) as git:
        rulebook = build_rulebook(guards, list_committed_files(git, commit))
    trials = []
    deadline = time.monotonic() + _ELSEWHERE_SECONDS
    for target in targets:
        applying = [guard for guard in rulebook.in_force if guard.applies_to_repo([target.repo_name])]
        with open_local_git(target.git_dir) as git:
            there = Rulebook(rulebook.records, applying)
            trials.append(_try_rulebook(git, target.commit, there, _REPLAY_SECONDS / len(targets)))
        if time.monotonic() > deadline:
            break
    return trials


def _try_rulebook(git: LocalGit, commit: str, rulebook: Rulebook, replay_seconds: float) -> Trial:
    version = list_committed_files(git, commit)
    report = check_against_rulebook(rulebook, version, treat_all_as_added(git, version))
    today = {breach.guard: breach.hits for breach in report.breaches}
    proofs = {
        guard: Proof(guard, [path for path in version.paths if is_in_scope(guard, path)], today.get(guard, []))
        for guard in report.checked
    }
    failures = [*report.failures, *(BadGuard(guard.path, "its record is not in force.") for guard in rulebook.skipped)]
    trial = Trial(list(proofs.values()), failures)
    deadline = time.monotonic() + replay_seconds
    for past, new in replay_commits(git, list_recent_commits(git, commit, REPLAYED_COMMITS), list(proofs)):
        trial.replayed += 1
        for guard, hits in new.items():
            proofs[guard].would_have_reported.append((past, hits))
        if time.monotonic() > deadline:
            break
    return trial


def list_recent_commits(git: LocalGit, tip: str, count: int) -> list[PastCommit]:
    """List the newest commits of a branch itself, so that a merge is one change. The very first is left out."""
    listed = (
        git.try_command("log", "--first-parent", f"--max-count={count}", "--format=%H%x00%P%x00%s", tip, "--") or ""
    )
    rows = (row.split("\0") for row in listed.split("\n") if row.count("\0") == 2)
    return [PastCommit(commit, parents.split()[0], subject) for commit, parents, subject in rows if parents]


def replay_commits(
    git: LocalGit, commits: Sequence[PastCommit], guards: Sequence[Guard]
) -> Iterator[tuple[PastCommit, dict[Guard, list[Hit]]]]:
    """Yield each commit with what the guards would have reported for it."""
    if not guards:
        return
    for past in commits:
        change = compare_commits(git, past.parent, past.id)
        concerned = [guard for guard in guards if any(is_in_scope(guard, path) for path in change.touched)]
        new = {}
        if concerned:
            new = run_guards(concerned, list_committed_files(git, past.id), change, prove=False).new
        yield past, {guard: hits for guard, hits in new.items() if hits}
