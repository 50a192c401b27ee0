"""“Write this down”, after a discussion that has already decided."""

from datetime import UTC, datetime

from tests.scenarios.steps import adr, question

ME = "<@U0CODEPLOT>"
INVENTED = "I love Redis more than anything"


def position(message, quote, stance):
    return {"message": message, "quote": quote, "stance": stance}


async def test_each_position_has_its_checked_words_name_and_link(bot, slack, model, ana, ben, cy):
    first = await ben.say(slack.general, "Product pages are slow. We *don’t* need Redis for this, a CDN would do.")
    thread = first.thread
    for number in range(2, 40):
        await (ben, cy)[number % 2].say(thread, f"Remark {number} on caching.", deliver=False)
    last = await cy.say(thread, "> a CDN is free\nPrices differ by customer, so it has to be Redis.")
    positions = [
        position(1, "need redis for this", "for a CDN"),
        position("#40", "it has to be Redis.", "for Redis"),
        position(41, "we go with Redis", "for Redis"),
    ]
    false = [position(1, INVENTED, "for Redis"), position(40, "a CDN is free", "for a CDN")]
    model.script(question("For how long?"), question("Who runs it?"), question("A third?"))
    model.script(*[adr(positions=[*positions, *false])] * 3)
    await ana.say(thread, f"{ME} write this down, we go with Redis")
    await ben.click(await thread.wait_for("For how long?"), "1 ")
    await ben.click(await thread.wait_for("Who runs it?"), "1 ")
    draft = await thread.wait_for("This draft quotes you")
    assert set(draft.mentions) == {ana.id, ben.id, cy.id} and not thread.saying("A third?")
    assert "Remark 39 on caching. [message 39]" in model.requests[0].text
    assert "Position 4 is left out: its quotation is not in the message" in model.requests[-1].last

    record = (await thread.file(".md")).text
    link = slack.general.id + "/p" + last.message.ts.replace(".", "") + f"?thread_ts={thread.ts}"
    assert "Cy, for Redis: “Prices differ by customer, so it has to be Redis.”" in record and link in record
    assert "Ben, for a CDN: “We \\*don’t\\* need Redis for this, a CDN would do.”" in record
    assert "Ana, for Redis: “" in record and "is free" not in record

    corrected = [position(None, "Redis is fine if Cy runs it", "for Redis, on a condition"), *positions[1:]]
    model.script(adr(positions=corrected, revises=["positions"]))
    await ben.say(thread, "I came round later. Redis is fine if Cy runs it.")
    assert list((await thread.wait_for("This draft quotes you", count=2)).mentions) == [ben.id]
    assert "Ben, for Redis, on a condition: “Redis is fine if Cy runs it.”" in (await thread.file(".md", count=2)).text
    assert not any(INVENTED in shown for shown in (thread.transcript(), *(file.text for file in thread.files)))


async def test_the_agent_is_told_the_date_so_that_a_month_gets_its_year(bot, model, ana):
    days = [datetime.now(UTC).date()]
    model.script(question("Until when?"))
    await (await ana.start("dev keep one node until April")).wait_for("Until when?")
    days.append(datetime.now(UTC).date())
    assert any(f"This session began on {day}." in model.requests[0].text for day in days)
