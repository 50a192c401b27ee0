"""Dollars on the card, in `status`, the statistics and the metrics, and the caps that are set in them."""

import json
import re

import pytest

from bot.settings.schema import BadSetting
from tests.fakes.model import billing, call, reply, search, text
from tests.harness import eventually
from tests.scenarios.steps import agreeable, finish, planned, question

KINDS = ("input", "output", "cache_write", "cache_write_1h", "cache_read")
DEAR = {"output_tokens": 60_000}  # $0.60


@pytest.fixture
def prices(tmp_path):
    """The fake's own price list, so that its bill and Codeplot's can be compared."""
    rates = {"claude-sonnet-5-6": billing.SONNET, "claude-haiku-5-5": billing.HAIKU}
    path = tmp_path / "prices.json"
    path.write_text(json.dumps({name: dict(zip(KINDS, each, strict=True)) for name, each in rates.items()}))
    return path


async def test_the_bill_of_a_run_and_its_subagent_shows_everywhere(serve, database_url, prices, model, ana):
    bot = await serve(DATABASE_URL=database_url, CODEPLOT_PRICES=prices, CODEPLOT_AUTONOMY=9, CODEPLOT_WEB_SEARCH="on")
    agreeable(model)
    spawn = call("spawn_agent", role="investigator", task="Count the views")
    model.script(search("views") + planned() + spawn, reply(search("more"), "Counted."), role="Forge")
    model.script(reply(finish("Three."), **DEAR), role="Investigator")
    thread = await ana.start("run count the views")
    await thread.wait_for("Counted.")
    billed = f"${model.dollars:.2f}"
    assert model.dollars > 0.6
    await thread.card_says(billed)
    await ana.say(thread, "status")
    await thread.wait_for(f"Cost: {billed}")
    await ana.command("stats")
    assert "Investigator: $0.6" in (await ana.modal(f"Cost\n{billed}")).text
    today = re.search(r"(?m)^codeplot_dollars_today (.*)", (await bot.get("/metrics"))[1])
    assert float(today[1]) == pytest.approx(model.dollars)


async def test_a_model_with_no_price_shows_tokens(serve, model, ana):
    await serve(CODEPLOT_MODEL="qwen3-coder")
    model.script("Hello.", reply(question(), **DEAR))
    thread = await ana.start("dev add a cache")
    assert "$" not in (await thread.card_says("00 tokens")).text
    await ana.say(thread, "model claude-sonnet-5-6")
    await thread.wait_for("switched to")
    await ana.say(thread, "Go on")
    assert re.search(r"\$0.6\d and [\d,]+ tokens", (await thread.card_says("$")).text)


@pytest.mark.parametrize(
    "settings",
    [
        {"CODEPLOT_MODEL": "qwen3-coder", "CODEPLOT_SESSION_COST_CAP": 5},
        {"CODEPLOT_FAST_MODEL": "qwen3-coder", "CODEPLOT_DAILY_COST_CAP": 5},
        {"CODEPLOT_MODEL": "qwen3-coder", "CODEPLOT_DAILY_COST_CAP": "0.50"},
        {"CODEPLOT_FAST_MODEL": "qwen3-coder", "CODEPLOT_SESSION_COST_CAP": 5, "CODEPLOT_DAILY_TOKEN_CAP": 1_000},
    ],
)
async def test_a_cap_that_cannot_count_a_model_stops_the_start(settings, serve):
    with pytest.raises(BadSetting, match=r"cannot count qwen3-coder. CODEPLOT_PRICES"):
        await serve(**settings)


async def test_a_session_that_took_an_unpriced_model_before_the_cap_was_set_stops(serve, model, ana):
    bot = await serve()
    model.script("Hello.", "Back again.")
    thread = await ana.start("dev add a cache")
    await thread.wait_for("Hello.")
    await ana.say(thread, "model qwen3-coder")
    await thread.wait_for("switched to")
    await bot.restart(CODEPLOT_SESSION_COST_CAP=5)
    await ana.say(thread, "Go on")
    await thread.wait_for("cannot count qwen3-coder")
    await ana.say(thread, "model default")
    await thread.wait_for("Back again.")
    assert "qwen3-coder" not in {request.model for request in model.requests}


async def test_the_cost_caps_pause_and_ask(serve, prices, slack, model, ana, ben):
    await serve(CODEPLOT_PRICES=prices, CODEPLOT_SESSION_COST_CAP="$0.50", CODEPLOT_DAILY_COST_CAP=1)
    model.script(reply(call("list_files"), **DEAR), reply(text("Listed."), **DEAR), "Going on.")
    thread = await ana.start("dev add a cache")
    cap = await thread.wait_for("and its cap is $0.50")
    await ben.click(cap, "Continue")
    await ben.private_note("Only Ana or an admin")
    await ben.say(thread, "Why has it stopped?")
    await ben.private_note("A cap is reached")
    await ana.say(thread, "model qwen3-coder")
    await eventually(lambda: "cannot count qwen3-coder" in thread.transcript() + slack.everything_sent())
    assert len(model.requests) == 1
    await ana.click(cap, "Continue")
    await thread.wait_for("Listed.")

    other = await ben.start("dev something else")
    await ben.click(await other.wait_for("Today's cap of $1.00"), "Continue")
    await other.wait_for("Going on.")


@pytest.mark.parametrize("name", ["deployment-2", "claude-nova-9", "llama3.1:8b-local"])
async def test_a_switch_to_a_model_that_a_cap_cannot_count_is_refused(serve, model, ana, name):
    await serve(CODEPLOT_DAILY_COST_CAP=5)
    model.script("Hello.", "Still here.")
    thread = await ana.start("dev add a cache")
    await thread.wait_for("Hello.")
    await ana.say(thread, f"model {name}")
    await ana.say(thread, "Go on")
    await thread.wait_for("Still here.")
    await ana.private_note("CODEPLOT_PRICES")
    assert name not in {request.model for request in model.requests}
