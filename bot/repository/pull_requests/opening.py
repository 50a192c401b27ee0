"""Opening the one pull request or merge request for a pushed branch, and the one issue for a plan."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

from bot.errors import Problem
from bot.repository.failures import AccessDenied
from bot.repository.git.merging import merge_text
from bot.repository.hosts.calls import AlreadyOpen, CheckWrite
from bot.repository.hosts.host import Api
from bot.repository.hosts.plain import PLAIN
from bot.repository.hosts.posted_text import escape_for_host
from bot.repository.hosts.values import Issue, PullRequest
from bot.repository.pull_requests.doubles import post_without_double
from bot.repository.pull_requests.host_api import open_host_api
from bot.repository.pull_requests.publishing import Pushed
from bot.repository.repo import Repo
from bot.wording import clip_to_line, format_code_block

_MAX_TITLE_CHARS = 255
_MAX_BODY_CHARS = 60_000
_MAX_CREDIT_CHARS = 1_000
_LEFT_OUT = (
    "**This description is too long for the host, so its last {characters:,} characters are left out.** "
    "They are in the conversation with Codeplot, and in that session's export. They begin:\n\n{opening}"
)
_CLOCK_DIFFERENCE_SECONDS = 3_600
"""How far a host's clock may be behind."""
_WAS_EDITED = "**People have edited the text below.** An approval covers the record, and not their edits."
_START_MARK = "<!-- codeplot -->"
_END_MARK = "<!-- /codeplot -->"
_DRAFT_MARK = re.compile(r"(?:draft: |\[draft\] |\(draft\) |wip: |\[wip\] )?", re.IGNORECASE)


@dataclass(frozen=True)
class Link:
    """Where a person goes to see a pushed branch."""

    url: str | None
    kind: str
    """The host's word for a pull request, or "compare" for a page on which to open one, or "branch"."""
    number: int | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Wording:
    """The title and the description of a pull request or an issue."""

    title: str
    body: str


async def open_pull_request(
    repo: Repo,
    token: str | None,
    pushed: Pushed,
    *,
    title: str,
    body: str,
    earlier: Wording | None = None,
    check_write: CheckWrite | None = None,
) -> Link:
    """Opens a pull request, or updates the one that is open. Where neither can be done, gives the next best link.

    With the `earlier` wording, what people have made of it since is kept.
    """
    if not token or not repo.kind.api:
        url = repo.build_compare_link(pushed.base, pushed.branch)
        if url:
            return Link(url, "compare")
        return Link(None, "branch")
    async with open_host_api(repo, token, check_write=check_write) as api:
        wording = _prepare_wording(Wording(title, body))
        if earlier:
            earlier = _prepare_wording(earlier)
        try:
            pull = await _open_or_update(api, pushed, wording, earlier)
        except AccessDenied as denied:
            words = f"The branch is pushed, but this token may not open a {api.noun} on {repo.name}."
            raise AccessDenied(words, cause=denied.cause) from None
    return Link(pull.url, api.noun, pull.number)


def explain_unknown_host(repo: Repo, kinds: Iterable[str]) -> str:
    """Say why a server of no known kind gets no pull request, and name each kind's setting. Empty for any other."""
    if repo.kind is not PLAIN or repo.is_local:
        return ""
    names = ", ".join(f"CODEPLOT_{kind.upper()}_HOSTS" for kind in kinds)
    return (
        f"Codeplot cannot tell what kind of server {repo.host} is, so Publish pushes a branch and opens no "
        f"pull request. If one of these settings fits, the operator can list the server in it: {names}."
    )


async def open_issue(api: Api, wording: Wording, *, key: str, first_tried_at: float) -> Issue:
    """Opens an issue, unless an earlier try has. A hidden mark with `key` finds that one, whose answer was lost."""
    wording = _prepare_wording(wording)
    mark = f"<!-- codeplot issue {key} -->"
    since = datetime.fromtimestamp(first_tried_at - _CLOCK_DIFFERENCE_SECONDS, UTC)

    async def list_marked() -> list[tuple[Issue, str]]:
        recent = await api.list_recent_issues(f"{since:%Y-%m-%dT%H:%M:%SZ}")
        return [(issue, issue.body) for issue in sorted(recent, key=lambda issue: issue.number) if mark in issue.body]

    if marked := await list_marked():
        original, _ = marked[0]  # Anyone can copy its text into a later one.
        return await _update_issue(api, original, wording, None)
    body = f"{wording.body}\n\n{mark}"
    post = partial(api.create_issue, wording.title, body)
    return await post_without_double(body, post, list_marked, lambda double: api.close_issue(double.number))


