"""A revision sends only the passages or the fields that change."""

import pytest

from tests.fakes.model import call, http_error, text
from tests.scenarios.steps import VIEWS, adr, question


def revise(*pairs, **fields):
    return call("submit_adr", replacements=[{"old": old, "new": new} for old, new in pairs], **fields)


async def test_replacements_add_up_over_returns_a_restart_and_a_request_for_a_change(bot, model, ana):
    model.script(
        adr(citations=["shop/nothing.py"]),
        revise(("five minutes", "ten minutes"), revises=["citations"], citations=[f"{VIEWS}:41-58"]),
        revise(("ten minutes old", "ten minutes old at most"), revises=["citations"], citations=["shop/nothing.py"]),
        question("Is Redis shared?"),
        role="Architect",
    )
    model.script(call("report_problems", problems=["Ten minutes is only a limit."]), role="Reader")
    thread = await ana.start("dev add a cache")
    await thread.wait_for("Is Redis shared?")
    assert "Your replacements were made" in model.requests_of("Architect")[3].last
    await bot.restart()
    mended = revise(("ten minutes", "an hour"), revises=["citations"], citations=[f"{VIEWS}:41-58"])
    model.script(mended, revise(("each rendered", "each")), role="Architect")
    await ana.say(thread, "Yes")
    await thread.wait_for("version 1")
    await ana.say(thread, "Drop the word rendered")
    await thread.wait_for("version 2")
    written = (await thread.file(".md", count=2)).text
    assert "Keep each product page in Redis for an hour." in written
    assert "Prices can be an hour old at most." in written and "nothing.py" not in written


async def test_a_refused_revision_loses_nothing_and_can_be_sent_again(bot, model, ana):
    longer = ("five minutes old", "five minutes old at most")
    model.script(
        adr(citations=["shop/nothing.py"]),
        revise(longer, ("six minutes", "x"), revises=["citations"], citations=[f"{VIEWS}:41-58"]),
        revise((" ", "x")),
        revise(longer, title="Other"),
        revise(longer),
        role="Architect",
    )
    thread = await ana.start("dev add a cache")
    shown = await thread.wait_for("version 1")
    missing, blank, unnamed = [request.last for request in model.requests_of("Architect")[2:]]
    assert "“six minutes” is not in the text" in missing and "No replacement was made" in missing
    assert "replacements.0.old" in blank and "You sent title" in unnamed
    assert "Prices can be five minutes old at most." in (await thread.file(".md")).text
    assert "nverified" not in shown.text and "Cache product pages in Redis" in shown.text


async def test_a_first_draft_needs_the_fields_that_the_schema_leaves_optional(bot, model, ana):
    fields = {"title": "Cache pages", "context": "They are slow."}
    model.script(revise(("a", "b")), call("submit_adr", **fields), adr(), role="Architect")
    thread = await ana.start("dev add a cache")
    await thread.wait_for("version 1")
    _, nothing, partial = model.requests_of("Architect")
    assert "title: Field required" in nothing.last and "decision: Field required" in partial.last
    [tool] = [tool for tool in partial.body["tools"] if tool["name"] == "submit_adr"]
    assert "required" not in tool["input_schema"] and "needs title, context, decision" in tool["description"]


async def test_a_rejections_reason_is_not_replaced_without_the_text_that_the_record_prints(bot, model, ana):
    model.script(
        adr(rejection="It costs too much.", rejection_text="We will not cache pages, given the cost."),
        revise(("It costs too much", "Pages are fast")),
        revise(("It costs too much", "Pages are fast"), ("given the cost", "which are fast")),
        role="Architect",
    )
    thread = await ana.start("dev add a cache")
    await thread.wait_for("version 1")
    await ana.say(thread, "The reason is that pages are fast.")
    await thread.wait_for("version 2")
    assert "Revise that too" in model.requests_of("Architect")[2].last
    assert "We will not cache pages, which are fast." in (await thread.file(".md", count=2)).text


