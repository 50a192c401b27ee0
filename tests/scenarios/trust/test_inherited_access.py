"""The config file grants nothing: what a channel may not open stays out of it, and out of a public pull request."""

import pytest

from bot.workspace.organisation.private_words import Text, find_repeated_passages
from tests.fakes.git_repos import commit
from tests.fakes.model import call, text
from tests.guard_samples import BREACH, GUARD, GUARD_TEXT, RECORD, RECORD_TEXT
from tests.harness import SHOP
from tests.scenarios.guards.test_watch import checked_up_to, judged, watching
from tests.scenarios.publishing_steps import QUICKLY
from tests.scenarios.steps import adr, agreeable, finish, planned, question, write

CONFIG = ".codeplot/config.yml"
SECRET = "Zanzibar"
SENTENCE = f"Every cache moves to {SECRET} before the merger is announced in spring."
MESSAGE = f"Ask the {SECRET} team before you connect."
CENTRAL = {
    RECORD: RECORD_TEXT.replace("Reach Redis through the cache module", f"Move caches to {SECRET}") + SENTENCE,
    GUARD: GUARD_TEXT.replace("Reach Redis through shop/cache.py.", MESSAGE),
}
MISSING = "The inherited repository `arch` is missing."


@pytest.fixture
def site(host):
    """A public repository that inherits from a private one, and from one on a host that is not allowed."""
    central = host.add("board/architecture", CENTRAL, private=True)
    config = f"inherits:\n  arch: {central}\n  far: https://git.example.invalid/acme/far.git\n"
    return host.add("acme/site", SHOP | {CONFIG: config})


async def add_token(person, host, channel):
    await person.command("credentials add", channel)
    await person.submit(await person.modal("Token"), {"Token": host.token, "Scope": host.host})
    await person.private_note("Saved")


async def test_a_source_that_another_channel_has_read_is_missing_here(serve_for_host, host, site, slack, model, ana):
    bot = await serve_for_host(CODEPLOT_REPO=site, **QUICKLY)
    board = slack.add_channel("board")
    await add_token(ana, host, board)
    model.always(judged("breach"), role="Lookout")
    model.script(text(f"Product caches: {SENTENCE}"), call("answer", text="They move.", citations=["arch:1"]))
    await (await ana.start("dev cache the product pages", board)).wait_for(SECRET)
    answer = await (await ana.start("ask where do caches go", board)).wait_for("They move.")
    assert f"arch:1: Move caches to {SECRET} (accepted)" in answer.text
    await ana.command("decisions", board)
    await ana.modal(f"arch:1: Move caches to {SECRET}")
    await watching(ana, board)
    commit(host.path("acme/site"), {"shop/first.py": BREACH})
    await board.wait_for(MESSAGE)

    # All of it is now cloned, cached and indexed, and #general has no token.
    seen = len(model.requests)
    looking = call("list_decisions") + call("read_decision", id="arch:1") + call("read_file", path=f"@arch/{RECORD}")
    searching = call("search_threads", query="product caches") + call("recall", query="caches")
    model.script(looking + searching, text("I cannot see it."))
    thread = await ana.start("dev cache the product pages")
    await thread.wait_for("I cannot see it.")
    (note,) = thread.saying(MISSING)
    assert "not open to this channel" in note.text and "CODEPLOT_ALLOWED_REPOS" in note.text
    assert MISSING in model.requests[seen].text and MISSING in model.requests[-1].results[1]["content"]
    assert not [request for request in model.requests[seen:] if SECRET in request.text]
    for words in ("", "product caches"):
        await ana.command(f"decisions {words}")
        assert SECRET not in (await ana.modal(MISSING)).text
    assert MISSING in (await watching(ana, slack.general)).text
    await checked_up_to(bot, slack.general, commit(host.path("acme/site"), {"shop/second.py": BREACH}))
    await slack.general.wait_for("cannot be run until mended")
    await board.wait_for("shop/second.py")
    assert SECRET not in thread.transcript() + "".join(message.text for message in slack.general.messages)

    await add_token(ana, host, slack.general)
    await ana.say(thread, "refresh")
    await thread.wait_for("`arch` is now read at")


async def test_private_words_are_not_published_to_a_public_repository(serve, github, slack, model, ana):
    central = github.add("board/architecture", CENTRAL, private=True)
    github.commit({CONFIG: f"inherits:\n  arch: {central}\n"})
    github.private.remove(github.name)
    await serve(**github.settings, CODEPLOT_REPO=github.clone_url, CODEPLOT_AUTONOMY="10")
    await add_token(ana, github, slack.general)
    model.script(question(f"It says: {SENTENCE} Go on?", "Yes", "No"), role="Architect")
    model.always(adr(decision=f"We cache pages, although {SENTENCE.lower()}"), role="Architect")
    thread = await ana.start("dev cache the product pages")
    await ana.click(await thread.wait_for("Go on?"), "1 ")
    await ana.click(await thread.wait_for("version 1"), "Publish")
    await thread.wait_for("Nothing was pushed. Anyone can read the repository")
    assert "repeats words of a private record" in model.requests_of("Architect")[2].last
    assert not github.git("branch", "--list", "codeplot/*")

    model.script(adr(decision="We cache pages, as an exception to arch:1.", amends=["arch:1"]), role="Architect")
    await ana.say(thread, "Leave its words out")
    await ana.click(await thread.wait_for("version 2"), "Publish")
    await thread.wait_for("🚀")
    assert "quotes a private record" in github.pull().body

    agreeable(model)
    model.script(planned() + write("shop/carts.py", BREACH), finish(f"Done. {MESSAGE}"), role="Forge")
    run = await ana.start("run keep carts in Redis")
    await ana.click(await run.wait_for("Done: success"), "Publish")
    await run.wait_for("Nothing was pushed. Anyone can read the repository")
    assert f"breaks arch:redis-client: {MESSAGE}" in run.transcript()
    model.script(finish("Carts are kept in Redis."), role="Forge")
    await ana.say(run, "Leave its words out")
    await ana.click(await run.wait_for("Carts are kept in Redis."), "Publish")
    await run.wait_for("🚀")
    assert "1 guard checked: 1 finding" in github.pull(2).body

    published = github.git("log", "--patch", "--branches=codeplot/*", "--not", "main") + str(github.pulls)
    assert "Would amend arch:1" in published
    assert not [word for word in (SECRET, SECRET.lower(), "board/architecture", "redis-client") if word in published]


@pytest.mark.parametrize(
    ("written", "is_repeated"),
    [
        ("as in MOVE caches, to zanzibar", True),
        ("see 0001-move-caches-to-zanzibar.md", True),
        ("Since *every cache* moves to\nZanzibar before the merger, we wait.", True),
        ("我们决定把所有缓存迁移到新的机房", True),
        ("Caches move, says arch:1.", False),
        ("Use Redis", False),
        ("What becomes easier or harder to do because of this change?", False),
    ],
)
def test_a_passage_or_a_title_counts_as_private_words(written, is_repeated):
    template = "What becomes easier or harder to do because of this change?"
    private = [
        Text(f"Move caches to {SECRET}", f"{SENTENCE} {template}"),
        Text("Use Redis", "把所有缓存迁移到新的机房"),
    ]
    assert bool(find_repeated_passages(written, private, [Text("Template", template)])) == is_repeated
