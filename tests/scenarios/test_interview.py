import shutil

import pytest

from tests.fakes.model import call, text, thinking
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
    assert f"{VIEWS}:41-58" in first.text and "Clarify · question 1" in first.text
    await thread.card_says("Waiting for an answer")
    await ben.click(first, "1 ")
    await thread.wait_for("✓ Product pages, chosen by Ben")
    await thread.wait_for("Where should the cache live?")
    await ana.say(thread, "the recommended one")
    await thread.wait_for("How stale may a price be?")
    await ben.say(thread, "An hour at night, a minute by day")

    summary = await thread.wait_for("ADR 1: Cache product pages in Redis")
    assert "3 decisions" in summary.text
    assert summary.buttons == ["Approve", "Revise", "Publish", "Build this plan"]
    document = await thread.file("0001-cache-product-pages-in-redis.md")
    rows = {who: [line for line in document.text.splitlines() if who in line] for who in ("Ana", "Ben")}
    assert any("Product pages" in row for row in rows["Ben"]) and any("An hour at night" in row for row in rows["Ben"])
    assert any("Redis" in row for row in rows["Ana"])
    assert len(model.requests) == 5  # One for each answer, and one for the read.
