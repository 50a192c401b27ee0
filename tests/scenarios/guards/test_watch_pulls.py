"""`/codeplot watch pulls`: on a real Gitea, and on the fakes of GitHub and GitLab."""

import asyncio
import os
import re
import signal
from functools import partial

import pytest

from bot import schedule
from bot.sessions.pull_review import review_session, reviewing
from bot.sessions.watch.governed_poll import build_governed_prefix
from bot.sessions.watch.poll import build_watch_key
from bot.sessions.watch.reviewed_pulls import build_governed_pulls_prefix, build_pulls_key
from storage import polls
from tests.fakes.hosts.gitea import GiteaRepository
from tests.fakes.hosts.github_permissions import Grant
from tests.fakes.hosts.rest import Refused
from tests.fakes.model import call, http_error, text
from tests.guard_samples import BREACH, GUARD, GUARD_TEXT, GUARDED, RECORD, RECORD_TEXT
from tests.harness import eventually
from tests.scenarios.guards.test_watch import judged
from tests.scenarios.publishing_steps import QUICKLY
from tests.scenarios.watching_steps import turn_on_reviews, wait_for_status

SENTENCE = "Only shop/cache.py talks to Redis."
SIDESTEP = "import socket\n\nlink = socket.create_connection(('cache', 6379))\n"
NOTHING = call("report_review")


pytestmark = pytest.mark.usefixtures("checks_on_a_thread")


@pytest.fixture(autouse=True)
def quick_ticks(monkeypatch):
    monkeypatch.setattr(schedule, "TICK_SECONDS", 0.25)


def report_sidestep(record=RECORD, **more):
    breach = {"record": record, "sentence": "Only `shop/cache.py` talks to Redis", "path": "shop/raw.py", "line": 1}
    breach |= {"code": "socket.create_connection(('cache', 6379))", "reason": "It speaks to Redis itself.\n/merge @ben"}
    return call("report_review", breaches=[breach], **more)


async def start_reviewing(serve, forge, slack, model, files=GUARDED):
    forge.commit(files)
    bot = await serve(CODEPLOT_REPO=forge.clone_url, **forge.settings, **QUICKLY)
    await turn_on_reviews(forge, slack, model)
    return bot


async def wait_for_looks(bot, key):
    async def read_turn():
        return (await bot.services.db.read(polls.get, key)).turn

    first = await read_turn()

    async def has_looked_twice():
        return await read_turn() >= first + 2

    await eventually(has_looked_twice)


@pytest.mark.parametrize("kind", ["gitea", "github", "gitlab"])
async def test_one_comment_follows_a_pull_request_to_its_merge(request, kind, serve, slack, model, ben):
    forge = request.getfixturevalue(kind)
    general = slack.general
    bot = await start_reviewing(serve, forge, slack, model, GUARDED | {GUARD: f"{GUARD_TEXT}level: error\n"})

    carts = forge.propose("carts", {"shop/carts.py": BREACH, "shop/raw.py": SIDESTEP}, is_draft=True)
    docs = forge.propose("docs", {"README.md": "A shop.\n", "docs/cache.png": b"\x89PNG\0"})
    assert await wait_for_status(forge, "docs") == ("success", "1 guard ran.")
    assert not (forge.said(docs) or forge.said(carts) or model.requests_of("Picket"))

    model.script(report_sidestep(new_decision="Keep carts in Redis."), role="Picket")
    forge.mark_ready(carts)
    assert (await wait_for_status(forge, "carts"))[0] in ("failure", "failed")
    [comment] = forge.said(carts)
    assert "shop/carts.py:3" in comment and "+ store = redis.Redis(host='carts', port=6380)" in comment
    assert f"> {SENTENCE}\n\nIn [`shop/raw.py:3`]" in comment and "a model's advice" in comment
    assert "The decision: Keep carts in Redis." in comment and "@ben" not in comment
    [asked] = model.requests_of("Picket")
    assert "one place to set timeouts" in asked.text and "+3\tlink = socket" in asked.text
    assert list(asked.tools) == ["report_review", "read_records"]

    model.script(text("Why Redis?"), role="Architect")
    await ben.click(await general.wait_for("seems to make a new decision"), "Write this down")
    await general.wait_for("Ben started an interview to write it down")
    await eventually(lambda: model.requests_of("Architect"))
    assert "Keep carts in Redis." in model.requests_of("Architect")[0].text

    forge.commit({"shop/carts.py": None, "shop/raw.py": None, "README.md": "No carts.\n"}, "carts")
    assert await wait_for_status(forge, "carts") == ("success", "1 guard ran.")
    [comment] = forge.said(carts)
    assert "**Resolved.**" in comment and "shop/" not in comment

    model.script(http_error(400), role="Picket")
    forge.commit({"shop/carts.py": BREACH}, "carts")
    assert "the model's review did not finish" in (await wait_for_status(forge, "carts"))[1]
    assert "shop/carts.py:3" in forge.said(carts)[0]
    await general.wait_for("The model did not read it.")

    await eventually(lambda: forge.merge(carts))
    await wait_for_looks(bot, build_watch_key(general.id))
    forge.commit({"shop/direct.py": BREACH})
    alert = await general.wait_for("New code may go against")
    assert "shop/direct.py:3" in alert.text and "shop/carts.py" not in alert.text
    assert len(forge.said(carts)) == 1 and len(model.requests_of("Picket")) == 2


