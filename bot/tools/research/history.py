"""The repository's past: its log, blame, and single commits."""

import asyncio
from dataclasses import replace
from itertools import groupby

from pydantic import BaseModel, Field

from bot.agent.session import Session
from bot.agent.state.histories import Call
from bot.agent.tool import READ, Tool
from bot.errors import Problem
from bot.repository.reading import history
from bot.repository.reading.bot_authors import is_bot_author
from bot.repository.reading.history import Commit
from bot.repository.reading.snapshot import Snapshot
from bot.tools.research.reading import ReadFile, format_numbered_page, read_redacted_lines
from bot.wording import clip, clip_to_line, format_count
from bot.workspace.access import build_git_need, run_with_git_access
from bot.workspace.checkouts import compute_page_size, cut_page, locate_path, open_snapshot
from bot.workspace.survey.commits import fetch_whole_history

NEWEST_SHOWN = 15
OLDEST_SHOWN = 5
BOT_COMMITS_SHOWN = 3
MAX_COMMITS = 1000
MAX_BLAMED_LINES = 200
SHALLOW_NOTE = (
    "[The history is cut short here: the repository itself is a shallow clone. Older commits cannot be seen.]"
)


class GitLog(BaseModel):
    path: str | None = Field(None, description="A file or folder, also one that is gone.")
    containing: str | None = Field(None, max_length=500, description="Only commits that add or remove this exact text.")
    about: str | None = Field(
        None, max_length=500, description="Only commits whose message matches this expression, in any case."
    )


class GitShow(BaseModel):
    ref: str = Field(max_length=300, description="A commit id (`abc1234`, `abc1234^`), a branch or a tag.")
    path: str | None = Field(None, description="Gives this file as it was at the ref, instead of the commit.")
    diff: bool | None = Field(None, description="With `path`: gives the commit, with only that path's changes.")
    start: int | None = Field(None, description="For a file: its first line.")
    page: int = Field(1, ge=1, description="For a long diff.")


async def git_log(session: Session, _: Call, arguments: GitLog) -> str:
    """List the commits that match. Of a long list, only the newest and the oldest are shown."""
    snapshot, path = await _open_with_history(session, arguments.path or "")
    wanted = {"containing": arguments.containing or "", "about": arguments.about or ""}
    commits = await history.search_commits(snapshot, path=path.strip("/"), limit=MAX_COMMITS, **wanted)
    is_cut = len(commits) == MAX_COMMITS
    commits, left_out = _drop_older_bot_commits(commits)
    room = compute_page_size(session) // 50
    entries = await asyncio.to_thread(lambda: [_format_log_entry(session, commit, room) for commit in commits])
    # The reason for a thing is most often in the commit that brought it in, so the oldest are kept too.
    if is_cut:
        entries = [
            *entries[: NEWEST_SHOWN + OLDEST_SHOWN],
            f"[Cut here. There are over {MAX_COMMITS - 1:,} commits. Narrow it.]",
        ]
    elif len(commits) > NEWEST_SHOWN + OLDEST_SHOWN:
        gap = f"[Cut: {format_count(len(commits) - NEWEST_SHOWN - OLDEST_SHOWN, 'commit')} between. The oldest follow.]"
        entries = [*entries[:NEWEST_SHOWN], gap, *entries[-OLDEST_SHOWN:]]
    if left_out:
        entries.append(f"[Left out: {format_count(left_out, 'older commit')} by bots. `about` finds them.]")
    if snapshot.is_shallow:
        entries.append(SHALLOW_NOTE)
    return "\n".join(entries) or "No commit matches."


def _drop_older_bot_commits(commits: list[Commit]) -> tuple[list[Commit], int]:
    """Of a list that is too long to show, drop all but the newest few commits of bots. Also returns how many went."""
    if len(commits) <= NEWEST_SHOWN + OLDEST_SHOWN:
        return commits, 0
    by_bots = [commit.id for commit in commits if is_bot_author(commit.author)]
    dropped = set(by_bots[BOT_COMMITS_SHOWN:])
    return [commit for commit in commits if commit.id not in dropped], len(dropped)


