"""Gitea, and Forgejo, which has the same API."""

from urllib.parse import quote

from bot.repository.hosts.calls import Shape
from bot.repository.hosts.github_style import Account, GitHubStyleApi, PostedComment, PullFields
from bot.repository.hosts.host import Host, Pages
from bot.repository.hosts.values import Comment, Conversation, FailedCheck, PullRequest


class _GiteaReview(PostedComment):
    state: str
    dismissed: bool = False
    comments_count: int = 0


class _GiteaLineComment(PostedComment):
    path: str
    position: int = 0
    original_position: int = 0


class _GiteaStatus(Shape):
    context: str
    status: str
    description: str = ""
    target_url: str = ""


class _GiteaCommit(Shape):
    id: str


class _GiteaBranch(Shape):
    commit: _GiteaCommit


class GiteaApi(GitHubStyleApi):
    size_field = "limit"
    newest_first = {"sort": "recentupdate"}

    @staticmethod
    def build_address(server_url: str, project: str) -> str:
        return f"{server_url}/api/v1/repos/{project}"

    async def find_pull_requests(self, branch: str) -> list[PullRequest]:
        # The list cannot be narrowed to a branch, and may be very long with the closed ones in it.
        found = await self.calls.read_pages("/pulls", PullFields, {"state": "open", **self.newest_first})
        found += await self.calls.read_pages("/pulls", PullFields, {"state": "closed", **self.newest_first}, most=50)
        own = [fields for fields in found if fields.head.ref == branch and fields.head.repo == fields.base.repo]
        return [fields.build_pull_request() for fields in own]

    async def list_issue_comments(self, number: int) -> list[Comment]:
        posts = await self.calls.read_list(f"/issues/{number}/comments", PostedComment)
        return [post.build_comment("comment") for post in posts]

    async def read_conversation(self, pull: PullRequest) -> Conversation:
        comments = await self.list_issue_comments(pull.number)
        wants_changes = {}
        for review in await self.calls.read_pages(f"/pulls/{pull.number}/reviews", _GiteaReview):
            if review.state in ("PENDING", "REQUEST_REVIEW"):
                continue
            if review.state in ("APPROVED", "REQUEST_CHANGES"):
                wants_changes[review.author] = review.state == "REQUEST_CHANGES" and not review.dismissed
            comments.append(review.build_comment("review"))
            if review.comments_count:
                comments += await self._list_line_comments(pull.number, review.id)
        return Conversation(comments, any(wants_changes.values()))

    async def _list_line_comments(self, number: int, review: int) -> list[Comment]:
        posts = await self.calls.read_list(f"/pulls/{number}/reviews/{review}/comments", _GiteaLineComment)
        return [
            post.build_comment("line", path=post.path, line=post.position or post.original_position) for post in posts
        ]

    async def list_failed_checks(self, commit: str) -> list[FailedCheck]:
        statuses = await self.calls.read_pages(f"/commits/{commit}/status", _GiteaStatus, within="statuses")
        failed = [status for status in statuses if status.status in ("failure", "error")]
        return [FailedCheck(status.context, status.description, status.target_url) for status in failed]

    async def may_write(self, account: str) -> bool:
        # Only an admin may ask for someone's permission. Anyone may list the assignees, who are those that can write.
        return any(assignee.login == account for assignee in await self.calls.read_list("/assignees", Account))

    async def read_branch_tip(self, branch: str) -> str:
        return (await self.calls.read_one(f"/branches/{quote(branch)}", _GiteaBranch)).commit.id

    async def read_diff(self, number: int) -> str:
        return await self.calls.read_text(f"/pulls/{number}.diff")


GITEA = Host(
    name="gitea",
    hostnames=r"gitea|forgejo|^codeberg\.org$",
    page=r"src/(branch|tag|commit)/.|(pulls|issues)/\d+(/|$)",
    pages=Pages(
        commit="commit/{commit}",
        file="src/commit/{commit}/{path}",
        line="#L{first}",
        lines="#L{first}-L{last}",
        compare="compare/{base}...{branch}",
        as_source="?display=source",
    ),
    templates=tuple(f"{folder}pull_request_template.md" for folder in ("", ".forgejo/", ".gitea/", ".github/")),
    api=GiteaApi,
)