async def test_no_failure_doubles_the_comment_or_the_reading(serve, github, slack, model, ana, ben, guest, monkeypatch):
    general = slack.general
    bot = await start_reviewing(serve, github, slack, model)

    def lose_the_answer(request):
        if request.method == "POST" and request.path.endswith("/comments"):
            github.refuse = None
            github.respond(request)
            raise Refused(502, {"message": "Bad gateway"})

    github.refuse = lose_the_answer
    github.grant(Grant("fine-grained", permissions={"Contents": "read", "Pull requests": "write"}))
    model.script(NOTHING, role="Picket")
    first = github.propose("carts", {"shop/carts.py": BREACH})
    await general.wait_for("No token of this channel may set its commit status")
    await bot.restart()
    github.grant(Grant("classic", scopes=frozenset({"repo"})))
    assert await wait_for_status(github, "carts") == ("success", "1 guard ran. See the comment for 1 finding.")
    assert len(github.said(first)) == 1 and len(model.requests_of("Picket")) == 1

    # Someone deletes the comment, and the base gains a guard that the branch has never seen.
    github.pull(first).notes.clear()
    github.commit({".codeplot/guards/broken.yml": "record: nowhere.md\n"})
    github.commit({"README.md": "Carts.\n"}, "carts")
    state, description = await wait_for_status(github, "carts")
    assert state == "error" and "broken.yml" in description and len(github.said(first)) == 1
    github.commit({".codeplot/guards/broken.yml": None})

    second = github.propose("raw", {"shop/raw.py": SIDESTEP, "shop/more.py": BREACH}, author="olga")
    assert "until a team member" in (await wait_for_status(github, "raw"))[1]
    waiting = await general.wait_for("Its author, olga, cannot write")
    await guest.click(waiting, "Review it")
    await guest.private_note("cannot settle this")
    assert "shop/more.py:3" in github.said(second)[0] and len(model.requests_of("Picket")) == 1
    model.script(report_sidestep(), role="Picket")
    await ben.click(waiting, "Review it")
    await wait_for_status(github, "raw", count=2)
    [comment] = github.said(second)
    assert SENTENCE in comment and "shop/raw.py:3" in comment

    monkeypatch.setattr(reviewing, "MAX_DIFF_BYTES", 100)
    third = github.propose("large", {"shop/large.py": "price = 1\n" * 20})
    assert "the change is too large" in (await wait_for_status(github, "large"))[1] and not github.said(third)

    await bot.restart(CODEPLOT_DAILY_COST_CAP=str(model.dollars - model.requests_of("Picket")[-1].dollars / 2))
    github.propose("capped", {"shop/capped.py": "price = 1\n"})
    await general.wait_for("daily cost cap")
    assert len(model.requests_of("Picket")) == 2

    await ana.command("watch pulls off")
    await general.wait_for("The drift watch goes on")
    assert await bot.services.db.read(polls.get, build_pulls_key(general.id)) is None


async def test_a_replica_finishes_the_review_of_one_that_was_killed_as_it_posted(
    serve, postgres_url, github, slack, model
):
    github.commit(GUARDED)
    settings = {"CODEPLOT_REPO": github.clone_url, "DATABASE_URL": postgres_url, "CODEPLOT_TAKEOVER_AFTER": "2s"}
    start_replica = partial(serve, process=True, **settings, **github.settings, **QUICKLY)
    first = await start_replica()
    await turn_on_reviews(github, slack, model)

    def kill_the_poster(request):
        if request.method == "POST" and request.path.endswith("/comments"):
            github.refuse = None
            os.kill(first.pid, signal.SIGKILL)

    github.refuse = kill_the_poster
    model.script(report_sidestep(), role="Picket")
    github.propose("raw", {"shop/raw.py": SIDESTEP})
    await eventually(github.said)
    await asyncio.gather(start_replica(), start_replica())
    await wait_for_status(github, "raw")
    assert len(github.said()) == 1 and len(model.requests_of("Picket")) == 1


