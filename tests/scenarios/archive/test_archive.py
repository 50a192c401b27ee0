"""The archive in Slack: archival, App Home, search, transcripts, exports, and who may see them."""

import base64
import json
import time
from datetime import UTC, datetime

import pytest

from bot.schedule import Clock
from bot.sessions.archive.delete import delete_session
from bot.sessions.archive.exports import FORMATS
from storage import archive, inbox, memory, sessions, tables
from storage import events as ev
from storage.values import Person
from tests.fakes.model import ask, call
from tests.harness import eventually, files_in
from tests.past_sessions import MARKUP, heard, record, record_interview, said
from tests.scenarios.steps import adr, agreeable, finish, session_of

GONE = "no longer exists"
EXPORTS = {"md": "Export Markdown", "jsonl": "Export JSONL", "html": "Export HTML"}


def known(person):
    return Person(id=person.id, name=person.name)


async def past(bot, key, goal, *events, owner, channel=None, **row):
    channel = (channel or owner.slack.general).id
    await bot.services.db.write(record, key, goal, *events, owner=known(owner), channel=channel, thread="1.0", **row)


async def shown(person, act):
    """The modal or App Home that an action leads to, once it is filled."""
    views = person.slack.views
    before = set(views.values())
    await act
    return await eventually(
        lambda: next(
            (v for v in views.values() if v not in before and v.person is person and "Loading" not in v.text), 0
        )
    )


async def command(person, text, channel=None):
    return await shown(person, person.command(text, channel))


async def click(person, view, label):
    return await shown(person, person.click(view, label))


async def exported(person, view, extension):
    before = len(person.dm.messages)
    assert "in a direct message" in (await click(person, view, EXPORTS[extension])).text
    await eventually(lambda: len(person.dm.messages) > before)
    (file,) = person.dm.messages[-1].files
    assert file["name"].endswith(f".{extension}")
    return person.slack.files[file["id"]].text


async def test_an_idle_session_is_archived_on_time_and_a_reply_reopens_it(serve, model, ana):
    bot = await serve(CODEPLOT_ARCHIVE_AFTER="2h", CODEPLOT_AUTONOMY=10)
    for role in ("Scout", "Loom"):
        model.always(call("review", verdict="approve", reason="Fine."), role=role)
    model.always(call("decide", action="execute", reason="Go."), role="Anvil")
    plan = call("create_task", description="Take notes") + call("set_current_task", task_id="task_1")
    plan += call("update_task_status", task_id="task_1", status="active")
    model.script(plan, call("write_file", path="notes.txt", content="half done"), "What next?", role="Forge")
    thread = await ana.start("run take notes")
    await thread.wait_for("What next?")
    db = bot.services.db
    row = await db.read(sessions.find_in_thread, thread.card.channel.id, thread.card.ts)

    async def idle_for(seconds):
        await db.write(sessions.update, row.id, updated_at=time.time() - seconds)
        await Clock(bot.services).tick()
        return (
            bool(await db.read(inbox.list_unread, row.id)) or (await db.read(sessions.get, row.id)).state == "archived"
        )

    assert not await idle_for(7_000)
    assert b"half done" in files_in(bot.data_dir).values()
    assert await idle_for(7_200)
    await thread.wait_for("Archived after 2 hours")
    await thread.card_says("Archived")
    await eventually(lambda: b"half done" not in files_in(bot.data_dir).values(), message="its checkout is freed")

    before = model.requests_of("Forge")[-1]
    model.script(call("read_file", path="notes.txt"), "It is as I left it.", role="Forge")
    await ana.say(thread, "Where were we?")
    await thread.wait_for("It is as I left it.")
    assert thread.saying("Reopened by Ana")
    assert "half done" in model.requests[-1].last and before.prefixes[-1] in model.requests[-1].prefixes


@pytest.mark.parametrize("how", ["retention", "deletion"])
async def test_a_session_that_is_gone_leaves_search_and_memory(serve, slack, model, ana, how):
    bot = await serve(CODEPLOT_RETENTION="1s")
    model.script(call("remember", fact="Ana says walruses deploy."), "Noted.")
    thread = await ana.start("dev feed the walruses")
    await thread.wait_for("Noted.")
    assert "walruses deploy" in (await command(ana, "memory")).text
    found = await command(ana, "search walruses")
    if how == "retention":
        await ana.say(thread, "archive")
    else:
        await click(ana, await click(ana, found, "Open"), "Delete")

    async def gone():
        return not await bot.services.db.read(archive.list_all, None)

    await eventually(gone)
    assert "No session matches" in (await command(ana, "search walruses")).text
    assert "Nothing is remembered" in (await command(ana, "memory")).text


