"""GitHub, GitHub Enterprise Cloud and GitHub Enterprise Server, with a token or as an App."""

import re
import time
from functools import partial
from urllib.parse import quote, urlsplit

from bot.errors import Problem
from bot.repository.failures import AccessDenied, Refusal
from bot.repository.hosts import github_checks
from bot.repository.hosts.calls import Shape, TooLarge, open_calls
from bot.repository.hosts.github_style import GitHubStyleApi, PostedComment, PullFields
from bot.repository.hosts.host import MAX_CHANGED_FILES, Host, Pages, join_file_diffs
from bot.repository.hosts.values import Comment, Conversation, FailedCheck, PullRequest

_REFUSALS = (
    Refusal(
        r"SAML (SSO|enforcement)",
        "The organisation requires single sign-on, and this credential is not authorised for it. "
        "Authorise it with Configure SSO, in its settings on GitHub.",
        another_credential_helps=True,
    ),
    Refusal(
        r"IP allow list",
        "The organisation has an IP allow list, and this server's address is not on it. An owner can add it.",
    ),
    Refusal(
        r"without .workflows?. (scope|permission)",
        "The change touches a GitHub Actions workflow, which takes a token with the `workflow` scope, "
        "or with write access to Workflows.",
        another_credential_helps=True,
    ),
    Refusal("Issues (are|has been) disabled", "The repository has issues turned off."),
    Refusal("No commits between", "The branch has been merged, and has nothing new."),
)


class _GitHubReview(PostedComment):
    state: str


class _GitHubLineComment(PostedComment):
    path: str
    line: int | None = None
    original_line: int | None = None
    in_reply_to_id: int | None = None


class _FilePatch(Shape):
    filename: str
    previous_filename: str | None = None
    patch: str | None = None


class _Permission(Shape):
    permission: str


class _GitObject(Shape):
    sha: str


class _Reference(Shape):
    object: _GitObject


class _Installation(Shape):
    id: int


class _InstallationToken(Shape):
    token: str


def _build_api_root(server_url: str) -> str:
    server = urlsplit(server_url).netloc
    if server == "github.com" or server.endswith(".ghe.com"):
        return f"https://api.{server}"
    return f"{server_url}/api/v3"


class GitHubApi(GitHubStyleApi):
    accept = "application/vnd.github+json"
    newest_first = {"sort": "updated", "direction": "desc"}

    @staticmethod
    def build_address(server_url: str, project: str) -> str:
        return f"{_build_api_root(server_url)}/repos/{project}"

    async def find_pull_requests(self, branch: str) -> list[PullRequest]:
        owner = self.project.partition("/")[0]
        found = await self.calls.read_pages("/pulls", PullFields, {"state": "all", "head": f"{owner}:{branch}"})
        return [fields.build_pull_request() for fields in found]

    async def list_issue_comments(self, number: int) -> list[Comment]:
        posts = await self.calls.read_pages(f"/issues/{number}/comments", PostedComment)
        return [post.build_comment("comment") for post in posts]

    async def read_conversation(self, pull: PullRequest) -> Conversation:
        if pull.is_untouched:
            return Conversation([])
        comments = await self.list_issue_comments(pull.number)
        verdicts = {}
        for review in await self.calls.read_pages(f"/pulls/{pull.number}/reviews", _GitHubReview):
            if review.state != "PENDING":
                comments.append(review.build_comment("review"))
            if review.state in ("APPROVED", "CHANGES_REQUESTED", "DISMISSED"):
                verdicts[review.author] = review.state
        for post in await self.calls.read_pages(f"/pulls/{pull.number}/comments", _GitHubLineComment):
            thread = str(post.in_reply_to_id or post.id)  # Only a thread's first comment takes replies.
            comments.append(
                post.build_comment("line", path=post.path, line=post.line or post.original_line, thread=thread)
            )
        return Conversation(comments, "CHANGES_REQUESTED" in verdicts.values())

    async def list_failed_checks(self, commit: str) -> list[FailedCheck]:
        return await github_checks.list_failed_checks(self.calls, commit, self.gaps)

    async def list_annotations(self, check: FailedCheck) -> list[str]:
        return await github_checks.list_annotations(self.calls, check)

    async def read_log_end(self, check: FailedCheck) -> str:
        return await github_checks.read_log_end(self.calls, check)

    async def may_write(self, account: str) -> bool:
        granted = await self.calls.read_one(f"/collaborators/{quote(account, safe='')}/permission", _Permission)
        return granted.permission in ("admin", "write")

    async def reply_to_comment(self, number: int, comment: Comment, text: str) -> None:
        if comment.thread:
            await self.calls.send_json(
                "POST", f"/pulls/{number}/comments/{comment.thread}/replies", PostedComment, body=text
            )
        else:
            await super().reply_to_comment(number, comment, text)

    async def read_branch_tip(self, branch: str) -> str:
        return (await self.calls.read_one(f"/git/ref/heads/{quote(branch)}", _Reference)).object.sha

    async def read_diff(self, number: int) -> str:
        try:
            return await self.calls.read_text(f"/pulls/{number}", accept="application/vnd.github.diff")
        except TooLarge:
            # GitHub gives no whole diff of over 300 files or 20,000 lines.
            files = await self.calls.read_pages(f"/pulls/{number}/files", _FilePatch, most=MAX_CHANGED_FILES)
        return join_file_diffs([(file.previous_filename or file.filename, file.filename, file.patch) for file in files])