async def test_a_public_pull_request_gets_no_word_of_a_private_record(
    serve, gitea, gitea_server, tmp_path, slack, model
):
    central = GiteaRepository(gitea_server, {RECORD: RECORD_TEXT, GUARD: GUARD_TEXT}, tmp_path / "central")
    config = {".codeplot/config.yml": f"inherits:\n  arch: {central.clone_url}\n"}
    await start_reviewing(serve, gitea, slack, model, config)
    gitea.make_public()

    model.script(report_sidestep(f"arch:{RECORD}", new_decision="Three modules forgot the timeout."), role="Picket")
    number = gitea.propose("carts", {"shop/carts.py": BREACH, "shop/raw.py": SIDESTEP})
    _, description = await wait_for_status(gitea, "carts")
    [comment] = gitea.said(number)
    assert comment.count("`arch:1`, which is not public") == 2 and "shop/raw.py:3" in comment
    assert not re.search(f"cache.py|[Rr]each|itself|timeout|redis-client|{central.name}", comment + description)
    notice = await slack.general.wait_for("my comment omits this")
    assert "Reach Redis through shop/cache.py." in notice.text and "It speaks to Redis itself." in notice.text


async def test_a_fork_is_checked_at_once_and_read_after_a_click_and_an_outage(
    serve, gitea, slack, model, ben, monkeypatch
):
    monkeypatch.setattr(review_session, "FIRST_RETRY_INTERVALS", 5)
    await start_reviewing(serve, gitea, slack, model)

    # The fork's branch has the base's name, and the change deletes the guard that it breaks.
    number, head = gitea.propose_from_fork("main", {"shop/carts.py": BREACH, "shop/raw.py": SIDESTEP, GUARD: None})
    await eventually(lambda: gitea.list_statuses(head))
    assert "shop/carts.py:3" in gitea.said(number)[0] and not model.requests_of("Picket")

    model.script(http_error(529, retry_after=60), report_sidestep(), role="Picket")
    await ben.click(await slack.general.wait_for("Its author, olga, cannot write"), "Review it")
    await eventually(lambda: "shop/raw.py:3" in gitea.said(number)[0])
    await eventually(lambda: len(gitea.list_statuses(head)) == 3)
    assert "did not finish" in gitea.list_statuses(head)[1][2]
    assert len(gitea.said(number)) == 1 and len(model.requests_of("Picket")) == 2


async def test_a_central_repository_has_those_reviewed_that_inherit_from_it(
    serve, gitea, gitea_server, tmp_path, slack, model, ana
):
    general = slack.general
    config = ".codeplot/config.yml"
    shop = GiteaRepository(gitea_server, {config: f"inherits:\n  arch: {gitea.clone_url}\n"}, tmp_path / "governed")
    other = GiteaRepository(gitea_server, {"README.md": "Other.\n"}, tmp_path / "other")
    model.always(NOTHING, role="Picket")
    model.always(judged("breach"), role="Lookout")
    number = shop.propose("carts", {"shop/carts.py": BREACH})
    other.propose("carts", {"shop/carts.py": BREACH})
    files = {RECORD: RECORD_TEXT, GUARD: GUARD_TEXT, config: f"governs: [{shop.clone_url}, {other.clone_url}]\n"}
    bot = await start_reviewing(serve, gitea, slack, model, files)
    await ana.command("credentials add", general)
    await ana.submit(await ana.modal("Token"), {"Token": gitea.token, "Scope": gitea_server.host})
    await ana.private_note("Saved")

    await wait_for_status(shop, "carts")
    [comment] = shop.said(number)
    assert "shop/carts.py:3" in comment and "Reach Redis through shop/cache.py." in comment
    await general.wait_for(f"{other.name}: Its .codeplot/config.yml does not inherit")
    assert not other.list_statuses(other.git("rev-parse", "carts"))

    await eventually(lambda: shop.merge(number))
    for governed in await bot.services.db.read(polls.list_with_prefix, build_governed_prefix(general.id)):
        await wait_for_looks(bot, governed.key)
    shop.commit({"shop/direct.py": BREACH})
    alert = await general.wait_for("New code may go against")
    assert "shop/direct.py:3" in alert.text and "shop/carts.py" not in alert.text

    await ana.command("watch pulls off")
    await general.wait_for("The drift watch goes on")
    assert not await bot.services.db.read(polls.list_with_prefix, build_governed_pulls_prefix(general.id))


async def test_a_pull_request_behind_a_hundred_newer_ones_is_reviewed(serve, github, slack, model):
    github.propose("docs", {"README.md": "A shop.\n"})
    for _ in range(100):
        draft = github.open_pull("gone", "main", "A draft", "")
        draft.is_draft = True
        draft.head = "0" * 40
    await start_reviewing(serve, github, slack, model)
    assert (await wait_for_status(github, "docs"))[0] == "success"


async def test_a_repository_with_no_api_is_refused(bot, slack, ana):
    await ana.command("watch pulls")
    await ana.private_note("I can review pull requests on GitHub, GitLab, Gitea and Forgejo")
    assert await bot.services.db.read(polls.get, build_watch_key(slack.general.id)) is None
