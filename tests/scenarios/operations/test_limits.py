"""Limits, and that one busy session or channel leaves room for the others."""

import asyncio
import os
import threading
from inspect import signature

import aiohttp

from bot.repository.address import parse_repo
from bot.repository.clones.mirrors import CLONE_TIMEOUT_SECONDS, MAX_CLONE_BYTES, Mirrors
from bot.repository.git.refs import list_refs
from bot.repository.git.running import Auth
from bot.sandbox.bubblewrap import Sandbox
from tests.fakes.git_http import GitHttpServer
from tests.fakes.model import Gate, call, reply
from tests.harness import SHOP, eventually
from tests.scenarios.steps import agreeable, planned, question, write


async def test_one_person_starts_thirty_sessions_a_minute(serve, slack, ana, ben):
    await serve(CODEPLOT_REPO=None)
    for _ in range(31):
        await ana.command("dev")
    await ana.private_note("30 sessions a minute")
    await (bens := await ben.start("dev")).wait_for("What do you want to build?")
    await ana.say(bens, "new-session")
    await eventually(lambda: sum("30 sessions a minute" in note.text for note in ana.notes) == 2)
    await eventually(lambda: len(slack.general.messages) == 31)
    assert sum("started by Ana" in card.text for card in slack.general.messages) == 30


async def test_an_http_request_may_be_one_megabyte(serve):
    bot = await serve(mode="http")
    for size, status in [(1024 * 1024 - 1, 401), (1024 * 1024 + 1, 413)]:
        async with aiohttp.request("POST", f"{bot.url}/slack/events", data=b"x" * size) as response:
            assert response.status == status
            assert status == 401 or "1048576" in await response.text()


async def test_a_stuck_session_and_a_stuck_channel_hold_up_no_other(serve, database_url, slack, model, ana):
    await serve(DATABASE_URL=database_url, CODEPLOT_MAX_TURNS=2)
    model.script(reply(question("Slow?"), gate=(thinking := Gate())), question("Held?"), question("Free?"))
    slow = await ana.start("dev Cache the pages")
    await thinking.reached()
    posting = slack.faults.hold("chat.postMessage", containing="Held?")
    await ana.start("dev Cache the carts", slack.add_channel("held"))
    await posting.reached()

    await (await ana.start("dev Cache the prices")).wait_for("Free?")
    assert not slow.saying("Slow?")
    thinking.release()
    posting.release()
    await slow.wait_for("Slow?")


async def test_a_talkative_session_shares_its_channel(serve, slack, ana, ben):
    await serve(CODEPLOT_REPO=None, CODEPLOT_SLACK_PACE="0.05")
    talkative, quiet = await ana.start("dev"), await ben.start("dev")
    await quiet.wait_for("What do you want to build?")
    posting = slack.faults.hold("chat.postMessage", containing="Added task_1")
    for number in range(20):
        await ana.say(talkative, f"task: chore {number}")
    await posting.reached()
    await ben.say(quiet, "task: the only one")
    posting.release()

    theirs, last = await quiet.wait_for("Added task_1"), await talkative.wait_for("Added task_20")
    assert sum(message.ts < theirs.ts for message in talkative.saying("Added task_")) < 15 and theirs.ts < last.ts


async def test_only_so_many_clones_run_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr("bot.repository.clones.mirrors.MAX_CLONES_AT_ONCE", 2)
    mirrors, downloading, go_on = Mirrors(tmp_path), set(), threading.Event()
    with GitHttpServer() as server:
        repos = [parse_repo(server.add(f"acme/shop{number}", SHOP)) for number in range(4)]
        listed = [await list_refs(repo, Auth()) for repo in repos]
        server.on_request = lambda path: (downloading.add(path.partition(".git")[0]), go_on.wait(15))
        clones = [mirrors.fetch_from_refs(repo, Auth(), refs) for repo, refs in zip(repos, listed, strict=True)]
        cloning = asyncio.gather(*clones)
        await eventually(lambda: len(downloading) >= 2)
        assert len(list(tmp_path.glob("mirrors/*/objects"))) == len(downloading) == 2
        go_on.set()
        assert all(snapshot.commit for snapshot in await cloning)


async def test_the_event_loop_goes_on_while_a_clone_and_a_pack_hang(serve, ana, ben, tmp_path):
    downloading, go_on, packing = threading.Event(), threading.Event(), tmp_path / "packing"
    with GitHttpServer() as server:
        url = server.add("acme/slow", SHOP)
        server.on_request = lambda _: (downloading.set(), go_on.wait(30))
        hanging = f"sh -c 'touch {packing}; exec sleep 600' --"
        await serve(CODEPLOT_ALLOWED_REPOS=url, CODEPLOT_REPOMIX_COMMAND=hanging, CODEPLOT_SHUTDOWN_GRACE="0.1s")
        threads = [await ana.start(f"dev {url}"), await ana.start("dev")]
        await eventually(lambda: downloading.is_set() and packing.exists())
        for thread in threads:
            await ben.say(thread, "status")
            await thread.wait_for("analyzing")
        go_on.set()


def test_the_limits_on_clones_and_commands_are_the_documented_ones():
    command = signature(Sandbox.run).parameters
    assert (MAX_CLONE_BYTES, CLONE_TIMEOUT_SECONDS, command["timeout"].default) == (2 * 2**30, 300, 600)


async def test_clones_past_the_cache_limit_are_dropped(serve, ana):
    bot = await serve()
    await (await ana.start("dev")).wait_for("What do you want to build?")
    (mirror,) = [path for path in bot.data_dir.glob("mirrors/*") if path.is_dir()]
    await bot.stop()
    os.utime(mirror, (0, 0))
    await bot.restart(CODEPLOT_CACHE_LIMIT="1000")
    await eventually(lambda: not mirror.exists())


async def test_a_checkout_that_nobody_freed_goes_by_age_and_is_rebuilt(serve, model, ana):
    bot = await serve(CODEPLOT_AUTONOMY=10)
    agreeable(model)
    model.script(planned() + write(), "What next?", call("read_file", path="notes.txt"), "Read.", role="Forge")
    thread = await ana.start("run write notes")
    await thread.wait_for("What next?")
    (checkout,) = bot.data_dir.glob("checkouts/*")
    await bot.stop()
    os.utime(checkout, (0, 0))
    await bot.restart()
    await eventually(lambda: not checkout.exists())
    await ana.say(thread, "Read them")
    await thread.wait_for("Read.")
    assert checkout.exists() and "Hello" in model.requests[-1].last