async def _fetch_app_token(server_url: str, project: str, app_id: str, private_key: str) -> str:
    """Asks GitHub for an App's short-lived token that opens one repository."""
    import jwt

    # GitHub advises dating it back, in case its clock is behind, and allows it ten minutes at most.
    now = int(time.time())
    try:
        proof = jwt.encode({"iat": now - 60, "exp": now + 480, "iss": app_id}, private_key, algorithm="RS256")
    except (jwt.PyJWTError, ValueError, TypeError):
        raise Problem("GITHUB_APP_PRIVATE_KEY is not an App's private key. Give the whole .pem file.") from None
    connect = partial(open_calls, token=proof, accept=GitHubApi.accept, refusals=_REFUSALS)
    async with connect(GitHubApi.build_address(server_url, project)) as calls:
        try:
            installation = await calls.read_one("/installation", _Installation)
        except AccessDenied as denied:
            cause = "GitHub does not accept its id and key."
            if denied.is_missing:
                cause = f"It is not installed on {project}."
            raise AccessDenied(cause, cause=denied.cause or cause) from None
    repository: dict[str, list[str] | list[int]] = {"repositories": [project.partition("/")[2]]}
    # GitHub redirects a renamed repository to its id, and gives no token for the old name.
    if renamed := re.search(r"/repositories/(\d+)$", calls.address):
        repository = {"repository_ids": [int(renamed[1])]}
    async with connect(_build_api_root(server_url)) as calls:
        path = f"/app/installations/{installation.id}/access_tokens"
        return (await calls.send_json("POST", path, _InstallationToken, **repository)).token


GITHUB = Host(
    name="github",
    hostnames=r"github|\.ghe\.com$",
    ignores_case=True,
    lower_case_keys="github",
    aliases={"www.github.com": "github.com", "ssh.github.com": "github.com"},
    depth=2,
    page=r"(tree|blob)/.|(pull|issues|discussions)/\d+(/|$)",
    pages=Pages(
        commit="commit/{commit}",
        file="blob/{commit}/{path}",
        line="#L{first}",
        lines="#L{first}-L{last}",
        compare="compare/{base}...{branch}?expand=1",
        as_source="?plain=1",
    ),
    templates=(".github/pull_request_template.md", "pull_request_template.md", "docs/pull_request_template.md"),
    refusals=_REFUSALS,
    api=GitHubApi,
    app_token=_fetch_app_token,
)
