"""The manual's list of GitHub's permissions is enough for all that Codeplot does, and has nothing to spare."""

import inspect
import re
import subprocess
from contextlib import suppress

import pytest

from bot.repository.failures import AccessDenied, find_known_refusal
from bot.repository.hosts.github import GITHUB
from bot.repository.hosts.host import Api
from bot.repository.hosts.values import CommitStatus
from bot.repository.pull_requests.host_api import open_host_api
from tests.fakes.git_repos import ENVIRONMENT, commit, git
from tests.fakes.hosts.github import FakeGitHub
from tests.fakes.hosts.github_permissions import Grant
from tests.fakes.hosts.rest import Pull
from tests.harness import ROOT

KINDS = ("fine-grained", "app", "classic")
"""The columns of the manual's table."""


def read_manual(kind):
    table = (ROOT / "docs/credentials.md").read_text("utf-8").partition("| Permission |")[2].partition("\n\n")[0]
    rows = [[cell.strip(" `") for cell in line.split("|")[1:]] for line in table.splitlines()[2:]]
    listed = {row[0]: row[1 + KINDS.index(kind)] for row in rows}
    if kind == "classic":
        return Grant(kind, scopes=frozenset(filter(None, listed.values())))
    return Grant(kind, permissions={name: level for name, level in listed.items() if level in ("read", "write")})


def list_lesser_grants(grant):
    for scope in grant.scopes:
        yield Grant(grant.kind, scopes=grant.scopes - {scope})
    for name, level in grant.permissions.items():
        yield Grant(grant.kind, permissions=grant.permissions | {name: "read" if level == "write" else None})


@pytest.fixture
def github(tmp_path):
    with FakeGitHub({"README.md": "Shop\n"}) as fake:
        fake.open_change({"cache.py": "TTL = 300\n"})
        fake.issues[9] = Pull(9, "", "", "Prices are stale", "")
        fake.comment("ben", "Why?")
        fake.comment("ben", "Too long.", "cache.py", 1)
        fake.check("tests", passes=False, log="1 failed", annotations=[("cache.py", 1, "Too long")])
        git(tmp_path, "clone", "--quiet", str(fake.bare), "clone")
        fake.clone = tmp_path / "clone"
        yield fake
    assert not fake.violations


async def call_everything(github, branch):
    """Pushes a workflow and calls each method of the API. Raises AccessDenied if any of that is refused."""
    commit(github.clone, {".github/workflows/ci.yml": f"name: {branch}\n"})
    url = github.clone_url.replace("//", "//bot:plain@")
    github.tokens.add("plain")
    push = ["git", "push", url, f"HEAD:refs/heads/{branch}"]
    pushed = subprocess.run(push, cwd=github.clone, env=ENVIRONMENT, capture_output=True, text=True)
    if pushed.returncode:
        raise find_known_refusal(GITHUB.refusals, pushed.stderr) or AccessDenied()
    async with open_host_api(github.repo, github.token) as api:
        pull = await api.read_pull_request(1)
        await api.create_pull_request(branch, "main", "Title", "")
        await api.update_pull_request(1, "Title", "")
        await api.find_pull_requests(branch)
        await api.list_open_pull_requests()
        await api.list_changed_paths(1)
        await api.read_diff(1)
        await api.read_issue(9)
        await api.list_recent_issues("2026-01-05T10:00:00Z")
        issue = await api.create_issue("Title", "")
        await api.update_issue(issue.number, "Title", "Steps")
        await api.close_issue(issue.number)
        await api.read_branch_tip("main")
        await api.is_private()
        await api.may_write("ben")
        comments = (await api.read_conversation(pull)).comments
        for comment in (comments[0], comments[-1]):
            await api.reply_to_comment(1, comment, "Done.")
        comment_id = await api.create_comment(1, "One finding.")
        await api.edit_comment(1, comment_id, "Resolved.")
        await api.delete_comment(1, comment_id)
        await api.set_commit_status(pull, CommitStatus("codeplot/decisions", "success", "1 guard ran."))
        for check in await api.list_failed_checks(pull.head):
            await api.list_annotations(check)
            await api.read_log_end(check)


def test_each_method_of_the_api_is_tried():
    methods = {name for name, _ in inspect.getmembers(Api, inspect.iscoroutinefunction)}
    assert methods <= set(re.findall(r"api\.(\w+)\(", inspect.getsource(call_everything)))


@pytest.mark.parametrize("kind", KINDS)
async def test_the_manuals_permissions_are_enough_and_each_is_needed(github, kind):
    listed = read_manual(kind)
    github.grant(listed)
    await call_everything(github, "listed")
    assert github.denials == ["Checks: read"] * (kind == "fine-grained")

    for number, lesser in enumerate(list_lesser_grants(listed)):
        github.grant(lesser)
        github.denials.clear()
        is_refused = True
        with suppress(AccessDenied):
            await call_everything(github, f"lesser-{number}")
            is_refused = any(listed.allows(needs) for needs in github.denials)
        assert is_refused, f"{lesser} is enough"
