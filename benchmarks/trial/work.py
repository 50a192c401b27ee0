"""What a writer leaves behind: a pull request, and the conversation that led to it."""

import re
from pathlib import Path, PurePosixPath
from typing import Literal

from pydantic import BaseModel

from benchmarks.trial.case import TrialError
from bot.register.markups import SUFFIXES
from tests.fakes.git_repos import git

WRITERS = ("codeplot", "general")
NOT_A_RECORD = re.compile(r"template|^readme\.|^index\.", re.IGNORECASE)


class Turn(BaseModel):
    """One entry of the conversation."""

    act: Literal["shown", "typed", "clicked"]
    """The writer showed this text, or the team typed it, or the team clicked what has it as its label."""
    text: str


class PullRequest(BaseModel):
    title: str
    description: str
    commit_message: str
    diff: str
    record_path: str
    record: str


class Work(BaseModel):
    pull_request: PullRequest
    turns: list[Turn]


def collect_pull_request(repository: Path, base: str, head: str, title: str, description: str) -> PullRequest:
    """Read a branch. Its record is the longest page that it adds: a template or an index only if there is no other."""
    added = git(repository, "diff", "--name-only", "--no-renames", "--diff-filter=A", base, head).splitlines()
    pages = [path for path in added if path.endswith(SUFFIXES)]
    candidates = [path for path in pages if not NOT_A_RECORD.search(PurePosixPath(path).name)]
    texts = {path: git(repository, "show", f"{head}:{path}") for path in candidates or pages or added}
    if not texts:
        raise TrialError("The pull request adds no file.")
    record_path = max(texts, key=lambda path: len(texts[path]))
    return PullRequest(
        title=title,
        description=description,
        commit_message=git(repository, "log", "--format=%B", f"{base}..{head}"),
        diff=git(repository, "diff", base, head),
        record_path=record_path,
        record=texts[record_path],
    )
