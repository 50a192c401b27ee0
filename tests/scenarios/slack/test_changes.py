"""Messages and channels that change under the bot: edits, a deletion that races the start, and a channel's new id."""

import asyncio

import pytest

from bot.sessions.watch.poll import build_watch_key
from storage import channels, memory, polls, sessions
from tests.fakes.git_repos import commit, make_repository
from tests.fakes.model import call, text
from tests.fakes.slack.workspace import BOT_USER
from tests.guard_samples import BREACH, GUARDED
from tests.harness import eventually
from tests.scenarios.steps import GREETING, adr, logged, question, supply

ME = f"<@{BOT_USER}>"


async def list_sessions(bot):
    return await bot.services.db.read(sessions.list_recent, "slack", 10)


async def test_a_mention_that_is_deleted_while_its_author_is_looked_up_starts_nothing(bot, slack, ana):
    said = await ana.say(slack.general, f"{ME} dev", deliver=False)
    looking_up = slack.faults.hold("users.info")
    delivery = asyncio.create_task(slack.redeliver(said))
    await looking_up.reached()
    await ana.delete(said.message)
    looking_up.release()
    assert (await delivery).acked and not await list_sessions(bot)


async def test_a_mention_that_is_deleted_while_the_server_is_down_starts_nothing(bot, slack, ana, ben):
    await bot.stop()
    deleted = await ana.say(slack.general, f"{ME} dev")
    await ana.delete(deleted.message)
    kept = await ben.say(slack.general, f"{ME} dev")
    await bot.restart()
    for said in (deleted, kept):
        assert (await slack.redeliver(said)).acked
    assert [row.owner for row in await list_sessions(bot)] == [ben.id]


@pytest.mark.parametrize("asks_again", [False, True])
async def test_the_agent_hears_of_an_edit_under_an_open_question(bot, model, ana, ben, asks_again):
    doubt = text("Nobody runs that here.")
    if asks_again:
        doubt = question("Which broker?", again=True, reply="Nobody runs that here.")
    model.script(question("Which broker?"), doubt, adr())
    thread = await ana.start("dev add a queue")
    await thread.wait_for("Which broker?")
    answer = await ben.say(thread, "Kafka")
    await thread.wait_for("Nobody runs that here.")
    await ben.edit(answer.message, "NATS")
    record = (await thread.file(".md")).text
    assert "NATS" in record and "Kafka" not in record
    assert "has edited that message to: NATS" in model.requests_of("Architect")[-1].last


async def test_the_agent_hears_of_any_other_edit_at_its_next_turn(bot, model, ana):
    model.script(text("One."), text("Two."), text("Three."))
    thread = await ana.start("dev add a cache")
    await thread.wait_for("One.")
    said = await ana.say(thread, "We have 30 users")
    await thread.wait_for("Two.")
    await ana.edit(said.message, "We have 300 users")
    await ana.say(thread, "Go on")
    await thread.wait_for("Three.")
    assert "We have 300 users" in model.requests[-1].text and len(model.requests) == 3


async def test_an_edit_that_adds_the_mention_is_answered_as_if_it_was_sent_so(bot, slack, model, ana, ben):
    statement = await ana.say(slack.general, "The cache is slow")
    await ana.edit(statement.message, f"{ME} The cache is slow")
    await ana.private_note("Start a session")

    model.script(text("I think so."))
    thread = await ana.start("dev")
    await thread.wait_for(GREETING)
    aside = await ana.say(thread, f"{ben.mention} is Redis up to it?")
    await eventually(lambda: logged(bot, "heard"))
    await slack.redeliver(await ana.edit(aside.message, f"{ME} is Redis up to it?"))
    await thread.wait_for("I think so.")
    assert model.requests[-1].last.endswith("Ana: is Redis up to it?")

    order = await ana.say(thread, f"{ben.mention} pause")
    await ana.edit(order.message, f"{ME} pause")
    await thread.card_says("Paused")
    assert len(model.requests) == 1


async def test_a_message_that_the_agent_had_is_not_answered_again(bot, model, ana):
    model.script(text("One."), text("Two."))
    thread = await ana.start("dev")
    await thread.wait_for(GREETING)
    said = await ana.say(thread, "Add a cache")
    await thread.wait_for("One.")
    await ana.edit(said.message, f"{ME} Add a cache")
    await ana.say(thread, "Go on")
    await thread.wait_for("Two.")
    assert model.requests[-1].text.count("Ana: Add a cache") == 1


