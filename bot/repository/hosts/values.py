"""Issues and pull requests, in the same form for every host."""

from dataclasses import dataclass
from typing import Literal

PullRequestState = Literal["open", "merged", "closed"]


@dataclass(frozen=True, kw_only=True)
class PullRequest:
    number: int
    url: str
    state: PullRequestState
    title: str
    body: str
    branch: str
    head: str
    """The newest commit of its branch."""
    tested: str = ""
    """The commit that checks run on, where that is not `head`."""
    activity: str = ""
    """Changes whenever someone comments or reviews."""
    is_untouched: bool = False
    """Whether the host says that nothing has happened to it since it was opened."""
    base: str = ""
    """The branch that it is to be merged into."""
    author: str = ""
    account: str = ""
    """What `Api.may_write` knows the author by."""
    is_draft: bool = False
    is_from_fork: bool = False


@dataclass(frozen=True)
class CommitStatus:
    """A check's result on a commit. `error` means that the check could not be made."""

    name: str
    state: Literal["success", "failure", "error"]
    description: str


@dataclass(frozen=True, kw_only=True)
class Comment:
    id: str
    author: str
    account: str
    """What `Api.may_write` knows the author by."""
    text: str
    url: str = ""
    path: str = ""
    line: int | None = None
    thread: str = ""
    """Where a reply goes. Empty if the host can only add a comment to the whole pull request."""

    @property
    def place(self) -> str:
        """The file and line that it is about, if any."""
        if self.line:
            return f"{self.path}:{self.line}"
        return self.path

    @property
    def byline(self) -> str:
        if self.path:
            return f"{self.author}, on {self.place}"
        return self.author


@dataclass(frozen=True)
class Conversation:
    """All comments and reviews on a pull request, and whether a reviewer asks for changes."""

    comments: list[Comment]
    changes_requested: bool = False


@dataclass(frozen=True)
class FailedCheck:
    name: str
    summary: str
    url: str
    job_id: int | None = None
    """Set if the host may have a log of it."""
    annotated_id: int | None = None
    """Set if the host has annotations for it."""


@dataclass(frozen=True, kw_only=True)
class Issue:
    """An issue or a pull request, as one reads it. Only a pull request has a diff."""

    number: int = 0
    title: str
    body: str
    state: str
    url: str
    comments: list[Comment]
    diff: str = ""
    gaps: tuple[str, ...] = ()
    """A sentence for each part that was not read."""
