"""The part of GitHub's API that other hosts have copied."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from bot.repository.hosts.calls import Shape
from bot.repository.hosts.host import MAX_CHANGED_FILES, MAX_OPEN_PULL_REQUESTS, Api
from bot.repository.hosts.values import Comment, CommitStatus, Issue, PullRequest, PullRequestState


class Account(Shape):
    login: str = "ghost"


class PostedComment(Shape):
    """A comment or a review. Its user is missing once the account is deleted."""

    id: int
    user: Account | None = None
    body: str | None = None
    html_url: str = ""

    @property
    def author(self) -> str:
        return (self.user or Account()).login

    def build_comment(self, kind: str, *, path: str = "", line: int | None = None, thread: str = "") -> Comment:
        return Comment(
            id=f"{kind}-{self.id}",
            author=self.author,
            account=self.author,
            text=self.body or "",
            url=self.html_url,
            path=path,
            line=line,
            thread=thread,
        )


class _RepositoryId(Shape):
    id: int


class _Side(Shape):
    ref: str = ""
    sha: str = ""
    repo: _RepositoryId | None = None


class _IssueFields(Shape):
    number: int
    html_url: str
    state: str
    title: str = ""
    body: str | None = None

    def build_issue(self, comments: Sequence[Comment] = ()) -> Issue:
        return Issue(
            number=self.number,
            title=self.title,
            body=self.body or "",
            state=self.state,
            url=self.html_url,
            comments=list(comments),
        )


class PullFields(_IssueFields):
    merged_at: str | None = None
    user: Account | None = None
    draft: bool = False
    head: _Side = _Side()
    base: _Side = _Side()
    created_at: str | None = None
    updated_at: str = ""
    comments: int = 0
    review_comments: int = 0

    def build_pull_request(self) -> PullRequest:
        author = (self.user or Account()).login
        return PullRequest(
            number=self.number,
            url=self.html_url,
            state=self._derive_state(),
            title=self.title,
            body=self.body or "",
            branch=self.head.ref,
            head=self.head.sha,
            activity=f"{self.updated_at} {self.comments} {self.review_comments}",
            is_untouched=self.updated_at == self.created_at and not (self.comments or self.review_comments),
            base=self.base.ref,
            author=author,
            account=author,
            is_draft=self.draft,
            is_from_fork=self.head.repo != self.base.repo,
        )

    def _derive_state(self) -> PullRequestState:
        if self.merged_at:
            return "merged"
        if self.state == "open":
            return "open"
        return "closed"


class _Visibility(Shape):
    private: bool


class _ChangedFile(Shape):
    filename: str


def _build_comment_path(comment_id: str) -> str:
    return f"/issues/comments/{comment_id.removeprefix('comment-')}"


class GitHubStyleApi(Api):
    """The calls that are the same on GitHub and on the hosts that copied its API."""

    newest_first: ClassVar[dict[str, str]]
    """The query that lists the most recently changed pull requests first."""

    @abstractmethod
    async def list_issue_comments(self, number: int) -> list[Comment]:
        """Lists the comments on a whole issue or pull request."""

    async def create_pull_request(self, branch: str, base: str, title: str, body: str) -> PullRequest:
        fields = await self.calls.send_json(
            "POST", "/pulls", PullFields, title=title, body=body, head=branch, base=base
        )
        return fields.build_pull_request()

    async def update_pull_request(self, number: int, title: str, body: str) -> PullRequest:
        return (
            await self.calls.send_json("PATCH", f"/pulls/{number}", PullFields, title=title, body=body)
        ).build_pull_request()

    async def read_pull_request(self, number: int) -> PullRequest:
        return (await self.calls.read_one(f"/pulls/{number}", PullFields)).build_pull_request()

    async def reply_to_comment(self, number: int, comment: Comment, text: str) -> None:
        await self.create_comment(number, text)

    async def create_comment(self, number: int, text: str) -> str:
        posted = await self.calls.send_json("POST", f"/issues/{number}/comments", PostedComment, body=text)
        return posted.build_comment("comment").id

    async def edit_comment(self, number: int, comment_id: str, text: str) -> None:
        await self.calls.send_json("PATCH", _build_comment_path(comment_id), PostedComment, body=text)

    async def delete_comment(self, number: int, comment_id: str) -> None:
        await self.calls.take_back("DELETE", _build_comment_path(comment_id))

    async def set_commit_status(self, pull: PullRequest, status: CommitStatus) -> None:
        fields = {"context": status.name, "state": status.state, "description": status.description}
        await self.calls.send_json("POST", f"/statuses/{pull.head}", Shape, **fields)

    async def is_private(self) -> bool:
        return (await self.calls.read_one("", _Visibility)).private

    async def list_open_pull_requests(self, most: int = MAX_OPEN_PULL_REQUESTS) -> list[PullRequest]:
        query = {"state": "open", **self.newest_first}
        found = await self.calls.read_pages("/pulls", PullFields, query, most=most)
        return [fields.build_pull_request() for fields in found]

    async def list_changed_paths(self, number: int) -> list[str]:
        files = await self.calls.read_pages(f"/pulls/{number}/files", _ChangedFile, most=MAX_CHANGED_FILES)
        return [file.filename for file in files]

    async def read_issue(self, number: int) -> Issue:
        fields = await self.calls.read_one(f"/issues/{number}", _IssueFields)
        return fields.build_issue(await self.list_issue_comments(number))

    async def list_recent_issues(self, since: str) -> list[Issue]:
        found = await self.calls.read_pages("/issues", _IssueFields, {"state": "all", "since": since})
        return [fields.build_issue() for fields in found]

    async def create_issue(self, title: str, body: str) -> Issue:
        return (await self.calls.send_json("POST", "/issues", _IssueFields, title=title, body=body)).build_issue()

    async def close_issue(self, number: int) -> None:
        await self.calls.take_back("PATCH", f"/issues/{number}", state="closed")

    async def update_issue(self, number: int, title: str, body: str) -> Issue:
        fields = await self.calls.send_json("PATCH", f"/issues/{number}", _IssueFields, title=title, body=body)
        return fields.build_issue()
