import json
import time

import httpx
import pytest

from bot.errors import Problem
from bot.repository.address import parse_repo
from bot.repository.failures import AccessDenied, RateLimited
from bot.repository.pull_requests.opening import Link, open_pull_request
from bot.repository.pull_requests.publishing import Pushed

PUSHED = Pushed("codeplot/cache", "trunk", "3f2a9c1")
PULLS = "https://api.github.com/repos/acme/shop/pulls"
MERGES = "https://gitlab.com/api/v4/projects/acme%2Fweb%2Fshop/merge_requests"
PULL = {"number": 7, "state": "open", "html_url": "https://example.org/7"}
MERGE = {"iid": 7, "state": "opened", "web_url": "https://example.org/7"} | {
    "source_project_id": 1,
    "target_project_id": 1,
}


def ours(text):
    return f"<!-- codeplot -->\n\n{text}\n\n<!-- /codeplot -->"


async def open_for(address, token="planted", body="Why"):
    repo = parse_repo(address).apply_host_settings(
        {"github": ["code.example.org:8443"], "gitlab": ["github-mirror.example.org"]}
    )
    return await open_pull_request(repo, token, PUSHED, title="Cache", body=body)


def sent(route):
    return json.loads(route.calls.last.request.content)


@pytest.mark.parametrize(
    ("address", "url"),
    [
        ("acme/shop", PULLS),
        ("ssh://git@ssh.github.com:443/acme/shop.git", PULLS),
        ("git@github.example.org:acme/shop.git", "https://github.example.org/api/v3/repos/acme/shop/pulls"),
        ("code.example.org:8443/acme/shop/tree/v2/api", "https://code.example.org:8443/api/v3/repos/acme/shop/pulls"),
    ],
)
async def test_a_pull_request_is_created(respx_mock, address, url):
    respx_mock.get(url, params={"head": "acme:codeplot/cache", "state": "all"}).respond(json=[])
    create = respx_mock.post(url, headers={"Authorization": "Bearer planted"}).respond(201, json=PULL)
    assert await open_for(address) == Link("https://example.org/7", "pull request")
    assert sent(create) == {"title": "Cache", "body": ours("Why"), "head": "codeplot/cache", "base": "trunk"}


@pytest.mark.parametrize(
    ("address", "host"),
    [
        ("gitlab.com/acme/web/shop/-/tree/main/api", "gitlab.com"),
        ("gitlab.com/acme/web/shop/tree/main/api", "gitlab.com"),
        ("ssh://git@altssh.gitlab.com:443/acme/web/shop.git", "gitlab.com"),
        ("ssh://git@github-mirror.example.org:2222/acme/web/shop.git", "github-mirror.example.org"),
    ],
)
async def test_a_merge_request_is_created_despite_a_forks_and_carries_no_quick_action(respx_mock, address, host):
    url = MERGES.replace("gitlab.com", host)
    respx_mock.get(url).respond(json=[MERGE | {"source_project_id": 2}])
    create = respx_mock.post(url).respond(201, json=MERGE)
    link = await open_for(address, body="Why\n/merge\n\r/close")
    assert link == Link("https://example.org/7", "merge request")
    branches = {"source_branch": "codeplot/cache", "target_branch": "trunk"}
    assert sent(create) == {"title": "Cache", "description": ours("Why\n\u200b/merge\n\u200b/close"), **branches}


@pytest.mark.parametrize("raced", [False, True])
@pytest.mark.parametrize(
    ("address", "url", "existing", "method", "status"),
    [("acme/shop", PULLS, PULL, "PATCH", 422), ("gitlab.com/acme/web/shop", MERGES, MERGE, "PUT", 409)],
)
async def test_an_open_one_is_updated(respx_mock, address, url, existing, method, status, raced):
    field = "body" if method == "PATCH" else "description"
    existing = existing | {"title": "Draft: Old", field: f"Closes #3\r\n{ours('Old')}\r\n- [x] Read"}
    respx_mock.get(url).side_effect = [httpx.Response(200, json=found) for found in [[]] * raced + [[existing]]]
    if raced:
        respx_mock.post(url).respond(status, json={"message": "A request already exists for this branch"})
    update = respx_mock.request(method, f"{url}/7").respond(json=existing)
    assert (await open_for(address)).url == "https://example.org/7"
    assert sent(update) == {"title": "Draft: Cache", field: f"Closes #3\r\n{ours('Why')}\r\n- [x] Read"}


