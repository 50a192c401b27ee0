"""Reading an issue or a pull request that someone linked to."""

import re
from dataclasses import dataclass, replace

from bot.errors import Problem
from bot.repository.address import parse_repo
from bot.repository.failures import AccessDenied
from bot.repository.hosts.host import Api
from bot.repository.hosts.values import Issue
from bot.repository.pull_requests.host_api import open_host_api
from bot.repository.repo import Repo

DIFF_HEADING = "The diff:\n"
_LINK = re.compile(
    r"(?P<repo>[^\s<>|(`]+?)/(?P<page>issues|work_items|pulls?|merge_requests|pull-requests)/(?P<number>\d{1,9})\b"
)
_MAX_WORD_CHARS = 2_000


@dataclass(frozen=True)
class IssueLink:
    repo: Repo
    number: int
    is_pull_request: bool
    url: str = ""


def parse_issue_link(word: str) -> IssueLink | None:
    """Reads a word as a link to an issue or a pull request. Returns None if it is neither."""
    found = _LINK.match(word.lstrip("<(`")[:_MAX_WORD_CHARS])
    if not found:
        return None
    try:
        repo = parse_repo(found[0])
    except Problem:
        return None
    is_pull_request = found["page"] not in ("issues", "work_items")
    return IssueLink(repo, int(found["number"]), is_pull_request=is_pull_request, url=found[0])


def prefix_goal_with_link(named_repo: str, goal: str) -> str:
    """Puts the link before the goal, if the repository was named by one of its issues or pull requests."""
    address = named_repo.strip()
    if parse_issue_link(address):
        return f"{address} {goal}".strip()
    return goal


async def read_issue(repo: Repo, token: str | None, link: IssueLink) -> Issue:
    """Reads an issue's text and comments, and a pull request's diff. Raises AccessDenied if the token may not."""
    async with open_host_api(repo, token) as api:
        try:
            issue = await _read_issue_or_pull_request(api, link)
            return replace(issue, gaps=tuple(api.gaps))
        except AccessDenied as denied:
            if not denied.is_missing:
                raise
        # A host also answers 404 to hide a private repository. In that case this raises AccessDenied too.
        await api.is_private()
    raise Problem(f"#{link.number} was not found in {repo.name}.")


async def _read_issue_or_pull_request(api: Api, link: IssueLink) -> Issue:
    if not link.is_pull_request:
        return await api.read_issue(link.number)
    pull = await api.read_pull_request(link.number)
    comments = (await api.read_conversation(pull)).comments
    diff = await api.read_diff(link.number)
    return Issue(title=pull.title, body=pull.body, state=pull.state, url=pull.url, comments=comments, diff=diff)


def format_issue(issue: Issue) -> str:
    """Writes an issue and its comments as plain text, with the diff last."""
    parts = [f"{issue.title} ({issue.state})\n{issue.url}", *issue.gaps, issue.body]
    parts += [f"{comment.byline}:\n{comment.text}" for comment in issue.comments if comment.text.strip()]
    if issue.diff:
        parts.append(DIFF_HEADING + issue.diff)
    return "\n\n".join(filter(None, parts))
