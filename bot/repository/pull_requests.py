"""Opening the one pull request or merge request for a pushed branch."""

import asyncio
import importlib
import logging
import re
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import quote, urlencode

from bot.errors import Problem
from bot.repository.failures import AccessDenied, RateLimited, gist, scrub
from bot.repository.git import Auth
from bot.repository.publishing import Pushed
from bot.repository.repo import Repo
from bot.wording import duration

if TYPE_CHECKING:
    import httpx

logger = logging.getLogger(__name__)

_MAX_TITLE = 255
_MAX_BODY = 60_000
_START, _END = "<!-- codeplot -->", "<!-- /codeplot -->"
_DRAFT = re.compile(r"(?:draft: |\[draft\] |\(draft\) )?", re.IGNORECASE)


@dataclass(frozen=True)
class Link:
    url: str | None
    kind: Literal["pull request", "merge request", "compare", "branch"]


@dataclass(frozen=True)
class _Dialect:
    """How one forge says the same things."""

    kind: Literal["pull request", "merge request"]
    url: str
    headers: dict[str, str]
    lookup: dict[str, str]
    branches: dict[str, str]
    body_field: str
    number_field: str
    link_field: str
    update_method: str


def _github(repo: Repo, pushed: Pushed) -> _Dialect:
    host = repo.origin.partition("://")[2]
    api = f"https://api.{host}" if host == "github.com" or host.endswith(".ghe.com") else f"{repo.origin}/api/v3"
    return _Dialect(
        kind="pull request",
        url=f"{api}/repos/{repo.path}/pulls",
        headers={"Accept": "application/vnd.github+json"},
        lookup={"state": "all", "head": f"{repo.path.split('/')[0]}:{pushed.branch}"},
        branches={"head": pushed.branch, "base": pushed.base},
        body_field="body",
        number_field="number",
        link_field="html_url",
        update_method="PATCH",
    )


def _gitlab(repo: Repo, pushed: Pushed) -> _Dialect:
    return _Dialect(
        kind="merge request",
        url=f"{repo.origin}/api/v4/projects/{quote(repo.path, safe='')}/merge_requests",
        headers={"Accept": "application/json"},
        lookup={"state": "all", "source_branch": pushed.branch},
        branches={"source_branch": pushed.branch, "target_branch": pushed.base},
        body_field="description",
        number_field="iid",
        link_field="web_url",
        update_method="PUT",
    )


async def open_pull_request(repo: Repo, token: str | None, pushed: Pushed, *, title: str, body: str) -> Link:
    """Opens the request, or updates the one that is open. Where neither can be done, gives the next best link."""
    if not token or repo.forge not in ("github", "gitlab"):
        return _compare_link(repo, pushed)
    await asyncio.to_thread(importlib.import_module, "httpx")
    import httpx

    dialect = (_github if repo.forge == "github" else _gitlab)(repo, pushed)
    body = body[:_MAX_BODY].replace("\r", "").replace(_END, "")
    if repo.forge == "gitlab":
        # GitLab obeys a line such as /merge in a description, with the rights of whoever gave the token.
        body = re.sub(r"(?m)^/", "\u200b/", body)
    text = {"title": " ".join(title.split())[:_MAX_TITLE], dialect.body_field: f"{_START}\n\n{body}\n\n{_END}"}
    headers = dialect.headers | {"Authorization": f"Bearer {token.partition(':')[2] or token}"}
    secrets = Auth(token).secrets(repo)
    try:
        # Making a client reads the system's certificates.
        client = await asyncio.to_thread(httpx.AsyncClient, headers=headers, follow_redirects=False, timeout=30)
        async with client:
            request = await _open_or_update(client, dialect, text, pushed.commit, repo, secrets)
        return Link(str(request[dialect.link_field]), dialect.kind)
    except (httpx.HTTPError, ValueError, LookupError, TypeError, AttributeError) as error:
        # The error's own text can quote a header.
        logger.warning("Opening a %s on %s failed: %s", dialect.kind, repo.key, type(error).__name__)
        raise Problem(
            f"`{pushed.branch}` is pushed, but {repo.host} gave no usable answer about the {dialect.kind}. Try again."
        ) from None


