"""What Codeplot must know about a kind of git host."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from bot.errors import Problem
from bot.repository.failures import Refusal
from bot.repository.hosts.calls import Calls
from bot.repository.hosts.values import Comment, CommitStatus, Conversation, FailedCheck, Issue, PullRequest

MAX_OPEN_PULL_REQUESTS = 100
"""How many open pull requests, the most recently changed first, are reviewed, or searched for a record's number."""
MAX_CHANGED_FILES = 3_000
"""The most files of one pull request that GitHub lists."""
_CANNOT_REVIEW = "Codeplot cannot post a review on this kind of host."
_CANNOT_OPEN_ISSUE = "Codeplot cannot open an issue on this kind of host."


class Api(ABC):
    """A host's API for one repository. The paths that its methods give to `calls` are below `build_address`."""

    noun: ClassVar[str] = "pull request"
    accept: ClassVar[str] = "application/json"
    size_field: ClassVar[str] = "per_page"
    """The query field that sets the size of a page."""

    def __init__(self, calls: Calls, project: str) -> None:
        self.calls = calls
        self.project = project
        self.gaps = calls.gaps
        """A sentence for each kind of thing that could not be read, and that a method went on without."""

    @staticmethod
    @abstractmethod
    def build_address(server_url: str, project: str) -> str:
        """Builds the URL of a repository in the API."""

    @abstractmethod
    async def find_pull_requests(self, branch: str) -> list[PullRequest]:
        """Lists the pull requests from a branch of this repository, whatever their state."""

    @abstractmethod
    async def create_pull_request(self, branch: str, base: str, title: str, body: str) -> PullRequest: ...

    @abstractmethod
    async def update_pull_request(self, number: int, title: str, body: str) -> PullRequest: ...

    @abstractmethod
    async def read_pull_request(self, number: int) -> PullRequest: ...

    @abstractmethod
    async def read_conversation(self, pull: PullRequest) -> Conversation:
        """Reads a pull request's comments and reviews."""

    @abstractmethod
    async def list_failed_checks(self, commit: str) -> list[FailedCheck]: ...

    async def list_annotations(self, check: FailedCheck) -> list[str]:
        """Lists what a failed check says about lines of the code, its errors first."""
        return []

    async def read_log_end(self, check: FailedCheck) -> str:
        """Reads the last lines of a failed check's log. Empty if the host has none."""
        return ""

    @abstractmethod
    async def may_write(self, account: str) -> bool:
        """Whether an account may push to the repository."""

    @abstractmethod
    async def reply_to_comment(self, number: int, comment: Comment, text: str) -> None: ...

    async def create_comment(self, number: int, text: str) -> str:
        """Comments on a whole pull request, and returns the id that `read_conversation` gives that comment."""
        raise Problem(_CANNOT_REVIEW)

    async def edit_comment(self, number: int, comment_id: str, text: str) -> None:
        raise Problem(_CANNOT_REVIEW)

    async def delete_comment(self, number: int, comment_id: str) -> None:
        raise Problem(_CANNOT_REVIEW)

    async def set_commit_status(self, pull: PullRequest, status: CommitStatus) -> None:
        """Sets a status on a pull request's head."""
        raise Problem(_CANNOT_REVIEW)

    @abstractmethod
    async def is_private(self) -> bool: ...

    @abstractmethod
    async def read_branch_tip(self, branch: str) -> str:
        """Reads the id of a branch's newest commit."""

    @abstractmethod
    async def list_open_pull_requests(self, most: int = MAX_OPEN_PULL_REQUESTS) -> list[PullRequest]:
        """Lists up to `most` open pull requests, the most recently changed first."""

    @abstractmethod
    async def list_changed_paths(self, number: int) -> list[str]:
        """Lists the files that a pull request adds or changes."""

    @abstractmethod
    async def read_diff(self, number: int) -> str: ...

    @abstractmethod
    async def read_issue(self, number: int) -> Issue: ...

    async def list_recent_issues(self, since: str) -> list[Issue]:
        """Lists at least the issues opened since a time in ISO 8601, whatever their state, without their comments."""
        raise Problem(_CANNOT_OPEN_ISSUE)

    async def create_issue(self, title: str, body: str) -> Issue:
        raise Problem(_CANNOT_OPEN_ISSUE)

    async def close_issue(self, number: int) -> None:
        raise Problem(_CANNOT_OPEN_ISSUE)

    async def update_issue(self, number: int, title: str, body: str) -> Issue:
        raise Problem(_CANNOT_OPEN_ISSUE)


def join_file_diffs(files: Sequence[tuple[str, str, str | None]]) -> str:
    """Joins each file's old path, new path and changes into one diff, which says what the host left out."""
    parts = []
    for old, new, changes in files:
        shown = changes or "(The host shows no changed lines for this file.)"
        parts += [f"--- a/{old}", f"+++ b/{new}", shown.removesuffix("\n")]
    if len(files) >= MAX_CHANGED_FILES:
        parts.append(f"(Only the first {MAX_CHANGED_FILES:,} files are listed.)")
    return "\n".join(parts)


@dataclass(frozen=True, kw_only=True)
class Pages:
    """The addresses of a repository's web pages, as formats that follow the repository's own address."""

    commit: str
    file: str
    line: str
    lines: str
    compare: str
    as_source: str = ""
    """The query that shows markup as text, since a rendered page has no line anchors."""


def _choose_usual_git_user(token: str) -> str:
    return "x-access-token"


@dataclass(frozen=True, kw_only=True)
class Host:
    """One kind of git host: how to recognise it, where its pages are, and its API if Codeplot knows one."""

    name: str
    """The setting CODEPLOT_<NAME>_HOSTS, if there is one, lists its servers."""
    hostnames: str = "(?!)"
    """A pattern for the host names that give it away."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    """Other names of its public server, such as the one that takes SSH on port 443."""
    ignores_case: bool = False
    """Whether it takes a repository's path in any letter case."""
    lower_case_keys: str = "(?!)"
    """A pattern for the host names whose repositories have keys in lower case. Keys are stored, so it never changes."""
    depth: int | None = None
    """How many segments a repository's path has, if that never varies."""
    page: str = "(?!)"
    """A pattern for the start of what follows a repository's path in the address of one of its pages."""
    pages: Pages | None = None
    git_user: Callable[[str], str] = _choose_usual_git_user
    """The user name that git sends beside a token."""
    templates: tuple[str, ...] = ()
    """Where a repository keeps its pull request template, in lower case."""
    refusals: tuple[Refusal, ...] = ()
    api: type[Api] | None = None
    app_token: Callable[[str, str, str, str], Awaitable[str]] | None = None
    """Gives an app's token for one repository, from the server's URL, the repository, the app's id and its key."""
