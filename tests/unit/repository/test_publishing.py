import asyncio
import shutil

import pytest

from bot.errors import Problem
from bot.repository.clones.checkout_store import Checkouts
from bot.repository.clones.mirrors import Mirrors
from bot.repository.failures import AccessDenied
from bot.repository.git.running import Auth
from bot.repository.pull_requests.publishing import Pushed
from bot.repository.repo import Repo
from tests.fakes.git_repos import commit, git, make_repository
from tests.unit.repository.pushing import push_branch, push_patch

BRANCH = "codeplot/cache"


@pytest.fixture
def remote(server):
    server.tokens.add("write")
    server.add("acme/shop", {"README.md": "Shop", "adr/1-old.md": "Accepted"}, branch="trunk")
    return server.path("acme/shop")


@pytest.fixture
def publish(server, mirrors):
    async def publish(text="Cache", *, more=None, token="write", branch=BRANCH, url=None, through=mirrors):
        async def build(snapshot):
            number = sum(path.startswith("adr/") for path in await snapshot.list_files()) + 1
            return {f"adr/{number}-café.md": text.encode(), **(more or {})}

        repo = Repo(url=url or server.url("acme/shop"))
        return await push_branch(through, repo, Auth(token), branch=branch, message="Add an ADR", build=build)

    return publish


def proposed(remote):
    return git(remote, "diff", "--name-only", f"trunk...{BRANCH}").split("\n")


async def test_a_double_click_and_a_repeat_give_one_commit(remote, publish, tmp_path):
    trunk = git(remote, "rev-parse", "trunk")
    results = [*await asyncio.gather(publish(), publish(through=Mirrors(tmp_path / "replica"))), await publish()]
    assert set(results) == {Pushed(BRANCH, "trunk", git(remote, "rev-parse", BRANCH))}
    assert git(remote, "rev-parse", f"{BRANCH}^", "trunk").split() == [trunk, trunk]
    assert proposed(remote) == ["adr/2-café.md"]


async def test_publishing_again_renumbers_and_keeps_other_peoples_commits(remote, publish):
    await publish(more={"adr/1-old.md": b"Superseded"})
    theirs = commit(remote, {"notes.md": "Ben's"}, branch=BRANCH)
    commit(remote, {"adr/2-other.md": "Other"})
    await publish("Cache, revised")
    assert proposed(remote) == ["adr/3-café.md", "notes.md"]
    assert git(remote, "rev-parse", f"{BRANCH}^") == theirs


async def test_someone_elses_change_to_the_same_file_is_not_overwritten(remote, publish):
    await publish()
    theirs = commit(remote, {"adr/2-café.md": "Ben's wording"}, branch=BRANCH)
    with pytest.raises(Problem, match=r"Someone else has changed `adr/2-café\.md`"):
        await publish("Cache, revised")
    assert git(remote, "rev-parse", BRANCH) == theirs


async def test_a_merged_branch_starts_afresh(remote, publish):
    git(remote, "update-ref", "refs/heads/trunk", (await publish()).commit)
    trunk = commit(remote, {"README.md": "Later"})
    await publish()
    assert git(remote, "rev-parse", f"{BRANCH}^") == trunk


async def test_after_a_squash_merge_a_revision_does_not_conflict(remote, publish):
    first = await publish(more={"adr/2-café.md": b"Proposed"})
    commit(remote, {"adr/2-café.md": "Proposed", "README.md": "Later"})
    for text in ("Accepted", "Accepted by two"):
        await publish(more={"adr/2-café.md": text.encode()})
        assert git(remote, "merge-base", "trunk", BRANCH) == git(remote, "rev-parse", "trunk")
        assert git(remote, "merge-base", first.commit, BRANCH) == first.commit
        assert proposed(remote) == ["adr/2-café.md", "adr/3-café.md"]


async def test_refusals_leave_the_remote_as_it_was(server, remote, publish):
    server.read_only_tokens.add("read")
    for token in (None, "read"):
        with pytest.raises(AccessDenied, match="refused the push"):
            await publish(token=token)
    for reason, arguments in (
        ("default branch", {"branch": "trunk"}),
        ("beside the branch", {"branch": "trunk/cache"}),
        ("cannot be the name", {"branch": "a:refs/heads/trunk"}),
        ("in its way", {"more": {"adr": b""}}),
        ("is empty", {"url": server.add("acme/empty")}),
    ):
        with pytest.raises(Problem, match=reason):
            await publish(**arguments)
    assert git(remote, "branch") == "* trunk"


async def test_a_local_repository_gets_the_branch_and_runs_no_hook(tmp_path, publish, tripwire):
    path = make_repository(tmp_path / "shop", {"README.md": "Shop"})
    (path / ".git" / "hooks").mkdir()
    for hook in ("pre-receive", "update", "post-receive", "reference-transaction"):
        shutil.copy(tripwire.program, path / ".git" / "hooks" / hook)
    assert (await publish(url=str(path))).commit == git(path, "rev-parse", BRANCH)
    assert git(path, "status", "--porcelain") == ""
    assert not tripwire.ran.exists()


async def test_a_patch_is_pushed_on_its_own_commit_and_can_be_revised(server, remote, mirrors, data_dir):
    snapshot = await mirrors.fetch_snapshot(Repo(url=server.url("acme/shop")), Auth())
    checkout = await Checkouts(data_dir).open("s1", "main", snapshot, b"")

    async def push():
        patch = await checkout.build_patch()
        return await push_patch(mirrors, snapshot, Auth("write"), branch=BRANCH, message="Cache", patch=patch)

    with pytest.raises(Problem, match="nothing to publish"):
        await push()
    await checkout.write("draft.py", "pass\n")
    await checkout.delete("README.md")
    commit(remote, {"later.md": "Later"})
    first = await push()
    assert git(remote, "rev-parse", f"{first.commit}^") == snapshot.commit
    await checkout.delete("draft.py")
    await checkout.write("cache.py", "CACHE = {}\n")
    assert await push() == await push() != first
    assert proposed(remote) == ["README.md", "cache.py"]


async def test_a_branch_is_published_after_the_repository_is_renamed(server, remote, publish):
    await publish()
    server.renamed["acme/shop"] = "acme/store"
    await publish(branch="codeplot/later", text="Cache for a minute")
    assert git(remote, "show", "codeplot/later:adr/2-café.md") == "Cache for a minute"
    assert ("POST", "/acme/store.git/git-receive-pack") in server.requests