@pytest.mark.parametrize(
    ("earlier", "is_final"),
    [
        (PULL | {"state": "closed", "merged_at": "2025-01-31T14:05:00Z", "head": {"sha": PUSHED.commit}}, True),
        (PULL | {"state": "closed", "merged_at": "2025-01-31T14:05:00Z", "head": {"sha": "older"}}, False),
        (PULL | {"state": "closed", "merged_at": None, "head": {"sha": PUSHED.commit}}, False),
        (MERGE | {"state": "merged", "sha": PUSHED.commit}, True),
        (MERGE | {"state": "merged", "sha": "older"}, False),
        (MERGE | {"state": "closed", "sha": PUSHED.commit}, False),
    ],
)
async def test_only_what_is_not_merged_is_proposed_again(respx_mock, earlier, is_final):
    address, url = ("acme/shop", PULLS) if "number" in earlier else ("gitlab.com/acme/web/shop", MERGES)
    respx_mock.get(url).respond(json=[earlier])
    if not is_final:
        respx_mock.post(url).respond(
            201, json=PULL | MERGE | dict.fromkeys(("html_url", "web_url"), "https://example.org/8")
        )
    assert (await open_for(address)).url == f"https://example.org/{7 if is_final else 8}"


async def test_a_refusal_says_why_or_for_how_long(respx_mock):
    reset = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(time.time()) + 4_500)}
    rule = {"message": "Validation Failed", "errors": [{"field": "base", "code": "invalid"}]}
    respx_mock.get(PULLS).respond(json=[])
    respx_mock.post(PULLS).side_effect = [httpx.Response(403, headers=reset), httpx.Response(422, json=rule)]
    for words in ("again in 75 minutes", "base"):
        with pytest.raises(Problem, match=words):
            await open_for("acme/shop")


@pytest.mark.parametrize(("address", "url"), [("acme/shop", PULLS), ("gitlab.com/acme/web/shop", MERGES)])
@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        (httpx.Response(401), AccessDenied),
        (httpx.Response(403, json={"message": "Resource not accessible"}), AccessDenied),
        (httpx.Response(404), AccessDenied),
        (httpx.Response(403, headers={"X-RateLimit-Remaining": "0"}), RateLimited),
        (httpx.Response(403, json={"message": "You have exceeded a secondary rate limit"}), RateLimited),
        (httpx.Response(429, headers={"Retry-After": "7"}), RateLimited),
        (httpx.Response(307, headers={"Location": "https://example.org/"}), Problem),
        (httpx.Response(500, text="Bad header: Bearer planted"), Problem),
        (httpx.Response(200, text="<html>Sign in</html>"), Problem),
        (httpx.ConnectError("planted"), Problem),
    ],
)
async def test_failures_are_told_apart(respx_mock, caplog, address, url, answer, kind):
    respx_mock.get(url).respond(json=[])
    respx_mock.post(url).side_effect = [answer]
    with pytest.raises(Problem) as failure:
        await open_for(address)
    assert failure.type is kind
    assert "planted" not in f"{failure.value} {caplog.text}"


async def test_without_a_token_or_an_api_there_is_a_compare_link_or_the_branch(respx_mock):
    compare = "https://github.com/acme/shop/compare/trunk...codeplot/cache?expand=1"
    assert await open_for("git@github.com:acme/shop.git", None) == Link(compare, "compare")
    assert (await open_for("bitbucket.org/acme/shop")).kind == "compare"
    assert await open_for("https://example.org/shop") == await open_for("/srv/shop") == Link(None, "branch")
    assert not respx_mock.calls
