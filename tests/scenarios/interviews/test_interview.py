import asyncio
import json
import shutil

import pytest

from tests.fakes.model import Gate, call, reply, text, thinking
from tests.fakes.slack.workspace import BOT_USER
from tests.harness import ROOT, make_repo
from tests.scenarios.steps import VIEWS, adr, prd, question


@pytest.mark.parametrize("mode", ["socket", "http"])
async def test_two_people_are_interviewed_to_an_adr(serve, database_url, mode, model, ana, ben):
    await serve(mode=mode, DATABASE_URL=database_url)
    model.script(
        thinking("Read first.") + call("read_file", path=VIEWS, start=41, end=58),
        question(context=f"`{VIEWS}:41-58` runs three queries.", citations=[f"{VIEWS}:41-58"], phase="Clarify"),
        thinking("Next.") + question("Where should the cache live?", "Redis", "In each process"),
        question("How stale may a price be?", "Five minutes", "Never"),
        adr(),
    )
    thread = await ana.start("dev")
    await thread.wait_for("What do you want to build?")
    await ana.say(thread, "I want to add a caching layer.")

    first = await thread.wait_for("Which reads should get faster first?")
    assert first.buttons[:3] == ["1 Product pages", "2 Search results", "Other…"]
    assert first.text.count("(Recommended)") == 1
    assert f"{VIEWS}:41-58" in first.text and "Question 1" in first.text
    await thread.card_says("Waiting for an answer")
    await ben.click(first, "1 ")
    await thread.wait_for("✓ Product pages, chosen by Ben")
    await thread.wait_for("Where should the cache live?")
    await ana.say(thread, "the recommended one")
    await thread.wait_for("How stale may a price be?")
    await ben.say(thread, "An hour at night, a minute by day")

    summary = await thread.wait_for("ADR 1: Cache product pages in Redis")
    assert "3 answers" in summary.text
    assert summary.buttons == ["Approve", "Revise", "Publish", "Build this plan", "Hand off"]
    document = await thread.file("0001-cache-product-pages-in-redis.md")
    rows = {who: [line for line in document.text.splitlines() if who in line] for who in ("Ana", "Ben")}
    assert any("Product pages" in row for row in rows["Ben"]) and any("An hour at night" in row for row in rows["Ben"])
    assert any("Redis" in row for row in rows["Ana"])
    assert len(model.requests_of("Architect")) == 5  # One for each answer, and one for the read.


async def test_a_product_manager_writes_a_prd(bot, model, ana):
    model.script(question("Who needs this first?", "Shoppers", "Staff", phase="Problem"), prd(), role="Product manager")
    thread = await ana.start("pm Let people keep products for later")
    await ana.click(await thread.wait_for("Who needs this first?"), "1 ")
    summary = await thread.wait_for("PRD: Wish lists")
    assert "Design this" in summary.buttons
    document = (await thread.file("wish-lists.md")).text
    assert "FR-2" in document and "It leaves the list." in document and "Shoppers" in document
    await thread.card_says("Waiting for Ana to review the draft")


@pytest.mark.skipif(not shutil.which("repomix"), reason="repomix is not installed")
async def test_this_repository_is_packed_before_anyone_types(serve, slack, model, ana):
    await serve(CODEPLOT_REPO=ROOT, CODEPLOT_REPOMIX_COMMAND=None)
    model.script(question(context="The loop is in bot/agent/loop.py:1-5."))
    thread = await ana.start("dev")
    assert "Analyzing codebase…" in thread.card.text
    await thread.wait_for("What do you want to build?", timeout=60)
    assert not thread.saying("could not pack") and not model.requests
    await ana.say(thread, "I want to add a caching layer.")
    assert "bot/agent/loop.py:1-5" in (await thread.wait_for("Which reads")).text


