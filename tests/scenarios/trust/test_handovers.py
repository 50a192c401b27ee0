"""A session that follows from another gets the record as it now reads, and keeps no deleted words."""

import pytest

from tests.fakes.model import call, text
from tests.harness import eventually
from tests.scenarios.publishing_steps import QUICKLY, edit, publish_a_record
from tests.scenarios.steps import adr, logged, supply
from tests.scenarios.trust.test_deleted_messages import stored


@pytest.mark.parametrize("is_polled", [True, False])
async def test_a_run_builds_the_record_as_a_reviewer_left_it(serve, github, model, ana, is_polled):
    await serve(**github.settings, **(QUICKLY if is_polled else {"CODEPLOT_POLL_INTERVAL": "1h"}))
    thread, draft = await publish_a_record(github, model, ana)
    edit(github, github.pull().branch, "five minutes", "one day")
    edit(github, github.pull().branch, "Cache product pages in Redis", "Cache pages for long")
    if is_polled:
        await thread.wait_for("Cache pages for long")
    model.script(text("Building."), role="Forge")
    await ana.click(draft.now, "Build this plan")
    run = await ana.new_thread()
    await run.until(lambda: run.saying("Building.") or run.saying("I need access to read"))
    if not run.saying("Building."):
        await supply(ana, run.saying("I need access to read")[0], github.token)
    await run.wait_for("Building.")
    told = model.requests_of("Forge")[0].text
    assert "one day" in told and "Cache pages for long" in told
    assert not [old for old in ("five minutes", "Add the cache", "product pages in Redis") if old in told]


async def test_a_deleted_message_leaves_the_run_that_was_handed_the_plan(bot, model, ana, ben):
    model.script(text("Why?"), adr(context="Initech doubles the load."))
    model.always(text("Building."), role="Forge")
    thread = await ana.start("dev add a cache")
    await thread.wait_for("Why?")
    said = await ben.say(thread, "We are buying Initech")
    draft = await thread.wait_for("version 1")
    await ana.click(draft, "Build this plan")
    run = await ana.new_thread()
    await run.wait_for("Building.")
    assert "Initech" in model.requests[-1].text
    await ana.say(thread, "pause")
    await ben.delete(said.message)
    await eventually(lambda: logged(bot, "message_erased") == 2)
    await ana.say(run, "Go on")
    await run.wait_for("Building.", count=2)
    assert "Initech" not in model.requests[-1].text + stored(bot)


async def test_a_deleted_question_leaves_the_interview_that_followed_its_answer(bot, slack, model, ana):
    model.script(call("answer", text="No record says.", citations=[]), text("Under way."))
    asked = await ana.say(slack.general, f"{slack.mention} why do we host for Initech?")
    await ana.click(await asked.thread.wait_for("No record says."), "Write this down")
    await (await ana.new_thread()).wait_for("Under way.")
    await ana.delete(asked.message)
    await eventually(lambda: logged(bot, "message_erased") == 2)
    assert "Initech" not in stored(bot)
