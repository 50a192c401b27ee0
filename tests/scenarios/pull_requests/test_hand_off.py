"""Hand off opens one issue that holds all that the work needs, under the rules for publishing."""

import asyncio
import re
import threading
import time

import pytest

from bot.errors import Problem
from bot.repository.address import parse_repo
from bot.repository.hosts.calls import Calls
from bot.repository.pull_requests.host_api import open_host_api
from bot.repository.pull_requests.opening import Wording, open_issue
from tests.fakes.hosts.gitea import GiteaRepository
from tests.fakes.hosts.github_permissions import Grant
from tests.fakes.hosts.rest import Refused
from tests.fakes.model import text
from tests.guard_samples import GUARD, GUARDED
from tests.harness import SHOP, eventually
from tests.scenarios.publishing_steps import edit, publish_a_record
from tests.scenarios.steps import VIEWS, adr, prd, supply
from tests.scenarios.trust.test_inherited_access import CENTRAL, CONFIG, SECRET, SENTENCE
from tests.scenarios.trust.test_publishing import confirmation

HANDED_OFF = "handed the plan off as issue"


async def draft_a_record(forge, model, person, **fields):
    model.script(adr(**fields))
    thread = await person.start(f"dev {forge.clone_url} add a cache")
    await supply(person, await thread.wait_for("I need access to read"), forge.token, Reach="This channel")
    return thread, await thread.wait_for("version 1")


@pytest.mark.parametrize("kind", ["gitea", "github", "gitlab"])
async def test_one_issue_is_opened_and_kept_up_to_date(request, serve, model, ana, ben, monkeypatch, kind):
    forge = request.getfixturevalue(kind)
    send_json = Calls.send_json

    async def lose_the_answer(*arguments, **fields):
        await send_json(*arguments, **fields)
        raise Problem("The answer was lost.")

    await serve(**forge.settings)
    thread, draft = await draft_a_record(forge, model, ana, decision="Ask @acme/everyone.\n/close")
    forge.commit(GUARDED)
    assert not confirmation(draft, "Hand off")
    await ben.click(draft, "Hand off")
    await ben.private_note("can hand off this")
    with monkeypatch.context() as patch:
        patch.setattr(Calls, "send_json", lose_the_answer)
        await ana.click(draft, "Hand off")
        await thread.wait_for(HANDED_OFF)
    await ana.click(draft, "Hand off")
    await ana.private_note("handed off already")
    [issue] = forge.list_issues()
    assert issue.title == "Build the plan of ADR 1: Cache product pages in Redis"
    for part in ("Proposed, not yet", "- [ ] **Add the cache**", f"Changes: `{VIEWS}`", "makes no query", GUARD):
        assert part in issue.body
    assert "everyone" in issue.body and not re.search(r"(?m)(?<!\w)@\w|^\s*/", issue.body)

    forge.edit_issue(issue.number, "Ben takes this.\n\n" + issue.body.replace("- [ ]", "- [x]"))
    model.script(adr(decision="Keep each page for an hour."))
    await ana.say(thread, "Make it an hour")
    await ana.click(await thread.wait_for("· version 2"), "Hand off")
    await thread.wait_for("up to date")
    [issue] = forge.list_issues()
    assert all(part in issue.body for part in ("Ben takes this.", "- [x]", "an hour")) and "everyone" not in issue.body
    assert "People have edited" not in issue.body

    forge.edit_issue(issue.number, issue.body.replace("makes no query", "may make any query"))
    await ana.click(await thread.wait_for("· version 2"), "Approve")
    await thread.wait_for("Accepted · approved by Ana")
    await ana.click(await thread.wait_for("· version 2"), "Hand off")
    await thread.wait_for("up to date", count=2)
    [issue] = forge.list_issues()
    assert re.search(r"(?s)not their edits.*Approved by Ana.*may make any query", issue.body)


async def test_a_kill_after_the_host_took_the_issue_opens_no_second(serve, github, model, ana, monkeypatch):
    taken = threading.Event()
    killed = threading.Event()
    take_issue = github.open_issue

    def open_and_hang(title, body):
        issue = take_issue(title, body)
        taken.set()
        killed.wait(30)
        return issue

    monkeypatch.setattr(github, "open_issue", open_and_hang)
    bot = await serve(process=True, **github.settings)
    thread, draft = await draft_a_record(github, model, ana)
    await ana.click(draft, "Hand off")
    await eventually(taken.is_set)
    await bot.kill()
    killed.set()
    github.list_issues()[0].state = "closed"
    await bot.restart()
    await thread.wait_for(HANDED_OFF)
    assert len(github.list_issues()) == len(thread.saying(HANDED_OFF)) == 1


@pytest.mark.parametrize("kind, is_answer_lost", [("gitea", False), ("github", True), ("gitlab", False)])
async def test_an_overtaken_replica_closes_the_issue_that_it_doubled(request, monkeypatch, kind, is_answer_lost):
    forge = request.getfixturevalue(kind)
    server = forge.settings[f"CODEPLOT_{kind.upper()}_HOSTS"].removeprefix("http://")
    async with open_host_api(parse_repo(forge.clone_url).apply_host_settings({kind: [server]}), forge.token) as api:
        create_issue = api.create_issue

        async def create_after_the_other_replica(title, body):
            await create_issue(title, body)
            await create_issue("A person's copy", f"I take this.\n\n{body}")
            double = await create_issue(title, body)
            if is_answer_lost:
                raise Problem("The answer was lost.")
            return double

        monkeypatch.setattr(api, "create_issue", create_after_the_other_replica)
        kept = await open_issue(api, Wording("Build it", "The plan."), key="4f", first_tried_at=time.time())
        issues = sorted(await api.list_recent_issues("2020-01-01T00:00:00Z"), key=lambda issue: issue.number)
    assert kept.number == issues[0].number
    assert [issue.state == "closed" for issue in issues] == [False, False, True]


