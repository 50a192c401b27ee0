import re

import pytest

from tests.fakes.model import Gate, call, http_error, reply, text
from tests.harness import SHOP, eventually, make_repo
from tests.scenarios.steps import VIEWS, adr, question


async def test_pause_takes_effect_at_the_next_step_and_resume_goes_on(bot, model, ana, ben):
    gate = Gate()
    model.script(reply(call("read_file", path=VIEWS), gate=gate), question())
    thread = await ana.start("dev add a cache")
    await gate.reached()
    await ben.say(thread, "Pause")
    await thread.wait_for("Paused by Ben")
    gate.release()
    await ana.say(thread, "Mind the prices")
    await ana.private_note("I have kept your message")
    card = await thread.card_says("Paused")
    assert len(model.requests) == 1
    await ana.click(card, "Resume")
    await thread.wait_for("Which reads")
    assert "Mind the prices" in model.requests[1].last and "def product_page" in model.requests[1].last


async def test_stop_cancels_the_model_call_and_takes_back_half_a_reply(bot, model, ana):
    gate = Gate()
    model.script(reply(text("Half a thought that never ends. " * 5), gate=gate), text("Again."))
    thread = await ana.start("dev add a cache")
    await thread.wait_for("Half a")
    await ana.click(thread.card, "Stop")
    await thread.card_says("Stopped")
    await eventually(lambda: not thread.saying("Half a"))
    await eventually(lambda: gate.abandoned)
    await ana.say(thread, "resume")
    await thread.wait_for("Again.")


async def test_a_sentence_that_starts_with_a_control_is_a_message(bot, model, ana):
    model.script(text("Hello."), text("No Redis, then."))
    thread = await ana.start("dev add a cache")
    await thread.wait_for("Hello.")
    await ana.say(thread, "Stop using Redis")
    await thread.wait_for("No Redis, then.")


async def test_status_and_help_are_answered_while_it_works(bot, model, ana, guest):
    gate = Gate()
    model.script(reply(question(), gate=gate))
    thread = await ana.start("dev add a cache")
    await gate.reached()
    await guest.say(thread, "status")
    assert "recent messages" in (await thread.wait_for("Context:")).text
    await ana.say(thread, "help")
    await thread.wait_for("new-session")
    gate.release()
    await thread.wait_for("Which reads")


async def test_draft_and_new_session(bot, model, ana, ben):
    model.script(question(), adr())
    thread = await ana.start("dev add a cache")
    await thread.wait_for("Which reads")
    await ben.say(thread, "draft")
    assert "1 open question" in (await thread.wait_for("ADR 1")).text
    await ana.say(thread, "draft")
    await ana.private_note("The draft is in the thread")
    await ben.say(thread, "new-session")
    await thread.card_says("Archived")
    await (await ben.new_thread()).wait_for("What do you want to build?")
    await ana.say(thread, "new-session")
    await ana.private_note("started from this one already")


async def test_a_session_that_has_ended_is_neither_paused_nor_stopped(bot, model, ana):
    model.script(adr())
    thread = await ana.start("dev add a cache")
    await ana.click(await thread.wait_for("[Approve]"), "Approve")
    await thread.card_says("Done")
    for word in ("pause", "stop"):
        await ana.say(thread, word)
        await ana.private_note(f"nothing to {word}")


@pytest.mark.parametrize("words", ["autonomy 9", "model claude-haiku-5-5", "approvers <@U0BEN>"])
async def test_only_the_owner_or_an_admin_changes_settings(bot, ana, ben, admin, words):
    thread = await ana.start("dev")
    await thread.wait_for("What do you want")
    await ben.say(thread, words.replace("<@U0BEN>", ben.mention))
    await ben.private_note("Only Ana")
    await admin.say(thread, words.replace("<@U0BEN>", ben.mention))
    await thread.wait_for("Ben may approve" if "approvers" in words else "Dara")


async def test_a_channel_has_its_own_repository_folder_and_autonomy(serve, slack, model, ana, tmp_path):
    other = make_repo(tmp_path / "repos" / "warehouse", SHOP, branch="trunk")
    await serve(CODEPLOT_ALLOWED_REPOS=tmp_path / "repos")
    await ana.command(f"repo {other}")
    await slack.general.wait_for("Ana set this channel's repository to warehouse")
    await ana.command("adr-folder `design/records/`")
    await ana.command("autonomy 7")
    assert "a destructive step" in (await slack.general.wait_for("Autonomy 7 of 10")).text
    model.script(adr())
    thread = await ana.start("dev CI/CD is slow")
    await ana.click(await thread.wait_for("ADR 1"), "Publish")
    await thread.wait_for("🚀")
    assert "Ana: CI/CD is slow" in model.requests[0].text
    await (await ana.start("run")).card_says("autonomy 7")
    await (await ana.start("dev", slack.private)).card_says("shop @")