async def test_consequences_that_stand_only_in_a_section_are_printed_and_revised(bot, model, ana):
    sections = [{"name": "Consequences", "text": "- Pages are faster.\n- Redis needs memory."}]
    model.script(adr(consequences=[], sections=sections), revise(("Pages are faster.", "")), role="Architect")
    model.script(call("report_problems", problems=["Nothing shows that pages are faster."]), role="Reader")
    thread = await ana.start("dev add a cache")
    await thread.wait_for("citations checked")
    written = (await thread.file(".md")).text
    assert "## Consequences\n\n- Redis needs memory.\n" in written and "None recorded" not in written


def verdict(*problems, borne_out=()):
    return call("report_problems", problems=list(problems), borne_out=list(borne_out))


async def test_deciders_are_named_only_as_a_teammate_named_them(bot, model, ana):
    mended = call("submit_adr", revises=["decided_by"], decided_by=["Dara", "the platform team"])
    model.script(adr(decided_by=["Dara", "Eve"]), mended, role="Architect")
    model.script(verdict(borne_out=[1]), role="Reader")
    thread = await ana.start("dev add a cache, as Dara and the platform team decided")
    await thread.wait_for("citations checked")
    sent_back = model.requests_of("Architect")[1].last
    assert "“Eve”, whom no teammate named" in sent_back and "“Dara”" not in sent_back
    assert "1. The decision was made by Dara and the platform team." in model.requests_of("Reader")[0].text
    assert "Deciders: Dara, the platform team\n" in (await thread.file(".md")).text


@pytest.mark.parametrize(
    "reading",
    [verdict("Nobody said that she decided."), verdict(), verdict(borne_out=[0, 4]), http_error(403)],
    ids=["objects", "is silent", "gives other numbers", "fails"],
)
async def test_names_and_a_day_that_the_reader_did_not_bear_out_are_left_out(bot, model, ana, reading):
    authors = [{"name": "Authors", "text": "Eve"}]
    model.always(adr(decided_by=["Eve"], decided_on="2024-05-17", sections=authors), role="Architect")
    model.always(reading, role="Reader")
    thread = await ana.start("dev add a cache, though Eve objected")
    shown = await thread.wait_for("version 1")
    assert "who decided" in shown.text and "is left out" in shown.text
    await ana.click(shown, "Approve")
    for count in (1, 2):
        written = (await thread.file(".md", count=count)).text
        assert "Deciders: Ana\n" in written and "Eve\n" not in written and "2024-05-17" not in written


async def test_a_day_that_is_borne_out_stays_when_the_deciders_go(bot, model, ana):
    model.script(adr(decided_by=["Eve"], decided_on="2024-05-17"), text("Noted."), role="Architect")
    model.script(verdict(borne_out=[2]), role="Reader")
    thread = await ana.start("dev add a cache, as we decided on 17 May 2024, though Eve objected")
    await thread.wait_for("version 1")
    assert "2. It was decided, or put forward as a proposal, on 2024-05-17." in model.requests_of("Reader")[0].text
    written = (await thread.file(".md")).text
    assert "Deciders: Ana\n" in written and "2024-05-17" in written
    await ana.say(thread, "Thanks")
    await thread.wait_for("Noted.")
    assert "who decided is left out" in model.requests_of("Architect")[1].text


async def test_an_author_whom_no_teammate_named_is_sent_back(bot, model, ana):
    owners = {"name": "Owners", "text": "Each cache has a team that maintains it."}
    mended = call("submit_adr", revises=["sections"], sections=[owners])
    model.script(adr(sections=[{"name": "Authors", "text": "Dara, Eve"}, owners]), mended, role="Architect")
    thread = await ana.start("dev add a cache, with Dara as the author")
    await thread.wait_for("citations checked")
    sent_back = model.requests_of("Architect")[1].last
    assert "`Authors` has “Eve”, whom no teammate named" in sent_back
    assert "“Dara”" not in sent_back and "`Owners`" not in sent_back
