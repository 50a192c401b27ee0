"""Guide, the register in Slack, and the evidence that Guide and the interviews share."""

import json
import sys

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from bot.sessions.message_parsing import is_question_for_bot
from tests.command_line import Shell
from tests.fakes.git_repos import commit, git, make_repository
from tests.fakes.hosts.rest import Pull
from tests.fakes.model import call, text
from tests.harness import ROOT, SHOP, eventually
from tests.scenarios.steps import VIEWS, adr, question, supply


def record(number, title, status, decision):
    body = f"# {number}. {title}\n\nDate: 2024-0{number}-01\n\n## Status\n\n{status}\n\n## Context\n\nWe grow.\n\n"
    return f"{body}## Decision\n\n{decision}\n\n## Consequences\n\nSome.\n"


MYSQL, POSTGRES, KAFKA = (f"docs/adr/000{name}.md" for name in ("1-use-mysql", "2-use-postgresql", "3-adopt-kafka"))
RECORDS = {
    MYSQL: record(1, "Use MySQL", "Superseded by [2. Use PostgreSQL](0002-use-postgresql.md)", "Our host has MySQL."),
    POSTGRES: record(2, "Use PostgreSQL", "Accepted", "Orders need transactional DDL. See `shop/db.py`."),
    KAFKA: record(3, "Adopt Kafka for events", "Rejected", "Nobody here can run a broker at night."),
}


@pytest.fixture
def repo(tmp_path):
    return make_repository(tmp_path / "acme" / "shop", SHOP | RECORDS)


def answer(words, *citations, **more):
    return call("answer", text=words, citations=list(citations), **more)


async def ask(person, slack, words, channel=None):
    return (await person.say(channel or slack.general, f"{slack.mention} {words}")).thread


async def test_guide_answers_from_records_of_each_status_and_the_team_revisits_one(bot, slack, model, ana, ben):
    model.script(
        answer("For transactional DDL.", POSTGRES, "shop/db.py:4-6"),
        call("read_decision", id=1),
        answer("MySQL no longer holds.", "ADR 1"),
        call("list_decisions", query="message brokers", status="rejected"),
        answer("It was turned down.", "3"),
        role="Guide",
    )
    thread = await ask(ana, slack, "why do we use Postgres?")
    first = await thread.wait_for("For transactional DDL.")
    assert "Orders need transactional DDL" in model.requests[0].text and len(model.requests_of("Guide")) == 1
    assert "✓ ADR 2: Use PostgreSQL (accepted)" in first.text and "✓ shop/db.py:4-6" in first.text
    assert first.buttons == ["Revisit this", "Guard this"]
    await thread.card_says("Done · success")

    await ben.say(thread, "and MySQL?")
    second = await thread.wait_for("MySQL no longer holds.")
    assert "Status: superseded by ADR 2" in model.requests_of("Guide")[2].last
    assert "ADR 1: Use MySQL (superseded by ADR 2)" in second.text and "ADR 2: Use PostgreSQL (accepted)" in second.text
    await ben.say(thread, f"{slack.mention} did we ever think of a broker?")
    third = await thread.wait_for("It was turned down.")
    assert "Nobody here can run a broker" in model.requests_of("Guide")[4].last
    assert "(rejected)" in third.text and third.buttons == ["Revisit this"]
    await thread.until(lambda: not first.now.buttons, "the old buttons gone")

    model.script(adr(supersedes=KAFKA), role="Architect")
    await ben.click(third, "Revisit this")
    interview = await ben.new_thread()
    await interview.card_says("Revisit ADR 3: Adopt Kafka")
    await interview.wait_for("ADR 4")
    briefing = model.requests_of("Architect")[0].text
    assert "Ben: did we ever think of a broker?\nGuide: It was turned down." in briefing and KAFKA in briefing


async def test_guide_reads_and_cites_one_entry_of_a_log(bot, slack, model, repo, ana):
    log = "# Decisions\n\n## D-011: Use Celery\n\n**Decision:** Jobs wait in a queue.\n\n"
    log += "## D-012: Use Sentry\n\n**Status:** Rejected\n\n**Decision:** Errors leave the building.\n"
    commit(repo, {"DECISIONS.md": log})
    model.script(
        call("read_decision", id="DECISIONS.md#d-012"),
        answer("It was turned down.", "DECISIONS.md#d-099"),
        answer("It was turned down.", "DECISIONS.md#d-012-use-sentry"),
    )
    said = await (await ask(ana, slack, "why no Sentry?")).wait_for("It was turned down.")
    assert "Errors leave the building" in model.requests[1].last and "Jobs wait" not in model.requests[1].last
    assert "d-099" in model.requests[2].last and "d-099" not in said.text
    assert "✓ ADR 12: Use Sentry (rejected)" in said.text and "Celery" not in said.text


