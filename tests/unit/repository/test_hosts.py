"""Reading from hosts as they are: failed jobs, renames, large pull requests and bad answers."""

import httpx
import pytest

from bot.errors import Problem
from bot.repository.address import parse_repo, split_leading_repo
from bot.repository.failures import AccessDenied
from bot.repository.hosts.logs import MAX_LOG_CHARS, extract_log_end
from bot.repository.hosts.values import FailedCheck
from bot.repository.pull_requests.host_api import open_host_api
from bot.repository.pull_requests.issues import IssueLink, format_issue, parse_issue_link, read_issue
from bot.repository.pull_requests.reviews import ReviewCursor, read_review
from tests.fakes.hosts.github import FakeGitHub
from tests.fakes.hosts.github_permissions import Grant
from tests.fakes.hosts.gitlab import FakeGitLab
from tests.fakes.hosts.rest import Refused

API = "https://api.github.com/repos/acme/shop"
PULL = {"number": 7, "state": "open", "html_url": "https://example.org/7"}
HTML = {"Content-Type": "text/html"}
on_github = pytest.mark.parametrize("forge", [FakeGitHub], indirect=True)


@pytest.fixture(params=[FakeGitHub, FakeGitLab])
def forge(request):
    with request.param({"README.md": "Shop\n"}) as fake:
        fake.open_change({"cache.py": "TTL = 300\n"})
        yield fake
    assert not fake.violations


async def look(forge, cursor=None, remembered=None):
    async with open_host_api(forge.repo, forge.token, remembered) as api:
        return await read_review(api, 1, cursor or ReviewCursor()), api


async def test_a_failed_job_has_the_end_of_its_log_which_is_read_once(forge):
    forge.check("tests", passes=False, log="collected\n" * 100_000 + "\x1b[31mE   assert 300 == 60\x1b[0m")
    forge.check("scan", passes=False, summary="Two findings.")
    review, api = await look(forge)
    job, scan = review.checks
    assert job.log_end.endswith("collected\nE   assert 300 == 60") and len(job.log_end) <= MAX_LOG_CHARS
    assert job.summary.endswith("assert 300 == 60")
    assert (scan.summary, scan.log_end, api.gaps) == ("Two findings.", "", [])
    forge.api_requests.clear()
    assert not (await look(forge, review.cursor, api.calls.remembered))[0].checks
    assert {status for _, status in forge.api_requests} == {304}


@on_github
async def test_a_failed_job_has_its_annotations_even_if_its_log_has_expired(forge):
    def expire(request):
        if request.path.endswith("/logs"):
            raise Refused(410, {"message": "Gone"})

    forge.refuse = expire
    forge.check("tests", passes=False, annotations=[("cache.py", 1, "TTL is too long")])
    review, api = await look(forge)
    assert review.checks[0].summary == "cache.py:1: TTL is too long"
    assert ["log" in gap and "410" in gap for gap in api.gaps] == [True]


@on_github
async def test_a_fine_grained_token_reads_actions_and_is_refused_the_checks_once(forge):
    permissions = {"Pull requests": "read", "Actions": "read", "Commit statuses": "read", "Checks": "read"}
    forge.grant(Grant("fine-grained", permissions=permissions))
    forge.check("lint", passes=True)
    forge.check("tests", passes=False, log="1 failed")
    review, api = await look(forge)
    assert [(check.name, check.log_end) for check in review.checks] == [("tests", "1 failed")] and not api.gaps
    assert (await look(forge, review.cursor, api.calls.remembered))[0].state == "checks failing"
    assert forge.denials == ["Checks: read"]


@on_github
async def test_an_answer_that_an_earlier_release_remembered_is_read_afresh(forge):
    forge.check("tests", passes=False, log="1 failed")
    remembered = (await look(forge))[1].calls.remembered
    [runs] = [answer for path, answer in remembered.items() if "check-runs" in path]
    del runs["found"][0]["id"]
    assert (await look(forge, remembered=remembered))[0].checks[0].log_end == "1 failed"


async def test_a_renamed_repository_is_read_and_written(forge):
    forge.rename()
    async with open_host_api(forge.repo, forge.token) as api:
        [pull] = await api.find_pull_requests("change")
        await api.update_pull_request(pull.number, "Renamed", "")
    assert forge.pull().title == "Renamed" and [status for _, status in forge.api_requests] == [301, 200, 200]


async def test_a_pull_request_of_400_files_is_read_whole(forge):
    forge.commit({f"many/{number:03}.txt": f"File {number}\n" for number in range(399)}, "change")
    issue = await read_issue(forge.repo, forge.token, IssueLink(forge.repo, 1, is_pull_request=True))
    assert issue.title == "A change" and issue.diff.count("+++ b/") == 400 and issue.diff.endswith("+File 398")
    async with open_host_api(forge.repo, forge.token) as api:
        assert len(await api.list_changed_paths(1)) == 400


async def test_a_null_in_forgejos_list_is_passed_over(respx_mock):
    pulls = [None, PULL | {"head": {"ref": "change"}}]
    url = "https://codeberg.org/api/v1/repos/acme/shop/pulls"
    respx_mock.get(url, params={"state": "open"}).respond(json=pulls)
    respx_mock.get(url, params={"state": "closed"}).respond(json=[None])
    async with open_host_api(parse_repo("codeberg.org/acme/shop"), "token") as api:
        assert [pull.number for pull in await api.find_pull_requests("change")] == [7]


