"""Following a pull request on a host that renames, refuses, fails and recovers."""

import pytest

from bot.repository.address import parse_repo
from bot.repository.git.refs import list_refs
from bot.repository.git.running import Auth
from bot.sessions.pull_requests.poll_results import CLOSED_SECONDS
from storage import polls
from tests.fakes.hosts.github_permissions import Grant
from tests.fakes.hosts.rest import Refused
from tests.fakes.model import call, text
from tests.harness import eventually
from tests.scenarios.publishing_steps import QUICKLY, edit, publish_a_record
from tests.scenarios.steps import session_of


async def wait_for_requests(forge, count):
    seen = len(forge.api_requests)
    await eventually(lambda: len(forge.api_requests) >= seen + count)


async def test_a_failed_job_reaches_the_agent_and_what_cannot_be_read_is_told_once(serve, github, model, ana):
    await serve(**github.settings, **QUICKLY)
    thread, _ = await publish_a_record(github, model, ana)
    log = f"token {github.token}\nE   ValueError: no TTL\n" + "teardown\n" * 20
    github.check("tests", passes=False, log=log, annotations=[("cache.py", 4, "TTL is unset")])
    model.script(text("I see why."))
    await ana.click(await thread.wait_for("tests failed. cache.py:4: TTL is unset"), "Address")
    await thread.wait_for("I see why.")
    told = model.requests[-1].last
    assert "cache.py:4: TTL is unset" in told and "ValueError: no TTL" in told and github.token not in told

    permissions = {"Contents": "write", "Pull requests": "write", "Commit statuses": "read"}
    github.grant(Grant("fine-grained", permissions=permissions))
    await thread.wait_for("needs read access to Actions")
    await wait_for_requests(github, 10)
    github.comment("ben", "Still followed.")
    await thread.wait_for("Still followed.")
    assert len(thread.saying("needs read access to Actions")) == 1


@pytest.mark.parametrize("host", ["github", "gitlab"])
async def test_a_pull_request_is_renamed_closed_reopened_and_merged(serve, request, host, model, ana):
    forge = request.getfixturevalue(host)
    await serve(**forge.settings, **QUICKLY)
    thread, _ = await publish_a_record(forge, model, ana)
    forge.rename()
    forge.commit({"later.md": "Later"})
    edit(forge, forge.pull().branch, "five minutes", "one minute")
    await eventually(lambda: any("/store.git/git-upload-pack" in path for _, path in forge.requests))
    forge.pull().state = "closed"
    await thread.wait_for("closed without being merged")
    forge.pull().state = "open"
    await thread.card_says("request 1 · open")
    forge.merge()
    await thread.card_says("request 1 · merged")
    await thread.wait_for("was merged")
    assert not thread.saying("can no longer read its files") and not thread.saying("could not read")


async def test_a_merge_is_told_when_git_is_sent_to_another_server(serve, github, model, ana):
    await serve(**github.settings, **QUICKLY)
    thread, _ = await publish_a_record(github, model, ana)
    github.redirect_to = github.origin.replace("127.0.0.1", "localhost")
    github.commit({"later.md": "Later"})
    edit(github, github.pull().branch, "five minutes", "one minute")
    await thread.wait_for("can no longer read its files")
    github.merge()
    await thread.wait_for("was merged")
    await thread.wait_for("could not read the merged record")
    assert len(thread.saying("can no longer read its files")) == 1


async def test_a_real_gitea_is_followed_after_a_rename(serve, gitea, model, ana):
    await serve(**gitea.settings, **QUICKLY)
    thread, _ = await publish_a_record(gitea, model, ana)
    gitea.rename()
    assert (await list_refs(parse_repo(gitea.clone_url), Auth(gitea.token))).branches
    await eventually(gitea.merge)
    await thread.card_says("request 1 · merged")