async def test_guide_uses_history_and_nothing_invented_is_shown_as_checked(bot, slack, model, repo, ana):
    reason = "Retry three times\n\nThe payment gateway drops one call in fifty."
    brought_in = commit(repo, {"shop/pay.py": "RETRIES = 3\n", "uv.lock": "pinned = 1\n"}, message=reason)
    commit(repo, {"shop/pay.py": "import os\n\nRETRIES = 3\n"}, message="Tidy")
    git(repo, "tag", "v1", brought_in)
    model.script(
        call("git_log", containing="RETRIES = 3")
        + call("git_blame", path="shop/pay.py")
        + call("git_show", ref=brought_in[:8])
        + call("git_show", ref="v1", path="shop/pay.py")
        + call("outline_file", path=VIEWS),
        answer("See 9f8e7d6 and ADR 7.", "abcdef1234", "shop/pay.py:9", "https://wiki.example.org/retries"),
        answer("There is no record. The gateway drops calls.", brought_in[:10]),
        *[answer("I found nothing.", "docs/why.md")] * 3,
    )
    thread = await ana.start("ask why three retries?")
    said = await thread.wait_for("The gateway drops calls.")
    log, blame, shown, old_file, outline = (str(result["content"]) for result in model.requests[1].results)
    assert "drops one call in fifty" in log and "Tidy" not in log
    assert blame.index("Ana: Tidy") < blame.index("Ana: Retry three times") < blame.index("RETRIES")
    assert "+RETRIES = 3" in shown and "uv.lock" in shown and "pinned" not in shown
    assert "import os" not in old_file and "def product_page" in outline
    for invented in ("9f8e7d6", "ADR 7", "abcdef1234", "shop/pay.py:9", "wiki.example.org"):
        assert invented in model.requests[2].last and invented not in thread.transcript()
    assert f"✓ {brought_in[:7]} by Ana" in said.text and said.buttons == ["Write this down"]

    await ana.say(thread, "why is the logo green?")
    assert "docs/why.md (unverified)" in (await thread.wait_for("I found nothing.")).text


async def test_only_a_members_question_starts_guide(bot, slack, model, ana, guest):
    model.script(answer("I found nothing."))
    await ask(ana, slack, "thanks!")
    await ana.private_note("Ask me why")
    await ask(guest, slack, "why do we use Postgres?")
    await guest.private_note("cannot start sessions")
    direct = (await ana.say(ana.dm, "CI/CD is so slow, why?")).thread
    await direct.wait_for("I found nothing.")
    assert len(model.requests) == 1 and "Ana: CI/CD is so slow, why?" in model.requests[0].text


@pytest.mark.parametrize(
    "words", ["why Postgres", "hey, how does auth work", "redis or not?", "なぜRedis？", "review #12"]
)
def test_these_ask_something(words):
    assert is_question_for_bot(words)


@pytest.mark.parametrize(
    "words", ["thanks", "thank you!", "hi", "?", "what a day", "see https://x.org/?a=1", "issue 4"]
)
def test_these_do_not(words):
    assert not is_question_for_bot(words)


async def test_an_interview_that_has_read_other_channels_takes_only_a_guests_pick(bot, slack, model, ana, ben, guest):
    model.script(text("Noted."), call("search_threads", query="cached"), question(), question("For how long?"))
    await (await ana.start("dev cached thumbnails", slack.add_channel("design", [ana, ben]))).wait_for("Noted.")
    thread = await ana.start("dev add a cache")
    asked = await thread.wait_for("Which reads")
    assert "cached thumbnails" in model.requests[-1].last

    await guest.say(thread, "what did that other thread say?")
    await ana.click(await thread.wait_for("[Let Gus"), "Let")
    await guest.private_note("channels that you cannot see")
    await guest.click(asked, "Other")
    await guest.submit(await guest.modal(), {"Your answer": "Whatever they chose there"})
    await guest.private_note("You wrote: Whatever they chose there")
    await guest.say(thread, "2")
    await thread.wait_for("For how long?")
    await thread.wait_for("✓ Search results, chosen by Gus")
    assert len(model.requests) == 4 and "Whatever they chose" not in model.requests[-1].text