async def git_blame(session: Session, _: Call, arguments: ReadFile) -> str:
    """Show a range of a file's lines, grouped under the commits that last changed them."""
    snapshot, path = await _open_with_history(session, arguments.path)
    lines = await read_redacted_lines(session, snapshot, path)
    first = max(arguments.start or 1, 1)
    wanted_last = min(arguments.end or len(lines), len(lines))
    last = min(wanted_last, first + MAX_BLAMED_LINES - 1)
    if first > last:
        raise Problem(f"That range is empty: {arguments.path} has {format_count(len(lines), 'line')}.")
    rows = []
    blamed = enumerate(await history.blame_lines(snapshot, path, first, last), first)
    for commit, stretch in groupby(blamed, key=lambda pair: pair[1]):
        rows.append(_format_headline(session, commit))
        rows += [f"{number}\t{clip(line, 160)}" for number, _ in stretch for line in lines[number - 1 : number]]
    if last < wanted_last:
        rows.append(f"[Read on with start={last + 1}.]")
    if snapshot.is_shallow:
        rows.append(SHALLOW_NOTE)
    return "\n".join(rows)


async def git_show(session: Session, _: Call, arguments: GitShow) -> str:
    """Show a page of a commit's message and diff, or of a file as it was at that commit."""
    snapshot, path = await _open_with_history(session, arguments.path or "")
    commit_id = await history.resolve_commit(snapshot, arguments.ref) or await _fetch_ref(
        session, snapshot, arguments.ref
    )
    if path and not arguments.diff:
        lines = await read_redacted_lines(session, replace(snapshot, commit=commit_id), path)
        return f"At {commit_id[:10]}: {format_numbered_page(session, path, lines, arguments.start, None)}"
    commit = await history.read_commit(snapshot, commit_id)
    diff = await history.read_commit_diff(snapshot, commit_id, path)
    text = "\n\n".join(filter(None, [_format_headline(session, commit), commit.body, diff]))
    return cut_page(session, await asyncio.to_thread(session.services.redactor.redact, text), arguments.page)


async def _open_with_history(session: Session, path: str) -> tuple[Snapshot, str]:
    """Open the repository that a path is in, with all the history that can be had. Also returns the path within it."""
    name, path = locate_path(session, path)
    snapshot = await open_snapshot(session, name)
    await fetch_whole_history(session, snapshot)
    return snapshot, path


async def _fetch_ref(session: Session, snapshot: Snapshot, ref: str) -> str:
    """Fetch a ref that the mirror lacks, and return its commit id."""
    repo = snapshot.repo.model_copy(update={"ref": ref.removeprefix("origin/"), "folder": None})
    need = build_git_need(repo, f"read {repo.name} at {ref}")
    return (await run_with_git_access(session, repo, need, session.services.mirrors.fetch_snapshot)).commit


def _format_headline(session: Session, commit: Commit) -> str:
    return f"{commit.id[:10]} {commit.date} {commit.author}: {_shorten_message(session, commit.subject, 200)}"


def _shorten_message(session: Session, message: str, room: int) -> str:
    """Put a commit's message on one line. It is redacted first, since half of a secret would not be recognised."""
    return clip_to_line(session.services.redactor.redact(message), room)


def _format_log_entry(session: Session, commit: Commit, room: int) -> str:
    details = [_shorten_message(session, commit.body, room), clip(", ".join(commit.files), room // 4)]
    return "\n    ".join(filter(None, [_format_headline(session, commit), *details]))


TOOLS = [
    Tool("git_log", "List commits, newest first, with their messages and files.", GitLog, READ, git_log),
    Tool("git_blame", "Show which commit last changed each line of a file.", ReadFile, READ, git_blame),
    Tool("git_show", "Show a commit's message and diff, or a file as it was at another ref.", GitShow, READ, git_show),
]
