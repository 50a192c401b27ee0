"""What Codeplot's other branches are about to add, which a new record's number must stay clear of."""

import pytest

from bot.repository.git.running import Auth
from bot.repository.pull_requests.branches import LastPublication, read_branch
from bot.repository.pull_requests.proposed_paths import find_paths_on_other_branches, find_proposed_lines
from bot.repository.repo import Repo
from tests.fakes.git_repos import commit, git


@pytest.fixture
def remote(server):
    server.add("acme/shop", {"LOG.md": "First\n", "adr/1-old.md": "Accepted"})
    return server.path("acme/shop")


@pytest.fixture
def look(server, mirrors):
    async def look(find, *arguments):
        repo = Repo(url=server.url("acme/shop"))
        branch = await read_branch(mirrors, repo, Auth(), "codeplot/mine", LastPublication())
        return await find(mirrors, branch, Auth(), *arguments)

    return look


def propose(remote, name, files):
    git(remote, "branch", name, "main")
    return commit(remote, files, branch=name)


async def test_each_branch_counts_with_what_it_changes_since_it_left_the_base(remote, look):
    git(remote, "update-ref", "refs/heads/main", propose(remote, "codeplot/merged", {"adr/2-merged.md": "."}))
    propose(remote, "codeplot/mine", {"adr/3-mine.md": "."})
    propose(remote, "someone/else", {"adr/4-theirs.md": "."})
    propose(remote, "codeplot/renumbered", {"adr/5-café.md": "."})
    commit(remote, {"adr/5-café.md": None, "adr/6-café.md": "."}, branch="codeplot/renumbered")
    updated = propose(remote, "codeplot/updated", {"adr/7-updated.md": "."})
    later = commit(remote, {"adr/1-old.md": None, "adr/1-renamed.md": "Accepted"})
    both = commit(remote, {"adr/1-old.md": None, "adr/1-renamed.md": "Accepted"}, branch="codeplot/updated")
    merge = git(remote, "commit-tree", f"{both}^{{tree}}", "-p", updated, "-p", later, "-m", "Merge main")
    git(remote, "update-ref", "refs/heads/codeplot/updated", merge)
    assert await look(find_paths_on_other_branches) == {"adr/6-café.md", "adr/7-updated.md"}

    git(remote, "branch", "-D", "codeplot/updated")
    assert await look(find_paths_on_other_branches) == {"adr/6-café.md"}


async def test_a_branch_past_the_hundredth_counts_too(remote, look):
    for number in range(101):
        git(remote, "branch", f"codeplot/a-{number}", "main")
    propose(remote, "codeplot/z", {"LOG.md": "First\nSecond\n"})
    assert await look(find_paths_on_other_branches) == {"LOG.md"}
    assert "Second" in await look(find_proposed_lines, "LOG.md", [])
