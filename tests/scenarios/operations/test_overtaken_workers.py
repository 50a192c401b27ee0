"""A worker that wakes after another has done its work changes nothing on the git host."""

import asyncio
from contextlib import asynccontextmanager

from bot.logs import session_id
from bot.repository.hosts.github_style import GitHubStyleApi
from bot.sessions.pull_requests import publish
from bot.sessions.pull_review import posting
from bot.sessions.runner import advance_session
from tests.fakes.model import Gate, call
from tests.guard_samples import BREACH, GUARDED
from tests.harness import eventually
from tests.scenarios.publishing_steps import QUICKLY
from tests.scenarios.pull_requests.test_hand_off import HANDED_OFF, draft_a_record
from tests.scenarios.steps import adr


@asynccontextmanager
async def overtake(bot, monkeypatch, owner, name):
    """Freezes the first worker that calls this function, and has another do its session's work until the block ends."""
    original, frozen, overtaking = getattr(owner, name), Gate(), {}
    is_over = asyncio.Event()

    async def work_in_its_place(key):
        while not is_over.is_set():
            await advance_session(bot.services, key)
            await asyncio.sleep(0.05)

    async def freeze_the_first(*arguments, **options):
        if not overtaking:
            overtaking[session_id.get()] = asyncio.create_task(work_in_its_place(session_id.get()))
            await frozen.hold()
        return await original(*arguments, **options)

    monkeypatch.setattr(owner, name, freeze_the_first)
    try:
        yield
    finally:
        is_over.set()
        await asyncio.gather(*overtaking.values())
        frozen.release()
    [key] = overtaking
    await bot.services.workers.wait_until_idle(key)


async def test_it_opens_no_pull_request_after_people_have_closed_the_first(serve, github, model, ana, monkeypatch):
    bot = await serve(**github.settings)
    thread, draft = await draft_a_record(github, model, ana)
    async with overtake(bot, monkeypatch, GitHubStyleApi, "create_pull_request"):
        await ana.click(draft, "Publish")
        await thread.wait_for("🚀")
        github.pulls[0].state = "closed"
    assert len(github.pulls) == 1


async def test_it_does_not_bring_back_a_deleted_branch(serve, github, model, ana, monkeypatch):
    bot = await serve(**github.settings)
    thread, draft = await draft_a_record(github, model, ana)
    async with overtake(bot, monkeypatch, publish, "read_commit_style"):
        await ana.click(draft, "Publish")
        await thread.wait_for("🚀")
        github.git("branch", "-D", github.pulls[0].branch)
    assert not github.git("branch", "--list", "codeplot/*")


async def test_it_does_not_put_an_old_plan_into_the_issue(serve, github, model, ana, monkeypatch):
    bot = await serve(**github.settings)
    thread, draft = await draft_a_record(github, model, ana)
    async with overtake(bot, monkeypatch, GitHubStyleApi, "list_recent_issues"):
        await ana.click(draft, "Hand off")
        await thread.wait_for(HANDED_OFF)
        model.script(adr(decision="Keep each page for an hour."))
        await ana.say(thread, "Make it an hour")
        await ana.click(await thread.wait_for("· version 2"), "Hand off")
        await thread.wait_for("up to date")
    [issue] = github.list_issues()
    assert "an hour" in issue.body


async def test_it_posts_no_review_of_an_old_head(serve, github, model, ana, monkeypatch):
    bot = await serve(**github.settings, **QUICKLY)
    await draft_a_record(github, model, ana)  # Gives the channel a token.
    github.commit(GUARDED)
    model.always(call("report_review", breaches=[]))
    await ana.command(f"repo {github.clone_url}")
    await ana.command("watch pulls")
    async with overtake(bot, monkeypatch, posting, "_list_comments_with"):
        number = github.propose("breaches", {"shop/first.py": BREACH})
        await eventually(lambda: github.list_statuses(github.tip_of("breaches")))
        github.commit({"shop/second.py": BREACH}, "breaches")
        await eventually(lambda: github.list_statuses(github.tip_of("breaches")))
    [comment] = github.said(number)
    assert "shop/second.py" in comment