async def test_only_the_newest_pipelines_job_counts_on_gitlab(respx_mock):
    statuses = [{"id": 9, "name": "tests", "status": "success"}, {"id": 4, "name": "tests", "status": "failed"}]
    respx_mock.get(url__regex="/statuses").respond(json=statuses)
    async with open_host_api(parse_repo("gitlab.com/acme/shop"), "token") as api:
        assert await api.list_failed_checks("3f2a9c1") == []


@pytest.mark.parametrize("read", [lambda api: api.read_pull_request(7), lambda api: api.list_open_pull_requests()])
@pytest.mark.parametrize(
    ("answer", "words"),
    [
        *((httpx.Response(status, text="<h1>Blocked</h1>", headers=HTML), "proxy") for status in (200, 401, 403, 404)),
        (httpx.Response(403, text="Forbidden"), "proxy"),
        (httpx.Response(502, text="<h1>Bad gateway</h1>", headers=HTML), "answered 502"),
        (httpx.Response(302, headers={"Location": f"{API}/pulls"}), "in a loop"),
        (httpx.Response(301, headers={"Location": "http://api.github.com/"}), "another server"),
        (httpx.Response(302, headers={"Location": "https://example.org/"}), "another server"),
        (httpx.Response(302), "answered 302"),
        (httpx.Response(304), "no usable answer"),
        *((httpx.Response(200, text=text), "no usable answer") for text in ("", "null", "{}", "[[]]", "7", '{"nu')),
    ],
)
async def test_a_bad_answer_is_a_plain_problem_and_blames_no_token(respx_mock, read, answer, words):
    respx_mock.get(url__startswith=API).mock(return_value=answer)
    async with open_host_api(parse_repo("acme/shop"), "token") as api:
        with pytest.raises(Problem, match=words) as failure:
            await read(api)
    assert not isinstance(failure.value, AccessDenied) and "<" not in str(failure.value)


async def test_a_log_is_not_followed_to_a_server_without_tls(respx_mock):
    respx_mock.get(f"{API}/actions/jobs/4/logs").respond(302, headers={"Location": "http://example.org/log"})
    async with open_host_api(parse_repo("acme/shop"), "token") as api:
        with pytest.raises(Problem, match="another server"):
            await api.read_log_end(FailedCheck("tests", "", "", job_id=4))


@pytest.mark.parametrize(
    ("log", "end"),
    [
        (b"1 failed\n##[error]Exit 1\nPost job cleanup.\n" + b"git config\n" * 2_000, "1 failed\n##[error]Exit 1"),
        (b"2026-01-05T10:00:00.123456Z 01E \x1b[0;31mfailed\x1b[0;m\r\n", "failed"),
        (b"10%\r50%\r100%\ncaf\xe9\x00\n", "100%\ncaf\ufffd"),
        (b"x" * 100_000, "x" * MAX_LOG_CHARS),
    ],
    ids=["tidying up", "times and colours", "progress and bad bytes", "one long line"],
)
def test_a_logs_end_is_what_the_job_wrote(log, end):
    assert extract_log_end(log) == end


@pytest.mark.parametrize("project", ["gitlab.com/acme/web/shop/-", "code.example.org/acme/web/shop/-"])
def test_a_work_item_is_an_issue(project):
    url = f"https://{project}/work_items/12"
    link = parse_issue_link(url)
    assert (link.repo.name, link.number, link.is_pull_request) == ("acme/web/shop", 12, False)
    repo, goal = split_leading_repo(f"{url} mend it")
    assert (repo.name, goal) == ("acme/web/shop", f"{url} mend it")


@pytest.mark.parametrize("address", ["octocorp.ghe.com/Acme/shop/pull/3", "octocorp@octocorp.ghe.com:Acme/shop.git"])
def test_a_host_under_ghe_com_is_github_and_keeps_its_stored_key(address):
    repo = parse_repo(address)
    assert repo.kind.api.build_address(repo.server_url, repo.project) == "https://api.octocorp.ghe.com/repos/Acme/shop"
    assert repo.key == "octocorp.ghe.com/Acme/shop"


@pytest.mark.parametrize(("posted", "read"), [(1_020, 1_020), (10_020, 10_000)])
async def test_a_long_list_of_comments_is_read_whole_or_said_to_be_cut(respx_mock, posted, read):
    def answer(request):
        first = (int(request.url.params["page"]) - 1) * 50
        numbers = range(first, min(first + 50, posted))
        return httpx.Response(200, json=[{"id": n, "body": "Hm.", "user": {"login": "ben"}} for n in numbers])

    respx_mock.get(f"{API}/issues/7").respond(json=PULL | {"title": "Slow"})
    respx_mock.get(f"{API}/issues/7/comments").mock(side_effect=answer)
    link = parse_issue_link("https://github.com/acme/shop/issues/7")
    issue = await read_issue(link.repo, "token", link)
    assert len(issue.comments) == read
    assert ("only the first 10,000 entries of a list of comments" in format_issue(issue)) == (read < posted)


@pytest.mark.parametrize("page", ["work_items/12", "epics/3"])
def test_a_gitlab_groups_page_is_no_repository(page):
    url = f"https://gitlab.com/groups/acme/-/{page}"
    with pytest.raises(Problem, match="GitLab group"):
        split_leading_repo(f"{url} add a cache")