async def test_a_closed_pull_request_is_polled_ever_more_rarely_for_30_days(serve, github, model, ana):
    bot = await serve(**github.settings, **QUICKLY)
    db = bot.services.db
    thread, _ = await publish_a_record(github, model, ana)
    key = f"pull-request:{session_of(thread)}:acme/shop"
    github.pull().state = "closed"
    await thread.wait_for("closed without being merged")

    async def look_after(seconds):
        async def backdate():
            poll = await db.read(polls.get, key)
            cursor = poll.cursor | {"closed_at": poll.cursor["closed_at"] - seconds}
            return await db.write(polls.finish, poll, cursor, 0, 0)

        async def has_looked():
            return (await db.read(polls.get, key)).wait

        await eventually(backdate)
        await eventually(has_looked)
        return await db.read(polls.get, key)

    assert (await look_after(4 * 86_400)).wait == pytest.approx(86_400, abs=60)
    assert await db.read(polls.count_active, "slack", 480) == 0
    assert (await look_after(CLOSED_SECONDS)).due_at is None


async def test_bad_answers_are_told_once_and_following_goes_on(serve, github, model, ana):
    await serve(**github.settings, **QUICKLY)
    thread, _ = await publish_a_record(github, model, ana)
    page = Refused(403, None)
    page.answer = 403, "<html><h1>Access denied</h1></html>", {"Content-Type": "text/html"}
    limit = Refused(429, {"message": "Too many requests"}, {"Retry-After": "1"})

    for told, (answer, words) in enumerate(
        [(page, "A proxy"), (Refused(200, None), "no usable"), (limit, "limiting")], 1
    ):

        def refuse(request, answer=answer):
            raise answer

        github.refuse = refuse
        await thread.wait_for(words)
        github.comment("ben", f"Meanwhile {told}.")
        await wait_for_requests(github, 1)
        github.refuse = None
        await thread.wait_for(f"Meanwhile {told}.")
        assert len(thread.saying("I cannot follow")) == told
    assert not thread.saying("stopped following") and not thread.saying("<html>")


async def test_a_comment_that_changes_before_address_is_shown_first(serve, github, model, ana):
    await serve(**github.settings, **QUICKLY)
    thread, _ = await publish_a_record(github, model, ana)
    github.comment("olga", "Use Memcached.")
    feedback = await thread.wait_for("Use Memcached.")
    await ana.click(feedback, "Include")
    await thread.wait_for("Included for the agent")
    github.edit_comment("Use Varnish.")
    await thread.wait_for("olga (edited): Use Varnish.")
    assert not thread.saying("Included for the agent")

    await wait_for_requests(github, 12)
    github.edit_comment("Keep Redis.", is_announced=False)
    await ana.click(feedback, "Address")
    await thread.wait_for("press Address again")
    await ana.click(await thread.wait_for("Keep Redis."), "Include")
    await thread.wait_for("Included for the agent")
    model.script(text("Redis stays."))
    await ana.click(feedback, "Address")
    await thread.wait_for("Redis stays.")
    assert "Keep Redis." in model.requests[-1].last and "Varnish" not in model.requests[-1].text

    github.comment("ben", "Wrong pull request.")
    feedback = await thread.wait_for("Wrong pull request.")
    github.pull().notes.pop()
    await ana.click(feedback, "Address")
    await thread.wait_for("were deleted")


async def test_500_comments_and_40_failed_checks_take_one_address(serve, github, model, ana):
    await serve(**github.settings, **QUICKLY)
    thread, _ = await publish_a_record(github, model, ana)

    def review_at_once(request):
        if request.path.endswith("/pulls/1") and not github.said():
            for number in range(500):
                github.comment("olga" if number < 20 else "ben", f"Remark {number}. " + "Really. " * (number % 100))
            for number in range(40):
                github.check(f"job {number}", passes=False, summary="It failed.")

    github.refuse = review_at_once
    feedback = await thread.wait_for("500 new comments and 40 failed checks")
    assert "The other 505 are on the pull request" in feedback.text
    model.script(call("answer_review", replies=[{"comment": "comment-120", "text": "Done."}]), text("All are read."))
    await ana.click(feedback, "Address")
    await thread.wait_for("All are read.")
    await thread.wait_for("These replies wait")
    told = model.requests[-1].text
    assert all(f"Remark {number}." in told for number in range(20, 500)) and "Remark 19." not in told
    assert "job 39" in told and len(thread.saying("new comment")) == 1
