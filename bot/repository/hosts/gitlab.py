"""GitLab, on gitlab.com or a server of one's own, which may be under a path."""

from collections.abc import Sequence
from urllib.parse import quote

from bot.repository.failures import AccessDenied, Refusal
from bot.repository.hosts.calls import Shape
from bot.repository.hosts.host import MAX_CHANGED_FILES, MAX_OPEN_PULL_REQUESTS, Api, Host, Pages, join_file_diffs
from bot.repository.hosts.logs import TAIL_BYTES, extract_log_end
from bot.repository.hosts.values import (
    Comment,
    CommitStatus,
    Conversation,
    FailedCheck,
    Issue,
    PullRequest,
    PullRequestState,
)

_DEVELOPER = 30
"""The lowest access level that may push."""
_DIFFS_PER_PAGE = 20
"""GitLab answers 500 when it is asked for more than 30."""
_ENDED: dict[str, PullRequestState] = {"merged": "merged", "closed": "closed"}


class _GitLabIssue(Shape):
    iid: int
    web_url: str
    state: str
    title: str = ""
    description: str | None = None

    def build_issue(self, comments: Sequence[Comment] = ()) -> Issue:
        return Issue(
            number=self.iid,
            title=self.title,
            body=self.description or "",
            state=self.state,
            url=self.web_url,
            comments=list(comments),
        )


class _Pipeline(Shape):
    sha: str


class _User(Shape):
    id: int
    username: str


class _MergeRequest(_GitLabIssue):
    author: _User | None = None
    draft: bool = False
    source_branch: str = ""
    target_branch: str = ""
    source_project_id: int | None = None
    target_project_id: int | None = None
    sha: str | None = None
    head_pipeline: _Pipeline | None = None
    updated_at: str = ""
    user_notes_count: int = 0

    def build_pull_request(self) -> PullRequest:
        # A pipeline may run on the result of the merge.
        tested = ""
        if self.head_pipeline:
            tested = self.head_pipeline.sha
        author = self.author or _User(id=0, username="ghost")
        return PullRequest(
            number=self.iid,
            url=self.web_url,
            state=_ENDED.get(self.state, "open"),
            title=self.title,
            body=self.description or "",
            branch=self.source_branch,
            head=self.sha or "",
            tested=tested,
            activity=f"{self.updated_at} {self.user_notes_count}",
            base=self.target_branch,
            author=author.username,
            account=str(author.id),
            is_draft=self.draft,
            is_from_fork=self.source_project_id != self.target_project_id,
        )


class _NotePosition(Shape):
    new_path: str | None = None
    new_line: int | None = None
    old_line: int | None = None


class _Note(Shape):
    id: int
    body: str
    author: _User
    system: bool = False
    internal: bool = False
    confidential: bool = False
    """What older servers call an internal note."""
    position: _NotePosition | None = None


class _NoteThread(Shape):
    id: str
    notes: list[_Note]


class _Reviewer(Shape):
    state: str


class _GitLabStatus(Shape):
    id: int
    name: str
    status: str
    allow_failure: bool = False
    description: str | None = None
    target_url: str | None = None


class _Project(Shape):
    visibility: str = "public"


class _Member(Shape):
    access_level: int


class _GitLabCommit(Shape):
    id: str


class _GitLabBranch(Shape):
    commit: _GitLabCommit


class _FileDiff(Shape):
    old_path: str
    new_path: str
    diff: str = ""


