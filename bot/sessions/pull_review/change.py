"""What a pull request changes: two trees for the guards to compare, and the diff that the model reads."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from bot.decoding import decode
from bot.heavy_jobs import run_on_heavy_thread
from bot.register.markups import SUFFIXES
from bot.repository.disk import make_scratch_folder
from bot.repository.failures import GitProblem
from bot.repository.git import objects
from bot.repository.git.running import run_git
from bot.repository.pull_requests.branches import find_merge_base
from bot.repository.reading.versions import FileSet, list_committed_files, open_local_git
from bot.repository.tree import decode_path, is_within
from bot.wording import clip
from storage.secrets.redaction import REDACTED, Redactor

CODEPLOT_FOLDER = ".codeplot"
CONTEXT_LINES = 6
MAX_LINE_CHARACTERS = 400
MAX_LINES_OF_A_DELETED_FILE = 30
_MAX_DIFF_BYTES = 4_000_000
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@(.*)")
_FILE_HEADER = re.compile(r"diff --git (?:old|new)/(\d+) (?:old|new)/(\d+)")


@dataclass(frozen=True)
class PullChange:
    """A pull request's own change, from the commit at which it left its base to its head."""

    git_dir: Path
    fork: str
    head: str
    paths: list[str]
    old_tree: str
    new_tree: str
    """The base as it is now, without and with the change. So the guards are the base's, however old the branch is."""


class ChangedLine(NamedTuple):
    number: int
    """In the new file or, if it is removed, in the old one."""
    text: str
    is_removed: bool


@dataclass
class FileDiff:
    """One file's changed lines, and its diff as the model is shown it."""

    path: str
    old_path: str
    state: str = "changed"
    lines: list[ChangedLine] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)

    def render(self) -> str:
        heading = f"File {self.path} ({self.state})"
        if self.old_path != self.path:
            heading = f"File {self.path} (was {self.old_path})"
        shown = self.shown
        if self.state == "deleted" and len(shown) > MAX_LINES_OF_A_DELETED_FILE:
            shown = [*shown[:MAX_LINES_OF_A_DELETED_FILE], "(The rest is deleted too.)"]
        return "\n".join([heading, *shown])


class DiffTooLarge(Exception):
    """The changed lines are more than can be read."""


async def find_change(git_dir: Path, base: str, head: str) -> PullChange:
    """Work out what a head changes, given the newest commit of its base."""
    fork = await find_merge_base(git_dir, base, head) or base
    changes = await objects.compare_trees(git_dir, fork, head)
    if fork == base:
        return PullChange(git_dir, fork, head, list(changes), base, head)
    undoing = await objects.compare_trees(git_dir, head, fork)
    # The base's guards and records stay as they are now, even where the change edits older versions of them.
    undoing = {path: entry for path, entry in undoing.items() if not _may_hold_rules(path)}
    old_tree = await objects.apply_changes(git_dir, base, undoing)
    return PullChange(git_dir, fork, head, list(changes), old_tree, await objects.apply_changes(git_dir, base, changes))


def _may_hold_rules(path: str) -> bool:
    return is_within(path, CODEPLOT_FOLDER) or path.endswith(SUFFIXES)


async def read_diffs(change: PullChange, paths: list[str], redactor: Redactor) -> list[FileDiff]:
    """Read the diffs of some of a change's files. One that is binary, or over 2 MB, is left out.

    git compares the decoded and redacted texts, so a file reads the same however it was saved.
    """
    async with make_scratch_folder() as folder:
        await run_on_heavy_thread(_write_versions, change, paths, redactor, folder)
        options = ["--no-index", "--no-prefix", "--no-ext-diff", "--text", "--find-renames", f"-U{CONTEXT_LINES}"]
        compared = await run_git("diff", *options, "old", "new", cwd=folder, limit=_MAX_DIFF_BYTES)
    if compared.is_cut:
        raise DiffTooLarge
    if compared.code > 1:
        raise GitProblem("`git diff` failed on the server.")
    return _parse_diffs(compared.output.decode(errors="replace"), [decode_path(path) for path in paths])


def _write_versions(change: PullChange, paths: list[str], redactor: Redactor, folder: Path) -> None:
    """Write each file's two versions under its place in `paths`, so that no path of theirs reaches the disk."""
    with open_local_git(change.git_dir) as git:
        old_files = list_committed_files(git, change.fork)
        new_files = list_committed_files(git, change.head)
        for side in ("old", "new"):
            (folder / side).mkdir()
        for place, path in enumerate(paths):
            new_text = _read_text(new_files, path, redactor)
            if new_text is None and new_files.has(path):
                continue
            for side, text in (("old", _read_text(old_files, path, redactor)), ("new", new_text)):
                if text is not None:
                    (folder / side / str(place)).write_bytes(text.encode(errors="replace"))


def _read_text(files: FileSet, path: str, redactor: Redactor) -> str | None:
    """Read a file's text without its secrets. A secret of several lines leaves as many, to keep the lines' numbers."""
    data = files.read(path)
    if data is None or (text := decode(data)) is None:
        return None
    text = text.replace("\r\n", "\n")
    for secret in sorted(redactor.find_secrets(text), key=len, reverse=True):
        if "\n" in secret:
            text = text.replace(secret, REDACTED + "\n" * secret.count("\n"))
    return redactor.redact(text)


def _parse_diffs(output: str, paths: list[str]) -> list[FileDiff]:
    diffs: list[FileDiff] = []
    old_number = new_number = 0
    for row in output.split("\n"):
        if header := _FILE_HEADER.fullmatch(row):
            diffs.append(FileDiff(path=paths[int(header[2])], old_path=paths[int(header[1])]))
        elif hunk := _HUNK.match(row):
            old_number = int(hunk[1])
            new_number = int(hunk[2])
            diffs[-1].shown.append(f"@@{hunk[3]}")
        elif row.startswith(("new file", "deleted file")):
            diffs[-1].state = row.partition(" ")[0]
        elif row.startswith((" ", "+", "-")) and diffs[-1].shown:
            sign = row[0]
            text = clip(row[1:].rstrip(), MAX_LINE_CHARACTERS)
            number = old_number if sign == "-" else new_number
            diffs[-1].shown.append(f"{sign}{number}\t{text}")
            if sign != " ":
                diffs[-1].lines.append(ChangedLine(number, text, is_removed=sign == "-"))
            if sign != "+":
                old_number += 1
            if sign != "-":
                new_number += 1
    return sorted(diffs, key=lambda diff: diff.path)
