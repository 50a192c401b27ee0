"""Ask the team."""

import asyncio

from tests.fakes.model import text
from tests.scenarios.steps import adr, logged, question, run_out_of_time

WHICH = "Which reads should get faster first?"


async def vote_called(model, owner, caller):
    model.script(question())
    thread = await owner.start("dev add a cache")
    await caller.click(await thread.wait_for(WHICH), "Ask the team")
    return thread, await thread.wait_for("Nobody has voted yet")


async def fill_in(person, message, item, values):
    await person.click(message.now, item)
    return await person.submit(await person.modal(WHICH), values)


async def test_a_vote_survives_a_restart_and_is_closed_against_the_count(bot, slack, model, ana, ben, cy, admin, guest):
    eve = slack.add_person("Eve")
    thread, vote = await vote_called(model, ana, ben)
    await asyncio.gather(ben.click(vote, "1 "), cy.click(vote, "2 "))
    await admin.click(vote, "1 ")
    await ana.say(thread, "1")
    await fill_in(eve, vote, "Vote with a reason", {"Your vote": "2 ", "Reason": "Search is what <!channel> hears of"})
    await ben.click(vote, "2 ")
    await fill_in(admin, vote, "Vote with a reason", {"Your vote": "2 ", "Reason": "Eve is right"})
    await thread.wait_for("Search results: 4 votes")
    await guest.click(vote, "1 ")
    await guest.private_note("cannot vote")
    await cy.say(thread, "I could live with either")
    await cy.say(thread, "draft")
    await cy.private_note("A vote is open")
    await bot.restart()

    await run_out_of_time(bot)
    assert ana.id in (await thread.wait_for("has 5 votes, and stays open")).mentions
    await ben.click(vote.now, "Close the vote")
    await ben.private_note("Only Ana")
    refused = await fill_in(ana, vote, "Close the vote", {"Decision": "1 Product pages (1 vote)"})
    assert "give a reason" in refused.errors["Reason"] and len(model.requests) == 1

    model.script(adr())
    await fill_in(ana, vote, "Close the vote", {"Decision": "1 ", "Reason": "Search is replaced in May"})
    record = (await thread.file(".md")).text
    assert "The team voted: 4 for “Search results”, 1 for “Product pages”." in record
    assert "Ana gave the reason: Search is replaced in May" in record
    assert "Dara dissented, voting for “Search results”: Eve is right" in record and "Eve dissented" in record
    assert "Ben, Cy dissented" in record or "Cy, Ben dissented" in record
    assert all(words in model.requests[1].text for words in ("Search results: 4 votes", "live with either"))
    await thread.wait_for("Ana's reason: Search is replaced in May")
    await cy.click(vote, "1 ")
    await cy.private_note("The vote is closed")

    model.script(text("I will revise it."))
    await fill_in(ana, vote, "Change answer", {"Decision": "2 "})
    await thread.wait_for("Dissent: Ana")
    await ana.command("stats")
    await ana.modal("votes cast: 5")


async def test_fifty_votes_are_one_message_and_no_model_call(bot, slack, model, ana):
    thread, vote = await vote_called(model, ana, ana)
    posted = len(thread.messages)
    for number in range(50):
        voter = slack.add_person(f"Voter{number}{'x' * 70}")
        await fill_in(voter, vote, "Vote with a reason", {"Your vote": "1 ", "Reason": f"{number} {'<&>' * 160}"})
    await thread.wait_for("Product pages: 50 votes")
    assert len(thread.messages) == posted and len(model.requests) == 1 and logged(bot, "vote_cast") == 50

    model.script(adr())
    await fill_in(ana, vote, "Close the vote", {"Decision": "2 ", "Reason": "The contract says so"})
    assert (await thread.file(".md")).text.count("dissented, voting for") == 50


async def test_a_reply_that_reads_like_a_vote_and_is_not_counted_is_told_so(bot, model, ana, ben, cy):
    thread, _ = await vote_called(model, ana, ben)
    await ben.say(thread, "2, because search is what people hear of")
    await ben.private_note("not counted as a vote")
    await ana.say(thread, "mute")
    await thread.wait_for("Muted")
    await cy.say(thread, "1")
    await cy.private_note("not counted as a vote")
    assert logged(bot, "vote_cast") == 0 and len(model.requests) == 1


async def test_the_agent_can_be_asked_during_a_vote_and_cannot_end_it(bot, model, ana, ben):
    thread, vote = await vote_called(model, ana, ben)
    model.script(adr(), text("About a day of work."))
    await ben.say(thread, "<@U0CODEPLOT> what would 2 cost?")
    await thread.wait_for("About a day of work.")
    assert "The team is voting" in model.requests[-1].last and "never consent" not in model.requests[-1].text
    model.script(adr())
    await fill_in(ana, vote, "Close the vote", {"Decision": "Leave it"})
    assert f"{WHICH} (owner: Ana)" in (await thread.file(".md")).text
