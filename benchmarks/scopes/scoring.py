"""Compare the records that govern each file of a commit with the labels."""

from dataclasses import astuple, dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from bot.guards.governing import read_scopes
from bot.guards.rulebook import read_rulebook
from bot.register.register import Register
from bot.register.scope.matching import find_governing
from bot.repository.reading.file_roles import classify_file
from bot.repository.reading.versions import list_committed_files, open_local_git


@dataclass(frozen=True)
class Score:
    """Counts of pairs of a file and a record."""

    right: int = 0
    returned: int = 0
    labelled: int = 0

    def __add__(self, other: "Score") -> "Score":
        return Score(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def __str__(self) -> str:
        found = f"found {self.right} of {self.labelled} ({self.right / max(self.labelled, 1):.0%})"
        return f"{found}, right {self.right} of {self.returned} ({self.right / max(self.returned, 1):.0%})"


def score_commit(git_dir: Path, commit: str, labels: dict) -> tuple[Score, Score]:
    """Score the labelled sample of files, and then every source file against the labelled globs.

    Only the labelled records count, since nothing is known of the others.
    """
    governs = labels["governs"]
    with open_local_git(git_dir) as git:
        version = list_committed_files(git, commit)
        scopes = read_scopes(version, Register.read(version), read_rulebook(version))
    scopes = [scope for scope in scopes if scope.record in governs]

    def score_file(path: str, labelled: set[str]) -> Score:
        returned = {each.record for each in find_governing(scopes, path)}
        return Score(len(returned & labelled), len(returned), len(labelled))

    sample = sum((score_file(path, set(records)) for path, records in labels["files"].items()), Score())
    whole = Score()
    for path in version.paths:
        if classify_file(path) == "source":
            labelled = {record for record, globs in governs.items() if any(fnmatchcase(path, glob) for glob in globs)}
            whole += score_file(path, labelled)
    return sample, whole
