"""A redirect on the same server is followed only to a repository that is allowed, and in the token's scope."""

import pytest

from bot.errors import Problem
from bot.repository.git.refs import list_refs
from bot.repository.git.running import Auth
from bot.repository.pull_requests.host_api import open_host_api
from bot.repository.repo import RedirectLimits, Repo
from tests.fakes.hosts.github import FakeGitHub
from tests.fakes.hosts.gitlab import FakeGitLab

TOKEN = "planted-7f3a9c1e5b"


def limit(repo, allowed, scope):
    return repo.model_copy(update={"redirect_limits": RedirectLimits((allowed,), None, scope)})


@pytest.mark.parametrize(
    ("new_name", "allowed", "scope", "refusal"),
    [
        ("acme/store", "acme", "acme/*", None),
        ("other/store", "", "*", None),
        ("other/store", "", "acme/*", "credential is only for"),
        ("acme-labs/shop", "", "acme/*", "credential is only for"),
        ("acme/store", "", "acme/shop/*", "credential is only for"),
        ("other/store", "acme", "*", "CODEPLOT_ALLOWED_REPOS"),
        ("acme/%2e%2e/other/store", "acme", "acme/*", "redirects"),
    ],
)
async def test_git_follows_a_rename_within_its_limits(server, new_name, allowed, scope, refusal):
    server.tokens.add(TOKEN)
    repo = Repo(url=server.add("acme/shop", {"a": "1"}, private=True))
    repo = limit(repo, f"{server.origin}/{allowed}", f"{repo.host}/{scope}")
    server.renamed["acme/shop"] = new_name
    if refusal is None:
        assert (await list_refs(repo, Auth(TOKEN))).branches
        return
    with pytest.raises(Problem, match=refusal):
        await list_refs(repo, Auth(TOKEN))
    assert all(path.startswith("/acme/shop.git/") for _, path in server.requests)


@pytest.mark.parametrize("host", [FakeGitHub, FakeGitLab])
async def test_the_api_is_asked_for_the_name_behind_an_id(host):
    with host({"README.md": "Shop\n"}) as forge:
        forge.open_change({"cache.py": "TTL = 300\n"})
        forge.rename()
        old = f"{forge.repo.host}/{forge.repo.path}"
        for allowed, scope in [(forge.origin, f"{old}/*"), (forge.clone_url, None)]:
            async with open_host_api(limit(forge.repo, allowed, scope), forge.token) as api:
                with pytest.raises(Problem, match=r"has moved to .*store"):
                    await api.find_pull_requests("change")
                with pytest.raises(Problem):
                    await api.update_pull_request(1, "Renamed", "")
        assert forge.pull().title != "Renamed"
        async with open_host_api(limit(forge.repo, forge.origin, f"{old.rpartition('/')[0]}/*"), forge.token) as api:
            assert await api.find_pull_requests("change")
    assert not forge.violations


@pytest.mark.parametrize("place", ["/repos/other/store/pulls/7", "/repos/other/store/pulls/99", "/user/keys"])
async def test_the_token_does_not_follow_the_api_to_another_path(respx_mock, place):
    respx_mock.get("https://api.github.com/repos/acme/shop/pulls/7").respond(302, headers={"Location": place})
    elsewhere = respx_mock.get(f"https://api.github.com{place}").respond(401, json={})
    repo = limit(Repo(url="https://github.com/acme/shop.git"), "github.com", "github.com/acme/*")
    async with open_host_api(repo, TOKEN) as api:
        with pytest.raises(Problem):
            await api.read_pull_request(7)
    assert not any("Authorization" in call.request.headers for call in elsewhere.calls)