async def test_a_deleted_session_does_not_come_back_when_its_button_starts_another(bot, model, ana):
    agreeable(model)
    model.script(adr())
    model.script(finish("The deleted summary.", "failed"), finish("The new summary.", "failed"), role="Forge")
    draft = await (await ana.start("dev Add a cache")).wait_for("[Build this plan]")
    for summary in ("The deleted summary.", "The new summary."):
        await ana.click(draft, "Build this plan")
        run = await ana.new_thread()
        assert summary in (await run.wait_for("summary.")).text
        await run.card_says("Done")
        await delete_session(bot.services.db, bot.services.checkouts, session_of(run))


async def test_only_the_owner_or_an_admin_deletes(bot, ana, ben, admin):
    await past(bot, "one", "Feed the walruses", owner=ana)
    owners = await click(ana, await command(ana, "sessions"), "Open")
    (delete,) = [element for label, _, element, _ in owners.controls if label == "Delete"]
    assert "cannot be undone" in delete["confirm"]["text"]["text"]
    assert "Delete" not in (await click(ben, await command(ben, "sessions"), "Open")).buttons
    assert "Only the person who started" in (await shown(ana, ben.click(owners, "Delete"))).text
    admins = await click(admin, await command(admin, "sessions"), "Open")
    assert "is deleted" in (await click(admin, admins, "Delete")).text
    assert GONE in (await click(ana, owners, "Replay")).text


async def test_app_home(bot, slack, model, ana, ben, cy):
    assert "/codeplot dev" in (await ana.open_home()).text
    model.script(ask("Which store?", "Redis", "Memcached"))
    thread = await ana.start("dev add a cache")
    await thread.wait_for("Which store?")
    await ben.say(thread, "aside: interesting")
    await past(bot, "old", "Pick a queue", owner=cy, outcome="success")
    await bot.services.db.write(memory.add, "old", slack.general.id, "shop", "decision", "ADR 3: Use SQS.")

    async def waits_for_ben():
        return "Nothing waits" not in (await ben.open_home()).text

    await eventually(waits_for_ben)
    for person, order in [
        (ana, ["Waiting for you", "add a cache", "Which store?", "Active sessions", "Recent decisions", "Use SQS"]),
        (cy, ["Nothing waits for you", "Active sessions", "add a cache", "Recent decisions", "Use SQS"]),
    ]:
        home = await person.open_home()
        assert sorted(order, key=home.text.index) == order
        assert any(thread.ts.replace(".", "") in url for url in home.links)
        assert "Waiting for an answer from Ana or a teammate." in home.text
    assert "1. Redis (Recommended)" in (await click(cy, home, "Open")).text


async def test_app_home_names_whom_each_session_waits_on(bot, model, ana, cy):
    model.script(ask("Which store?", "Redis", "Memcached"), adr())
    thread = await ana.start("dev add a cache")
    asked = await thread.wait_for("Which store?")
    await ana.click(asked, "Ask a colleague")
    await ana.submit(await ana.modal("Who"), {"Who": cy})
    await thread.wait_for("would like your answer")
    text = (await cy.open_home()).text
    assert text.index("Waiting for an answer from Cy.") < text.index("Active sessions")

    await cy.click(asked, "1 ")
    await thread.card_says("to review the draft")
    days_ago = time.time() - 3 * 86_400
    await bot.services.db.write(lambda db: db.execute(tables.events.update().values(at=days_ago)))
    assert "Waiting for Ana to review the draft (3 days so far)." in (await cy.open_home()).text


