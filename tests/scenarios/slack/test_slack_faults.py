"""A slow or failing Slack delays the thread, and loses nothing."""

import asyncio

import pytest

from bot.slack.client import Unreachable
from bot.slack.inbound import actions, intake
from bot.slack.outbound.thread import Thread
from bot.slack.outbound.thread_update import ThreadUpdate
from bot.slack.views.blocks import File, SlackMessage
from storage import log, posts, sessions
from tests.fakes.model import Gate, reply
from tests.harness import eventually
from tests.scenarios.steps import GREETING, adr, question

ONCE = SlackMessage("Only once")
IN_DOUBT = posts.Post(None, "")


async def test_retry_after_is_honoured_and_the_message_comes_once(bot, slack, model, ana):
    slack.faults.rate_limit("chat.postMessage", retry_after=2, containing="Which reads?")
    model.script(question("Which reads?"))
    thread = await ana.start("dev Add a cache")
    await eventually(lambda: any(call.error == "ratelimited" for call in slack.calls))
    other = await ana.start("dev", slack.add_channel("other"))  # The fake fails the test if this card comes early.

    await thread.wait_for("Which reads?")
    await other.wait_for("What do you want to build?")
    assert len(thread.saying("Which reads?")) == 1
    assert [call.error for call in slack.calls].count("ratelimited") == 1
    assert 'codeplot_slack_rate_limits_total{method="chat.postMessage"}' in (await bot.get("/metrics"))[1]


async def test_dropped_connections_and_errors_double_nothing(bot, slack, model, ana):
    slack.faults.drop("chat.postMessage", containing="started by")
    slack.faults.drop("chat.postMessage", containing="Which reads?")
    slack.faults.fail("conversations.replies")
    slack.faults.drop("chat.update")
    slack.faults.drop("files.completeUploadExternal")
    slack.faults.fail("chat.postMessage", 503, containing="Build this plan")
    model.script(question("Which reads?"), adr())
    thread = await ana.start("dev Add a cache")
    await ana.click(await thread.wait_for("Which reads?"), "1 ")

    await thread.wait_for("[Approve]")
    await thread.wait_for("✓ Product pages, chosen by Ana")
    await thread.card_says("to review the draft")
    assert (len(slack.general.messages), len(thread.messages), len(thread.files)) == (1, 4, 1)


async def test_a_stream_whose_start_was_never_confirmed_is_completed(bot, slack, model, ana):
    slack.faults.drop("chat.startStream")
    model.script(reply("The cache belongs in the catalogue. " * 5 + "That is all.", gate=(gate := Gate())))
    thread = await ana.start("dev Add a cache")
    await thread.wait_for("The cache belongs")
    gate.release()
    assert not (await thread.wait_for("That is all.")).streaming
    assert len(thread.messages) == 2


async def test_a_dead_socket_fails_health_and_is_replaced(bot, slack, model, ana):
    model.script(question())
    thread = await ana.start("dev")
    await thread.wait_for("What do you want to build?")

    async def failing():
        return '"slack": false' in (await bot.get("/healthz"))[1]

    reconnecting = slack.faults.hold("apps.connections.open")
    slack.deaden_sockets()
    assert not (await ana.say(thread, "Add a cache")).acked
    await eventually(failing)
    await reconnecting.reached()
    reconnecting.release()

    await thread.wait_for("Which reads should get faster first?")
    assert await bot.healthy() and len(slack.connections) == 1


async def test_a_revoked_token_fails_health_until_it_works_again(bot, slack, ana):
    for method in ("chat.postMessage", "auth.test"):
        slack.faults.error(method, "token_revoked", times=1_000)
    await ana.command("dev")

    async def failing():
        return not await bot.healthy()

    await eventually(failing)
    slack.faults.clear()
    await eventually(bot.healthy)


async def test_a_slow_edit_holds_up_no_other_session_of_its_channel(bot, slack, model, ana, ben):
    model.script(reply(question(), gate=(thinking := Gate())))
    await (await ana.start("dev Add a cache")).card_says("Working")
    editing = slack.faults.hold("chat.update")
    thinking.release()
    await editing.reached()
    slack.faults.fail("chat.postMessage", containing=GREETING)
    await (await ben.start("dev")).wait_for(GREETING)
    assert not editing.abandoned
    editing.release()


