"""Long sessions: the context budget, compression, caps and memory."""

import re
from itertools import pairwise

import pytest

from storage import events as ev
from storage import log, sessions
from tests.fakes.model import ask, call, http_error, reply, text, thinking
from tests.harness import eventually, make_repo
from tests.unit.documents.samples import ADR

GOAL = "cache the product pages, but never the prices"
WORDY = "That bears on how long a page may stay in the cache, and on who clears it. " * 6
PLAIN_ADR = ADR | {"title": "Keep pages in Valkey", "context": "Pages are slow.", "citations": []}
PLAIN_ADR["plan"] = [{"title": "Add the cache", "new_files": ["shop/cache.py"], "done_when": "A test reads a key."}]


async def logged(bot, thread, kind):
    row = await bot.services.db.read(sessions.find_in_thread, thread.channel.id, thread.ts)
    return [entry.event for entry in await bot.services.db.read(log.read_kinds, row.id, [kind])]


async def decide_first(model, ana, ben):
    model.script(ask("Which store?", "Redis, shared", "Memcached"), "Noted.", role="Architect")
    thread = await ana.start(f"dev {GOAL}")
    await ben.click(await thread.wait_for("Which store?"), "1 ")
    await thread.wait_for("Noted.")
    return thread


def assert_remembers(request):
    assert GOAL in request.text and "Which store? Redis, shared (Ben)" in request.text


@pytest.mark.timeout(300)
async def test_three_hundred_turns_in_a_small_window(bot, model, ana, ben):
    model.window = 16_000
    model.always("They discussed the cache.", role="Summariser")
    thread = await decide_first(model, ana, ben)
    for turn in range(300):
        if turn % 10 == 9:
            read = call("read_file", path="shop/catalog/views.py")
            model.script(read, ask(f"Choice {turn}?", "Yes", "No"), f"Reply {turn}.", role="Architect")
            await ana.say(thread, "What is next?")
            await ben.click(await thread.wait_for(f"Choice {turn}?"), "2 ")
        else:
            model.script(thinking("Let me see.") + text(f"Reply {turn}."), role="Architect")
            await ana.say(thread, f"Remark {turn}, codeword kiwi{turn}x. {WORDY}")
        await thread.wait_for(f"Reply {turn}.")

    requests = model.requests_of("Architect")
    assert_remembers(requests[-1])
    assert all(f"Choice {turn}? No (Ben)" in requests[-1].text for turn in range(9, 250, 10))
    compressions = [event.compression for event in await logged(bot, thread, ev.ContextStarted) if event.compression]
    assert len(compressions) >= 5 and all(record.after < record.before for record in compressions)
    fresh_starts = sum(one.prefixes[-1] not in two.prefixes for one, two in pairwise(requests))
    assert fresh_starts == len(compressions), "between compressions, a request starts with the whole of the one before"
    cached = sum(request.usage["cache_read_input_tokens"] for request in requests)
    assert cached >= 0.9 * sum(request.tokens for request in requests)

    assert "kiwi3x" not in requests[-1].text
    model.script(call("recall", query="kiwi3x"), "Found it.", role="Architect")
    await ana.say(thread, "What did I say early on?")
    await thread.wait_for("Found it.")
    assert "Remark 3, codeword kiwi3x" in model.requests_of("Architect")[-1].last

    await ana.say(thread, "status")
    status = (await thread.wait_for("Last compression")).text
    assert "of a budget of 12,800" in status and compressions[-1].strategies[-1] in status
    for section in ("system prompt", "goal", "working state", "conversation summary", "recent messages"):
        assert re.search(rf"{section} +[1-9]", status)
    assert all(section in status for section in ("memory", "retrieved context", "debt reminder"))


@pytest.mark.parametrize("summary", ["A log of timeouts.", http_error(400, "No.")], ids=["summarised", "summary fails"])
async def test_one_message_larger_than_the_window(bot, model, ana, ben, summary):
    model.window = 16_000
    model.always(summary, role="Summariser")
    thread = await decide_first(model, ana, ben)
    model.script("I have read it.", role="Architect")
    await ana.say(thread, "Here is the log: " + "ERROR timeout " * 2_800)
    await thread.wait_for("I have read it.")
    request = model.requests_of("Architect")[-1]
    assert_remembers(request)
    assert model.requests_of("Summariser")
    assert (summary if isinstance(summary, str) else "Here is the log: ERROR timeout") in request.last


async def test_a_goal_too_large_for_the_window(bot, model, ana):
    model.window = 21_000
    model.always("A log of timeouts.", role="Summariser")
    model.script("I have read it.", role="Architect")
    thread = await ana.start("dev")
    await thread.wait_for("What do you want to build?")
    await ana.say(thread, "Mend this: " + "ERROR timeout " * 2_800)
    await thread.wait_for("I have read it.")
    assert "The goal:\nMend this: ERROR" in model.requests_of("Architect")[-1].text


async def test_a_prompt_that_the_api_finds_too_long(bot, model, ana, ben):
    model.always("They discussed the cache.", role="Summariser")
    thread = await decide_first(model, ana, ben)
    model.script(http_error(400, "prompt is too long: 200001 tokens > 200000 maximum"), "Still here.")
    await ana.say(thread, "And the images?")
    await thread.wait_for("Still here.")
    assert_remembers(model.requests[-1])
    assert "And the images?" in model.requests[-1].last and len(model.requests[-1].messages) == 1
    assert (await logged(bot, thread, ev.ContextStarted))[-1].compression.strategies[-1] == "aggressive"