async def _open_or_update(
    client: "httpx.AsyncClient", dialect: _Dialect, text: dict[str, str], commit: str, repo: Repo, secrets: list[str]
) -> Any:
    def content(response: "httpx.Response") -> Any:
        if not response.is_success:
            raise _refusal(response, dialect, repo, secrets)
        return response.json()

    async def update_existing() -> Any:
        found = content(await client.get(dialect.url, params=dialect.lookup))
        # GitLab also lists requests from forks whose branch has the same name.
        own = [item for item in found if item.get("source_project_id") == item.get("target_project_id")]
        for item in own:
            if item["state"] not in ("closed", "merged"):
                url = f"{dialect.url}/{int(item[dialect.number_field])}"
                return content(await client.request(dialect.update_method, url, json=_updated(item, text, dialect)))
        # A second request for a commit that was merged would be empty or, after a squash, a duplicate.
        merged = (item for item in own if item.get("merged_at") or item["state"] == "merged")
        return next((item for item in merged if item.get("head", item).get("sha") == commit), None)

    if existing := await update_existing():
        return existing
    response = await client.post(dialect.url, json=text | dialect.branches)
    # Another click may have opened it since the look-up.
    is_duplicate = response.status_code in (409, 422) and "already exists" in response.text
    return (await update_existing() if is_duplicate else None) or content(response)


def _updated(request: Any, text: dict[str, str], dialect: _Dialect) -> dict[str, str]:
    """What reviewers wrote around our part of the description stays, and so does GitLab's mark of a draft."""
    draft = _DRAFT.match(request.get("title") or "")
    changes = {"title": f"{draft[0] if draft else ''}{text['title']}"[:_MAX_TITLE]}
    before, started, rest = (request.get(dialect.body_field) or "").partition(_START)
    _, ended, after = rest.partition(_END)
    if started and ended:
        changes[dialect.body_field] = before + text[dialect.body_field] + after
    return changes


def _wait(headers: "httpx.Headers") -> str:
    # GitHub sends the hourly limit's reset time with each answer, though a secondary limit ends sooner.
    is_spent = headers.get("x-ratelimit-remaining") == "0"
    after, reset = (
        headers.get("retry-after", ""),
        headers.get("x-ratelimit-reset" if is_spent else "ratelimit-reset", ""),
    )
    seconds = int(after) if after.isdecimal() else int(reset) - time.time() if reset.isdecimal() else 0
    return duration(seconds) if 1 <= seconds < 86_400 else "a few minutes"


def _refusal(response: "httpx.Response", dialect: _Dialect, repo: Repo, secrets: list[str]) -> Problem:
    status, headers, said = response.status_code, response.headers, scrub(response.text, secrets)
    is_limit = headers.get("x-ratelimit-remaining") == "0" or "retry-after" in headers or "rate limit" in said.lower()
    if status == 429 or (status == 403 and is_limit):
        return RateLimited(
            f"{repo.host} is limiting requests. The branch is pushed; publish again in {_wait(headers)}."
        )
    if status in (401, 403, 404):
        return AccessDenied(f"The branch is pushed, but this token may not open a {dialect.kind} on {repo.name}.")
    if 300 <= status < 400:
        return Problem(f"The branch is pushed, but {repo.name} has moved. Open the {dialect.kind} at its new address.")
    logger.warning("%s answered %d about a %s: %s", repo.host, status, dialect.kind, gist(said))
    if "No commits between" in said:
        return Problem(f"There is no {dialect.kind} to open: the branch has been merged, and has nothing new.")
    # These are about the request itself, such as a rule of the project, and trying again would not help.
    reason = f": {gist(said)}" if status in (400, 409, 422) and said.startswith("{") else ""
    return Problem(f"The branch is pushed, but {repo.host} answered {status} to the {dialect.kind}{reason}.")


def _compare_link(repo: Repo, pushed: Pushed) -> Link:
    home, host_kind = repo.web_url, repo.forge
    if host_kind == "github":
        return Link(f"{home}/compare/{quote(pushed.base)}...{quote(pushed.branch)}?expand=1", "compare")
    if host_kind == "gitlab":
        return Link(f"{home}/-/compare/{quote(pushed.base)}...{quote(pushed.branch)}", "compare")
    if host_kind == "bitbucket":
        return Link(f"{home}/pull-requests/new?{urlencode({'source': pushed.branch, 'dest': pushed.base})}", "compare")
    return Link(None, "branch")