async def test_what_was_said_while_every_server_was_down_is_heard(serve, database_url, slack, model, ana, ben):
    bot = await serve(DATABASE_URL=database_url)
    model.script(question("Which reads?"), question("Which store?"))
    thread = await ana.start("dev Add a cache")
    await thread.wait_for("Which reads?")
    await ana.say(thread, "aside: heard before")
    await bot.stop()

    await ben.say(thread, "aside: prices change hourly")
    answer = await ana.say(thread, "2")
    await bot.restart()
    await thread.wait_for("Which store?")
    assert (await slack.redeliver(answer)).acked
    await thread.wait_for("✓ Search results, chosen by Ana")
    heard = model.requests[-1].text
    assert heard.count("heard before") == heard.count("prices change hourly") == 1
    assert len(model.requests) == 2


async def test_an_updater_that_is_overtaken_while_it_uploads_doubles_no_file(bot, ana, monkeypatch):
    thread = await ana.start("dev")
    await thread.wait_for("What do you want")
    db, front_end = bot.services.db, bot.services.front_end
    row = await db.read(sessions.find_in_thread, thread.channel.id, thread.ts)
    slow, quick = (front_end.thread_updater.build_poster(row, row.thread) for _ in range(2))
    file, send, overtaken = File("a.md", "a.md", "# A"), front_end.client.call, []

    async def overtake_first(method, **arguments):
        if method == "files.completeUploadExternal" and not overtaken:
            overtaken.append((await db.read(posts.find, row.id, ["a"]))["a"])
            await quick.post_once("a", file, 0, overtaken[0])
        return await send(method, **arguments)

    monkeypatch.setattr(front_end.client, "call", overtake_first)
    await slow.post_once("a", file, 0, None)
    assert overtaken and len(thread.files) == 1 and not thread.saying("# A")


async def test_where_uploads_are_forbidden_the_document_is_pasted(bot, slack, model, ana):
    slack.faults.error("files.getUploadURLExternal", "file_uploads_disabled")
    model.script(adr())
    thread = await ana.start("dev Add a cache")
    await thread.wait_for("[Approve]")
    assert len(thread.saying("## Rejected alternatives")) == 1 and not thread.files


async def overtaken_posters(bot, ana, where):
    """Two posters of one message, in a thread or as its card, and what shows the copies that Slack has."""
    thread = await ana.start("dev")
    await thread.wait_for("What do you want")
    row = await bot.services.db.read(sessions.find_in_thread, thread.channel.id, thread.ts)
    place, under = (thread, row.thread) if where == "thread" else (thread.channel, None)
    slow, quick = (bot.services.front_end.thread_updater.build_poster(row, under) for _ in range(2))
    await bot.services.db.write(posts.announce, row.id, "a")
    return slow, quick, lambda: [message.ts for message in place.messages if message.text == ONCE.text]


@pytest.mark.parametrize("where", ["thread", "channel"])
async def test_a_double_whose_answer_was_lost_is_deleted_once_the_other_is_recorded(bot, slack, ana, where):
    slow, quick, copies = await overtaken_posters(bot, ana, where)
    updater, quicks = bot.services.front_end.thread_updater, slack.faults.hold("chat.postMessage", containing=ONCE.text)
    slack.faults.drop("chat.postMessage", containing=ONCE.text)
    slow._find_in_slack = quick._find_in_slack = found_nothing  # Both looked before either posted.
    posting = asyncio.create_task(quick.post_once("a", ONCE, 0, IN_DOUBT))
    await quicks.reached()
    with pytest.raises(Unreachable):
        await slow.post_once("a", ONCE, 0, IN_DOUBT)
    await updater.repair_suspect_posts()
    assert len(copies()) == 2

    quicks.release()
    kept = await posting
    await updater.repair_suspect_posts()
    assert copies() == [kept.ts]


@pytest.mark.parametrize("where", ["thread", "channel"])
async def test_a_double_whose_updater_was_killed_is_deleted_at_the_next_start(bot, ana, where):
    slow, quick, copies = await overtaken_posters(bot, ana, where)
    kept = await quick.post_once("a", ONCE, 0, IN_DOUBT)
    await slow._send_message("a", ONCE)
    assert len(copies()) == 2
    await bot.restart()
    await eventually(lambda: copies() == [kept.ts])


async def test_an_updater_that_finds_two_copies_keeps_the_one_that_another_has_recorded(bot, ana):
    slow, quick, copies = await overtaken_posters(bot, ana, "thread")
    await slow._send_message("a", ONCE)
    kept = await quick._record_post("a", await quick._send_message("a", ONCE), "")
    await slow.post_once("a", ONCE, 0, IN_DOUBT)
    assert copies() == [kept.ts]


