"""A deleted message is in no later model request, draft, memory or search."""

import contextlib
import json
import random
import sqlite3

import pytest

from tests.fakes.model import call, tell, text
from tests.harness import eventually
from tests.scenarios.publishing_steps import QUICKLY
from tests.scenarios.steps import adr, agreeable, finish, logged, planned, question, supply


def stored(bot):
    """All the rows of a bot on SQLite, but for the search index's own pages."""
    with contextlib.closing(sqlite3.connect(bot.data_dir / "codeplot.db")) as db:
        tables = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return str([db.execute(f"SELECT * FROM {name}").fetchall() for name in tables if "_fts" not in name])


def sent_since(model, count):
    return json.dumps([request.body for request in model.requests[count:]], ensure_ascii=False)


@pytest.mark.parametrize(
    ("words", "telling"),
    [
        ("Checkout, before the Initech merger is announced", "Initech"),
        ("Die Kasse, wegen der Übernahme durch Globex", "Übernahme"),
        ("合併の前に決済ページを速くしたい", "合併"),
        ("Ask on +44 7700 900123", "900123"),
    ],
)
async def test_a_deleted_answer_is_in_no_record_memory_or_search(bot, model, ana, ben, words, telling):
    echo = tell(f"So: {words}") + call("remember", fact=f"Ben said: {words}")
    model.script(question(), echo, question("How long?", "A minute", "An hour", context=f"Given {telling}."))
    thread = await ana.start("dev add a cache")
    await thread.wait_for("Which reads")
    answer = await ben.say(thread, words)
    await thread.wait_for("How long?")
    before = len(model.requests)
    model.script(text("I will go on without it."), adr())
    await ben.delete(answer.message)
    await thread.wait_for("I will go on without it.")
    assert "“Which reads should get faster first?” was in that message" in model.requests[-1].last

    await ana.say(thread, "draft")
    record = (await thread.file(".md")).text
    await ana.click(await thread.wait_for("version 1"), "Approve")
    await eventually(lambda: logged(bot, "approved"))
    assert telling not in record + sent_since(model, before) + stored(bot)
    assert not thread.saying("answered by Ben")


async def test_a_draft_that_drew_on_it_is_withdrawn_and_what_is_published_stays(serve, github, model, ana, ben):
    await serve(**github.settings, **QUICKLY)
    model.script(text("Why?"), adr(context="Initech doubles the load."), adr(context="The load will double."))
    thread = await ana.start(f"dev {github.clone_url} add a cache")
    await supply(ana, await thread.wait_for("I need access to read"), github.token)
    await thread.wait_for("Why?")
    said = await ben.say(thread, "We are buying Initech")
    first = await thread.wait_for("version 1")
    await ana.click(first, "Publish")
    await thread.wait_for("🚀")
    await ana.say(thread, "pause")
    await ben.delete(said.message)
    assert github.pull().number and "stays there" in (await thread.wait_for("Ben deleted a message")).text
    await ana.click(first, "Publish")
    await ana.private_note("withdrawn")

    await ana.say(thread, "resume")
    await ana.click(await thread.wait_for("· version 2"), "Publish")
    await thread.wait_for("🚀", count=2)
    assert "Initech" not in github.pull().body + github.git("diff", f"main...{github.pull().branch}")


@pytest.mark.parametrize("seed", range(2))
async def test_no_word_of_a_deleted_message_is_used_later(serve, slack, model, ana, ben, seed):
    """The model repeats all that it is told, in prose, questions and memories. Each message has a word of its own."""
    bot = await serve()
    chance = random.Random(seed)
    ways = ["discussion", "goal", "answer", "aside", "task", "file", "edited"]
    words = {way: chance.choice(["zq", "жщ", "ψξ"]) + f"w{chance.randrange(10**6)}" for way in ways}

    def repeat(request):
        heard = " ".join(word for word in words.values() if word in request.text) or "nothing"
        number = len(model.requests)
        fact = call("remember", fact=f"They said {heard}.")
        return tell(f"I have {heard}.") + fact + question(f"Question {number}?", "This", "That", context=heard)

    model.always(repeat)
    opening = await ana.say(slack.general, "Pages are slow")
    thread = opening.thread
    said = {"discussion": await ben.say(thread, f"It is {words['discussion']}")}
    said["goal"] = await ana.say(thread, f"{slack.mention} dev cache {words['goal']}")
    await thread.wait_for("Question 1?")
    said["aside"] = await ben.say(thread, f"aside: {words['aside']}")
    said["task"] = await ben.say(thread, f"task: {words['task']}")
    said["file"] = await ben.say(thread, "aside: see this", files={"notes.txt": words["file"]})
    said["edited"] = await ben.say(thread, "aside: one moment")
    await ben.edit(said["edited"].message, f"aside: {words['edited']}")
    said["answer"] = await ben.say(thread, f"Only {words['answer']}")
    await thread.wait_for("Question 2?")

    kept = chance.choice(["discussion", "aside", "file"])
    gone = [way for way in chance.sample(ways, len(ways)) if way != kept]
    await ana.say(thread, "pause")
    for way in gone:
        await (ana if way == "goal" else ben).delete(said[way].message.now)
    await eventually(lambda: logged(bot, "message_erased") == len(gone))
    await bot.restart()
    before = len(model.requests)
    model.script(adr())
    await ana.say(thread, "resume")
    later = (await thread.file(".md")).text + sent_since(model, before) + stored(bot)
    assert [way for way in gone if words[way] in later] == []
    assert words[kept] in sent_since(model, before)


