"""The model as its vendors describe it: hidden text, deferred searches, outages, lasting refusals and the clouds."""

import json
import sys

import pytest

from bot.workspace.checkouts import check_out_repo
from tests.command_line import Shell
from tests.fakes.documents import pdf, picture
from tests.fakes.hosts.rest import Pull
from tests.fakes.model import Gate, call, clouds, http_error, reply, search, spend_limit, tell
from tests.harness import ROOT, eventually
from tests.scenarios.steps import (
    VIEWS,
    adr,
    agreeable,
    finish,
    logged,
    planned,
    question,
    run_out_of_time,
    supply,
    write,
)

READ = call("read_file", path=VIEWS)


@pytest.mark.parametrize("provider", ["anthropic", "bedrock", "vertex", "foundry"])
async def test_an_interview_loses_no_word_on_any_platform(serve, model, ana, provider):
    await serve(CODEPLOT_EFFORT="low", **({} if provider == "anthropic" else clouds.settings_for(provider, model.url)))
    model.window = 1_000_000
    model.script(
        reply("Let me look.", READ),
        question(),
        READ,
        question(again=True, reply="Option 2 costs about a week."),
        adr(reply="Product pages it is."),
        adr(title="Cache pages for a minute", reply="Yes, a minute is safe."),
    )
    thread = await ana.start("dev add a cache")
    await thread.wait_for("Which reads")
    model.skip(20 * 60)
    await ana.say(thread, "what does option 2 cost?")
    answer = await thread.wait_for("Option 2 costs about a week.")
    await ana.click(await thread.wait_for("Which reads", after=answer), "1 ")
    await thread.wait_for("version 1", after=await thread.wait_for("Product pages it is."))
    await ana.say(thread, "Make it a minute. Is that safe?")
    await thread.wait_for("· version 2", after=await thread.wait_for("Yes, a minute is safe."))
    await thread.card_says("$0.0")
    await ana.say(thread, "status")
    await thread.wait_for("of a budget of 800,000 tokens")

    assert not thread.saying("Let me look.") and {request.provider for request in model.requests} == {provider}
    first, *later = turns = model.requests_of("Architect")
    assert (first.body["thinking"], first.body["output_config"]) == ({"type": "adaptive"}, {"effort": "low"})
    assert [request.usage["cache_read_input_tokens"] for request in later] == [r.tokens for r in turns[:-1]]


async def test_a_run_loses_no_word_and_its_reviewers_use_the_cache(serve, model, ana):
    await serve(CODEPLOT_AUTONOMY=9)
    agreeable(model)
    long = "The limit matters because " + "each page is rendered anew, and " * 12 + "that is all."
    steps = [tell(words) + write(f"{number}.txt") for number, words in enumerate(["First the notes.", long, "Last."])]
    model.script(tell("Reading first.") + reply(planned(), *[READ] * 24), *steps, finish(), role="Forge")
    thread = await ana.start("run write notes")
    await thread.wait_for("Done: success")
    for words in ("Reading first.", "First the notes.", long, "Last."):
        await thread.wait_for(words)
    first, after_many_calls, *_ = model.requests_of("Forge")
    assert after_many_calls.usage["cache_read_input_tokens"] == first.tokens
    for role in ("Scout", "Loom", "Anvil"):
        last = model.requests_of(role)[-1]
        assert last.usage["cache_read_input_tokens"] > last.tokens * 0.7, role
        assert "Last." in last.text and "def product_list" in last.text


async def test_bedrock_is_offered_no_web_search(serve, model, ana):
    await serve(CODEPLOT_AUTONOMY=9, CODEPLOT_WEB_SEARCH="on", **clouds.settings_for("bedrock", model.url))
    model.script("Ready.")
    await (await ana.start("run write notes")).wait_for("Ready.")
    assert model.requests[0].model == "eu.anthropic.claude-sonnet-5-6" and "web_search" not in model.requests[0].tools