@pytest.mark.skipif(not shutil.which("repomix"), reason="repomix is not installed")
async def test_a_small_repository_goes_whole_and_is_packed_once(serve, model, ana, tmp_path):
    counting = tmp_path / "repomix"
    counting.write_text(f'#!/bin/sh\necho >> {tmp_path}/packs\nexec repomix "$@"\n')
    counting.chmod(0o755)
    await serve(CODEPLOT_REPOMIX_COMMAND=counting)
    model.always(question())
    for _ in range(2):
        await (await ana.start("dev add a cache")).wait_for("Which reads", timeout=60)
    assert all("def product_page(product_id):" in request.text for request in model.requests)
    assert (tmp_path / "packs").read_text() == "\n"


@pytest.mark.parametrize("command", ["no-such-repomix", "false", "sh -c 'sleep 600' --"])
async def test_the_interview_goes_on_without_repomix(serve, model, ana, command, monkeypatch):
    await serve(CODEPLOT_REPOMIX_COMMAND=command)
    monkeypatch.setattr("bot.repository.reading.repomix.PACK_TIMEOUT_SECONDS", 1)
    model.script(question())
    thread = await ana.start("dev add a cache")
    await thread.wait_for("going on from git's file list")
    await thread.wait_for("Which reads")
    assert "views.py" in model.requests[0].text


async def test_a_repository_of_5000_files_fits_the_budget(serve, model, ana, tmp_path):
    files = {f"packages/p{n // 50}/module_with_a_long_name_{n}.py": f"x = {n}\n" for n in range(5_000)}
    model.window = 20_000
    await serve(CODEPLOT_REPO=make_repo(tmp_path / "large", files))
    model.script(question())
    await (await ana.start("dev add a cache")).wait_for("Which reads")
    assert len(model.requests) == 1 and "packages/" in model.requests[0].text
    assert len(json.dumps(model.requests[0].body)) / 4 < 20_000 * 0.8


@pytest.mark.parametrize("files", [None, {}], ids=["no repository", "an empty one"])
async def test_an_interview_works_without_code(serve, model, ana, tmp_path, files):
    await serve(CODEPLOT_REPO=None if files is None else make_repo(tmp_path / "empty", files))
    step = {"title": "Start", "files": [], "new_files": ["app.py"], "done_when": "It starts."}
    model.script(adr(context="There is no code yet.", citations=[], plan=[step]))
    thread = await ana.start("dev a new shop")
    assert "Unverified" not in (await thread.wait_for("ADR 1")).text


ILL_FORMED = {
    "one option": question("Bad?", "Only this"),
    "seven options": question("Bad?", *"ABCDEFG"),
    "no recommendation": call("ask_question", question="Bad?", options=[{"label": "A"}, {"label": "B"}]),
    "a recommendation out of range": question("Bad?", recommended=3),
    "two at once": question("Bad?") + question("Bad too?"),
    "two in one": question("Bad? And why?"),
    "a missing file": question("Bad?", citations=["shop/nothing.py:3"]),
    "lines past the end, in prose": question("Bad?", context=f"See `{VIEWS}:900`."),
}


@pytest.mark.parametrize("bad", ILL_FORMED.values(), ids=ILL_FORMED)
async def test_an_ill_formed_question_never_reaches_the_thread(bot, slack, model, ana, bad):
    model.script(bad, question("Good?", "A (Recommended)", "2. B (recommended)"))
    good = await (await ana.start("dev add a cache")).wait_for("Good?")
    assert "Bad" not in slack.everything_sent()
    assert all(block["is_error"] for block in model.requests[1].body["messages"][-1]["content"])
    assert good.text.lower().count("(recommended)") == 1 and good.buttons[:2] == ["1 A", "2 B"]


async def test_a_citation_that_keeps_failing_is_shown_as_unverified(bot, model, ana):
    model.always(question(citations=["shop/nothing.py:3"]))
    asked = await (await ana.start("dev add a cache")).wait_for("Which reads")
    assert "`shop/nothing.py:3` (unverified)" in asked.text and len(model.requests) == 3


async def test_a_question_back_is_no_answer(bot, model, ana):
    model.script(question(), question("Again: which reads?", again=True, reply="About a week."), adr())
    thread = await ana.start("dev add a cache")
    await thread.wait_for("Which reads")
    await ana.say(thread, "what does option 2 cost?")
    again = await thread.wait_for("Again: which reads?")
    assert "Question 1" in again.text and thread.saying("About a week.")
    await ana.say(thread, "#1")
    assert "1 answer " in (await thread.wait_for("ADR 1")).text
    assert "cost?" not in (await thread.file(".md")).text