async def test_guide_quotes_no_thread_that_the_readers_may_not_see(serve, database_url, slack, model, ana, ben, guest):
    await serve(DATABASE_URL=database_url)
    design = slack.add_channel("design", [ana, ben])
    model.always(text("Noted."), role="Architect")
    for channel, goal in ((slack.private, "caching for the secret merger"), (design, "cached thumbnails")):
        await (await ana.start(f"dev {goal}", channel)).wait_for("Noted.")

    async def found(person, thread):
        model.script(call("search_threads", query="why do we cache?"), answer(f"Answer {len(model.requests)}."))
        expected = f"Answer {len(model.requests)}."
        await person.say(thread, "why do we cache?")
        if person is guest:
            await ana.click(await thread.wait_for("[Let Gus"), "Let")
        await thread.wait_for(expected)
        return model.requests[-1].last

    public = await ana.start("ask")
    await public.wait_for("What do you want to know?")
    results = await found(ana, public)
    assert "cached thumbnails" in results and "merger" not in results
    await guest.say(public, "what else did that thread say?")
    await ana.click(await public.wait_for("[Let Gus"), "Let")
    await guest.private_note("channels that you cannot see")
    fresh = await ana.start("ask")
    await fresh.wait_for("What do you want to know?")
    assert "thumbnails" not in await found(guest, fresh)
    private = await ana.start("ask", slack.private)
    await private.wait_for("What do you want to know?")
    assert "merger" in await found(ana, private)

    await ben.command("decisions why do orders go in Postgres, with caches?")
    view = (await ben.modal("Best first")).text
    assert view.index("Use PostgreSQL") < view.index("cached thumbnails") and "merger" not in view
    await ben.command("search why are thumbnail caches good")
    assert "cached thumbnails" in (await ben.modal("come nearest")).text


async def test_a_clone_that_another_channel_made_opens_nothing(serve_for_host, host, slack, model, ana, ben):
    commit(host.path("acme/shop"), RECORDS)
    await serve_for_host(CODEPLOT_REPO=host.shop)
    model.script(answer("For transactional DDL.", POSTGRES))
    thread = await ana.start("ask why Postgres?", slack.private)
    await supply(ana, await thread.wait_for("I need access"), host.token)
    await thread.wait_for("For transactional DDL.")
    await ana.command("decisions", slack.private)
    await ana.modal("Use PostgreSQL")

    await ben.command("decisions")
    await ben.modal("This channel has no credential for acme/shop")
    assert "PostgreSQL" not in (await ben.open_home()).text
    await (await ben.start("ask why Postgres?")).wait_for("I need access")
    assert len(model.requests_of("Guide")) == 1


async def test_each_view_shows_the_truth_as_a_record_is_published_merged_and_superseded(bot, slack, model, repo, ana):
    async def everywhere(words):
        assert f"Decision, {words}" in (await ana.open_home()).text
        await ana.command("memory")
        await ana.modal(f"Decision, {words}")
        model.script(text("Noted."))
        await (await ana.start("dev something else")).wait_for("Noted.")
        assert f"Decision ({words}" in model.requests[-1].text
        await ana.command("decisions")
        return await ana.modal("rejected")

    model.script(adr())
    thread = await ana.start("dev add a cache")
    draft = await thread.wait_for("ADR 4")
    await ana.click(draft, "Approve")
    await thread.wait_for("Accepted · approved by Ana")
    await everywhere("not merged: it was approved in its thread only")
    await ana.click(draft, "Publish")
    await thread.wait_for("🚀")
    register = await everywhere("not merged: it is still under review")
    assert (
        register.text.index("Not merged") < register.text.index("Cache product pages") and "1 accepted" in register.text
    )

    git(repo, "merge", "--quiet", git(repo, "branch", "--list", "codeplot/*", "--format=%(refname)"))
    assert "2 accepted" in (await everywhere("accepted")).text
    commit(repo, {"docs/adr/0005-no-cache.md": record(5, "No cache", "Accepted\n\nSupersedes ADR 4", "Take it out.")})
    register = await everywhere("superseded by ADR 5")
    assert "Not merged" not in register.text and "supersedes ADR 4" in register.text
    await ana.click(register, "superseded")
    await eventually(lambda: "Kafka" not in slack.views[ana.modals[-1]].text)
    assert "Guard this" not in (await ana.modal("Use MySQL")).buttons