@pytest.mark.parametrize(
    ("command", "note"),
    [
        ("dve add a cache", "Did you mean “dev”?"),
        ("help", "/codeplot dev [repository] [goal]"),
        ("dev https://git.example.org/acme/shop fix the cart", "You wrote: https://git.example.org/acme/shop fix"),
        ("dev file:///etc", "CODEPLOT_ALLOWED_REPOS"),
        ("autonomy 11", "from 1"),
        ("adr-folder ../up", ".."),
        ("repo", "Sessions here read shop"),
    ],
)
async def test_a_command_that_starts_nothing_gets_a_private_note(bot, slack, ana, command, note):
    await ana.command(command)
    await ana.private_note(note)
    assert not slack.general.messages


async def test_where_sessions_may_not_start(serve, slack, ana):
    bot = await serve()
    await ana.command("dev", slack.unjoined)
    await ana.private_note("/invite @Codeplot")
    await ana.command("dev", slack.shared)
    await ana.private_note("CODEPLOT_SHARED_CHANNELS")
    await bot.restart(CODEPLOT_SHARED_CHANNELS=slack.shared.id)
    await (await ana.start("dev", slack.shared)).wait_for("What do you want")


async def test_a_button_is_dead_for_someone_who_left_a_private_channel(bot, slack, model, ana, ben):
    model.script(question(), adr())
    thread = await ana.start("dev add a cache", slack.private)
    asked = await thread.wait_for("Which reads")
    await ben.click(asked, "2 ")
    await ben.click(thread.card, "Stop")
    await ben.click(asked, "Other…")
    await ana.click(asked, "1 ")
    await ben.click(await thread.wait_for("ADR 1"), "Build this plan")
    assert "Ben" not in (await thread.wait_for("chosen by Ana")).text
    assert not ben.modals and not slack.private.new_cards


async def test_a_look_or_a_refusal_reopens_nothing_and_one_retry_does(bot, model, ana, ben, guest):
    model.script(http_error(401), text("Back again."))
    thread = await ana.start("dev add a cache")
    failure = await thread.wait_for("API key was rejected")
    await ana.say(thread, "archive")
    await thread.card_says("Archived")
    await guest.click(failure, "Retry")
    await guest.private_note("not steer")
    await ben.say(thread, "status")
    await thread.wait_for(": archived")
    await ben.say(thread, "new-session")
    await thread.wait_for("Ben started a new session")
    await ana.click(failure, "Retry")
    await thread.wait_for("Back again.")
    assert len(thread.saying("Reopened")) == 1


async def test_the_shares_of_the_context_add_up(bot, model, ana):
    model.script(question())
    thread = await ana.start("dev add a cache")
    await thread.wait_for("Which reads")
    await ana.say(thread, "status")
    status = (await thread.wait_for("Context:")).text.replace(",", "")
    shares = [int(number) for number in re.findall(r"(?m) (\d+)$", status.partition("Context:")[2])]
    assert sum(shares) == pytest.approx(int(re.search(r"Context: (\d+)", status)[1]), abs=len(shares))


async def test_a_new_session_takes_the_level_that_the_channel_has_now(bot, ana, ben):
    await ana.command("autonomy 9")
    thread = await ana.start("run")
    await thread.card_says("autonomy 9")
    await ana.command("autonomy 3")
    await ben.say(thread, "new-session")
    await (await ben.new_thread()).card_says("autonomy 3")


async def test_an_older_session_is_not_resumed_beside_a_newer_one(bot, model, ana):
    model.script(question(), question("Whose problem?"))
    thread = await ana.start("dev add a cache")
    await thread.wait_for("Which reads")
    await ana.say(thread, "stop")
    card = await thread.card_says("Stopped")
    await ana.say(thread, f"<@{bot.services.front_end.bot_user}> pm wish lists")
    await thread.wait_for("Whose problem?")
    await ana.click(card, "Resume")
    await ana.private_note("A newer session is under way")
