"""A model with a fresh context reads each draft and each of Guide's answers before people do."""

import pytest

from bot.drafts import second_reading
from tests.fakes.model import Gate, call, http_error, reply, text
from tests.scenarios.steps import VIEWS, adr, prd, question

LINES = f"{VIEWS}:41-58"
DATABASE = "shop/db.py:4-6"


def problems(*sentences):
    return call("report_problems", problems=list(sentences))


async def test_a_sound_draft_is_read_once_beside_its_lines_and_what_people_said(bot, model, repo, ana, ben):
    gate = Gate()
    model.script(question(), question("For how long?", "Five minutes", "An hour"), adr(), role="Architect")
    model.script(reply(problems(), gate=gate), role="Reader")
    thread = await ana.start("dev add a cache")
    await ben.click(await thread.wait_for("Which reads"), "1")
    await thread.wait_for("For how long?")
    await ben.say(thread, "Five minutes, because prices change hourly")
    await gate.reached()
    await thread.card_says("A second reader is checking it")
    assert not thread.saying("Cache product pages in Redis")
    gate.release()
    await thread.wait_for("citations checked")

    [reading] = model.requests_of("Reader")
    assert reading.tools == ["report_problems"] and len(reading.turns) == 1
    assert "Keep each rendered product page in Redis" in reading.text
    assert f"50\t{(repo / VIEWS).read_text().splitlines()[49]}" in reading.text
    assert "Ben clicked, under “Which reads should get faster first?”" in reading.text
    assert "Five minutes, because prices change hourly" in reading.text


@pytest.mark.parametrize("kind, role, draft", [("dev", "Architect", adr), ("pm", "Product manager", prd)])
async def test_problems_go_back_once_and_those_that_remain_are_shown(bot, model, ana, kind, role, draft):
    both = draft(citations=[LINES, DATABASE])
    model.script(both, both, role=role)
    model.script(problems("The cost is not given."), problems(f"{DATABASE} shows no pool."), role="Reader")
    thread = await ana.start(f"{kind} add a cache")
    shown = await thread.wait_for("citations checked")
    assert "The cost is not given." in model.requests_of(role)[1].last
    assert f"{DATABASE} shows no pool." in shown.text and "The cost is not given" not in shown.text
    assert ("2 of 3" if kind == "dev" else "1 of 2") in shown.text
    assert len(model.requests_of("Reader")) == 2 and not model.unused


@pytest.mark.parametrize("fault", ["error", "nonsense", "silence"])
async def test_a_reader_that_fails_loses_no_draft_and_ticks_nothing(bot, model, ana, monkeypatch, fault):
    gate = Gate()
    if fault == "silence":
        monkeypatch.setattr(second_reading, "TIME_LIMIT_SECONDS", 0.3)
    replies = {
        "error": http_error(403),
        "nonsense": text("Looks fine to me!"),
        "silence": reply(problems(), gate=gate),
    }
    model.always(replies[fault], role="Reader")
    model.script(adr(), role="Architect")
    thread = await ana.start("dev add a cache")
    shown = await thread.wait_for("not read by a second reader")
    assert "checked" not in shown.text and "Approve" in shown.buttons
    gate.release()


async def test_a_draft_that_was_sent_back_is_mended_by_its_changed_fields_alone(bot, model, ana):
    model.script(
        adr(citations=["shop/nothing.py"]),
        call("submit_adr", revises=["citations"], citations=[LINES]),
        call("submit_adr", revises=["decision"], decision="Keep them for an hour."),
        role="Architect",
    )
    model.script(problems("Ana said an hour."), role="Reader")
    thread = await ana.start("dev add a cache")
    shown = await thread.wait_for("citations checked")
    written = (await thread.file(".md")).text
    assert "Keep them for an hour." in written and "Prices can be five minutes old." in written
    assert "nverified" not in shown.text


async def test_a_revision_needs_a_reading_of_its_own(bot, model, ana):
    model.script(adr(), adr(decision="Keep them for an hour.", revises=["decision"]), role="Architect")
    thread = await ana.start("dev add a cache")
    await thread.wait_for("citations checked")
    model.always(http_error(403), role="Reader")
    await ana.say(thread, "make it an hour")
    assert "checked" not in (await thread.wait_for("not read by a second reader")).text