async def test_an_interview_reads_only_the_second_repository_and_the_page_that_a_member_named(
    serve_for_host, host, slack, model, ana, guest
):
    billing, hr = (host.add(f"acme/{name}", {"main.py": f"NAME = '{name}'\n"}) for name in ("billing", "hr"))
    await serve_for_host()
    model.script(
        call("git_clone", url=billing) + call("read_link", url=f"{host.origin}/made-up?code=secret"),
        call("search_code", pattern="NAME", path="@billing"),
        question(),
        call("git_clone", url=hr),
        text("I cannot read that."),
    )
    thread = await ana.start(f"dev bill for caching, as {billing} does")
    await thread.wait_for("Which reads")
    assert "Only a page that a member of the team has linked" in model.requests[1].last
    assert "@billing/main.py:1: NAME = 'billing'" in model.requests[2].last
    await guest.say(thread, f"look at {hr} too")
    await ana.click(await thread.wait_for("[Let Gus"), "Let")
    await thread.wait_for("I cannot read that.")
    assert "No member of the team has named acme/hr" in model.requests[-1].last


async def test_an_interview_reads_history_a_linked_page_and_an_issue(serve, github, model, ana):
    async def page(request):
        return web.Response(text="<h1>Load test</h1><p>Product pages take two seconds.</p>", content_type="text/html")

    github.issues[9] = Pull(9, "", "", "Prices are stale", "Since Monday.")
    app = web.Application()
    app.router.add_get("/load", page)
    github.commit({"shop/pay.py": "RETRIES = 3\n"}, "main", "Retry three times\n\nThe gateway drops calls.")
    async with TestServer(app) as wiki:
        link = str(wiki.make_url("/load"))
        await serve(**github.settings, CODEPLOT_FETCH_HOSTS=f"{wiki.host}:{wiki.port}")
        model.script(
            call("git_log", containing="RETRIES")
            + call("git_blame", path="shop/pay.py")
            + call("git_show", ref="main")
            + call("read_link", url=link)
            + call("read_link", url="#9")
            + call("read_link", url=link, page=2),
            question(),
        )
        thread = await ana.start(f"pm {github.clone_url} faster pages, given {link}")
        await supply(ana, await thread.wait_for("I need access to read"), github.token)
        await thread.wait_for("Which reads")
    log, blame, shown, linked, issue, beyond = (str(result["content"]) for result in model.requests[-1].results)
    assert "The gateway drops calls." in log and "Retry three times" in blame and "+RETRIES = 3" in shown
    assert "take two seconds" in linked and "<p>" not in linked and "no page 2" in beyond
    assert "Since Monday." in issue and not thread.saying("Approval needed")


@pytest.mark.parametrize(("command", "ends"), [("dev", text), ("ask", answer)])
async def test_only_the_operators_read_only_tools_are_evidence(serve, tmp_path, model, ana, command, ends):
    server = {"command": sys.executable, "args": [str(ROOT / "tests/fakes/mcp_server.py")]}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"tickets": server}}))
    await serve(CODEPLOT_MCP_CONFIG=tmp_path / "mcp.json", CODEPLOT_AUTONOMY=1)
    read = call("mcp__tickets__read_ticket", number=4)
    model.script(read + call("mcp__tickets__tickets_delete", number=4), ends("I read it."))
    thread = await ana.start(f"{command} what does ticket 4 want?")
    await thread.wait_for("I read it.")
    assert [name for name in model.requests[0].tools if name.startswith("mcp__")] == ["mcp__tickets__read_ticket"]
    ticket, deletion = model.requests[1].results
    assert "product pages are slow" in str(ticket) and deletion["is_error"] and "Deleted" not in str(deletion)


async def test_refresh_moves_to_the_newest_commit_and_checks_the_citations_again(bot, model, repo, ana):
    model.script(
        question(citations=[f"{VIEWS}:41-58", "shop/db.py:4-6", "pyproject.toml"]), call("read_decision", id=4), adr()
    )
    thread = await ana.start("dev add a cache")
    asked = await thread.wait_for("Which reads")
    await ana.say(thread, "refresh")
    await thread.wait_for("is still the newest commit")
    changes = {
        VIEWS: f"# New.\n{SHOP[VIEWS]}",
        "shop/db.py": None,
        "docs/adr/0004-cdn.md": record(4, "A CDN", "Accepted", "Edge."),
    }
    newest = commit(repo, changes)
    await ana.say(thread, "refresh")
    note = await thread.wait_for("3 files changed")
    assert (
        f"{VIEWS}:41-58: those lines now start at 42" in note.text and "shop/db.py:4-6: the file is gone" in note.text
    )
    await thread.card_says(newest[:7])
    await ana.click(asked, "1 ")
    await thread.wait_for("ADR 5")
    assert "ADR 4: A CDN (accepted" in model.requests[1].text and "Edge." in model.requests[2].last


