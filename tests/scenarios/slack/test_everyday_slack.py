"""Slack as people use it: pasting, forwarding, editing, deleting, and writing through other apps."""

import time

import pytest

from storage import sessions
from tests.fakes.model import Gate, reply, text
from tests.fakes.slack.workspace import BOT_USER
from tests.scenarios.steps import GREETING, adr, logged, question

ME = f"<@{BOT_USER}>"


@pytest.fixture
async def thread(bot, ana):
    started = await ana.start("dev")
    await started.wait_for(GREETING)
    return started


async def told_of(model, thread, person, words, **more):
    number = len(model.requests)
    model.script(text(f"Reply {number}."))
    await person.say(thread, words, **more)
    await thread.wait_for(f"Reply {number}.")
    return model.requests[-1].last


async def session_count(bot):
    return len(await bot.services.db.read(sessions.list_recent, "slack", 10))


async def test_a_pasted_table_a_forwarded_file_and_a_post_through_an_app(thread, slack, model, ana, ben):
    bold = {"type": "rich_text_section", "elements": [{"type": "text", "text": "Page", "style": {"bold": True}}]}
    rows = [
        [{"type": "rich_text", "elements": [bold]}, {"type": "raw_text", "text": "p95 | ms"}],
        [{"type": "raw_text", "text": "Cart"}, {"type": "raw_number", "value": 0}],
        [None, {"type": "raw_text", "text": "840"}],
    ]
    table = [{"id": 1, "fallback": "[no preview available]", "blocks": [{"type": "table", "rows": rows}]}]
    cells = "| Page | p95 \\| ms |\n| Cart | 0 |\n|  | 840 |"
    assert (await told_of(model, thread, ana, "", attachments=table)).endswith(f"Ana: {cells}")
    assert await told_of(model, thread, ana, "Timings:", attachments=table) == f"Ana: Timings:\n{cells}"

    original = (await ben.say(slack.general, "The trace", files={"trace.txt": "line 12, in total"})).message
    forwarded = [{"is_share": True, "author_name": "Ben", "text": "The trace", "files": original.data["files"]}]
    assert "line 12, in total" in await told_of(model, thread, ana, "", attachments=forwarded)

    await slack.add_person("Deploybot", is_bot=True).say(thread, "Deployed", bot_id="B0DEPLOY")
    assert (
        await told_of(model, thread, ben, "From my editor", bot_id="B0EDIT", app_id="A0EDIT") == "Ben: From my editor"
    )


async def test_commands_in_bold_or_code(thread, slack, ana):
    await ana.say(thread, "*pause*")
    await thread.wait_for("Paused by Ana")
    await ana.say(thread, f"{ME} _`resume`_.")
    await thread.wait_for("Resumed by Ana")
    for words in (f"{ME} `dev`", f"*{ME} dev*"):
        await (await ana.say(slack.general, words)).thread.wait_for(GREETING)
    await (await ana.start("`dev`")).wait_for(GREETING)


async def test_an_edit_that_adds_the_mention_starts_one_session(bot, slack, model, ana):
    model.script(text("Under way."))
    said = await ana.say(slack.general, "lets talk caching")
    await slack.redeliver(await ana.edit(said.message, f"{ME} dev lets talk caching"))
    await said.thread.wait_for("Under way.")
    await ana.edit(said.message.now, f"{ME} dev let's talk caching")
    assert await session_count(bot) == 1 and len(model.requests) == 1


async def test_a_mention_that_is_deleted_first_starts_none(bot, slack, ana):
    overtaken = await ana.say(slack.general, f"{ME} dev", deliver=False)
    await ana.delete(overtaken.message)
    await slack.redeliver(overtaken)
    retried = {"user": ana.id, "text": f"{ME} dev", "ts": f"{time.time() - 60:.6f}"}
    await slack.delivery.send(slack.event(retried, slack.general))
    assert await session_count(bot) == 0


async def test_a_message_that_is_deleted_before_the_agent_hears_it(thread, bot, model, ana, ben):
    gate = Gate()
    model.script(reply(text("One."), gate=gate))
    await ana.say(thread, "Add a cache")
    await gate.reached()
    await ben.delete((await ben.say(thread, "Wrong thread")).message)
    gate.release()
    await thread.wait_for("One.")
    assert await told_of(model, thread, ana, "Go on") == "Ana: Go on"

    await ana.say(thread, "pause")
    kept = await ben.say(thread, "Never mind this")
    await ben.private_note("I have kept your message")
    await ben.delete(kept.message)
    assert "Ben has deleted a message" in await told_of(model, thread, ana, "resume")
    assert "Never mind this" not in model.requests[-1].text


async def test_an_edited_answer_is_offered_as_a_change(bot, model, ana, ben):
    model.script(question(), text("Noted."), text("Changed."))
    thread = await ana.start("dev add a cache")
    await thread.wait_for("Which reads")
    answer = await ben.say(thread, "1")
    await thread.wait_for("Noted.")
    await ben.edit(answer.message, "2")
    offer = await ben.private_note("Change it to “Search results”?")
    assert not logged(bot, "answer_changed")
    await ben.click(offer, "Change answer")
    await thread.wait_for("✓ Search results, chosen by Ben")
    await thread.wait_for("Changed.")
    assert model.requests[-1].last.startswith("[Codeplot] Ben changed the answer")


async def test_a_later_reply_closes_an_open_question(bot, model, ana, ben, cy):
    how_long, who = "How old may a price be?", "Who runs Redis?"
    settles = [{"question": how_long, "quote": "it's 5 minutes"}]
    model.script(question(how_long), question(who), question(who, settles=settles), adr(open_questions=[how_long]))
    thread = await ana.start("dev add a cache")
    await ben.click(await thread.wait_for(how_long), "Don't know")
    await thread.wait_for(who)
    await ben.say(thread, "it’s 5 minutes, I checked")
    await thread.wait_for("✓ it’s 5 minutes, I checked, answered by Ben")
    assert f"Still left open: “{how_long}”" in model.requests[-1].last
    await thread.wait_for("replaced below")
    asked = thread.saying("Other…")[-1]
    await ben.click(asked, "Ask a colleague")
    await ben.submit(await ben.modal("Who"), {"Who": cy})
    await ben.click(asked, "Don't know")
    record = (await thread.file(".md")).text
    assert f"## Open questions\n\n- {who} (owner: Cy)\n\n" in record and "**it’s 5 minutes, I checked** (Ben" in record


async def test_a_thread_of_a_thousand_messages(bot, slack, model, ana, ben):
    model.script(text("I have read it."))
    thread = (await ben.say(slack.general, "The product page is slow")).thread
    for number in range(2, 1_001):
        await ben.say(thread, f"Remark {number}, which says a little more about the cache.", deliver=False)
    await ana.say(thread, f"{ME} dev")
    await thread.wait_for("I have read it.")
    part = (await thread.wait_for("Of this thread's 1,000 messages I read the first")).text.partition(".")[0]
    told = model.requests[0].text
    assert part in told and "Remark 2," in told and "Remark 1000," in told and "Remark 500," not in told


@pytest.mark.parametrize("event", ["member_joined_channel", "channel_unarchive"])
async def test_a_reply_is_heard_when_the_bot_is_back(thread, slack, model, ana, event):
    assert event in slack.manifest["settings"]["event_subscriptions"]["bot_events"]
    model.script(text("Heard."))
    await ana.say(thread, "Said while it was away", deliver=False)
    user = BOT_USER if event == "member_joined_channel" else ana.id
    await slack.delivery.send(slack.event({"type": event, "user": user, "channel": slack.general.id}))
    await thread.wait_for("Heard.")
