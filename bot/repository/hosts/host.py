"""What Codeplot must know about a kind of git host."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import ClassVar

from bot.repository.failures import Refusal
from bot.repository.hosts.calls import Calls
from bot.repository.hosts.values import Comment, Conversation, FailedCheck, Issue, PullRequest

MAX_OPEN_PULL_REQUESTS = 100
"""How many open pull requests, the most recently changed first, are searched for a record's number."""


class Api(ABC):
    """A host's API for one repository. The paths that its methods give to `calls` are below `build_address`."""

    noun: ClassVar[str] = "pull request"
    accept: ClassVar[str] = "application/json"
    size_field: ClassVar[str] = "per_page"
    """The query field that sets the size of a page."""

    def __init__(self, calls: Calls, project: str) -> None:
        self.calls = calls
        self.project = project

    @staticmethod
    @abstractmethod
    def build_address(server_url: str, project: str) -> str:
        """Builds the URL of a repository in the API."""

    @staticmethod
    def escape_commands(text: str) -> str:
        """Rewrites a text so that the host does not take any of it for a command."""
        return text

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

    @abstractmethod
    async def may_write(self, account: str) -> bool:
        """Whether an account may push to the repository."""

    @abstractmethod
    async def reply_to_comment(self, number: int, comment: Comment, text: str) -> None: ...

    @abstractmethod
    async def is_private(self) -> bool: ...

    @abstractmethod
    async def read_branch_tip(self, branch: str) -> str:
        """Reads the id of a branch's newest commit."""

    @abstractmethod
    async def list_open_pull_requests(self) -> list[PullRequest]:
        """Lists at most MAX_OPEN_PULL_REQUESTS open pull requests, the most recently changed first."""

    @abstractmethod
    async def list_changed_paths(self, number: int) -> list[str]:
        """Lists the files that a pull request adds or changes."""

    @abstractmethod
    async def read_diff(self, number: int) -> str: ...

    @abstractmethod
    async def read_issue(self, number: int) -> Issue: ...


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
    """Whether a repository is known by its path in lower case. Stored keys follow from this, so it never changes."""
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
