"""What is said while no server listens, or arrives late, is heard once and as it was meant."""

import asyncio

import pytest

from bot.sessions.deleting import delete_session
from bot.slack.inbound import replies
from storage import sessions
from tests.fakes.model import call
from tests.fakes.slack.workspace import BOT_USER
from tests.harness import eventually
from tests.scenarios.steps import GREETING, agreeable, finish, question, run_out_of_time, session_of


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
    monkeypatch.setattr(replies, "LATE_AFTER", -60)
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


async def test_a_missed_mention_starts_its_session_and_a_deleted_one_stays_deleted(bot, slack, ana, ben, guest):
    await (await ana.start("dev")).wait_for(GREETING)
    deleted = (await ana.say(slack.general, f"<@{BOT_USER}> dev")).thread
    await deleted.card_says("Waiting for a reply")
    await delete_session(bot.services.db, bot.services.checkouts, session_of(deleted))
    await bot.stop()
    await guest.say(slack.general, f"<@{BOT_USER}> dev")
    await ben.say(slack.general, "dev is down again")
    missed = [await ben.say(slack.general, f"<@{BOT_USER}> dev"), await ana.say(ana.dm, "dev")]
    await bot.restart()
    for sent in missed:
        await sent.thread.wait_for(GREETING)
    await eventually(lambda: len(slack.calls_to("conversations.history")) >= 3)
    assert len(await bot.services.db.read(sessions.recent, "slack", 10)) == 3
