"""What git knows of the past: the commits behind a path or a string, blame, and a commit's diff."""

import re
from datetime import UTC, datetime
from typing import NamedTuple

from bot.decoding import decode
from bot.errors import Problem
from bot.repository.failures import summarize_errors
from bot.repository.git import objects
from bot.repository.git.command import limit_to_path
from bot.repository.git.running import run_git
from bot.repository.reading.file_roles import classify_file
from bot.repository.reading.snapshot import Snapshot
from bot.repository.tree import clean_path

_TIMEOUT_SECONDS = 45
_MAX_OUTPUT_BYTES = 4 * 1024 * 1024
_FORMAT = "--format=%x1e%H%x00%aN%x00%as%x00%s%x00%b%x00"
_PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color")
_RELATIVE = re.compile(r"(HEAD|[0-9a-fA-F]{7,64})((?:[~^]\d{0,6}){0,8})")


class Commit(NamedTuple):
    id: str
    author: str
    date: str
    subject: str
    body: str
    files: list[str]


async def resolve_commit(snapshot: Snapshot, ref: str) -> str | None:
    """Finds the commit that an id, or a step back from one, names in the clone. HEAD is the snapshot's own commit."""
    relative = _RELATIVE.fullmatch(ref)
    if not relative or not snapshot.commit:
        return None
    start, steps_back = relative.groups()
    if start == "HEAD":
        start = snapshot.commit
    return await objects.find_object_id(snapshot.use_mirror(), f"{start}{steps_back}^{{commit}}")


async def search_commits(
    snapshot: Snapshot, *, path: str = "", containing: str = "", about: str = "", limit: int
) -> list[Commit]:
    """Lists the newest commits that touch a path, add or remove a string, or have certain words in their message."""
    if "\0" in containing + about:
        raise Problem("A search cannot hold control characters.")
    options = [f"--max-count={limit}", "--name-only", *_PLAIN_DIFF]
    if containing:
        options.append(f"-S{containing}")
    if about:
        options += ["--regexp-ignore-case", "--extended-regexp", f"--grep={about}"]
    path = clean_path(path)
    if path and await _is_file(snapshot, path):
        options.append("--follow")
    return await list_commits(snapshot, *options, snapshot.commit, *limit_to_path(path))


async def list_commits(snapshot: Snapshot, *arguments: str) -> list[Commit]:
    """Lists the commits that `git log` gives for these arguments."""
    if not snapshot.commit:
        return []
    found = []
    output = await _query_history(snapshot, "log", _FORMAT, *arguments)
    for entry in output.decode(errors="replace").split("\x1e"):
        fields = entry.split("\0")
        if len(fields) == 6:
            commit_id, author, date, subject, body, files = fields
            found.append(Commit(commit_id, author, date, subject, body.strip(), files.strip().splitlines()))
    return found


async def read_commit(snapshot: Snapshot, commit_id: str) -> Commit:
    return (await list_commits(snapshot, "--max-count=1", commit_id, "--"))[0]


async def read_commit_diff(snapshot: Snapshot, commit_id: str, path: str = "") -> str:
    """Shows what a commit changed, against its first parent: a table of the files, then the patch."""
    options = ["--format=", "--stat=120", "--patch", "--find-renames", "--diff-merges=first-parent", *_PLAIN_DIFF]
    output = await _query_history(snapshot, "show", *options, commit_id, *limit_to_path(clean_path(path)))
    text = decode(output) or output.decode(errors="replace")
    if path:
        return text
    patches = re.split(r"(?m)^(?=diff --git )", text)
    return "".join(_hide_generated_patch(patch) for patch in patches)


def _hide_generated_patch(patch: str) -> str:
    """Cuts a generated file's patch down to its name, since a lock file or a bundle would bury the change."""
    heading = patch.partition("\n")[0]
    if heading.startswith("diff --git ") and classify_file(heading.rpartition(" b/")[2]) == "generated":
        return f"{heading}\n[A generated file. Give its path to see this patch.]\n"
    return patch


async def blame_lines(snapshot: Snapshot, path: str, first: int, last: int) -> list[Commit]:
    """Finds, for each line from `first` to `last`, the commit that last changed it other than in its white space."""
    options = ["--line-porcelain", "-w", "--no-textconv", f"-L{first},{last}"]
    output = await _query_history(snapshot, "blame", *options, snapshot.commit, "--", clean_path(path))
    lines = []
    facts: dict[str, str] = {}
    for row in output.decode(errors="replace").split("\n"):
        if row.startswith("\t"):
            day = f"{datetime.fromtimestamp(int(facts['author-time']), UTC):%Y-%m-%d}"
            commit_id = next(iter(facts))  # Each line's block starts with it.
            lines.append(Commit(commit_id, facts["author"], day, facts.get("summary", ""), "", []))
            facts = {}
        else:
            name, _, value = row.partition(" ")
            facts[name] = value
    return lines


async def _is_file(snapshot: Snapshot, path: str) -> bool:
    kind = await run_git("cat-file", "-t", f"{snapshot.commit}:{path}", git_dir=snapshot.use_mirror())
    return kind.output.strip() == b"blob"


async def _query_history(snapshot: Snapshot, *arguments: str) -> bytes:
    finished = await run_git(
        *arguments, git_dir=snapshot.use_mirror(), timeout=_TIMEOUT_SECONDS, limit=_MAX_OUTPUT_BYTES
    )
    if finished.code != 0 and not finished.is_cut:
        raise Problem(f"git could not answer that: {summarize_errors(finished.errors)}")
    return finished.output