async def test_sessions_and_settings_follow_a_channels_new_id(serve, database_url, github, slack, model, ana):
    bot = await serve(**github.settings, DATABASE_URL=database_url)
    db = bot.services.db
    channel = slack.private
    await ana.command(f"repo {github.clone_url}", channel)
    await ana.command("adr-folder docs/why", channel)
    model.script(text("Why?"), call("remember", fact="Prices change daily.") + question(), text("Noted."))
    thread = await ana.start("dev add a cache", channel)
    await supply(ana, await thread.wait_for("I need access to read"), github.token, Reach="This channel")
    await thread.wait_for("Why?")
    await ana.say(thread, "It is slow")
    asked = await thread.wait_for("Which reads")
    await ana.command("watch", channel)
    await channel.wait_for("watch")
    await thread.card_says("Waiting for an answer")

    old_id = channel.id
    await slack.redeliver(await slack.change_channel_id(channel))
    await ana.click(asked, "1 ")
    await thread.wait_for("Noted.")
    assert model.requests[-1].text.count("It is slow") == 1
    assert (await db.read(channels.get, channel.id)).adr_folder == "docs/why"
    assert await db.read(memory.find, [channel.id]) and not await db.read(memory.find, [old_id])
    assert (await db.read(polls.get, build_watch_key(channel.id))).subject["channel"] == channel.id
    await (await ana.start("dev", channel)).wait_for("I have read acme/shop")


@pytest.mark.parametrize("gets_new_id", [True, False])
async def test_nothing_more_is_shown_in_a_channel_that_is_shared_until_the_operator_allows_it(
    serve, tmp_path, monkeypatch, slack, model, ana, gets_new_id
):
    repo = make_repository(tmp_path / "guarded", GUARDED)
    bot = await serve(CODEPLOT_REPO=repo, CODEPLOT_POLL_INTERVAL="0.1s")
    channel = slack.private
    await ana.command("watch", channel)
    await channel.wait_for("turned on the drift watch")
    model.script(text("Why?"))
    thread = await ana.start("dev add a cache", channel)
    await thread.wait_for("Why?")

    channel.shared = True
    if gets_new_id:
        await slack.change_channel_id(channel)
    else:
        monkeypatch.setattr("bot.slack.directory.CACHE_SECONDS", 0)
    model.script(text("The margin is 40%."))
    await ana.say(thread, "It is slow")
    await thread.wait_for(f"add {channel.id} to CODEPLOT_SHARED_CHANNELS")
    await eventually(lambda: len(model.requests) == 2)
    model.script(call("judge_findings", verdicts=[{"match": 1, "verdict": "breach", "reason": "It is a client."}]))
    commit(repo, {"shop/carts.py": BREACH})

    def list_posts(words):
        return [message for message in channel.messages if words in message.text]

    await eventually(lambda: [post for post in list_posts("holding back") if post not in thread.messages])
    assert not list_posts("carts.py") and not thread.saying("margin")
    assert len(thread.saying("holding back")) == 1

    await bot.restart(CODEPLOT_SHARED_CHANNELS=channel.id)
    await thread.wait_for("The margin is 40%.")
    await channel.wait_for("carts.py")


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("https://github.com/acme/shop/tree/main/docs/why", "/codeplot adr-folder docs/why"),
        ("http://wiki.example.com/adr", "such as docs/adr"),
        ("github.com/acme/shop/tree/main/why", "/codeplot adr-folder why"),
        ("git@github.com:acme/decisions.git", "/codeplot repo"),
        ("C:\\shop\\docs", "such as docs/adr"),
        ("~/shop/docs", "such as docs/adr"),
        ("docs/adr/*.md", "such as docs/adr"),
    ],
)
async def test_what_is_no_folder_is_refused_as_the_adr_folder(bot, slack, ana, typed, advice):
    await ana.command(f"adr-folder {typed}")
    assert (await bot.services.db.read(channels.get, slack.general.id)).adr_folder is None
    await ana.private_note(advice)


async def test_an_edit_that_adds_a_command_starts_a_session_after_one_has_ended(bot, model, ana, ben):
    model.script(text("Under way."))
    thread = await ana.start("dev")
    await thread.wait_for(GREETING)
    aside = await ana.say(thread, f"{ben.mention} pm wish lists")
    await ana.say(thread, "archive")
    await thread.card_says("Archived")
    await ana.edit(aside.message, f"{ME} pm wish lists")
    await thread.wait_for("Under way.")
    assert sorted(row.agent for row in await list_sessions(bot)) == ["dev", "pm"]
