"""Running a central repository's guards on a repository that it governs, whatever that one's own config says."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from bot.guards.check import CheckReport, check_against_rulebook
from bot.guards.inheriting import read_central_rulebook
from bot.guards.rulebook import Rulebook, read_rulebook
from bot.guards.scope import is_covered_by_globs
from bot.repository.reading.versions import compare_commits, list_committed_files, open_local_git, treat_all_as_added


class Governance(NamedTuple):
    """A commit of a central repository, and one of a repository that it governs."""

    central_dir: Path
    central_commit: str
    source_name: str
    """What the governed one calls the central one, and so what its waivers do."""
    git_dir: Path
    commit: str
    repo_name: str


class CentralGuards(NamedTuple):
    """What a central repository's guards come to at one commit."""

    digest: str
    """It changes when a guard in force does. Empty if there is none."""
    records: frozenset[str]
    """The names of the records that they serve."""
    failures: tuple[str, ...]


class Compliance(NamedTuple):
    """How all of a repository's code keeps to the central records whose guards apply to it, by record's name."""

    matches: dict[str, int]
    incomplete: list[str]
    """The records of which a guard could not be run, or could not read a file."""
    left_out: Sequence[str] = ()
    """The records of which a guard has a match in a file that is taken for a test, prose or generated code."""


def read_central_guards(git_dir: Path, commit: str) -> CentralGuards:
    with open_local_git(git_dir) as git:
        version = list_committed_files(git, commit)
        rulebook = read_rulebook(version)
        files = [(guard.path, version.read(guard.path)) for guard in rulebook.in_force]
    digest = hashlib.sha256(ascii(files).encode()).hexdigest()[:16] if files else ""
    records = frozenset(rulebook.records[guard.record].name for guard in rulebook.in_force)
    return CentralGuards(digest, records, tuple(map(str, rulebook.failures)))


def check_governed_change(governance: Governance, old: str) -> CheckReport:
    """Run the central guards on what has changed in the governed repository since the commit `old`."""
    with _open_rulebook(governance) as rulebook, open_local_git(governance.git_dir) as git:
        version = list_committed_files(git, governance.commit)
        return check_against_rulebook(rulebook, version, compare_commits(git, old, governance.commit))


def measure_compliance(governance: Governance) -> Compliance:
    """Run the central guards on all of the governed repository's code."""
    with _open_rulebook(governance) as rulebook, open_local_git(governance.git_dir) as git:
        version = list_committed_files(git, governance.commit)
        report = check_against_rulebook(rulebook, version, treat_all_as_added(git, version))
    found = {breach.guard: len(breach.hits) for breach in report.breaches}
    matches: dict[str, int] = {}
    incomplete = set()
    left_out = set()
    for guard in rulebook.in_force:
        record = rulebook.records[guard.record].name.partition(":")[2]
        matches[record] = matches.get(record, 0) + found.get(guard, 0)
        if guard not in report.checked or any(is_covered_by_globs(guard, path) for path in report.unread):
            incomplete.add(record)
        if any(is_covered_by_globs(guard, path) for path in report.left_out):
            left_out.add(record)
    return Compliance(matches, sorted(incomplete), sorted(left_out))


@contextmanager
def _open_rulebook(governance: Governance) -> Iterator[Rulebook]:
    with open_local_git(governance.central_dir) as git:
        central = list_committed_files(git, governance.central_commit)
        rulebook = read_central_rulebook(central, governance.source_name, [governance.repo_name])
        # A bad file is the central repository's fault, and is told once, not for each that it governs.
        rulebook.failures.clear()
        yield rulebook