async def test_switching_to_smaller_models(bot, model, ana, ben):
    model.windows = {"claude-small-1": 24_000, "claude-tiny-1": 2_000}
    model.always("They discussed the cache.", role="Summariser")
    thread = await decide_first(model, ana, ben)
    for turn in range(3):
        model.script(thinking("Hmm.") + text(f"Reply {turn}."), role="Architect")
        await ana.say(thread, WORDY * 50)
        await thread.wait_for(f"Reply {turn}.")
    assert model.requests[-1].tokens > 24_000

    await ana.say(thread, "model claude-tiny-1")
    await thread.wait_for("budget of 1,600")
    await ana.say(thread, "Go on, please.")
    await thread.wait_for("no longer fit")
    await thread.card_says("Paused")

    model.script("Smaller now.", role="Architect")
    await ana.say(thread, "model claude-small-1")
    await thread.wait_for("Smaller now.")
    request = model.requests_of("Architect")[-1]
    assert (
        request.model == "claude-small-1" and request.tokens <= 19_200 // 2 + 1_000 and "Go on, please." in request.last
    )
    assert_remembers(request)


async def test_the_card_warns_when_the_context_runs_low(bot, model, ana, ben):
    model.window = 40_000
    thread = await decide_first(model, ana, ben)
    assert "context" not in thread.card.text.lower()
    model.script(text("A long reply. " + "x " * 100), text("word " * 12_000))
    await ana.say(thread, "Tell me more.")
    await thread.wait_for("A long reply.")
    await ana.say(thread, "And more.")
    await thread.until(lambda: "context" in thread.card.text.lower(), "a warning on its card")


async def test_the_session_cap_pauses_and_continue_resumes_at_the_same_point(serve, model, ana, ben):
    await serve(CODEPLOT_SESSION_TOKEN_CAP=50_000)
    model.script(reply(call("list_files"), output_tokens=50_000), "Here I go on.")
    thread = await ana.start(f"dev {GOAL}")
    halt = await thread.wait_for("its cap is 50,000")
    await thread.card_says("Paused")
    await ben.click(halt, "Continue")
    await ben.private_note("Only Ana or an admin")
    assert model.count == 1
    await ana.click(halt, "Continue")
    await thread.wait_for("Here I go on.")
    first, second = model.requests
    assert first.prefixes[-1] in second.prefixes and "shop/catalog/views.py" in second.last


async def test_the_daily_cap_holds_every_session(serve, model, ana, ben):
    await serve(CODEPLOT_DAILY_TOKEN_CAP=50_000)
    model.script(text("That was costly.", output_tokens=50_000), "On we go.")
    await (await ana.start("dev one")).wait_for("That was costly.")
    thread = await ben.start("dev two")
    halt = await thread.wait_for("Today's cap of 50,000")
    assert model.count == 1
    await ben.click(halt, "Continue")
    await thread.wait_for("On we go.")
    assert "Ben: two" in model.requests[-1].text


@pytest.mark.parametrize("spender", ["Scout", "Investigator"])
async def test_the_tokens_of_reviewers_and_subagents_count(serve, model, ana, spender):
    await serve(CODEPLOT_SESSION_TOKEN_CAP=100_000, CODEPLOT_AUTONOMY=10)
    approve = call("review", verdict="approve", reason="Fine.")
    for role, answer in {
        "Scout": approve,
        "Loom": approve,
        "Anvil": call("decide", action="execute", reason="Go."),
        "Investigator": call("finish", outcome="success", summary="The clock is to blame."),
    }.items():
        model.always(reply(answer, output_tokens=100_000 if role == spender else None), role=role)
    plan = call("create_task", description="Find the race") + call("set_current_task", task_id="task_1")
    plan += call("update_task_status", task_id="task_1", status="active")
    model.script(plan, call("spawn_agent", task="Find the race", role="investigator"), "Now I know.", role="Forge")
    thread = await ana.start("run mend the flaky test")
    halt = await thread.wait_for("its cap is 100,000")
    assert len(model.requests_of("Forge")) == 2
    await ana.click(halt, "Continue")
    await thread.wait_for("Now I know.")
    assert "The clock is to blame." in model.requests_of("Forge")[-1].last


async def test_an_approved_decision_reaches_the_next_session_there_and_no_other(serve, slack, model, ana, tmp_path):
    blog = make_repo(tmp_path / "acme" / "blog", {"README.md": "A blog.\n"})
    await serve(CODEPLOT_ALLOWED_REPOS=tmp_path / "acme")
    model.script(call("remember", fact="Ana says we deploy on Fridays."), call("submit_adr", **PLAIN_ADR))
    first = await ana.start(f"dev {GOAL}", slack.private)
    await ana.click(await first.wait_for("[Approve]"), "Approve")
    await first.card_says("Accepted")

    async def briefing(command, channel):
        model.script("Hello.")
        await (await ana.start(command, channel)).wait_for("Hello.")
        return model.requests[-1].text

    there = await briefing("dev speed up search", slack.private)
    assert PLAIN_ADR["title"] in there and "Approved by Ana" in there and "deploy on Fridays" in there
    assert f"/archives/{slack.private.id}/p{first.ts.replace('.', '')}" in there
    for elsewhere in [await briefing("dev search", slack.general), await briefing(f"dev {blog} search", slack.private)]:
        assert PLAIN_ADR["title"] not in elsewhere and "Fridays" not in elsewhere

    await ana.command("memory", slack.general)
    assert "Fridays" not in (await ana.modal("Nothing is remembered")).text
    await ana.command("memory", slack.private)
    listed = await ana.modal(PLAIN_ADR["title"])
    assert "deploy on Fridays" in listed.text and listed.links
    await ana.click(listed, "Forget")
    await eventually(lambda: PLAIN_ADR["title"] not in slack.views[listed.id].text)
    after = await briefing("dev speed up search", slack.private)
    assert PLAIN_ADR["title"] not in after and "deploy on Fridays" in after