async def test_web_search_is_offered_only_while_all_that_was_read_is_public(serve, gitea, repo, model, ana):
    bot = await serve(**gitea.settings, CODEPLOT_REPO=gitea.clone_url, CODEPLOT_AUTONOMY=10)
    agreeable(model)

    async def list_offers(words, *steps):
        earlier = len(model.requests_of("Forge"))
        model.script(*steps, "Ready.", role="Forge")
        await (await ana.start(f"run {words}")).wait_for("Ready.")
        return ["web_search" in request.tools for request in model.requests_of("Forge")[earlier:]]

    gitea.make_public()
    assert await list_offers("look around") == [True]
    await bot.restart(CODEPLOT_ALLOWED_REPOS=f"{gitea.settings['CODEPLOT_ALLOWED_REPOS']},{repo}")
    assert await list_offers(f"compare it with {repo}", planned() + call("git_clone", url=str(repo))) == [True, False]
    await bot.restart(CODEPLOT_REPO=repo)
    assert await list_offers("look around") == [False]


async def test_a_run_goes_on_without_a_web_search_that_is_turned_off(serve, model, ana):
    await serve(CODEPLOT_AUTONOMY=9, CODEPLOT_WEB_SEARCH="on")
    model.search_allowed = False
    model.always("Ready.")
    for _ in range(2):
        await (await ana.start("run write notes")).wait_for("Ready.")
    assert ["web_search" in request.tools for request in model.requests] == [True, False, False]


async def test_a_search_beside_a_read_survives_a_reminder_and_a_message(serve, model, ana):
    bot = await serve(CODEPLOT_AUTONOMY=9, CODEPLOT_WEB_SEARCH="on")
    gate, both = Gate(), search("redis ttl") + READ
    model.script(READ, READ, both, reply(both, gate=gate), "Heard you.")
    thread = await ana.start("run look into caching")
    await gate.reached()
    assert logged(bot, "context_started") == 1  # The reminder of the fourth step gave way to the search.
    await ana.say(thread, "Mind the licence")
    gate.release()
    await thread.wait_for("Heard you.")
    assert "Mind the licence" in model.requests[-1].last and "search was not run" in model.requests[-1].last


async def test_lasting_refusals_are_named_at_once(serve, model, ana):
    model.workspace = "wrkspc_01"
    bot = await serve()
    thread = await ana.start("dev add a cache")
    refusal = await thread.wait_for("set ANTHROPIC_WORKSPACE_ID")
    await bot.restart(ANTHROPIC_WORKSPACE_ID="wrkspc_01")
    model.script(spend_limit())
    await ana.click(refusal, "Retry")
    await thread.wait_for("monthly spend limit")
    assert len(model.requests) == 2 and not thread.saying("minute")


async def test_an_overloaded_model_is_waited_out_with_no_worker(serve, model, ana):
    bot = await serve(CODEPLOT_MAX_TURNS=1)
    overloaded = http_error(529, "Overloaded", retry_after=60)
    model.script(overloaded, "Another session is served.", overloaded, question())
    thread = await ana.start("dev add a cache")
    await thread.card_says("The model is overloaded. Trying again")
    await (await ana.start("dev something else")).wait_for("Another session is served.")
    await ana.say(thread, "And keep prices fresh")
    await eventually(lambda: logged(bot, "heard"))
    await bot.restart()
    assert len(model.requests) == 2
    await run_out_of_time(bot)
    await eventually(lambda: logged(bot, "model_delayed") == 2)
    await run_out_of_time(bot)
    await thread.wait_for("Which reads")
    await thread.card_says("Waiting for an answer")
    assert "keep prices fresh" in model.requests[-1].last and not thread.saying("Retry")


async def test_an_outage_that_outlasts_the_patience_asks_for_a_retry(serve, model, ana):
    await serve(CODEPLOT_MODEL_PATIENCE="1s")
    model.always(http_error(529, "Overloaded", retry_after=30))
    thread = await ana.start("dev add a cache")
    assert (await thread.wait_for("Nothing you wrote is lost")).buttons == ["Retry"] and len(model.requests) == 2


async def test_a_subagent_and_the_terminal_wait_an_outage_out(tmp_path, repo, model):
    shell = Shell(tmp_path / "home", repo, ANTHROPIC_API_KEY=model.api_key, ANTHROPIC_BASE_URL=model.url)
    agreeable(model)
    overloaded = http_error(529, "Overloaded", retry_after=2.1)
    spawn = call("spawn_agent", role="investigator", task="Count the views")
    model.script(overloaded, planned() + spawn, finish(), role="Forge")
    model.script(overloaded, finish("There are three."), role="Investigator")
    ran = await shell.run("run", "count the views")
    assert ran.code == 0 and "There are three." in model.requests_of("Forge")[-1].last, ran