async def test_search_by_words_outcome_agent_person_and_date(serve, database_url, ana, ben):
    bot = await serve(DATABASE_URL=database_url)
    january = datetime(2020, 1, 15, tzinfo=UTC).timestamp()
    auth = heard('It is in src/auth.py, the "rate-limit" part', known(ben))
    await past(bot, "a", "Alpha", auth, owner=ana, outcome="success", state="archived", at=january)
    await past(bot, "b", "Beta", heard("Limit the rate", known(ana)), owner=ana, agent="run", outcome="failed")

    def titles(view):
        return [title for title in ("Alpha", "Beta") if title in view.text]

    for text in ("src/auth.py", '"rate-limit', "outcome:success", "rate agent:dev", ben.mention, "before:2020-02-01"):
        assert titles(await command(ana, f"search {text}")) == ["Alpha"], text
    assert "No session has all these words" in (await command(ana, "search auth OR rate")).text
    assert titles(await click(ana, await command(ana, "search rate"), "failed")) == ["Beta"]
    assert titles(await click(ana, await command(ana, "sessions"), "dev")) == ["Alpha"]
    await ana.command("search after:monday")
    await ana.private_note("takes a date")

    home = await shown(ana, ana.enter(await ana.open_home(), "Search", "rate"))
    assert titles(home) == ["Alpha", "Beta"] and "src/auth.py" in home.text
    assert titles(await shown(ana, ana.enter(home, "Person", ben))) == ["Alpha"]
    home = await shown(ana, ana.enter(home, "After", "2020-02-01"))
    assert titles(home) == ["Beta"]
    for label, expected in [("success", []), ("Any outcome", ["Beta"])]:
        home = await click(ana, home, label)
        assert titles(home) == expected
    assert "Waiting for you" in (await click(ana, home, "Back to Home")).text


async def test_a_long_list_has_pages(bot, ana):
    for number in range(12):
        await past(bot, f"s{number}", f"Topic {number}.", owner=ana, at=time.time() - 99 + number)
    first = await command(ana, "search topic")
    second = await click(ana, first, "Older")
    assert first.buttons.count("Open") == 10 and "Topic 11." in first.text
    assert second.buttons == ["Open", "Open", "Newer"] and "Topic 0." in second.text


async def test_a_thousand_messages_page_replay_and_export(bot, ana):
    talk = [heard(f"Remark {n}.", known(ana)) if n % 2 else said(f"Reply {n}.") for n in range(2, 999)]
    hostile = f"{MARKUP} <!channel> <@{ana.id}>"
    await past(bot, "long", "A long talk", *talk, said("<&> " * 4_000 + "The end."), said(hostile), owner=ana)
    first = await click(ana, await command(ana, "sessions"), "Open")
    assert "Page 1 of 40 · 1,000 messages" in first.text and "Remark 25." in first.text
    second = await click(ana, first, "Next")
    assert "Reply 26." in second.text and "Remark 25." not in second.text
    last = await click(ana, second, "Last")
    assert hostile in last.text and not last.mentions and "The end." not in last.text
    whole = await click(ana, last, "Read all")
    assert "Step 999 of 1,000" in whole.text and "The end." in whole.text

    step = await click(ana, await click(ana, whole, "First"), "Next")
    assert "Step 2 of" in step.text and "Reply 2." in step.text and "Remark 3." not in step.text
    page = await click(ana, step, "Transcript")
    files = {extension: await exported(ana, page, extension) for extension in FORMATS}
    assert len(json.loads(files["jsonl"])["messages"]) == files["html"].count("<article") == 1_000
    assert files["md"].count("\n### ") == 1_000 and "<script" not in files["html"]


async def test_an_outsider_finds_no_trace_of_a_private_channel(bot, slack, ana, ben, admin, guest, outsider):
    hidden = slack.add_channel("walrus-works", [ana, ben], kind="private_channel")
    await past(bot, "one", "Feed the walruses", owner=ben, channel=hidden, state="waiting")
    await past(bot, "two", "Ask a walrus", owner=ana, channel=ana.dm, state="waiting")
    await bot.services.db.write(memory.add, "one", hidden.id, "shop", "decision", "Walruses get fish.")
    assert "Ask a walrus" in (await command(ana, "sessions")).text

    home, listed = await ben.open_home(), await command(ben, "memory", hidden)
    assert "Feed the walruses" in home.text and "Walruses get fish" in home.text and "Ask a" not in home.text
    hidden.members.remove(ben.id)
    assert "walrus" not in (await click(ben, listed, "Forget")).text.lower()
    assert GONE in (await click(ben, home, "Open")).text
    for label in ("Replay", "Export HTML", "Delete"):
        hidden.members.add(ben.id)
        page = await click(ben, home, "Open")
        hidden.members.remove(ben.id)
        assert GONE in (await click(ben, page, label)).text
    assert not slack.files
    assert "Walruses get fish" in (await command(ana, "memory", hidden)).text

    for person in (ben, admin, guest, outsider):
        views = [await command(person, text) for text in ("sessions", "search feed", "memory", "stats")]
        views.append(await person.open_home())
        assert "0 sessions" in views[3].text
        assert not any(
            trace in json.dumps(view.data).lower() for view in views for trace in ("walrus", hidden.id.lower())
        )