class GitLabApi(Api):
    noun = "merge request"

    @staticmethod
    def build_address(server_url: str, project: str) -> str:
        return f"{server_url}/api/v4/projects/{quote(project, safe='')}"

    async def find_pull_requests(self, branch: str) -> list[PullRequest]:
        found = await self.calls.read_pages("/merge_requests", _MergeRequest, {"state": "all", "source_branch": branch})
        # The list also has merge requests from forks whose branch has the same name.
        return [each.build_pull_request() for each in found if each.source_project_id == each.target_project_id]

    async def create_pull_request(self, branch: str, base: str, title: str, body: str) -> PullRequest:
        fields = {"title": title, "description": body, "source_branch": branch, "target_branch": base}
        return (await self.calls.send_json("POST", "/merge_requests", _MergeRequest, **fields)).build_pull_request()

    async def update_pull_request(self, number: int, title: str, body: str) -> PullRequest:
        path = f"/merge_requests/{number}"
        return (
            await self.calls.send_json("PUT", path, _MergeRequest, title=title, description=body)
        ).build_pull_request()

    async def read_pull_request(self, number: int) -> PullRequest:
        return (await self.calls.read_one(f"/merge_requests/{number}", _MergeRequest)).build_pull_request()

    async def read_conversation(self, pull: PullRequest) -> Conversation:
        comments = await self._list_comments(f"/merge_requests/{pull.number}", pull.url)
        reviewers = await self.calls.read_pages(f"/merge_requests/{pull.number}/reviewers", _Reviewer)
        return Conversation(comments, any(reviewer.state == "requested_changes" for reviewer in reviewers))

    async def _list_comments(self, subject: str, url: str) -> list[Comment]:
        threads = await self.calls.read_pages(f"{subject}/discussions", _NoteThread)
        # Only a project's members may read an internal note, and a channel has other people in it.
        return [
            _build_comment(note, thread.id, url)
            for thread in threads
            for note in thread.notes
            if not (note.system or note.internal or note.confidential)
        ]

    async def list_failed_checks(self, commit: str) -> list[FailedCheck]:
        statuses = await self.calls.read_pages(f"/repository/commits/{commit}/statuses", _GitLabStatus)
        # A commit can have several pipelines, and the list has the jobs of each.
        newest = {status.name: status for status in sorted(statuses, key=lambda status: status.id)}
        return [
            FailedCheck(status.name, status.description or "", status.target_url or "", job_id=status.id)
            for status in newest.values()
            if status.status == "failed" and not status.allow_failure
        ]

    async def read_log_end(self, check: FailedCheck) -> str:
        try:
            return extract_log_end(await self.calls.read_tail(f"/jobs/{check.job_id}/trace", TAIL_BYTES))
        except AccessDenied as denied:
            if denied.is_missing:
                return ""  # The status is another service's, or that of a job that only starts a pipeline.
            raise

    async def may_write(self, account: str) -> bool:
        return (await self.calls.read_one(f"/members/all/{account}", _Member)).access_level >= _DEVELOPER

    async def reply_to_comment(self, number: int, comment: Comment, text: str) -> None:
        await self.calls.send_json(
            "POST", f"/merge_requests/{number}/discussions/{comment.thread}/notes", _Note, body=text
        )

    async def create_comment(self, number: int, text: str) -> str:
        note = await self.calls.send_json("POST", f"/merge_requests/{number}/notes", _Note, body=text)
        return f"note-{note.id}"

    async def edit_comment(self, number: int, comment_id: str, text: str) -> None:
        await self.calls.send_json("PUT", _build_note_path(number, comment_id), _Note, body=text)

    async def delete_comment(self, number: int, comment_id: str) -> None:
        await self.calls.take_back("DELETE", _build_note_path(number, comment_id))

    async def set_commit_status(self, pull: PullRequest, status: CommitStatus) -> None:
        # GitLab has no state for a check that could not be made. The description tells the two apart.
        fields = {"name": status.name, "state": "failed", "description": status.description}
        if status.state == "success":
            fields["state"] = "success"
        if pull.is_from_fork:
            fields["ref"] = f"refs/merge-requests/{pull.number}/head"  # No branch of this project has the commit.
        await self.calls.send_json("POST", f"/statuses/{pull.head}", Shape, **fields)

    async def is_private(self) -> bool:
        return (await self.calls.read_one("", _Project)).visibility == "private"

    async def read_branch_tip(self, branch: str) -> str:
        return (await self.calls.read_one(f"/repository/branches/{quote(branch, safe='')}", _GitLabBranch)).commit.id

    async def list_open_pull_requests(self, most: int = MAX_OPEN_PULL_REQUESTS) -> list[PullRequest]:
        query = {"state": "opened", "order_by": "updated_at"}
        found = await self.calls.read_pages("/merge_requests", _MergeRequest, query, most=most)
        return [each.build_pull_request() for each in found]

    async def list_changed_paths(self, number: int) -> list[str]:
        return [file.new_path for file in await self._list_file_diffs(number)]

    async def read_diff(self, number: int) -> str:
        files = await self._list_file_diffs(number)
        return join_file_diffs([(file.old_path, file.new_path, file.diff) for file in files])

    async def _list_file_diffs(self, number: int) -> list[_FileDiff]:
        path = f"/merge_requests/{number}/diffs"
        return await self.calls.read_pages(path, _FileDiff, most=MAX_CHANGED_FILES, page_size=_DIFFS_PER_PAGE)

    async def read_issue(self, number: int) -> Issue:
        fields = await self.calls.read_one(f"/issues/{number}", _GitLabIssue)
        return fields.build_issue(await self._list_comments(f"/issues/{number}", fields.web_url))

    async def list_recent_issues(self, since: str) -> list[Issue]:
        found = await self.calls.read_pages("/issues", _GitLabIssue, {"scope": "all", "created_after": since})
        return [fields.build_issue() for fields in found]

    async def create_issue(self, title: str, body: str) -> Issue:
        fields = await self.calls.send_json("POST", "/issues", _GitLabIssue, title=title, description=body)
        return fields.build_issue()

    async def close_issue(self, number: int) -> None:
        await self.calls.take_back("PUT", f"/issues/{number}", state_event="close")

    async def update_issue(self, number: int, title: str, body: str) -> Issue:
        fields = await self.calls.send_json("PUT", f"/issues/{number}", _GitLabIssue, title=title, description=body)
        return fields.build_issue()


def _build_note_path(number: int, comment_id: str) -> str:
    return f"/merge_requests/{number}/notes/{comment_id.removeprefix('note-')}"


def _build_comment(note: _Note, thread: str, url: str) -> Comment:
    position = note.position or _NotePosition()
    return Comment(
        id=f"note-{note.id}",
        author=note.author.username,
        account=str(note.author.id),
        text=note.body,
        url=f"{url}#note_{note.id}",
        path=position.new_path or "",
        line=position.new_line or position.old_line,
        thread=thread,
    )


GITLAB = Host(
    name="gitlab",
    hostnames="gitlab",
    ignores_case=True,
    lower_case_keys="gitlab",
    aliases={"www.gitlab.com": "gitlab.com", "altssh.gitlab.com": "gitlab.com"},
    # Older addresses lack the dash that comes before these today.
    page=r"(tree|blob)/.|(merge_requests|issues|work_items)/\d+(/|$)",
    pages=Pages(
        commit="-/commit/{commit}",
        file="-/blob/{commit}/{path}",
        line="#L{first}",
        lines="#L{first}-{last}",
        compare="-/compare/{base}...{branch}",
        as_source="?plain=1",
    ),
    git_user=lambda token: "oauth2",
    templates=(".gitlab/merge_request_templates/default.md",),
    refusals=(
        Refusal(
            r"Cannot find valid SSO session",
            "The group requires single sign-on. The credential's owner must sign in to the group again.",
            another_credential_helps=True,
        ),
        Refusal(
            r"insufficient_scope",
            "The token lacks the `api` scope, which merge requests take.",
            another_credential_helps=True,
        ),
    ),
    api=GitLabApi,
)