async def test_with_no_api_it_gives_a_file_with_the_requirements(bot, model, ana):
    steps = [{"title": "Add lists", "files": [VIEWS], "done_when": "It saves.", "covers": ["FR-1", "FR-2"]}]
    model.script(prd(), adr(plan=steps))
    product = await (await ana.start("pm add wish lists")).wait_for("version 1")
    assert "Hand off" not in product.buttons
    await ana.click(product, "Design this")
    thread = await ana.new_thread()
    draft = await thread.wait_for("version 1")
    assert not confirmation(draft, "Hand off")
    await ana.click(draft, "Hand off")
    await thread.wait_for("as a file")
    await ana.click(draft, "Hand off")
    await ana.private_note("handed off already")
    [file] = [each.content.decode() for each in thread.files if each.name.endswith("-issue.md")]
    assert re.search(r"## Requirements\n\n- FR-1: Save a product.*It shows in the list", file)
    assert "Covers: FR-1, FR-2" in file


async def test_a_host_that_refuses_says_why_and_the_file_stands_in(serve, github, model, ana):
    def refuse(request):
        if request.method == "POST":
            raise Refused(410, {"message": "Issues are disabled for this repo"})

    await serve(**github.settings)
    thread, draft = await draft_a_record(github, model, ana)
    github.refuse = refuse
    await ana.click(draft, "Hand off")
    await thread.wait_for("has issues turned off")
    assert thread.saying("as a file")

    # A token that may not write issues is asked for again, and the hand-off goes on with the new one.
    github.refuse = None
    github.grant(Grant("fine-grained", permissions={"Contents": "write", "Pull requests": "write"}))
    await ana.click(draft, "Hand off")
    request = await thread.wait_for("I need access to open an issue on acme/shop")
    assert "may write issues" in request.text and not github.list_issues() and len(thread.saying("as a file")) == 1
    github.grant(Grant("fine-grained", permissions={"Contents": "write", "Issues": "write"}))
    await supply(ana, request, github.token)
    await thread.wait_for(HANDED_OFF)
    assert len(github.list_issues()) == 1


async def test_a_record_that_reviewers_edited_is_handed_off_as_they_left_it(serve, github, model, ana):
    await serve(**github.settings, CODEPLOT_POLL_INTERVAL="1h")
    thread, draft = await publish_a_record(github, model, ana)
    edit(github, github.pull().branch, "five minutes", "one day")
    await ana.click(draft.now, "Hand off")
    await thread.wait_for(HANDED_OFF)
    [issue] = github.list_issues()
    assert "one day" in issue.body and "/pull/1" in issue.body
    assert "five minutes" not in issue.body and "Add the cache" not in issue.body


async def test_a_deleted_message_is_not_handed_off_and_what_was_posted_is_named(serve, github, model, ana, ben):
    await serve(**github.settings)
    thread, _ = await draft_a_record(github, model, ana)
    model.script(adr(decision="Initech gets a cache."))
    model.always(text("I will redraft."))
    said = await ben.say(thread, "We are buying Initech")
    draft = await thread.wait_for("· version 2")
    await ana.click(draft, "Hand off")
    await thread.wait_for(HANDED_OFF)
    await ben.delete(said.message)
    assert "/issues/" in (await thread.wait_for("it stays there")).text
    github.issues.clear()
    await ana.click(draft, "Hand off")
    await thread.wait_for("I could not finish the hand-off. This version drew on a message")
    assert not github.list_issues()


async def test_a_public_issue_is_asked_for_first_and_has_no_private_words(serve, gitea_server, tmp_path, model, ana):
    arch = GiteaRepository(gitea_server, CENTRAL, tmp_path / "arch")
    shop = GiteaRepository(gitea_server, SHOP | {CONFIG: f"inherits:\n  arch: {arch.clone_url}\n"}, tmp_path / "shop")
    await serve(**shop.settings)
    thread, draft = await draft_a_record(shop, model, ana, context=SENTENCE)
    await asyncio.to_thread(shop.make_public)
    await ana.click(draft, "Hand off")
    await thread.wait_for("the button now asks first")
    assert "anyone may be able to read the issue" in await eventually(lambda: confirmation(draft, "Hand off"))
    await ana.click(draft.now, "Hand off")
    await thread.wait_for("repeats words of a private record")
    assert not shop.list_issues() and not thread.saying("as a file")

    model.script(adr())
    await ana.say(thread, "Leave that out")
    await ana.click(await thread.wait_for("· version 2"), "Hand off")
    await thread.wait_for(HANDED_OFF)
    [issue] = shop.list_issues()
    assert "1 guard not listed here" in issue.body and SECRET not in issue.body and "redis-client" not in issue.body