@pytest.mark.parametrize("then", ["goes on", "loses the answer", "is killed"])
async def test_an_old_edit_from_an_overtaken_updater_is_undone(bot, slack, model, ana, then):
    model.script(question("Which reads?"), "Noted.")
    thread = await ana.start("dev Add a cache")
    asked = await thread.wait_for("Which reads?")
    await ana.click(asked, "1 ")
    await thread.wait_for("Noted.")
    db, updater = bot.services.db, bot.services.front_end.thread_updater

    async def up_to_date():
        row = await db.read(sessions.find_in_thread, thread.channel.id, thread.ts)
        return row.state == "waiting" and row.published == row.seq and "✓" in asked.now.text and row

    row = await eventually(up_to_date)
    slow = updater.build_poster(row, row.thread)
    found = await slow.post_once("request:r1", ONCE, 0, IN_DOUBT)
    if then == "goes on":
        await slow.edit_message("request:r1", ONCE, found)
    else:
        slack.faults.drop("chat.update", containing=ONCE.text)
        with pytest.raises(Unreachable):
            await slow.edit_message("request:r1", ONCE, found)
    assert any(call.args["text"] == ONCE.text for call in slack.calls_to("chat.update"))

    if then == "is killed":
        slow.suspects.clear()
        await bot.restart()
    else:
        await updater.repair_suspect_posts()
        await updater.wake_channels_behind()
    await thread.until(lambda: "✓" in asked.now.text)


@pytest.mark.parametrize("frozen", ["before it looks at the posts", "before it posts"])
async def test_a_round_planned_before_an_answer_does_not_take_its_mark_away(serve, postgres_url, model, ana, frozen):
    bot = await serve(DATABASE_URL=postgres_url)
    model.script(question("Which reads?"), "Noted.")
    thread = await ana.start("dev Add a cache")
    asked = await thread.wait_for("Which reads?")
    db, updater = bot.services.db, bot.services.front_end.thread_updater
    row = await db.read(sessions.find_in_thread, thread.channel.id, thread.ts)
    unanswered = Thread(row.id, bot.services.settings.input_timeout)
    unanswered.apply_entries(await db.read(log.read_visible, row.id), row.seq)
    await ana.click(asked, "1 ")
    await thread.wait_for("Noted.")

    async def up_to_date():
        now = await db.read(sessions.get, row.id)
        return now.state == "waiting" and now.published == now.seq

    await eventually(up_to_date)
    old = await ThreadUpdate.plan(updater.build_poster(row, row.thread), unanswered, 0)
    if frozen == "before it posts":
        old.new, old.known, old.edits = [("request:r1", old.edits["request:r1"], row.seq)], {}, {}
    await old.post_new_messages()
    await old.make_edits()
    assert "✓ Product pages" in asked.now.text


@pytest.mark.parametrize("overtaken", ["before it looks at the posts", "before it posts"])
async def test_an_updater_that_missed_the_posting_of_the_card_posts_under_it(bot, slack, model, ana, overtaken):
    db, updater = bot.services.db, bot.services.front_end.thread_updater
    held = Gate()
    updater._start_due_updates = lambda _: held.hold()  # The test plays both replicas.
    model.script(question("Which reads?"))
    await ana.command("dev Add a cache")

    async def asking():
        rows = await db.read(sessions.list_behind, "slack", slack.general.id)
        return next((row for row in rows if row.state == "waiting"), None)

    row = await eventually(asking)
    quick = await updater._plan_update(row)
    del quick.new[1:]  # It gets no further than the card.
    if overtaken == "before it posts":
        slow = await updater._plan_update(row)
        await quick.post_new_messages()
    else:
        await quick.post_new_messages()
        slow = await updater._plan_update(row)
    await slow.post_new_messages()
    held.release()

    [card] = slack.general.messages
    assert len(card.thread.saying("Which reads?")) == 1
    assert (await db.read(sessions.get, row.id)).thread == card.ts


async def found_nothing(*_):
    return IN_DOUBT


async def test_a_click_that_is_slow_to_store_is_not_acknowledged_and_then_lost(bot, model, ana, monkeypatch):
    model.script(question("Which reads?"), "Noted.")
    thread = await ana.start("dev Add a cache")
    asked = await thread.wait_for("Which reads?")
    deliver = actions.deliver_to_inbox

    async def deliver_late(*arguments):
        await asyncio.sleep(0.2)
        return await deliver(*arguments)

    monkeypatch.setattr(intake, "ACK_WITHIN_SECONDS", 0.05)
    monkeypatch.setattr(actions, "deliver_to_inbox", deliver_late)
    assert (await ana.click(asked, "1 ")).acked
    await thread.wait_for("✓ Product pages, chosen by Ana", timeout=5)
    assert not ana.notes