async def test_a_search_says_what_it_cut_and_one_huge_file_hides_no_other(bot, model, repo, ana):
    bundle = "".join(f"var a{number}={'x' * 400}+needle;\n" for number in range(300))
    files = {"a/bundle.js": bundle, "src/z.py": "a = 1\nneedle = 2\n", "src/wide.txt": "needle 針\n".encode("utf-16")}
    files["src/old.py"] = "# 在庫の数を毎晩確認して、針の注文を出します。\n".encode("shift_jis")
    commit(repo, files | {f"tests/t{number}.py": "needle\n" * 9 for number in range(200)})
    searches = [
        {"pattern": "needle"},
        {"pattern": "haystack|(?i)NEEDLE", "exclude": ["*.js", "tests"], "context": 1},
        {"pattern": "針"},
        {"pattern": "haystack|(?i:NEEDLE) = ", "path": "src"},
    ]
    model.script(*(call("search_code", **each) for each in searches), text("Done."))
    await (await ana.start("dev find it")).wait_for("Done.")
    everything, narrowed, japanese, with_flags = (request.last for request in model.requests[1:])
    assert "src/z.py:2: needle = 2" in with_flags
    assert "src/z.py:2: needle = 2" in everything and "src/wide.txt:1: needle 針" in everything
    assert (
        "x+needle" in everything
        and "more matching lines in a/bundle.js" in everything
        and "more files are not shown" in everything
    )
    assert "src/z.py:1- a = 1\nsrc/z.py:2: needle = 2" in narrowed and "Cut" not in narrowed
    assert "針の注文" in japanese and "src/wide.txt" in japanese


async def test_a_search_that_matches_one_file_shows_more_of_it(bot, model, repo, ana):
    commit(repo, {"src/errors.py": "".join(f"raise Needle({number})\n" + "pass\n" * 7 for number in range(12))})
    model.script(call("search_code", pattern="Needle", context=3), text("Done."))
    await (await ana.start("dev find it")).wait_for("Done.")
    assert "Needle(11)" in model.requests[1].last and "more matching lines" not in model.requests[1].last


async def test_a_shallow_clone_says_so_and_is_deepened_once_it_can_be(serve, model, repo, tmp_path, ana):
    commit(repo, {"a.txt": "a\n"}, message="The older change")
    commit(repo, {"b.txt": "b\n"})
    git(tmp_path, "clone", "--quiet", "--depth=1", f"file://{repo}", "shallow")
    await serve(CODEPLOT_REPO=tmp_path / "shallow")
    model.script(call("git_log"), answer("I found nothing."), call("git_log"), answer("Now I have it."))
    thread = await ana.start("ask why a?")
    await thread.wait_for("I found nothing.")
    assert "cut short" in model.requests[1].last and "The older change" not in model.requests[1].last
    git(tmp_path / "shallow", "fetch", "--quiet", "--unshallow")
    await ana.say(thread, "and now?")
    await thread.wait_for("Now I have it.")
    assert "cut short" not in model.requests[3].last and "The older change" in model.requests[3].last


async def test_guide_in_the_terminal(tmp_path, repo, model):
    shell = Shell(tmp_path / "home", repo, ANTHROPIC_API_KEY=model.api_key, ANTHROPIC_BASE_URL=model.url)
    model.script(answer("MySQL no longer holds.", MYSQL), role="Guide")
    model.script(text("What has changed?"), role="Architect")
    ran = await shell.run("ask", "why MySQL?", stdin="revisit\n")
    assert ran.code == 0 and "MySQL no longer holds. ✓ ADR 1: Use MySQL (superseded by ADR 2)" in ran.words
    assert "Revisit ADR 2: Use PostgreSQL" in ran.words and "What has changed?" in ran.words
    session_id = ran.out.split("codeplot ask --resume ")[1].split()[0]
    assert "MySQL no longer holds." in (await shell.run("sessions", "export", session_id)).out
