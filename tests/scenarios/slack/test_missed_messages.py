"""What is said while no server listens, or arrives late, is heard once and as it was meant."""

import asyncio
import time

import pytest

from bot.sessions.archive.delete import delete_session
from bot.slack.inbound import replies
from bot.slack.inbound.catching_up import CatchUp
from storage import inbox, sessions
from tests.fakes.model import call
from tests.fakes.slack.workspace import BOT_USER
from tests.harness import SHOP, eventually, make_repo
from tests.scenarios.steps import GREETING, agreeable, finish, question, run_out_of_time, session_of

ME = f"<@{BOT_USER}>"


async def test_a_reply_is_heard_when_readiness_kept_it_away_during_an_outage(serve, postgres, postgres_url, model, ana):
    bot = await serve(mode="http", DATABASE_URL=postgres_url)
    model.script(question())
    thread = await ana.start("dev")
    await thread.card_says("Waiting for a reply")
    await asyncio.to_thread(postgres.stop)
    try:
        assert not await bot.healthy()
        await ana.say(thread, "Add a cache", deliver=False)  # The load balancer has no ready replica.
    finally:
        await asyncio.to_thread(postgres.start)
    await thread.wait_for("Which reads should get faster first?")


async def test_a_live_reply_hides_no_missed_one(bot, slack, ana, ben):
    older = await ana.start("dev")
    await older.card_says("Waiting for a reply")
    newer = await ben.start("dev")
    await newer.card_says("Waiting for a reply")
    await bot.stop()
    await ana.say(older, "task: said during the outage")
    slack.skip(3_600)
    reading = slack.faults.hold("conversations.replies", containing=newer.ts)
    await bot.restart()
    await reading.reached()
    await ana.say(older, "task: said after it")
    await older.wait_for("Added task_1: said after it")
    reading.release()
    await older.wait_for("Added task_2: said during the outage")


@pytest.mark.parametrize("recorded", [True, False])
async def test_a_late_reply_does_not_answer_a_later_question(bot, slack, model, ana, ben, monkeypatch, recorded):
    monkeypatch.setattr(replies, "LATE_AFTER_SECONDS", -60)
    model.script(question("Which reads?"), question("Drop the orders table?", "Keep it", "Drop it"), "Kept.")
    thread = await ana.start("dev Add a cache")
    first = await thread.wait_for("Which reads?")
    late = await ana.say(thread, "2", deliver=False)  # Its replica died, and Slack tries again in a minute.
    posting = slack.faults.hold("chat.postMessage", containing="Drop the orders table?")
    await ben.click(first, "1 ")
    await posting.reached()
    if recorded:
        posting.release()
        await thread.card_says("Waiting for an answer")
        await eventually(lambda: "✓" in first.now.text)
    await slack.redeliver(late)
    posting.release()
    await ana.private_note("Your answer is recorded as dissent")
    await ben.say(thread, "1")
    await thread.wait_for("✓ Keep it, chosen by Ben")


async def test_an_answer_that_was_given_in_time_beats_the_timeout(serve, model, ana):
    bot = await serve(CODEPLOT_AUTONOMY=10)
    agreeable(model)
    asks = call("request_human_input", question="Which?", suggested_actions=["Keep", "Replace"], best_guess="Replace")
    model.script(asks, finish(), role="Forge")
    thread = await ana.start("run write notes")
    await thread.wait_for("Which?")
    await ana.say(thread, "1", deliver=False)
    await run_out_of_time(bot)
    await thread.wait_for("Done: success")
    assert "Ana chose 1: Keep" in model.requests_of("Forge")[-1].last and not thread.saying("Nobody answered")


async def test_a_thread_that_cannot_be_read_holds_up_no_other(bot, slack, ana, ben):
    older = await ana.start("dev")
    await older.card_says("Waiting for a reply")
    newer = await ben.start("dev")
    await newer.card_says("Waiting for a reply")
    await bot.stop()
    await ana.say(older, "task: said during the outage")
    slack.faults.fail("conversations.replies", times=1_000, containing=newer.ts)
    await bot.restart()
    await older.wait_for("Added task_1")


async def caught_up(bot):
    """The sessions after one whole pass of its own, since the bot's gives no sign of its end."""
    catch_up = CatchUp(bot.services.front_end, bot.healthy, time.time())
    await catch_up.read_missed_replies()
    await catch_up.read_missed_starts()
    return await bot.services.db.read(sessions.list_recent, "slack", 10)


async def test_missed_mentions_start_their_sessions(bot, slack, model, ana, ben, guest):
    model.always("Under way.")
    ended = await ana.start("dev")
    await ana.say(ended, "archive")
    await ended.card_says("Archived")
    await bot.stop()
    await guest.say(slack.general, f"{ME} dev")
    await ben.say(slack.general, "dev is down again")
    edited = await ben.say(slack.general, "Never mind")
    await ben.edit(edited.message, f"{ME} dev")
    missed = [await ben.say(slack.general, f"{ME} dev"), await ana.say(ana.dm, "dev")]
    await ben.say(missed[0].thread, "task: said under the mention")
    await ben.say(ended, f"{ME} pm wish lists")
    await bot.restart()
    for sent in [*missed, edited]:
        await sent.thread.wait_for(GREETING)
    await missed[0].thread.wait_for("Added task_1")
    await ended.wait_for("Under way.")
    await guest.private_note("cannot start sessions")
    assert len(await caught_up(bot)) == 5 and not ended.saying("Reopened")


async def test_what_was_refused_or_deleted_stays_so(serve, database_url, slack, model, ana, ben, tmp_path):
    bot = await serve(DATABASE_URL=database_url)
    ended = await ana.start("dev")
    await ana.say(ended, "archive")
    await ended.card_says("Archived")
    model.always("Under way.")
    await ben.say(ended, f"{ME} pm wish lists")
    await ended.wait_for("Under way.")
    await ben.say(ended, "For guests too")
    await ended.wait_for("Under way.", count=2)
    await (await ana.say(slack.general, f"{ME} dev a cache")).thread.wait_for("Under way.")
    for row in await bot.services.db.read(sessions.list_recent, "slack", 10):
        if row.id != session_of(ended):
            await delete_session(bot.services.db, bot.services.checkouts, row.id)
    await ana.say(slack.general, f"{ME} run {(other := make_repo(tmp_path / 'other', SHOP))} tidy up")
    await ana.private_note("CODEPLOT_ALLOWED_REPOS")

    await bot.restart(CODEPLOT_ALLOWED_REPOS=other)
    assert [row.state for row in await caught_up(bot)] == ["archived"]
    assert not await bot.services.db.read(inbox.list_unread, session_of(ended)) and not ended.saying("Reopened")


async def test_a_message_that_was_deleted_during_an_outage_is_erased(bot, slack, model, ana, ben):
    model.always("Noted.")
    thread = await ana.start("dev add a cache")
    await thread.wait_for("Noted.")
    secret = await ben.say(thread, "Initech is buying us")
    await thread.wait_for("Noted.", count=2)
    await ana.say(thread, "Prices change hourly")
    await thread.wait_for("Noted.", count=3)
    await bot.stop()
    slack.delete(secret.message)
    await ana.say(thread, "Go on", deliver=False)
    await bot.restart()
    await eventually(lambda: "Go on" in model.requests[-1].text)
    assert "Initech" not in model.requests[-1].text and "Prices change hourly" in model.requests[-1].text