async def test_an_mcp_property_that_the_api_refuses_is_mapped(serve, model, ana, tmp_path):
    server = {"command": sys.executable, "args": [str(ROOT / "tests/fakes/odata_mcp_server.py")]}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"graph": server}}))
    await serve(CODEPLOT_MCP_CONFIG=tmp_path / "mcp.json", CODEPLOT_AUTONOMY=9)
    agreeable(model)

    def list_mail(request):
        [schema] = [tool["input_schema"] for tool in request.body["tools"] if tool["name"] == "mcp__graph__list_mail"]
        return planned() + call("mcp__graph__list_mail", **{schema["required"][0]: 3, "_top": "mine"})

    model.script(list_mail, "Listed.", role="Forge")
    await (await ana.start("run list my mail")).wait_for("Listed.")
    assert 'Called with {"$top": 3, "_top": "mine"}' in model.requests[-1].last


async def test_large_images_are_scaled_and_those_past_the_limit_are_named(bot, model, ana, monkeypatch):
    model.script("Show me.", "Seen eight.", "Seen more.")
    thread = await ana.start("dev add a cache")
    await thread.wait_for("Show me.")
    photo = picture(1_080, 1_080, compress_level=0)
    assert len(photo) > 3_500_000
    await ana.say(thread, "Here", files={f"{number}.png": photo for number in range(8)})
    await thread.wait_for("Seen eight.")
    assert model.requests[-1].last.count("[image]") == 8 and logged(bot, "context_started") == 1
    monkeypatch.setattr(
        "bot.sessions.conversation.attachments.MAX_IMAGE_BYTES", len(json.dumps(model.requests[-1].messages)) + 9_000
    )
    await ana.say(thread, "More", files={"large.png": photo, "small.png": picture()})
    await thread.wait_for("Seen more.")
    assert thread.saying("could not read large.png. This session holds as many images")
    assert model.requests[-1].last.count("[image]") == 1


async def test_a_pdf_is_read_and_its_secrets_stay_out(bot, model, ana):
    token = "ghp_" + "a1B2" * 9
    model.script("Show me.", "Read.")
    thread = await ana.start("dev add a cache")
    await thread.wait_for("Show me.")
    files = {
        "spec.pdf": pdf("Pages may be a minute old.", f"Deploy with {token}", None, ""),
        "locked.pdf": pdf("Private", password="sesame"),
        "half.pdf": pdf("Cut off")[:120],
    }
    await ana.say(thread, "The spec", files=files)
    await thread.wait_for("Read.")
    told = model.requests[-1].last
    assert "[Page 1]\nPages may be a minute old." in told and token not in told
    assert "Page 3 of the attachment spec.pdf:\n[image]" in told
    for words in ("not read 1 page of spec.pdf: 4", "locked.pdf. It is protected", "half.pdf. The PDF is damaged"):
        assert thread.saying(words), words


async def test_an_issue_that_took_a_token_turns_web_search_off(serve, github, model, ana, monkeypatch):
    async def fetch_as_public(session, repo, **options):
        checked_out, snapshot = await check_out_repo(session, repo, **options)
        return checked_out.model_copy(update={"is_public": True}), snapshot

    monkeypatch.setattr("bot.sessions.start.briefing.check_out_repo", fetch_as_public)
    await serve(**github.settings, CODEPLOT_AUTONOMY=10)
    github.issues[9] = Pull(9, "", "", "A flaw in the login", "Not yet disclosed.")
    agreeable(model)
    model.script("Ready.", "I read it.", role="Forge")
    await (await ana.start("run look around")).wait_for("Ready.")
    thread = await ana.start(f"run {github.web_url}/issues/9")
    await supply(ana, await thread.wait_for("I need access to read"), github.token)
    await thread.wait_for("I read it.")
    requests = model.requests_of("Forge")
    assert ["web_search" in each.tools for each in requests] == [True, False]
    assert "Not yet disclosed." in requests[-1].text