async def test_the_readers_tokens_count_toward_the_cap(serve, model, ana):
    await serve(CODEPLOT_SESSION_TOKEN_CAP=50_000)
    model.script(adr(), role="Architect")
    model.script(reply(problems("The cost is not given."), output_tokens=60_000), role="Reader")
    thread = await ana.start("dev add a cache")
    await thread.wait_for("its cap is 50,000")
    assert len(model.requests_of("Architect")) == 1


@pytest.mark.parametrize(
    "verdict, ticked, caution",
    [
        (problems(), [LINES, DATABASE], None),
        (problems(f"`{DATABASE}` names no pool."), [LINES], "names no pool"),
        (problems("Nothing shows that it is slow."), [], "Nothing shows that it is slow."),
        (http_error(403), [], "not read by a second reader"),
    ],
)
async def test_guides_sources_are_ticked_only_if_the_reader_let_them_pass(bot, model, ana, verdict, ticked, caution):
    model.always(call("answer", text="It pools connections.", citations=[LINES, DATABASE]), role="Guide")
    model.always(verdict, role="Reader")
    thread = await ana.start("ask why a pool?")
    shown = (await thread.wait_for("It pools connections.")).text
    assert [label for label in (LINES, DATABASE) if f"✓ {label}" in shown] == ticked
    assert LINES in shown and DATABASE in shown
    assert caution in shown if caution else "⚠️" not in shown
    assert "why a pool?" in model.requests_of("Reader")[0].text


async def test_a_rejections_reason_is_not_revised_without_the_text_that_the_record_prints(bot, model, ana):
    model.script(
        adr(rejection="It costs too much.", rejection_text="We will not cache pages: it costs too much."),
        call("submit_adr", revises=["rejection"], rejection="Pages are fast."),
        call("submit_adr", revises=["rejection", "rejection_text"], rejection="Fast.", rejection_text="They are fast."),
        role="Architect",
    )
    thread = await ana.start("dev add a cache")
    await thread.wait_for("version 1")
    await ana.say(thread, "The reason is that pages are fast.")
    await thread.wait_for("version 2")
    assert "Revise that too" in model.requests_of("Architect")[2].last
    assert "They are fast." in (await thread.file(".md", count=2)).text


async def test_the_reader_sees_what_was_left_unticked(bot, model, ana):
    options = [{"label": label} for label in ("Slow pages", "Outages", "The bill")]
    model.script(call("ask_question", question="What hurts?", options=options, several=True), adr(), role="Architect")
    thread = await ana.start("dev add a cache")
    await thread.wait_for("What hurts?")
    await ana.say(thread, "1 and 3")
    await thread.wait_for("citations checked")
    [reading] = model.requests_of("Reader")
    assert "Ana ticked, under “What hurts?”: The bill" in reading.text
    assert "Ana left unticked, under “What hurts?”: Outages\n" in reading.text


async def test_the_reader_sees_the_reply_also_after_the_draft_went_back(bot, model, ana):
    mended = call("submit_adr", revises=["decision"], decision="Keep them for an hour.", reply="I meant 2 GB.")
    model.script(adr(reply="Redis has 20 GB free."), mended, role="Architect")
    model.script(problems("The cost is not given."), role="Reader")
    thread = await ana.start("dev add a cache")
    await thread.wait_for("citations checked")
    first, second = model.requests_of("Reader")
    assert "<reply>\nRedis has 20 GB free.\n</reply>" in first.text
    assert "<reply>\nRedis has 20 GB free.\n\nI meant 2 GB.\n</reply>" in second.text


async def test_a_file_that_is_cited_whole_and_by_lines_is_shown_once(bot, model, repo, ana):
    model.script(adr(citations=[LINES, VIEWS]), role="Architect")
    thread = await ana.start("dev add a cache")
    await thread.wait_for("2 of 2 citations checked")
    [reading] = model.requests_of("Reader")
    line = (repo / VIEWS).read_text().splitlines()[49]
    assert f"\n50\t{line}\n" in reading.text
    assert reading.text.count(f"{line}\n") == (repo / VIEWS).read_text().count(f"{line}\n")
