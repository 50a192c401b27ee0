"""Looking up the commits that a survey names. Their dates and authors come from git, and never from the model."""

import datetime
import re
from contextlib import suppress

from bot.agent.session import Session
from bot.documents.survey.content import Change
from bot.errors import Problem
from bot.repository.failures import GitProblem
from bot.repository.reading import history
from bot.repository.reading.history import Commit
from bot.repository.reading.snapshot import Snapshot
from bot.wording import clip_to_line
from bot.workspace.access import build_git_need, run_with_git_access
from bot.workspace.checkouts import locate_path, open_snapshot

COMMIT_ID = re.compile(r"[0-9a-fA-F]{7,64}")


async def fetch_whole_history(session: Session, snapshot: Snapshot) -> None:
    """Deepen a shallow mirror as far as its remote allows. `snapshot.is_shallow` then says whether that was all."""
    if not snapshot.is_shallow:
        return
    mirrors = session.services.mirrors
    need = build_git_need(snapshot.repo, f"read the history of {snapshot.repo.name}")
    with suppress(GitProblem):
        await run_with_git_access(
            session, snapshot.repo, need, lambda repo, auth: mirrors.fetch_history(repo, auth, snapshot.commit)
        )


async def open_surveyed_repository(session: Session) -> Snapshot:
    """Open the session's repository, with all the history that can be had."""
    snapshot = await open_snapshot(session, locate_path(session, "")[0])
    await fetch_whole_history(session, snapshot)
    return snapshot


async def find_past_commit(snapshot: Snapshot, commit_id: str) -> Commit:
    """Read the commit with this id. Raises Problem unless it is in the history of the snapshot's own commit."""
    found = None
    if COMMIT_ID.fullmatch(commit_id):
        found = await history.resolve_commit(snapshot, commit_id)
    if found is None or await history.list_commits(snapshot, "--max-count=1", found, f"^{snapshot.commit}", "--"):
        raise Problem(f"`{clip_to_line(commit_id, 70)}` is no commit in this branch's history.")
    commit = await history.read_commit(snapshot, found)
    if merged := await history.resolve_commit(snapshot, f"{found}^2"):  # Whoever merged a branch did not write it.
        return commit._replace(author=(await history.read_commit(snapshot, merged)).author)
    return commit


async def is_first_commit(snapshot: Snapshot, commit_id: str) -> bool:
    """Whether a commit has no parent. Such a one brings in many decisions at once."""
    return await history.resolve_commit(snapshot, f"{commit_id}^") is None


async def describe_change(session: Session, snapshot: Snapshot, commit: Commit) -> Change:
    """Take from a commit what a record states of it, redacted."""
    redact = session.services.redactor.redact
    return Change(
        commit=commit.id,
        date=datetime.date.fromisoformat(commit.date),
        author=clip_to_line(redact(commit.author), 60),
        subject=clip_to_line(redact(commit.subject), 120),
        is_first_commit=await is_first_commit(snapshot, commit.id),
    )