async def test_a_public_channel_is_open_to_members_until_it_is_made_private(bot, slack, ana, ben, guest):
    channel = slack.add_channel("zoo", [ana])
    await past(bot, "one", "Feed the walruses", owner=ana, channel=channel)
    assert "walruses" in (await command(ben, "sessions")).text
    assert "walruses" not in (await command(guest, "sessions")).text
    channel.members.add(guest.id)
    assert "walruses" in (await command(guest, "sessions")).text
    channel.kind = "private_channel"
    assert "walruses" not in (await command(ben, "sessions")).text


async def test_a_planted_token_is_in_no_export_search_or_memory(bot, slack, model, ana):
    typed, stored_later = "ghp_" + "Zq7Lm2Xv9Rt4" * 3, "plainwordsthatnobodyflags"
    model.script(call("remember", fact=f"Ana uses {typed} and {stored_later}."), f"Noted {typed}.")
    thread = await ana.start(f"dev rotate {typed} and {stored_later}")
    await thread.wait_for("Noted")
    bot.services.redactor.learn(stored_later)

    views = [
        await command(ana, text) for text in ("memory", f"search {typed}", f"search {stored_later}", "search rotate")
    ]
    assert "Ana uses" in views[0].text and "rotate" in views[-1].text
    views.append(page := await click(ana, views[-1], "Open"))
    texts = [await exported(ana, page, extension) for extension in FORMATS]
    texts += [json.dumps(view.data) for view in [*views, await ana.open_home()]]
    for secret in (typed, stored_later):
        assert not any(form in text for text in texts for form in (secret, base64.b64encode(secret.encode()).decode()))
    assert not await bot.services.db.read(archive.find_sessions, None, archive.Query(words=typed), 5)


async def test_stats(bot, slack, model, ana, ben):
    await bot.services.db.write(record_interview, channel=slack.general.id, thread="1.0")
    model.script(ask("Which store?", "Redis", "Memcached"), "Noted.")
    thread = await ana.start("pm saved searches")
    await ben.click(await thread.wait_for("Which store?"), "1 ")
    await thread.wait_for("Noted.")
    spent = sum(r.tokens + r.usage["output_tokens"] - r.usage["cache_read_input_tokens"] for r in model.requests)
    text = (await command(ana, "stats")).text
    for figure in (
        *("2 sessions", "dev: 1 success", "pm: 1 open", "1 document, after 2 questions", "Taken in 2 of 3 answers"),
        *("3 questions", "Median time to answer", "model overloaded: 1", f"Product manager: {spent:,}"),
    ):
        assert figure in text
    assert (await click(ana, await ana.open_home(), "Statistics")).text == text

    page = await click(ana, await command(ana, "search agent:dev"), "Open")
    assert "if a < b:\n    cache()" in (await click(ana, page, "Read all")).text


def last_dashboard(person):
    (file,) = person.dm.messages[-1].files
    return person.slack.files[file["id"]].text


async def test_the_dashboard_goes_to_the_asker_and_holds_what_they_may_see(serve, database_url, slack, ana, ben):
    bot = await serve(DATABASE_URL=database_url)
    hidden = slack.add_channel("walrus-works", [ana], kind="private_channel")
    for channel, repo, days in [(slack.general, "shop", 1), (slack.general, "till", 50), (hidden, "walrus", 1)]:
        checkout = ev.CheckedOut(name="main", repo={"url": f"https://github.com/acme/{repo}"}, commit="0", files=1)
        at = time.time() - days * 86_400
        await past(bot, repo, "Go", checkout, owner=ana, channel=channel, at=at, state="archived")

    assert "Sessions: 1 " in (await command(ben, "stats 30d")).text
    await eventually(lambda: ben.dm.messages)
    page = last_dashboard(ben)
    assert "<svg" in page and "acme/shop" in page and "acme/till" not in page and "walrus" not in page
    assert not slack.general.messages and not ana.dm.messages
    assert "no channel of that name" in (await command(ben, "stats #walrus-works")).text
    await ben.command("stats soon")
    await ben.private_note("cannot read that period")

    slack.faults.error("conversations.open", "user_not_visible")
    text = (await command(ana, f"stats <#{hidden.id}|> acme/walrus")).text
    assert "Sessions on acme/walrus in #walrus-works" in text and "Sessions: 1 " in text and "could not send" in text