async def revise_issue(api: Api, number: int, wording: Wording, earlier: Wording) -> Issue:
    """Brings an issue up to date, and keeps what people have made of its `earlier` wording.

    Raises Problem if their changes leave no room for the new one.
    """
    current = await api.read_issue(number)
    wording = _prepare_wording(wording)
    revised = await _update_issue(api, current, wording, _prepare_wording(earlier))
    if revised.body == current.body and wording.body not in revised.body.replace("\r", ""):
        raise Problem(f"Someone has edited the parts of {current.url} that would change, so I left it as it is.")
    return revised


async def _update_issue(api: Api, issue: Issue, wording: Wording, earlier: Wording | None) -> Issue:
    title = _update_title(issue, wording, earlier)
    body = await _update_body(issue, wording, earlier)
    if body != issue.body and _remove_ticks(wording.body) not in _remove_ticks(body) and _WAS_EDITED not in body:
        body = f"{_WAS_EDITED}\n\n{body}"
    if (title, body) == (issue.title, issue.body):
        return issue
    return await api.update_issue(issue.number, title, body)


def _remove_ticks(body: str) -> str:
    return re.sub(r"- \[[xX]\]", "- [ ]", body)


def _prepare_wording(wording: Wording) -> Wording:
    """Makes the wording inert, fits it to the host's limits, and puts the description between Codeplot's two marks."""
    body = _shorten_body(escape_for_host(wording.body.replace(_END_MARK, "")))
    title = escape_for_host(" ".join(wording.title.split()))
    return Wording(title[:_MAX_TITLE_CHARS], f"{_START_MARK}\n\n{body}\n\n{_END_MARK}")


def _shorten_body(body: str) -> str:
    """Cuts a description that is too long, and says what is left out. The credit at its end stays."""
    if len(body) <= _MAX_BODY_CHARS:
        return body
    text, _, last = body.rpartition("\n\n")
    if len(last) > _MAX_CREDIT_CHARS:
        text = body
        last = ""
    room = _MAX_BODY_CHARS - _MAX_CREDIT_CHARS
    kept = text[:room].rpartition("\n")[0] or text[:room]
    left_out = text[len(kept) :].strip()
    note = _LEFT_OUT.format(characters=len(left_out), opening=format_code_block(clip_to_line(left_out, 100)))
    closing = [*_list_open_fence(kept), *["</details>"] * (kept.count("<details") - kept.count("</details>"))]
    return "\n\n".join(filter(None, [kept, *closing, note, last]))


def _list_open_fence(text: str) -> list[str]:
    """Lists the fence, with its indent, that closes a code block in which the text ends. Empty if it ends in none."""
    opened: list[str] = []
    for fence in re.findall(r"(?m)^ *`{3,}", text):
        if not opened:
            opened = [fence]
        elif len(fence.strip()) >= len(opened[0].strip()):
            opened = []
    return opened


async def _open_or_update(api: Api, pushed: Pushed, wording: Wording, earlier: Wording | None) -> PullRequest:
    if existing := await _update_existing(api, pushed, wording, earlier):
        return existing
    try:
        return await api.create_pull_request(pushed.branch, pushed.base, wording.title, wording.body)
    except AlreadyOpen:
        # Another click has opened it since the look-up.
        if existing := await _update_existing(api, pushed, wording, earlier):
            return existing
        raise


async def _update_existing(api: Api, pushed: Pushed, wording: Wording, earlier: Wording | None) -> PullRequest | None:
    """Updates the branch's open pull request, or finds the one that merged this commit. None if neither exists."""
    found = await api.find_pull_requests(pushed.branch)
    for pull in found:
        if pull.state == "open":
            title = _update_title(pull, wording, earlier)
            body = await _update_body(pull, wording, earlier)
            return await api.update_pull_request(pull.number, title, body)
    # A second pull request for a commit that was merged would be empty or, after a squash, a duplicate.
    return next((pull for pull in found if pull.state == "merged" and pull.head == pushed.commit), None)


def _update_title(current: PullRequest | Issue, wording: Wording, earlier: Wording | None) -> str:
    """Chooses the title after an update. One that someone has rewritten stays, and so does a mark such as `WIP:`."""
    unmarked = _DRAFT_MARK.sub("", current.title, count=1)
    if earlier and unmarked != earlier.title:
        return current.title
    return (current.title.removesuffix(unmarked) + wording.title)[:_MAX_TITLE_CHARS]


async def _update_body(current: PullRequest | Issue, wording: Wording, earlier: Wording | None) -> str:
    """Renews Codeplot's part of the description. What people wrote around that part, or in it, stays."""
    before, started, rest = current.body.partition(_START_MARK)
    inside, ended, after = rest.partition(_END_MARK)
    if not (started and ended):
        return current.body
    if earlier is None:
        return before + wording.body + after
    present = (_START_MARK + inside + _END_MARK).replace("\r", "")
    sides = [text.encode(errors="replace") for text in (earlier.body, present, wording.body)]
    merged = await merge_text(*sides, prose=True)
    if merged is None:
        return current.body
    return before + merged.decode() + after
