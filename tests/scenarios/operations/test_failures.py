"""Each failure is said in plain words, and nobody's message is lost to it."""

import pytest

from tests.fakes.documents import picture
from tests.fakes.loopback import free_port
from tests.fakes.model import Gate, call, http_error, reply, text
from tests.harness import git
from tests.scenarios.steps import question

FAILURES = {
    "key": ([http_error(401)], "ANTHROPIC_API_KEY"),
    "billing": ([http_error(402)], "out of credit"),
    "permission": ([http_error(403)], "permissions"),
    "model": ([http_error(404)], "no model named"),
    "rate limit": ([http_error(429, retry_after=0)] * 3, "rate limit"),
    "overloaded": ([http_error(529, retry_after=0)] * 3, "overloaded"),
    "server": ([http_error(500, retry_after=0)] * 3, "had an error"),
    "error in the stream": ([reply(text("Half of it."), breaks="error")] * 3, "overloaded"),
    "dropped stream": ([reply(text("Half of it."), breaks="drop")] * 3, "connection to the model broke"),
    "refusal": ([reply(text("No."), stop_reason="refusal")], "declined"),
    "empty": ([reply()], "empty reply"),
    "cut off again and again": ([reply(text("And"), stop_reason="max_tokens")] * 3, "keep being cut off"),
}


@pytest.mark.parametrize(("replies", "words"), FAILURES.values(), ids=FAILURES)
async def test_a_model_failure_is_said_and_can_be_retried(serve, model, ana, ben, replies, words):
    await serve(CODEPLOT_MODEL_PATIENCE=0)
    model.script(*replies, question())
    thread = await ana.start("dev add a cache for prices")
    failure = await thread.wait_for(words)
    await thread.card_says("Waiting for someone to retry")
    await ben.click(failure, "Retry")
    await thread.wait_for("Which reads")
    assert model.requests[-1].text.count("add a cache for prices") == 1
    await thread.card_says("Waiting for an answer")
    assert not failure.now.buttons


async def test_a_stream_that_breaks_once_is_tried_again_unseen(bot, model, ana):
    model.script(reply(text("Half of it."), breaks="drop"), text("All of it."))
    thread = await ana.start("dev add a cache")
    await thread.wait_for("All of it.")
    assert not thread.saying("Half") and not thread.saying("Retry")


@pytest.mark.parametrize("ending", ["drop", "stop"])
async def test_the_tokens_of_an_unfinished_stream_count_toward_the_cap(serve, model, ana, ending):
    await serve(CODEPLOT_SESSION_TOKEN_CAP=100_000)
    gate, long = Gate(), text("Half of it. " * 60_000)
    model.script(reply(long, breaks="drop") if ending == "drop" else reply(long, gate=gate), call("list_files"))
    thread = await ana.start("dev add a cache")
    if ending == "stop":
        await thread.wait_for("Half of it.")
        await ana.say(thread, "stop")
        await thread.card_says("Stopped")
        await ana.say(thread, "resume")
    await thread.wait_for("its cap is 100,000")


async def test_half_a_surrogate_pair_does_not_hold_up_the_session(bot, model, ana):
    model.script(question("Which \ud83d reads?", reply="Look \ud83d here."))
    thread = await ana.start("dev add a cache")
    await thread.wait_for("Which \ufffd reads?")
    assert thread.saying("Look \ufffd here.")


async def test_a_proxy_is_used_for_the_model_and_no_proxy_holds_for_slack(serve, model, ana):
    closed = f"http://localhost:{free_port()}"
    await serve(process=True, ANTHROPIC_BASE_URL=closed, HTTP_PROXY=model.url, NO_PROXY="127.0.0.1")
    model.script(question())
    await (await ana.start("dev add a cache")).wait_for("Which reads")


@pytest.mark.parametrize("reason", ["max_tokens", "schema_enforcement_failed"])
async def test_no_call_of_a_cut_off_reply_runs(bot, model, ana, reason):
    model.script(reply(question("Cut?"), stop_reason=reason), question("Whole?"))
    thread = await ana.start("dev add a cache")
    await thread.wait_for("Whole?")
    assert "cut off" in model.requests[1].last and not thread.saying("Cut?")


async def test_a_paused_turn_is_carried_on(bot, model, ana):
    model.script(reply(text("Looking. "), stop_reason="pause_turn"), text("Found it."))
    await (await ana.start("dev add a cache")).wait_for("Looking. Found it.")


async def test_the_step_limit_is_said_with_continue(bot, model, ana):
    model.script(*[call("list_files", path="shop")] * 40, question())
    thread = await ana.start("dev add a cache")
    limit = await thread.wait_for("limit of 40 steps")
    assert len(model.requests) == 40
    await ana.click(limit, "Continue")
    await thread.wait_for("Which reads")


async def test_an_unknown_branch_is_said_and_retry_finds_it(bot, repo, model, ana):
    model.script(question())
    thread = await ana.start(f"dev {repo}@v2 add a cache")
    failure = await thread.wait_for("Retry")
    assert "v2" in failure.text
    git(repo, "branch", "v2")
    await ana.click(failure, "Retry")
    await thread.wait_for("Which reads")


async def test_a_message_that_slack_refuses_holds_up_nothing(bot, slack, model, ana):
    model.script(question(reply="Odd words."), text("Thanks."))
    slack.faults.error("chat.postMessage", "invalid_blocks", containing="Odd words")
    thread = await ana.start("dev add a cache")
    await ana.click(await thread.wait_for("Which reads"), "1 ")
    await thread.wait_for("Thanks.")
    assert len(thread.saying("Odd words.")) == 1


async def test_a_refused_image_is_said_and_costs_no_conversation(bot, model, ana):
    model.script("Show me.", http_error(400, "Could not process image"), "Going on.")
    thread = await ana.start("dev add a cache")
    await thread.wait_for("Show me.")
    await ana.say(thread, "The whole page", files={"page.png": picture()})
    await thread.wait_for("could not read an image")
    await thread.wait_for("Going on.")
    assert len(model.requests[-1].messages) == 3 and "[image]" not in model.requests[-1].text