async def test_a_question_stays_open_while_the_agent_only_talks(bot, model, ana):
    model.script(question(), text("About a week."), adr())
    thread = await ana.start("dev add a cache")
    asked = await thread.wait_for("Which reads")
    await ana.say(thread, "what does option 2 cost?")
    await thread.wait_for("About a week.")
    await ana.click(asked, "2 ")
    await thread.wait_for("✓ Search results, chosen by Ana")
    await thread.wait_for("ADR 1")


async def test_untidy_answers_are_recorded_as_meant(bot, model, ana, ben):
    model.script(question("First?"), question("Second?", "Archive", "Delete"), question("Third?"))
    model.script(text("Yes, Ana?"), question("Fourth?"), text("Take your time."), adr())
    thread = await ana.start("dev add a cache")
    await thread.wait_for("First?")
    await ana.say(thread, "I don’t know")
    await thread.wait_for("Second?")
    await ana.say(thread, "archive")
    await thread.wait_for("Third?")
    await ana.say(thread, f"<@{BOT_USER}>")
    await thread.wait_for("Yes, Ana?")
    await ana.say(thread, "2, but only for guests")
    await thread.wait_for("Fourth?")
    await ben.say(thread, "brb")
    await thread.wait_for("Take your time.")
    await ana.say(thread, "draft now")
    summary = await thread.wait_for("ADR 1")
    assert "2 answers" in summary.text and "2 open questions" in summary.text
    document = (await thread.file(".md")).text
    assert "**Archive**" in document and "2 (Search results), but only for guests" in document
    assert "brb" not in document


@pytest.mark.parametrize("way", ["words", "click"])
async def test_an_answer_that_crosses_a_repeated_question_counts(bot, model, ana, way):
    gate = Gate()
    model.script(question(), reply(question(), gate=gate), adr())
    thread = await ana.start("dev add a cache")
    asked = await thread.wait_for("Which reads")
    await ana.say(thread, "hmm")
    await gate.reached()
    if way == "click":
        await ana.click(asked, "2 ")
    else:
        await ana.say(thread, "the cart")
        await ana.say(thread, "and the checkout")
    gate.release()
    assert "1 answer " in (await thread.wait_for("ADR 1")).text
    answer = "Search results" if way == "click" else "the cart and the checkout"
    assert f"**{answer}**" in (await thread.file(".md")).text


async def test_asking_again_after_a_draft_takes_back_no_decision(bot, model, ana):
    model.script(question(), adr(), question("What should change?", again=True), adr())
    thread = await ana.start("dev add a cache")
    await thread.wait_for("Which reads")
    await ana.say(thread, "the cart")
    await thread.wait_for("ADR 1")
    await ana.say(thread, "hmm, no")
    await ana.click(await thread.wait_for("What should change?"), "1 ")
    assert "2 answers" in (await thread.wait_for("· version 2")).text


async def test_what_can_have_no_effect_yet_is_said_so(bot, slack, model, ana, ben, admin):
    model.script(question())
    thread = await ana.start("dev add a cache", slack.private)
    asked = await thread.wait_for("Which reads")
    await ana.click(asked, "Ask a colleague")
    await ana.submit(await ana.modal(), {"Who": ben})
    await ana.private_note("Ben is not in this channel")
    await ana.say(thread, "stop")
    await admin.click(asked, "1 ")
    await admin.private_note("I have kept your answer. I am stopped")
    await admin.say(thread, "draft")
    await admin.private_note("I have kept your request. I am stopped")


async def test_an_empty_reply_to_an_answer_is_said_and_can_be_retried(bot, model, ana):
    model.script(question(), thinking("Hm."), adr())
    thread = await ana.start("dev add a cache")
    await thread.wait_for("Which reads")
    await ana.say(thread, "the cart")
    await ana.click(await thread.wait_for("empty reply"), "Retry")
    assert "1 answer " in (await thread.wait_for("ADR 1")).text


