"""The changes to review: the latest that people merged into a clone, and patches that are planted on its tip."""

import email
import email.policy
from dataclasses import dataclass
from pathlib import Path

from benchmarks.trial.case import TrialError
from bot.decoding import decode
from bot.errors import Problem
from bot.repository.git import objects
from bot.repository.git.commits import CommitMessage, Committer, make_commit
from bot.repository.git.running import read_git_output, run_git
from bot.repository.hosts.values import PullRequest
from bot.repository.reading.bot_authors import is_bot_author

MAX_COMMITS_READ = 2_000


@dataclass(frozen=True)
class Change:
    name: str
    base: str
    head: str
    title: str
    body: str
    planted_against: str = ""
    """The record that a planted change breaks. The reviewer is not told."""

    def build_pull_request(self) -> PullRequest:
        return PullRequest(number=1, url="", state="open", title=self.title, body=self.body, branch="", head=self.head)


async def read_git(git_dir: Path, *arguments: str) -> str:
    return (await read_git_output(git_dir, *arguments)).decode(errors="replace").strip()


async def borrow_clone(clone: Path, git_dir: Path) -> None:
    """Make a repository that reads a clone's objects, so that nothing is written into the clone."""
    cloned = await run_git("rev-parse", "--path-format=absolute", "--git-path", "objects", "HEAD", cwd=clone)
    if cloned.code:
        raise TrialError(f"{clone} is no git repository with a commit.")
    borrowed, tip = cloned.output.decode().splitlines()
    await objects.create_repository(git_dir, tip)
    (git_dir / "objects" / "info").mkdir(exist_ok=True)
    (git_dir / "objects" / "info" / "alternates").write_text(f"{borrowed}\n", encoding="utf-8")
    await read_git(git_dir, "update-ref", "HEAD", tip)


async def list_merged_changes(git_dir: Path, tip: str, count: int) -> list[Change]:
    """List the latest changes on the first-parent line. Bots' are left out, since they would flatter the silence."""
    rows = await read_git(git_dir, "rev-list", "--first-parent", "--parents", f"--max-count={MAX_COMMITS_READ}", tip)
    changes = []
    for row in rows.splitlines():
        commit, *parents = row.split()
        if len(changes) == count or not parents:
            break
        # The commits that a merge brings in stand for its description, and their author for its author.
        log = await read_git(git_dir, "log", "--no-merges", "--format=%an%x00%B%x00", f"{parents[0]}..{commit}")
        fields = [field.strip() for field in log.split("\0")[:-1]]
        if not fields or is_bot_author(fields[-2]):
            continue
        title, _, body = "\n\n".join(reversed(fields[1::2])).partition("\n")
        changes.append(Change(commit[:10], parents[0], commit, title, body.strip()))
    return changes


async def plant_change(git_dir: Path, tip: str, path: Path) -> Change:
    """Commit a patch on the tip. Before its diff stand `Subject:` and `Breaks:` lines, and then any description."""
    head, start, diff = (decode(path.read_bytes()) or "").replace("\r\n", "\n").partition("diff --git ")
    message = email.message_from_string(head, policy=email.policy.default)
    if not (start and message["Subject"] and message["Breaks"]):
        raise TrialError(f"{path} needs a `Subject:` line, a `Breaks:` line with a record's path, and then a git diff.")
    try:
        tree = await objects.apply_patch(git_dir, tip, f"{start}{diff.rstrip(chr(10))}\n".encode())
    except Problem as problem:
        raise TrialError(f"{path} does not apply to {tip[:10]}. {problem}") from None
    commit = await make_commit(git_dir, tree, [tip], "planted", CommitMessage(message["Subject"]), Committer())
    body = head.partition("\n\n")[2].strip()
    return Change(f"planted-{path.stem}", tip, commit, str(message["Subject"]), body, str(message["Breaks"]).strip())