async def test_a_subagents_copy_goes_too(serve, model, ana, ben):
    bot = await serve(CODEPLOT_AUTONOMY=10)
    agreeable(model)
    spawn = call("spawn_agent", role="investigator", task="Find what Initech would need")
    model.script(text("What for?"), planned() + spawn, role="Forge")
    model.always(text("Looked."), role="Forge")
    model.script(finish("Initech needs nothing."))
    thread = await ana.start("run look around")
    await thread.wait_for("What for?")
    said = await ben.say(thread, "We are buying Initech")
    await thread.wait_for("Looked.")
    await eventually(lambda: logged(bot, "agent_ended"))
    await ben.delete(said.message)
    await eventually(lambda: logged(bot, "message_erased") == 2)
    assert "Initech" not in stored(bot)


async def test_search_finds_no_deleted_message_on_either_database(serve, database_url, model, ana, ben):
    await serve(DATABASE_URL=database_url)
    model.script(text("Why?"), text("Noted."), call("recall", query="buying"), text("Searched."))
    thread = await ana.start("dev add a cache")
    await thread.wait_for("Why?")
    said = await ben.say(thread, "We are buying Initech")
    await thread.wait_for("Noted.")
    await ben.delete(said.message)
    await ana.say(thread, "What was that?")
    await thread.wait_for("Searched.")
    assert model.requests[-1].last == "Nothing found." and "Initech" not in model.requests[-1].text


@pytest.mark.parametrize("words", ["because Initech said so", "because slow"])
@pytest.mark.parametrize("route", ["ticks", "why"])
async def test_deleted_words_leave_ticks_and_reasons(bot, model, ana, ben, route, words):
    asked = question("What was ruled out?", several=route != "why", recommended=1 if route == "why" else None)
    model.script(asked, question("How long?", "A minute", "An hour"))
    model.always(text("Noted."))
    thread = await ana.start("dev add a cache, because it is slow")
    first = await thread.wait_for("What was ruled out?")
    if route == "why":
        await ben.click(first, "1 ")
        await thread.wait_for("How long?")
        said = await ben.say(thread, f"aside: {words}")
        await eventually(lambda: "Add why" in str(first.now.blocks))
        await ben.click(first.now, "Add why")
        form = await ben.modal()
        await ben.submit(form, {form.data["blocks"][-1]["label"]["text"]: words})
    else:
        await ana.say(thread, "pause")
        said = await ben.say(thread, f"1 and 2, {words}")
    await eventually(lambda: logged(bot, {"ticks": "settled", "why": "reason_given"}[route]))
    await ben.delete(said.message)
    await eventually(lambda: logged(bot, "message_erased"))
    assert words not in stored(bot)


@pytest.mark.parametrize("route", ["remember", "remember in a thread", "recall", "episode", "search"])
async def test_a_session_that_had_it_from_memory_or_a_search_loses_it_too(bot, slack, model, ana, ben, route):
    agreeable(model)
    words = "we are buying Initech in spring"
    look_up = {"recall": call("recall", query="spring"), "search": call("search_threads", query="buying spring")}
    role = "Forge" if route == "episode" else "Architect"
    if route in ("remember", "recall"):
        said = await ben.say(slack.general, f"{slack.mention} remember that {words}")
        await ben.private_note("Remembered")
    elif route == "episode":
        model.script(planned() + finish("Looked."), role="Forge")
        said = await ben.say(slack.general, f"{slack.mention} run add a cache, as {words}")
        await said.thread.wait_for("Looked.")
    else:
        model.script(text("Why?"), *[text("Noted.")] * (route == "search"))
        first = await ana.start("dev tidy the logs")
        await first.wait_for("Why?")
        said = await ben.say(first, words if route == "search" else f"{slack.mention} remember that {words}")
        await first.wait_for("Noted." if route == "search" else "Remembered")
    model.script(*filter(None, [look_up.get(route)]), text("So Initech needs it by spring."), role=role)
    second = await ana.start(f"{'run' if route == 'episode' else 'dev'} add a cache for the spring sale")
    await second.wait_for("needs it by spring")
    assert words in model.requests_of(role)[-1].text

    await ben.delete(said.message)
    await eventually(lambda: "Initech" not in stored(bot))
    model.script(text("Going on."), role=role)
    await ana.say(second, "Go on")
    await second.wait_for("Going on.")
    later = model.requests_of(role)[-1].text
    assert "Initech" not in later and "the spring sale" in later and "needs it by spring" in later


async def test_a_short_fact_leaves_the_thread_in_which_it_was_said(bot, slack, model, ana, ben):
    model.script(text("Why?"))
    thread = await ana.start("dev should we use a cache, or never")
    await thread.wait_for("Why?")
    said = await ben.say(thread, f"{slack.mention} remember that we never cache")
    await thread.wait_for("Remembered")
    await ben.delete(said.message)
    await eventually(lambda: logged(bot, "message_erased"))
    assert "we never cache" not in stored(bot)