async def test_two_clicks_at_once_give_one_answer_one_dissent_and_one_turn(bot, model, ana, ben):
    model.script(question(), question("Next?"))
    thread = await ana.start("dev add a cache")
    asked = await thread.wait_for("Which reads")
    await asyncio.gather(ana.click(asked, "1 "), ben.click(asked, "2 "))
    await thread.wait_for("Next?")
    settled = await thread.wait_for("disagrees:")
    loser = ben if "chosen by Ana" in settled.text else ana
    await loser.private_note("recorded as dissent")
    await thread.card_says("Waiting")
    assert len(model.requests) == 2


async def test_of_two_typed_answers_the_first_is_recorded_and_the_second_is_told(bot, model, ana, ben):
    model.script(question(), adr())
    thread = await ana.start("dev add a cache")
    await thread.wait_for("Which reads")
    for person, words in [(ana, "pause"), (ana, "The home page"), (ben, "No, the cart"), (ana, "resume")]:
        await person.say(thread, words)
    assert "**The home page**" in (await thread.file(".md")).text
    assert "Ben: No, the cart" in model.requests_of("Architect")[-1].last
    await ben.private_note("Ana answered “Which reads should get faster first?” first")


async def test_the_menus_of_a_question(bot, model, ana, ben, cy):
    model.script(question("First?"), question("Second?"), question("Third?"), text("Noted."), text("Changed."), adr())
    thread = await ana.start("dev add a cache")
    first = await thread.wait_for("First?")
    await ana.click(first, "Ask a colleague")
    await ana.submit(await ana.modal("First?"), {"Who": ben, "Note": "You know the traffic."})
    assert (await thread.wait_for("would like your answer")).mentions == {ben.id}
    await ben.click(first, "Other…")
    await ben.submit(await ben.modal(), {"Your answer": "The cart <!channel>"})
    await ana.click(await thread.wait_for("Second?"), "Don't know")
    third = await thread.wait_for("Third?")

    answered = await thread.wait_for("✓ The cart <!channel>, answered by Ben")
    await cy.click(answered, "Disagree")
    await cy.submit(await cy.modal(), {"Why": "Carts change too often"})
    await thread.wait_for("Noted.")
    await cy.click(answered, "Change answer")
    await cy.submit(await cy.modal(), {"New answer": "2 "})
    await cy.private_note("Only Ben or the session's owner")
    await ben.click(answered, "Change answer")
    await ben.submit(await ben.modal(), {"New answer": "1 "})
    await thread.wait_for("Changed.")
    await ana.click(third, "Draft now")

    assert "1 answer · " in (summary := await thread.wait_for("ADR 1")).text and "2 open questions" in summary.text
    document = (await thread.file(".md")).text
    assert all(words in document for words in ("Carts change too often", "Cy", "The cart", "Second?", "Third?"))


async def test_silence_gets_one_reminder_and_is_never_an_answer(serve, model, ana):
    bot = await serve(CODEPLOT_REMIND_AFTER="1s", CODEPLOT_INPUT_TIMEOUT="1s")
    model.script(question(), text("Thanks."))
    thread = await ana.start("dev add a cache")
    asked = await thread.wait_for("Which reads")
    await thread.wait_for("Reminder")
    await bot.restart()
    assert len(model.requests) == 1
    await ana.click(asked, "1 ")
    await thread.wait_for("Thanks.")
    assert len(thread.saying("Reminder")) == 1


@pytest.mark.parametrize(
    ("words", "files", "goal"),
    [("", {"spec.md": "Add a cache"}, "See spec.md"), ("Hi there!", {}, "get faster first? Search results")],
)
async def test_a_greeting_or_a_number_is_never_the_goal(bot, model, ana, words, files, goal):
    model.script(question(), question("How long?"))
    thread = await ana.start("dev")
    await thread.wait_for("What do you want")
    await ana.say(thread, words, files=files)
    await thread.wait_for("Which reads")
    await ana.say(thread, "2")
    await thread.card_says(goal)
    await thread.wait_for("How long?")
